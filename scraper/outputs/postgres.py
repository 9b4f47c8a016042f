"""A table in a PostgreSQL database."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import orjson
import psycopg
from psycopg import errors

from scraper.formats.format import Unusable
from scraper.formats.jsons import as_array
from scraper.outputs.address import DatabaseUrl
from scraper.outputs.output import Output, State, Steps
from scraper.outputs.postgres_connection import (
    LOCAL_SETTINGS,
    Connection,
    Unreachable,
    cause_of,
    connect,
)
from scraper.outputs.postgres_index import drop_btree, ensure_index
from scraper.outputs.tables import DatabaseTable, quoted
from scraper.outputs.unique import key_maker
from scraper.values.stored import decoder, encoder
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    NEVER,
    SECRET,
    STR,
    TIME,
    Type,
    non_null,
)

RECONNECT_SECONDS = 30
_COLUMN_TYPES: dict[Type, str] = {
    STR: "text",
    INT: "bigint",
    FLOAT: "double precision",
    BOOL: "boolean",
    TIME: "timestamptz",
    DURATION: "double precision",
    NEVER: "text",
}
_ROW_FAULTS = (
    errors.DataError,
    errors.IntegrityError,
    errors.RaiseException,
    errors.ProgramLimitExceeded,
)
# One writer at a time, so a resumed run also waits for the last commit of the one that was killed.
_LOCK_WRITERS = (
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE; "
    "SELECT pg_advisory_xact_lock(hashtext('scraper'))"
)
# A domain inherits the default of the domain that it is based on, but does not show its NOT NULL.
_COLUMNS = """
    WITH RECURSIVE never_null AS (
        SELECT oid FROM pg_type WHERE typnotnull
        UNION SELECT pg_type.oid FROM pg_type JOIN never_null ON typbasetype = never_null.oid)
    SELECT attname, format_type(atttypid, atttypmod),
        (attnotnull OR atttypid IN (TABLE never_null))
            AND NOT atthasdef AND typdefault IS NULL AND attidentity = '',
        attgenerated != '' OR attidentity = 'a'
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped"""


class _Column(NamedTuple):
    type: str
    is_needed: bool  # NOT NULL, and without a default
    is_generated: bool


def sql_name(table: str, sibling: str | None = None) -> str:
    """`table` or `schema.table` as SQL has it, or else another table of that schema."""
    *schema, own = table.split(".", 1)
    return ".".join(map(quoted, [*schema, sibling or own]))


class Table(DatabaseTable):
    _PLACEHOLDER, _NOW = "$", "now()"
    _REJECTED_COLUMNS = 'at timestamptz, "table" text, "row" text, reason text'

    name: DatabaseUrl
    _database: Connection | None = None

    def state(self) -> State:
        return super().state() | {"url": encoder(SECRET)(self.name.url)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.name = DatabaseUrl(decoder(SECRET)(state["url"]))

    def inspect(self, predecessor: Output | None) -> None:
        with self._own_connection() as database:
            self._check_columns(database)

    def verify(self) -> None:
        super().verify()
        with self._own_connection() as database:
            self._check_progress(database)
            self._check_columns(database)

    def create(self) -> None:
        with self._own_connection() as database:
            self._make_table(database)

    def publish(self) -> Steps:
        self._disconnect()
        return super().publish()

    def apply(self) -> Steps:
        """A batch is safe to send again, so this retries while the server restarts."""
        give_up = time.monotonic() + RECONNECT_SECONDS
        while True:
            try:
                self._database = self._database or connect(self.name, self.context.vault)
                with self._transaction(self._database):
                    rejected = self._apply(self._database)
                break
            except Unusable as error:
                self._disconnect()
                if not isinstance(error, Unreachable) or time.monotonic() > give_up:
                    raise
                time.sleep(0.2)
        self.applied, self.rejected = self.committed, rejected
        return ()

    def _sweep(self, keys: Sequence[bytes]) -> None:
        groups, statement = self._by_comparison(keys), self._sweep_statement("now()")
        with self._own_connection() as database:
            self._check_progress(database)
            self._make_table(database)
            for number, same_key in enumerate(groups, 1):
                recordset = self._recordset(database, self.layout.unique, number)
                statement += f" AND NOT EXISTS (SELECT FROM {recordset} WHERE {same_key})"
            # The planner expects 100 keys, however many there are, and may compare all with all.
            database.execute("SET LOCAL enable_nestloop = off; SET LOCAL jit = off")
            database.execute(statement, [as_array(g.values()).decode() for g in groups.values()])

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextmanager
    def _own_connection(self) -> Iterator[Connection]:
        with (
            closing(connect(self.name, self.context.vault)) as database,
            self._transaction(database),
        ):
            yield database

    @contextmanager
    def _transaction(self, database: Connection) -> Iterator[None]:
        try:
            with database.transaction():
                database.execute(f"{LOCAL_SETTINGS}; {_LOCK_WRITERS}")
                yield
        except psycopg.Error as error:
            is_transient = database.broken or isinstance(error, errors.DeadlockDetected)
            raise (Unreachable if is_transient else Unusable)(cause_of(error)) from None

    def _sql_name(self, table: str | None = None) -> str:
        return sql_name(self._table, table)

    def _exists(self, database: Connection, table: str | None = None) -> bool:
        found = database.execute("SELECT to_regclass($1)", [self._sql_name(table)])
        return found.fetchall() != [(None,)]

    def _check_columns(self, database: Connection) -> dict[str, _Column]:
        """Gives the table's columns, or none if it is missing."""
        rows = database.execute(_COLUMNS, [self._sql_name()])
        columns = {name: _Column(*traits) for name, *traits in rows}
        if not (columns or self._exists(database)):
            return {}
        fields = self.layout.fields
        self._require_addable([name for name in fields if name not in columns])
        for name, column in columns.items():
            if column.is_needed and name not in fields:
                raise Unusable(f"table `{self._table}` needs `{name}`, which the rows lack")
            if column.is_generated and name in fields:
                raise Unusable(
                    f"table `{self._table}` generates `{name}`, so the rows cannot have it"
                )
        return columns

    def _recordset(self, database: Connection, names: Iterable[str], number: int = 1) -> str:
        """The rows in a parameter as a table. Each value is read as the type of its column."""
        columns = self._check_columns(database)
        types = ", ".join(f"{quoted(name)} {columns[name].type}" for name in names)
        return f"json_to_recordset(${number}::json) AS new ({types})"

    def _make_table(self, database: Connection) -> None:
        columns = {
            name: f"{quoted(name)} {_COLUMN_TYPES.get(non_null(type_), 'jsonb')}"
            for name, type_ in self.layout.fields.items()
        }
        self._ensure(database, ", ".join(columns.values()))
        present = self._check_columns(database)
        for column in (columns[name] for name in columns if name not in present):
            database.execute(f"ALTER TABLE {self._sql_name()} ADD COLUMN {column}")
        if self.layout.unique:
            ensure_index(database, self._sql_name(), self.layout.unique)

    def _apply(self, database: Connection) -> int:
        """Gives the number of this run's rows that have been rejected."""
        if self._check_progress(database) == self.committed:
            return self.rejected
        self._make_table(database)
        recordset, lines = self._recordset(database, self.layout.fields), self.pending.splitlines()
        return self._record_batch(database, list(self._write_or_split(database, recordset, lines)))

    def _write_or_split(
        self, database: Connection, recordset: str, lines: Sequence[bytes]
    ) -> Iterator[tuple[bytes, str]]:
        """Write rows together, and halve them until each one that is refused stands alone."""
        try:
            with database.transaction():
                self._write(database, recordset, lines)
            return
        except _ROW_FAULTS as error:
            reason, is_too_long = cause_of(error), isinstance(error, errors.ProgramLimitExceeded)
        if half := len(lines) // 2:
            yield from self._write_or_split(database, recordset, lines[:half])
            yield from self._write_or_split(database, recordset, lines[half:])
        elif not (
            is_too_long and self.layout.unique and self._write_long_key(database, recordset, lines)
        ):
            yield lines[0], reason

    def _write_long_key(self, database: Connection, recordset: str, lines: Sequence[bytes]) -> bool:
        """Write a row and index the table anew, or change nothing if our index is not the cause."""
        with suppress(*_ROW_FAULTS, errors.InsufficientPrivilege), database.transaction():
            drop_btree(database, self._sql_name(), self.layout.unique)
            self._write(database, recordset, lines)
            ensure_index(database, self._sql_name(), self.layout.unique)
            return True
        return False

    def _write(self, database: Connection, recordset: str, lines: Sequence[bytes]) -> None:
        table, names = self._sql_name(), [quoted(name) for name in self.layout.fields]
        insert = (
            f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(names)} FROM {recordset}"
        )
        if not self.layout.unique:
            database.execute(insert, [as_array(lines).decode()])
            return
        changes = ", ".join(f"{name} = new.{name}" for name in names)
        for same_key, rows in self._by_comparison(lines).items():
            update = f"UPDATE {table} AS old SET {changes} FROM {recordset} WHERE {same_key}"
            absent = f"NOT EXISTS (SELECT FROM {table} AS old WHERE {same_key})"
            for statement in (update, f"{insert} WHERE {absent}"):
                database.execute(statement, [as_array(rows.values()).decode()])

    def _by_comparison(self, lines: Sequence[bytes]) -> dict[str, dict[str, bytes]]:
        """The last row with each key, grouped by the condition that finds its older version.

        The condition depends on which parts of the key are null. `IS NOT DISTINCT FROM` would
        cover all cases, but uses no index.
        """
        groups: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        key_of = key_maker(self.layout)
        for line in lines:
            row = orjson.loads(line)
            same_key = " AND ".join(
                f"old.{quoted(name)} "
                + ("IS NULL" if row[name] is None else f"= new.{quoted(name)}")
                for name in self.layout.unique
            )
            groups[same_key][key_of([row[name] for name in self.layout.unique])] = line
        return groups
