"""`scraper test`."""

import argparse
from collections import Counter
from pathlib import Path

from scraper.cli.terminal import counted, harmless, say
from scraper.lang.reader import SPEC_SUFFIXES, read_file
from scraper.lang.tree import Mapping, Scalar
from scraper.testing.comparison import differences, expectation, run_errors
from scraper.testing.experiment import Experiment
from scraper.testing.notation import block, rewrite
from scraper.testing.trial import perform as perform_trial
from scraper.tools.linting import find_files
from scraper.values.failures import Refused

PASSED, FAILED, BROKEN = range(3)


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="an experiment, or a folder to search")
    add("--update", action="store_true", help="write the rows that come as those to expect")
    add("--record", action="store_true", help="first run live, and save the pages")
    add("--max-requests", type=int, metavar="N", help="record at most this many")


def perform(options: argparse.Namespace) -> int:
    if options.max_requests is not None and (not options.record or options.max_requests < 1):
        raise Refused("--max-requests goes with --record, and is at least 1")
    paths = find_files(options.paths, _is_experiment)
    if not paths:
        raise Refused("found no experiment: no YAML or JSON file there names a `spec`")
    verdicts: Counter[int] = Counter()
    for path in paths:
        try:
            verdicts[_test(path, options, is_alone=len(paths) == 1)] += 1
        except Refused as refusal:
            say(f"{refusal}\n{path}: cannot be run")
            verdicts[BROKEN] += 1
    if len(paths) > 1:
        words = {PASSED: "passed", FAILED: "failed", BROKEN: "could not be run"}
        counts = ", ".join(f"{verdicts[each]} {words[each]}" for each in sorted(verdicts))
        say(f"{counted(len(paths), 'experiment')}: {counts}.")
    return max(verdicts)


def _is_experiment(path: Path) -> bool:
    if path.stem.endswith(".test"):
        return True
    tree = read_file(path, [])
    spec = tree.values.get("spec") if isinstance(tree, Mapping) else None
    return isinstance(spec, Scalar) and str(spec.value).endswith(SPEC_SUFFIXES)


def _test(path: Path, options: argparse.Namespace, is_alone: bool) -> int:
    if options.record:
        from scraper.testing.recording import record

        saved = record(Experiment.load(path, with_pages=False), path, options.max_requests)
        say(f"{path}: saved {counted(saved, 'page')}")
    experiment = Experiment.load(path)
    result = perform_trial(experiment)
    wrong, errors = differences(experiment, result), run_errors(experiment, result)
    verdict = "failed" if wrong or errors else "passed"
    if options.update and (wrong or experiment.expected is None):
        if errors:
            verdict = "failed, so it was not updated"
        else:
            rewrite(path, {"expect": expectation(experiment, result)})
            verdict, wrong = "updated", []
    elif experiment.expected is None:
        heading = [] if is_alone else [f"--- # {path}"]
        print(*heading, *block("expect", expectation(experiment, result)), sep="\n", flush=True)
        verdict = "failed" if errors else "ran, and expects no rows yet; --update writes these"
    say(f"{path}: {verdict}")
    for line in (*wrong, *errors):
        print(harmless(f"  {line}"), flush=True)
    return FAILED if wrong or errors else PASSED
