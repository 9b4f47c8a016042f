"""`scraper shell`: selectors and expressions on a page, with their types."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from scraper.cli import base_spec
from scraper.cli.pages import declare_rendering, load_page
from scraper.cli.terminal import counted, harmless, say
from scraper.tools.shell import Answer, Shell
from scraper.values.conversions import to_text
from scraper.values.failures import Failure, Refused
from scraper.values.page import Page

_SHOWN, _LONGEST = 20, 2000
_HELP = """\
css SELECTOR, xpath PATH                  every match
extract: {name: h3}, rows: .product       that node, on one line; likewise `decode: ${page}`
len(items), page.url, it[0].upper()       an expression; `it` is the last unnamed value
NAME = ...                                keeps any of these under a name
keys, help, exit"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="a page's URL, or a saved file")
    declare_rendering(parser)
    base_spec.declare(parser)


def perform(options: argparse.Namespace) -> int:
    base = base_spec.BaseSpec.of(options)
    try:
        page = load_page(options.url, options.render, options.step, base)
    except Failure as failure:
        say(f"error[{failure.kind}]: {failure.message}")
        return 1
    shell, is_typed = Shell(page, base.with_start, base.args), sys.stdin.isatty()
    if is_typed:
        say(f"`page` is {page.url}. Type `help` for what you can try.")
    errors = 0
    for line in filter(None, map(str.strip, _typed() if is_typed else sys.stdin)):
        if line in ("exit", "quit"):
            break
        errors += not _obey(line, shell, is_typed)
    return int(bool(errors) and not is_typed)


def _obey(line: str, shell: Shell, is_typed: bool) -> bool:
    try:
        if line == "help":
            print(_HELP)
        elif line == "keys":
            print(harmless("\n".join(f"{key}: {type_}" for key, type_ in shell.types.items())))
        else:
            _show(shell.answer(line), is_cut=is_typed)
    except Failure as failure:
        say(f"error[{failure.kind}]: {failure.message}")
    except Refused as refused:
        say(f"error: {refused}")
    else:
        return True
    return False


def _typed() -> Iterator[str]:
    with suppress(ImportError):  # Some builds of Python lack it, and then have no line editing.
        import readline  # noqa: F401

    while True:
        try:
            yield input("> ")
        except KeyboardInterrupt:
            print()
        except EOFError:
            return print()


def _show(answer: Answer, is_cut: bool) -> None:
    head, value = f"{answer.key}: {answer.type}", answer.value
    if isinstance(value, list) and value:
        shown = value[:_SHOWN] if is_cut else value
        lines = [f"{head}, {counted(len(value), 'item')}", *(f"  {_line(v)}" for v in shown)]
        lines += [f"  … `{answer.key}[{_SHOWN}:]` has the rest"] * (len(shown) < len(value))
    else:
        lines = [f"{head} = {_line(value)}"]
    for line in lines:
        is_long = is_cut and len(line) > _LONGEST
        print(harmless(f"{line[:_LONGEST]}… ({len(line):,} characters)" if is_long else line))
    sys.stdout.flush()
    for note in answer.notes:
        say(f"  {note}")


def _line(value: Any) -> str:
    def plain(other: Any) -> str:
        return f"<page {other.status} {other.url}>" if isinstance(other, Page) else to_text(other)

    return json.dumps(value, ensure_ascii=False, default=plain)
