"""Where on a page a value stands, and how to cut it out of what stands there with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from scraper.extraction.element_text import is_hidden, visible_text
from scraper.learning.examples import Wanted, folded
from scraper.learning.page_text import PageText
from scraper.learning.rules import Rule, Sample
from scraper.learning.steady import Candidate, ancestors, steady_selectors
from scraper.values.page import Page
from scraper.values.types import DATE, DURATION, FLOAT, INT, STR, TIME, URL, Type

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_FINDS, _WRAPPERS = 300, 3
# How much other text may stand with a value in its element.
_SURPLUS = 200
_ASIDE = re.compile(r"breadcrumb|sidebar|related|\b(?:nav|aside|footer)\b", re.I)
_ATTRIBUTE_COSTS = {"datetime": 0, "title": 0.7, "alt": 1.5}
_NUMBER = r"-?\d(?:[\d.,]*\d)?"
_FORMATS: dict[Type, tuple[str, ...]] = {
    INT: ("1,000.0", "1.000,0"),
    FLOAT: ("1,000.0", "1.000,0"),
    DATE: tuple(f"%{a}{mark}%{b}{mark}%Y" for a, b in ("dm", "md") for mark in "/.-"),
}


class Place(NamedTuple):
    """An element, and a rule that gives the value from it. The rule's `css` is only an ending."""

    element: LexborNode
    rule: Rule


def places_of(typed: str, shape: Type, text: PageText) -> list[Place]:
    """Those at which the extractor does read this value, best first."""
    page, wanted = text.page, Wanted((typed,))
    found: dict[tuple[int, str], Place] = {}
    for element, ending, cost, written in _suspects(typed, shape, text):
        if (element.mem_id, ending) in found:
            continue
        for rule in _cuts(Rule(cost, shape, ending), typed, written, element, page):
            if replace(rule, css=rule.css or ":scope").fits(Sample(page, element, wanted)):
                cost = rule.cost + _remoteness(element, page)
                found[element.mem_id, ending] = Place(element, replace(rule, cost=cost))
                break
    return sorted(found.values(), key=lambda place: place.rule.cost)


def _suspects(
    typed: str, shape: Type, text: PageText
) -> Iterator[tuple[LexborNode, str, float, str]]:
    """Elements and attributes that may have the value, each with a cost and its text."""
    pattern = _pattern(typed, shape)
    for holder in islice(text.holders(pattern), _FINDS):
        for element in (holder, *islice(ancestors(holder), _WRAPPERS)):
            if len(element.text(strip=True)) > 2 * len(typed) + 10 * _SURPLUS:
                break
            written = visible_text(element, text.page)
            if len(written) > len(typed) + _SURPLUS:
                break
            yield element, "", 0, written
    search = re.compile(pattern).search
    attributes = (each for each in text.attributes if search(folded(each[2])))
    for element, name, written in islice(attributes, _FINDS):
        if name in ("href", "src"):
            is_default = name == "href" or "href" not in element.attributes
            if shape is URL:
                yield element, "" if is_default else f"::attr({name})", 0, written
        elif name != "class" or (shape is STR and typed in written.split()):
            yield element, f"::attr({name})", _ATTRIBUTE_COSTS.get(name, 1), written


def _pattern(typed: str, shape: Type) -> str:
    """What the folded text must have, however the value is printed."""
    if shape in (INT, FLOAT):
        digits = re.sub(r"\D", "", typed.rstrip("0") if "." in typed else typed)
        return "[.,']?".join(digits)
    if shape in (DATE, TIME):
        return typed[2:4]
    if shape is DURATION:
        return r"\d+[^\W\d]|\d:\d"
    if shape is URL:
        return re.escape(folded(re.split(r"[/?#]", typed.rstrip("/"))[-1] or "/"))
    return re.escape(folded(typed))


def _cuts(whole: Rule, typed: str, written: str, element: LexborNode, page: Page) -> Iterator[Rule]:
    """Ways to get the value from a text that has it, simplest first."""
    if whole.shape is INT and re.search(r"\d[.,]\d\d\b", written):
        return  # `24.00` is a float that happens to be whole.
    # A longer text is less likely to be about this number or date.
    yield replace(whole, cost=whole.cost + (whole.shape not in (STR, URL)) * len(written) / 60)
    if whole.shape is URL:
        return
    for format_ in _FORMATS.get(whole.shape, ()):
        yield replace(whole, cost=whole.cost + 0.5 + len(written) / 60, format=format_)
    if not whole.css and next(element.iter(), None) is not None:
        if whole.shape is STR and (drop := _surplus(typed, element, page)):
            yield replace(whole, cost=whole.cost + 0.2 + 0.6 * drop.cost, drop=drop.css)
        yield replace(whole, cost=whole.cost + 0.8, css="::text")
    # Where a child has the value, the words around it are likely to be other values.
    pattern = re.compile(_pattern(typed, whole.shape))
    if not whole.css and any(pattern.search(folded(each.text())) for each in element.iter()):
        return
    for regex in _regexes(typed, whole.shape, written):
        yield replace(whole, cost=whole.cost + 2 + len(written) / 60, regex=regex)


def _surplus(typed: str, element: LexborNode, page: Page) -> Candidate | None:
    """A selector for the children that are no part of the value, such as an icon or a button."""
    value = folded(typed)
    children = [each for each in element.iter() if each.is_element_node][:20]
    extra = [each for each in children if folded(visible_text(each, page)) not in value]
    rest = folded(visible_text(element, page))
    for each in extra:
        rest = rest.replace(folded(visible_text(each, page)), "", 1)
    if rest != value or not 0 < len(extra) < 3:
        return None
    found = [steady_selectors([each], page, element, limit=1) for each in extra]
    if not all(found):
        return None
    return Candidate(sum(each[0].cost for each in found), ", ".join(each[0].css for each in found))


def _regexes(typed: str, shape: Type, written: str) -> Iterator[str]:
    """The value as a group between the words on each side of it."""
    if shape in (INT, FLOAT):
        value, group = _NUMBER, r"(\d[\d.,]*\d|\d)" if shape is FLOAT else r"(\d[\d,]*)"
    elif shape is STR:
        value, group = r"\s*".join(map(re.escape, typed.split())), "(.+?)"
    else:
        return
    for found in islice(re.finditer(rf"(?<!\w){value}(?!\w)", written, re.I), 8):
        before, after = written[: found.start()], written[found.end() :]
        # Only the nearest word or sign: what stands further off is likely to be another value.
        lead = re.search(r"(?:[^\W\d][^\s\d]*|[^\w\s]+)?\s*\Z", before)
        trail = re.match(r"\s*(?:[^\W\d]+|[^\w\s])?", after)
        assert lead and trail
        start, end = _escaped(lead[0]), _escaped(trail[0])
        if shape is STR:
            # The sign that closes a text, such as a quotation mark, may also be within it.
            yield start + ("(.+)" if after == trail[0] else group) + end
        else:
            yield from (group + end, start + group) if end.strip() else (start + group,)


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def _remoteness(element: LexborNode, page: Page) -> float:
    """The cost of standing outside the page's own content, or out of sight."""
    cost = 0.0
    for each in (element, *islice(ancestors(element), 6)):
        names = f"{each.tag} {each.attributes.get('class') or ''}"
        if each.tag not in ("body", "html") and (_ASIDE.search(names) or is_hidden(each, page)):
            cost = 1.2
    return cost
