"""Times in SQLite, as text that sorts: `2024-03-01T12:00:00.000000Z`.

JSON, other programs and the first release of Scraper write a whole second in the short form,
`2024-03-01T12:00:00Z`. That sorts after the rest of its second, since `Z` comes after `.`.
"""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from scraper.formats.format import Unfit
from scraper.outputs.tables import quoted
from scraper.values.types import TIME, ListOf, MapOf, Record, Type, non_null

_SECONDS = re.sub("[YMDhms]", "[0-9]", "YYYY-MM-DDThh:mm:ss")
# Both are GLOB patterns, and the first is a regular expression too.
SHORT_FORM, LONG_FORM = f"{_SECONDS}Z", f"{_SECONDS}.{'[0-9]' * 6}Z"
NO_FRACTION = ".000000Z"
_is_short = re.compile(SHORT_FORM).fullmatch
# A foreign key that names no column refers to the primary key.
_IN_FOREIGN_KEY = """
    SELECT 1 FROM sqlite_master AS child, pragma_foreign_key_list(child.name) AS link
    WHERE child.type = 'table' AND (lower(?1), lower(?2)) IN (VALUES
        (lower(child.name), lower(link."from")),
        (lower(link."table"), lower(coalesce(link."to",
            (SELECT name FROM pragma_table_info(?1) WHERE pk = link.seq + 1)))))"""


def long_form(value: Any) -> Any:
    return value[:-1] + NO_FRACTION if type(value) is str and _is_short(value) else value


def lengthener(type_: Type) -> Callable[[Any], Any]:
    """Puts the times in parsed JSON into the long form, in place. Text stays as it is."""
    type_ = non_null(type_)
    if isinstance(type_, Record):
        fields = [(name, lengthener(t)) for name, t in type_.fields.items() if t.holds(TIME)]
        return partial(_in_record, fields)
    if isinstance(type_, ListOf | MapOf):
        return partial(_in_items, lengthener(type_.item))
    return long_form if type_ is TIME else lambda value: value


def _in_record(fields: list[tuple[str, Callable[[Any], Any]]], value: Any) -> Any:
    if type(value) is dict:
        for name, lengthen in fields:
            if name in value:
                value[name] = lengthen(value[name])
    return value


def _in_items(lengthen: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: lengthen(item) for key, item in value.items()}
    return [*map(lengthen, value)] if type(value) is list else value


def migrate(database: sqlite3.Connection, table: str, fields: dict[str, Type]) -> None:
    """Rewrite the short times in these fields' columns, all or none, and change nothing else."""
    updates = []
    for number, (name, type_) in enumerate(fields.items()):
        exists = "SELECT 1 FROM pragma_table_info(?) WHERE name = ? COLLATE NOCASE"
        if not (type_.holds(TIME) and database.execute(exists, (table, name)).fetchall()):
            continue
        column = quoted(name)
        if non_null(type_) is TIME:
            new = f"substr({column}, 1, 19) || '{NO_FRACTION}'"
            is_short = f"length({column}) = 20 AND {column} GLOB '{SHORT_FORM}'"
        else:
            database.create_function(f"lengthen{number}", 1, partial(_in_json, lengthener(type_)))
            new = f"lengthen{number}({column})"
            is_short = f"{column} GLOB '*:[0-9][0-9]Z\"*' AND {new} != {column}"
        if database.execute(f"SELECT 1 FROM {quoted(table)} WHERE {is_short} LIMIT 1").fetchall():
            if database.execute(_IN_FOREIGN_KEY, (table, name)).fetchall():
                raise _cannot_migrate(table, f"a foreign key links `{name}` to another column")
            # OR ABORT overrides a table's ON CONFLICT REPLACE, which would delete a row.
            updates.append(f"UPDATE OR ABORT {quoted(table)} SET {column} = {new} WHERE {is_short}")
    if updates:
        try:
            _run_without_triggers(database, table, updates)
        except sqlite3.IntegrityError as error:
            raise _cannot_migrate(table, str(error)) from None


def _cannot_migrate(table: str, cause: str) -> Unfit:
    return Unfit(
        f"the times in table `{table}` need six decimals to sort, as in 12:00:00.000000Z, "
        f"but they cannot be rewritten: {cause}; rewrite them yourself, or choose another `table`"
    )


def _in_json(lengthen: Callable[[Any], Any], text: Any) -> Any:
    try:
        value = orjson.loads(text)
        # JSON that is spelled in another way is not ours, and might not survive being parsed.
        return (
            orjson.dumps(lengthen(value)).decode() if orjson.dumps(value).decode() == text else text
        )
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return text


def _run_without_triggers(database: sqlite3.Connection, table: str, statements: list[str]) -> None:
    """No time changes its value, so a trigger must not take this for an edit."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        triggers = database.execute(
            "SELECT name, sql FROM sqlite_master "
            "WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE ORDER BY rowid",
            (table,),
        ).fetchall()
        for name, _ in triggers:
            database.execute(f"DROP TRIGGER {quoted(name)}")
        for statement in (*statements, *(definition for _, definition in triggers)):
            database.execute(statement)
