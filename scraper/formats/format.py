"""The interface of a format that rows are written in. Crash safety is in `scraper.outputs`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from importlib import import_module
from typing import IO, Any, NamedTuple

from scraper.formats.layout import Layout
from scraper.values.failures import Failure

BOM = "\ufeff"

# The values of a row's `unique` columns, and the row's bytes as a file has them.
Entry = tuple[list[Any], bytes]


class Unusable(Exception):
    """A file or a table is not what the job needs. The message is the cause, without its name."""


class Dialect(NamedTuple):
    """How one file is written, which the rows added to it must follow."""

    columns: tuple[str, ...]
    head: str = ""  # all that precedes the first row
    newline: str = "\n"
    delimiter: str = ","
    decimal: str = "."


class Format:
    """Turns rows into bytes. One instance serves every file of a layout and dialect.

    A format that grows needs `encode` and `entries`; any other also `spooled` and `build`.
    """

    def __init__(self, layout: Layout, dialect: Dialect | None = None) -> None:
        self.layout = layout
        self.dialect = dialect or Dialect(tuple(layout.fields))

    def encode(self, rows: Sequence[Any]) -> bytes | bytearray:
        """Rows as they are added to a growing file or to a spool."""
        raise NotImplementedError

    def sniff(self, file: IO[bytes]) -> Dialect:
        """The dialect of an existing file, or `Unusable`. It may lack columns that can be added."""
        crlf = file.readline().endswith(b"\r\n")
        return self.dialect._replace(newline="\r\n" if crlf else "\n")

    def entries(self, file: IO[bytes]) -> Iterator[Entry]:
        """The rows of a finished file in this dialect, or `Unusable`."""
        raise NotImplementedError

    def spooled(self, spool: IO[bytes]) -> Iterator[Entry]:
        """The rows of a spool, which holds what `encode` gave."""
        return self.entries(spool)

    @property
    def lacking(self) -> tuple[str, ...]:
        """The fields for which this dialect has no column."""
        return tuple(name for name in self.layout.fields if name not in self.dialect.columns)

    def _can_take(self, columns: Sequence[str]) -> bool:
        """Whether a file with these columns can take the rows, if need be with more columns."""
        fields, distinct = self.layout.fields.keys(), set(columns)
        is_part = 0 < len(columns) == len(distinct) and distinct <= fields
        return is_part and all(map(self.layout.may_add, fields - distinct))

    def widened(self) -> Dialect:
        """This dialect with the lacking columns at its end."""
        return self.dialect._replace(columns=self.dialect.columns + self.lacking)

    def widen(self, row: bytes) -> bytes:
        """The row of an entry, in the widened dialect."""
        return row

    def fill(self, row: bytes, name: str, text: str) -> bytes:
        """The row of an entry, with a text in one column if that was null."""
        raise NotImplementedError

    def build(self, rows: Iterable[bytes], file: IO[bytes]) -> None:
        """Write a whole file from the rows of entries."""
        file.write(self.dialect.head.encode())
        file.writelines(rows)


def implementation(layout: Layout) -> Any:
    module, name = layout.traits.code.split(":")
    return getattr(import_module(f"scraper.{module}"), name)


def format_for(layout: Layout, dialect: Dialect | None = None) -> Format:
    return _shared_format(layout, dialect, tuple(layout.fields))


@lru_cache(maxsize=256)
def _shared_format(layout: Layout, dialect: Dialect | None, order: tuple[str, ...]) -> Format:
    # `order` is here for the cache alone: layouts are equal whatever the order of their fields.
    format: Format = implementation(layout)(layout, dialect)
    return format


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise Failure("convert", f"text cannot be written as UTF-8: {error.reason}") from None
