"""Why a selector matches nothing on a page. Whatever is suggested has been tried on that page."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from scraper.extraction.element_text import visible_text
from scraper.extraction.labels import Labelled
from scraper.extraction.selectors import Query
from scraper.values.failures import Failure
from scraper.values.page import Page

_SUGGESTIONS = 3
_WORD = re.compile(r"[^\W\d][\w-]*")
_STEP_START = re.compile(r"\s*[>+~]\s*|\s+|::?|/+|[\[.#]")
# Common slips: class and id confused, or child for descendant, as when parsing adds a `tbody`.
_SLIPS = ((".", "#"), ("#", "."), (">", " "), ("/", "//"))


def near_misses(query: Query, page: Page) -> Iterator[str]:
    variants = _labels(query, page) if isinstance(query, Labelled) else _variants(query.text, page)
    working = (
        (each, count) for each in dict.fromkeys(variants) if (count := _count(each, query, page))
    )
    suggestions = list(islice(working, _SUGGESTIONS))
    for variant, count in suggestions:
        yield f"Did you mean `{variant}`? It has {_matches(count)}."
    if suggestions or isinstance(query, Labelled):
        return
    for cut in reversed(list(_STEP_START.finditer(query.text))):
        if count := _count(start := query.text[: cut.start()], query, page):
            yield f"Its start, `{start}`, has {_matches(count)}."
            return


def _variants(text: str, page: Page) -> Iterator[str]:
    names = _names(page)
    for word in _WORD.finditer(text):
        if word[0] not in names:
            for name in get_close_matches(word[0], names):
                yield text[: word.start()] + name + text[word.end() :]
    for wrong, right in _SLIPS:
        for slip in re.finditer(re.escape(wrong), text):
            yield " ".join((text[: slip.start()] + right + text[slip.end() :]).split())
    yield from (f".{text}", f"#{text}")


def _names(page: Page) -> set[str]:
    """The tags, attributes, classes and ids that the page has."""
    names: set[str] = set()
    for element in page.root.css("*"):
        attributes = element.attributes
        names.update([element.tag or ""], attributes)
        names.update(f"{attributes.get('class') or ''} {attributes.get('id') or ''}".split())
    return names


def _labels(query: Query, page: Page) -> list[str]:
    elements = page.root.css("th, td:first-child, dt, b, strong, label")
    return get_close_matches(query.text, {visible_text(each, page) for each in elements})


def _count(text: str, like: Query, page: Page) -> int:
    try:
        return len(type(like)(text).matches(page))  # type: ignore[call-arg]
    except Failure:
        return 0


def _matches(count: int) -> str:
    return "1 match" if count == 1 else f"{count:,} matches"
