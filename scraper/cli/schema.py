"""`scraper schema`."""

import argparse
import json

from scraper.cli.loading import registry_of
from scraper.typing.schema import editor_schema


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", nargs="?", metavar="SPEC", help="add the nodes of its plugins")


def perform(options: argparse.Namespace) -> int:
    print(json.dumps(editor_schema(registry_of(options.spec)), indent=2))
    return 0
