"""Items in `<script type="application/ld+json">`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from scraper.extraction.schema_org.blocks import json_ld_texts
from scraper.extraction.schema_org.items import Graph, Item, as_list, depth_below, types_of
from scraper.extraction.schema_org.vocabulary import NAMESPACE, term
from scraper.values.conversions import parse_json
from scraper.values.entities import unescaped
from scraper.values.failures import Failure
from scraper.values.json_numbers import written_float

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

_WRAPPER = re.compile(r"\A\s*(?:<!\[CDATA\[|<!--)|\]\]>\s*\Z")

_ESCAPED_BLOCK = re.compile(r"[\s\[]*\{\s*&(?:quot|#0*34|#x0*22);")
_IS_NAMESPACE = re.compile(rf"{NAMESPACE}[/#]?")
# The aliases that schema.org's context declares.
_KEYWORDS = {"type": "@type", "id": "@id"}


def read_json_ld(page: Page, row: LexborNode | None, keeps_digits: bool) -> Graph:
    """With `keeps_digits`, a number with a fraction remembers how it is written."""
    graph = Graph()
    for number, text in enumerate(json_ld_texts(page, row), 1):
        try:
            values = _values(text, keeps_digits)
        except Failure as failure:
            graph.broken.append(Failure(failure.kind, f"JSON-LD block {number}: {failure.message}"))
        else:
            _collect(values, 0, frozenset(), graph)
    return graph


def _values(text: str, keeps_digits: bool) -> list[Any]:
    if not keeps_digits:
        try:
            return [parse_json(text)]
        except Failure as failure:
            if failure.kind != "convert":
                raise
    # Sites' templates leave comments, line breaks and stray commas, which JavaScript allows.
    from scraper.values.js_literals import literals

    text = unescaped(text) if _ESCAPED_BLOCK.match(text) else text
    return list(literals(_WRAPPER.sub("", text), written_float if keeps_digits else float))


def _collect(value: list[Any] | Item, depth: int, prefixes: frozenset[str], graph: Graph) -> None:
    if isinstance(value, list):
        for each in value:
            if isinstance(each, (dict, list)):
                _collect(each, depth, prefixes, graph)
        return
    if "@context" in value:
        prefixes |= _prefixes(value.pop("@context"))
    if ":" in "".join(value) or "type" in value or "id" in value:
        _rename(value, prefixes)
    if prefixes and "@type" in value:
        value["@type"] = [term(each, prefixes) for each in types_of(value)]
    inner = [(name, each) for name, each in value.items() if isinstance(each, (dict, list))]
    graph.add(value, depth)
    for name, each in inner:
        _collect(each, depth_below(depth, name), prefixes, graph)


def _prefixes(context: Any) -> set[str]:
    return {
        prefix
        for part in as_list(context)
        if isinstance(part, dict)
        for prefix, url in part.items()
        if isinstance(url, str) and _IS_NAMESPACE.fullmatch(url)
    }


def _rename(item: Item, prefixes: frozenset[str]) -> None:
    for name in list(item):
        if (keyword := _KEYWORDS.get(name)) and isinstance(item[name], str | list):
            item.setdefault(keyword, item[name])
        elif (short := term(name, prefixes)) not in item:
            item[short] = item.pop(name)
