import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from scraper.formats.layout import layout_for
from scraper.values.failures import Refused
from scraper.values.types import BOOL, FLOAT, JSON, STR, TIME, ListOf, Record
from tests.outputs.runs import BOOK, Run, book, books_in, snapshot, write
from tests.support import sql


def test_values_and_names():
    row = Record(
        {'a"; --': STR, "order": FLOAT, "ok": BOOL, "at": TIME, "l": ListOf(STR), "j": JSON}
    )
    values = ["007\r\n", 2, True, datetime(2024, 3, 1, tzinfo=UTC), ["é"], 5]
    write(
        "a.db", [dict(zip(row.fields, values, strict=True))], row, table='my "t"', unique=["order"]
    )
    found = sql("a.db", 'SELECT * FROM "my ""t"""')
    assert repr(found) == repr([("007\r\n", 2.0, 1, "2024-03-01T00:00:00.000000Z", '["é"]', 5)])


def test_a_new_run_adds_to_the_table():
    write("books.db", [book(1)])
    write("books.db", [], number=2)
    write("books.db", [book(1)], number=3)
    assert books_in("books.db") == [book(1), book(1)]


def test_two_tables_share_a_database():
    run = Run("books.db").start()
    assert run.outputs.open("books.db", layout_for(".db", BOOK, table="BOOKS")) is run.output
    run.outputs.open("books.db", layout_for(".db", BOOK, table="more")).add([book(2)])
    run.commit(book(1)).start().finish()
    assert (books_in("books.db"), sql("books.db", "SELECT id FROM more")) == ([book(1)], [(2,)])


def test_an_upsert_leaves_other_columns_alone():
    sql("books.db", "CREATE TABLE books (n INTEGER PRIMARY KEY NOT NULL, Title, ID UNIQUE, note)")
    sql("books.db", "INSERT INTO books VALUES (5, 'old', 1, 'mine')")
    write("books.db", [book(1, "new"), book(2, "b")], unique=["id"])
    assert sql("books.db", "SELECT * FROM books") == [(5, "new", 1, "mine"), (6, "b", 2, None)]
    assert len(sql("books.db", "PRAGMA index_list(books)")) == 1


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ("TABLE books (id)", "no column for `title`"),
        ("TABLE books (id, title AS (id + 1))", "no column for `title`"),
        ("TABLE books (id, title, isbn NOT NULL)", "needs `isbn`"),
        ("TABLE books (id INT, title INT) STRICT", "`title` is str, but its column holds only INT"),
        ("TABLE books (id, title INTEGER PRIMARY KEY)", "holds only INTEGER"),
        ("VIEW books AS SELECT 1 AS id, 2 AS title", "is a view"),
    ],
)
def test_a_table_that_cannot_take_the_rows_is_refused(definition, cause):
    sql("books.db", f"CREATE {definition}")
    before = snapshot()
    with pytest.raises(Refused, match=cause):
        Run("books.db").start()
    assert snapshot() == before


def test_another_kind_of_file_is_refused():
    Path("books.db").write_text("id,title\n" * 50)
    with pytest.raises(Refused, match=r"books\.db: file is not a database"):
        Run("books.db").start()


@pytest.mark.parametrize(
    "title",
    [
        "title UNIQUE",
        "title UNIQUE ON CONFLICT ROLLBACK",
        "title CHECK (id != 2)",
        "title CHECK (json(iif(id = 2, title, 1)))",
    ],
)
def test_a_row_that_breaks_a_constraint_is_set_aside_once(title):
    sql("books.db", f"CREATE TABLE books (id, {title})")
    run = Run("books.db").start().checkpoint(book(1, "a"), book(2, "a"), book(3))
    run.start().finish(book(4)).start()
    assert books_in("books.db") == [book(1, "a"), book(3), book(4)]
    [(row, reason)] = sql("books.db", "SELECT row, reason FROM _scraper_rejected")
    assert row == '{"id":2,"title":"a"}'
    assert "constraint failed" in reason or "malformed JSON" in reason
    assert (run.outputs.written(), run.outputs.rejected()) == ({"books.db": 3}, {"books.db": 1})


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda: os.remove("books.db"), "removed"),
        (lambda: shutil.copy("backup", "books.db"), "another copy"),
        (lambda: sql("books.db", "DROP TABLE books"), "dropped"),
        (lambda: sql("books.db", "ALTER TABLE books DROP title"), "no column"),
    ],
)
def test_a_database_that_lost_rows_is_refused(harm, cause):
    run = Run("books.db").start().checkpoint(book(1))
    shutil.copy("books.db", "backup")
    run.finish(book(2))
    harm()
    with pytest.raises(Refused, match=cause):
        run.start()


def test_a_reader_does_not_hold_up_the_run():
    run = Run("books.db").start().checkpoint(book(1))
    with closing(sqlite3.connect("books.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM books").fetchall()
        run.finish(book(2))
    assert books_in("books.db") == [book(1), book(2)]
