"""Times in SQLite, as text that sorts: `2024-03-01T12:00:00.000000Z`.

JSON, other programs and the first release of Scraper write a whole second in the short form,
`2024-03-01T12:00:00Z`. That sorts after the rest of its second, since `Z` comes after `.`.
"""

import re
import sqlite3
from functools import partial
from typing import Any

import orjson

from scraper.formats.format import Unusable
from scraper.formats.scalars import Change, scalar_mapper
from scraper.outputs.tables import quoted
from scraper.values.types import TIME, Type, non_null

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


def lengthener(type_: Type) -> Change:
    """A function that puts the times in parsed JSON into the long form. Text stays as it is."""
    return scalar_mapper(type_, (TIME,), lambda *_: long_form)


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


def _cannot_migrate(table: str, cause: str) -> Unusable:
    return Unusable(
        f"the times in table `{table}` need six decimals to sort, as in 12:00:00.000000Z, "
        f"but they cannot be rewritten: {cause}; rewrite them yourself, or choose another `table`"
    )


def _in_json(lengthen: Change, text: Any) -> Any:
    try:
        value = orjson.loads(text)
        # JSON that is formatted differently is another program's, and parsing might change it.
        is_ours = orjson.dumps(value).decode() == text
        return orjson.dumps(lengthen(value)).decode() if is_ours else text
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return text


def _run_without_triggers(database: sqlite3.Connection, table: str, statements: list[str]) -> None:
    """Run statements in one transaction. They change no time's value, so no trigger may fire."""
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
