"""A statement on an SQLite database."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from time import monotonic
from typing import Any

from scraper.outputs import disk
from scraper.outputs.sqlite import connect
from scraper.sql.sqlite_parameters import Binder
from scraper.sql.statement import NoSuchTable, Session, Statement
from scraper.values.failures import Failure

_STEPS_BETWEEN_CHECKS = 10_000
_QUICK_SECONDS, _QUICK_STEPS, _QUICK_BYTES = 0.002, 200, 100_000


class Sqlite(Session):
    _deadline = float("inf")

    def __init__(self, path: str) -> None:
        self._path = path

    def run(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        self._deadline = min(self._deadline, monotonic() + statement.seconds)
        try:
            if not os.path.exists(self._path):
                if statement.words[0] != "CREATE":
                    raise NoSuchTable("io", f"{self._path}: no such file", cause="no such file")
                disk.make_folder(os.path.dirname(os.path.abspath(self._path)))
            with closing(connect(os.path.abspath(self._path), statement.seconds)) as database:
                return self._run(database, statement, values)
        except (sqlite3.Error, OSError, ValueError) as error:
            code = getattr(error, "sqlite_errorname", None)
            if code == "SQLITE_INTERRUPT":
                raise statement.too_slow() from None
            if code == "SQLITE_TOOBIG":
                raise statement.too_large() from None
            kind = NoSuchTable if str(error).startswith("no such table") else Failure
            raise kind("io", f"{self._path}: {error}", cause=str(error)) from None

    def _run(
        self, database: sqlite3.Connection, statement: Statement, values: Sequence[Any]
    ) -> list[Any]:
        database.set_progress_handler(lambda: monotonic() > self._deadline, _STEPS_BETWEEN_CHECKS)
        database.setlimit(
            sqlite3.SQLITE_LIMIT_LENGTH, min(max(statement.max_size, 1 << 26), 1 << 30)
        )
        if statement.is_transactional:
            database.execute("BEGIN")
        rows = Binder(database).results(statement, values)
        database.commit()
        return rows

    def interrupt(self) -> None:
        self._deadline = 0


class QuickReader:
    """Runs a SELECT in the event loop, for queries that take less time than a thread switch."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._binder: Binder | None = None
        self._deadline = 0.0

    def run(self, statement: Statement, values: Sequence[Any]) -> list[Any] | None:
        """None if it would wait, take long or fail. It has then done nothing."""
        if statement.words[0] != "SELECT":
            return None
        try:
            self._binder = self._binder or Binder(self._connect())
            self._deadline = monotonic() + min(_QUICK_SECONDS, statement.seconds)
            return self._binder.results(statement, values)
        except (sqlite3.Error, ValueError, Failure):
            return None

    def _connect(self) -> sqlite3.Connection:
        uri = f"{Path(self.path).absolute().as_uri()}?mode=rw"
        database = sqlite3.connect(uri, timeout=0, uri=True)
        database.set_progress_handler(lambda: monotonic() > self._deadline, _QUICK_STEPS)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _QUICK_BYTES)
        return database

    def close(self) -> None:
        if self._binder:
            self._binder.database.close()
