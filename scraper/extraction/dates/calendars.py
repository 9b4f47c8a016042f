"""Years of other calendars. Each is converted, or else refused with ValueError.

Babel has CLDR's data for the Gregorian calendar only, so the other calendars are listed here.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from scraper.extraction.dates.words import LETTER, Words, any_of

# Calendars with Gregorian months and days: an era's name, and the year before its first.
_ERAS = {
    **dict.fromkeys(("令和", "r"), 2018),
    **dict.fromkeys(("平成", "h"), 1988),
    **dict.fromkeys(("昭和", "s"), 1925),
    "大正": 1911,
    "明治": 1867,
    **dict.fromkeys(("民國", "民国"), 1911),
}
_ERA = re.compile(rf"(?<!{LETTER})({any_of(_ERAS)})[. ]?\Z")
_BUDDHIST_AHEAD = 543


class _Calendar(NamedTuple):
    name: str
    years: range  # about those that it has reached
    languages: tuple[str, ...]


_BUDDHIST = _Calendar("Buddhist", range(2300, 2700), ("th", "lo", "km", "my"))
_PERSIAN = _Calendar("Persian", range(1250, 1500), ("fa", "ps", "ckb", "lrc", "mzn"))
_NEPALI = _Calendar("Nepali", range(2050, 2150), ("ne",))
# These have months of their own, so a Gregorian month's name rules them out.
_NOT_READ = (
    _PERSIAN,
    _NEPALI,
    _Calendar("Islamic", range(1250, 1500), ("ar", "ur", "ms", "id")),
    _Calendar("Hebrew", range(5600, 5900), ("he", "yi")),
    _Calendar("Korean", range(4200, 4400), ("ko",)),
    _Calendar("Ethiopian", range(1900, 2100), ("am", "ti")),
)
_BUDDHIST_TEXT = re.compile(r"[ก-໿ក-៿]|\bb\.? ?e\b")
_OTHER_CALENDAR = re.compile(
    r"农历|農曆|阴历|陰曆|旧暦|음력|âm lịch|ዓ[./]ም|民[國国]前|\d ?(?:ه|ھ)(?:ـ|\b)"
    r"|\d ?(?:ah|a\.h|bce?|b\.c)\b"
)


def check_calendar(text: str, words: Words) -> None:
    """Refuse a text that names a calendar with months of its own, or a year before Christ."""
    if _OTHER_CALENDAR.search(text) or (words.locale and _before_christ(words).search(text)):
        raise ValueError("it is in a calendar or an era that is not read")


@lru_cache(maxsize=256)
def _before_christ(words: Words) -> re.Pattern[str]:
    assert words.locale
    eras = words.locale.eras
    names = {eras[width][0] for width in ("wide", "abbreviated")}
    era = any_of(names - {name[1] for name in eras.values()})
    return re.compile(rf"\d ?{era}(?!{LETTER})|(?<!{LETTER}){era} ?\d")


def era_before(text: str, position: int) -> re.Match[str] | None:
    """The name of an era that ends at this position."""
    return _ERA.search(text, max(0, position - 4), position)


def gregorian_year(digits: str, text: str, position: int, words: Words) -> int:
    """The year that is written at `position`."""
    year = int(digits)
    if len(digits) < 4 and (era := era_before(text, position)):
        return _ERAS[era[1]] + year
    is_buddhist = words.language == "th" or (not text.isascii() and _BUDDHIST_TEXT.search(text))
    if len(digits) < 3:
        if is_buddhist or words.language in _PERSIAN.languages + _NEPALI.languages:
            raise ValueError("its year has two digits, and could be of either of two calendars")
        return year + (1900 if year > 68 else 2000)
    if len(digits) == 3:
        if words.locale and words.language == "zh" and words.locale.territory == "TW":
            return _ERAS["民國"] + year
        raise ValueError("its year has three digits, and it names no era")
    if year in _BUDDHIST.years:
        if words.language in _BUDDHIST.languages or _BUDDHIST_TEXT.search(text):
            return year - _BUDDHIST_AHEAD
        raise ValueError("its year may be one of the Buddhist calendar")
    return year


def check_numeric_year(year: int, words: Words, *, has_format: bool = False) -> None:
    """Refuse the year of a date in digits if it may be of a calendar that is not read."""
    # Many pages are marked English whatever their language.
    may_be_any = words.language in ("", "en") and not has_format and not 1900 <= year < 2200
    for calendar in _NOT_READ:
        if year in calendar.years and (may_be_any or words.language in calendar.languages):
            raise ValueError(f"it may be in the {calendar.name} calendar, which is not read")
