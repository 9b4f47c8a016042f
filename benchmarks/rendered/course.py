"""Serving the shop, and our own crawl of it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import Command
from benchmarks.nginx import serve
from benchmarks.rendered.generate import FIRST_PAGE, write_site
from benchmarks.shop.generate import Row

CRAWLERS = Path(__file__).with_name("crawlers")
_HOST = "127.0.0.1"


@contextmanager
def shop(products: int) -> Iterator[tuple[str, list[Row], int]]:
    """Gives the first URL, the true rows and the number of pages."""
    with TemporaryDirectory(prefix="shop-") as scratch:
        sites = Path(scratch)
        truth = write_site(sites / _HOST, products)
        with serve(sites, [_HOST]) as [url]:
            yield url + FIRST_PAGE, truth, sum(1 for _ in sites.rglob("*.html"))


def our_crawl(url: str, browser: str) -> Command:
    spec = CRAWLERS / "shop.yaml"
    return [sys.executable, "-m", "scraper", "run", spec, f"url={url}", f"browser={browser}"]
