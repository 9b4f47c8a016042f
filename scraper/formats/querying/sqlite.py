"""A statement on an SQLite database."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from time import monotonic
from typing import Any

from scraper.formats import disk
from scraper.formats.querying.statement import NoSuchTable, Session, Statement
from scraper.formats.sqlite import connect
from scraper.values.conversions import to_json, to_text
from scraper.values.failures import Failure

_STEPS_BETWEEN_LOOKS = 10_000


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
        database.set_progress_handler(lambda: monotonic() > self._deadline, _STEPS_BETWEEN_LOOKS)
        database.setlimit(
            sqlite3.SQLITE_LIMIT_LENGTH, min(max(statement.max_size, 1 << 26), 1 << 30)
        )
        if statement.is_transactional:
            database.execute("BEGIN")
        with closing(database.execute(statement.spelled("?"), [*map(_stored, values)])) as cursor:
            rows = statement.results(cursor, lambda: [column[0] for column in cursor.description])
        database.commit()
        return rows

    def interrupt(self) -> None:
        self._deadline = 0


def _stored(value: Any) -> Any:
    """As `write` stores it, so that the two compare equal."""
    if isinstance(value, list | dict):
        return to_json(value)
    return to_text(value) if isinstance(value, datetime) else value
