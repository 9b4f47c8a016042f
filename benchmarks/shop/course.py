"""The shops that are crawled, and the check of a crawl's rows."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.nginx import serve
from benchmarks.shop.generate import Row, write_directory, write_site

ROWS = "rows.jsonl"
CRAWLERS = Path(__file__).with_name("crawlers")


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


def our_crawl(url: str, *words: str) -> list[str | Path]:
    return [sys.executable, "-m", "scraper", "run", CRAWLERS / "shop.yaml", f"url={url}", *words]
