"""The journal and the coordination tables in PostgreSQL, in one schema for each spec's name.

A pooler such as PgBouncer may give each transaction another server session. So nothing is kept in
the session: no statement is prepared, tables are named with their schema, and settings and locks
end with their transaction.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from scraper.store import migrations, tables
from scraper.store.connection import Connection, Row, Unavailable
from scraper.store.sql import SqlStore, refuse_newer
from scraper.values.failures import Refused, StorageError

_PREFIX = "scraper_"
_ROWS_AT_ONCE = 5_000
_TABLES = "|".join([*tables.ALL, *tables.FORMAT_1_ONLY, "format", "lease"])
_TABLE_NAME = re.compile(rf"\b(FROM|JOIN|INTO|UPDATE|TABLE|ON) ({_TABLES})(?![\w.])")
# A peer that has vanished is noticed within about twenty seconds, on both sides.
_CLIENT = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL tcp_keepalives_idle = 10; "
    "SET LOCAL tcp_keepalives_interval = 3; SET LOCAL tcp_keepalives_count = 3"
)


class Locked(StorageError):
    """Another transaction held a lock for longer than `lock_timeout`."""


class Postgres(Connection):
    NOW = "CAST(extract(epoch FROM clock_timestamp()) AS float8)"
    JSON_ITEMS = "json_array_elements_text(CAST({} AS json))"
    TYPES = {"int": "bigint", "float": "float8", "text": "text", "bytes": "bytea"}  # noqa: RUF012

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
            self._db = psycopg.connect(**options, autocommit=True, prepare_threshold=None)

    def all(self, query: str, *parameters: object) -> list[Any]:
        with self._translating():
            cursor = self._db.execute(_for_psycopg(query, self.schema), parameters, binary=True)
            return cursor.fetchall() if cursor.description else []

    def many(self, query: str, rows: Iterable[Row]) -> None:
        if rows := list(rows):
            with self._translating():
                self._db.cursor().executemany(_for_psycopg(query, self.schema), rows)

    def put(self, table: str, rows: Iterable[Row]) -> None:
        key, columns = tables.ALL[table]
        arrays = ", ".join(f"CAST(%b AS {self.TYPES[type_]}[])" for type_ in columns.values())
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
        query = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = ? AND tablename = ?"
        return bool(self.all(query, self.schema, name))

    def begin(self) -> None:
        with self._translating():
            # Rows reach their outputs after the commit, so a crash of the server must not undo it.
            self._db.execute(f"{_BEGIN}; SET LOCAL synchronous_commit = on")

    def begin_exclusive(self) -> None:
        with self._translating():
            # A worker that freezes in here is cut off, so that it holds up no one for long.
            self._db.execute(
                f"{_BEGIN}; SET LOCAL idle_in_transaction_session_timeout = '2s'; "
                "SET LOCAL synchronous_commit = off; "
                f"SELECT pg_advisory_xact_lock({self._lock_number + 1})"
            )

    def close(self) -> None:
        self._db.close()

    def journal_format(self) -> int:
        """0 if there is no journal."""
        format: int = self.all("SELECT number FROM format")[0][0] if self.has_table("format") else 0
        refuse_newer(format, self.where)
        return format

    def ensure_journal(self) -> None:
        """Make or upgrade the tables. Others that do so wait for this transaction."""
        self.all("SELECT pg_advisory_xact_lock(?)", self._lock_number)
        if not (format := self.journal_format()):
            self.all(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")
            self.all(f"CREATE TABLE format AS SELECT {tables.FORMAT} AS number")
            self.create(tables.ALL)
        elif format < tables.FORMAT:
            migrations.from_format_1(self)
            for name in ("notices", "workers", "parcels", "reports", "shares"):
                self.all(f"DROP TABLE {self.schema}.{name}")
            self.create(tables.COORDINATION)
            self.all(f"UPDATE format SET number = {tables.FORMAT}")

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = error.diag.message_primary or str(error).partition("\n")[0]
            message = f"cannot use the journal {self.where}: {cause}"
            if not hasattr(self, "_db") or self._db.closed:
                raise Unavailable(message) from None
            is_locked = isinstance(error, psycopg.errors.LockNotAvailable)
            raise (Locked if is_locked else StorageError)(message) from None


@lru_cache(maxsize=1024)
def _for_psycopg(query: str, schema: str) -> str:
    """The query with psycopg's placeholders, and the schema before each of our tables."""
    return _TABLE_NAME.sub(rf"\1 {schema}.\2", query).replace("?", "%s")


def _schema_of(name: str) -> str:
    plain = re.sub(r"[^a-z0-9_]", "_", name.lower())[:40]
    return _PREFIX + (
        plain if plain == name else f"{plain}_{sha256(name.encode()).hexdigest()[:8]}"
    )


def for_reading(url: str, name: str) -> SqlStore | None:
    db = Postgres(url, name)
    if db.journal_format():
        return SqlStore(db)
    db.close()
    return None


def names_of_runs(url: str) -> list[str]:
    """The names of the specs that are being run in a database."""
    with closing(Postgres(url, "")) as db:
        # A schema of format 1 has no such table, and other columns in `workers`.
        query = "SELECT table_schema FROM information_schema.tables WHERE table_name = 'batches'"
        schemas = [schema for (schema,) in db.all(query) if re.fullmatch(rf"{_PREFIX}\w+", schema)]
        return [
            name
            for schema in schemas
            for (name,) in db.all(
                f"SELECT name FROM {schema}.workers WHERE is_coordinator = 1 AND expires > {db.NOW}"
            )
        ]
