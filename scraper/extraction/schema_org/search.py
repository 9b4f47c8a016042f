"""Finding the items of a type, and reading them for a field of `extract`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from scraper.extraction.schema_org.items import Graph, Item, types_of
from scraper.extraction.schema_org.json_ld import read_json_ld
from scraper.extraction.schema_org.markup import read_microdata, read_rdfa
from scraper.extraction.schema_org.shaping import DigitsLost, Source, item_shaper
from scraper.extraction.schema_org.vocabulary import term, with_subtypes
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.types import ListOf, Shape, non_null

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_TYPES_SHOWN = 12
_TYPEOF = re.compile(rb"typeof\s*=")


class ItemSearch:
    """The items of a type or its subtypes, on a page or within a row."""

    def __init__(self, type_: str) -> None:
        self.type = term(type_)
        self._wanted = {each.lower() for each in with_subtypes(self.type)}

    def getter(
        self, shape: Shape, zone: tzinfo | None, is_all: bool
    ) -> Callable[[Page, LexborNode | None], Any]:
        """A function that gives the value of the first item, or of each. None if there is none."""
        if isinstance(non_null(shape), ListOf):
            raise Failure("convert", "for a list of items, write `all: true` and the shape of one")
        shaped = item_shaper(shape, zone)

        def first(graphs: Iterator[Graph], page: Page) -> Any:
            """The least nested item, so that a product wins over those that it is related to."""
            found = []
            for graph in graphs:
                found += [(depth, item, graph) for depth, item in self._items(graph)]
                if any(depth == 0 for depth, _, _ in found):
                    break
            if not found:
                return None
            _, item, graph = min(found, key=itemgetter(0))
            return shaped(item, Source(graph, page))

        def every(graphs: Iterator[Graph], page: Page) -> Any:
            values: list[Any] = []
            for graph in graphs:
                # Many pages say the same in two syntaxes.
                earlier = set(map(repr, values)) if graph.items else set()
                source = Source(graph, page)
                items = {id(item): item for _, item in self._items(graph)}
                for number, item in enumerate(items.values(), len(values) + 1):
                    try:
                        value = shaped(item, source)
                    except Failure as failure:
                        message = f"item {number}: {failure.message}"
                        raise Failure(failure.kind, message, cause=failure.cause) from None
                    if value is not None and not (earlier and repr(value) in earlier):
                        values.append(value)
            return values or None

        read = every if is_all else first

        def get(page: Page, row: LexborNode | None) -> Any:
            try:
                return read(_graphs(page, row), page)
            except DigitsLost:
                return read(_graphs(page, row, keeps_digits=True), page)

        return get

    def _items(self, graph: Graph) -> list[tuple[int, Item]]:
        is_wanted = cache(lambda written: term(written.strip()).lower() in self._wanted)
        return [each for each in graph.items if any(map(is_wanted, types_of(each[1])))]

    def why_missing(self, page: Page, row: LexborNode | None) -> Failure:
        graphs = list(_graphs(page, row))
        if any(map(self._items, graphs)):
            return Failure("missing", "the item has no name or URL; give `as` a record shape")
        types = {term(each) for g in graphs for _, item in g.items for each in types_of(item)}
        shown = ", ".join(each[:60] for each in sorted(types)[:_TYPES_SHOWN])
        cause = "there is no such schema.org item"
        message = f"{cause}, only {shown}{', …' * (len(types) > _TYPES_SHOWN)}" if types else cause
        if broken := graphs[0].broken:
            message += f"; {broken[0].message}"
        return Failure("missing", message, cause=cause)


def _graphs(page: Page, row: LexborNode | None, keeps_digits: bool = False) -> Iterator[Graph]:
    yield read_json_ld(page, row, keeps_digits)
    # A look at the source saves building the tree of a page that has neither of the others.
    # Zero bytes show UTF-16, in which they could not be seen.
    source = page.body.lower() if row is None and b"\0" not in page.body[:99] else None
    if source is None or b"itemtype" in source:
        yield read_microdata(page, row)
    if source is None or _TYPEOF.search(source):
        yield read_rdfa(page, row)
