"""A spec's args on the command line: `key=value` words, and `--args FILE`."""

import argparse
import json
import re
from collections.abc import Iterable
from typing import Any

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_file
from scraper.lang.render import render
from scraper.lang.tree import Mapping, Scalar, Tree
from scraper.typing.schema import describe
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("args", nargs="*", default=[], metavar="key=value", help="the spec's args")
    declare_file(parser)


def declare_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--args",
        dest="arg_files",
        action="append",
        default=[],
        metavar="FILE",
        help="a YAML or JSON file of args",
    )


def args_of(words: Iterable[str], files: Iterable[str]) -> dict[str, Any]:
    """A later file overrides an earlier one, and the words override the files."""
    args: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or not key.isidentifier():
            raise Refused(f"`{word}` is not an arg: write it as key=value")
        if args.setdefault(key, value) != value:
            raise Refused(f"the arg `{key}` is given twice")
    return {key: value for file in files for key, value in _read(file).items()} | args


def _read(path: str) -> dict[str, Any]:
    found: list[Diagnostic] = []
    tree = read_file(path, found)
    if tree and not isinstance(tree, Mapping):
        message = f"a file of args is a mapping such as `most: 20`, but this is {describe(tree)}"
        found.append(Diagnostic("bad-value", message, tree.span))
    if found or not isinstance(tree, Mapping):
        raise Refused("\n".join(["--args cannot use this file", *map(render, found)]))
    return {key: _as_given(value) for key, value in tree.values.items()}


def _as_given(tree: Tree) -> Any:
    """A value with a number such as `1.10` is passed on as text, so that a `str` keeps the zero."""
    text, value = _as_json(tree), tree.plain()
    return value if text == json.dumps(value) else text


def _as_json(tree: Tree) -> str:
    if isinstance(tree, Scalar):
        is_decimal = type(tree.value) is float and re.fullmatch(r"-?\d+\.\d+", tree.span.text)
        return tree.span.text if is_decimal else json.dumps(tree.value)
    if isinstance(tree, Mapping):
        entries = (f"{json.dumps(key)}: {_as_json(part)}" for key, part in tree.values.items())
        return f"{{{', '.join(entries)}}}"
    return f"[{', '.join(map(_as_json, tree.items))}]"
