"""A run that is given up loses nothing behind `across_runs` or `changed`, and repeats no row."""

import json

import pytest

from scraper.runtime import journal
from scraper.runtime.sweeper import Sweeper
from tests.engine.crashing import crash_everywhere
from tests.support import read_jsonl, run, sql

pytestmark = pytest.mark.usefixtures("folder")

ONCE = '{once: "${item}", across_runs: true}'
FETCH = 'fetch: "${url}"'
WRITE = "{write: out.jsonl, append: true}"


def spec(*nodes):
    listed = "".join(f"    - {node}\n" for node in ("{each: [1, 2, 3, 4]}", *nodes))
    return f'args: {{url: ""}}\ngraphs:\n  start:\n{listed}'


@pytest.fixture
def give_up(site):
    """Stop a run after each of some numbers of requests, and begin anew. The last runs end."""
    site.pages["/"] = "here"

    def give_up(text, *requests):
        for most in (*requests, None, None):
            outcome = run(text, {"url": site.url}, mode="fresh", max_requests=most)
            assert outcome.summary.status == ("finished" if most is None else "limited")

    return give_up


@pytest.mark.parametrize("mark", [ONCE, '{changed: "${item}", key: "${item}"}'])
@pytest.mark.parametrize("nodes", [(WRITE, FETCH), (FETCH, WRITE)])
def test_each_row_is_delivered_once(site, give_up, mark, nodes):
    give_up(spec(mark, *nodes), 1, 0, 1)
    assert (sorted(read_jsonl("out.jsonl")), len(site.paths)) == ([1, 2, 3, 4], 4)


def test_a_flow_that_had_written_some_of_its_rows(give_up):
    rows = '{write: out.db, from: {id: "${item}", part: "${part // 2}", at: "${now()}"}}'
    give_up(spec(ONCE, "{each: [0, 1, 2], put: part}", FETCH, rows), 1, 2, 4)
    expected = [(id, part) for id in range(1, 5) for part in (0, 0, 1)]
    assert sql("out.db", "SELECT id, part FROM out ORDER BY 1, 2") == expected


def test_a_replaced_file_is_given_the_rows_again(site):
    site.pages["/"] = "here"
    text = spec(ONCE, "write: out.jsonl", FETCH)
    run(text, {"url": site.url}, max_requests=0)
    run(text, {"url": site.url}, mode="fresh")
    assert read_jsonl("out.jsonl") == [1, 2, 3, 4]


def test_a_failed_alert_is_sent_again_without_its_row(site):
    text = spec(ONCE, WRITE, FETCH)
    assert run(text, {"url": site.url}).summary.failed == 4
    site.pages["/"] = "here"
    assert run(text, {"url": site.url}).summary.pages == 4
    assert read_jsonl("out.jsonl") == [1, 2, 3, 4]


@pytest.mark.parametrize("window", ["all", "3", "1000d"])
@pytest.mark.parametrize("requests", [2, 4], ids=["held", "on-their-way-out"])
def test_the_events_of_a_window_are_not_lost(give_up, window, requests):
    gather = f'{{window: {window}, aggregate: {{ids: "${{list(item)}}"}}}}'
    write = '{write: out.jsonl, append: true, from: "${item.ids}"}'
    give_up(spec(ONCE, FETCH, gather, FETCH, write), requests)
    assert sorted(read_jsonl("out.jsonl")) == [1, 2, 3, 4]


def test_what_a_window_holds_is_released_after_a_resume(site):
    site.pages["/"] = "here"
    text = spec(ONCE, FETCH, '{window: all, by: {id: "${item}"}}', 'log: "${item.id}"')
    run(text, {"url": site.url}, max_requests=2)
    assert sorted(run(text, {"url": site.url}).logs) == ["1", "2", "3", "4"]
    assert run(text, {"url": site.url}).logs == []


def test_the_events_of_a_pair_are_not_lost(give_up):
    text = "streams: {a: int, b: int}\n" + spec(f"dispatch: [{ONCE}, emit: a]", FETCH, "emit: b")
    text += """  both:
    - {pair: [a, b], on: {a: "${a}", b: "${b}"}}
    - {write: out.jsonl, append: true, from: "${a}"}
"""
    give_up(text, 2)
    assert sorted(read_jsonl("out.jsonl")) == [1, 2, 3, 4]


def test_a_value_that_comes_back_is_not_taken_for_its_earlier_row(site):
    text = """
        - each: %s
          concurrency: 1
        - changed: ${lower(item)}
        - fetch: %s/${item}
        - {write: out.jsonl, append: true, from: "${lower(item)}"}
    """
    site.pages |= {"/a": "", "/b": ""}
    assert run(text % ("[a, b, A]", site.url)).summary.failed == 1
    site.pages["/A"] = ""
    run(text % ("[A]", site.url))
    assert read_jsonl("out.jsonl") == ["a", "b", "a"]


def test_a_failed_result_of_a_window_is_sent_again_without_its_row(site):
    gather = '{window: all, aggregate: {sum: "${sum(item)}"}}'
    text = spec(ONCE, gather, '{write: out.jsonl, append: true, from: "${item.sum}"}', FETCH)
    assert run(text, {"url": site.url}).summary.failed == 1
    site.pages["/"] = "here"
    assert run(text, {"url": site.url}).summary.pages == 1
    assert read_jsonl("out.jsonl") == [10]


@pytest.mark.parametrize("window", ["", '- {window: 2, aggregate: {n: "${max(item)}"}}'])
def test_a_long_round_keeps_only_the_receipts_that_it_needs(monkeypatch, window):
    monkeypatch.setattr(journal, "MAX_BUFFERED_BYTES", -1)  # checkpoints, however fast the machine
    number = "item.n" if window else "item"
    text = f"""
        args: {{bad: 0}}
        graphs:
          start:
            - each: ${{range(12000)}}
            - {{changed: "${{item}}", key: "${{item if item < 2 else 2}}"}}
            {window}
            - {{write: out.jsonl, append: true, from: "${{{number}}}"}}
            - keep: ${{1 // ({number} - bad) < 9}}
    """
    assert run(text, {"bad": 1}).summary.failed == 1
    assert sql(".scraper/spec/journal.sqlite", "SELECT count(*) FROM marks")[0][0] < 6000
    rows = read_jsonl("out.jsonl")
    again = run(text.replace("12000", "2") + "        - log: again", {"bad": -1})
    assert (again.logs, read_jsonl("out.jsonl")) == (["again"], rows)


def test_the_events_of_a_window_behind_another_are_not_lost_with_their_round(site):
    site.pages["/"] = "here"
    text = f"""
        - every: 10ms
        - fetch: {site.url}
        - each: [1, 2]
        - {ONCE}
        - {{window: 2, aggregate: {{n: "${{sum(item)}}"}}}}
        - log: ${{item.n}}
        - {{window: 2, aggregate: {{n: "${{sum(item.n)}}"}}}}
        - log: never
    """
    assert [run(text, mode="fresh", max_requests=3).logs for _ in range(2)] == [["3"], ["3"]]


def test_a_receipt_does_not_outlast_the_next_change(site):
    text = f"- let: {{item: %s}}\n- changed: ${{item}}\n- keep: ${{item > 1}}\n- {WRITE}\n"
    text += f"- fetch: {site.url}"
    assert [run(text % item).summary.failed for item in (2, 1, 2)] == [1, 0, 1]
    assert read_jsonl("out.jsonl") == [2, 2]


def test_collected_rows_are_not_repeated_when_their_elements_end_in_another_order():
    text = f"""
        - each: [1, 2]
          do: [{ONCE}, {{if: "${{item == %d}}", then: [sleep: 10ms]}}]
          collect: ${{item}}
          into: item
        - {WRITE}
        - fail: the alert is not sent
    """
    assert [run(text % slow).summary.failed for slow in (1, 2)] == [1, 1]
    assert read_jsonl("out.jsonl") == [1, 2]


def test_no_crash_or_sweep_makes_the_next_run_repeat_a_row(monkeypatch):
    # A sweep at every checkpoint, apart from the one that a resume takes before it has its flows.
    monkeypatch.setattr(Sweeper, "follow", lambda self, _, live, __: live and self._sweep(live))
    gather = '{window: 2, aggregate: {sum: "${sum(item)}"}}'
    collect = f'{{each: "${{[item.sum]}}", do: [{ONCE}, {WRITE}], collect: 1, into: ones}}'
    write_sum = '{write: out.jsonl, append: true, from: "${item.sum * 10}"}'
    text = spec(ONCE, WRITE, gather, write_sum, collect, "fail: unsent")

    def after_another_run():
        assert run(text).summary.failed == 2
        assert sorted(read_jsonl("out.jsonl")) == [1, 2, 3, 3, 4, 7, 30, 70]

    assert crash_everywhere(text, after_another_run) > 10


@pytest.mark.parametrize("wait", ["item", "4 - item"], ids=["in-order", "last-first"])
def test_several_changes_of_one_key_that_all_failed(site, wait):
    text = spec('{changed: "${item}"}', WRITE, f'sleep: "${{({wait}) * 50}}ms"', FETCH)
    assert run(text, {"url": site.url}).summary.failed == 4
    site.pages["/"] = "here"
    assert run(text, {"url": site.url}).summary.pages == 4
    assert read_jsonl("out.jsonl") == [1, 2, 3, 4]


def test_a_loop_around_a_fork_answers_only_for_the_last_change_of_a_key():
    text = """
        graphs:
          start: [let: {n: 0}, goto: turn]
          turn:
            - let: {n: "${n + 1}"}
            - fork: [[{changed: "${n}", key: price}], [sleep: 0s]]
            - if: ${n < 50}
              then: [goto: turn]
            - fail: enough
    """
    assert run(text).summary.failed == 1
    ((undos,),) = sql(".scraper/spec/journal.sqlite", "SELECT undo FROM flows")
    assert len(json.loads(undos)) == 1
