"""CSS selectors, checked and prepared once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from scraper.extraction.css import ROW, Alternative, descents, translate
from scraper.extraction.element_text import own_text
from scraper.extraction.elements import Excerpt, attribute, reference, resolved
from scraper.values import lazy
from scraper.values.page import Page
from scraper.values.urls import is_web, without_fragment

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

# An element, or the text that the selector itself asked for.
Match: TypeAlias = "LexborNode | str"


class _Engines(threading.local):
    """A lexbor selector engine for each thread. selectolax's `css` sets one up for each page."""

    @cached_property
    def own(self) -> Any:
        return lazy.lexbor.LexborCSSSelector()  # type: ignore[no-untyped-call]


_ENGINES = _Engines()


class Query:
    """What CSS and XPath have in common. A `row` of None stands for the whole page."""

    text: str
    gives_elements: bool

    def matches(self, page: Page, row: LexborNode | None = None) -> Sequence[Match]:
        """Every match, in page order."""
        raise NotImplementedError

    def first(self, page: Page, row: LexborNode | None = None) -> Match | None:
        return next(iter(self.matches(page, row)), None)

    @cached_property
    def traced(self) -> Query:
        """The same query, but each text that it gives is an `Excerpt`, which takes longer."""
        return self

    def links(
        self, page: Page, cut: Callable[[str], str] = without_fragment
    ) -> tuple[list[str], int]:
        """The web URLs that the matches lead to, and the number of matches that give no URL."""
        urls = []
        broken = 0
        for match in (self.traced if page.is_xml else self).matches(page):
            written = match if isinstance(match, str) else reference(match, page)
            url = None if written is None else resolved(written, match, page)
            if url is None:
                # An `<a>` without `href` is an anchor, and was never meant to lead anywhere.
                broken += isinstance(match, str) or written is not None or match.tag != "a"
            elif is_web(url):
                urls.append(cut(url))
        return urls, broken

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"


class Selector(Query):
    """A CSS selector. A bad one raises a `convert` failure that says why."""

    def __init__(self, text: str, is_traced: bool = False) -> None:
        self.text = text
        alternatives = translate(text)
        self.gives_elements = all(each.reads == "element" for each in alternatives)
        self._union = _Search(alternatives)
        self._parts = [(_Search([each]), _reader(each, is_traced)) for each in alternatives]
        self._reads_alike = len({(each.reads, each.attribute) for each in alternatives}) == 1
        self._read = self._parts[0][1]

    def matches(self, page: Page, row: LexborNode | None = None) -> Sequence[Match]:
        elements = self._union.all(page, row)
        if self.gives_elements:
            return elements
        if self._reads_alike:
            return [match for each in elements if (match := self._read(each, page)) is not None]
        parts = [({e.mem_id for e in search.all(page, row)}, read) for search, read in self._parts]
        return [
            match
            for element in elements
            for found, read in parts
            if element.mem_id in found and (match := read(element, page)) is not None
        ]

    def first(self, page: Page, row: LexborNode | None = None) -> Match | None:
        if self._reads_alike:
            element = self._union.first(page, row)
            if element is None or self.gives_elements:
                return element
            if (match := self._read(element, page)) is not None:
                return match
        return super().first(page, row)

    @cached_property
    def traced(self) -> Query:
        return self if self.gives_elements else Selector(self.text, is_traced=True)


def _reader(
    alternative: Alternative, is_traced: bool
) -> Callable[[LexborNode, Page], Match | None]:
    if alternative.reads == "element":
        return lambda element, page: element
    name = alternative.attribute
    read = (lambda element, page: attribute(element, name)) if name else own_text

    def trace(element: LexborNode, page: Page) -> Excerpt | None:
        text = read(element, page)
        return None if text is None else Excerpt(text, element, name)

    return trace if is_traced else read


class _Search:
    """Finds the elements that any of some alternatives match, each once and in page order."""

    def __init__(self, alternatives: list[Alternative]) -> None:
        in_row = [each.in_row for each in alternatives if each.in_row]
        reaching = [each for each in alternatives if each.siblings != 0]
        reaches = [each.siblings for each in reaching]
        self._on_page = _Group([each.on_page for each in alternatives])
        self._in_row = _Group(in_row)
        self._beside_row = _Group([each.in_row for each in reaching])
        self._siblings = None if None in reaches else max(filter(None, reaches), default=0)
        self._takes_row = len(in_row) < len(alternatives)
        self._needs_mark = ROW in self._in_row.css
        # Only these can give the row itself, as `:scope.odd` does.
        self._from_scope = _Group([css for css in in_row if css.startswith(f"[{ROW}]")])

    def first(self, page: Page, row: LexborNode | None) -> LexborNode | None:
        if row is None and not (self._on_page.backtracks and page.is_deep):
            found = _ENGINES.own.find_first(self._on_page.css, page.root)
        else:
            found = self.all(page, row, one_is_enough=True)
        return found[0] if found else None

    def all(
        self, page: Page, row: LexborNode | None, one_is_enough: bool = False
    ) -> list[LexborNode]:
        if row is None:
            return self._on_page.under(page.root, page)
        if self._needs_mark:
            row.attrs[ROW] = ""
        try:
            found = self._in_row.under(row, page)
            if _begins_with(found, row) and (
                self._takes_row or not _begins_with(self._from_scope.under(row, page), row)
            ):
                del found[0]
            if self._takes_row:
                found.insert(0, row)
            if self._siblings != 0:
                for sibling in islice(_elements_after(row), self._siblings):
                    if found and one_is_enough:
                        break
                    found += self._beside_row.under(sibling, page)
            return found
        finally:
            if self._needs_mark:
                del row.attrs[ROW]


class _Group:
    """Selectors in lexbor's own dialect, run as one query."""

    def __init__(self, selectors: list[str]) -> None:
        self.css = ", ".join(selectors)
        self._descents = [descents(each) for each in selectors]
        self.backtracks = any(len(steps) > 2 for steps in self._descents)

    def under(self, top: LexborNode, page: Page) -> list[LexborNode]:
        """The matches among an element and its descendants."""
        if not self.css:
            return []
        is_risky = self.backtracks and page.is_deep
        found: list[LexborNode] = (
            self._by_steps(top) if is_risky else _ENGINES.own.find(self.css, top)
        )
        if len(self._descents) == 1:
            return found
        # lexbor lists an element once for each selector that it matches.
        return [*{each.mem_id: each for each in found}.values()]

    def _by_steps(self, top: LexborNode) -> list[LexborNode]:
        """For `a b c d` lexbor tries every choice of three ancestors: hours, on a deep page.

        Marking the matches of each step leaves the next step only one ancestor to look for.
        """
        marked: list[tuple[LexborNode, str]] = []
        last_steps: list[str] = []
        try:
            for css, *steps in self._descents:
                for step in steps:
                    mark = f"scraper-step-{len(last_steps)}-{len(marked)}"
                    for element in top.css(css):
                        element.attrs[mark] = ""
                        marked.append((element, mark))
                    css = f"[{mark}] {step}"
                last_steps.append(css)
            return top.css(", ".join(last_steps))
        finally:
            for element, mark in marked:
                del element.attrs[mark]


def _begins_with(found: list[LexborNode], element: LexborNode) -> bool:
    # `==` on nodes would compare their markup.
    return bool(found) and found[0].mem_id == element.mem_id


def _elements_after(element: LexborNode) -> Iterator[LexborNode]:
    node = element.next
    while node is not None:
        if node.is_element_node:
            yield node
        node = node.next
