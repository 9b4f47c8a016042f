"""Plain text, one scalar a line."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

from scraper.formats.format import Entry, Format, utf8
from scraper.values.conversions import to_text


class Text(Format):
    def encode(self, rows: Sequence[Any]) -> bytes:
        newline = self.dialect.newline
        return utf8("".join([newline if row is None else to_text(row) + newline for row in rows]))

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        for line in file:
            line.decode()  # UTF-8 must not be added to a file in another encoding.
            yield [], line
