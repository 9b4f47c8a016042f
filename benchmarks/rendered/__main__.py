"""Crawl a shop that needs a browser with Scraper and its peers, and compare the costs.

All use one Chromium program, and share every core with it and with nginx. Every row is checked.
CPU time and memory are those of the whole process tree.
"""

import argparse
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import Command, peers_python, positive, race, table
from benchmarks.process_tree import measure_tree
from benchmarks.rendered.course import CRAWLERS, our_crawl, shop
from benchmarks.shop.course import ROWS, verify

PEERS = {"scrapy-playwright": "with_scrapy.py", "crawlee": "with_crawlee.py"}
CONTESTANTS = ["scraper", *PEERS]


def main() -> None:
    options = parse_options()
    with shop(options.products) as (url, truth, pages):

        def command_for(name: str) -> Command:
            if name not in PEERS:
                return our_crawl(url, options.browser)
            return [peers_python(), CRAWLERS / PEERS[name], url, options.browser, str(options.tabs)]

        def check(name: str, folder: Path) -> None:
            verify(name, folder / ROWS, truth)

        commands = {name: command_for(name) for name in options.only}
        print(table(race(commands, options.repeat, check, measure_tree), pages, "page"))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rendered", description=__doc__)
    add = parser.add_argument
    add("--products", type=positive, default=300, metavar="N", help="default: %(default)s")
    add("--repeat", type=positive, default=1, metavar="N", help="runs each; default: %(default)s")
    add("--only", nargs="+", choices=CONTESTANTS, default=CONTESTANTS, help="who takes part")
    add("--browser", default="chromium-headless-shell", help="default: %(default)s")
    add("--tabs", type=positive, default=4, metavar="N", help="the peers'; default: %(default)s")
    options = parser.parse_args()
    if not (path := shutil.which(options.browser)):
        parser.error(f"{options.browser} is not installed")
    options.browser = path
    return options


if __name__ == "__main__":
    # `kill` too must unwind, or it would leave nginx running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        main()
