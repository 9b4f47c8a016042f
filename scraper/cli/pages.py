"""The page that a command is given, as a URL or a saved file."""

import json
import re
import shutil
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from scraper.lang.diagnostics import Diagnostic
from scraper.runtime.services import evidence
from scraper.spec import Spec
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page
from scraper.values.urls import is_web

_OPTION = re.compile(r",\s*\w+: ")


def load_page(where: str, render: bool, steps: list[str]) -> Page:
    if is_web(where.lower()):
        return _fetched(where, render, steps)
    if render or steps:
        option = "--render" if render else "--step"
        raise Refused(f"{option} needs a URL that begins with `http://` or `https://`")
    try:
        return Page(Path(where).resolve().as_uri(), 200, {}, Path(where).read_bytes())
    except OSError as error:
        problem = f"cannot read the file `{where}`: {error.strerror}"
        raise Refused(f"{problem}; a URL begins with `http://` or `https://`") from None


def _fetched(url: str, render: bool, steps: list[str]) -> Page:
    """Fetch by running a one-node spec, so that the page is just what a real run would get."""
    lines = [f"- fetch: {json.dumps(url.replace('${', '$${'), ensure_ascii=False)}"]
    lines += ["  render: true"] * render + ["  capture: ."] * bool(render or steps)
    lines += ["  steps:"] * bool(steps) + [f"  - {_as_mapping(step)}" for step in steps]
    spec = Spec.parse("graphs:\n  start:\n" + textwrap.indent("\n".join(lines), "  "))
    refuse(spec.errors)
    with tempfile.TemporaryDirectory() as state:
        outcome = spec.run(state=state)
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
