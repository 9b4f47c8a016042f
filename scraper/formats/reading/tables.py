"""Rows of cells under a header, as records or maps."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from scraper.formats.reading.cells import Cells, Column
from scraper.formats.reading.conventions import CellContext, Conventions, Number, Uncomputed
from scraper.formats.reading.evidence import Stage
from scraper.formats.reading.headers import Row, columns_for, is_optional, remark_on_nulls, width
from scraper.formats.reading.reader import Bad, Reader
from scraper.formats.reading.text import checked
from scraper.values.columns import record_maker
from scraper.values.failures import Failure
from scraper.values.types import STR, MapOf, Record, Shape

_KINDS = {"number": Number, "uncomputed": Uncomputed}


class Table:
    """Converts the rows under one header."""

    def __init__(self, header: Row, shape: Shape, context: CellContext, named_by: str) -> None:
        self._named_by = named_by
        header = list(map(str, header))
        self.header, self.width, self._context = header, len(header), context
        header = header[: width(header)]
        if not isinstance(shape, Record):
            header = [name.strip() or f"column {at}" for at, name in enumerate(header, 1)]
            shape = Record(dict.fromkeys(header, shape.item if isinstance(shape, MapOf) else STR))
            checked("".join(header))
        self._named = len(header)
        self._fields = [
            (name, at, Cells(name, field, context))
            for (name, at), field in zip(
                columns_for(header, shape).items(), shape.parts, strict=True
            )
        ]
        optional = {at for name, at, *_ in self._fields if is_optional(shape.fields[name])}
        self._least = max((at + 1 for at in range(self._named) if at not in optional), default=0)
        self._records = record_maker(shape.fields)

    def from_columns(self, column: Callable[[int], Column], count: int) -> list[Any] | None:
        """The values of rows that all have the header's width, unless one of them is bad."""
        if any("".join(column(at)).strip() for at in range(self._named, self.width)):
            return None
        with suppress(Failure):
            return self._records(
                *(
                    [None] * count if at is None else cells.read_all(column(at))
                    for _, at, cells in self._fields
                )
            )
        return None

    def from_rows(self, rows: Sequence[Row], numbers: Sequence[int]) -> list[Any]:
        if set(map(len, rows)) == {self.width}:
            columns = list(zip(*rows, strict=True))
            with suppress(Failure):
                checked("".join(map("".join, columns)))
                if values := self.from_columns(columns.__getitem__, len(rows)):
                    return values
        if self._context.evidence.stage is Stage.SO_FAR:
            list(map(self._value_or_bad, rows, numbers))  # Let later rows settle earlier ones.
        return list(map(self._value_or_bad, rows, numbers))

    def _value_or_bad(self, cells: Row, number: int) -> Any:
        try:
            return self.value(cells)
        except Failure as failure:
            kinds = {
                name: [at for at, cell in enumerate(cells) if type(cell) is kind]
                for name, kind in _KINDS.items()
            }
            raw = [self.header, self._context.conventions, cells, kinds]
            return Bad(failure.with_traceback(None), number, raw)

    def value(self, cells: Row) -> dict[str, Any]:
        checked("".join(cells))
        if len(cells) < self._least or width(cells) > self._named:
            cause = f"{'fewer' if len(cells) < self._least else 'more'} cells than {self._named_by}"
            message = f"the row has {cause}: {len(cells)}, not {self._named}"
            raise Failure("convert", message, cause=f"the row has {cause}")
        record = {}
        for name, at, column in self._fields:
            try:
                record[name] = None if at is None or at >= len(cells) else column.read(cells[at])
            except Failure as failure:
                message, cause = f"`{name}`: {failure.message}", f"`{name}`: {failure.cause}"
                raise Failure(failure.kind, message, cause=cause) from None
        return record


class TableReader(Reader):
    def row(self, raw: Any) -> Any:
        """Convert a failed row again. `raw` has its header, and says which cells were not text."""
        header, conventions, cells, *kinds = raw
        for name, places in kinds[0].items() if kinds else ():
            for at in places:
                cells[at] = _KINDS[name](cells[at])
        return self.table(header, Conventions(*conventions)).value(cells)

    def table(self, header: Row, conventions: Conventions) -> Table:
        shape, context = self.reading.shape, self.cell_context(conventions)
        if self.reading.has_header:
            return Table(header, shape, context, "the header")
        assert isinstance(shape, Record)
        return Table(list(shape.fields), shape, context, "`as` has fields")

    def mention_nulls(self, table: Table) -> None:
        if remark := remark_on_nulls(table.header, self.reading.shape):
            self.log(remark)

    def mention_title(self, rows: Sequence[Row]) -> None:
        if above := [row for row in rows if width(row)]:
            count = f"{len(above)} row{'s' * (len(above) > 1)}"
            self.log(f"left out {count} above the header, from {' '.join(above[0]).strip()[:60]!r}")
