"""Reading by a `strptime` format, with the names of a language where Python knows only English."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

from scraper.extraction.dates.calendars import check_calendar, check_numeric_year, gregorian_year
from scraper.extraction.dates.clocks import clock_at
from scraper.extraction.dates.periods import phrase_after
from scraper.extraction.dates.words import (
    CLOCK_MARK,
    DATE_MARK,
    Words,
    any_of,
    fold,
    key_of,
    overwritten,
    tidy,
)
from scraper.extraction.dates.zone_names import Named, zone_at, zone_elsewhere

_SHORTHANDS = {"%c": "%a %b %d %H:%M:%S %Y", "%x": "%m/%d/%y", "%X": "%H:%M:%S"}
_CLOCK = ("%H", "%I", "%M", "%S", "%f")


class Formatted:
    """A tidy text that fits a format. `strptime` is given only its numbers."""

    def __init__(self, text: str, format_: str, words: Words) -> None:
        self._text, self._folded, self._words = text, fold(text), words
        pattern, directives = _compiled(format_, words)
        misfit = ValueError(f"it does not fit the `format` `{format_}`")
        if not (found := pattern.fullmatch(self._folded)):
            raise misfit
        check_calendar(self._folded, words)
        self._spans = {each: found.span(group) for group, each in enumerate(directives, 1)}
        self.has_hour = "%H" in self._spans or "%I" in self._spans
        numbers = dict(filter(None, map(self._number, directives)))
        try:
            # Its hour is as printed, whatever the part of the day.
            self.read = datetime.strptime("|".join(numbers.values()), "|".join(numbers))
        except ValueError:
            raise misfit from None

    def _number(self, directive: str) -> tuple[str, str] | None:
        start, end = self._spans[directive]
        value = self._text[start:end]
        match directive:
            case "%b" | "%B":
                return "%m", str(self._words.months[key_of(value)])
            case "%a" | "%A":
                named = self._words.weekday_names.get(fold(value).rstrip("."))
                return ("%u", str(min(named) + 1)) if named else None
            case "%y" | "%Y":
                year = gregorian_year(value, self._folded, start, self._words)
                if "%m" in self._spans:
                    check_numeric_year(year, self._words, has_format=True)
                return "%Y", f"{year:04}"
            case "%I":
                return "%H", value
            case "%p" | "%Z":
                return None
        return directive, value

    def local_time(self) -> tuple[datetime, Named | None]:
        """The time and its zone. Words for either count, even as plain text in the format."""
        rest, words = self._folded, self._words
        for directive, span in self._spans.items():
            if directive not in (*_CLOCK, "%p", "%z", "%Z"):
                rest = overwritten(rest, *span, DATE_MARK)
        edges = [edge for each in _CLOCK for edge in self._spans.get(each, ())]
        # `%z` is read already, and could be taken for the end of a range.
        around = overwritten(rest, *self._spans.get("%z", (0, 0)), CLOCK_MARK)
        clock = clock_at(around, self._text, (min(edges), max(edges)), self.read.hour, words)
        if "%p" in self._spans:
            start, end = self._spans["%p"]
            if not (phrase := phrase_after(rest[:end], start, words)):
                raise ValueError("what stands for `%p` is not a part of the day")
            clock.phrase = phrase._replace(is_sure=True)
        local = self.read.replace(hour=clock.time // timedelta(hours=1), tzinfo=None)
        if zone := self.read.tzinfo or clock.zone:
            return local, zone
        if "%Z" in self._spans:
            if not (named := zone_at(rest, self._text, self._spans["%Z"][0], words)):
                raise ValueError("what stands for `%Z` is not a time zone that is understood")
            return local, named[0]
        rest = overwritten(rest, clock.start, clock.end, CLOCK_MARK)
        return local, zone_elsewhere(rest, self._text, words)


@lru_cache(maxsize=256)
def _compiled(format_: str, words: Words) -> tuple[re.Pattern[str], list[str]]:
    """A regex with a group for each directive, and the directives."""
    month, weekday = rf"{any_of(words.month_names)}\.?", rf"{any_of(words.weekday_names)}\.?"
    patterns = {
        "%Y": r"\d{4}",
        "%M": r"[0-5]?\d",
        "%G": r"\d{4}",
        "%y": r"\d\d",
        "%j": r"\d{1,3}",
        "%f": r"\d{1,6}",
        "%u": r"\d",
        "%w": r"\d",
        # A format may have nothing between its numbers, as in `%Y%m%d`.
        "%m": r"1[0-2]|0?[1-9]",
        "%d": r"3[01]|[12]\d|0?[1-9]",
        "%H": r"2[0-3]|[01]?\d",
        "%I": r"1[0-2]|0?[1-9]",
        "%z": r"z|[-+][\d:]{4,8}",
        "%Z": r"[a-z][\w/+-]{0,40}",
        "%p": r"\D{1,24}?",
        **dict.fromkeys(("%b", "%B"), month),
        **dict.fromkeys(("%a", "%A"), weekday),
    }
    pieces, directives = [], []
    format_ = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), tidy(format_))
    for index, piece in enumerate(re.split("(%.)", format_)):
        if index % 2 and piece != "%%":
            pieces.append("(" + patterns.get(piece, r"\d\d?") + ")")
            directives.append(piece)
        else:
            pieces.append(re.escape(fold(piece.replace("%%", "%"))))
    return re.compile("".join(pieces)), directives
