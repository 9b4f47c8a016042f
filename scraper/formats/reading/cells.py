"""From the text of cells to the values of a shape: one at a time, or a column at once."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from scraper.formats.delimited import unguarded
from scraper.formats.reading.conventions import CellContext, Number, Uncomputed
from scraper.formats.reading.date_cells import DateCells
from scraper.formats.reading.number_cells import NumberCells
from scraper.values.conversions import converter, describe, parse_json
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.types import (
    BOOL,
    DATE,
    DURATION,
    FLOAT,
    INT,
    JSON,
    STR,
    TIME,
    Atom,
    Nullable,
    Shape,
    non_null,
)

Column = Sequence[str]

# What spreadsheets, pandas, R, SAS and databases write for a value that is missing.
_NO_VALUE = re.compile(
    r"n\.?/?[ad]\.?|<na>|k\. ?a\.|-?nan|nat|null|\(null\)|none|nil|\\n|[-–—]{1,3}|\.{1,3}"
    # A spreadsheet's errors, in any language: `#N/A`, `#NV`, `#DIV/0!`, `#¡VALOR!`.
    r"|#[¡¿]?[^\W\d](?:[^\W\d]|[/. ]|(?<=/)0){0,14}[!?]?",
    re.IGNORECASE,
)
_BARE_NUMBER = re.compile(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?")
_PRINTED: dict[Shape, type[NumberCells | DateCells]] = {
    INT: NumberCells,
    FLOAT: NumberCells,
    DATE: DateCells,
    TIME: DateCells,
}
_TRUE = ("yes", "y", "t", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")
_FALSE = ("no", "n", "f", "0", "falsch", "faux", "falso", "onwaar", "ложь")
_BOOLS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
_UNCOMPUTED = (
    "its formula was saved without a result; open the workbook in a spreadsheet and save it"
)


def _seconds_in(cell: str, read_number: Callable[[str], Any]) -> Any:
    """A bare number counts seconds, as `write` gives them."""
    from scraper.extraction.printed_durations import read_duration

    if _BARE_NUMBER.fullmatch(cell):
        return read_number(cell)
    try:
        return read_duration(cell)
    except ValueError as error:
        # `read` has no `format` for a column, so that advice would mislead.
        cause = f"expected a duration: {str(error).partition(';')[0]}"
        raise Failure("convert", f"{describe(cell)}: {cause}", cause=cause) from None


class Cells:
    """Reads the cells of one column."""

    def __init__(self, column: str, shape: Shape, context: CellContext) -> None:
        self._shape, self._inner = shape, non_null(shape)
        self._is_csv, self._is_plain = context.conventions.is_csv, context.is_plain
        self._is_optional = isinstance(shape, Nullable)
        self._read_plain: Callable[[Column], Sequence[Any] | None] = lambda cells: None
        self._read_filled: Callable[[str], Any]
        convert = converter(shape, context.zone)
        if self._inner in _PRINTED and not self._is_plain:
            reader = _PRINTED[self._inner](column, self._inner, context)
            self._read_filled, self._read_plain = reader.read, reader.read_plain
        elif self._inner is DURATION:
            seconds = Cells(column, FLOAT, context).read
            self._read_filled = lambda cell: convert(_seconds_in(cell, seconds), None)
        elif self._inner is BOOL:
            self._read_filled = lambda cell: convert(_BOOLS.get(cell.lower(), str(cell)), None)
        elif isinstance(self._inner, Atom):
            self._read_filled = lambda cell: convert(str(cell), None)
        else:
            parse = json_parser(shape)
            self._read_filled = lambda cell: convert(parse(cell), None)

    def read(self, cell: str) -> Any:
        if cell.__class__ is Uncomputed:
            raise Failure("convert", _UNCOMPUTED)
        if self._inner is STR:
            return self._text(cell) if cell or not self._is_optional else None
        if self._inner is JSON:
            with suppress(Failure):
                return parse_json(cell)
            return self._text(cell) or None
        if cell.__class__ is Number:
            return self._read_filled(cell)
        if text := (unguarded(cell) if cell[:1] == "'" else cell).strip():
            if text[0].isdecimal() or self._is_plain or not _NO_VALUE.fullmatch(text):
                return self._read_filled(text)
            # Without a currency, the accounting format's zero is a dash with room for the cents.
            if text == "-" and cell.endswith("-   ") and self._inner in (INT, FLOAT):
                return self._read_filled("0")
        if self._is_optional:
            return None
        state = f"has no value, but {text!r}" if text else "is empty"
        raise Failure("convert", f"the cell {state}; if that may be, write `{self._shape}?`")

    def read_all(self, cells: Column) -> Sequence[Any]:
        """What `read` would give for each cell, with no Python call for each plain one."""
        if self._is_csv and self._inner is STR and "'" not in "".join(cells):
            return [cell or None for cell in cells] if self._is_optional else cells
        has_gaps = self._is_optional and "" in cells
        with suppress(ValueError):
            filled = list(filter(None, cells)) if has_gaps else cells
            if self._is_csv and (values := self._read_plain(filled)):
                rest = iter(values)
                return [next(rest) if cell else None for cell in cells] if has_gaps else values
        return list(map(self.read, cells))

    def _text(self, cell: str) -> str:
        return unguarded(cell) if self._is_csv else str(cell)
