"""A connection to either database, so that each query is written once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from scraper.store import tables
from scraper.values.failures import StorageError

Row = Sequence[Any]


class Unavailable(StorageError):
    """The database cannot be reached, but may well be back in a moment."""


class WouldWait(Exception):
    """The database is busy, or on another machine."""


class Connection:
    """A connection to SQLite or PostgreSQL. Each method may raise `StorageError` or `Damaged`.

    Queries take `?`. They name a table right after FROM, JOIN, INTO or UPDATE, which is where
    PostgreSQL's connection puts the schema.
    """

    # Seconds since the epoch, by the database's clock, which is the one that all workers share.
    NOW: ClassVar[str]
    # A table whose column `value` has the items of the JSON list in the text column `{}`.
    JSON_ITEMS: ClassVar[str]
    TYPES: ClassVar[dict[str, str]]  # the SQL type for each column type in `tables`

    def all(self, query: str, *parameters: object) -> list[Any]:
        raise NotImplementedError

    def many(self, query: str, rows: Iterable[Row]) -> None:
        raise NotImplementedError

    def put(self, table: str, rows: Iterable[Row]) -> None:
        """Insert whole rows, in place of any with the same keys."""
        raise NotImplementedError

    def delete(self, table: str, column: str, numbers: list[int]) -> None:
        raise NotImplementedError

    def create(self, wanted: dict[str, tables.Table]) -> None:
        for name, table in wanted.items():
            self.all(f"CREATE TABLE {name} {self._definition(table)}")
            for index in tables.INDEXES.get(name, ()):
                self.all(f"CREATE INDEX {index}")

    def _definition(self, table: tables.Table) -> str:
        columns = ", ".join(f'"{name}" {self.TYPES[kind]}' for name, kind in table.columns.items())
        return f"({columns}, PRIMARY KEY ({', '.join(table.key)}))"

    def has_table(self, name: str) -> bool:
        raise NotImplementedError

    def begin(self) -> None:
        raise NotImplementedError

    def begin_exclusive(self) -> None:
        """Begin a transaction that waits for, and holds off, all others that begin this way."""
        raise NotImplementedError

    def begin_nowait(self) -> None:
        """Like `begin_exclusive`, but raise `WouldWait` if anything in it might block."""
        raise WouldWait

    def close(self) -> None:
        raise NotImplementedError

    @contextmanager
    def exclusive(self, at_once: bool = False) -> Iterator[None]:
        (self.begin_nowait if at_once else self.begin_exclusive)()
        try:
            yield
            self.all("COMMIT")
        except BaseException:
            with suppress(StorageError):
                self.all("ROLLBACK")
            raise
