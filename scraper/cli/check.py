"""`scraper check`."""

import argparse
import json

from scraper.cli import args
from scraper.cli.terminal import counted, harmless, say
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.render import render
from scraper.lang.silencing import why_not_silenced
from scraper.tools import reports
from scraper.tools.linting import check_all, find_specs
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a spec, or a folder to search")
    parser.add_argument("--format", choices=("text", "json", "github", "sarif"), default="text")
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="CODE", help="silence a warning"
    )
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    args.declare_file(parser)


def perform(options: argparse.Namespace) -> int:
    paths = find_specs(options.paths)
    found = check_all(paths, args.args_of((), options.arg_files))
    found = _less_ignored(found, [c for each in options.ignore for c in each.split(",")])
    if options.format == "json":
        print(json.dumps(list(map(reports.as_data, found)), indent=2))
    elif options.format == "sarif":
        print(json.dumps(reports.as_sarif(found), indent=2))
    else:
        for each in found:
            print(harmless(reports.as_github(each)) if options.format == "github" else render(each))
    errors = sum(each.severity == "error" for each in found)
    counts = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
    if paths:
        say(f"Checked {counted(len(paths), 'spec')}: {counts if found else 'all is well'}.")
    else:
        say("Found no spec: no YAML or JSON file there has the key `graphs`.")
    return 1 if errors or (found and options.strict) else 0


def _less_ignored(found: list[Diagnostic], codes: list[str]) -> list[Diagnostic]:
    reported = {each.code for each in found if each.severity == "warning"}
    for code in codes:
        if problem := why_not_silenced(code, reported):
            raise Refused(f"--ignore: {problem}")
    return [each for each in found if each.severity == "error" or each.code not in codes]
