"""A page's tree copied into lxml, for XPath.

lxml's own HTML parser builds another tree than a browser does. A copy has the browser's, and
pairs each element with its original, so that CSS and XPath can go on from each other's matches.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from scraper.values import lazy

if TYPE_CHECKING:
    from lxml.etree import _Element
    from selectolax.lexbor import LexborNode

    from scraper.values.document import Tags

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def namespace_of(prefix: str) -> str:
    """A namespace URI made from the prefix, so that an XPath needs no declaration to use it."""
    return "http://www.w3.org/XML/1998/namespace" if prefix == "xml" else f"prefix:{prefix}"


class LxmlCopy:
    def __init__(self, root: LexborNode, xml_tags: Tags | None) -> None:
        self._xml_tags = xml_tags
        self._copies: dict[int, _Element] = {}
        self._originals: dict[_Element, LexborNode] = {}
        self.root = self._copy(root, None)
        unfilled = [(root, self.root)]
        while unfilled:
            original, parent = unfilled.pop()
            previous = None
            for node in original.iter(include_text=True):
                if (text := node.text_content) is not None:
                    owner, side = (parent, "text") if previous is None else (previous, "tail")
                    try:
                        setattr(owner, side, text)
                    except ValueError:
                        setattr(owner, side, _NOT_XML.sub(" ", text))
                elif node.is_element_node:
                    previous = self._copy(node, parent)
                    unfilled.append((node, previous))
                else:
                    previous = _comment(node.comment_content or "")
                    parent.append(previous)

    def has(self, node: LexborNode) -> bool:
        return node.mem_id in self._copies

    def copy_of(self, node: LexborNode) -> _Element:
        return self._copies[node.mem_id]

    def original_of(self, element: _Element) -> LexborNode | None:
        """None for a comment."""
        return self._originals.get(element)

    def _copy(self, node: LexborNode, parent: _Element | None) -> _Element:
        name, attributes = (
            self._xml_tags[node.mem_id] if self._xml_tags else (node.tag or "", node.attributes)
        )
        element = None
        if parent is not None and _are_plain(name, *attributes):
            try:  # noqa: SIM105 (`suppress` would take as long as the call)
                element = lazy.etree.SubElement(parent, name, attributes)  # type: ignore[arg-type]
            except (ValueError, TypeError):
                pass  # A value is absent, or has a character that XML forbids.
        if element is None:
            element = _sanitized(name, attributes, parent)
        self._copies[node.mem_id] = element
        self._originals[element] = node
        return element


def _sanitized(
    name: str, attributes: Mapping[str, str | None], parent: _Element | None
) -> _Element:
    tag, prefixes = _qualified(name) or ("_", None)
    if parent is None:
        element = lazy.etree.Element(tag, None, prefixes)
    else:
        element = lazy.etree.SubElement(parent, tag, None, prefixes)
    for key, value in attributes.items():
        if qualified := _qualified(key):
            element.set(qualified[0], _NOT_XML.sub(" ", value or ""))
    return element


@lru_cache(maxsize=1024)
def _are_plain(*names: str) -> bool:
    return all(_qualified(name) == (name, None) for name in names)


@lru_cache(maxsize=1024)
def _qualified(name: str) -> tuple[str, dict[str, str] | None] | None:
    """A name as lxml spells it, and its prefix. None if XPath has no such name, as for `@click`."""
    prefix, colon, local = name.rpartition(":")
    if "xmlns" in (prefix, name) or "{" in name:
        return None
    tag = f"{{{namespace_of(prefix)}}}{local}" if colon else name
    prefixes = {prefix: namespace_of(prefix)} if colon else None
    try:
        lazy.etree.Element(tag, None, prefixes)
    except ValueError:
        return None
    return tag, prefixes


def _comment(text: str) -> _Element:
    comment = lazy.etree.Comment()
    comment.text = _NOT_XML.sub(" ", text)
    return comment
