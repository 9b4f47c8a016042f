"""Files in object storage and on SFTP servers."""
