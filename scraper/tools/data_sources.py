"""Finding the JSON answer from which a rendered page has got its values."""

import html
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from scraper.values.page import Page

_SAMPLE = 50
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
# A shorter value may well be in an answer by chance.
_SHORTEST = 3


def source_of(values: list[Any], answers: list[Page]) -> Page | None:
    """The answer that holds the most of the values, if all the answers together hold half."""
    wanted = [_spellings(each) for each in _scalars(values)][:_SAMPLE]
    wanted = [each for each in wanted if each]
    found: dict[Page, set[int]] = {}
    for answer in answers if wanted else ():
        with suppress(orjson.JSONDecodeError):
            held = set(map(_plain, _scalars(orjson.loads(answer.body))))
            found[answer] = {n for n, spellings in enumerate(wanted) if spellings & held}
    if not found or 2 * len(set().union(*found.values())) < len(wanted):
        return None
    return max(found, key=lambda answer: len(found[answer]))


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _scalars(part)
    elif value is not None:
        yield value


def _plain(value: Any) -> str:
    text = " ".join(html.unescape(str(value)).casefold().split())
    return str(float(text.replace(",", ""))).removesuffix(".0") if _NUMBER.fullmatch(text) else text


def _spellings(value: Any) -> set[str]:
    """A page prints a price with its currency, which JSON has apart."""
    numbers = _NUMBER.findall(str(value))
    forms = {_plain(value), *map(_plain, numbers if len(numbers) == 1 else ())}
    return {form for form in forms if len(form) >= _SHORTEST}
