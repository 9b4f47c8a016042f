"""Why a value was not found on a page, and what the user might have meant."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from scraper.extraction.element_text import visible_text
from scraper.learning.examples import Wanted, folded
from scraper.learning.page_text import PageText
from scraper.learning.places import places_of
from scraper.learning.steady import ancestors
from scraper.values.conversions import describe

_SHOWN, _COMPARED, _LONGEST = 3, 60, 300


def absence(name: str, wanted: Wanted, text: PageText, is_rendered: bool) -> str | None:
    """An explanation, if the value or an item of it is nowhere on the page."""
    page = text.page
    for typed in wanted.texts:
        if any(places_of(typed, shape, text) for shape in wanted.shapes):
            continue
        lines = [f"`{name}`: {describe(typed)} is not on {page.url}"]
        if text.shows(typed):
            lines = [
                f"`{name}`: {describe(typed)} is only a part of a word, a number or a long text"
            ]
        near = _near_misses(typed, text)
        lines += [f"Did you mean {describe(each)}?" for each in near]
        scripts = folded("".join(each.text() for each in page.root.css("script")))
        if len(typed) > 3 and any(folded(e) in scripts for e in (typed, json.dumps(typed)[1:-1])):
            lines += ["It is in a script. Use --render, or read it as a JavaScript literal."]
        elif not is_rendered and page.root.css_first("script[src], script:not([type])"):
            lines += ["The page has scripts. If they add the value, use --render."]
        return "\n  ".join(lines)
    return None


def _near_misses(typed: str, text: PageText) -> list[str]:
    target = folded(typed)[:_LONGEST]
    likeness = {
        each: SequenceMatcher(None, target, folded(each)).ratio() for each in _texts(target, text)
    }
    near = [each for each, ratio in likeness.items() if ratio >= 0.6]
    near.sort(key=lambda each: -likeness[each])
    # The element around a near miss says nothing new.
    return [each for n, each in enumerate(near) if not any(e in each for e in near[:n])][:_SHOWN]


def _texts(target: str, text: PageText) -> Iterator[str]:
    """Short texts that share a piece with the target."""
    size = max(2, len(target) // 4)
    for start in range(0, len(target), size):
        for holder in islice(text.holders(re.escape(target[start : start + size])), _COMPARED):
            for element in (holder, *islice(ancestors(holder), 1)):
                if len(element.text(strip=True)) < _LONGEST:
                    yield visible_text(element, text.page)
