"""CSV and TSV, whatever their delimiter."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import islice
from typing import Any

from scraper.formats.delimited import unguarded
from scraper.formats.format import Unusable
from scraper.formats.quotes import hides_rows
from scraper.formats.reading.conventions import Conventions
from scraper.formats.reading.headers import SAMPLE_ROWS, best_match, find_header, usual_width, width
from scraper.formats.reading.reader import MAX_ROW, Bad, Chunk
from scraper.formats.reading.tables import Table, TableReader
from scraper.formats.reading.text import Text, checked, lines_of, with_line_feeds
from scraper.values.failures import Failure
from scraper.values.types import Record

_SEP = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*[\r\n]', re.IGNORECASE)
_BARE_COMMA = re.compile(r"(?<!\d),(?! )|,(?![\d ])")
# A semicolon is used where the comma is for decimals.
_USUAL_DECIMAL = {",": ".", ";": ","}
_LONGEST_QUOTE = 16_000_000  # characters, after which a quote counts as never closed
_STRAY_QUOTE = "the row has a stray or unclosed quote"


class Csv(TableReader):
    delimiters = ",;\t|"

    def chunks(self, file: BufferedReader, position: Any) -> Iterator[Chunk]:
        text = Text(file, self.reading.encoding)
        if not (table := self._read_header(text, file.seekable(), is_quiet=bool(position))):
            return
        if position:
            text.seek(position)
        self._filler = f"{self._delimiter} \t\r\n\x1a"
        self._empty_row = re.compile(rf"\n[{re.escape(self._delimiter)} \t\x1a]*\n")
        self._reread = 0
        while True:
            position, first = text.position, text.line
            if not (block := text.block()):
                return
            if rows := self._split(block, table):
                yield Chunk(position, rows, is_clean=True)
            else:
                yield Chunk(position, self._parse(lines_of(block), first, text, table))

    def row(self, raw: Any) -> Any:
        if isinstance(raw, str):
            raise Failure("convert", _STRAY_QUOTE)
        return super().row(raw)

    def _read_header(self, text: Text, is_file: bool, is_quiet: bool) -> Table | None:
        shape, lines = self.reading.shape, list[str]()
        # A pipe may have no more to give for a long time, so its first lines have to do.
        while len(lines) < SAMPLE_ROWS and (block := text.block()):
            lines += lines_of(block)
            named = max(best_match(_sample(lines, each)[0], shape)[0] for each in self.delimiters)
            awaits_names = self.reading.has_header and isinstance(shape, Record) and not named
            if not is_file and block.strip() and not awaits_names:
                break
        delimiters = self.delimiters
        if lines and (stated := _SEP.match(lines[0])):
            delimiters, lines = stated[1], lines[1:]

        def score(delimiter: str) -> tuple[int, int, int]:
            """The best delimiter finds the most field names, or else the most rows of one width."""
            rows = _sample(lines, delimiter)[0]
            count, cells = usual_width(rows)
            if not self.reading.has_header:
                # In `a;1,5` and `a;Smith, J` the comma is text, though it may give as many cells.
                is_whole = cells > 1 and count == sum(map(bool, map(width, rows)))
                if is_whole and delimiter != "," and not any(map(_BARE_COMMA.search, lines)):
                    return 2, count, cells
                return cells == len([*shape.parts]) > 1, count * (cells > 1), cells
            named, at = best_match(rows, shape)
            if named:
                return named, len(rows[at]), 0
            return 0, count * (cells > 1), cells

        self._delimiter = max(delimiters, key=score)
        rows, ends = _sample(lines, self._delimiter)
        if not any(map(width, rows)):
            return None
        conventions = Conventions(_USUAL_DECIMAL.get(self._delimiter), is_csv=True)
        if not self.reading.has_header:
            text.unread("".join(lines))
            self._is_spaced = _is_spaced(next(filter(width, rows)))
            return self.table([], conventions)
        at = find_header(rows, shape, self._delimiter == self.delimiters[0])
        header = rows[at]
        if sum(line.count('"') for line in lines[ends[at - 1] if at else 0 : ends[at]]) % 2 and (
            "\n" in header[-1] or "\r" in header[-1]
        ):
            raise Unusable("its header has an unclosed quote")
        if not is_quiet:
            self.mention_title(rows[:at])
        text.unread("".join(lines[ends[at] :]))
        self._is_spaced = _is_spaced(header)
        if self._is_spaced:
            header = _sample(lines, self._delimiter, skipinitialspace=True)[0][at]
        table = self.table(list(map(unguarded, header)), conventions)
        if not is_quiet:
            self.mention_nulls(table)
        return table

    def _split(self, block: str, table: Table) -> list[Any] | None:
        """The fast path, for a block without quotes in which every row is whole and good."""
        if '"' in block or self._is_spaced:
            return None
        block, delimiter = with_line_feeds(block), self._delimiter
        if not block.endswith("\n") or self._empty_row.search(f"\n{block}"):
            return None
        # Each line break becomes a cell. If those all fall in one column, no row is ragged.
        cells = block.replace("\n", f"{delimiter}\n{delimiter}").split(delimiter)
        cells.pop()
        step, count = table.width + 1, block.count("\n")
        if len(cells) == step * count and cells[table.width :: step].count("\n") == count:
            with suppress(Failure):
                checked(block)
                return table.from_columns(lambda at: cells[at::step], count)
        return None

    def _parse(self, lines: list[str], first: int, text: Text, table: Table) -> list[Any]:
        """The rows that begin in these lines. The last may need more of the text to end."""
        count, at = len(lines), 0
        values: list[Any] = []

        def from_line(start: int) -> Iterator[str]:
            yield from lines[start:]
            size = 0
            while size < _LONGEST_QUOTE and (block := text.block()):
                size += len(block)
                lines.extend(more := lines_of(block))
                yield from more

        while at < count:
            start, rows, numbers = at, [], []
            reader = csv.reader(
                from_line(at),
                delimiter=self._delimiter,
                skipinitialspace=self._is_spaced,
                strict=True,
            )
            with suppress(csv.Error):
                for cells in reader:
                    end = start + reader.line_num
                    is_usual = end == at + 1 and len(cells) == table.width
                    if not is_usual and self._is_misquoted(lines[at:end], cells, table):
                        break
                    if lines[at].strip(self._filler):
                        rows.append(cells)
                        numbers.append(first + at)
                    if (at := end) >= count:
                        break
            values += table.from_rows(rows, numbers)
            if at < count:
                # Only its first line is given up, so that one quote does not swallow good rows.
                values += self._without_quoting(lines[at], first + at, table)
                at += 1
                self._reread += sum(map(len, lines[at : start + reader.line_num]))
                if self._reread > 2 * MAX_ROW:
                    raise Unusable(f"from line {first} on, too many quotes are never closed")
        text.unread("".join(lines[at:]))
        return values

    def _is_misquoted(self, lines: list[str], cells: list[str], table: Table) -> bool:
        """Whether quotes that belong to the text have joined rows, or in TSV the cells of one."""
        if len(lines) > 1:
            if len(cells) != table.width:
                return lines[0].count(self._delimiter) + 1 >= table.width
            return hides_rows("".join(lines), cells, self._delimiter)
        return len(cells) < table.width and self._is_tsv_row(lines[0], table)

    def _is_tsv_row(self, line: str, table: Table) -> bool:
        return self._delimiter == "\t" and line.count("\t") + 1 == table.width

    def _without_quoting(self, line: str, number: int, table: Table) -> list[Any]:
        """Many programs never quote in TSV, so there a quote is text if the row is whole."""
        if self._is_tsv_row(line, table):
            return table.from_rows([line.rstrip("\r\n").split("\t")], [number])
        return [Bad(Failure("convert", _STRAY_QUOTE), number, line)]


class Tsv(Csv):
    delimiters = "\t,;|"


def _is_spaced(row: list[str]) -> bool:
    """Whether a space follows each delimiter, as in `name, price`."""
    return len(row) > 1 and all(cell.startswith(" ") and not cell.endswith(" ") for cell in row[1:])


def _sample(lines: list[str], delimiter: str, **options: Any) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines that have been read after each."""
    reader = csv.reader(lines, delimiter=delimiter, **options)
    numbered = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    return [row for row, _ in numbered], [end for _, end in numbered]
