"""Dates as sites print them. A text that could mean two dates raises ValueError, with why.

The libraries for this fill in what a text leaves out and pick an order of day and month, which
is how wrong dates get into data unnoticed.
"""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from scraper.values.locales import Language, date_order, month_numbers
from scraper.values.printed_zones import abbreviated, zone_in_words
from scraper.values.zones import in_zone, start_of_day

ORDERS = ("dmy", "mdy", "ymd")

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.,]*(?:Z|[-+][\d:]+)?)?")
_CLOCK = re.compile(
    r"(?<![\d:])(?P<hour>\d\d?)"
    r"(?:(?::|h(?=\d))(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?!\d)"
    r"|(?= ?(?i:[ap]\.? ?m)\b(?! \d\d?\.)))"
    r"(?: ?(?P<half>(?i:[ap]))\.? ?[mM]\b\.?)?"
    r"(?: Uhr)?(?: ?\(?(?P<zone>Z|[A-Z]{1,4}T|UTC|MES?Z|MSK)(?![A-Za-z])\)?)?"
    r"(?:(?(zone)| ?)(?P<sign>[-+])(?P<hours>\d\d|(?(zone)\d|(?!)))(?::?(?P<minutes>\d\d))?(?!\d))?"
)
_NUMERIC = re.compile(r"(?<!\d)(\d{1,4}) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d{1,4})(?!\d)")
_WORD_OR_NUMBER = re.compile(r"\d+|[^\s\d.,/'’()-]+")
_HALF_DAY_WORD = re.compile("[上下][午]|午[前後]|晚上|오[전후]")
_MAX_LENGTH = 1000
_NO_DATE = "it is not one date with day, month and year; pick it with `regex`, or give a `format`"


def check_date_format(format_: str) -> None:
    sample = datetime(2013, 11, 22, tzinfo=UTC)
    try:
        read = datetime.strptime(sample.strftime(format_), format_)
    except (ValueError, re.error) as error:
        raise ValueError(f"a date's `format` is strptime's, such as `%d/%m/%Y`: {error}") from None
    if read.date() != sample.date():
        raise ValueError("a date's `format` needs a day, a month and a year, as in `%d/%m/%Y`")


def _no_language() -> None:
    return None


def read_date(
    text: str,
    format_: str | None = None,
    language: Language = _no_language,
    *,
    order: str | None = None,
) -> date:
    """The day as it is written, whatever the time zone.

    `order`, one of `ORDERS`, settles a date in digits that could be read in several ways.
    """
    if exact := _exact(text, format_):
        return exact.date()
    return _day(_CLOCK.sub(" ", text), language, order)


def read_time(
    text: str,
    format_: str | None = None,
    language: Language = _no_language,
    *,
    order: str | None = None,
    zone: tzinfo | None = None,
) -> datetime:
    """The instant, in UTC. `zone` is that of a text which names none."""
    exact = _exact(text, format_)
    if exact and exact.tzinfo:
        return exact.astimezone(UTC)
    clock = _CLOCK.search(text)
    if exact and not clock:
        return in_zone(exact, zone or UTC)
    if exact and not format_:
        return in_zone(exact, zone or UTC)
    if exact:
        # A `format` may hold a zone's name as plain text.
        return _instant(exact, _zone(clock, language) if not clock["sign"] else None, zone)
    if _HALF_DAY_WORD.search(text):
        raise ValueError("its time of day needs a `format`")
    if clock and clock["sign"] == "-" and not (clock["second"] or clock["zone"]):
        raise ValueError("it may be a span of time; pick one end with `regex`")
    day = _day(_CLOCK.sub(" ", text, count=1), language, order)
    if not clock:
        return start_of_day(day, zone or UTC)
    return _instant(datetime.combine(day, _time_of_day(clock)), _zone(clock, language), zone)


def possible_orders(text: str) -> frozenset[str]:
    """The `ORDERS` in which the text's date, written in digits, is a real day.

    A text with no such date, or one in ISO 8601, says nothing about order and so allows them all.
    The orders that all the cells of a column allow are the ones that the column can have.
    """
    if len(text) <= _MAX_LENGTH and not _ISO.fullmatch(text):
        text = _CLOCK.sub(" ", text)
        if len(numbers := re.findall(r"\d+", text)) == 3 and _NUMERIC.search(text):
            return frozenset(_readings(numbers) or ORDERS)
    return frozenset(ORDERS)


def _instant(local: datetime, named: tzinfo | None, assumed: tzinfo | None) -> datetime:
    if (zone := named or assumed) is None:
        raise ValueError("it names no time zone; set `zone`, as in `zone: Europe/Berlin`")
    return in_zone(local, zone)


def _exact(text: str, format_: str | None) -> datetime | None:
    if len(text) > _MAX_LENGTH:
        raise ValueError(_NO_DATE)
    try:
        if format_:
            return datetime.strptime(text, format_)
        return datetime.fromisoformat(text) if _ISO.fullmatch(text) else None
    except ValueError:
        why = f"it does not fit the `format` `{format_}`" if format_ else "there is no such date"
        raise ValueError(why) from None


def _zone(clock: re.Match[str], language: Language) -> tzinfo | None:
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        if offset >= timedelta(days=1):
            raise ValueError("there is no such time zone")
        return timezone(-offset if clock["sign"] == "-" else offset)
    if clock["zone"]:
        return abbreviated(clock["zone"], language)
    return zone_in_words(clock.string[: clock.start()], clock.string[clock.end() :], language)


def _time_of_day(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    minute, second = int(clock["minute"] or 0), int(clock["second"] or 0)
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    try:
        return time(hour, minute, second, microsecond)
    except ValueError:
        raise ValueError("there is no such time of day") from None


def _day(text: str, language: Language, usual: str | None) -> date:
    text = text.replace("\N{RIGHT-TO-LEFT MARK}", "").replace("\N{LEFT-TO-RIGHT MARK}", "")
    numbers = re.findall(r"\d+", text)
    if len(numbers) == 3 and _NUMERIC.search(text):
        return _numeric_day(numbers, language, usual)
    if len(numbers) != 2:
        raise ValueError(_NO_DATE)
    months = month_numbers(language())
    words = [w for w in _WORD_OR_NUMBER.findall(text.casefold()) if w.isdecimal() or w in months]
    kinds = "".join("m" if w in months else "y" if len(w) == 4 else "d" for w in words)
    # A weekday may be spelt like a month ("mar. 5 avril 2024"), so the nearest name counts.
    for order in ("dmy", "mdy", "ymd"):
        if (at := kinds.find(order)) >= 0:
            parts = [months.get(word) or int(word) for word in words[at : at + 3]]
            if day := _real_day(order, parts):
                return day
            raise ValueError("there is no such date")
    raise ValueError(_NO_DATE)


def _readings(numbers: list[str]) -> dict[str, date]:
    readings = {}
    for order in ("dmy", "mdy", "ymd"):
        year = numbers[order.index("y")]
        parts = [int(number) for number in numbers]
        if len(year) == 2:
            parts[order.index("y")] += 1900 if int(year) > 68 else 2000
        if len(year) in (2, 4) and (day := _real_day(order, parts)):
            readings[order] = day
    return readings


def _numeric_day(numbers: list[str], language: Language, usual: str | None) -> date:
    readings = _readings(numbers)
    days = set(readings.values())
    if not days:
        raise ValueError("there is no such date")
    if len(days) == 1:
        return days.pop()
    if (usual := usual or date_order(language())) in readings:
        return readings[usual]
    raise ValueError(
        "the order of day and month is unclear; say it with "
        '`format: "%d/%m/%Y"` or `format: "%m/%d/%Y"`'
    )


def _real_day(order: str, parts: list[int]) -> date | None:
    part = dict(zip(order, parts, strict=True))
    try:
        return date(part["y"], part["m"], part["d"])
    except (ValueError, OverflowError):
        return None
