"""The page that a command is given, as a URL or a saved file."""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from scraper.cli.base_spec import BaseSpec
from scraper.lang.diagnostics import Diagnostic
from scraper.runtime.facts import Destination
from scraper.runtime.services import evidence
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page
from scraper.values.urls import is_web

_OPTION = re.compile(r",\s*\w+: ")


def declare_rendering(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--render", action="store_true", help="run the page's scripts first")
    parser.add_argument(
        "--step",
        action="append",
        default=[],
        help="a step to take in the rendered page, such as 'click: .more'; it may be repeated",
    )


def load_page(where: str, render: bool, steps: list[str], base: BaseSpec | None = None) -> Page:
    if is_web(where.lower()):
        return _fetched(where, render, steps, base or BaseSpec())
    if render or steps:
        option = "--render" if render else "--step"
        raise Refused(f"{option} needs a URL that begins with `http://` or `https://`")
    try:
        return Page(Path(where).resolve().as_uri(), 200, {}, Path(where).read_bytes())
    except OSError as error:
        problem = f"cannot read the file `{where}`: {error.strerror}"
        raise Refused(f"{problem}; a URL begins with `http://` or `https://`") from None


def _fetched(url: str, render: bool, steps: list[str], base: BaseSpec) -> Page:
    """Fetch by running a one-node spec, so that the page is just what a real run would get."""
    lines = [f"- fetch: {json.dumps(url.replace('${', '$${'), ensure_ascii=False)}"]
    lines += ["  render: true"] * render + ["  capture: ."] * bool(render or steps)
    lines += ["  steps:"] * bool(steps) + [f"  - {_as_mapping(step)}" for step in steps]
    lines += [f"  session: {json.dumps(base.session)}"] * bool(base.session)
    spec = base.with_start(lines)
    # A login may have a `write`, which must not replace what the spec's own run has written.
    is_trial = bool(spec.program.facts(Destination))
    with tempfile.TemporaryDirectory() as state:
        outcome = spec.run(state=state, observer=base.observer, is_trial=is_trial)
        if outcome.failures:
            failure: Any = outcome.failures[0].examples[0]
            raise Failure(failure.kind, _with_lasting_evidence(failure.message, Path(state)))
    if outcome.summary.skipped or not outcome.result:
        raise Failure("http", f"robots.txt forbids {url}")
    page: Page = outcome.result["page"]
    return page


def _as_mapping(step: str) -> str:
    """A step of one option needs no braces, and its value no quotes: `click: #accept`."""
    if not (plain := re.fullmatch(r"(\w+): ((?![\"'{]).*)", step)) or _OPTION.search(step):
        return step if step.startswith("{") else f"{{{step}}}"
    return f"{plain[1]}: {json.dumps(plain[2], ensure_ascii=False)}"


def _with_lasting_evidence(message: str, state: Path) -> str:
    """Moves a failed step's screenshot and page out of a state folder that will be deleted."""
    for folder in state.rglob(evidence.FOLDER):
        lasting = shutil.move(folder, tempfile.mkdtemp(prefix="scraper-try-"))
        return message.replace(str(folder), str(lasting))
    return message


def refuse(errors: list[Diagnostic]) -> None:
    if errors:
        raise Refused("; ".join(filter(None, (errors[0].message, errors[0].hint))))
