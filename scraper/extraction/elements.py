"""What can be read from an element: its attributes, its markup, the URL that it stands for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scraper.extraction.element_text import visible_text
from scraper.values import lazy

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

_WRITTEN_URL = re.compile(r"(?:https?://|\.{0,2}/)\S*")


class Excerpt(str):
    """Text that a selector took, with where it was. `marked` is as `marked_text` gives it."""

    element: LexborNode | None
    attribute: str
    marked: str

    def __new__(
        cls, text: str, element: LexborNode | None, attribute: str = "", marked: str = ""
    ) -> Excerpt:
        self = super().__new__(cls, text)
        self.element, self.attribute, self.marked = element, attribute, marked or text
        return self


def attribute(element: LexborNode, name: str) -> str | None:
    try:
        return element.attrs[name] or ""
    except KeyError:
        return None


def outwards(element: LexborNode | None) -> Iterator[int]:
    """The `mem_id` of an element, and of each one around it."""
    while element is not None:
        yield element.mem_id
        element = element.parent


def markup(element: LexborNode, page: Page) -> str:
    """The element with its own tags."""
    if page.is_xml and page.lxml_copy.has(element):  # A copy that `drop` has made is not in there.
        return lazy.etree.tostring(page.lxml_copy.copy_of(element), encoding=str, with_tail=False)
    return element.html or ""


def reference(element: LexborNode, page: Page) -> str | None:
    """Where the element leads: its `href`, its `src`, or a URL that is its text, as in a feed."""
    for name in ("href", "src"):
        if (found := attribute(element, name)) is not None:
            return found
    text = visible_text(element, page)
    return text if (text and page.is_xml) or _WRITTEN_URL.fullmatch(text) else None


def resolved(written: str, match: LexborNode | str, page: Page) -> str | None:
    """The URL that was written in a match, or None if it is no URL."""
    if isinstance(match, str):
        return page.resolve(written, match.element if isinstance(match, Excerpt) else None)
    return page.resolve(written, match)
