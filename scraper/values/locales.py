"""How a language writes numbers and dates, from Unicode's CLDR data by way of Babel."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from scraper.values import lazy

if TYPE_CHECKING:
    from babel import Locale

# Gives a page's language tag. It is looked up only for a text that needs it.
Language = Callable[[], str | None]

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_]([a-z]{2}|\d{3}))?\b", re.I | re.A)


@lru_cache(maxsize=256)
def _locale(language: str | None) -> Locale | None:
    if not (tag := _LANGUAGE_TAG.match(language or "")):
        return None
    for name in (f"{tag[1]}_{tag[2] or ''}", tag[1]):
        try:
            return lazy.babel.Locale.parse(name)
        except (ValueError, lazy.babel.UnknownLocaleError):
            continue
    return None


@lru_cache(maxsize=256)
def decimal_mark(language: str | None) -> str | None:
    locale = _locale(language)
    # Spain writes a comma and Mexico a point, and sites in both say just `es`.
    if locale is None or str(locale) == "es":
        return None
    return str(locale.number_symbols["latn"]["decimal"])


@lru_cache(maxsize=256)
def date_order(language: str | None) -> str | None:
    """`dmy`, `mdy` or `ymd`."""
    locale = _locale(language)
    # Likewise `en`, which is day first in London and month first in New York.
    if locale is None or str(locale) == "en":
        return None
    pattern = re.sub("'.*?'", "", locale.date_formats["short"].pattern)
    return "".join(dict.fromkeys(re.findall("[dMy]", pattern))).lower()


@lru_cache(maxsize=256)
def month_numbers(language: str | None) -> dict[str, int]:
    """By name, long or short, in lower case: the language's own, and the English ones."""
    english = (
        "january february march april may june july august september october november december"
    )
    numbers = {"sept": 9}
    for number, name in enumerate(english.split(), 1):
        numbers[name] = numbers[name[:3]] = number
    if locale := _locale(language):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in locale.months[context][width].items():
                    # Catalan has "de març", where the month is the last word.
                    numbers[re.split("[ ’]", name.rstrip(".").casefold())[-1]] = number
    return numbers


@lru_cache(maxsize=256)
def zone_names(language: str | None) -> frozenset[str]:
    """Spelt out and in lower case: the language's own, and the English ones."""
    return frozenset(
        name.casefold()
        for locale in filter(None, (_locale(language), _locale("en")))
        for zone in locale.meta_zones.values()
        for name in zone.get("long", {}).values()
    )
