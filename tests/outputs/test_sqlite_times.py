"""Times in SQLite sort, in new tables and in those that the first release wrote."""

import sqlite3
from contextlib import closing, nullcontext
from datetime import UTC, datetime

import pytest

from scraper.values.failures import StorageError
from tests.support import run, sql

WHOLE, HALF = "1970-01-01T10:00:00Z", "1970-01-01T10:00:00.500000Z"
LONG = "1970-01-01T10:00:00.000000Z"
# What the first release made of WRITE, for the items 0 and 500.
RELEASED = """
CREATE TABLE _scraper_batches
    (run TEXT, output TEXT, rows INTEGER, rejected INTEGER, PRIMARY KEY (run, output));
INSERT INTO "_scraper_batches" VALUES('03ad860233c3403f','2dfd7270ce2e0bb49ac958b4',2,0);
CREATE TABLE "t" ("at" TEXT, "text" TEXT, "more" TEXT, "n" INTEGER);
INSERT INTO "t" VALUES('1970-01-01T10:00:00Z','1970-01-01T10:00:00Z',
    '{"all":["1970-01-01T10:00:00Z"],"text":"1970-01-01T10:00:00Z"}',0);
INSERT INTO "t" VALUES('1970-01-01T10:00:00.500000Z','1970-01-01T10:00:00.500000Z',
    '{"all":["1970-01-01T10:00:00.500000Z"],"text":"1970-01-01T10:00:00.500000Z"}',500);
CREATE INDEX "_scraper_t(at)" ON "t" ("at");
"""
WRITE = """
- each: %s
- let: {at: "${from_millis(36000000 + item)}"}
- write: t.db
  from: {at: "${at}", text: "${str(at)}", more: {all: ["${at}"], text: "${str(at)}"}, n: "${item}"}
  unique: [at]
"""
MIGRATED = [
    (LONG, WHOLE, f'{{"all":["{LONG}"],"text":"{WHOLE}"}}', 0),
    (HALF, HALF, f'{{"all":["{HALF}"],"text":"{HALF}"}}', 500),
]


def released(more=""):
    with closing(sqlite3.connect("t.db")) as database:
        database.executescript(RELEASED + more)


def dump():
    with closing(sqlite3.connect("t.db")) as database:
        return list(database.iterdump())


def test_new_rows_sort():
    run(WRITE % "[500, 0]")
    assert sql("t.db", "SELECT * FROM t ORDER BY at") == MIGRATED


@pytest.mark.parametrize("items", ["[0]", "[500]"])
def test_earlier_rows_sort_too_and_their_keys_still_match(items):
    released()
    assert run(WRITE % items).ok
    assert sql("t.db", "SELECT * FROM t ORDER BY at") == MIGRATED


def test_a_query_before_the_first_write_sees_times_that_sort():
    released()
    query = "- {sql: SELECT max(at) FROM t, database: t.db, as: time}\n- log: ${items[0]}"
    outcome = run(query + WRITE % "[0]")
    assert outcome.logs == [HALF]


def test_nothing_but_the_times_of_the_rows_changes():
    released(f"""
        ALTER TABLE t ADD mine DEFAULT '{WHOLE}';
        CREATE TABLE other AS SELECT '{WHOLE}' AS at;
        INSERT INTO t (at, more, n) VALUES ('soon', '{{"all": ["{WHOLE}"]}}', 7), (NULL, 'x', 8);
        CREATE TRIGGER edits AFTER UPDATE ON t
            BEGIN UPDATE t SET mine = 'edited' WHERE n = new.n; END;
    """)
    foreign = sql("t.db", "SELECT * FROM t WHERE n IN (7, 8)")
    run(WRITE % "[500]")
    assert sql("t.db", "SELECT at, mine FROM t LIMIT 2") == [(LONG, WHOLE), (HALF, "edited")]
    assert sql("t.db", "SELECT * FROM t WHERE n IN (7, 8)") == foreign
    assert sql("t.db", "SELECT at FROM other") == [(WHOLE,)]


def test_a_migration_that_fails_halfway_changes_nothing():
    released(f"""
        ALTER TABLE t ADD strict CHECK (more NOT LIKE '%{LONG}%');
        CREATE TRIGGER edits AFTER UPDATE ON t BEGIN SELECT 1; END;
    """)
    before = dump()
    with pytest.raises(StorageError, match=r"six decimals.*CHECK"):
        run(WRITE % "[500]")
    assert dump() == before


@pytest.mark.parametrize(("column", "is_refused"), [("at", True), ("n", False)])
def test_a_migration_breaks_no_foreign_key(column, is_refused):
    released(f"CREATE TABLE notes (about REFERENCES t ({column}));")
    with pytest.raises(StorageError, match="foreign key") if is_refused else nullcontext():
        run(WRITE % "[500]")
    assert sql("t.db", "SELECT at FROM t WHERE n = 0") == [(WHOLE if is_refused else LONG,)]


@pytest.mark.parametrize("table", ["new", "released", "released, whole seconds", "mixed"])
def test_parameters_compare_as_times_with_either_form(table):
    if table == "new":
        run(WRITE % "[0, 500]")
    elif table == "mixed":
        released(f"INSERT INTO t (at) VALUES ('{LONG.replace('1970', '1999')}');")
    else:
        released("DELETE FROM t WHERE n = 500;" * ("whole" in table))
    sql("t.db", "CREATE VIEW v AS SELECT at AS moment, n FROM t")
    before, later = dump(), [] if "whole" in table else [500]

    def found(condition, millis=0, source="t", value="%s"):
        time = value % f"from_millis({36000000 + millis})"
        return run(f"""
            - sql: SELECT n FROM {source} WHERE n >= 0 AND {condition} ORDER BY n
              database: t.db
              params: {{t: "${{{time}}}"}}
              as: int
        """).result["items"]

    assert found("at = :t") == found("at <= :t") == found("moment = :t", source="v") == [0]
    assert found("at < :t", 250) == found("text < :t", 250) == [0]
    assert (found("at > :t"), found("at >= :t", 250)) == (later, later)
    if table != "mixed":
        assert found("at IN (SELECT value FROM json_each(:t))", value="[%s]") == [0]
        assert found("more ->> '$.all[0]' = :t") == [0]
    assert dump() == before


def test_a_statement_stores_a_time_as_write_does():
    outcome = run("""
        - {sql: CREATE TABLE t (at), database: t.db}
        - sql: INSERT INTO t VALUES (?) RETURNING at
          database: t.db
          params: ["${from_millis(36000000)}"]
          as: time
    """)
    assert sql("t.db", "SELECT at FROM t") == [(LONG,)]
    assert outcome.result["items"] == [datetime(1970, 1, 1, 10, tzinfo=UTC)]
