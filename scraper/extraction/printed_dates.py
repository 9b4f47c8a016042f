"""Dates as sites print them. A text that could mean two dates raises ValueError, with why.

The libraries for this fill in what a text leaves out and pick an order of day and month, which
is how wrong dates get into data unnoticed.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from scraper.extraction.dates.clocks import find_clock
from scraper.extraction.dates.days import (
    NO_DATE,
    ORDERS,
    find_day,
    numeric_readings,
    plain_numeric_day,
)
from scraper.extraction.dates.formats import Formatted
from scraper.extraction.dates.words import DATE_MARK, Words, fold, tidy, words_of
from scraper.extraction.dates.zone_names import instant, zone_at, zone_elsewhere
from scraper.extraction.locales import Language
from scraper.values.zones import in_zone, start_of_day

__all__ = ["ORDERS", "check_date_format", "possible_orders", "read_clock", "read_date", "read_time"]

# `2024-03-15 10:00-12:00` is left out, since it is more likely a range than an offset.
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:(?! \d\d:\d\d-)[T ]"
    r"\d\d(?::\d\d|(?<=T\d\d)\d\d)[\d:.,]*(?:Z|[-+]\d\d[\d:]*)?)?"
    r"|\d{8}T\d{4}(?:\d\d)?(?:Z|[-+]\d{4})?",
    re.ASCII,
)
# The usual English forms, such as `Mar 15, 2024 7:00 pm` and `15 March 2024 at 19:00 CET`.
_USUAL = re.compile(
    r"(?:(?:Posted|Published|Updated)(?: on|:)? )?"
    r"(?:(\d\d?) )?([A-Za-z]+) (?(1)|(\d\d?),? )(20\d\d),? (?:at )?(\d\d?):(\d\d)(?::(\d\d))?"
    r"(?: ?((?i:[ap]m)))?(?: (UTC|GMT|CES?T|[ECMP][SD]T))?",
    re.ASCII,
)
_MAX_LENGTH = 1000


def check_date_format(format_: str) -> None:
    sample = datetime(2013, 11, 22, tzinfo=UTC)
    try:
        read = datetime.strptime(sample.strftime(format_), format_)
    except (ValueError, re.error) as error:
        raise ValueError(f"a date's `format` is strptime's, such as `%d/%m/%Y`: {error}") from None
    if read.date() != sample.date():
        raise ValueError("a date's `format` needs a day, a month and a year, as in `%d/%m/%Y`")


def read_date(
    text: str,
    format_: str | None = None,
    language: Language = lambda: None,
    *,
    order: str | None = None,
) -> date:
    """The day as it is written, whatever the time zone.

    `order`, one of `ORDERS`, settles a date in digits that could be read in several ways.
    """
    if not format_ and (exact := _iso(text, language)):
        return exact.date()
    text, words = _tidy(text), words_of(language())
    if format_:
        return Formatted(text, format_, words).read.date()
    return plain_numeric_day(text, words, order) or find_day(fold(text), words, order).day


def read_time(
    text: str,
    format_: str | None = None,
    language: Language = lambda: None,
    *,
    order: str | None = None,
    zone: tzinfo | None = None,
) -> datetime:
    """The instant, in UTC. `zone` is that of a text which names none.

    Without a `zone`, ISO 8601 and a date alone are in UTC, and any other such text is refused.
    """
    try:
        if not format_ and (exact := _iso(text, language)):
            if exact.tzinfo:
                return exact.astimezone(UTC)
            is_day = len(text) == len("2024-03-15")
            return start_of_day(exact, zone or UTC) if is_day else in_zone(exact, zone or UTC)
        zone = zone or (UTC if _ISO.fullmatch(text) else None)
        text, words = _tidy(text), words_of(language())
        if format_:
            formatted = Formatted(text, format_, words)
            if formatted.has_hour:
                return instant(*formatted.local_time(), zone, words)
            return start_of_day(formatted.read, formatted.read.tzinfo or zone or UTC)
        return _usual(text, words, zone) or _printed(text, words, order, zone)
    except OverflowError:
        raise ValueError("it is outside the years 1 to 9999") from None


def read_clock(text: str, language: Language) -> str:
    """A time of day that stands without a date, as `19:30`."""
    # Beside a date, `8.30` is taken for a time.
    text = f"{DATE_MARK} {_tidy(text)}" if len(text) <= _MAX_LENGTH else ""
    try:
        clock, _ = find_clock(fold(text), text, words_of(language()))
    except ValueError as error:
        # What follows the `;` is advice on the options of a field.
        raise ValueError(str(error).partition(";")[0]) from None
    if clock is None:
        raise ValueError("it has no time of day")
    return "{:02}:{:02}".format(*divmod(clock.time // timedelta(minutes=1), 60))


def possible_orders(text: str) -> frozenset[str]:
    """The `ORDERS` in which the text's date, written in digits, is a real day.

    A text with no such date, or one in ISO 8601, says nothing about order and so allows them all.
    The orders that all the cells of a column allow are the ones that the column can have.
    """
    if not _ISO.fullmatch(text):
        with suppress(ValueError):
            return frozenset(numeric_readings(fold(_tidy(text)), words_of(None)) or ORDERS)
    return frozenset(ORDERS)


def _tidy(text: str) -> str:
    if len(text) > _MAX_LENGTH:
        raise ValueError(NO_DATE)
    # The first year of a Japanese era has a name in place of its number.
    return tidy(text).replace("元年", "1年")


def _iso(text: str, language: Language) -> datetime | None:
    if len(text) > _MAX_LENGTH or not _ISO.fullmatch(text):
        return None
    # Thai and Persian sites put the years of their own calendars in this form too.
    if not "1900" <= text < "2050" and words_of(language()).language not in ("", "en"):
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("there is no such date") from None


def _usual(text: str, words: Words, zone: tzinfo | None) -> datetime | None:
    """A quick way to what `_printed` gives. It leaves to that whatever is in doubt."""
    if words.language not in ("", "en") or not (found := _USUAL.fullmatch(text)):
        return None
    day_first, name, day, year, hour, minute, second, half, named = found.groups()
    month, hours = words.months.get(name.lower(), 0), int(hour)
    if half:
        hours = hours % 12 + 12 * (half[0] in "pP") if 1 <= hours <= 12 else -1
    try:
        local = datetime(
            int(year), month, int(day_first or day), hours, int(minute), int(second or 0)
        )
    except ValueError:
        return None
    return instant(local, named, zone, words)


def _printed(text: str, words: Words, order: str | None, zone: tzinfo | None) -> datetime:
    found = find_day(fold(text), words, order)
    clock, rest = find_clock(found.rest, text, words)
    midnight = datetime.combine(found.day, time())
    if clock is None:
        named = zone_at(rest, text, rest.rfind(DATE_MARK) + 1, words)
        if named:
            return instant(midnight, named[0], zone, words)
        return start_of_day(found.day, zone or UTC)
    if found.range_end is not None and clock.start > found.range_end:
        raise ValueError("its time may be that of the range's end; pick one end with `regex`")
    in_text = clock.zone or zone_elsewhere(rest, text, words)
    return instant(midnight + clock.time, in_text, zone, words)
