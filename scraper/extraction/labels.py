"""The value that stands beside a label, in a table, a definition list or a line of text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING

from scraper.extraction.element_text import (
    is_hidden,
    marked_run,
    marked_text,
    unmarked,
    visible_text,
)
from scraper.extraction.elements import Excerpt
from scraper.extraction.selectors import Match, Query
from scraper.values.failures import Failure
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_COLONS = ":："
_CELLS = ("th", "td", "dt")
_NO_LABELS = ":not(script, style, title, option, button, caption)"
_NEW_LINE = ("br", "p", "div", "li", "ul", "table")
# What may be a part of a value that runs on as text. Anything else ends it.
_IN_A_LINE = ("a", "abbr", "code", "data", "em", "i", "small", "span", "sub", "sup", "time")


class Labelled(Query):
    """The values of a label or, with `inner`, what that selects within them."""

    def __init__(self, label: str, inner: Query | None = None, is_traced: bool = False) -> None:
        self.text = f"{label} → {inner.text}" if inner else label
        self.gives_elements = inner.gives_elements if inner else True
        self._inner = inner
        self._written, self._is_traced = label, is_traced
        self._label = _plain(label)
        word = max(re.findall(r"[^\W_]+", label), key=len, default=None)
        if word is None:
            raise Failure("convert", "a `label` needs a letter or a digit")
        # lexbor finds the candidates quickly, but ignores the case of ASCII letters only.
        spellings = sorted({word, word.lower(), word.upper(), word.capitalize()})
        tests = ", ".join(f':lexbor-contains("{each}" i)' for each in spellings)
        self._candidates = f":is({tests}){_NO_LABELS}"

    @cached_property
    def traced(self) -> Query:
        return Labelled(self._written, self._inner and self._inner.traced, is_traced=True)

    def matches(self, page: Page, row: LexborNode | None = None) -> list[Match]:
        top = row or page.root
        visited = {top.parent.mem_id} if top.parent else set()
        values = [
            value
            for element in top.css(self._candidates)
            for value in self._values(element, page, top, visited)
        ]
        if self._inner is None:
            return [str(v) if isinstance(v, str) and not self._is_traced else v for v in values]
        elements = (value for value in values if not isinstance(value, str))
        return [match for element in elements for match in self._inner.matches(page, element)]

    def _values(
        self, element: LexborNode | None, page: Page, top: LexborNode, visited: set[int]
    ) -> list[Match]:
        """Climbs from a part of the label to the element that has the value beside or in it."""
        is_whole = False
        while element is not None and element.mem_id not in visited:
            visited.add(element.mem_id)
            text = visible_text(element, page)
            if (plain := _plain(text)) == self._label and element.mem_id != top.mem_id:
                is_whole = True
                if (values := _beside(element, page)) or element.tag in _CELLS:
                    return values
            elif plain not in self._label:
                return [] if is_whole else self._after_colon(element, text, page)
            element = element.parent
        return []

    def _after_colon(self, element: LexborNode, text: str, page: Page) -> list[Match]:
        label, *value = re.split(f"[{_COLONS}]", text, maxsplit=1)
        if _plain(label) != self._label or any(each.tag in _NEW_LINE for each in element.iter()):
            return []
        return [_after(marked_text(element, page), f"[^{_COLONS}]*.", element)] if value else []


def _plain(text: str) -> str:
    return " ".join(text.split()).rstrip(f"{_COLONS} ").casefold()


def _beside(label: LexborNode, page: Page) -> list[Match]:
    after = _siblings(label, page)
    if label.tag == "dt":
        # Several terms may share their definitions.
        from_first = dropwhile(lambda node: node.tag != "dd", after)
        group = takewhile(lambda node: node.tag != "dt", from_first)
        return [node for node in group if node.tag == "dd"]
    for node in after:
        if not node.is_element_node:
            if (node.text_content or "").lstrip().lstrip(_COLONS).lstrip():
                rest = takewhile(lambda each: _goes_on(each, label), after)
                return [_after(marked_run([node, *rest], page), f"[{_COLONS}]*", label)]
        elif node.tag != "br" and (text := visible_text(node, page)) not in tuple(_COLONS):
            is_next_label = node.tag == "th" or text.endswith(tuple(_COLONS))
            return [] if is_next_label else [node]
    return []


def _goes_on(node: LexborNode, label: LexborNode) -> bool:
    return not node.is_element_node or (node.tag in _IN_A_LINE and node.tag != label.tag)


def _after(marked: str, lead: str, element: LexborNode) -> Excerpt:
    """A marked text, less what the pattern `lead` matches at its start."""
    marked = re.sub(rf"\A{lead}", "", marked).strip()
    return Excerpt(unmarked(marked), element, marked=marked)


def _siblings(node: LexborNode, page: Page) -> Iterator[LexborNode]:
    """Those after the node that a reader sees."""
    following = node.next
    while following is not None:
        if not (following.is_element_node and is_hidden(following, page)):
            yield following
        following = following.next
