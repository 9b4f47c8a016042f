"""A column of dates or times as spreadsheets show them. Each is read as one on a page is."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from scraper.formats.reading.conventions import Ambiguous, CellContext, Number
from scraper.formats.reading.evidence import Stage
from scraper.values.columns import column_converter
from scraper.values.conversions import converter
from scraper.values.failures import Failure
from scraper.values.types import DATE, Shape

_YEAR_NOT_FIRST = re.compile(r"(?<![\d:])(\d\d?) ?([-/.]) ?\d\d? ?[-/.] ?(\d{4}|\d\d)(?![\d:])")
# Days since 1900 of the years 1927 to 2119. A smaller number is more likely a year or a count.
_SERIALS = range(10_000, 80_000)
_DAY_ZERO = {1900: datetime(1899, 12, 30), 1904: datetime(1904, 1, 1)}
_MILLISECONDS_A_DAY = 86_400_000
_LANGUAGES = (
    *("de", "de-AT", "fr", "es", "pt", "it", "nl", "sv", "da", "nb", "fi", "pl", "cs", "sk", "hr"),
    *("hu", "ro", "el", "tr", "ru", "uk", "bg", "fr-CA", "id", "vi", "th", "hi", "he"),
)


class DateCells:
    def __init__(self, column: str, shape: Shape, context: CellContext) -> None:
        self._column, self._shape, self._context = column, shape, context
        self._convert = converter(shape, context.zone)
        self._convert_all = column_converter(shape, context.zone)
        self._languages: dict[str, tuple[str, ...]] = {}  # by a cell's words, those that have them
        self._printed = lru_cache(maxsize=4096)(self._read_printed)

    def read(self, cell: str) -> Any:
        if cell.__class__ is Number and int(days := float(cell)) in _SERIALS:
            elapsed = timedelta(milliseconds=round(days * _MILLISECONDS_A_DAY))
            cell = (_DAY_ZERO[self._context.conventions.first_year] + elapsed).isoformat()
        if cell[:4].isdecimal() and cell[4:5] not in "/.":
            try:
                return self._convert(cell, None)
            except Failure:
                pass
        return self._printed(cell)

    def read_plain(self, cells: Sequence[str]) -> Sequence[Any] | None:
        """The fast path, for a column in ISO 8601."""
        with suppress(Failure):
            return self._convert_all(list(cells))
        return None

    def _read_printed(self, cell: str) -> Any:
        if cell.isdecimal() and len(cell) == 5:
            cause = "it may be a count of days, but not every program counts from the same one"
            raise Ambiguous.about(cell, f"{cause}; format the column as dates, and save it again")
        if not re.search(r"\d\D+\d", cell):
            return self._convert(cell, None)  # It fails, and says what a date looks like.
        cell = cell.replace(".-", "-")  # French Excel writes `15-janv.-24`.
        digits = _YEAR_NOT_FIRST.search(cell)
        order = self._order(cell, digits) if digits else None
        try:
            return self._value(cell, order, None)
        except ValueError as error:
            if not digits and (value := self._in_any_language(cell)):
                return value
            # The rest is advice on options that only a field of `extract` has.
            raise Ambiguous.about(cell, str(error).partition("; pick")[0]) from None

    def _value(self, cell: str, order: str | None, language: str | None) -> Any:
        # Imported here, since it is slow to load and a file in ISO 8601 has no need of it.
        from scraper.extraction.printed_dates import read_date, read_time

        if self._shape is DATE:
            return read_date(cell, None, lambda: language, order=order).isoformat()
        return read_time(cell, None, lambda: language, order=order, zone=self._context.zone)

    def _in_any_language(self, cell: str) -> Any:
        """A date with a month's name. All the languages that can read the column must agree."""
        words = re.sub(r"[\W\d]+", " ", cell)
        values = {}
        for language in self._languages.get(words, _LANGUAGES if words.strip() else ()):
            with suppress(ValueError):
                values[language] = self._value(cell, None, language)
        if not values:
            return None
        self._languages[words] = tuple(values)
        evidence = self._context.evidence
        shared = evidence.languages.setdefault(self._column, set(values))
        shared.intersection_update(values)
        if len(set(values.values())) == 1 or evidence.stage is Stage.SURVEYING:
            return next(iter(values.values()))
        evidence.require()
        if len(agreed := {values[language] for language in shared}) != 1:
            raise Ambiguous.about(
                cell, "the name is that of different months in different languages"
            )
        return agreed.pop()

    def _order(self, cell: str, digits: re.Match[str]) -> str | None:
        """The order of day, month and year in a date that is written in digits."""
        from scraper.extraction.printed_dates import ORDERS, possible_orders, read_date

        days = set()
        for order in (possible := possible_orders(cell)):
            with suppress(ValueError):
                days.add(read_date(cell, order=order))
        if not days:
            return None
        evidence, stated = self._context.evidence, self._context.date_order
        if stated and stated not in possible:
            raise Ambiguous.about(cell, f"there is no such date with `date_order: {stated}`")
        if stated:
            return stated
        first, separator, last = digits.groups()
        evidence.note_date(self._column, possible, first, last)
        if len(days) == 1 or evidence.stage is Stage.SURVEYING:
            return min(possible)
        evidence.require()
        orders = evidence.orders(self._column)
        # No country writes the month first with points.
        is_dotted = separator == "." and not evidence.may_have_year_first(self._column)
        if len(orders) == 1 or (is_dotted and "dmy" in orders):
            return min(orders)
        cause = "no date in its column shows the order of day, month and year"
        if not orders:
            cause = "its column has the day first in some dates and not in others"
        raise Ambiguous.about(cell, f"{cause}; set `date_order` to one of {', '.join(ORDERS)}")


def from_milliseconds(number: int) -> datetime | None:
    """A time as pandas and JavaScript put it in JSON, unless the number could be anything else."""
    is_midnight = 10**10 <= abs(number) < 10**13 and number % _MILLISECONDS_A_DAY == 0
    if is_midnight or 10**12 <= number < 10**13:
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=number)
    return None
