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

_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})([-_][a-z]{4})?(?:[-_]([a-z]{2}|\d{3}))?\b", re.I | re.A)


@lru_cache(maxsize=256)
def locale_of(language: str | None) -> Locale | None:
    if not (tag := _LANGUAGE_TAG.match(language or "")):
        return None
    script, region = (tag[2] or "").replace("-", "_"), f"_{tag[3]}" if tag[3] else ""
    for name in (tag[1] + script + region, tag[1] + script, tag[1] + region, tag[1]):
        try:
            return lazy.babel.Locale.parse(name)
        except (ValueError, lazy.babel.UnknownLocaleError):
            continue
    return None


@lru_cache(maxsize=256)
def decimal_mark(language: str | None) -> str | None:
    locale = locale_of(language)
    # Spain writes a comma and Mexico a point, and sites in both say just `es`.
    if locale is None or str(locale) == "es":
        return None
    return str(locale.number_symbols["latn"]["decimal"])
