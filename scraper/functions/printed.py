"""Functions that read numbers, dates and durations as `extract` does."""

import re
from datetime import datetime, tzinfo
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple

from scraper.api import DURATION, FLOAT, TIME, Failure, Seconds, Type, function
from scraper.functions.zones import UNSET, ZoneArgument
from scraper.typing.signatures import Parsed
from scraper.values.types import DATE


class _Style(NamedTuple):
    """What a field knows besides its text: its `format`, or the language of its page."""

    format: str | None = None
    language: str | None = None


_PLAIN = _Style()


def _style(shape: Type, text: str) -> _Style:
    # `ms` is a duration's format, and also the tag of Malay, for which `ms-MY` serves.
    if not re.fullmatch(r"[a-zA-Z]{2,3}([-_]\w+)*", text) or (shape, text) == (DURATION, "ms"):
        _reader(shape, text or None, None)
        return _Style(format=text or None)
    return _language(text, ", or a format")


def _language(text: str, or_else: str = "") -> _Style:
    from scraper.extraction.locales import locale_of

    if locale_of(text) is None:
        cause = f"expected a language such as 'de' or 'en-GB'{or_else}"
        raise Failure("convert", f"{cause}, got '{text[:80]}'", cause=cause)
    return _Style(language=text)


@lru_cache(maxsize=256)
def _reader(shape: Type, format_: str | None, zone: tzinfo | None) -> Any:
    from scraper.extraction.printed import text_reader

    return text_reader(shape, format_, zone)


def _read(shape: Type, text: str, style: _Style, zone: tzinfo | None = None) -> Any:
    return _reader(shape, style.format, zone)(text, lambda: style.language)


NumberStyle = Annotated[_Style, Parsed(partial(_style, FLOAT), "bad-value")]
DateStyle = Annotated[_Style, Parsed(partial(_style, DATE), "bad-time-format")]
LanguageOnly = Annotated[_Style, Parsed(_language, "bad-value")]
DurationStyle = Annotated[_Style, Parsed(partial(_style, DURATION), "bad-value")]


@function(example="read_number('ab 1.299,50 €') == 1299.5", fails={"convert"})
def read_number(text: str, language_or_format: NumberStyle = _PLAIN) -> float:
    """The number in a printed text. `'de'` or `'1.000,0'` settles one such as `1.299`."""
    return float(_read(FLOAT, text, language_or_format))


@function(example="read_date('15. März 2024', 'de') == '2024-03-15'", fails={"convert"})
def read_date(text: str, language_or_format: DateStyle = _PLAIN) -> str:
    """The day in a printed text, as the shape `date` reads it."""
    return str(_read(DATE, text, language_or_format))


@function(
    example="read_time('March 15th, 2024 at 7 pm CET') == parse_time('2024-03-15T18:00Z')",
    fails={"convert"},
)
def read_time(
    text: str,
    language_or_format: DateStyle = _PLAIN,
    zone: ZoneArgument = UNSET,
    *,
    spec_zone: tzinfo | None = None,
) -> datetime:
    """The time in a printed text. One that names no zone is in this `zone`, or the spec's."""
    time: datetime = _read(TIME, text, language_or_format, spec_zone if zone is UNSET else zone)
    return time


@function(example="read_clock('7:30 pm') == '19:30'", fails={"convert"})
def read_clock(text: str, language: LanguageOnly = _PLAIN) -> str:
    """A time of day that is printed without a date, in hours and minutes on the 24-hour clock."""
    from scraper.extraction.printed import clock_reader

    return str(clock_reader()(text, lambda: language.language))


@function(example="read_duration('1 hr 30 mins') == 90m", fails={"convert"})
def read_duration(text: str, language_or_format: DurationStyle = _PLAIN) -> Seconds:
    """The duration in a printed text, or in ISO 8601."""
    seconds: float = _read(DURATION, text, language_or_format)
    return seconds
