"""Tables, settings and poolers that users' PostgreSQL servers have."""

import random
from datetime import UTC, datetime

import psycopg
import pytest

from scraper.outputs.address import DatabaseUrl
from scraper.values.failures import Refused
from tests.outputs.runs import book
from tests.postgres import query
from tests.sql.test_databases import books_at, to_table
from tests.support import run

# Random, since PostgreSQL compresses a key before it measures it.
LONG, LONGER = (random.Random(n).randbytes(n).hex() for n in (2_000, 20_000))
INDEXES = "SELECT indexdef FROM pg_indexes WHERE tablename = 'books'"


def set_default(url, *settings):
    for setting in settings:
        query(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")


def test_a_run_leaves_nothing_in_a_session_that_it_shares(pooled):
    settings = "SELECT name, setting FROM pg_settings WHERE name != 'application_name'"
    before = query(pooled, settings)
    for _ in range(2):
        outcome = run(
            f"""
            - each: ${{range(12)}}
              concurrency: 1
              do:
                - {{write: "{pooled}", table: t, from: {{n: "${{item}}"}}}}
                - {{sql: SELECT count(*) FROM t, database: "{pooled}", timeout: 20s}}
            - {{sql: VACUUM t, database: "{pooled}", timeout: 20s}}
        """,
            state=pooled,
        )
        assert outcome.ok
    assert query(pooled, "SELECT count(*) FROM t") == [(24,)]
    assert query(pooled, settings) == before
    assert query(pooled, "SELECT name FROM pg_prepared_statements") == []


def test_a_statement_outside_a_transaction_has_its_timeout(database, pooled):
    query(database, "CREATE TABLE t (n int)")
    with psycopg.connect(database) as holder:
        holder.execute("LOCK t")
        outcome = run(f"- {{sql: VACUUM t, database: '{pooled}', timeout: 300ms}}")
    assert [group.kind for group in outcome.summary.failures] == ["overrun"]


@pytest.mark.parametrize("name", ["record", "line", "date", "text", "name", "old", "new"])
def test_a_table_may_have_the_name_of_a_type(database, name):
    to_table(database, name, unique=["id"]).start().checkpoint(book(1, "a")).finish(book(1, "b"))
    assert books_at(database, f'"{name}"') == [book(1, "b")]


@pytest.mark.parametrize(
    "column", ["state sure DEFAULT 'new'", "state preset", "state preset NOT NULL"]
)
def test_a_column_of_a_domain_gets_its_default(database, column):
    query(database, "CREATE DOMAIN sure AS text NOT NULL; CREATE DOMAIN preset sure DEFAULT 'new'")
    query(database, f"CREATE TABLE books (id int, title sure, {column})")
    to_table(database, unique=["id"]).start().finish(book(1, "a"))
    assert query(database, "SELECT * FROM books") == [(1, "a", "new")]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ("id int, title text, state derived", "needs `state`"),
        ("id int GENERATED ALWAYS AS IDENTITY, title text", "generates `id`"),
        ("", "no column for `id`"),
    ],
)
def test_a_table_that_can_take_no_row_is_refused(database, columns, cause):
    query(database, "CREATE DOMAIN sure AS text NOT NULL; CREATE DOMAIN derived AS sure")
    query(database, f"CREATE TABLE books ({columns})")
    with pytest.raises(Refused, match=cause):
        to_table(database).start()


def test_a_value_too_long_for_its_column_is_not_cut_short(database):
    query(database, "CREATE TABLE books (id int, title varchar(3))")
    to_table(database).start().finish(book(1, "abc"), book(2, "abcd"))
    assert books_at(database) == [book(1, "abc")]


@pytest.mark.parametrize("unique", [["title"], ["id", "title"]])
@pytest.mark.parametrize("title", [LONG, LONGER], ids=["long", "longer"])
def test_a_key_may_be_long(database, unique, title):
    rows = [book(1, "a"), book(2, title), book(3, title + "x")]
    attempt = to_table(database, unique=unique).start().checkpoint(rows[0]).checkpoint(*rows)
    assert attempt.finish(*rows).outputs.rejected() == {}
    assert books_at(database) == rows
    [(index,)] = query(database, INDEXES)
    assert index.endswith("USING hash (title)")


def test_a_table_that_has_long_keys_already_gets_an_index(database):
    to_table(database).start().finish(book(1, LONG))
    to_table(database, number=2, unique=["title"]).start().finish(book(2, LONG))
    assert (books_at(database), len(query(database, INDEXES))) == ([book(2, LONG)], 1)


@pytest.mark.parametrize("index", ["UNIQUE INDEX", "INDEX mine"])
def test_a_long_key_never_costs_the_user_an_index(database, index):
    attempt = to_table(database, unique=["title"]).start().checkpoint(book(1))
    query(database, f"CREATE {index} ON books (title)")
    before = query(database, INDEXES)
    assert attempt.finish(book(2, LONG)).outputs.rejected() == {DatabaseUrl(database): 1}
    assert query(database, INDEXES) == before


@pytest.mark.parametrize("through", ["database", "pooled"])
def test_values_do_not_depend_on_how_the_server_prints_them(database, through, request):
    set_default(
        database,
        "DateStyle = 'SQL, DMY'",
        "IntervalStyle = iso_8601",
        "TimeZone = 'Asia/Kolkata'",
        "extra_float_digits = -5",
        "bytea_output = escape",
        "client_encoding = LATIN1",
    )
    url = request.getfixturevalue(through)
    outcome = run(
        f"""
        - write: {url}
          table: t
          from: {{at: "${{from_seconds(86400)}}", f: 0.1234567890123456, s: 日本}}
        - each: [1, 2]
          concurrency: 1
          do:
            - sql: >
                SELECT *, at::date AS day, interval '90 min' AS span, '\\xff00'::bytea AS b,
                '03/04/2024'::date AS typed FROM t
              database: {url}
              as: {{at: time, f: float, s: str, day: str, span: float, b: str, typed: str}}
          collect: ${{items[0]}}
    """,
        state=url,
    )
    at = datetime(1970, 1, 2, tzinfo=UTC)
    written = {"at": at, "f": 0.1234567890123456, "s": "日本"}
    computed = {"day": "1970-01-02", "span": 5400, "b": "/wA=", "typed": "2024-04-03"}
    assert outcome.result["items"] == [written | computed] * 2


def test_writes_and_statements_are_committed_durably(database):
    set_default(database, "synchronous_commit = off")
    query(database, "CREATE TABLE t (n int, s text DEFAULT current_setting('synchronous_commit'))")
    run(f"""
        - {{write: "{database}", table: t, from: {{n: 1}}}}
        - {{sql: INSERT INTO t VALUES (2), database: "{database}"}}
    """)
    assert query(database, "SELECT * FROM t ORDER BY n") == [(1, "on"), (2, "on")]


def test_a_restart_behind_a_pooler_is_waited_out(postgres, pooled):
    attempt = to_table(pooled).start().checkpoint(book(1))
    postgres.restart()
    attempt.finish(book(2))
    assert books_at(pooled) == [book(1), book(2)]
