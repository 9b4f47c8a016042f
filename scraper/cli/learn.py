"""`scraper learn`: a spec from a page and some of its values."""

import argparse
import re
from typing import Any

from scraper.cli.pages import load_page
from scraper.cli.terminal import counted, say
from scraper.learning.examples import Wanted
from scraper.learning.learner import Example, NotLearnt, learn
from scraper.values.conversions import to_text
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page

_VALUE = re.compile(r"([^=/:?]*)=(.*)", re.S)
_SHOWN = 60


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="a page's URL, or a saved file")
    add(
        "words",
        nargs="*",
        metavar="NAME=VALUE",
        help="a value on that page, or the first items of a list as JSON; "
        "more pages may follow, with or without values",
    )
    add("--rows", action="store_true", help="the values are those of one row of a listing")
    add("--render", action="store_true", help="run the pages' scripts first")


def perform(options: argparse.Namespace) -> int:
    given = _by_page([options.url, *options.words])
    try:
        examples = [Example(_page(where, options.render), values) for where, values in given]
        learnt = learn(examples, rows=options.rows, render=options.render)
    except Failure as failure:
        say(f"error[{failure.kind}]: {failure.message}")
        return 1
    except NotLearnt as problem:
        say(f"error: {problem}")
        return 1
    print(learnt.text, end="")
    tried = counted(len(learnt.records), "row" if options.rows else "page")
    say(f"Tried on {tried}. {'The last' if len(learnt.records) > 1 else 'It'} gives:")
    for name, value in learnt.records[-1].items():
        say(f"  {name}: {_shown(value)}")
    for doubt in learnt.doubts:
        say(f"note: {doubt}")
    return 0


def _by_page(words: list[str]) -> list[tuple[str, dict[str, Wanted]]]:
    """Each value belongs to the page before it."""
    pages: list[tuple[str, dict[str, Wanted]]] = []
    for word in words:
        if not (value := _VALUE.fullmatch(word)):
            pages.append((word, {}))
            continue
        name, typed = value.groups()
        if not pages:
            raise Refused(f"give a page before `{word}`")
        if not (name.isidentifier() and name.isascii()):
            raise Refused(f"`{name}` cannot name a field; use letters, digits and `_`")
        if name in pages[-1][1]:
            raise Refused(f"""`{name}` is given twice; a list is written '{name}=["a", "b"]'""")
        pages[-1][1][name] = Wanted.parse(name, typed)
    if not any(values for _, values in pages):
        raise Refused('give some values from the page, as in name="Steel Kettle" price=24.90')
    return pages


def _page(where: str, render: bool) -> Page:
    page = load_page(where, render, [])
    if not page.body.strip():
        raise Refused(f"{page.url} is empty")
    if not page.may_be_html or page.body.lstrip()[:1] in (b"{", b"["):
        raise Refused(
            f"{page.url} is not HTML; for JSON and other data, see `scraper nodes decode`"
        )
    return page


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"{counted(len(value), 'item')}, ending with {_shown(value[-1])}" if value else "[]"
    if value is None or isinstance(value, Failure):
        return "nothing"
    text = " ".join(to_text(value).split())
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}…"
