"""A statement on a PostgreSQL database."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from math import ceil
from typing import Any

import psycopg
from psycopg import errors

from scraper.formats.format import Unusable
from scraper.outputs.address import DatabaseUrl
from scraper.outputs.postgres_connection import LOCAL_SETTINGS, Connection, cause_of, connect
from scraper.sql.results import results_of
from scraper.sql.statement import NoSuchTable, Session, Statement
from scraper.values.conversions import to_json
from scraper.values.failures import Failure
from scraper.values.secrets import Vault

_LONGEST_TIMEOUT = 2**31 - 1


class Postgres(Session):
    _database: Connection | None = None

    def __init__(self, address: DatabaseUrl, vault: Vault) -> None:
        self._address, self._vault = address, vault

    def run(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        try:
            with (
                self._begun(statement) as database,
                database.cursor() as cursor,
                closing(cursor.stream(statement.numbered("$"), [*map(_sent, values)])) as stream,  # type: ignore[type-var]
            ):
                return results_of(statement, _rows(stream), cursor)
        except errors.QueryCanceled:
            raise statement.too_slow() from None
        except (psycopg.Error, Unusable) as error:
            cause = str(error) if isinstance(error, Unusable) else cause_of(error)
            kind = NoSuchTable if isinstance(error, errors.UndefinedTable) else Failure
            is_data = isinstance(error, errors.DataError)
            message = f"{self._address}: {cause}"
            raise kind("convert" if is_data else "io", message, cause=cause) from None

    @contextmanager
    def _begun(self, statement: Statement) -> Iterator[Connection]:
        with ExitStack() as stack:
            if self._database:
                # If the server has closed the idle connection, it shows here, when a retry is safe.
                try:
                    stack.enter_context(self._limited(self._database, statement))
                except psycopg.Error:
                    self.close()
            if not self._database:
                self._database = connect(self._address, self._vault)
                stack.enter_context(self._limited(self._database, statement))
            yield self._database

    @contextmanager
    def _limited(self, database: Connection, statement: Statement) -> Iterator[None]:
        milliseconds = min(max(ceil(statement.seconds * 1000), 1), _LONGEST_TIMEOUT)
        if statement.is_transactional:
            with database.transaction():
                database.execute(f"{LOCAL_SETTINGS}; SET LOCAL statement_timeout = {milliseconds}")
                yield
            return
        # Outside a transaction a setting would stay in the session, so we cancel from here.
        database.execute("SELECT 1")
        timer = threading.Timer(milliseconds / 1000, self.interrupt)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def interrupt(self) -> None:
        if database := self._database:
            with suppress(psycopg.Error):
                database.cancel_safe(timeout=2)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _rows(stream: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from stream
    except errors.ProgrammingError as error:
        # psycopg objects to streaming a statement that returns nothing, once it has run it.
        if error.sqlstate or "didn't produce a result" not in str(error):
            raise


def _sent(value: Any) -> Any:
    """A list of scalars is an array. JSON goes as text, whose type the server infers."""
    items = value if isinstance(value, list) else []
    if isinstance(value, dict) or any(isinstance(item, list | dict) for item in items):
        return to_json(value)
    if {int, float} <= set(map(type, items)):
        return [float(item) if type(item) is int else item for item in items]
    return value
