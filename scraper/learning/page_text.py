"""A page's text in one string, to find the elements that show a value in linear time."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from scraper.extraction.element_text import CODE, is_hidden
from scraper.extraction.elements import outwards
from scraper.learning.examples import folded
from scraper.learning.steady import ancestors
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_READABLE = re.compile(r"class|content|title|alt|datetime|value|href|src|aria-label|data-[\w-]+")
_LONGEST_ATTRIBUTE = 2000


class PageText:
    """Of a whole page, or of some elements of it."""

    def __init__(self, page: Page, tops: list[LexborNode] | None = None) -> None:
        self.page = page
        self._elements: list[LexborNode] = []
        self._starts: list[int] = []
        self._parents: list[LexborNode] = []
        parts, size = [], 0
        # A hidden part is read after the rest, so that it does not split the text around it.
        queue = list(tops or [page.root])
        for top in queue:
            self._elements.append(top)
            stack = [(top, top.iter(include_text=True))]
            while stack:
                parent, children = stack[-1]
                if (node := next(children, None)) is None:
                    stack.pop()
                elif not node.is_element_node:
                    if text := folded(node.text_content or ""):
                        self._starts.append(size)
                        self._parents.append(parent)
                        parts.append(text)
                        size += len(text)
                elif not is_hidden(node, page):
                    self._elements.append(node)
                    stack.append((node, node.iter(include_text=True)))
                elif node.tag not in CODE:
                    queue.append(node)
        self.text = "".join(parts)

    def holders(self, pattern: str) -> Iterator[LexborNode]:
        """The smallest element around each find of a regex in the folded text, each once."""
        seen = set()
        for found in re.finditer(pattern, self.text):
            first, last = (
                self._parents[bisect_right(self._starts, offset) - 1]
                for offset in (found.start(), found.end() - 1)
            )
            if (ends := (first.mem_id, last.mem_id)) in seen:
                continue
            seen.add(ends)
            if first.mem_id == last.mem_id:
                yield first
            else:
                around = set(outwards(last))
                yield next(each for each in (first, *ancestors(first)) if each.mem_id in around)

    def shows(self, text: str) -> bool:
        return folded(text) in self.text

    @cached_property
    def attributes(self) -> list[tuple[LexborNode, str, str]]:
        """Each attribute that could hold a value: its element, name and text."""
        return [
            (element, name, text)
            for element in self._elements
            for name, text in element.attributes.items()
            if text and len(text) < _LONGEST_ATTRIBUTE and _READABLE.fullmatch(name)
        ]
