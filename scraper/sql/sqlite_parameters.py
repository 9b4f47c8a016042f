"""A statement's parameters in the form in which SQLite's tables hold such values.

A time is sent in the long form, as `write` stores it. But a table that the run only reads may hold
the short form (see `sqlite_times`), and a query must not rewrite that table. So the columns that
the statement names are sampled, and where forms differ a collation compares them as times.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import datetime
from typing import Any

from scraper.outputs.sqlite_times import LONG_FORM, NO_FRACTION, SHORT_FORM, long_form
from scraper.outputs.tables import quoted
from scraper.sql.results import results_of
from scraper.sql.statement import Statement
from scraper.values.conversions import to_json, to_text

_COLLATION = "scraper_time"
_ROWS_SEARCHED, _VALUES_SAMPLED = 10_000, 100


class Binder:
    """Binds parameters for one connection, which must be short-lived: samples are remembered."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self._forms: dict[Statement, tuple[bool, bool, bool]] = {}
        database.create_collation(_COLLATION, _compare)

    def results(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        text = statement.numbered("?")
        if times := list(_times_in(values)):
            if statement not in self._forms:
                self._forms[statement] = _forms(self.database, statement, len(values))
            has_short, has_long, has_long_whole = self._forms[statement]
            # No index serves a comparison under another collation, so it is used only if needed.
            if has_short and (has_long or any(time.microsecond for time in times)):
                suffixes = [f" COLLATE {_COLLATION}" * isinstance(v, datetime) for v in values]
                text = statement.with_placeholders(
                    [f"?{n}{end}" for n, end in enumerate(suffixes, 1)]
                )
            is_long = has_long_whole or not has_short
            values = [_with_times_as_text(value, is_long) for value in values]
        sent = [to_json(value) if isinstance(value, list | dict) else value for value in values]
        with closing(self.database.execute(text, sent)) as cursor:
            return results_of(statement, cursor, cursor)


def _times_in(values: Any) -> Iterator[datetime]:
    for value in values:
        if isinstance(value, datetime):
            yield value
        elif isinstance(value, list | dict):
            yield from _times_in(value.values() if isinstance(value, dict) else value)


def _with_times_as_text(value: Any, is_long: bool) -> Any:
    if isinstance(value, datetime):
        return long_form(to_text(value)) if is_long else to_text(value)
    if isinstance(value, dict):
        return {key: _with_times_as_text(item, is_long) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_times_as_text(item, is_long) for item in value]
    return value


def _compare(a: str, b: str) -> int:
    first: str = long_form(a)
    second: str = long_form(b)
    return (first > second) - (first < second)


def _forms(
    database: sqlite3.Connection, statement: Statement, parameters: int
) -> tuple[bool, bool, bool]:
    """Whether the statement's columns hold short times, long ones, and long whole seconds."""
    if statement.words[0] == "EXPLAIN":
        return False, False, False
    tests = ", ".join(
        f"max(v GLOB '{form}' OR v GLOB '[[{{]*\"{form}\"*')"
        for form in (SHORT_FORM, LONG_FORM, SHORT_FORM[:-1] + NO_FRACTION)
    )
    found = [(0, 0, 0)]
    for table, column in _columns_named(database, statement.numbered("?"), parameters):
        rows = f"SELECT {quoted(column)} AS v FROM {quoted(table)} LIMIT {_ROWS_SEARCHED}"
        sample = f"SELECT v FROM ({rows}) WHERE v IS NOT NULL LIMIT {_VALUES_SAMPLED}"
        found += database.execute(f"SELECT {tests} FROM ({sample}) WHERE typeof(v) = 'text'")
    has_short, has_long, has_long_whole = map(any, zip(*found, strict=True))
    return has_short, has_long, has_long_whole


def _columns_named(
    database: sqlite3.Connection, text: str, parameters: int
) -> set[tuple[str, str]]:
    """The columns of tables that the statement reads, but for those that only a `*` stands for."""
    read: set[tuple[str, str]] = set()

    def note(action: int, table: Any, column: Any, schema: Any, view: Any) -> int:
        is_column = action == sqlite3.SQLITE_READ and column
        if is_column and (view or re.search(rf"(?i)(?<!\w){re.escape(column)}(?!\w)", text)):
            read.add((table, column))
        return sqlite3.SQLITE_OK

    database.set_authorizer(note)
    try:
        database.execute(f"EXPLAIN {text}", [None] * parameters).close()
    finally:
        database.set_authorizer(None)
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return {(table, column) for table, column in read if (table,) in tables}
