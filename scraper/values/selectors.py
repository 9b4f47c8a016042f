"""CSS selectors, checked and prepared once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from scraper.values.css import ROW, Alternative, translate
from scraper.values.elements import attribute, own_text, reference
from scraper.values.page import Page
from scraper.values.urls import is_web, without_fragment

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

# An element, or the text that the selector itself asked for.
Match: TypeAlias = "LexborNode | str"


class Query:
    """What CSS and XPath have in common. A `row` of None stands for the whole page."""

    text: str
    gives_elements: bool

    def matches(self, page: Page, row: LexborNode | None = None) -> list[Match]:
        """Every match, in page order."""
        raise NotImplementedError

    def first(self, page: Page, row: LexborNode | None = None) -> Match | None:
        return next(iter(self.matches(page, row)), None)

    def links(self, page: Page) -> tuple[list[str], int]:
        """The web URLs that the matches lead to, and the number of matches that give no URL."""
        urls = []
        broken = 0
        for match in self.matches(page):
            written = match if isinstance(match, str) else reference(match, page)
            url = None if written is None else page.resolve(written)
            if url is None:
                # An `<a>` without `href` is an anchor, and was never meant to lead anywhere.
                broken += isinstance(match, str) or written is not None or match.tag != "a"
            elif is_web(url):
                urls.append(without_fragment(url))
        return urls, broken

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"


class Selector(Query):
    """A CSS selector. A bad one raises a `convert` failure that says why."""

    def __init__(self, text: str) -> None:
        self.text = text
        alternatives = translate(text)
        self.gives_elements = all(each.reads == "element" for each in alternatives)
        self._union = _Search(alternatives)
        self._parts = [(_Search([each]), _reader(each)) for each in alternatives]
        self._reads_alike = len({(each.reads, each.attribute) for each in alternatives}) == 1
        self._read = self._parts[0][1]

    def matches(self, page: Page, row: LexborNode | None = None) -> list[Match]:
        elements = self._union.all(page, row)
        if self.gives_elements:
            return [*elements]
        if self._reads_alike:
            return [match for match in map(self._read, elements) if match is not None]
        parts = [({e.mem_id for e in search.all(page, row)}, read) for search, read in self._parts]
        return [
            match
            for element in elements
            for found, read in parts
            if element.mem_id in found and (match := read(element)) is not None
        ]

    def first(self, page: Page, row: LexborNode | None = None) -> Match | None:
        if row is None and self._reads_alike:
            element = page.root.css_first(self._union.on_page)
            if element is None or self.gives_elements:
                return element
            if (match := self._read(element)) is not None:
                return match
        return super().first(page, row)


def _reader(alternative: Alternative) -> Callable[[LexborNode], Match | None]:
    if alternative.reads == "attribute":
        name = alternative.attribute
        return lambda element: attribute(element, name)
    return own_text if alternative.reads == "text" else lambda element: element


class _Search:
    """Finds the elements that any of some alternatives match, each once and in page order."""

    def __init__(self, alternatives: list[Alternative]) -> None:
        self.on_page = ", ".join(each.on_page for each in alternatives)
        self._in_row = ", ".join(each.in_row for each in alternatives if each.in_row)
        self._takes_row = any(not each.in_row for each in alternatives)
        self._is_group = len(alternatives) > 1
        self._needs_mark = ROW in self._in_row
        # `:scope.odd` and the like, which test the row and go no further.
        self._row_tests = ", ".join(
            each.in_row for each in alternatives if each.in_row.startswith(f"[{ROW}]")
        )
        reaching = [each for each in alternatives if each.siblings != 0]
        self._beside_row = ", ".join(each.in_row for each in reaching)
        reaches = [each.siblings for each in reaching]
        self._siblings = None if None in reaches else max(filter(None, reaches), default=0)

    def all(self, page: Page, row: LexborNode | None) -> list[LexborNode]:
        if row is None:
            found = page.root.css(self.on_page)
        elif self._needs_mark:
            row.attrs[ROW] = ""
            try:
                found = self._from_row(row)
            finally:
                del row.attrs[ROW]
        else:
            found = self._from_row(row)
        # lexbor lists an element once for each alternative that it matches.
        return [*{each.mem_id: each for each in found}.values()] if self._is_group else found

    def _from_row(self, row: LexborNode) -> list[LexborNode]:
        found = row.css(self._in_row) if self._in_row else []
        if found and found[0].mem_id == row.mem_id and not self._is_named(row):
            found = [each for each in found if each.mem_id != row.mem_id]
        if self._takes_row:
            found.insert(0, row)
        if self._beside_row:
            for sibling in islice(_elements_after(row), self._siblings):
                found += sibling.css(self._beside_row)
        return found

    def _is_named(self, row: LexborNode) -> bool:
        first = row.css_first(self._row_tests) if self._row_tests else None
        return first is not None and first.mem_id == row.mem_id


def _elements_after(element: LexborNode) -> Iterator[LexborNode]:
    node = element.next
    while node is not None:
        if node.is_element_node:
            yield node
        node = node.next
