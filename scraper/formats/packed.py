"""The base of xlsx and Parquet, whose rows are spooled as JSON Lines until the file is built."""

from collections.abc import Iterator, Sequence
from io import BufferedReader
from typing import IO, Any, cast

from scraper.formats.format import Dialect, Entry, Unusable
from scraper.formats.jsons import JsonLines, as_lines
from scraper.formats.reading.reader import Bad, Reading
from scraper.values.types import JSON, NEVER, NULL, Record, Type
from scraper.values.zones import zone_named


class Packed(JsonLines):
    def encode(self, rows: Sequence[Any]) -> bytearray:
        return as_lines(rows)

    def _dialect_with(self, columns: list[str]) -> Dialect:
        """The dialect of a file that has these columns, or `Unusable` if the rows have others."""
        if not self._can_take(columns):
            wanted = self.dialect.columns
            raise Unusable(
                f"it has the columns {', '.join(columns)}, but the rows {', '.join(wanted)}"
            )
        return Dialect(tuple(columns))

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        layout, zone = self.layout, zone_named(self.layout.zone or "UTC")
        # The rows are written again, so a cell such as `N/A` must not be taken for null.
        shape = Record({name: layout.fields[name] for name in self.dialect.columns})
        reading = Reading(layout.format, _readable(shape), zone=zone, is_plain=True)
        nulls = dict.fromkeys(self.lacking)
        for chunk in reading.reader(lambda _: None).chunks(cast(BufferedReader, file), None):
            for row in chunk.rows:
                if isinstance(row, Bad):
                    raise Unusable(f"its row {row.number} does not fit: {row.failure.message}")
                yield from self.spooled([bytes(self.encode([row | nulls]))])


def _readable(type_: Type) -> Type:
    return JSON if type_ in (NEVER, NULL) else type_.map_parts(_readable)
