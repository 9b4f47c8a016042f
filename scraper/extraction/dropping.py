"""Elements with some of their parts left out. A page's tree is shared, so this works on copies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from scraper.extraction.element_text import BREAKING, is_preformatted

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

# Finds the parts of an element that are to be left out.
Finder: TypeAlias = "Callable[[LexborNode, Page], Sequence[LexborNode]]"


def without(element: LexborNode, find: Finder, page: Page) -> LexborNode:
    """The element itself if nothing is found in it, or else a copy."""
    child = element.first_child
    if child is None or (child.next is None and child.is_text_node):
        return element
    found = find(element, page)
    return copy_without(element, found, page) if found else element


def copy_without(element: LexborNode, parts: Iterable[LexborNode], page: Page) -> LexborNode:
    unwanted = {part.mem_id for part in parts} - {element.mem_id}
    copy = element.clone()
    if element.tag != "pre" and is_preformatted(element, page):
        block = page.tree.create_node("pre")
        block.insert_child(copy)
        assert block.first_child
        copy = block.first_child
    pairs = zip(element.traverse(), copy.traverse(), strict=True) if unwanted else ()
    for part in reversed([twin for original, twin in pairs if original.mem_id in unwanted]):
        if part.tag in BREAKING or page.is_xml:
            part.insert_before(" ")  # The words on its two sides must not run together.
        part.remove()
    return copy
