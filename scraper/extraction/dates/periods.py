"""Words for a part of the day, such as `pm` or `de la tarde`, and the hours that they give.

A page may not state its language, so a word of any language has to be known. Loading every locale
takes seconds, so `periods.json` holds CLDR's words for them all. It is written by
tests/extraction/period_table.py.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from scraper.extraction.dates.words import LETTER, Words, key_of

if TYPE_CHECKING:
    from babel import Locale

TABLE = Path(__file__).with_suffix(".json")
_LONGEST = 40
_IS_LETTER = re.compile(LETTER).match


class Period(NamedTuple):
    kind: str  # am, pm, noon, midnight, morning, afternoon, evening or night
    start: int  # in hours
    end: int

    def hour_of(self, hour: int) -> int | None:
        """The hour from 0 to 23 that a printed one is in this period, or None if unclear."""
        if hour > 12:
            return None if self.kind == "am" else hour
        early, late = hour % 12, hour % 12 + 12
        if self.kind in ("am", "pm"):
            return early if self.kind == "am" else late
        if hour == 0 and self.kind != "afternoon":
            return 0
        to_early, to_late = self._distance(early), self._distance(late)
        if hour == 12 and to_early and to_late:
            return None  # Twelve in the evening is the end of that day, or its start.
        if self.kind == "morning" and hour < 12:
            return early
        # People stretch a period: CLDR's English evening ends at nine.
        if to_early and to_late and abs(to_early - to_late) < 3:
            return None
        return early if to_early < to_late else late

    def _distance(self, hour: int) -> int:
        if (hour - self.start) % 24 < ((self.end - self.start) % 24 or 1):
            return 0
        return min((self.start - hour) % 24, (hour + 1 - self.end) % 24)


Table = dict[str, set[Period]]
_AM, _PM = Period("am", 0, 12), Period("pm", 12, 24)
_EVERYDAY_ENGLISH = {"midday": "noon", "tonight": "night", "inthenight": "night"}
_EVERYDAY_ENGLISH |= {"nite": "night", "tonite": "night", "intheeve": "evening"}


class Phrase(NamedTuple):
    """A place in a text that names a part of the day."""

    start: int
    end: int
    periods: set[Period]
    is_sure: bool  # False if it may be another word that is spelt alike.

    def hour_of(self, hour: int) -> int:
        hours = {each.hour_of(hour) for each in self.periods}
        if len(hours) > 1:
            # Turkish `gece` is both midnight and the night, and the wider meaning decides.
            wide = [each for each in self.periods if each.start != each.end]
            hours = {each.hour_of(hour) for each in wide} - {None}
        if len(hours) != 1 or (found := hours.pop()) is None:
            raise ValueError("its hour and its part of the day do not settle the time")
        if not self.is_sure and found != hour:
            raise ValueError(
                "the word beside its time may be a part of the day in some language; "
                "pick the time with `regex`"
            )
        return found


def phrase_after(text: str, position: int, words: Words) -> Phrase | None:
    """The period that is named from this position on."""
    stop = re.compile(r"[^\d\x00-\x1f]*").match(text, position, position + _LONGEST)
    assert stop
    ends = range(stop.end(), position, -1)
    return _longest(text, ((position, end) for end in ends if _is_edge(text, end)), words)


def phrase_before(text: str, position: int, words: Words) -> Phrase | None:
    stop = re.compile(r"[^\d\x00-\x1f]*\Z").search(text, max(0, position - _LONGEST), position)
    assert stop
    starts = range(stop.start(), position)
    found = _longest(text, ((at, position) for at in starts if _is_edge(text, at)), words)
    # One letter before a time may belong to the date: Arabic `م` is both `pm` and `AD`.
    if found and re.fullmatch(LETTER, key_of(text[found.start : found.end])):
        return found._replace(is_sure=False)
    return found


def phrases_within(text: str, words: Words) -> Iterator[Phrase]:
    """The language's periods anywhere in a text, also inside words such as `Freitagabend`."""
    squeezed = key_of(text)
    for key, periods in _own(words).items():
        if key in squeezed:
            is_inside = len(key) > 4 or (len(key) > 1 and not _IS_LETTER(key))
            if is_inside or (len(key) > 3 and re.search(rf"\b{re.escape(key)}\b", text)):
                yield Phrase(0, 0, periods, True)
    # In Chinese and Japanese one character is enough, and CLDR lists few of the words with it.
    for character in re.findall("[\u4e00-\u9fff]", text):
        periods = {each for key, some in _own(words).items() if character in key for each in some}
        kinds = {each.kind for each in periods}
        if kinds and kinds <= {"evening", "night", "midnight"}:
            yield Phrase(0, 0, {Period("evening", 18, 24)}, True)
    if re.search(r"\bp\.?m\b", text):
        yield Phrase(0, 0, {_PM}, True)


def _is_edge(text: str, at: int) -> bool:
    return not (0 < at < len(text) and _IS_LETTER(text[at - 1]) and _IS_LETTER(text[at]))


def _longest(text: str, spans: Iterable[tuple[int, int]], words: Words) -> Phrase | None:
    keys = [(start, end, text[start:end].replace(".", "").replace(" ", "")) for start, end in spans]
    if not any(key for _, _, key in keys):
        return None
    for start, end, key in keys:
        if periods := _own(words).get(key):
            return Phrase(start, end, periods, True)
    for start, end, key in keys:
        if periods := _foreign().get(key):
            # A single word in Latin letters may be a name, or mean something else here.
            is_plain = re.fullmatch("[a-z]+", text[start:end].strip(". "))
            may_be_foreign = words.language in ("", "en")
            is_distinct = len(key) > 3 or key[0] <= "ÿ"
            if not is_plain:
                is_sure = not _IS_LETTER(key) or (may_be_foreign and is_distinct)
                return Phrase(start, end, periods, is_sure)
            if may_be_foreign:
                return Phrase(start, end, periods, False)
    return None


@lru_cache(maxsize=256)
def _own(words: Words) -> Table:
    english, *own = map(periods_of, words.locales)
    everyday = {word: english[same] for word, same in _EVERYDAY_ENGLISH.items()}
    return english | everyday | (own[0] if own else {})


@cache
def _foreign() -> Table:
    stored = json.loads(TABLE.read_bytes())["periods"]
    table: Table = {}
    for name, keys in stored.items():
        kind, start, end = name.split()
        for key in keys.split():
            table.setdefault(key, set()).add(Period(kind, int(start), int(end)))
    return table


def periods_of(locale: Locale) -> Table:
    periods = {"am": _AM, "pm": _PM}
    for name, (rule, *_) in locale.day_period_rules.get(None, {}).items():
        start, end = (rule.get(edge, rule.get("at", 0)) // 3600 for edge in ("from", "before"))
        periods[name] = Period(name.rstrip("12"), start, end)
    table: Table = {}
    for context in locale.day_periods.values():
        for width, names in context.items():
            for name, word in names.items():
                key = key_of(word)
                is_too_short = width == "narrow" and len(key) < 3 and key.isascii()
                if name in periods and not is_too_short:
                    table.setdefault(key, set()).add(periods[name])
    return table
