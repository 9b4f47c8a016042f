"""`scraper accept`."""

import argparse

from scraper.cli import running
from scraper.cli.progress import Progress
from scraper.cli.terminal import say
from scraper.spec import FinishFailed, Spec

declare = running.declare_spec


class _Messages(Progress):
    """Shows the logs and failures of `finish` graphs."""

    def started(self, summary: object) -> None:
        pass


def perform(options: argparse.Namespace) -> int:
    failed = None
    try:
        paths = Spec.load(options.spec).accept(state=options.state, observer=_Messages())
    except FinishFailed as error:
        paths, failed = error.paths, error
    for path in paths:
        say(f"{path} is replaced.")
    say("The last run counts as the last good one.")
    if failed:
        say("A `finish` graph has failed. `scraper retry` continues it.")
        return 1
    return 0
