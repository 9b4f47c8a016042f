"""`scraper retry`."""

import argparse

from scraper.cli import running

declare = running.declare


def perform(options: argparse.Namespace) -> int:
    return running.perform(options, {}, "retry")
