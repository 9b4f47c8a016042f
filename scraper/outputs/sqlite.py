"""A table in an SQLite database."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from operator import itemgetter
from typing import Any, NamedTuple

import orjson

from scraper.formats.format import Unusable
from scraper.formats.layout import OWN_TABLES, Layout, table_problem
from scraper.outputs import disk, paths, sqlite_times
from scraper.outputs.output import Output, Steps, changed_by_hand
from scraper.outputs.tables import LOCK_SECONDS, DatabaseTable, parsed, quoted
from scraper.values.clock import now
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    JSON,
    NEVER,
    SCALARS,
    TIME,
    Record,
    Type,
    non_null,
)

# Any other type is TEXT. A column without a type stores each value as it comes.
_COLUMN_TYPES: dict[Type, str] = {
    INT: "INTEGER",
    BOOL: "INTEGER",
    FLOAT: "REAL",
    DURATION: "REAL",
    JSON: "",
    NEVER: "",
}
# What a statement that compiled raises when the fault lies with one row.
_ROW_FAULTS = (
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_ERROR,
)


class _Column(NamedTuple):
    position: int
    name: str
    type: str
    not_null: bool
    default: str | None
    primary_key: int


def connect(path: str, lock_seconds: float = LOCK_SECONDS) -> sqlite3.Connection:
    is_new = not disk.size(path)
    database = sqlite3.connect(path, timeout=lock_seconds, isolation_level=None)
    if is_new:  # So that someone who looks at the rows does not hold up the run.
        database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = EXTRA")
    return database


class Table(DatabaseTable):
    _PLACEHOLDER, _NOW = "?", "strftime('%Y-%m-%dT%H:%M:%SZ')"
    _REJECTED_COLUMNS = 'at, "table", row, reason'

    _migrated: Layout | None = None

    @property
    def needs_migration(self) -> bool:
        return self._migrated is not self.layout

    def inspect(self, predecessor: Output | None) -> None:
        if problem := table_problem(self._table):
            raise Unusable(problem)
        paths.require_writable(self.place.real, in_place=False)
        if disk.size(self.place.real):
            with self._connection() as database:
                if not (isinstance(predecessor, Table) and predecessor._is_blank(database)):
                    self._check_columns(database)

    def verify(self) -> None:
        super().verify()
        paths.require_writable(self.place.real, in_place=False)
        if self.applied or disk.size(self.place.real):
            with self._connection() as database:
                self._check_progress(database)
                self._check_columns(database)

    def retract(self) -> None:
        if disk.size(self.place.real):
            with self._connection() as database:
                if self._is_blank(database):
                    database.execute(f"DROP TABLE {quoted(self._table)}")

    def migrate(self) -> None:
        layout = self.layout
        if self.needs_migration and layout.row.holds(TIME) and disk.size(self.place.real):
            with self._connection() as database:
                sqlite_times.migrate(database, self._table, layout.fields)
        self._migrated = layout

    def apply(self) -> Steps:
        self.migrate()
        lines = self.pending.splitlines()
        with self._connection() as database:
            faults: dict[int, str] = {}
            while not self._attempt(database, lines, faults):
                pass
        self.applied = self.committed
        return ()

    def create(self) -> None:
        self.migrate()
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            self._make_table(database)
            database.execute("COMMIT")

    def _sweep(self, keys: Sequence[bytes]) -> None:
        table, names = f"main.{self._sql_name()}", [quoted(name) for name in self.layout.unique]
        columns, written = ", ".join(names), f"{OWN_TABLES}written"
        rows = parsed(keys)
        key_type = Record({name: self.layout.fields[name] for name in self.layout.unique})
        if key_type.holds(TIME):
            rows = map(sqlite_times.lengthener(key_type), rows)
        self.create()
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            self._check_progress(database)
            # The keys are taken as the table has them, which may be in another type or case.
            select = f"SELECT {columns} FROM {table} WHERE"
            database.execute(f"CREATE TEMP TABLE {written} AS {select} false")
            database.executemany(
                f"INSERT INTO {written} {select} {' AND '.join(f'{n} IS ?' for n in names)}",
                map(self._picker(self.layout.unique), rows),
            )
            database.execute(f"CREATE INDEX temp.{written}_keys ON {written} ({columns})")
            same_key = " AND ".join(f"new.{name} IS old.{name}" for name in names)
            statement = self._sweep_statement(now().strftime("'%Y-%m-%dT%H:%M:%S.%fZ'"))
            database.execute(
                f"{statement} AND NOT EXISTS (SELECT 1 FROM {written} AS new WHERE {same_key})"
            )
            database.execute("COMMIT")

    def _connection(self) -> closing[sqlite3.Connection]:
        if self.applied and not disk.size(self.place.real):
            raise changed_by_hand("removed")
        return closing(connect(self.place.real))

    def _definition(self) -> str:
        columns = map(self._column_definition, self.layout.fields)
        return f"CREATE TABLE {quoted(self._table)} ({', '.join(columns)})"

    def _column_definition(self, name: str, is_strict: bool = False) -> str:
        type_ = _COLUMN_TYPES.get(non_null(self.layout.fields[name]), "TEXT")
        return f"{quoted(name)} {type_ or 'ANY' * is_strict}".rstrip()

    def _is_blank(self, database: sqlite3.Connection) -> bool:
        """Whether the table is just what a run without rows leaves."""
        return _schema(database, self._table) == ("table", self._definition()) and not (
            database.execute(f"SELECT 1 FROM {quoted(self._table)} LIMIT 1").fetchall()
        )

    def _exists(self, database: sqlite3.Connection, table: str | None = None) -> bool:
        return bool(_schema(database, table or self._table))

    def _check_columns(self, database: sqlite3.Connection) -> list[str]:
        """Gives the definitions of the columns that have to be added."""
        if not (schema := _schema(database, self._table)):
            return []
        if schema[0] != "table":
            raise Unusable(f"`{self._table}` is a {schema[0]}, not a table")
        listed = database.execute("SELECT * FROM pragma_table_info(?)", (self._table,))
        columns = [_Column(*column) for column in listed]
        keys = [column for column in columns if column.primary_key]
        has_row_id = len(keys) == 1 and not self._indexes(database, "pk")
        is_strict = "STRICT" in schema[1].rpartition(")")[2].upper()
        fields = {_folded(name): (name, type_) for name, type_ in self.layout.fields.items()}
        for column in columns:
            is_row_id = has_row_id and column.primary_key
            name, type_ = fields.pop(_folded(column.name), (column.name, None))
            if type_ is None:
                if column.not_null and column.default is None and not is_row_id:
                    raise Unusable(f"table `{self._table}` needs `{name}`, which the rows lack")
            elif non_null(type_) not in _COLUMN_TYPES and (
                is_row_id or (is_strict and column.type.upper() not in ("TEXT", "ANY"))
            ):
                raise Unusable(f"`{name}` is {type_}, but its column holds only {column.type}")
        self._require_addable(lacking := [name for name, _ in fields.values()])
        return [self._column_definition(name, is_strict) for name in lacking]

    def _indexes(self, database: sqlite3.Connection, origin: str = "%") -> list[list[bytes]]:
        names = "SELECT name FROM pragma_index_list(?) WHERE origin LIKE ? AND NOT partial"
        columns = "SELECT coalesce(name, '') FROM pragma_index_info(?) ORDER BY seqno"
        return [
            [_folded(column) for (column,) in database.execute(columns, index)]
            for index in database.execute(names, (self._table, origin)).fetchall()
        ]

    def _make_table(self, database: sqlite3.Connection) -> None:
        if not _schema(database, self._table):
            database.execute(self._definition())
        for column in self._check_columns(database):
            database.execute(f"ALTER TABLE {self._sql_name()} ADD COLUMN {column}")
        unique = set(map(_folded, self.layout.unique))
        if unique and not any(set(i[: len(unique)]) == unique for i in self._indexes(database)):
            # Not a UNIQUE index: that would tell nulls apart, and the table may hold repeats.
            name = quoted(f"{OWN_TABLES}{self._table}({', '.join(self.layout.unique)})")
            columns = ", ".join(map(quoted, self.layout.unique))
            database.execute(
                f"CREATE INDEX IF NOT EXISTS {name} ON {quoted(self._table)} ({columns})"
            )

    def _attempt(
        self, database: sqlite3.Connection, lines: Sequence[bytes], faults: dict[int, str]
    ) -> bool:
        """Write the batch. False if a row rolled it back, which is then among the `faults`."""
        database.execute("BEGIN IMMEDIATE")
        if self._check_progress(database) == self.committed:
            return True
        self._make_table(database)
        self._write_rows(database, lines, faults)
        if not database.in_transaction:
            return False
        rejected = self._record_batch(database, [(lines[at], faults[at]) for at in sorted(faults)])
        database.execute("COMMIT")
        self.rejected = rejected
        return True

    def _write_rows(
        self, database: sqlite3.Connection, lines: Sequence[bytes], faults: dict[int, str]
    ) -> None:
        """Insert or update the rows, and add to `faults` the index of each that is refused."""
        names, table = list(self.layout.fields), self._sql_name()
        columns, placeholders = ", ".join(map(quoted, names)), ", ".join("?" * len(names))
        changes = ", ".join(f"{quoted(name)} = ?" for name in names)
        same_key = " AND ".join(f"{quoted(name)} IS ?" for name in self.layout.unique)
        insert = f"INSERT INTO {table} ({columns}) VALUES ({placeholders})"
        update = f"UPDATE {table} SET {changes} WHERE {same_key}" if same_key else None
        # Compile both now, so that a fault of the table is not blamed on a row.
        for statement in filter(None, (insert, update)):
            database.executemany(statement, ())
        cursor, at = database.cursor(), 0
        rows = parsed(lines)
        if self.layout.row.holds(TIME):
            rows = map(sqlite_times.lengthener(self.layout.row), rows)
        remaining = enumerate(rows)
        values_of, key_of = self._picker(names), self._picker(self.layout.unique)

        def new_rows() -> Iterator[tuple[Any, ...]]:
            nonlocal at
            for at, row in remaining:
                if at not in faults:
                    values = values_of(row)
                    if not (update and cursor.execute(update, values + key_of(row)).rowcount):
                        yield values

        # A refused row leaves the earlier ones in place, unless the table has ON CONFLICT ROLLBACK.
        while database.in_transaction:
            try:
                database.executemany(insert, new_rows())
                return
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF not in _ROW_FAULTS:
                    raise
                faults[at] = str(error)

    def _picker(self, names: Sequence[str]) -> Callable[[Any], tuple[Any, ...]]:
        """From a row to the values of these columns."""
        if names and all(non_null(self.layout.fields[n]) in SCALARS for n in names):
            pick = itemgetter(*names)
            return pick if len(names) > 1 else lambda row: (pick(row),)
        return lambda row: tuple([_value(row[name]) for name in names])


def _value(value: Any) -> Any:
    return orjson.dumps(value).decode() if type(value) in (list, dict) else value


def _folded(name: str) -> bytes:
    """SQLite ignores the case of ASCII letters only."""
    return name.encode().lower()


def _schema(database: sqlite3.Connection, name: str) -> tuple[str, str] | None:
    query = "SELECT type, sql FROM sqlite_master WHERE lower(name) = lower(?) AND type != 'trigger'"
    return next(database.execute(query, (name,)), None)
