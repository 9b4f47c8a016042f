"""The rows of a sheet. Cells become text first, and so are read as those of a CSV file are."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, dropwhile, islice
from typing import IO, Any

from scraper.formats.format import Unusable
from scraper.formats.reading.conventions import Conventions
from scraper.formats.reading.headers import SAMPLE_ROWS, best_match, find_header, width
from scraper.formats.reading.reader import CHUNK_ROWS, Chunk
from scraper.formats.reading.tables import Table, TableReader
from scraper.formats.reading.workbook import Area, Sheet, Workbook, workbook

Numbered = tuple[int, list[str]]


class Xlsx(TableReader):
    unit = "row"
    is_slow = True

    def chunks(self, file: IO[bytes], position: Any) -> Iterator[Chunk]:
        # lxml corrupts memory if one thread carries on a parse that another began, and the caller
        # may ask for each chunk from a different thread. So all the parsing has one of its own.
        chunks = self._all_chunks(file)
        with ThreadPoolExecutor(1) as thread:
            while chunk := thread.submit(next, chunks, None).result():
                yield chunk

    def _all_chunks(self, file: IO[bytes]) -> Iterator[Chunk]:
        with workbook(file) as book:
            if first := self._choose(book):
                for sheet in book.continued(first):
                    yield from self._chunks_of(book, sheet)

    def _choose(self, book: Workbook) -> str | None:
        """The sheet that the spec names, or else the first of those that name the most fields."""
        if wanted := self.reading.sheet:
            if wanted not in book.sheets:
                names = ", ".join(map(repr, book.sheets))
                raise Unusable(f"it has no sheet {wanted!r}, only {names}")
            return wanted
        named = {}
        for sheet in book.sheets.values():
            if sheet.is_visible and (sample := list(islice(book.rows(sheet), SAMPLE_ROWS))):
                count, at = best_match([row for _, row in sample], self.reading.shape)
                named[sheet.name] = count, count > 0 and at + 1 < len(sample)
        first = max(named, key=named.__getitem__, default=next(iter(book.sheets), None))
        own = [sheet.name for sheet in book.continued(first or "")]
        if others := ", ".join(repr(name) for name in named if name not in own):
            self.log(f"reading the sheet {first!r}; `sheet` can choose {others}")
        return first

    def _chunks_of(self, book: Workbook, sheet: Sheet) -> Iterator[Chunk]:
        rows = dropwhile(lambda each: not width(each[1]), book.rows(sheet))
        if not (sample := list(islice(rows, SAMPLE_ROWS))):
            return
        merged = book.merged(sheet)
        conventions = Conventions(first_year=book.first_year)
        if self.reading.has_header:
            table, last = self._header(sample, merged, conventions)
        else:
            table, last = self.table([], conventions), 0
        inside = [area._replace(columns=_named(area.columns, table.header)) for area in merged]
        body = _filled((each for each in chain(sample, rows) if each[0] > last), inside)
        while some := list(islice(body, CHUNK_ROWS)):
            cells = [_fitted(row, table.width) for _, row in some]
            yield Chunk(None, table.from_rows(cells, [number for number, _ in some]))

    def _header(
        self, sample: list[Numbered], merged: list[Area], conventions: Conventions
    ) -> tuple[Table, int]:
        """The table under the header, and the number of the header's last row."""
        # A title that is merged across the table must not look like a row of names.
        downwards = [area._replace(columns=area.columns[:1]) for area in merged]
        top = _with_gaps(_filled(sample, downwards))
        at = find_header([row for _, row in top], self.reading.shape)
        self.mention_title([row for _, row in top[:at]])
        number, header = top[at][0], top[at][1][: width(top[at][1])]
        table = self.table(header, conventions)
        self.mention_nulls(table)
        last = max((a.bottom for a in merged if a.top <= number <= a.bottom), default=number)
        return table, last


def _named(columns: range, header: list[str]) -> range:
    """The columns, less those at the end that the header has no name for."""
    return columns[: max(width(header[columns.start : columns.stop]), 1)]


def _filled(rows: Iterable[Numbered], areas: list[Area]) -> Iterator[Numbered]:
    """The rows, with the value of each merged area in all of its cells."""
    coming = sorted(areas, key=lambda area: -area.top)
    current: list[tuple[Area, str]] = []
    for number, row in rows:
        while coming and coming[-1].top <= number:
            area = coming.pop()
            if area.top == number and area.columns[0] < len(row):
                current.append((area, row[area.columns[0]]))
        if current := [each for each in current if each[0].bottom >= number]:
            row = row + [""] * (max(area.columns.stop for area, _ in current) - len(row))
            for area, value in current:
                row[area.columns.start : area.columns.stop] = [value] * len(area.columns)
        yield number, row


def _with_gaps(rows: Iterable[Numbered]) -> list[Numbered]:
    """The rows at one width, with an empty row for each gap, since a gap may follow a title."""
    spaced: list[Numbered] = []
    for number, row in rows:
        if spaced and spaced[-1][0] + 1 < number:
            spaced.append((number - 1, []))
        spaced.append((number, row))
    cells = max(len(row) for _, row in spaced)
    return [(number, _fitted(row, cells)) for number, row in spaced]


def _fitted(row: list[str], cells: int) -> list[str]:
    return row if len(row) == cells else row[: max(cells, width(row))] + [""] * (cells - len(row))
