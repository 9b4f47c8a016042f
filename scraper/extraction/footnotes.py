"""The marks that refer to footnotes, as distinct from exponents and cents, which are raised too."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

_NAMED = re.compile(r"noteref|footnote|\bfn\b")
_SIGN = re.compile(r"(?:\[[^\[\]]{1,20}\]|[*†‡§¶#]++|\(?\w{1,2}\))++")
# A link that reads `[PDF]` or `[Download]` is the cell's content, though its URL has a `#`.
_WORD_IN_BRACKETS = re.compile(r"\[(?![ivx]+\])[^\W\d]{3,}\]")
_SHORT = re.compile(r"\W*\w{0,3}\W*")
_NOTES: WeakKeyDictionary[Page, set[str]] = WeakKeyDictionary()


def footnote_marks(element: LexborNode, page: Page) -> list[LexborNode]:
    # For an element as small as a cell, this is several times quicker than a selector.
    return [
        each
        for each in element.traverse()
        if (each.tag == "sup" or (each.tag == "a" and "#" in (each.attrs.get("href") or "")))
        and _is_mark(each, page)
    ]


def _is_mark(element: LexborNode, page: Page) -> bool:
    text, attributes = element.text(strip=True), element.attributes
    is_named = _NAMED.search(f"{attributes.get('class')} {attributes.get('role')}".lower())
    if element.tag == "a":
        if _WORD_IN_BRACKETS.fullmatch(text):
            return bool(is_named or element.css_first("sup"))
        is_raised = element.css_first("sup") is not None and len(text) <= 2
        return bool(_SIGN.fullmatch(text) or is_raised or (is_named and _SHORT.fullmatch(text)))
    if is_named or _SIGN.fullmatch(text) or element.css_first(".reference, a[href*='#']"):
        return True
    # The 2 of `m<sup>2</sup>` is an exponent even where there is a note 2.
    before = element.prev.text_content if element.prev else None
    if text in ("2", "3") and re.search(r"(?<![^\W\d])(?:[kcdm]?m|ft|in|mi|yd)\Z", before or ""):
        return False
    return set(text.replace(",", " ").split()) <= _notes(page)


def _notes(page: Page) -> set[str]:
    """The raised signs that begin a line, as those of the notes themselves do."""
    if page not in _NOTES:
        _NOTES[page] = {each.text(strip=True) for each in page.root.css("sup") if _leads(each)}
    return _NOTES[page]


def _leads(sign: LexborNode) -> bool:
    before, after = sign.prev, sign.next
    if before is not None and before.is_text_node and not (before.text_content or "").strip():
        before = before.prev
    has_words = after is not None and any(map(str.isalpha, after.text()))
    return has_words and (before is None or before.tag == "br")
