"""Writing rows to files, tables and streams, each row once whatever crashes."""
