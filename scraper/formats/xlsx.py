"""An Excel workbook, in which every cell is a plain value."""

import json
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from typing import IO, Any

import orjson
import xlsxwriter
from openpyxl.styles.numbers import is_date_format

from scraper.formats.delimited import json_cell
from scraper.formats.format import Dialect
from scraper.formats.packed import Packed
from scraper.formats.reading.workbook import sheet_names, workbook
from scraper.formats.sheet_design import Design, design_of
from scraper.values.conversions import to_json, to_text
from scraper.values.failures import Failure
from scraper.values.stored import decoder
from scraper.values.types import JSON
from scraper.values.zones import ClockChange, in_zone, zone_named

SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_EXACT_INTS = 10**15
_TIME_FORMAT = "yyyy-mm-dd hh:mm:ss"
_WIDTH = 20
_DAY = re.compile(r"(19\d[1-9]|19[1-9]0|[2-9]\d{3})-\d\d-\d\d")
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

    def sniff(self, file: IO[bytes]) -> Dialect:
        """A workbook has no text before its rows, so `head` holds its `Design`, as JSON."""
        with workbook(file) as book:
            design = design_of(book, len(self.dialect.columns))
            _, header = next(book.rows(book.sheets[design.sheet]), (0, []))
        return self._dialect_with(list(map(str, header)))._replace(head=json.dumps(design))

    def build(self, rows: Iterable[bytes], file: IO[bytes]) -> None:
        with tempfile.TemporaryDirectory(prefix="scraper-") as scratch:
            book = xlsxwriter.Workbook(file, _OPTIONS | {"tmpdir": scratch})
            # The same rows then give the same bytes, so a file without rows is recognised.
            book.set_properties({"created": datetime(1980, 1, 1)})
            self._fill(book, rows)
            try:
                book.close()
            except xlsxwriter.exceptions.FileCreateError as error:
                raise error.args[0] from None

    def _fill(self, book: Any, rows: Iterable[bytes]) -> None:
        columns = [(name, self.layout.fields[name] is JSON) for name in self.dialect.columns]
        bold = book.add_format({"bold": True})
        design = Design(*json.loads(self.dialect.head or "[]"))
        names, zone = sheet_names(design.sheet), zone_named(self.layout.zone or "UTC")
        kept = {at: each for at, each in enumerate(design.formats) if each}
        styles = {at: book.add_format({"num_format": each}) for at, each in kept.items()}
        has_dates = {at for at, each in kept.items() if is_date_format(each)}
        dated = book.add_format({"num_format": _TIME_FORMAT})

        def new_sheet() -> Any:
            sheet = book.add_worksheet(next(names))
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(columns) - 1, _WIDTH)
            for across, width in enumerate(design.widths):
                if width:  # The file counts in characters, of 7 pixels each.
                    sheet.set_column_pixels(across, across, round(width * 7))
            for across, (name, _) in enumerate(columns):
                sheet.write_string(0, across, name, bold)
            return sheet

        sheet, down = new_sheet(), 0
        for row in map(decoder(self.layout.row), map(orjson.loads, rows)):
            if (down := down + 1) == SHEET_ROWS:
                sheet, down = new_sheet(), 1
            cells = [_cell(row[name], is_json, zone) for name, is_json in columns]
            if cells.count(None) == len(cells):
                cells[0] = ""  # A row without a cell would be no row.
            for across, cell in enumerate(cells):
                if across in has_dates and isinstance(cell, str) and _DAY.fullmatch(cell):
                    with suppress(ValueError):
                        cell = date.fromisoformat(cell)
                if isinstance(cell, str):
                    sheet.write_string(down, across, cell)
                elif isinstance(cell, bool):
                    sheet.write_boolean(down, across, cell)
                elif isinstance(cell, date):
                    style = styles[across] if across in has_dates else dated
                    sheet.write_datetime(down, across, cell, style)
                elif cell is not None:
                    sheet.write_number(down, across, cell, styles.get(across))


def _cell(value: Any, is_json: bool, zone: tzinfo = UTC) -> Any:
    """What a workbook cannot hold exactly as a number or a date, it gets as text."""
    if isinstance(value, list | dict):
        return to_json(value)
    if isinstance(value, str):
        return json_cell(value) if is_json else value
    if isinstance(value, datetime):
        # A cell has no offset, so it cannot hold a time that the zone's clocks show twice.
        with suppress(ClockChange, OverflowError):
            in_zone(local := value.astimezone(zone).replace(tzinfo=None), zone)
            if local.year > 1900 and not local.microsecond % 1000:
                return local
        return to_text(value)
    if type(value) is int and abs(value) >= _EXACT_INTS:
        return str(value)
    return _Exact(value) if type(value) is float else value
