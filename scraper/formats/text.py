"""Plain text: scalars, each followed by a line break."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

from scraper.formats.format import Entry, Format, utf8
from scraper.values.conversions import describe, to_text
from scraper.values.failures import Failure


class Text(Format):
    def encode(self, rows: Sequence[Any]) -> bytes:
        newline = self.dialect.newline
        return utf8("".join([newline if row is None else to_text(row) + newline for row in rows]))

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        for line in file:
            line.decode()  # UTF-8 must not be added to a file in another encoding.
            yield [], line


class Lines(Text):
    """Text in which a line is a row, so that it can be read back."""

    def encode(self, rows: Sequence[Any]) -> bytes:
        for row in rows:
            if type(row) is str and ("\n" in row or "\r" in row):
                cause = "a row of `lines` cannot hold a line break"
                raise Failure("convert", f"{cause}: {describe(row)}", cause=cause)
        return super().encode(rows)
