"""A table in a PostgreSQL database."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import orjson
import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from scraper.formats.address import Address
from scraper.formats.format import Unfit
from scraper.formats.jsons import as_array
from scraper.formats.output import Output, State, Steps
from scraper.formats.tables import BATCHES, LOCK_SECONDS, REJECTED, DatabaseTable, quoted
from scraper.formats.unique import key_maker
from scraper.values.secrets import MASK, Vault
from scraper.values.stored import decoder, encoder
from scraper.values.types import BOOL, FLOAT, INT, NEVER, SECRET, STR, TIME, Type, non_null

Connection = psycopg.Connection[Any]

RECONNECT_SECONDS = 30
_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "application_name": "scraper"}
_COLUMN_TYPES: dict[Type, str] = {
    STR: "text",
    INT: "bigint",
    FLOAT: "double precision",
    BOOL: "boolean",
    TIME: "timestamptz",
    NEVER: "text",
}
_ROW_FAULTS = (
    errors.DataError,
    errors.IntegrityError,
    errors.RaiseException,
    errors.ProgramLimitExceeded,
)
# Writers take turns. So a resumed run also waits for the last commit of the one that was killed.
_TAKE_TURNS = "SELECT pg_advisory_xact_lock(hashtext('scraper'))"
_COLUMNS = """
    SELECT attname, attnotnull AND NOT atthasdef AND attidentity = '' FROM pg_attribute
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''"""
_INDEXED = """
    SELECT 1 FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE indrelid = to_regclass($1) AND attname = ANY($2)"""


class Unreachable(Unfit):
    """The server cannot be reached, for now."""


def connect(address: Address, vault: Vault) -> Connection:
    """A connection that commits each statement, and takes parameters as `$1`."""
    try:
        given = conninfo_to_dict(vault.reveal(address.url))
    except KeyError as error:
        raise Unfit(f"its URL needs the variable {error}, which `env` no longer lists") from None
    except (psycopg.Error, ValueError):
        raise Unfit("that is not a URL such as postgresql://user:password@host/name") from None
    try:
        options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        database = psycopg.connect(**options, autocommit=True, cursor_factory=psycopg.RawCursor)
        database.execute(f"SET timezone = 'UTC'; SET lock_timeout = '{LOCK_SECONDS}s'")
    except (psycopg.Error, ValueError) as error:
        cause = str(error).partition("\n")[0]
        # libpq quotes parts of the URL, and those of a mistyped one may be parts of a password.
        if address.url.parts != (address,):
            cause = re.sub(
                r"\".*\"|'.*'|\(.*\)|(?<=port )\d+", MASK, cause.rpartition("failed: ")[2]
            )
        raise Unreachable(f"cannot connect: {vault.mask(cause)}") from None
    return database


def cause_of(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]


class Table(DatabaseTable):
    name: Address
    _database: Connection | None = None

    def state(self) -> State:
        return super().state() | {"url": encoder(SECRET)(self.name.url)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.name = Address(decoder(SECRET)(state["url"]))

    def inspect(self, forerunner: Output | None) -> None:
        with self._visit() as database:
            self._check_columns(database)

    def verify(self) -> None:
        with self._visit() as database:
            self._check_progress(database)
            self._check_columns(database)

    def create(self) -> None:
        with self._visit() as database:
            self._make_table(database)

    def publish(self) -> Steps:
        self._disconnect()
        if not self.committed:
            self.create()
        return ()

    def apply(self) -> Steps:
        """A batch is safe to send again, so a restart of the server is waited out."""
        give_up = time.monotonic() + RECONNECT_SECONDS
        while True:
            try:
                self._database = self._database or connect(self.name, self.context.vault)
                with self._turn(self._database):
                    rejected = self._apply(self._database)
                break
            except Unfit as error:
                self._disconnect()
                if not isinstance(error, Unreachable) or time.monotonic() > give_up:
                    raise
                time.sleep(0.2)
        self.applied, self.rejected = self.committed, rejected
        return ()

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextmanager
    def _visit(self) -> Iterator[Connection]:
        with closing(connect(self.name, self.context.vault)) as database, self._turn(database):
            yield database

    @contextmanager
    def _turn(self, database: Connection) -> Iterator[None]:
        try:
            with database.transaction():
                database.execute(
                    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE;"
                    f"SET LOCAL synchronous_commit = on; {_TAKE_TURNS}"
                )
                yield
        except psycopg.Error as error:
            may_pass = database.broken or isinstance(error, errors.DeadlockDetected)
            raise (Unreachable if may_pass else Unfit)(cause_of(error)) from None

    def _beside(self, table: str | None = None) -> str:
        """The quoted name of this table, or of another in its schema."""
        *schema, own = self._table.split(".", 1)
        return ".".join(map(quoted, [*schema, table or own]))

    def _check_progress(self, database: Connection) -> int:
        mark = None
        if _exists(database, batches := self._beside(BATCHES)):
            query = f"SELECT rows, rejected FROM {batches} WHERE run = $1 AND output = $2"
            mark = database.execute(query, (self.context.token, self.key)).fetchone()
        return self._accept_progress(mark, _exists(database, self._beside()))

    def _check_columns(self, database: Connection) -> None:
        columns = dict(database.execute(_COLUMNS, [self._beside()]).fetchall())
        fields = self.layout.fields
        if columns and (missing := ", ".join(f"`{n}`" for n in fields if n not in columns)):
            raise Unfit(f"table `{self._table}` has no column for {missing}")
        for name, is_needed in columns.items():
            if is_needed and name not in fields:
                raise Unfit(f"table `{self._table}` needs `{name}`, which the rows lack")

    def _make_table(self, database: Connection) -> None:
        table, unique = self._beside(), self.layout.unique
        columns = (
            f"{quoted(name)} {_COLUMN_TYPES.get(non_null(type_), 'jsonb')}"
            for name, type_ in self.layout.fields.items()
        )
        _ensure(database, table, ", ".join(columns))
        if unique and not database.execute(_INDEXED, [table, list(unique)]).fetchone():
            with suppress(errors.InsufficientPrivilege), database.transaction():
                database.execute(f"CREATE INDEX ON {table} ({', '.join(map(quoted, unique))})")

    def _apply(self, database: Connection) -> int:
        """Gives the number of this run's rows that have been rejected."""
        if self._check_progress(database) == self.committed:
            return self.rejected
        self._make_table(database)
        if faults := list(self._write_or_split(database, self.pending.splitlines())):
            rejects = self._beside(REJECTED)
            _ensure(database, rejects, 'at timestamptz, "table" text, "row" text, reason text')
            database.cursor().executemany(
                f"INSERT INTO {rejects} VALUES (now(), $1, $2, $3)",
                [(self._table, line.decode(), reason) for line, reason in faults],
            )
        batches, rejected = self._beside(BATCHES), self.rejected + len(faults)
        columns = "run text, output text, rows bigint, rejected bigint, PRIMARY KEY (run, output)"
        _ensure(database, batches, columns)
        database.execute(
            f"INSERT INTO {batches} VALUES ($1, $2, $3, $4) "
            "ON CONFLICT (run, output) DO UPDATE SET rows = $3, rejected = $4",
            (self.context.token, self.key, self.committed, rejected),
        )
        return rejected

    def _write_or_split(
        self, database: Connection, lines: Sequence[bytes]
    ) -> Iterator[tuple[bytes, str]]:
        """Write rows together, and halve them until each one that is refused stands alone."""
        try:
            with database.transaction():
                self._write(database, lines)
            return
        except _ROW_FAULTS as error:
            reason = cause_of(error)
        if half := len(lines) // 2:
            yield from self._write_or_split(database, lines[:half])
            yield from self._write_or_split(database, lines[half:])
        else:
            yield lines[0], reason

    def _write(self, database: Connection, lines: Sequence[bytes]) -> None:
        table, names = self._beside(), [quoted(name) for name in self.layout.fields]
        # The server reads each value as the type of its column, whatever that is.
        given = f"json_populate_recordset(NULL::{table}, $1::json) AS new"
        insert = f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(names)} FROM {given}"
        if not self.layout.unique:
            database.execute(insert, [as_array(lines).decode()])
            return
        changes = ", ".join(f"{name} = new.{name}" for name in names)
        for same_key, rows in self._by_comparison(lines).items():
            update = f"UPDATE {table} AS old SET {changes} FROM {given} WHERE {same_key}"
            absent = f"NOT EXISTS (SELECT FROM {table} AS old WHERE {same_key})"
            for statement in (update, f"{insert} WHERE {absent}"):
                database.execute(statement, [as_array(rows.values()).decode()], prepare=False)

    def _by_comparison(self, lines: Sequence[bytes]) -> dict[str, dict[str, bytes]]:
        """The last row with each key. `IS NOT DISTINCT FROM` would serve all, but uses no index."""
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


def _exists(database: Connection, table: str) -> bool:
    return database.execute("SELECT to_regclass($1)", [table]).fetchall() != [(None,)]


def _ensure(database: Connection, table: str, columns: str) -> None:
    # `IF NOT EXISTS` needs the right to create, even where the table exists.
    if not _exists(database, table):
        database.execute(f"CREATE TABLE {table} ({columns})")
