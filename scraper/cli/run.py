"""`scraper run`."""

import argparse

from scraper.cli import args, running


def declare(parser: argparse.ArgumentParser) -> None:
    running.declare(parser)
    args.declare(parser)
    parser.add_argument("--fresh", action="store_true", help="give up an unfinished run")


def perform(options: argparse.Namespace) -> int:
    given = args.args_of(options.args, options.arg_files)
    return running.perform(options, given, "fresh" if options.fresh else "run")
