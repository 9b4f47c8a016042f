"""A new optional field adds a column to a table, or to a file that keeps its rows."""

from pathlib import Path

import pytest

from scraper import Refused
from tests.outputs.runs import rows_in
from tests.postgres import query
from tests.runtime.crashing import crash_everywhere
from tests.support import run, sql

OLD = "- each: [{id: 1, name: a}]\n- {write: PATH, OPTIONS}"
NEW = "- each: [{id: 2, price: 2.5, name: b}, {id: 3, price: null, name: c}]\n" + OLD.split("\n")[1]


def write(text, path, options="append: true"):
    return run(text.replace("PATH", f'"{path}"').replace("OPTIONS", options))


@pytest.mark.parametrize("options", ["append: true", "unique: [id]"])
@pytest.mark.parametrize("path", ["t.db", "t.csv", "t.tsv.gz", "t.xlsx", "t.parquet"])
def test_the_column_comes_last_and_is_null_in_earlier_rows(path, options):
    write(OLD, path, options)
    assert write(NEW, path, options).ok
    rows = [[(name, str(cell or "")) for name, cell in row.items()] for row in rows_in(path)]
    assert rows == [
        [("id", id), ("name", name), ("price", price)]
        for id, name, price in [("1", "a", ""), ("2", "b", "2.5"), ("3", "c", "")]
    ]


@pytest.mark.parametrize("path", ["t.db", "t.csv", "t.xlsx", "t.parquet"])
def test_a_required_field_or_a_key_is_still_refused(path):
    write(OLD, path)
    with pytest.raises(Refused, match="price"):
        write(NEW.replace("null", "1.5"), path)
    with pytest.raises(Refused, match="price"):
        write(NEW, path, "unique: [price]")
    assert list(rows_in(path)[0]) == ["id", "name"]


@pytest.mark.parametrize("options", ["append: true", "unique: [id]"])
@pytest.mark.parametrize("path", ["t.csv", "t.xlsx", "t.parquet"])
def test_a_file_that_had_no_rows_yet(path, options):
    write(OLD.replace("\n", "\n- keep: ${item.id > 1}\n"), path, options)
    assert write(NEW, path, options).ok
    assert [(row["name"], len(row)) for row in rows_in(path)] == [("b", 3), ("c", 3)]


def test_postgres(database):
    write(OLD, database, "table: t")
    with pytest.raises(Refused, match="no column for `price`"):
        write(NEW.replace("null", "1.5"), database, "table: t")
    write(NEW, database, "table: t")
    assert query(database, "TABLE t") == [(1, "a", None), (2, "b", 2.5), (3, "c", None)]


def test_a_strict_table_takes_a_column_of_any_type():
    sql("t.db", "CREATE TABLE t (id INTEGER, name TEXT) STRICT")
    assert write(OLD.replace("name: a", "name: a, more: null"), "t.db").ok
    assert sql("t.db", "SELECT * FROM t") == [(1, "a", None)]


def test_a_csv_file_keeps_its_habits():
    Path("t.csv").write_bytes('\ufeffName;ID\r\n"x\r\ny";1\r\nshort'.encode())
    write(NEW, "t.csv")
    expected = '\ufeffName;ID;price\r\n"x\r\ny";1;\r\nshort;;\r\nb;2;2.5\r\nc;3;\r\n'
    assert Path("t.csv").read_bytes().decode() == expected


def test_a_cell_past_the_header_does_not_become_the_new_field():
    Path("t.csv").write_text(text := "id,name\n1,a,my remark\n")
    with pytest.raises(Refused, match="cells past the header"):
        write(NEW, "t.csv")
    assert Path("t.csv").read_text() == text


def test_a_kill_at_any_moment():
    def check():
        assert Path("t.csv").read_text() == "id,name,price\n1,a,\n2,b,2.5\n3,c,\n"

    text = NEW.replace("PATH", "t.csv").replace("OPTIONS", "append: true")
    assert crash_everywhere(text, check, files={"t.csv": "id,name\n1,a\n"}) > 5
