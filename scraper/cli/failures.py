"""`scraper failures`."""

import argparse
import json
from contextlib import closing
from dataclasses import asdict

from scraper.cli.running import declare_spec
from scraper.cli.summary import describe_failures
from scraper.cli.terminal import counted, harmless, say
from scraper.load import name_of
from scraper.runtime.report import MAX_EXAMPLES, FailureRecord, group_failures
from scraper.store.location import Location
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    declare_spec(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )
    parser.add_argument("--all", action="store_true", help="list every failure, not a few of each")


def perform(options: argparse.Namespace) -> int:
    # The spec is not checked: its user may be in the middle of fixing it.
    location = Location.of(name_of(options.spec), options.state)
    store = location.for_reading()
    if store is None:
        raise Refused(f"{options.spec} has no run in {location}")
    with closing(store):
        most = None if options.all else MAX_EXAMPLES
        groups = group_failures(map(FailureRecord.from_json, store.failures()), most)
    if options.format == "json":
        print(json.dumps([asdict(group) for group in groups], indent=2))
        return 0
    for line in describe_failures(groups, most):
        print(harmless(line))
    failed = counted(sum(group.count for group in groups), "failed flow")
    is_cut = most is not None and any(group.count > most for group in groups)
    say(f"The last run has {failed}{'; --all lists every one' if is_cut else ''}.")
    return 0
