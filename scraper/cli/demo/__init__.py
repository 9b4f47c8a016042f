"""`scraper demo`: a practice shop on loopback, and a spec that crawls it."""

import argparse
import contextlib
import shutil
import sys
import tempfile
import threading
from itertools import islice
from pathlib import Path

from scraper.cli import running
from scraper.cli.demo.shop import serve_shop
from scraper.cli.terminal import say

SPEC = Path(__file__).with_name("shop.yaml")
OUTPUT = "products.csv"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--serve", action="store_true", help="only serve the shop, to try your own specs on"
    )
    parser.add_argument("--port", type=int, default=0, help="the shop's port (default: a free one)")


def perform(options: argparse.Namespace) -> int:
    with serve_shop(options.port) as url:
        say(f"The practice shop is open at {url}")
        if options.serve:
            say("Press Ctrl-C to close it.")
            threading.Event().wait()
        say(f"\n{SPEC.read_text(encoding='utf-8')}")
        # The demo runs in a new folder, so that it cannot replace any of the user's files.
        folder = Path(tempfile.mkdtemp(prefix="scraper-demo-"))
        shutil.copy(SPEC, folder)
        with contextlib.chdir(folder):
            running.declare(parser := argparse.ArgumentParser())
            code = running.perform(parser.parse_args([SPEC.name]), {"url": url}, "run")
    say(f"\nThe spec and its output are in {folder}. The first rows:")
    with open(folder / OUTPUT, encoding="utf-8") as rows:
        sys.stdout.writelines(islice(rows, 6))
    return code
