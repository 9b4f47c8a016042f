"""The databases that a run queries, each statement that may be slow in a thread."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import trio
from outcome import capture

from scraper.outputs.address import DatabaseUrl
from scraper.outputs.errors import WRITE_ERRORS, explain
from scraper.outputs.tables import DatabaseTable
from scraper.sql.sqlite import QuickReader, Sqlite
from scraper.sql.statement import NoSuchTable, Session, Statement
from scraper.values.failures import Failure
from scraper.values.secrets import Vault

POSTGRES_CONNECTIONS = 8


class Databases:
    """Runs a run's statements, and keeps its idle PostgreSQL connections."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._slots: WeakValueDictionary[str, trio.Semaphore] = WeakValueDictionary()
        self._idle: dict[str, list[Session]] = {}
        self._quick: QuickReader | None = None
        # With trio's default limiter, slow queries could use up the threads that checkpoints need.
        self._threads = trio.CapacityLimiter(32)

    def query_at_once(
        self, database: str, statement: Statement, values: Sequence[Any]
    ) -> list[Any] | None:
        """The rows of a quick SELECT on SQLite, with no wait. None if `query` is needed."""
        if isinstance(database, DatabaseUrl):
            return None
        if not (self._quick and self._quick.path == database):
            self._close_quick()
            self._quick = QuickReader(database)
            # Close it at the event loop's next turn, so that an idle run holds no file open.
            trio.lowlevel.current_trio_token().run_sync_soon(self._close_quick, idempotent=True)
        return self._quick.run(statement, values)

    async def query(
        self,
        database: str,
        statement: Statement,
        values: Sequence[Any],
        outputs: list[DatabaseTable],
    ) -> list[Any]:
        """Run in a thread. The run's own `outputs` are created early if a table is missing."""
        self._close_quick()
        at_once = POSTGRES_CONNECTIONS if isinstance(database, DatabaseUrl) else 1
        async with self._slots.setdefault(database, trio.Semaphore(at_once)):
            session = self._session(database)

            def run() -> list[Any]:
                for table in outputs:
                    _migrate(table)
                try:
                    return session.run(statement, values)
                except NoSuchTable:
                    for table in outputs:
                        with suppress(Exception):  # Its own `write` reports what is wrong with it.
                            table.create()
                    return session.run(statement, values)

            try:
                async with trio.open_nursery() as nursery:
                    is_done = trio.Event()
                    nursery.start_soon(_interrupt_if_cancelled, session, is_done)
                    result = await trio.to_thread.run_sync(capture, run, limiter=self._threads)
                    is_done.set()
            finally:
                if isinstance(database, DatabaseUrl):
                    self._idle.setdefault(database, []).append(session)
        return result.unwrap()

    def _close_quick(self) -> None:
        if self._quick:
            self._quick.close()
            self._quick = None

    def _session(self, database: str) -> Session:
        if idle := self._idle.get(database):
            return idle.pop()
        if isinstance(database, DatabaseUrl):
            from scraper.sql.postgres import Postgres

            return Postgres(database, self._vault)
        return Sqlite(database)

    def close(self) -> None:
        self._close_quick()
        for sessions in self._idle.values():
            for session in sessions:
                session.close()


def _migrate(table: DatabaseTable) -> None:
    try:
        table.migrate()
    except WRITE_ERRORS as error:
        raise Failure("io", explain(table.name, error), cause=str(error)) from None


async def _interrupt_if_cancelled(session: Session, is_done: trio.Event) -> None:
    try:
        await is_done.wait()
    finally:
        if not is_done.is_set():
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(session.interrupt)
