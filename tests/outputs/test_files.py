"""What ends up in a file, be it new or someone's own."""

import gzip
import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.formats.delimited import unguarded
from scraper.values.failures import Failure, Refused
from scraper.values.types import BOOL, FLOAT, INT, STR, TIME, ListOf, Record, nullable
from tests.outputs.runs import BOOK, Run, book, books_in, snapshot, write

BOM = b"\xef\xbb\xbf"
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
MIXED = Record({"n": FLOAT, "ok": BOOL, "at": TIME, "tags": ListOf(STR), "note": nullable(STR)})
MIXED_JSON = '{"n":-5.5,"ok":true,"at":"2024-03-01T12:00:00Z","tags":["é"],"note":null}'
PRICED = Record({"id": INT, "price": FLOAT})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.csv", 'n,ok,at,tags,note\n-5.5,true,2024-03-01T12:00:00Z,"[""é""]",\n'),
        ("a.tsv", 'n\tok\tat\ttags\tnote\n-5.5\ttrue\t2024-03-01T12:00:00Z\t"[""é""]"\t\n'),
        ("a.jsonl", f"{MIXED_JSON}\n"),
        ("a.json", f"[\n  {MIXED_JSON}\n]\n"),
    ],
)
def test_columns_follow_the_type(path, text):
    row = {"note": None, "tags": ["é"], "at": NOON, "ok": True, "n": -5.5}
    write(path, [row], MIXED)
    write(f"{path}.gz", [row], MIXED)
    assert Path(path).read_bytes() == text.encode()
    assert gzip.decompress(Path(f"{path}.gz").read_bytes()) == text.encode()


def test_text_has_a_scalar_a_line():
    Path("a.txt").write_bytes(b"one\r\ntwo")
    write("a.txt", [NOON, None], nullable(TIME), append=True)
    assert Path("a.txt").read_bytes() == b"one\r\ntwo\r\n2024-03-01T12:00:00Z\r\n\r\n"


@pytest.mark.parametrize(
    ("path", "data"), [("a.csv", b"id,title\n"), ("a.json", b"[]\n"), ("a.jsonl", b"")]
)
def test_a_run_without_rows_leaves_a_valid_file(path, data):
    write(path, [book(1)])
    write(path, [], number=2)
    assert Path(path).read_bytes() == data


def test_a_spreadsheet_runs_no_cell():
    formulas = [
        "=1+1",
        "+A1",
        "-2+3",
        "@SUM(A1)",
        "\t=1",
        "\r=1",
        " =1",
        "'=1",
        "-5\n=1",
        "\u3000=1",
    ]
    harmless = ["-5", "+1.5", "-1e3", "-", "a=1", "'tis", " x", ""]
    write("a.csv", [book(-5, title) for title in formulas + harmless])
    assert books_in("a.csv") == [book(-5, t) for t in [f"'{f}" for f in formulas] + harmless]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("'=-1a ,;\t\"\r\n\0é\u2028\ufeff", max_size=4), max_size=8))
def test_any_text_survives_as_a_key(tmp_path_factory, titles):
    folder = tmp_path_factory.mktemp("keys")
    for path in (str(folder / "a.csv"), str(folder / "a.json")):
        for run in (1, 2):
            write(path, [book(run, t) for t in titles], unique=["title"], folder=folder / "state")
        read = unguarded if path.endswith(".csv") else str
        found = [(row["id"], read(row["title"])) for row in books_in(path)]
        assert found == [(2, title) for title in dict.fromkeys(titles)]


@pytest.mark.parametrize("path", ["a.csv", "a.jsonl", "a.db"])
def test_adding_is_all_or_nothing(path):
    run = Run(path).start()
    with pytest.raises(Failure, match="cannot be written"):
        run.output.add([book(1), book(2, "half a pair: \ud800")])
    assert run.outputs.buffered == 0
    run.finish(book(3))
    assert (books_in(path), run.outputs.written()) == ([book(3)], {path: 1})


@pytest.mark.parametrize("options", [{"append": True}, {"unique": ["id"]}])
@pytest.mark.parametrize(
    ("before", "added"),
    [
        (b"id,price\n1,2.5", b"\n7,1.5\n"),
        (b"id,price", b"\n7,1.5\n"),
        (b"", b"id,price\n7,1.5\n"),
        (BOM, b"id,price\n7,1.5\n"),
        (BOM + b'"id","price"\r\n1,2.5\r\n', b"7,1.5\r\n"),
        (b"id,price\r1,2.5\r", b"7,1.5\r"),
        (b"\n Price, ID \n2.5,1\n", b"1.5,7\n"),
        (b"id;price\n1;2.5\n", b"7;1.5\n"),
        (b"id;price\r\n1;2,5", b"\r\n7;1,5\r\n"),
        (b"id\tprice\n", b"7\t1.5\n"),
    ],
)
def test_rows_follow_the_habits_of_a_csv(before, added, options):
    Path("a.csv").write_bytes(before)
    run = Run("a.csv", PRICED, **options).start().commit({"id": 7, "price": 1.5})
    run.start().finish()
    assert Path("a.csv").read_bytes() == before + added


@pytest.mark.parametrize(
    ("path", "data", "cause"),
    [
        ("a.csv", b"id,name\n", "header is 'id,name', but the rows have the columns id, title"),
        ("a.csv", b"id,title,notes\n", "header is"),
        ("a.csv", b"My books\nid,title\n", "header is 'My books'"),
        ("a.csv", b'id,title\n1,a\n2,"b\n', "line 3 has a stray or unclosed quote"),
        ("a.csv", "id,title\n1,é\n".encode("latin-1"), "not UTF-8"),
        ("a.csv", "id,title\n".encode("utf-16"), "not UTF-8"),
        ("a.csv.gz", b"id,title\n", "not a whole gzip"),
        ("a.csv.gz", gzip.compress(b"id,title\n1,a\n", mtime=0)[:-4], "not a whole gzip"),
        ("a.jsonl", b'{"id":1}\n{"id":', "line 2 is not a whole JSON value"),
        ("a.json", b'{"id":1}', "not hold a JSON array"),
        ("a.json", b'[\n{"id":1},\n]', "not JSON at line 3"),
        ("a.json", b"[1] [2]", "follows the array"),
        ("a.json", b"[" * 5000, "too large|not JSON"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_refused(path, data, cause):
    Path(path).write_bytes(data)
    before = snapshot()
    with pytest.raises(Refused, match=f"{path}: .*({cause})"):
        Run(path, append=True).start()
    assert snapshot() == before


def test_earlier_json_is_kept_as_it_was_written():
    element = '{"title": "x",\n    "id": 123456789012345678901234567890, "more": 1.10}'
    Path("a.json").write_bytes(BOM + f"[ {element} ]".encode())
    write("a.json", [book(1, "a")], append=True)
    assert Path("a.json").read_text() == f'[\n  {element},\n  {{"id":1,"title":"a"}}\n]\n'


@pytest.mark.parametrize("shift", range(9))
def test_a_long_array_is_read_across_buffers(shift):
    Path("a.json").write_text(" " * shift + "[" + "1.25e+10," * 8000 + f'"{"x" * 200_000}"]')
    write("a.json", [1], INT, append=True)
    assert json.loads(Path("a.json").read_text()) == [1.25e10] * 8000 + ["x" * 200_000, 1]


def test_appending_to_json_lines_without_a_final_newline():
    Path("a.jsonl").write_bytes(BOM + b'{"id":1}\r\n\r\n{"id":2}')
    write("a.jsonl", [book(3, "c")], append=True)
    assert Path("a.jsonl").read_bytes().endswith(b'{"id":2}\r\n{"id":3,"title":"c"}\r\n')


@pytest.mark.parametrize("path", ["a.csv", "a.jsonl.gz", "a.json", "a.db"])
def test_null_keys_are_equal_and_so_are_1_and_1_point_0(path):
    row = Record({**BOOK.fields, "a": nullable(FLOAT), "b": nullable(TIME)})
    keys = [{"a": None, "b": None}, {"a": 1, "b": NOON}, {"a": 1, "b": None}]
    write(path, [book(n) | key for n, key in enumerate(keys)], row, unique=["a", "b"])
    again = [book(8) | {"a": 1.0, "b": NOON}, book(9) | keys[0]]
    write(path, again, row, unique=["a", "b"], number=2)
    assert [row["id"] for row in books_in(path)] == [9, 8, 2]


@pytest.mark.parametrize("room", [0, 1000, 10**6])
def test_rows_are_merged_alike_in_memory_and_on_the_disk(monkeypatch, room):
    monkeypatch.setattr("scraper.outputs.unique.MEMORY_BYTES", room)
    write("a.csv", [book(n % 20, f"two\nlines {n}") for n in range(50)], unique=["id"])
    last = [*range(40, 50), *range(30, 40)]
    assert books_in("a.csv") == [book(n % 20, f"two\nlines {n}") for n in last]


def test_earlier_rows_without_the_key_are_not_merged_into_one():
    Path("a.jsonl").write_text('{"id":1}\n{"isbn":2}\n')
    with pytest.raises(Refused, match="line 2 lacks a field"):
        Run("a.jsonl", unique=["id"]).start()


def test_a_cell_may_be_long():
    for number in (1, 2):
        write("a.csv", [book(1, "x" * 200_000)], unique=["id"], number=number)
    assert Path("a.csv").read_text() == f"id,title\n1,{'x' * 200_000}\n"
