"""Finding the day in a folded text: its one date, or the start of its range of dates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from scraper.extraction.dates.calendars import (
    check_calendar,
    check_numeric_year,
    era_before,
    gregorian_year,
)
from scraper.extraction.dates.words import (
    DASH,
    DATE_MARK,
    FROM,
    LETTER,
    UP_TO,
    Words,
    any_of,
    key_of,
    overwritten,
)

ORDERS = ("dmy", "mdy", "ymd")
NO_DATE = "it is not one date with day, month and year; pick it with `regex`, or give a `format`"
_NO_SUCH_DATE = "there is no such date"
_SEVERAL = "it has more than one date; pick one with `regex`"

_NUMERIC = re.compile(
    r"(?<!\d)(?<!\d:)(?:"
    r"(?P<a>\d{1,4}) ?[年년] ?(?P<b>\d\d?) ?[月월] ?(?P<c>\d\d?)(?!\d)(?: ?[日号號일])?"
    r"|(?<!\d[./])(?P<d>\d{1,4}) ?(?P<mark>[-/.]) ?(?P<e>\d\d?) ?"
    r"(?:(?P=mark)|(?<=/\d)-|(?<=/\d\d)-)"
    r" ?(?P<f>\d{1,4})(?!\d|(?<!\d{4}):\d|(?<!-\d\d)(?P=mark)\d))"
)
# The suffix is that of an ordinal, as in `15th`, `1er` or `15-го`.
_DAY = rf"(?<!\d)(?<!\d[:.])(?P<d>\d\d?)(?!\d|:\d)(?:[-:]?(?![ap]m?\b|h\b){LETTER}{{1,3}}\b)??"
_YEAR = r"(?<![\d+])(?<! -)(?P<y>[1-9]\d{3})(?!\d)"


class Mention(NamedTuple):
    start: int
    end: int
    day: date
    order: str


class Day(NamedTuple):
    day: date
    rest: str  # the text with its dates overwritten
    range_end: int | None  # where the second full date of a range begins


class _Patterns:
    def __init__(self, words: Words) -> None:
        month = rf"(?P<m>{any_of(words.month_names)})(?:(?<!\d)|(?!\d))"
        first_month = rf"(?<!{LETTER})(?<!\d){month}"
        gap = rf"(?:[^\w:&{DATE_MARK}]|{any_of(words.fillers)}){{0,8}}?"
        weekday = rf"(?<!{LETTER})(?P<w>{any_of(words.weekday_names)})(?!{LETTER})"
        last_day = rf"(?:\.? ?{UP_TO} ?{_DAY.replace('<d>', '<last>')})?"
        self.named = [
            ("dmy", re.compile(f"{_DAY}{gap}{month}{gap}{_YEAR}")),
            ("mdy", re.compile(f"{first_month}{gap}{_DAY}{last_day}{gap}{_YEAR}")),
            ("ymd", re.compile(f"{_YEAR}{gap}{month}{gap}{_DAY}")),
        ]
        # These are tried only where the others find nothing.
        self.rarer = [
            ("dmy", re.compile(rf"{_DAY}(?:[-/]|(?= \S+ ')|) ?{month}(?:[-/]|\.? ')(?P<y>\d\d)\b")),
            (
                "dmy",
                re.compile(rf"^(?:{weekday},? )?{_DAY}\.? {month}\.? (?P<y>\d\d)(?:$|,? \d+:)"),
            ),
            ("ydm", re.compile(f"{_YEAR}{gap}{_DAY}{gap}{month}")),
        ]
        self.ctime = re.compile(rf"{first_month} {_DAY}(?= \d\d:\d\d:\d\d (?:\S+ )?{_YEAR}$)")
        self.without_year = [
            re.compile(rf"{_DAY}{gap}{month}(?!{LETTER})"),
            re.compile(rf"{first_month}\.? ?{_DAY}"),
        ]
        up_to = rf"[.,]? ?(?P<to>{UP_TO}) ?(?:{weekday}\.?,? ?)?\Z"
        self.range_starts = [
            re.compile(rf"{_DAY}{gap}{month}{up_to}"),
            re.compile(rf"{first_month}\.? ?{_DAY}{up_to}"),
            re.compile(rf"(?<![\d:./])(?P<a>\d\d?)[./](?P<b>\d\d?){up_to}"),
            re.compile(rf"{_DAY}{up_to}"),
        ]
        self.begins_range = re.compile(rf"(?:^|[^\w ]|\b(?:{FROM})|{weekday}) ?\Z")
        self.listed = re.compile(
            rf"{_DAY}\.?(?: ?[&/+] ?|(?P<comma>, ?)"
            rf"| (?!(?:on|am|pm|h|uhr) |{weekday})[^\W\d]{{1,5}} )\Z"
        )
        # Each end of a range may have a weekday, a time and a zone.
        time_word = rf"{any_of(words.weekday_names)}|[ap]\.?m|[a-z]{{0,3}}t|z|on|uhr|um|h|à"
        beside = rf"(?:[\W\d]|(?<![^\W\d])(?:{time_word})(?![^\W\d]))*?"
        self.between = re.compile(f"{beside}{UP_TO}{beside}")
        self.weekday = re.compile(rf"{weekday}[., ]*(?:(?:the|de[nm]) )?\Z")


_patterns = lru_cache(maxsize=256)(_Patterns)


def find_day(text: str, words: Words, order: str | None) -> Day:
    """`order` settles a date in digits, in place of the language's own."""
    check_calendar(text, words)
    patterns = _patterns(words)
    mentions = _mentions(text, words, order)
    if not mentions:
        return _ctime(text, words)
    first, rest = mentions[0], text
    for each in mentions:
        rest = overwritten(rest, each.start, each.end, DATE_MARK)
    others = [each for each in mentions if each.day != first.day]
    if others:
        is_range = _joins_range(text[first.end : others[0].start], words)
        if len(mentions) > 2 or not is_range or others[0].day < first.day:
            raise ValueError(_SEVERAL)
    if opening := _range_start(text, first, words):
        first = opening
        rest = overwritten(rest, first.start, first.end, DATE_MARK)
    for pattern in patterns.without_year:
        for found in pattern.finditer(rest):
            is_same = (_month(found, words), int(found["d"])) == (first.day.month, first.day.day)
            is_end = found.start() > first.end and _joins_range(
                text[first.end : found.start()], words
            )
            if not (is_same or is_end):
                raise ValueError(_SEVERAL)
    if not opening and not re.search(UP_TO, text[max(0, first.start - 14) : first.end + 3]):
        _check_weekday(text, first, words)
    return Day(first.day, rest, others[0].start if others else None)


def numeric_readings(text: str, words: Words) -> dict[str, date]:
    """What the text's first date in digits is, in each order that makes it a real day."""
    found = _NUMERIC.search(text)
    return _readings(found, words) if found else {}


def plain_numeric_day(text: str, words: Words, order: str | None) -> date | None:
    """A quick way for a text that is a date in digits and nothing else."""
    found = _NUMERIC.fullmatch(text)
    return _numeric(found, words, order).day if found else None


def _joins_range(between: str, words: Words) -> bool:
    return len(between) < 50 and bool(_patterns(words).between.fullmatch(between))


def _mentions(text: str, words: Words, order: str | None) -> list[Mention]:
    patterns = _patterns(words)
    found = _named(text, words, patterns.named) or _named(text, words, patterns.rarer)
    for named in found:
        text = overwritten(text, named.start, named.end, DATE_MARK)
    # With a year of two digits, it may as well be a reference number or, with dots, a time.
    numeric = sorted(_NUMERIC.finditer(text), key=lambda each: not re.search(r"\d{4}", each[0]))
    for each in numeric:
        if not re.search(r"\d{4}", each[0]):
            is_time = each["mark"] == "." and words.has_dotted_times
            if found and (is_time or not _readings(each, words)):
                continue
            if not found and re.search(r"(?<![\d+-])20\d\d\b", text):
                raise ValueError(NO_DATE)  # That is the year of a date which was not understood.
        found.append(_numeric(each, words, order))
    return sorted(found)


def _named(text: str, words: Words, forms: list[tuple[str, re.Pattern[str]]]) -> list[Mention]:
    by_month: dict[int, list[tuple[str, re.Match[str]]]] = {}
    for order, pattern in forms:
        for found in pattern.finditer(text):
            by_month.setdefault(found.start("m"), []).append((order, found))
    mentions = sorted(_likeliest(rivals, words) for rivals in by_month.values())
    if any(one.end > next_.start for one, next_ in pairwise(mentions)):
        raise ValueError(_SEVERAL)
    return mentions


def _likeliest(rivals: list[tuple[str, re.Match[str]]], words: Words) -> Mention:
    """Numbers on both sides of a month can make two dates, as in `Room 1120 May 4, 2023`."""
    if len(rivals) > 1:
        with_comma = [each for each in rivals if each[0] == "mdy" and "," in each[1][0]]
        usual = [each for each in rivals if each[0] == words.order]
        recent = [each for each in rivals if each[1]["y"].startswith(("19", "20"))]
        rivals = with_comma or (recent if len(recent) == 1 else usual) or rivals
    mentions = list(_real(rivals, words))
    if len({each.day for each in mentions}) != 1:
        raise ValueError(_SEVERAL if mentions else _NO_SUCH_DATE)
    return mentions[0]


def _real(rivals: list[tuple[str, re.Match[str]]], words: Words) -> Iterator[Mention]:
    for order, found in rivals:
        year = gregorian_year(found["y"], found.string, found.start("y"), words)
        if day := _real_day(year, _month(found, words), int(found["d"])):
            start = min(found.start(part) for part in "dmy")
            yield Mention(start, found.end("y") if order == "dmy" else found.end(), day, order)


def _ctime(text: str, words: Words) -> Day:
    """`Fri Mar 15 09:30:00 UTC 2024`, which has its time before its year."""
    if not (found := _patterns(words).ctime.search(text)):
        raise ValueError(NO_DATE)
    day = _likeliest([("mdy", found)], words).day
    rest = overwritten(text, *found.span(), DATE_MARK)
    return Day(day, overwritten(rest, *found.span("y"), DATE_MARK), None)


def _readings(found: re.Match[str], words: Words) -> dict[str, date]:
    groups = "abc" if found["a"] else "def"
    is_year_first = found["a"] or era_before(found.string, found.start())
    orders = ("ymd",) if is_year_first else (*ORDERS, "ydm") if words.order == "ydm" else ORDERS
    readings = {}
    for order in orders:
        y, m, d = (groups[order.index(part)] for part in "ymd")
        fits = len(found[y]) in (2, 4) or is_year_first or (len(found[y]) == 3 and y == "d")
        month, day = int(found[m]), int(found[d])
        if fits and len(found[m]) < 3 and len(found[d]) < 3 and _real_day(2000, month, day):
            year = gregorian_year(found[y], found.string, found.start(y), words)
            check_numeric_year(year, words)
            if real := _real_day(year, month, day):
                readings[order] = real
    return readings


def _numeric(found: re.Match[str], words: Words, usual: str | None) -> Mention:
    readings = _readings(found, words)
    if not readings:
        raise ValueError(_NO_SUCH_DATE)
    order = usual or words.order
    if order not in readings:
        if len(set(readings.values())) > 1:
            raise ValueError(
                "the order of day and month is unclear; say it with "
                '`format: "%d/%m/%Y"` or `format: "%m/%d/%Y"`'
            )
        order = next(iter(readings))
    return Mention(*found.span(), readings[order], order)


def _range_start(text: str, end: Mention, words: Words) -> Mention | None:
    """The start of a range that leaves out what it shares with its end, as in `1–3 March 2024`."""
    patterns, before = _patterns(words), text[: end.start]
    near = max(0, end.start - 60)
    found = next(filter(None, (each.search(before, near) for each in patterns.range_starts)), None)
    if found is None:
        listed = end.order == "dmy" and patterns.listed.search(before, near)
        if not listed or not 0 < int(listed["d"]) < end.day.day:
            return None
        # `Room 5, 15 March` is no list of days.
        if listed["comma"] and not patterns.begins_range.search(before[: listed.start()]):
            return None
        raise ValueError(_SEVERAL)
    parts = found.groupdict()
    if "a" in parts:
        if re.search(LETTER, text[end.start : end.end]):
            return None  # It is a time, as in `9.30 - 15 March 2024`.
        day, month = (int(parts[each]) for each in ("ba" if end.order == "mdy" else "ab"))
    elif "m" in parts:
        day, month = int(parts["d"]), _month(found, words)
    else:
        day, month = int(parts["d"]), end.day.month
        if end.order != "dmy" or day > 31:
            return None
        is_tight = re.fullmatch(rf"\d+\.?{DASH}", found[0])
        if not (is_tight or patterns.begins_range.search(before[: found.start()])):
            raise ValueError("the number before its date may begin a range; pick with `regex`")
    # Only a range that names two months can have begun in the year before.
    start = _real_day(end.day.year - (month > end.day.month), month, day)
    if start is None or start > end.day:
        raise ValueError(_SEVERAL)
    return Mention(found.start(), end.end, start, end.order)


def _check_weekday(text: str, mention: Mention, words: Words) -> None:
    found = _patterns(words).weekday.search(text, max(0, mention.start - 30), mention.start)
    # Within a text, a short name may be another word, as in `The Sun, 15 March 2024`.
    if found and (found.start() == 0 or len(found["w"]) > 5):
        named = words.weekday_names.get(found["w"])
        if named and mention.day.weekday() not in named:
            raise ValueError("its weekday is not that of its date; leave it out with `regex`")


def _month(found: re.Match[str], words: Words) -> int:
    return words.months[key_of(found["m"])]


def _real_day(year: int, month: int, day: int) -> date | None:
    with suppress(ValueError):
        return date(year, month, day)
    return None
