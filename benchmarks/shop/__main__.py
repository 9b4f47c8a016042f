"""Crawl one generated shop with Scraper and its peers, check every row, and compare the costs.

nginx serves the shop from one core and each crawler runs on another, so this needs Linux.
The courses: `plain` is one host and 32 connections. `tls` is the same under a private authority,
with HTTP/2 on offer. `hosts` deals the products out to 200 shops, on 127.0.0.1 to 127.0.0.200,
that answer after 50 ms, for 256 connections. Costs are those of the whole process.
"""

import argparse
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Command, peers_python, positive, race, table
from benchmarks.nginx import NGINX
from benchmarks.shop.course import COURSES, CRAWLERS, ROWS, Course, our_crawl, shops, verify

CONTESTANTS = {
    "scraper": CRAWLERS / "shop.yaml",
    "scrapy": CRAWLERS / "with_scrapy.py",
    "scrapy-tuned": CRAWLERS / "with_scrapy_tuned.py",
    "crawlee": CRAWLERS / "with_crawlee.py",
    "bare": CRAWLERS / "bare.py",
}


def main() -> None:
    options = parse_options()
    course = COURSES[options.course]
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) == 1:
        print("There is one core only, so nginx shares it with the crawlers.", file=sys.stderr)
    # A process inherits its limits and its core from this one.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    os.sched_setaffinity(0, cores[:1])
    with shops(course, options.products) as (url, truth, pages):
        os.sched_setaffinity(0, cores[-1:])
        if options.serve:
            trust = f", with SSL_CERT_FILE={os.environ['SSL_CERT_FILE']}," if course.tls else ""
            print(f"Serving {pages:,} pages at {url}{trust} until Ctrl-C", flush=True)
            signal.pause()
        commands = {name: command_for(CONTESTANTS[name], url, course) for name in options.only}
        if course.tls:
            verify_distrust(commands)
        costs = race(commands, options.repeat, lambda name, at: verify(name, at / ROWS, truth))
        print(table(costs, pages, "page"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shop", description=__doc__)
    add = parser.add_argument
    add("course", nargs="?", choices=COURSES, default="plain", help="default: %(default)s")
    add("--products", type=positive, default=5000, metavar="N", help="default: %(default)s")
    add("--repeat", type=positive, default=3, metavar="N", help="runs each; default: %(default)s")
    add("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS), help="who takes part")
    add("--serve", action="store_true", help="only serve the shop, to profile a crawler against it")
    options = parser.parse_args()
    if NGINX is None:
        parser.error("nginx is not installed")
    return options


def command_for(crawler: Path, url: str, course: Course) -> Command:
    if crawler.suffix == ".yaml":
        return our_crawl(url)
    return [peers_python(), crawler, url, str(course.connections)]


def verify_distrust(commands: dict[str, Command]) -> None:
    """Stop if a crawler gets rows without our authority, since it then verifies nothing."""
    env = {name: value for name, value in os.environ.items() if name != "SSL_CERT_FILE"}
    for name, command in commands.items():
        with TemporaryDirectory(prefix="crawl-") as folder:
            subprocess.run(command, cwd=folder, env=env, capture_output=True)
            if any(rows.stat().st_size for rows in Path(folder).glob(ROWS)):
                sys.exit(f"{name} accepts a certificate that it has no reason to trust")


if __name__ == "__main__":
    # `kill` too must unwind, or it would leave nginx running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main()
