"""Finding the time of day in a text whose dates are read: its one time, or a range's start."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

from scraper.extraction.dates.periods import Phrase, phrase_after, phrase_before, phrases_within
from scraper.extraction.dates.words import (
    CLOCK_MARK,
    DASH,
    DATE_MARK,
    FROM,
    LETTER,
    UP_TO,
    Words,
    any_of,
    overwritten,
)
from scraper.extraction.dates.zone_names import Named, zone_at

_UNCLEAR = "its time of day is not understood; pick it with `regex`, or give a `format`"
_SEVERAL = "it has more than one time of day; pick one with `regex`"

# CLDR has a language's word for the hour only where its usual format has one.
_HOUR_WORDS = ("uhr", "uur", "o'clock", "heures", "horas", "hrs", "hs", "giờ", "h")
_HOUR_SIGNS = ("時", "时", "点", "點", "시")
_MINUTE_WORDS = ("min", "m", "phút", "分", "분")
_SECOND_WORDS = ("s", "giây", "秒", "초")
_OCLOCK_BEFORE = re.compile(r"\b(?:klo?|klokka|klockan|kello|klock|godz)\.? ?\Z")
_AT_BEFORE = re.compile(r"(?:\b(?:at|um|om|ore|las|pukul|jam)|@) ?\Z")
_DATE_BEFORE = re.compile(rf"{DATE_MARK}[^\w$£€¥#]*\Z")
_IN_WORDS_BEFORE = re.compile(
    r"\b(?:half|past|halb|\w*viertel(?: \w+)?|(?:quarter|kwart) \w+"
    r"|(?:five|ten|twenty|minutes?) (?:to|before|after)) \Z"
)
_IN_WORDS_AFTER = re.compile(
    r" ?(?:et (?:quart|demi)|moins|[ye] (?:me[dz]*ia|mezz|(?:un )?[cq]uarto)|menos?\b|.?刻)"
)
# CLDR's numbers in words are not in Babel, so these are the hours of the commonest languages.
_ENGLISH_HOURS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_HOUR_IN_WORDS = re.compile(
    rf"(?:\b(?:at|from|around|half)|{DATE_MARK},?) (?:{_ENGLISH_HOURS})\b"
    r"|\b(?:um|ab|gegen) (?:halb|viertel|eins|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn"
    r"|elf|zwölf)\b|\bom (?:half|kwart|een|twee|drie|vier|vijf|zes|zeven|acht|negen|tien"
    r"|elf|twaalf)\b|\balle (?:due|tre|quattro|cinque|sei|sette|otto|nove|dieci|undici|dodici)\b"
    r"|\b(?:a las|a la una|às|kl|klo|klockan|klokken|pukul)\b"
    r"|o'clock|\b(?:uhr|uur|heures?|horas|час(?:а|ов)?|[ap]\.m)\b|.[点點]|[一二三四五六七八九十][時时]"
)
_A_OR_P = re.compile(r"(?:[ap]| p)\b(?!\.? ?m\b|\.\w)")  # as in `7:30p`
_DASH_AND_HOUR = re.compile(r"-(?P<hour>\d\d?)(?!\d)(?:[:.]\d\d(?P<second>:\d\d)?)?")
_MACHINE_TIME = re.compile(r"(?::\d\d:[\d.,]+|t\d\d:\d\d)\Z")


@dataclass
class Clock:
    """A time of day in a text, with the part of the day and the zone that stand beside it."""

    start: int
    end: int
    hour: int
    past: timedelta  # The minutes and seconds.
    is_sure: bool  # False for a number that may be no time.
    is_padded: bool = False  # As in `07:30`, which is on the 24-hour clock.
    phrase: Phrase | None = None
    doubt: Phrase | None = None  # a word beside it that may or may not be a period
    zone: Named | None = None

    @property
    def time(self) -> timedelta:
        """Since midnight. `24:00` is a whole day."""
        phrase = self.phrase or self.doubt
        hour = phrase.hour_of(self.hour) if phrase else self.hour
        if hour > 24 or (hour == 24 and self.past):
            raise ValueError("there is no such time of day")
        return timedelta(hours=hour) + self.past


class _Patterns:
    def __init__(self, words: Words) -> None:
        own = words.clock_words
        hour = rf"{any_of([*_HOUR_WORDS, *_HOUR_SIGNS, *own['H']])}(?!{LETTER})"
        minute = rf"{any_of([*_MINUTE_WORDS, *own['m']])}(?!{LETTER})"
        second = rf"{any_of([*_SECOND_WORDS, *own['s']])}(?!{LETTER})"
        self.clock = re.compile(
            r"(?<!\d)(?<!\d[:.])(?P<hour>\d\d?)(?:"
            r"(?P<mark>[:.])(?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?P<fraction>[.,]\d+)?)?(?!\d|:\d)"
            rf"(?P<word> ?(?:{hour}|{any_of(own['m'] | own['s'])}(?!{LETTER})))?"
            rf"| ?(?P<unit>{hour})(?: ?(?P<half>[半반])"
            rf"| ?(?P<minutes>\d\d|\d(?= ?{minute}))(?!\d|[:.]\d)(?: ?{minute})?"
            rf"(?: ?(?P<seconds>\d\d?) ?{second})?)?"
            r"|(?!\d|[:.]\d))"
        )
        self.unit = re.compile(rf"(?: ?(?:{hour}|{minute}|{second}))?")
        weekday = any_of(words.weekday_names)
        dates = rf"(?:[ ,.()]|{DATE_MARK}|\b(?:on|at|{weekday})\b)*"
        self.up_to = re.compile(rf"{dates}{UP_TO}{dates}")
        self.begins_range = re.compile(rf"(?:^|[^\w ]|\b(?:{FROM}|at|{weekday})) ?\Z")


_patterns = lru_cache(maxsize=256)(_Patterns)


def find_clock(text: str, cased: str, words: Words) -> tuple[Clock | None, str]:
    """The time, if there is one, and the text with that overwritten.

    `text` is folded and has its dates overwritten. `cased` is the same text as it was printed.
    """
    numbers = list(_numbers(text, cased, words))
    clocks = [each for each in numbers if each.is_sure]
    if not clocks:
        return _without_digits(text, cased, numbers, words)
    clock = clocks[0]
    index = numbers.index(clock)
    if is_range := bool(index) and _begins_range(text, numbers[index - 1], clock, words):
        clock = numbers[index - 1]
        clocks.insert(0, clock)
    elif noon := _noon_before(text, clock, words):
        clocks.insert(0, clock := noon)
    elif len(clocks) == 1 and (noon := _noon_after(text, cased, clock, words)):
        clocks.append(noon)
    rest = text
    for each in clocks:
        rest = overwritten(rest, each.start, each.end, CLOCK_MARK)
    if len(clocks) > 1:
        end = clocks[1]
        is_range = is_range or bool(_patterns(words).up_to.fullmatch(text, clock.end, end.start))
        if len(clocks) == 2 and is_range:
            _complete_start(clock, end, DATE_MARK in text[clock.end : end.start])
        elif any((each.time, each.zone) != (clock.time, clock.zone) for each in clocks):
            raise ValueError(_SEVERAL)
    if _IN_WORDS_BEFORE.search(text, 0, clock.start) or _IN_WORDS_AFTER.match(text, clock.end):
        raise ValueError(_UNCLEAR)
    if not (clock.phrase or clock.is_padded) and clock.hour <= 12:
        for phrase in phrases_within(rest, words):
            if phrase.hour_of(clock.hour) != clock.hour:
                raise ValueError("it names a part of the day, but not beside its time")
    return clock, rest


def clock_at(text: str, cased: str, span: tuple[int, int], hour: int, words: Words) -> Clock:
    """A time that a format has found, with the period and the zone that stand beside it."""
    unit = _patterns(words).unit.match(text, span[1])
    assert unit
    clock = Clock(span[0], unit.end(), hour, timedelta(), is_sure=True)
    _take_period(clock, text, 0, words)
    _take_zone(clock, text, cased, words)
    return clock


def _numbers(text: str, cased: str, words: Words) -> Iterator[Clock]:
    """Every number that could be a time, with the period and the zone that stand beside it."""
    position = 0
    while found := _patterns(words).clock.search(text, position):
        clock = _clock(found, words)
        if clock.is_sure or clock.hour <= 24:
            _take_period(clock, text, position, words)
            if clock.is_sure:
                _take_zone(clock, text, cased, words)
            yield clock
        position = clock.end


def _clock(found: re.Match[str], words: Words) -> Clock:
    text, hour = found.string, int(found["hour"])
    minute = 30 if found["half"] else int(found["minute"] or found["minutes"] or 0)
    second = int(found["second"] or found["seconds"] or 0)
    microsecond = int((found["fraction"] or "")[1:7].ljust(6, "0"))
    before = text[max(0, found.start() - 12) : found.start()]
    if before.endswith(f"{DATE_MARK}+") or (before.endswith(f"{DATE_MARK}-") and hour < 12):
        raise ValueError(_UNCLEAR)  # It may be the offset of a date, as XML Schema writes it.
    if found["mark"] == ":" or found["word"] or _OCLOCK_BEFORE.search(before):
        is_sure = True
    elif found["mark"]:
        # `12.50` is as likely a price.
        ends = words.has_dotted_times or re.match(rf" ?(?:$|{UP_TO})", text[found.end() :])
        is_beside_date = _DATE_BEFORE.search(before) and ends
        is_sure = bool(is_beside_date or _AT_BEFORE.search(before)) and hour < 24 and minute < 60
    else:
        # In English, `2h` is a length of time.
        is_length = found["unit"] in ("h", "hrs") and words.language in ("", "en")
        is_sure = bool(found["minutes"] or (found["unit"] and not is_length))
    if is_sure and (minute > 59 or second > 59):
        raise ValueError("there is no such time of day")
    past = timedelta(minutes=minute, seconds=second, microseconds=microsecond)
    return Clock(*found.span(), hour, past, is_sure, found["hour"].startswith("0"))


def _take_period(clock: Clock, text: str, earliest: int, words: Words) -> None:
    if clock.is_sure and (letter := _A_OR_P.match(text, clock.end)):
        clock.phrase, clock.end = phrase_after(f"{letter[0]}m", 0, words), letter.end()
        return
    opening = re.compile(r",? ?\(?" if clock.is_sure else "").match(text, clock.end)
    assert opening
    after = phrase_after(text, opening.end(), words)
    # The German for "on", as in `12:30 am 15. März`.
    if after and text[after.start : after.end].strip() == "am":
        is_german = words.language == "de" or text[: clock.end].endswith("uhr")
        is_before_date = text.startswith(DATE_MARK, after.end)
        if is_german or (is_before_date and clock.hour > 12):
            after = None
        elif is_before_date and clock.hour == 12 and not words.language:
            raise ValueError("its `am` may be English or German, and the language is not known")
    before = phrase_before(text[earliest:], clock.start - earliest, words)
    if after and after.is_sure:
        clock.phrase, clock.end, clock.is_sure = after, after.end, True
    elif before and before.is_sure and (clock.is_sure or not text.isascii()):
        clock.phrase, clock.start, clock.is_sure = before, earliest + before.start, True
    else:
        clock.doubt = after or before


def _take_zone(clock: Clock, text: str, cased: str, words: Words) -> None:
    if not _range_follows(clock, text, cased, words) and (
        found := zone_at(text, cased, clock.end, words)
    ):
        clock.zone, clock.end = found


def _range_follows(clock: Clock, text: str, cased: str, words: Words) -> bool:
    """In `09:30-10:00`, what follows the dash is either the end of a range or an offset."""
    if not (tail := _DASH_AND_HOUR.match(text, clock.end)):
        return False
    if tail["second"] or clock.phrase or phrase_after(text, tail.end(), words):
        return True
    if _MACHINE_TIME.search(text, 0, clock.end):
        return False
    could_be_offset = re.fullmatch(r"-(?:0[2-9]|1[01]):[03]0", tail[0])
    is_iso = re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d\Z", cased[: clock.end])
    if could_be_offset and (is_iso or int(tail["hour"]) <= clock.hour):
        raise ValueError("it may end in an offset or in a second time; give a `format`")
    return True


def _begins_range(text: str, number: Clock, end: Clock, words: Words) -> bool:
    """Whether a bare number is the start of a range, as in `7–9 pm`."""
    patterns, between = _patterns(words), text[number.end : end.start]
    if between == " and " and text.endswith("between ", 0, number.start):
        return True
    if DATE_MARK in between or not patterns.up_to.fullmatch(between):
        if re.fullmatch(r" ?(?:and|or|und|oder|et|ou|[yeo&/]) ?", between):
            raise ValueError(_SEVERAL)
        return False
    if re.fullmatch(DASH, between) or patterns.begins_range.search(text[: number.start]):
        return True
    raise ValueError("the number before its time may begin a range; pick the time with `regex`")


def _noon_before(text: str, end: Clock, words: Words) -> Clock | None:
    """The start of a range such as `noon – 2 pm`."""
    up_to = re.compile(rf"{UP_TO} ?\Z").search(text, 0, end.start)
    return _moment(phrase_before(text, up_to.start(), words)) if up_to else None


def _noon_after(text: str, cased: str, start: Clock, words: Words) -> Clock | None:
    up_to = _patterns(words).up_to.match(text, start.end)
    if end := up_to and _moment(phrase_after(text, up_to.end(), words)):
        _take_zone(end, text, cased, words)
    return end


def _moment(phrase: Phrase | None) -> Clock | None:
    """Noon or midnight."""
    hours = {each.start for each in phrase.periods if each.start == each.end} if phrase else ()
    if not phrase or len(hours) != 1 or not phrase.is_sure:
        return None
    if any(each.kind == "night" for each in phrase.periods):
        return None
    return Clock(phrase.start, phrase.end, min(hours), timedelta(), True, is_padded=True)


def _complete_start(start: Clock, end: Clock, is_other_day: bool) -> None:
    """A range may name its period and its zone only once, at its end."""
    start.zone = start.zone or end.zone
    if end.phrase and not start.phrase and 1 <= start.hour <= 12:
        if is_other_day:
            raise ValueError(_UNCLEAR)
        early = timedelta(hours=start.hour % 12) + start.past
        day, half = timedelta(days=1), timedelta(hours=12)
        is_early = timedelta() < (end.time - early) % day <= half
        start.hour = start.hour % 12 + (0 if is_early else 12)
        start.is_padded, start.doubt = True, None


def _without_digits(
    text: str, cased: str, numbers: list[Clock], words: Words
) -> tuple[Clock | None, str]:
    """Noon, midnight, or no time at all. What may be a time in another form is refused."""
    if numbers or re.search(rf"\d:\d|(?:{DATE_MARK}|\bat)\W*t?\d{{3,6}}\b|\d ?[ap]\.?m\b", text):
        raise ValueError(_UNCLEAR)
    phrases = [phrase_after(text, each.start(), words) for each in re.finditer(r"\b\w", text)]
    moments = list(filter(None, map(_moment, phrases)))
    if not moments:
        last = text.rfind(DATE_MARK) + 1
        beside = phrase_after(text, last, words)
        in_words = _HOUR_IN_WORDS.search(text)
        if in_words or (beside and beside.is_sure) or any(phrases_within(text, words)):
            raise ValueError(_UNCLEAR)
        return None, text
    clock = moments[0]
    if _IN_WORDS_BEFORE.search(text, 0, clock.start) or _IN_WORDS_AFTER.match(text, clock.end):
        raise ValueError(_UNCLEAR)
    _take_zone(clock, text, cased, words)
    return clock, overwritten(text, clock.start, clock.end, CLOCK_MARK)
