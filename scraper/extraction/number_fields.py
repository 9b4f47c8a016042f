"""The number in a selector's match. The markup that it was in helps to read it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from scraper.extraction.element_text import (
    BLOCK_EDGE,
    CODE,
    INLINE_EDGE,
    RAISED_EDGE,
    REACH,
    marked_text,
    price_before_cents,
    unmarked,
    visible_text,
)
from scraper.extraction.elements import Excerpt
from scraper.extraction.locales import decimal_mark
from scraper.extraction.printed_numbers import currency_of, read_number
from scraper.values.page import Page

if TYPE_CHECKING:
    from scraper.extraction.selectors import Match

_GAP = f"[ {INLINE_EDGE}{RAISED_EDGE}{BLOCK_EDGE}]"
_GAP_IN_DIGITS = re.compile(rf"({_GAP}(?<=\d.){_GAP}*+)(?=\d)")
_THREE_DIGITS = re.compile(r"\d{3}(?!\d)")
# The only numbers that people and programs read differently: `52.520` and `1,250`.
_IN_DOUBT = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_ATTRIBUTE_FOR_PEOPLE = re.compile(
    r"(?:^|[-_])(?:alt|title|label|placeholder|tooltip|description|(?:value)?text|formatted)(?:$|[-_])"
)
_START_OF_SENTENCE = re.compile(r"[^{(=]*[^\W\d]:?\s")
_INPUTS_FOR_PROGRAMS = ("hidden", "number", "range", "radio", "checkbox")


def number_text(mark: str | None, match: Match, page: Page) -> str:
    """The match's text, where digits in two elements are a price with its cents or two numbers."""
    if isinstance(match, str):
        text = match.marked if isinstance(match, Excerpt) else match
    else:
        text = marked_text(match, page)
    if not (INLINE_EDGE in text or RAISED_EDGE in text or BLOCK_EDGE in text):
        return text
    if len(parts := _GAP_IN_DIGITS.split(text)) == 1:
        return unmarked(text)
    runs, gaps = [unmarked(run) for run in parts[::2]], parts[1::2]
    joined, before = [runs[0]], runs[0][-REACH:]
    for gap, run in zip(gaps, runs[1:], strict=True):
        joined.append(part := _separator(before, gap, run[:REACH], mark) + run)
        before = (before + part)[-REACH:]
    return "".join(joined)


def _separator(before: str, gap: str, after: str, mark: str | None) -> str:
    if gap == " ":
        return gap
    is_raised = RAISED_EDGE in gap
    is_close = BLOCK_EDGE not in gap and (is_raised or " " not in gap)
    # Raised digits do not count the word that follows: `$42<sup>95</sup> each` is one price.
    for cents in (after, re.sub(r"[^\d%.,].*", "", after) if is_raised else ""):
        if is_close and (whole := price_before_cents(before, cents)):
            return mark or ("," if "." in whole else ".")
    # With a single space, `120` and `100` would be read as `120 100`.
    return "  " if _THREE_DIGITS.match(after) else " "


def number_in(mark: str | None, text: str, match: Match, page: Page) -> str:
    """The number in `text`, which is the match's text or the part of it that a regex picked."""
    if mark or not (doubt := _IN_DOUBT.fullmatch(text)):
        return read_number(text, mark, lambda: page.language)
    if isinstance(match, Excerpt):
        origin = match
    elif isinstance(match, str):
        origin = Excerpt(match, None)
    else:
        origin = Excerpt(visible_text(match, page), match)
    source: str = origin
    if origin.attribute and origin.element is not None and origin.strip() == text:
        # `<b data-price="1.299">1.299 €</b>` only repeats what is printed.
        shown = visible_text(origin.element, page)
        source = shown if currency_of(text, shown) else source
    language = page.language
    if doubt[1] == "." and not _is_in_prose(text, source):
        is_for_programs = _is_for_programs(text, origin, page)
        if is_for_programs:
            return read_number(text, ".")
        if is_for_programs is None and decimal_mark(language) == ",":
            language = None
    return read_number(text, None, lambda: language, source)


def _is_in_prose(number: str, source: str) -> bool:
    """Whether a currency or a word goes with the number, as in `1.299 Stück`."""
    if currency_of(number, source):
        return True
    after = source.partition(number)[2]
    return after[:1].isspace() and after[1:2].isalpha()


def _is_for_programs(number: str, origin: Excerpt, page: Page) -> bool | None:
    """None if there is no telling, as in a page's source or in a box that a person fills in."""
    element, attribute = origin.element, origin.attribute.lower()
    if attribute == "value" and element is not None and element.tag == "input":
        return (element.attributes.get("type") or "").lower() in _INPUTS_FOR_PROGRAMS or None
    if _ATTRIBUTE_FOR_PEOPLE.search(attribute):
        return False
    if attribute or page.is_xml:
        return None if _START_OF_SENTENCE.fullmatch(origin.partition(number)[0]) else True
    return None if element is None else element.tag in CODE
