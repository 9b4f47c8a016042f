"""Reading a job's table in PostgreSQL from outside the run. Everything here blocks."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import orjson
import psycopg

from scraper.formats.delimited import Csv
from scraper.formats.format import Unusable
from scraper.formats.layout import layout_for
from scraper.outputs.address import DatabaseUrl
from scraper.outputs.postgres import sql_name
from scraper.outputs.postgres_connection import LOCAL_SETTINGS, Connection, cause_of, connect
from scraper.outputs.tables import quoted
from scraper.values.secrets import Derived, Secret, Variable, Vault
from scraper.values.types import STR, Record

_ROWS_A_FETCH = 500
_BEGINNING = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    LOCAL_SETTINGS,
    "SET LOCAL statement_timeout = '60s'",
    # So each scan gives the rows in the order of the disk, and pages need no sort to fit together.
    "SET LOCAL synchronize_seqscans = off",
    "SET LOCAL max_parallel_workers_per_gather = 0",
    "SET LOCAL enable_indexonlyscan = off",
)


class ServerTable:
    """Its methods raise `Unusable`, with no secret in the message."""

    def __init__(self, url: Secret, table: str) -> None:
        self._url, self._table = url, sql_name(table)

    def rows(self, start: int, count: int) -> tuple[int, list[Any]]:
        """Up to `count + 1` rows, and where they start: at the last `count`, if negative."""
        with self._reading() as database:
            if start < 0:
                [(total,)] = database.execute(f"SELECT count(*) FROM {self._table}")
                start = max(0, total - count)
            page = f"SELECT * FROM {self._table} LIMIT $1 OFFSET $2"
            query = f"SELECT to_json(page.*)::text FROM ({page}) AS page"
            found = database.execute(query, [count + 1, start])
            return start, [orjson.Fragment(row) for (row,) in found]

    def write_csv(self, file: IO[bytes]) -> None:
        with self._reading() as database, database.cursor("download") as cursor:
            columns = database.execute(f"SELECT * FROM {self._table} LIMIT 0").description
            names = [column.name for column in columns or ()]
            csv = Csv(layout_for(".csv", Record(dict.fromkeys(names, STR))))
            # By way of JSON, times and booleans are spelled as other programs expect them.
            texts = ", ".join(f"to_json({quoted(name)}) #>> '{{}}'" for name in names)
            cursor.execute(f"SELECT {texts} FROM {self._table}")
            file.write(csv.dialect.head.encode())
            while rows := cursor.fetchmany(_ROWS_A_FETCH):
                file.write(csv.encode([dict(zip(names, row, strict=True)) for row in rows]))

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        try:
            vault = Vault({name: os.environ[name] for name in _variables(self._url)})
        except KeyError as error:
            raise Unusable(f"the daemon's environment lacks {error}") from None
        try:
            with (
                closing(connect(DatabaseUrl(self._url), vault)) as database,
                database.transaction(),
            ):
                database.execute("; ".join(_BEGINNING))
                yield database
        except psycopg.Error as error:
            raise Unusable(vault.mask(cause_of(error))) from None


def _variables(secret: Secret) -> Iterator[str]:
    for part in secret.parts:
        if isinstance(part, Variable):
            yield part.name
        elif isinstance(part, Derived):
            for argument in part.arguments:
                yield from _variables(argument)
