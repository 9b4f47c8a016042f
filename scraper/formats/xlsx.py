"""An Excel workbook, in which every cell is a plain value."""

import tempfile
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import takewhile
from typing import IO, Any

import orjson
import xlsxwriter

from scraper.formats.delimited import json_cell
from scraper.formats.format import Unfit
from scraper.formats.packed import Packed
from scraper.formats.reading.xlsx import cells_of, sheet_names, workbook
from scraper.values.conversions import to_json, to_text
from scraper.values.failures import Failure
from scraper.values.stored import decoder
from scraper.values.types import JSON

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_EXACT_INTS = 10**15
_FIRST_SHEET = "Sheet1"
_OPTIONS = {"constant_memory": True, "use_zip64": True}


class _Exact(float):
    """XlsxWriter would print 16 digits, and a float can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self)


class Xlsx(Packed):
    def encode(self, rows: Sequence[Any]) -> bytearray:
        lines = super().encode(rows)
        for row in rows if len(lines) > _CELL_CHARACTERS else ():
            for name, type_ in self.layout.fields.items():
                cell = _cell(row[name], type_ is JSON)
                if isinstance(cell, str) and len(cell.encode("utf-16-le")) > 2 * _CELL_CHARACTERS:
                    limit = f"a cell of a workbook holds {_CELL_CHARACTERS:,} characters"
                    raise Failure("convert", f"`{name}` is too long: {limit}")
        return lines

    def _columns_of(self, file: IO[bytes]) -> list[str]:
        with workbook(file, data_only=False) as book:
            own = list(takewhile(book.sheetnames.__contains__, sheet_names(book.sheetnames[0])))
            if own != book.sheetnames:
                raise Unfit("it has other sheets, which adding rows would lose")
            for row in (row for name in own for row in cells_of(book[name])):
                for cell in (cell for cell in row if cell.data_type == "f"):
                    raise Unfit(f"{cell.coordinate} has a formula, which adding rows would lose")
            return [str(cell.value) for cell in next(cells_of(book[own[0]]), ()) if cell.value]

    def build(self, rows: Iterable[bytes], file: IO[bytes]) -> None:
        with tempfile.TemporaryDirectory(prefix="scraper-") as scratch:
            book = xlsxwriter.Workbook(file, _OPTIONS | {"tmpdir": scratch})
            # The same rows then give the same bytes, by which a blank file is known.
            book.set_properties({"created": datetime(1980, 1, 1)})
            self._fill(book, rows)
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None

    def _fill(self, book: Any, rows: Iterable[bytes]) -> None:
        columns = [(name, self.layout.fields[name] is JSON) for name in self.dialect.columns]
        bold = book.add_format({"bold": True})
        dated = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        names = sheet_names(_FIRST_SHEET)

        def new_sheet() -> Any:
            sheet = book.add_worksheet(next(names))
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, 20)
            for across, (name, _) in enumerate(columns):
                sheet.write_string(0, across, name, bold)
            return sheet

        sheet, down = new_sheet(), 0
        for row in map(decoder(self.layout.row), map(orjson.loads, rows)):
            if (down := down + 1) == SHEET_ROWS:
                sheet, down = new_sheet(), 1
            cells = [_cell(row[name], is_json) for name, is_json in columns]
            if cells.count(None) == len(cells):
                cells[0] = ""  # A row without a cell would be no row.
            for across, cell in enumerate(cells):
                if isinstance(cell, str):
                    sheet.write_string(down, across, cell)
                elif isinstance(cell, bool):
                    sheet.write_boolean(down, across, cell)
                elif isinstance(cell, datetime):
                    sheet.write_datetime(down, across, cell, dated)
                elif cell is not None:
                    sheet.write_number(down, across, cell)


def _cell(value: Any, is_json: bool) -> Any:
    """What a workbook cannot hold exactly as a number or a date, it gets as text."""
    if isinstance(value, list | dict):
        return to_json(value)
    if isinstance(value, str):
        return json_cell(value) if is_json else value
    if isinstance(value, datetime):
        is_exact = value.year > 1900 and not value.microsecond % 1000
        return value.replace(tzinfo=None) if is_exact else to_text(value)
    if type(value) is int and abs(value) >= _EXACT_INTS:
        return str(value)
    return _Exact(value) if type(value) is float else value
