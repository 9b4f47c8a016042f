"""`missing`: deleting or marking the rows that an ok run did not write."""

import json
import shutil
from pathlib import Path

import pytest
import trio

from scraper import Refused, Spec
from scraper.outputs import built
from tests.outputs.runs import rows_in
from tests.postgres import query
from tests.runtime.crashing import crash_everywhere
from tests.support import Site, codes, run, spec_text, sql

FILES = ["t.db", "t.csv", "t.jsonl.gz", "t.json", "t.xlsx", "t.parquet"]


def listing(path, missing, ids, table=""):
    """An id of 0 fails its flow."""
    return f"""
        - each: {json.dumps(ids)}
        - write: {path}
          from: {{id: "${{item}}", note: "a,\\n${{6 // item}}"}}
          unique: [id]
          missing: {missing}
          {table}
    """


def ids_in(path):
    return sorted(int(row["id"]) for row in rows_in(path))


def marks_in(path):
    return {int(row["id"]): row["missing_since"] for row in rows_in(path) if row["missing_since"]}


@pytest.mark.parametrize("path", FILES)
def test_only_an_ok_run_deletes(path):
    assert run(listing(path, "delete", [1, 2, 3])).ok
    assert not run(listing(path, "delete", [0, 4])).ok
    assert ids_in(path) == [1, 2, 3, 4]
    assert run(listing(path, "delete", [4, 2, 2, 5])).ok
    assert ids_in(path) == [2, 4, 5]


@pytest.mark.parametrize("path", FILES)
def test_a_mark_keeps_its_time_until_the_row_returns(path):
    run(listing(path, "null", [1, 2, 3]).replace("missing: null", ""))
    run(listing(path, "mark", [2, 3]))
    first = marks_in(path)
    run(listing(path, "mark", [3]))
    assert list(first) == [1] and list(marks_in(path)) == [1, 2] and marks_in(path)[1] == first[1]
    run(listing(path, "mark", [1, 3]))
    assert list(marks_in(path)) == [2]
    assert [row["note"] for row in rows_in(path)] == ["a,\n6", "a,\n3", "a,\n2"]


def test_a_line_of_separators_is_no_row_to_mark():
    Path("t.csv").write_text("id,note,missing_since\n,,\n")
    run(listing("t.csv", "mark", [1]))
    assert Path("t.csv").read_text().splitlines()[1] == ",,"


def test_postgres(database):
    def rows_after(missing, ids):
        run(listing(database, missing, ids, "table: t"))
        return query(
            database, "SELECT id, to_jsonb(t) ->> 'missing_since' IS NULL FROM t ORDER BY 1"
        )

    assert rows_after("delete", [1, 2, 3]) == [(1, True), (2, True), (3, True)]
    assert rows_after("delete", [0, 1]) == [(1, True), (2, True), (3, True)]
    assert rows_after("mark", [1, 3]) == [(1, True), (2, False), (3, True)]
    assert rows_after("mark", [2, 3]) == [(1, False), (2, True), (3, True)]
    assert rows_after("delete", [2]) == [(2, True)]


KEYS = """
    args: {most: 9}
    graphs:
      start:
        - each:
            - {n: 1, name: null, at: "${read_time('2024-03-01T12:00:00Z')}", size: 1.0}
            - {n: 2, name: "=A1", at: "${read_time('2024-03-01T12:00:00.5Z')}", size: 0.1}
            - {n: 3, name: " é\\n", at: null, size: null}
            - {n: 4, name: null, at: null, size: null}
            - {n: 5, name: "=A1", at: null, size: 0.1}
        - keep: ${item.n <= most}
        - {write: "PATH", unique: [name, at, size], missing: delete}
"""


@pytest.mark.parametrize("path", FILES)
def test_keys_are_recognised_as_the_output_holds_them(path):
    for most in (5, 4, 3, 0):
        assert run(KEYS.replace("PATH", path), {"most": most}).ok
        assert [int(row["n"]) for row in rows_in(path)] == list(range(1, most + 1))


def test_keys_are_recognised_in_postgres(database):
    for most in (5, 4, 3, 0):
        assert run(KEYS.replace('PATH"', f'{database}", table: t'), {"most": most}).ok
        assert query(database, "SELECT n FROM t ORDER BY n") == [(n + 1,) for n in range(most)]


def test_a_table_may_hold_keys_in_its_own_way():
    sql("t.db", "CREATE TABLE t (id TEXT, note TEXT, PRIMARY KEY (id)) WITHOUT ROWID")
    sql("t.db", "INSERT INTO t VALUES ('1', ''), ('2', '')")
    assert run(listing("t.db", "delete", [2, 3])).ok
    assert sql("t.db", "SELECT id FROM t") == [("2",), ("3",)]


@pytest.mark.parametrize(("path", "missing"), [("t.csv", "mark"), ("t.db", "delete")])
def test_a_kill_at_any_moment(path, missing):
    def observe():
        return [(row["id"], bool(row.get("missing_since"))) for row in rows_in(path)]

    if path == "t.db":
        text = "- {sql: 'INSERT INTO t SELECT 9, 9', database: t.db}\n"
        text += "- {each: [1, 2], do: [{write: t.db, from: {id: '${item}', note: a}, "
        text += "unique: [id], missing: delete}]}"
        expected = [(1, False), (2, False)]
    else:
        text, expected = listing(path, missing, [1, 2]), [("9", True), ("2", False), ("1", False)]

    def checked():
        assert observe() == expected

    assert crash_everywhere(text, checked, files={"t.csv": "id,note\n9,old\n2,old\n"}) > 10


CRAWL = """
    args: {url: "http://localhost/"}
    graphs:
      start:
        - fetch: ${url}
        - {follow: a, to: product}
      product:
        - fetch: ${url}
        - extract: {id: {css: h1, as: int}}
        - {write: t.db, unique: [id], missing: delete}
"""


@pytest.fixture
def shop():
    with Site() as site:
        stock(site, 1, 2, 3, 4, 5)
        assert run(CRAWL, {"url": site.url}).ok
        stock(site, 1, 2, 3, 4)
        yield site


def stock(site, *ids):
    site.pages = {f"/{n}": f"<h1>{n}</h1>" for n in ids}
    site.pages["/"] = "".join(f"<a href=/{n}>{n}</a>" for n in ids)


def test_a_retry_that_mends_the_run_deletes(shop):
    page = shop.pages.pop("/2")
    assert not run(CRAWL, {"url": shop.url}).ok
    assert ids_in("t.db") == [1, 2, 3, 4, 5]
    shop.pages["/2"] = page
    assert run(CRAWL, mode="retry").ok
    assert ids_in("t.db") == [1, 2, 3, 4]


def test_a_run_that_robots_txt_keeps_from_a_page_deletes_nothing(shop):
    shop.pages["/robots.txt"] = "User-agent: *\nDisallow: /2"
    outcome = run(CRAWL, {"url": shop.url})
    assert outcome.ok
    assert ids_in("t.db") == [1, 2, 3, 4, 5]
    assert any("t.db: `missing` has changed no row" in line for line in outcome.logs)


def test_a_lost_link_to_the_next_page_deletes_nothing_until_it_is_accepted(site):
    text = """
        args: {url: {as: url}}
        graphs:
          start:
            - fetch: ${url}
            - {follow: a.next, to: start}
            - extract: {id: {css: h1, as: int}}
            - {write: t.db, unique: [id], missing: delete}
    """
    site.pages = {"/": "<h1>1</h1><a class=next href=2>", "/2": "<h1>2</h1>"}
    assert run(text, {"url": site.url}).ok
    site.pages["/"] = "<h1>1</h1><a class=more href=2>"
    [trouble] = run(text, {"url": site.url}).summary.troubles
    assert trouble.startswith("`follow: a.next` found no link on the only page")
    assert ids_in("t.db") == [1, 2]
    Spec.parse(spec_text(text)).accept()
    assert run(text, {"url": site.url}).ok
    assert ids_in("t.db") == [1]


def test_a_run_in_parts_deletes_at_its_end(shop):
    assert run(CRAWL, {"url": shop.url}, max_requests=3).summary.status == "limited"
    assert ids_in("t.db") == [1, 2, 3, 4, 5]
    assert run(CRAWL, {"url": shop.url}).ok
    assert ids_in("t.db") == [1, 2, 3, 4]


def test_an_output_that_an_edit_adds_halfway_loses_nothing(shop):
    run(CRAWL.replace("t.db", "other.db"), {"url": shop.url}, max_requests=3)
    assert ids_in("other.db")
    assert run(CRAWL, {"url": shop.url}, max_requests=1).summary.status == "limited"
    assert run(CRAWL, {"url": shop.url}).ok
    assert ids_in("t.db") == [1, 2, 3, 4, 5]


def test_a_run_whose_keys_were_lost_is_refused(shop):
    run(CRAWL, {"url": shop.url}, max_requests=4)
    shutil.rmtree(next(Path().rglob("spool")))
    with pytest.raises(Refused, match="the keys of its rows"):
        run(CRAWL, {"url": shop.url})


def first_rounds(shop, path):
    """The ids in the output as each of four rounds begins. The second round is troubled."""
    text = CRAWL.replace("      start:\n", "      start:\n        - every: 0.01s\n")
    text = text.replace("t.db", path)
    stocks, seen, stop = [[1, 2, 3], [7, 0], [2, 6], [2, 6]], [], trio.Event()

    def front_page(_):
        seen.append(ids_in(path))
        stock(shop, *stocks[min(len(seen), 4) - 1])
        page, shop.pages["/"] = shop.pages["/"], front_page
        shop.pages.pop("/0", None)
        return page

    async def main():
        async with trio.open_nursery() as nursery:
            spec = Spec.parse(spec_text(text))
            nursery.start_soon(lambda: spec.run_async({"url": shop.url}, stop=stop))
            while len(seen) < 4:  # noqa: ASYNC110
                await trio.sleep(0.02)
            stop.set()

    shop.pages["/"] = front_page
    trio.run(main)
    return seen[:4]


def test_each_round_is_judged_alone(shop):
    assert first_rounds(shop, "t.db") == [[1, 2, 3, 4, 5], [1, 2, 3], [1, 2, 3, 7], [2, 6]]


def test_a_row_whose_build_was_put_off_can_go_missing_too(shop, monkeypatch):
    monkeypatch.setattr(built, "SLOW_BUILD_SECONDS", -1)
    monkeypatch.setattr(built, "PAUSE_IN_BUILDS", 1e9)
    Path("t.csv").write_text("id\n5\n")
    assert first_rounds(shop, "t.csv") == [[5], [1, 2, 3], [1, 2, 3], [2, 6]]


WRITE = "{write: t.db, from: {id: 1}, unique: [id], missing: delete}"


@pytest.mark.parametrize(
    "nodes",
    [
        f"{{changed: '${{now()}}'}}, {WRITE}",
        f"{{once: '${{now()}}', across_runs: true}}, {{each: [1]}}, {WRITE}",
        f"{{each: [1], do: [changed: '${{item}}'], collect: '${{item}}'}}, {WRITE}",
        f"{{fork: [[changed: '${{now()}}'], [log: a]]}}, {WRITE}",
        f"{{each: [1, 2]}}, {{every: 1h}}, {WRITE}",
        f"{WRITE}, {{every: 1h}}, {{log: a}}",
        f"{WRITE}, {{every: 1h}}, {WRITE}",
        f"{{every: 1h}}, {{every: 1m}}, {WRITE}",
        f"{{serve: /a}}, {WRITE}",
        "{each: [a]}, " + WRITE.replace("t.db", "'${item}.db'"),
        WRITE.replace("unique: [id], ", ""),
        WRITE.replace("delete", "mark").replace("id: 1", "id: 1, missing_since: 2"),
    ],
)
def test_the_checker_refuses_what_would_take_rows_for_gone(nodes):
    assert "bad-output" in codes(f"graphs: {{start: [{nodes}]}}")


@pytest.mark.parametrize(
    "nodes",
    [
        f"{WRITE}, {{changed: '${{now()}}'}}, {{log: a}}",
        f"{{each: [1], do: [changed: '${{item}}']}}, {WRITE}",
        f"{{every: 1h, do: [{{each: [1]}}, {WRITE}]}}",
    ],
)
def test_the_checker_allows_a_mark_that_holds_back_no_row(nodes):
    assert "bad-output" not in codes(f"graphs: {{start: [{nodes}]}}")


def test_the_checker_refuses_it_in_a_finish_graph():
    assert codes(f"graphs: {{start: [log: a], last: [finish: ok, {WRITE}]}}") == ["bad-output"]


def test_a_run_that_does_not_meet_a_requirement_deletes_nothing():
    text = "require: ['${outcome.rows > 1}']\n"
    run(text + spec_text(listing("t.db", "delete", [1, 2])))
    assert not run(text + spec_text(listing("t.db", "delete", [3]))).ok
    assert ids_in("t.db") == [1, 2, 3]


def test_a_mark_in_a_do_holds_back_no_row_after_it():
    text = f"- {{each: [1], do: [changed: '${{item}}']}}\n- {WRITE}"
    assert run(text).ok and run(text).ok
    assert ids_in("t.db") == [1]
