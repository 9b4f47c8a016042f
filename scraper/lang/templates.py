"""Templates: strings with `${…}` holes, and lists and mappings of them."""

import re
from collections.abc import Iterator

from scraper.lang.diagnostics import Diagnostic, ParseError
from scraper.lang.syntax import Constant, Invalid, ListDisplay, Name, RecordDisplay, Syntax, Text
from scraper.lang.tokens import find_closer
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree

_OPENER = re.compile(r"\$?\$\{")


def parse_template(tree: Tree, found: list[Diagnostic]) -> Syntax:
    """The syntax of a value. A string with a mistake gives `Invalid`, and adds to `found`."""
    return _template(tree, 0, found)


def _template(tree: Tree, depth: int, found: list[Diagnostic]) -> Syntax:
    if isinstance(tree, Sequence):
        return ListDisplay(tree.span, [_template(item, depth + 1, found) for item in tree.items])
    if isinstance(tree, Mapping):
        return _record(tree, depth, found)
    if not isinstance(tree.value, str) or "${" not in tree.value:
        return Constant(tree.span, tree.value)
    before = len(found)
    parts = _parts(tree, tree.value, depth, found)
    if len(found) > before:
        return Invalid(tree.span)
    in_block = tree.span.text.startswith(("|", ">"))
    match parts:
        case [str(text)]:
            return Constant(tree.span, text)
        case [Syntax() as expression]:
            return expression
        case [Syntax() as expression, "\n"] if in_block:
            return expression
    return Text(tree.span, parts)


def _record(tree: Mapping, depth: int, found: list[Diagnostic]) -> Syntax:
    record = RecordDisplay(tree.span, [])
    for key, value in tree.values.items():
        name = Name(tree.key_spans[key], key.replace("$${", "${"))
        if "${" in _OPENER.findall(key):
            hint = "for computed keys, build a map: `${{key: value for …}}`"
            found.append(Diagnostic("syntax", "a key cannot hold a hole", name.span, hint))
        record.entries.append((name, _template(value, depth + 1, found)))
    return record


def _parts(scalar: Scalar, text: str, depth: int, found: list[Diagnostic]) -> list[str | Syntax]:
    from scraper.lang.expressions import parse_hole  # Loads lark.

    parts: list[str | Syntax] = []
    done = 0
    for start, end in _holes(scalar, text, found):
        parts.append(text[done:start].replace("$${", "${"))
        try:
            parts.append(parse_hole(scalar, start, end, depth + 1, found))
        except ParseError as error:
            found.append(error.diagnostic)
        done = end
    parts.append(text[done:].replace("$${", "${"))
    return [part for part in parts if part != ""]


def _holes(scalar: Scalar, text: str, found: list[Diagnostic]) -> Iterator[tuple[int, int]]:
    position = 0
    while opener := _OPENER.search(text, position):
        position = opener.end()
        if opener[0] == "$${":
            continue
        closer = find_closer(text, position - 1, len(text))
        if closer == len(text):
            span, hint = scalar.locate(*opener.span()), "add `}`, or write `$${` for a literal `${`"
            found.append(Diagnostic("syntax", "this `${` is never closed", span, hint))
            return
        position = closer + 1
        if text[closer] != "}":
            span = scalar.locate(closer, position)
            found.append(
                Diagnostic("syntax", "this string is never closed", span, f"add `{text[closer]}`")
            )
            return
        yield opener.start(), position
