"""Start a daemon on a folder with one job, and stop it when its log says that the job is done."""

import shutil
import subprocess
import sys

shutil.copy(sys.argv[1], "job.yaml")
command = [sys.executable, "-m", "scraper", "daemon", "--port", "0"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
    for line in daemon.stderr:
        print(line, end="")
        if any(status in line.lower() for status in ("finished", "failed", "rejected")):
            daemon.terminate()
