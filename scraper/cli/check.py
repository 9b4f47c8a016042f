"""`scraper check`."""

import argparse
import os
from pathlib import Path

from scraper.cli.terminal import counted, say
from scraper.lang.render import render
from scraper.spec import Spec
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a spec")


def perform(options: argparse.Namespace) -> int:
    for path in options.paths:
        if not os.path.exists(path):
            raise Refused(f"there is no file or folder `{path}`")
    specs = [Spec.load(Path(path)) for path in options.paths]
    diagnostics = [each for spec in specs for each in spec.diagnostics]
    for diagnostic in diagnostics:
        print(render(diagnostic))
    errors = sum(each.severity == "error" for each in diagnostics)
    found = f"{counted(errors, 'error')}, {counted(len(diagnostics) - errors, 'warning')}"
    say(f"Checked {counted(len(specs), 'spec')}: {found if diagnostics else 'all is well'}.")
    return 1 if errors else 0
