"""Crawl one generated shop with Scraper and its peers, check every row, and compare the costs.

nginx serves the shop from one core and each crawler runs on another, so this needs Linux.
"""

import argparse
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Cost, measure, peers_python, table
from benchmarks.nginx import NGINX, serve_folder
from benchmarks.shop.generate import Row, write_site

CRAWLERS = Path(__file__).with_name("crawlers")
CONTESTANTS = {
    "scraper": CRAWLERS / "shop.yaml",
    "scrapy": CRAWLERS / "with_scrapy.py",
    "scrapy-tuned": CRAWLERS / "with_scrapy_tuned.py",
    "crawlee": CRAWLERS / "with_crawlee.py",
    "bare": CRAWLERS / "bare.py",
}


def main() -> None:
    options = parse_options()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) == 1:
        print("There is one core only, so nginx shares it with the crawlers.", file=sys.stderr)
    with TemporaryDirectory(prefix="shop-") as site:
        truth = write_site(Path(site), options.products)
        # A process inherits its core from this one.
        os.sched_setaffinity(0, cores[:1])
        with serve_folder(site) as url:
            os.sched_setaffinity(0, cores[-1:])
            if options.serve:
                print(f"Serving {len(truth):,} products at {url} until Ctrl-C", flush=True)
                signal.pause()
            else:
                print(table(race(options.only, options.repeat, url, truth)))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop", description=__doc__)
    add = parser.add_argument
    add("--products", type=positive, default=5000, metavar="N", help="default: %(default)s")
    add("--repeat", type=positive, default=3, metavar="N", help="runs each; default: %(default)s")
    add("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS), help="who takes part")
    add("--serve", action="store_true", help="only serve the shop, to profile a crawler against it")
    options = parser.parse_args()
    if NGINX is None:
        parser.error("nginx is not installed")
    return options


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def race(names: list[str], repeat: int, url: str, truth: list[Row]) -> dict[str, list[Cost]]:
    commands = {name: command_for(CONTESTANTS[name], url) for name in names}
    costs: dict[str, list[Cost]] = {name: [] for name in names}
    # They take turns, so that a slow spell of the machine falls on all alike.
    for turn in range(1, repeat + 1):
        for name, command in commands.items():
            with TemporaryDirectory(prefix="crawl-") as folder:
                cost = measure(command, Path(folder))
                verify(name, Path(folder, "rows.jsonl"), truth)
            costs[name].append(cost)
            print(f"{turn}/{repeat} {name}: {cost.seconds:.2f} s, all rows right", file=sys.stderr)
    return costs


def command_for(crawler: Path, url: str) -> list[str | Path]:
    if crawler.suffix == ".yaml":
        return [sys.executable, "-m", "scraper", "run", crawler, f"url={url}"]
    return [peers_python(), crawler, url]


def verify(name: str, output: Path, truth: list[Row]) -> None:
    """Stop unless the output has every true row, once, and nothing else."""
    # Row by row: Linux counts this process's peak memory towards that of each child it starts.
    missing = {row["sku"]: row for row in truth}
    if not output.exists():
        sys.exit(f"{name} wrote no {output.name}")
    with output.open("rb") as lines:
        for row in map(json.loads, lines):
            if row != missing.pop(row.get("sku"), None):
                sys.exit(f"{name} wrote a wrong or repeated row: {row}")
    if missing:
        sys.exit(f"{name} missed {len(missing):,} rows, such as {next(iter(missing))}")


if __name__ == "__main__":
    # `kill` too must unwind, or it would leave nginx running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main()
