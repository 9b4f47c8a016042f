"""`scraper graph`."""

import argparse
import json
from dataclasses import asdict

from scraper.cli import args
from scraper.cli.loading import program_at
from scraper.cli.terminal import harmless
from scraper.tools.drawing import dot, mermaid
from scraper.tools.graph import diagram_of


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a YAML or JSON file")
    args.declare(parser)
    parser.add_argument("--format", choices=("mermaid", "dot", "json"), default="mermaid")


def perform(options: argparse.Namespace) -> int:
    diagram = diagram_of(program_at(options))
    if options.format == "json":
        print(json.dumps(asdict(diagram), indent=2))
    else:
        print(harmless(dot(diagram) if options.format == "dot" else mermaid(diagram)))
    return 0
