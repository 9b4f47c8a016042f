"""Have a release's daemon leave the folder that the tests open.

python -m tests.upgrade.make_daemon COMMIT tests/upgrade/daemon-N
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.daemon_soak import Daemon
from tests.daemon.jobs import listener, put, reaches
from tests.upgrade.folders import pack

DONE = """
args: {n: {as: int}}
graphs: {start: [{write: done.jsonl, from: {n: '${n}'}, append: true}]}
"""


def main(commit, kept):
    kept = Path(kept).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        release, folder = Path(scratch, "release"), Path(scratch, "jobs")
        release.mkdir()
        folder.mkdir()
        archive = subprocess.check_output(["git", "archive", commit, "scraper"])
        subprocess.run(["tar", "x", "-C", release], input=archive, check=True)
        os.environ["PYTHONPATH"] = str(release)
        os.chdir(release)
        put(folder, "ear.yaml", listener("ear"))
        with Daemon(folder) as daemon:
            daemon.client.submit("done", DONE, args={"n": 1})
            reaches(daemon, "done", "finished")
            reaches(daemon, "ear", "waiting")
            daemon.client.push("ear", "numbers", [{"n": 1}])
            daemon.client.stop("ear")
        for name in ("daemon.log", ".scraper/.daemon/token", ".scraper/.daemon/address"):
            (folder / name).unlink()
        shutil.rmtree(kept, ignore_errors=True)
        (folder / ".scraper").rename(folder / "hidden")
        pack(folder, kept)


if __name__ == "__main__":
    main(*sys.argv[1:])
