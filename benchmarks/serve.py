"""Durable inserts a second into SQLite through `serve`: `python -m benchmarks.serve`. Needs wrk."""

import argparse
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

SPEC = Path(__file__).parents[1] / "specs" / "sensor_hub.yaml"
# The hub deletes old readings, so these lie in the future.
QUERY = "?timestamp=4000000000&temp=17.4&room=2&occupants=4"


def load(folder: Path, connections: int, seconds: int) -> tuple[str, float]:
    """What wrk prints, and the CPU seconds of the hub, which is killed as soon as wrk is done."""
    command = [sys.executable, "-m", "scraper", "run", str(SPEC), "port=0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as hub:
        try:
            assert hub.stderr
            urls = (re.search(r"http://\S+/insert", line) for line in hub.stderr)
            url = next(filter(None, urls))[0] + QUERY
            wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--latency", url]
            report = subprocess.run(wrk, capture_output=True, text=True, check=True).stdout
        finally:
            hub.kill()
        usage = os.wait4(hub.pid, 0)[2]
    return report, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("wrk is not installed")
    # Beside the project, as the usual folder for temporary files may be in memory.
    with tempfile.TemporaryDirectory(dir=SPEC.parents[1], prefix=".serve-") as folder:
        report, cpu_seconds = load(Path(folder), options.connections, options.seconds)
        with closing(sqlite3.connect(Path(folder, "sensors.db"))) as database:
            (stored,) = database.execute("SELECT count(*) FROM readings").fetchone()
    answered = int(re.findall(r"(\d+) requests in", report)[0])
    if "Non-2xx" in report or "Socket errors" in report or stored < answered:
        sys.exit(f"{report}\n{stored:,} rows are stored")
    rate = float(re.findall(r"Requests/sec:\s+(\S+)", report)[0])
    median, tail = re.findall(r"(?:50|99)%\s+(\S+)\n", report)
    print("| Inserts a second | Median | 99th percentile | CPU µs an insert | Answered | Stored |")
    print("|--:|--:|--:|--:|--:|--:|")
    print(
        f"| {rate:,.0f} | {median} | {tail} | {cpu_seconds / answered * 1e6:.0f} "
        f"| {answered:,} | {stored:,} |"
    )


if __name__ == "__main__":
    main()
