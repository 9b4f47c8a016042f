"""`scraper run`."""

import argparse
from collections.abc import Iterable

from scraper.cli import running
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    running.declare(parser)
    parser.add_argument("args", nargs="*", default=[], metavar="key=value", help="the spec's args")
    parser.add_argument("--fresh", action="store_true", help="give up an unfinished run")


def perform(options: argparse.Namespace) -> int:
    return running.perform(options, args_of(options.args), "fresh" if options.fresh else "run")


def args_of(words: Iterable[str]) -> dict[str, str]:
    args: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key.isidentifier():
            raise Refused(f"`{word}` is not an arg: write it as key=value")
        if args.setdefault(key, value) != value:
            raise Refused(f"the arg `{key}` is given twice")
    return args
