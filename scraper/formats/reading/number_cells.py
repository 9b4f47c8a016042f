"""A column of numbers as spreadsheets show them. The digits are read as those on a page are."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

from scraper.extraction.number_marks import OTHER_MARK, evident_mark
from scraper.extraction.number_words import is_currency
from scraper.extraction.printed_numbers import read_number
from scraper.formats.reading.conventions import Ambiguous, CellContext, Number
from scraper.formats.reading.evidence import ROUND, UNEVEN, UNMARKED, Stage
from scraper.values import lazy
from scraper.values.conversions import converter
from scraper.values.types import INT, INT_MAX, INT_MIN, Shape

_PLAIN = re.compile(r"[-+]?[0-9]+(?:\.(?![0-9]{3}\Z)[0-9]+)?")
_SCIENTIFIC = re.compile(r"[-+]?\d+(?:[.,]\d+)?[eE][-+]?\d+")
# Excel saves 123456789012 as `1.23457E+11`, if that is how the column showed it.
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d{1,5})?E\+1[1-9]")
_PARTS = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'’\s]*\d)?)(\D*)")
_SIGNS = re.compile(r"[-+−–()]")
_ACCOUNTING_ZERO = re.compile(r"(.{0,5}?)\s*-\s*(.{0,5})")
# Finds a point or a comma that cannot be for thousands, in cells that are joined by `_`.
_TELLING = {
    mark: re.compile(rf"[{mark}](?:(?!\d{{3}}(?!\d))|(?<=\d{{4}}.)|(?<=(?<!\d)0.)|(?<!\d.))")
    for mark in ".,"
}
_ROUND = re.compile(r"[.,]\d\d0")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u061c"))
_LOOK_ALIKES = _FULL_WIDTH | _DIRECTION_MARKS
_ADVICE = 'set `decimal: ","` or `decimal: "."`'


class NumberCells:
    def __init__(self, column: str, shape: Shape, context: CellContext) -> None:
        self._conventions, self._evidence = context.conventions, context.evidence
        self._stated = self._conventions.decimal if self._conventions.is_stated else None
        self._clues = self._evidence.clues[column]
        self._is_whole = shape is INT
        self._convert = converter(shape)

    def read(self, cell: str) -> Any:
        if cell.__class__ is Number:
            return self._convert(str(cell), None)
        if self._stated != "," and _PLAIN.fullmatch(cell):
            self._clues.add("." if "." in cell else UNMARKED)
            return self._convert(cell, None)
        return self._convert(self._digits(cell.translate(_LOOK_ALIKES)) or cell, None)

    def read_plain(self, cells: Sequence[str]) -> Sequence[Any] | None:
        """The fast path, with no Python call for each cell. It may also raise ValueError."""
        joined = "_".join(cells)
        if joined.count("_") >= len(cells):  # Python alone reads `1_000` as a number.
            return None
        if self._is_whole:
            wholes = list(map(int, cells))
            self._clues.add(UNMARKED)
            return wholes if min(wholes) >= INT_MIN and max(wholes) <= INT_MAX else None
        mark = "," if "," in joined else "." if "." in joined else UNMARKED
        if mark == ",":
            cells = joined.replace(",", ".").split("_") if "." not in joined else ()
        values = list(map(float, cells))
        if not values or not isfinite(sum(values)):
            return None
        if mark == UNMARKED or (not self._stated and _TELLING[mark].search(joined)):
            self._clues.add(mark)
            return values
        if not self._stated:
            self._evidence.require()
            if joined.count(mark) < len(cells):
                self._clues.add(UNMARKED)
            if _ROUND.search(joined):
                self._clues.add(ROUND)
            if self._evidence.stage is Stage.SURVEYING:
                return values
        return values if mark == (self._stated or self._shown() or self._usual(mark)) else None

    def _digits(self, cell: str) -> str | None:
        """The number as Python writes it, or None if the cell holds anything else."""
        if _SCIENTIFIC.fullmatch(cell):
            if self._is_whole and _ROUNDED_ID.fullmatch(cell):
                raise Ambiguous.about(
                    cell, "a spreadsheet has cut its digits short; save it as xlsx"
                )
            return cell.replace(",", ".")
        if not (parts := _PARTS.fullmatch(cell)):
            return "0" if _is_accounting_zero(cell) else None
        before, number, after = parts.groups()
        after = after.removeprefix(",-").removeprefix(".-")  # a dash in place of the cents
        signs = "".join(_SIGNS.findall(f"{before}{after}"))
        before, after = _SIGNS.sub("", before).strip(), _SIGNS.sub("", after).strip()
        unit = before or after
        if (before and after) or (len(signs) > 1 and signs != "()") or signs in ("(", ")"):
            return None
        if unit not in ("", "%") and after != "¢" and not _is_money(unit):
            return None
        try:
            digits = self._magnitude(cell, number, f"{before} {number} {after}".strip())
        except ValueError:
            if not self._stated:
                return None
            raise Ambiguous.about(
                cell, f"it is no number with `{self._stated}` for decimals"
            ) from None
        if after == "¢":
            digits = format(lazy.decimal.Decimal(f"{digits}e-2"), "f")
        return digits if signs in ("", "+") else f"-{digits}"

    def _magnitude(self, cell: str, number: str, with_unit: str) -> str:
        number = re.sub(r"\s", " ", number.replace("’", "'"))
        if number[0] in ".,":
            number = f"0{number}"
        if self._stated:
            return read_number(number, self._stated)
        if mark := evident_mark(number):
            digits = read_number(number, mark)
            self._clues.add(mark if "." in number or "," in number else UNMARKED)
            return digits
        self._evidence.require()
        written = number[-4]
        if _ROUND.search(number):
            self._clues.add(ROUND)
        if not number.endswith("000"):
            self._clues.add(UNEVEN)
        mark = written if self._evidence.stage is Stage.SURVEYING else self._shown()
        if not mark and with_unit != number:
            with suppress(ValueError):
                return read_number(with_unit)  # Its currency may tell.
        if not (mark := mark or self._usual(written)):
            raise Ambiguous.about(cell, f"it is not clear which mark is for decimals; {_ADVICE}")
        return read_number(number, mark)

    def _shown(self) -> str | None:
        """The decimal mark of this column's other cells, or else of the other columns."""
        marks = self._clues & {".", ","} or self._evidence.marks_in_file()
        return next(iter(marks)) if len(marks) == 1 else None

    def _usual(self, written: str) -> str | None:
        """The decimal mark of a column in which every mark is before a group of three digits."""
        if self._clues & {".", ","}:
            return None
        suggested, other = self._conventions.decimal, OTHER_MARK[written]
        if self._is_whole and UNEVEN in self._clues:
            return other
        if written == suggested == ".":
            return None if self._is_whole else written
        # A column with three decimals would show `987,000`, and one with as many as needed `1,2`.
        if {ROUND, UNMARKED} <= self._clues:
            return other if suggested or written == "," else None
        return written if written == (suggested or ".") and not self._is_whole else None


def _is_money(symbol: str) -> bool:
    return is_currency(symbol) or is_currency(symbol.rstrip("."))


def _is_accounting_zero(cell: str) -> bool:
    """The accounting format shows zero as a dash beside the currency."""
    parts = _ACCOUNTING_ZERO.fullmatch(cell)
    return parts is not None and _is_money(parts[1] + parts[2])
