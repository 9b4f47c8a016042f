"""Kill crawls at random moments, and check every row: `python -m benchmarks.kills [KILLS]`."""

import csv
import gzip
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.shop.course import CRAWLERS, ROWS, Course, shops, verify

PRODUCTS = 3_000
MEAN_SECONDS = 0.25
# The shop crawl, and then its rows in three more kinds of output, by three kinds of flow.
ENDING = """\
    - fork:
        - [write: rows.csv.gz]
        - [sleep: 20ms, write: rows.db]
    - each: ${item.tags}
      put: tag
    - once: ${tag}
    - {write: tags.json, from: "${tag}"}
"""


def crawl_under_fire(folder: Path, url: str, moments: Random) -> int:
    """Run one crawl to its end, and return how often it was killed."""
    (folder / "spec.yaml").write_text((CRAWLERS / "shop.yaml").read_text() + ENDING)
    command = [sys.executable, "-m", "scraper", "run", "spec.yaml", f"url={url}"]
    journal, kills = folder / ".scraper/spec/journal.sqlite", 0
    while not is_finished(journal):
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as run:
            # Timed from when it has resumed, so that the kills do not fall in Python's start-up.
            assert run.stderr
            if kills:
                run.stderr.readline()
            while not (folder / ROWS).exists() and run.poll() is None:
                time.sleep(0.01)
            time.sleep(moments.expovariate(1 / MEAN_SECONDS))
            run.kill()
            told = run.communicate()[1]
        if run.returncode > 0:
            sys.exit(told.decode())
        kills += run.returncode < 0
    return kills


def is_finished(journal: Path) -> bool:
    if not journal.exists():
        return False
    with closing(sqlite3.connect(f"file:{journal}?mode=ro", uri=True)) as db:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        runs = db.execute("SELECT data FROM facts WHERE name = 'run'")
        return any(json.loads(run)["is_finished"] for (run,) in runs)


def main(wanted: int = 500) -> None:
    moments, kills, crawls = Random(1), 0, 0
    with shops(Course(), PRODUCTS) as (url, truth, _):
        skus = sorted(row["sku"] for row in truth)
        tags = sorted({tag for row in truth for tag in row["tags"]})
        while kills < wanted:
            with TemporaryDirectory() as scratch:
                folder = Path(scratch)
                kills += crawl_under_fire(folder, url, moments)
                crawls += 1
                verify("scraper", folder / ROWS, truth)
                with gzip.open(folder / "rows.csv.gz", "rt", newline="") as file:
                    in_csv = sorted(row["sku"] for row in csv.DictReader(file))
                with closing(sqlite3.connect(folder / "rows.db")) as db:
                    in_table = sorted(sku for (sku,) in db.execute("SELECT sku FROM rows"))
                in_json = sorted(json.loads((folder / "tags.json").read_text()))
            if (in_csv, in_table, in_json) != (skus, skus, tags):
                sys.exit(f"rows are lost or repeated, after {kills} kills")
            print(f"{kills} kills, all rows right", file=sys.stderr)
    print("| Kills | Crawls | Rows checked | Lost or repeated |\n|--:|--:|--:|--:|")
    print(f"| {kills} | {crawls} | {crawls * (3 * PRODUCTS + len(tags)):,} | 0 |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
