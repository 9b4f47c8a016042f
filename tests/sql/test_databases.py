"""Writing to PostgreSQL, and querying either database."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import psycopg
import pytest

from scraper.outputs.address import DatabaseUrl
from scraper.values.failures import Refused, StorageError
from scraper.values.types import INT, STR, Nullable, Record
from tests.outputs.runs import Run, book, snapshot
from tests.outputs.test_crashes import EARLIER, NEW, UPSERTED, Killed, Killer, play
from tests.postgres import PASSWORD, query
from tests.support import cli, codes, run, save, spec_text


def to_table(url, table="books", **options):
    return Run(DatabaseUrl(url), format="postgres", table=table, **options)


def books_at(url, table="books"):
    return [book(*row) for row in query(url, f"SELECT id, title FROM {table} ORDER BY 1, 2")]


@pytest.mark.parametrize(("unique", "expected"), [([], EARLIER + NEW), (["id"], UPSERTED)])
def test_every_row_is_there_once(unique, expected, database, monkeypatch):
    killer, leave = Killer(monkeypatch), psycopg.Transaction.__exit__

    def commit(transaction, *error):
        is_last = transaction.connection._num_transactions == 1
        try:
            if is_last:
                killer.step()
        except Killed as killed:
            leave(transaction, Killed, killed, None)
            raise
        outcome = leave(transaction, *error)
        if is_last:
            killer.step()
        return outcome

    monkeypatch.setattr(psycopg.Transaction, "__exit__", commit)
    for steps in count():
        table, kills = f"books{steps}", 0
        to_table(database, table).start().finish(*EARLIER)
        attempt = to_table(database, table, number=2, unique=unique)
        for killer.left in (steps, steps % 7, None):
            with suppress(Killed):
                play(attempt, killer)
                break
            kills += 1
        killer.left = None
        assert books_at(database, table) == sorted(expected, key=lambda row: [*row.values()]), steps
        if not kills:
            break
    assert steps > 20


def test_a_restart_is_waited_out_and_a_long_outage_stops_the_run(postgres, database, monkeypatch):
    attempt = to_table(database).start().checkpoint(book(1))
    postgres.stop()
    (starter := threading.Timer(0.1, postgres.start)).start()
    attempt.checkpoint(book(2))
    starter.join()
    monkeypatch.setattr("scraper.outputs.postgres.RECONNECT_SECONDS", 0)
    postgres.stop()
    with pytest.raises(StorageError):
        attempt.checkpoint(book(3))
    postgres.start()
    attempt.start().finish()
    assert books_at(database) == [book(1), book(2), book(3)]


def test_rows_that_the_table_refuses_are_set_aside(database):
    query(database, "CREATE TABLE books (n serial, id int CHECK (id != 2), title text)")
    attempt = to_table(database).start().checkpoint(book(1), book(2), book(3, "\0"), book(4))
    assert attempt.start().finish().outputs.rejected() == {DatabaseUrl(database): 2}
    assert books_at(database) == [book(1), book(4)]
    assert query(database, "SELECT count(*) FROM _scraper_rejected") == [(2,)]
    query(database, "DROP TABLE books")
    with pytest.raises(Refused, match="dropped"):
        attempt.start()


def test_null_keys_are_equal(database):
    query(database, "CREATE SCHEMA shop")
    row = Record({"id": Nullable(INT), "title": STR})
    attempt = to_table(database, "shop.books", row=row, unique=["id"]).start()
    attempt.checkpoint(book(None, "a"), book(1, "a"), book(1, "b")).finish(book(None, "c"))
    assert books_at(database, "shop.books") == [book(1, "b"), book(None, "c")]


def test_a_table_with_other_columns_is_refused(database):
    query(database, "CREATE TABLE books (id int)")
    with pytest.raises(Refused, match="no column for `title`"):
        to_table(database).start()


def test_a_secret_url_is_neither_stored_nor_shown(database, monkeypatch):
    save("""
        env: [DB]
        graphs:
          start:
            - {write: "${env.DB}", table: t, from: {n: 1}}
            - {sql: SELECT nothing FROM t, database: "${env.DB}"}
    """)
    outcomes = []
    for url in (database, f"{database}x", database.replace("@", "%zz@"), f"x{database}"):
        monkeypatch.setenv("DB", url)
        outcomes.append(done := cli("run", "spec.yaml"))
        assert PASSWORD not in done.stderr and "127.0.0.1" not in done.stderr
    assert [done.returncode for done in outcomes] == [1, 2, 2, 2]
    assert query(database, "SELECT n FROM t") == [(1,)]
    assert not any(PASSWORD.encode() in (data or b"") for data in snapshot().values())


@pytest.fixture(params=["sqlite", "database", "pooled"])
def on(request):
    """Runs nodes in which DB stands for a database of either kind."""
    place = "a.db" if request.param == "sqlite" else request.getfixturevalue(request.param)
    return lambda nodes: run(spec_text(nodes).replace("DB", place))


def test_a_query_sees_earlier_writes_with_their_types(on):
    outcome = on("""
        - {sql: SELECT count(*) FROM t, database: DB, as: int, put: before}
        - let:
            row: {s: "'; --", f: 1.5, b: true, t: "${from_seconds(0)}", l: [1], r: {a: x}}
        - {write: DB, table: t, from: "${row}"}
        - sql: SELECT *, ':no' AS x FROM t WHERE s = :s AND t <= :t AND b = :b AND s = :s -- :nor
          database: DB
          params: {t: "${row.t}", s: "${row.s}", b: true}
          as: {s: str, f: float, b: bool, t: time, l: [int], r: {a: str}}
    """)
    assert outcome.result["before"] == [0]
    assert outcome.result["items"] == [outcome.result["row"]]
    assert outcome.result["items"][0]["t"] == datetime(1970, 1, 1, tzinfo=UTC)


def test_each_of_many_flows_sees_its_own_write(on):
    outcome = on("""
        - each: ${range(0, 100)}
          do:
            - {write: DB, table: t, from: {n: "${item}"}}
            - {sql: "SELECT n FROM t WHERE n = ?", database: DB, params: ["${item}"], as: int}
          collect: ${items}
    """)
    assert outcome.result["items"] == [[n] for n in range(100)]


def test_a_statement_modifies_unless_it_fails(on):
    outcome = on("""
        - {sql: CREATE TABLE t (s text), database: DB}
        - {sql: "INSERT INTO t VALUES ('50%'), ('b');", database: DB}
        - try: [{sql: DELETE FROM t RETURNING s, database: DB, as: int}]
          catch: [log: "${error.kind}"]
        - {sql: "DELETE FROM t WHERE s LIKE 'b%'", database: DB}
        - {sql: VACUUM, database: DB}
        - {sql: SELECT s FROM t, database: DB}
    """)
    assert (outcome.logs, outcome.result["items"]) == (["convert"], [{"s": "50%"}])


ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r)"


@pytest.mark.parametrize(
    ("node", "kind", "cause"),
    [
        ("sql: SELECT * FROM nowhere", "io", "nowhere"),
        ("sql: 'SELECT 1 AS a, 2 AS a'", "convert", "two columns"),
        ("sql: SELECT 1 AS a, as: {b: int}", "convert", "`b`"),
        (f"sql: '{ENDLESS} SELECT max(n) FROM r', timeout: 50ms", "overrun", "`timeout`"),
        (f"sql: '{ENDLESS} SELECT n FROM r', max_size: 10KB", "overrun", "`max_size`"),
    ],
)
def test_failures(on, node, kind, cause):
    outcome = on(f"- {{sql: CREATE TABLE t (n int), database: DB}}\n- {{{node}, database: DB}}")
    [group] = outcome.summary.failures
    assert (group.kind, cause in group.cause) == (kind, True)


def test_a_query_holds_up_no_flow_and_can_be_cancelled(on):
    outcome = on(f"""
        - {{sql: CREATE TABLE t (n int), database: DB}}
        - fork:
            - [{{sql: "{ENDLESS} SELECT max(n) FROM r", database: DB, timeout: 1h}}]
            - [sleep: 100ms, fail: enough]
    """)
    assert [group.kind for group in outcome.summary.failures] == ["user"]


def test_a_mistyped_path_makes_no_database():
    assert run("- {sql: SELECT 1, database: no.db}").summary.failures[0].kind == "io"
    assert not Path("no.db").exists()


@pytest.mark.parametrize(
    ("node", "code"),
    [
        ("sql: 'SELECT ${1}', database: a.db", "bad-query"),
        ("sql: SELECT 1; SELECT 2, database: a.db", "bad-query"),
        ("sql: SET search_path = shop, database: a.db", "bad-query"),
        ("write: 'postgresql://127.0.0.1/a', table: t, from: {xmin: 1}", "bad-output"),
        ("write: 'postgresql://127.0.0.1/a', table: t, from: {ctid: 1}", "bad-output"),
        ("sql: 'SELECT :a', database: a.db", "bad-query"),
        ("sql: 'SELECT ?', database: a.db, params: [1, 2]", "bad-query"),
        ("write: 'postgresql://127.0.0.1/a', from: {n: 1}", "bad-output"),
        ("write: 'postgresql://127.0.0.1/${now()}', table: t, from: {n: 1}", "bad-value"),
    ],
)
def test_mistakes(node, code):
    assert codes(f"- {{{node}}}") == [code]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("me:a/b@c@host:5432/shop", "me@host:5432/shop"),
        ("host:5432/shop?user=me@corp", "host:5432/shop?user=me@corp"),
        ("host:5432/shop?password=a@b", "host:5432/shop?password="),
    ],
)
def test_an_address_loses_its_password_and_nothing_else(url, shown):
    assert DatabaseUrl(f"postgresql://{url}") == f"postgresql://{shown}"
