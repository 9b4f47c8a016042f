"""Crawl one generated shop with Scraper and its peers, check every row, and compare the costs.

nginx serves the shop from one core and each crawler runs on another, so this needs Linux.
The courses: `plain` is one host and 32 connections. `tls` is the same under a private authority,
with HTTP/2 on offer. `hosts` deals the products out to 200 shops, on 127.0.0.1 to 127.0.0.200,
that answer after 50 ms, for 256 connections. Costs are those of the whole process.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measure import Command, peers_python, positive, race, table
from benchmarks.nginx import NGINX, serve
from benchmarks.shop.generate import Row, write_directory, write_site

ROWS = "rows.jsonl"
CRAWLERS = Path(__file__).with_name("crawlers")
CONTESTANTS = {
    "scraper": CRAWLERS / "shop.yaml",
    "scrapy": CRAWLERS / "with_scrapy.py",
    "scrapy-tuned": CRAWLERS / "with_scrapy_tuned.py",
    "crawlee": CRAWLERS / "with_crawlee.py",
    "bare": CRAWLERS / "bare.py",
}


class Course(NamedTuple):
    hosts: int = 1
    connections: int = 32
    latency: float = 0
    tls: bool = False


COURSES = {
    "plain": Course(),
    "tls": Course(tls=True),
    "hosts": Course(hosts=200, connections=256, latency=0.05),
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


@contextmanager
def shops(course: Course, products: int) -> Iterator[tuple[str, list[Row], int]]:
    """Serve a shop on each host, and give the first URL, the true rows and the number of pages."""
    hosts = [f"127.0.0.{number}" for number in range(1, min(course.hosts, products) + 1)]
    with TemporaryDirectory(prefix="shop-") as scratch:
        sites = Path(scratch)
        truth = [
            row
            for index, host in enumerate(hosts)
            for row in write_site(sites / host, range(index, products, len(hosts)))
        ]
        certificate = certify(sites, hosts) if course.tls else None
        with serve(sites, hosts, certificate, course.latency) as (url, *others):
            if others:
                write_directory(sites / hosts[0] / "shops.html", [url, *others])
                url += "shops.html"
            yield url, truth, sum(1 for _ in sites.rglob("*.html"))


def certify(folder: Path, hosts: list[str]) -> Path:
    """Issue a certificate from a new authority, and have every crawler trust that one."""
    import trustme

    authority, roots, certificate = trustme.CA(), folder / "roots.pem", folder / "server.pem"
    authority.cert_pem.write_to_path(roots)
    authority.issue_cert(*hosts).private_key_and_cert_chain_pem.write_to_path(certificate)
    os.environ["SSL_CERT_FILE"] = str(roots)
    return certificate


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
        return [sys.executable, "-m", "scraper", "run", crawler, f"url={url}"]
    return [peers_python(), crawler, url, str(course.connections)]


def verify_distrust(commands: dict[str, Command]) -> None:
    """Stop if a crawler gets rows without our authority, since it then verifies nothing."""
    env = {name: value for name, value in os.environ.items() if name != "SSL_CERT_FILE"}
    for name, command in commands.items():
        with TemporaryDirectory(prefix="crawl-") as folder:
            subprocess.run(command, cwd=folder, env=env, capture_output=True)
            if any(rows.stat().st_size for rows in Path(folder).glob(ROWS)):
                sys.exit(f"{name} accepts a certificate that it has no reason to trust")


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
