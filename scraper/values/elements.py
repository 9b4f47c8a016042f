"""What can be read from an element: its text, its markup, the URL that it stands for."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scraper.values import lazy

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_CODE = _names("script style")
_UNSEEN = _CODE | _names("template title iframe noembed noframes datalist rp")
_BREAKING = _names(
    """address article aside blockquote body br button caption center dd details dialog dir div dl
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing
    main menu nav ol optgroup option p plaintext pre search section select summary table tbody td
    textarea tfoot th thead tr ul xmp"""
)
# In XML every element is a field of its own, but for the XHTML that feeds embed.
_INLINE_IN_XML = _names("a abbr b code em i s small span strong sub sup u")
_WRITTEN_URL = re.compile(r"(?:https?://|\.{0,2}/)\S*")


def visible_text(element: LexborNode, page: Page, *, sup_apart: bool = False) -> str:
    """The text as a reader sees it. `sup_apart` keeps `12<sup>99</sup>` from reading as 1299."""
    node = element.first_child
    if node is None:
        return ""
    if node.next is None and (only := node.text_content) is not None:
        text = _collapsed(only)
        return text if text == only or element.tag not in _CODE else only
    xml = page.is_xml
    parts: list[str] = []
    # For each open element: where to go on after it, and what it puts between words.
    after: list[tuple[LexborNode | None, str]] = []
    while node is not None or after:
        if node is None:
            node, gap = after.pop()
            parts.append(gap)
        elif (part := node.text_content) is not None:
            parts.append(part)
            node = node.next
        elif (tag := node.tag) in _UNSEEN and not xml:
            node = node.next
        else:
            apart = tag not in _INLINE_IN_XML if xml else tag in _BREAKING
            if sup_apart and tag == "sup":
                apart = "".join(parts[-3:])[-1:].isdigit()
            gap = " " if apart else ""
            parts.append(gap)
            after.append((node.next, gap))
            node = node.first_child
    return _collapsed("".join(parts))


def own_text(element: LexborNode) -> str | None:
    """The text outside the element's children, or None if there is none."""
    if element.tag in _CODE:
        return element.text() or None
    # A comment leaves no gap, since frameworks put them in the middle of a price.
    parts = [
        " " if node.is_element_node else node.text_content or ""
        for node in element.iter(include_text=True)
    ]
    return _collapsed("".join(parts)) or None


def attribute(element: LexborNode, name: str) -> str | None:
    try:
        return element.attrs[name] or ""
    except KeyError:
        return None


def markup(element: LexborNode, page: Page) -> str:
    """The element with its own tags."""
    if page.is_xml:
        return lazy.etree.tostring(page.mirror.copy_of(element), encoding=str, with_tail=False)
    return element.html or ""


def reference(element: LexborNode, page: Page) -> str | None:
    """Where the element leads: its `href`, its `src`, or a URL that is its text, as in a feed."""
    if (found := attribute(element, "href")) is not None:
        return found
    if (found := attribute(element, "src")) is not None:
        return found
    text = visible_text(element, page)
    return text if (text and page.is_xml) or _WRITTEN_URL.fullmatch(text) else None


def _collapsed(text: str) -> str:
    if not text.isascii():
        text = text.replace("\N{SOFT HYPHEN}", "")
    return " ".join(text.split())
