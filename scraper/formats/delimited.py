"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, tee
from types import SimpleNamespace
from typing import IO, Any

from scraper.formats.format import BOM, Dialect, Entry, Format, Unusable, utf8
from scraper.formats.layout import Layout
from scraper.formats.quotes import all_quoted, hides_rows
from scraper.values.conversions import parse_json, to_json, to_text
from scraper.values.failures import Failure
from scraper.values.types import DURATION, FLOAT, JSON, non_null

# A spreadsheet runs such a cell unless an apostrophe precedes it. Text that has apostrophes there
# already gets one more, so that the guard can be taken off again.
_FORMULA = re.compile(r"'*\s*(?![-+]\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\Z)[-+=@].", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_SAMPLE_ROWS = 1000

# The default of 128 KiB is less than the text of many a page.
csv.field_size_limit(2**31 - 1)


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def json_cell(text: str) -> str:
    """Text in a column of type `json` is quoted where it would be read back as something else."""
    with suppress(Failure):
        parse_json(text or "null")
        return to_json(text)
    return text


class Csv(Format):
    delimiters = ",;\t|"

    def __init__(self, layout: Layout, dialect: Dialect | None = None) -> None:
        super().__init__(layout, dialect)
        if dialect is None:
            self.dialect = self.dialect._replace(delimiter=self.delimiters[0])
        # `writerow` returns what `write` does, here the line. Before Python 3.13 it quotes only
        # the line breaks that its terminator holds, hence one with both, which is then cut off.
        self._line = csv.writer(
            SimpleNamespace(write=str), delimiter=self.dialect.delimiter, lineterminator="\r\n"
        ).writerow
        self._jsons: set[str] = set()
        if dialect is None:
            header = self.encode([{name: name for name in self.dialect.columns}])
            self.dialect = self.dialect._replace(head=header.decode())
        self._floats = {
            name for name, type_ in layout.fields.items() if non_null(type_) in (FLOAT, DURATION)
        }
        self._jsons = {name for name, type_ in layout.fields.items() if type_ is JSON}

    def encode(self, rows: Sequence[Any]) -> bytes:
        columns, _, newline, delimiter, decimal = self.dialect
        text, jsons, filler = "", self._jsons, f"{delimiter} \t\x1a"
        for row in rows:
            cells = []
            for name in columns:
                cell = row[name]
                kind = type(cell)
                if kind is str:
                    if name in jsons:
                        cell = json_cell(cell)
                    if cell and not cell[0].isalnum():
                        cell = guarded(cell)
                elif kind is float:
                    if decimal != ".":
                        cell = str(cell).replace(".", decimal)
                elif kind is not int and cell is not None:
                    cell = to_json(cell) if kind is list or kind is dict else guarded(to_text(cell))
                cells.append(cell)
            line = self._line(cells)[:-2]
            if not line.strip(filler):  # Quotes tell a row of nulls from an empty line.
                first, *others = line.partition(delimiter)
                line = "".join(['"', first, '"', *others])
            elif ("\n" in line or "\r" in line) and hides_rows(
                line, texts := ["" if cell is None else str(cell) for cell in cells], delimiter
            ):
                line = all_quoted(texts, delimiter)
            text += line + newline
        return utf8(text)

    def sniff(self, file: IO[bytes]) -> Dialect:
        lines = _lines(file)
        head = ""
        for line in lines:
            head += line
            if line.removeprefix(BOM).strip():
                break
        else:
            return self.dialect._replace(head=head + self.dialect.head)
        while head.count('"') % 2 and (line := next(lines, "")):
            head += line
        header = head.removeprefix(BOM).strip("\r\n")
        newline = head[len(head.rstrip("\r\n")) :] or "\n"
        for delimiter in self.delimiters:
            if columns := self._columns(header, delimiter):
                sample = islice(csv.reader(lines, delimiter=delimiter), _SAMPLE_ROWS)
                decimal = self._decimal(columns, sample) if delimiter != "," else "."
                return Dialect(columns, head.rstrip("\r\n") + newline, newline, delimiter, decimal)
        wanted = ", ".join(self.dialect.columns)
        raise Unusable(f"its header is {header[:200]!r}, but the rows have the columns {wanted}")

    def _columns(self, header: str, delimiter: str) -> tuple[str, ...] | None:
        """The fields in the order of a header, unless it has others or lacks a required one."""
        fields = self.dialect.columns
        loosely = {name.strip().casefold(): name for name in fields}
        with suppress(csv.Error):
            cells = next(csv.reader([header], delimiter=delimiter, skipinitialspace=True))
            columns = tuple(
                name if name in fields else loosely.get(name.strip().casefold(), name)
                for name in map(unguarded, cells)
            )
            if self._can_take(columns):
                return columns
        return None

    def _decimal(self, columns: Sequence[str], rows: Iterable[list[str]]) -> str:
        cells = (
            cell
            for row in rows
            for name, cell in zip(columns, row, strict=False)
            if name in self._floats
        )
        return "," if any(map(_DECIMAL_COMMA.fullmatch, cells)) else "."

    def widened(self) -> Dialect:
        columns, head, newline, delimiter, _ = self.dialect
        names = self._line(map(guarded, self.lacking))[:-2]
        head = f"{head.removesuffix(newline)}{delimiter}{names}{newline}"
        return self.dialect._replace(columns=columns + self.lacking, head=head)

    def widen(self, row: bytes) -> bytes:
        _, _, newline, delimiter, _ = self.dialect
        text, cells = row.decode().removesuffix(newline), len(self._cells(row))
        if cells > len(self.dialect.columns):
            raise Unusable(f"a new column cannot be added: {text[:80]!r} has cells past the header")
        return f"{text}{delimiter * (len(self.layout.fields) - cells)}{newline}".encode()

    def fill(self, row: bytes, name: str, text: str) -> bytes:
        columns, _, newline, delimiter, _ = self.dialect
        cells, at = self._cells(row), columns.index(name)
        cells += [""] * (len(columns) - len(cells))
        if cells[at] or not row.decode().strip(f"{delimiter} \t\x1a\r\n"):  # That is no row.
            return row
        cells[at] = text
        line = self._line(cells)[:-2]
        if ("\n" in line or "\r" in line) and hides_rows(line, cells, delimiter):
            line = all_quoted(cells, delimiter)
        return utf8(line + newline)

    def _cells(self, row: bytes) -> list[str]:
        return next(csv.reader([row.decode()], delimiter=self.dialect.delimiter))

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        lines = _lines(file)
        head_lines = len(io.StringIO(self.dialect.head, newline="").readlines())
        return self._entries(islice(lines, head_lines, None), head_lines)

    def spooled(self, spool: IO[bytes]) -> Iterator[Entry]:
        return self._entries(_lines(spool), 0)

    def _entries(self, lines: Iterable[str], skipped: int) -> Iterator[Entry]:
        columns, _, newline, delimiter, decimal = self.dialect
        keys = [(columns.index(name), name in self._floats) for name in self.layout.unique]
        # A row is carried over as it was written, so its lines are needed beside its cells.
        to_parse, as_written = tee(lines)
        reader, taken = csv.reader(to_parse, delimiter=delimiter, strict=True), 0
        try:
            for cells in reader:
                row = next(as_written)
                while (taken := taken + 1) < reader.line_num:
                    row += next(as_written)
                if not cells:
                    continue
                values = []
                for at, is_float in keys:
                    cell = cells[at] if at < len(cells) else ""
                    values.append(cell.replace(decimal, ".") if is_float else unguarded(cell))
                yield values, (row.rstrip("\r\n") + newline).encode()
        except csv.Error as error:
            line = skipped + taken + 1
            raise Unusable(
                f"the row at line {line} has a stray or unclosed quote ({error})"
            ) from None


class Tsv(Csv):
    delimiters = "\t"


def _lines(file: IO[bytes]) -> Iterator[str]:
    with io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield from text
