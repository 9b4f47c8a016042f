"""The rows of a sheet. Cells become text first, and so are read as those of a CSV file are."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from itertools import chain, count, islice, takewhile
from typing import IO, Any
from zipfile import BadZipFile

import openpyxl
from openpyxl.utils.escape import unescape

from scraper.formats.format import Unfit
from scraper.formats.reading.cells import Habits
from scraper.formats.reading.headers import SAMPLE_ROWS, find_header, width
from scraper.formats.reading.reader import CHUNK_ROWS, Chunk
from scraper.formats.reading.tables import TableReader
from scraper.values.conversions import to_text

# It warns of styles and extensions that it would drop on saving, which we never do.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


def sheet_names(first: str) -> Iterator[str]:
    """A sheet, and those that take the rows for which it has no room."""
    return chain([first], (f"{first}, part {number}" for number in count(2)))


@contextmanager
def workbook(file: IO[bytes], *, data_only: bool) -> Iterator[Any]:
    try:
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=data_only)) as book:
            yield book
    except (BadZipFile, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise Unfit(f"it is not a whole xlsx workbook, or it has a password ({error})") from None


def cells_of(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state too few rows, and openpyxl would believe them.
    yield from sheet.iter_rows()


class Xlsx(TableReader):
    unit = "row"
    is_slow = True

    def chunks(self, file: IO[bytes], mark: Any) -> Iterator[Chunk]:
        with workbook(file, data_only=True) as book:
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            for name in takewhile(sheets.__contains__, sheet_names(self._first(sheets))):
                yield from self._chunks_of(sheets[name])

    def _first(self, sheets: dict[str, Any]) -> str:
        if wanted := self.reading.sheet:
            if wanted not in sheets:
                raise Unfit(f"it has no sheet {wanted!r}, only {', '.join(map(repr, sheets))}")
            return wanted
        shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
        filled = [name for name in shown if any(map(_is_filled, cells_of(sheets[name])))]
        first = next(iter(filled or sheets))
        own = list(takewhile(sheets.__contains__, sheet_names(first)))
        if others := ", ".join(repr(name) for name in filled if name not in own):
            self.log(f"reading the sheet {first!r}; `sheet` can choose {others}")
        return first

    def _chunks_of(self, sheet: Any) -> Iterator[Chunk]:
        rows = ([_text(c) for c in row] if _is_filled(row) else [] for row in cells_of(sheet))
        numbered = enumerate(rows, 1)
        first = next((each for each in numbered if width(each[1])), None)
        if not first:
            return
        sample = [first, *islice(numbered, SAMPLE_ROWS)]
        usual = max(len(row) for _, row in sample)
        padded = [_fitted(row, usual) for _, row in sample]
        at = find_header(padded, self.reading.shape)
        self.mention_title(padded[:at])
        table = self.table(padded[at][: width(padded[at])], Habits())
        self.mention_nulls(table)
        body = (each for each in chain(sample[at + 1 :], numbered) if each[1])
        while some := list(islice(body, CHUNK_ROWS)):
            cells = [_fitted(row, table.width) for _, row in some]
            yield Chunk(None, table.from_rows(cells, [number for number, _ in some]))


def _is_filled(row: Any) -> bool:
    return any(cell.value is not None for cell in row)


def _fitted(row: list[str], cells: int) -> list[str]:
    return row[: max(cells, width(row))] + [""] * (cells - len(row))


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime):
        is_day = value.time() == time() and "h" not in cell.number_format.lower()
        return (value.date() if is_day else value).isoformat()
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # as a postal code is shown
    return "" if value is None else to_text(value)
