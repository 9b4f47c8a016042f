"""`scraper accept`."""

import argparse

from scraper.cli import running
from scraper.cli.terminal import say
from scraper.spec import Spec

declare = running.declare_spec


def perform(options: argparse.Namespace) -> int:
    for path in Spec.load(options.spec).accept(state=options.state):
        say(f"{path} is replaced.")
    say("The last run counts as the last good one.")
    return 0
