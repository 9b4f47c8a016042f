"""The journal and the board in PostgreSQL, in one schema for each spec's name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from itertools import islice
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from scraper.store import tables
from scraper.store.connection import Connection, Row, Unavailable
from scraper.store.sql import SqlStore, refuse_newer
from scraper.values.failures import Refused, StorageError

_PREFIX = "scraper_"
_TYPES = {"int": "bigint", "float": "float8", "text": "text", "bytes": "bytea"}
_ROWS_AT_ONCE = 5_000
# A peer that has vanished is noticed within about twenty seconds, on both sides.
_CLIENT = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
_SERVER = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3"
)


class Postgres(Connection):
    NOW = "CAST(extract(epoch FROM clock_timestamp()) AS float8)"

    def __init__(self, url: str, name: str) -> None:
        try:
            given: dict[str, Any] = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            raise Refused("the state is not a URL such as postgresql://user@host/name") from None
        self.schema = _schema_of(name)
        server = f"{given.get('host', '')}:{given.get('port', 5432)}"
        self.where = f"in PostgreSQL at {server}/{given.get('dbname', '')}, schema {self.schema}"
        self._lock_number = int.from_bytes(sha256(self.schema.encode()).digest()[:7])
        with self._translating():
            options = {**_CLIENT, **given, "client_encoding": "utf8"}
            self._db = psycopg.connect(**options, autocommit=True)
            self._db.execute(f"{_SERVER}; SET search_path = {self.schema}")

    def all(self, query: str, *parameters: object) -> list[Any]:
        with self._translating():
            cursor = self._db.execute(query.replace("?", "%s"), parameters, binary=True)
            return cursor.fetchall() if cursor.description else []

    def each(self, query: str) -> Iterator[Any]:
        with self._translating(), self._db.cursor("each", withhold=True) as cursor:
            cursor.itersize = _ROWS_AT_ONCE
            yield from cursor.execute(query)

    def many(self, query: str, rows: Iterable[Row]) -> None:
        if rows := list(rows):
            with self._translating():
                self._db.cursor().executemany(query.replace("?", "%s"), rows)

    def put(self, table: str, rows: Iterable[Row]) -> None:
        key, columns = tables.ALL[table]
        arrays = ", ".join(f"CAST(%b AS {_TYPES[type_]}[])" for type_ in columns.values())
        changes = ", ".join(f'"{c}" = excluded."{c}"' for c in columns if c not in key)
        query = (
            f"INSERT INTO {table} SELECT * FROM unnest({arrays}) "
            f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
        )
        rows = iter(rows)
        # One statement may not touch a row twice.
        while latest := {tuple(row[: len(key)]): row for row in islice(rows, _ROWS_AT_ONCE)}:
            self.all(query, *map(list, zip(*latest.values(), strict=True)))

    def delete(self, table: str, column: str, numbers: list[int]) -> None:
        if numbers:
            self.all(f"DELETE FROM {table} WHERE {column} = ANY(CAST(%b AS bigint[]))", numbers)

    def has_table(self, name: str) -> bool:
        return bool(self.all("SELECT to_regclass(?) IS NOT NULL", name)[0][0])

    def begin(self) -> None:
        self.all("BEGIN")

    def begin_alone(self) -> None:
        with self._translating():
            # A worker that freezes in here is cut off, so that it holds up no one for long.
            self._db.execute(
                "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '2s'; "
                "SET LOCAL synchronous_commit = off; "
                f"SELECT pg_advisory_xact_lock({self._lock_number + 1})"
            )

    def close(self) -> None:
        self._db.close()

    def has_journal(self) -> bool:
        if not self.has_table("format"):
            return False
        refuse_newer(self.all("SELECT number FROM format")[0][0], self.where)
        return True

    def take_lock(self) -> None:
        """It lasts as long as this connection, so a run that has lost it can commit nothing."""
        if not self.all("SELECT pg_try_advisory_lock(?)", self._lock_number)[0][0]:
            raise Refused(f"another run is using the journal {self.where}; wait for it, or stop it")

    def create_tables(self) -> None:
        with self.alone():
            self.all(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")
            self.all(f"CREATE TABLE format AS SELECT {tables.FORMAT} AS number")
            for name, table in tables.ALL.items():
                self.all(f"CREATE TABLE {name} {table.definition(_TYPES)}")
            for index in tables.INDEXES:
                self.all(f"CREATE INDEX {index}")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).partition("\n")[0]
            is_cut_off = not hasattr(self, "_db") or self._db.closed
            kind = Unavailable if is_cut_off else StorageError
            raise kind(f"cannot use the journal {self.where}: {cause}") from None


def _schema_of(name: str) -> str:
    plain = re.sub(r"[^a-z0-9_]", "_", name.lower())[:40]
    return _PREFIX + (
        plain if plain == name else f"{plain}_{sha256(name.encode()).hexdigest()[:8]}"
    )


def for_reading(url: str, name: str) -> SqlStore | None:
    db = Postgres(url, name)
    if db.has_journal():
        return SqlStore(db)
    db.close()
    return None


def for_run(url: str, name: str, unlock: Callable[[], object]) -> SqlStore:
    with ExitStack() as on_error:
        on_error.callback(unlock)
        db = Postgres(url, name)
        on_error.callback(db.close)
        db.take_lock()
        if not db.has_journal():
            db.create_tables()
        on_error.pop_all()
    return SqlStore(db, unlock)


def names_of_runs(url: str) -> list[str]:
    """The names of the specs that are being run in a database."""
    db = Postgres(url, "")
    try:
        query = "SELECT table_schema FROM information_schema.tables WHERE table_name = 'notices'"
        schemas = [schema for (schema,) in db.all(query) if re.fullmatch(rf"{_PREFIX}\w+", schema)]
        return [
            name
            for schema in schemas
            for (name,) in db.all(
                f"SELECT name FROM {schema}.workers WHERE is_lead = 1 AND expires > {db.NOW}"
            )
        ]
    finally:
        db.close()
