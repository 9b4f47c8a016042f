"""`scraper lsp`: a language server, on standard input and output."""

import argparse
import os
import sys
from typing import BinaryIO

from scraper.values.extras import require_extra


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the default, which some editors pass")


def perform(options: argparse.Namespace) -> int:
    require_extra("the language server", "lsp", "pygls")
    reader, writer = _take_standard_streams()
    from scraper.cli.lsp.server import server

    server.start_io(reader, writer)
    return 0


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move stdin and stdout to new descriptors, so that a plugin cannot disturb the protocol."""
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return reader, writer
