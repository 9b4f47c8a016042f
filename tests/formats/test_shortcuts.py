"""The ways that take many rows at once give what the careful ones do."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import read_jsonl, run

# Texts and nested records that look like the start of an element.
DECOYS = ["plain", ', {"id": 1}, {"id":', [{"id": 1}, {"id": 2}], {"id": [3, 4]}, 2**70]


@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_a_long_file_gives_each_good_row_and_the_line_of_each_bad_one(folder, format):
    choose, bad = random.Random(1).choice, [1500, 9000]
    rows = [{"id": "x" if id in bad else id, "note": choose(DECOYS)} for id in range(12_000)]
    lines = list(map(json.dumps, rows))
    text = "[" + ",\n".join(lines) + "]" if format == "json" else "\n".join(lines)
    Path(f"in.{format}").write_text(text)
    outcome = run(f"- {{read: in.{format}, as: {{id: float, note: json}}}}\n- write: out.jsonl")
    assert read_jsonl("out.jsonl") == [
        row | {"note": str(2**70)} if row["note"] == 2**70 else row
        for row in rows
        if row["id"] != "x"
    ]
    places = [each.message.split(":")[0] for each in outcome.failures[0].examples]
    assert sorted(places) == [f"in.{format}, line {at + 1}" for at in bad]


def test_lines_that_are_json_only_together_are_bad_rows(folder):
    Path("in.jsonl").write_text("[1\n2]\n3,4\n5\n")
    assert not run("- read: in.jsonl\n- write: out.jsonl").ok
    assert read_jsonl("out.jsonl") == [5]


def test_quick_and_slow_queries_see_each_change_and_leave_the_database_closed(folder):
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
    slow = "WITH RECURSIVE c(n) AS (VALUES (1) UNION SELECT n + 1 FROM c LIMIT 100000)"
    outcome = run(f"""
- {{sql: SELECT count(*) FROM t, database: a.db, as: int, put: before}}
- {{sql: INSERT INTO t VALUES (1), database: a.db}}
- {{sql: "SELECT ({slow} SELECT max(n) FROM c)", database: a.db, as: int, put: slow}}
- {{sql: SELECT count(*) FROM t, database: a.db, as: int, put: after}}
- log: ${{before + slow + after}}""")
    assert json.loads(outcome.logs[0]) == [0, 100_000, 1]
    assert not Path("a.db-wal").exists()


def test_what_one_element_rebinds_the_next_does_not_see(folder):
    run("""
- let: {base: 10}
- each: ${range(0, 100)}
- let: {base: "${base + item}"}
- {write: out.jsonl, from: "${base}"}""")
    assert read_jsonl("out.jsonl") == list(range(10, 110))
