"""Formats whose rows are no run of bytes. They wait as JSON Lines, and are packed at the end."""

from collections.abc import Iterable, Iterator, Sequence
from io import BufferedReader
from itertools import repeat
from typing import IO, Any, cast

import orjson

from scraper.formats.format import Dialect, Entry, Unfit
from scraper.formats.jsons import JsonLines, as_lines
from scraper.formats.reading.reader import Bad, Reading
from scraper.values.types import JSON, NEVER, NULL, Type
from scraper.values.zones import zone_named


class Packed(JsonLines):
    def encode(self, rows: Sequence[Any]) -> bytearray:
        return as_lines(rows)

    def sniff(self, file: IO[bytes]) -> Dialect:
        if sorted(columns := self._columns_of(file)) != sorted(wanted := self.dialect.columns):
            raise Unfit(
                f"it has the columns {', '.join(columns)}, but the rows {', '.join(wanted)}"
            )
        return Dialect(tuple(columns))

    def _columns_of(self, file: IO[bytes]) -> list[str]:
        """Raises `Unfit` if the file holds something that building it anew would lose."""
        raise NotImplementedError

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        layout, zone = self.layout, zone_named(self.layout.zone or "UTC")
        # The rows are written again, so a cell such as `N/A` must not be taken for null.
        reading = Reading(layout.format, _readable(layout.row), zone=zone, is_plain=True)
        for chunk in reading.reader(lambda _: None).chunks(cast(BufferedReader, file), None):
            for row in chunk.rows:
                if isinstance(row, Bad):
                    raise Unfit(f"its row {row.number} does not fit: {row.failure.message}")
                yield from self.spooled([bytes(self.encode([row]))])

    def spooled(self, spool: Iterable[bytes]) -> Iterator[Entry]:
        if not self.layout.unique:
            return zip(repeat([]), spool)
        return ((self._key_values(orjson.loads(line), "row", 0), line) for line in spool)


def _readable(type_: Type) -> Type:
    return JSON if type_ in (NEVER, NULL) else type_.map_parts(_readable)
