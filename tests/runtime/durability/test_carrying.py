"""Flows behind `across_runs` or `changed` are carried forward, and repeat no row."""

import subprocess
from pathlib import Path

import pytest

from scraper import Spec
from tests.runtime.crashing import crash_everywhere
from tests.support import SCRAPER, cli, read_jsonl, run, save, sql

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


def test_a_failed_alert_is_sent_again_without_its_row(site):
    text = spec(ONCE, WRITE, FETCH)
    assert run(text, {"url": site.url}).summary.failed == 4
    site.pages["/"] = "here"
    assert run(text.replace("[1, 2, 3, 4]", "[4]"), {"url": site.url}).summary.pages == 4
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
    assert run(text, {"url": site.url}).summary.carried == 1
    assert read_jsonl("out.jsonl") == [10, 0]  # The second run has no event.


def test_a_value_that_comes_back_is_written_each_time(site):
    text = f"- let: {{item: %s}}\n- changed: ${{item}}\n- {WRITE}\n- fetch: {site.url}/${{item}}"
    site.pages["/100"] = "sent"
    assert [run(text % price).summary.failed for price in (100, 80, 100)] == [0, 1, 1]
    assert read_jsonl("out.jsonl") == [100, 80, 100]


def test_an_old_alert_goes_before_a_newer_one(site):
    text = f"- let: {{item: %s}}\n- changed: ${{item}}\n- sleep: ${{item}}ms\n- fetch: {site.url}\n"
    assert run(f"{text % 80}- {WRITE}").summary.failed == 1
    site.pages["/"] = "here"
    assert run(f"{text % 1}- {WRITE}").summary.carried == 1
    assert read_jsonl("out.jsonl") == [80, 1]


def test_rows_that_differ_only_in_a_time_of_this_run_are_each_written_once(site):
    row = "{write: out.jsonl, append: true, from: '${from_millis(to_millis(now()) - n)}'}"
    text = f"- {{once: '${{1 + 1}}', across_runs: true}}\n- {{each: [0, 1, 2], put: n}}\n- {row}\n"
    assert [run(f"{text}- fetch: {site.url}").summary.failed for _ in range(2)] == [3, 3]
    assert len(read_jsonl("out.jsonl")) == 3


PAGED = """
args: {url: ""}
graphs:
  start:
    - fetch: ${url}
    - extract: {title: h1}
    - {changed: "${item.title}", key: "${url}"}
    - {follow: .next, to: start}
    - {follow: .item, to: item}
  item:
    - fetch: ${url}
    - {write: out.jsonl, append: true, from: "${page.text}"}
"""


@pytest.fixture
def paged(site):
    for n in range(1, 6):
        more = f"<a class=next href=/{n + 1}>" * (n < 5)
        site.pages |= {
            f"/{n}": f"<h1>{n}</h1><a class=item href=/i{n}></a>{more}",
            f"/i{n}": str(n),
        }
    return {"url": f"{site.url}/1"}


def test_a_page_that_was_missing_once_loses_none_of_the_pages_after_it(site, paged):
    third = site.pages.pop("/3")
    assert [run(PAGED, paged).ok for _ in range(2)] == [False, False]
    site.pages["/3"] = third
    assert [run(PAGED, paged).ok for _ in range(2)] == [True, True]
    assert sorted(read_jsonl("out.jsonl")) == list("12345")


def test_a_carried_link_is_not_fetched_again_when_the_new_run_finds_it_too(site, paged):
    item = site.pages.pop("/i1")
    run(PAGED, paged)
    site.pages |= {"/i1": item, "/1": site.pages["/1"].replace("<h1>", "<h1>new ")}
    assert run(PAGED, paged).ok
    assert sorted(read_jsonl("out.jsonl")) == list("12345")


def test_a_link_from_behind_a_mark_is_not_lost_because_another_flow_sent_it_first(site):
    text = f"""
        graphs:
          start:
            - visit: %s
              to: item
            - changed: ${{1 + 1}}
            - visit: {site.url}/1
              to: item
          item: [fetch: "${{url}}", {{write: out.jsonl, append: true, from: "${{page.text}}"}}]
    """
    site.pages["/2"] = "two"
    assert not run(text % f"{site.url}/1").ok
    site.pages["/1"] = "one"
    assert run(text % f"{site.url}/2").ok
    assert read_jsonl("out.jsonl") == ["one", "two"]


def test_a_carried_flow_does_not_send_its_links_again(site):
    text = f"""
        - changed: ${{1 + 1}}
        - visit: [{site.url}/a, "no URL ${{1}}"]
          to: [{{write: out.jsonl, append: true, from: 1}}]
    """
    assert [run(text).summary.failed for _ in range(3)] == [1, 1, 1]
    assert read_jsonl("out.jsonl") == [1]


def test_a_flow_that_always_fails_is_given_up_and_stays_a_failure(site):
    text = f"- changed: ${{1 + 1}}\n- fetch: {site.url}"
    assert [run(text).summary.failed for _ in range(14)] == [1] * 14
    assert len(site.paths) == 11
    assert "404" in cli("failures", save(text)).stdout
    site.pages["/"] = "here"
    assert (run(text, mode="retry").summary.pages, run(text).ok) == (1, True)


def test_a_flow_that_the_spec_has_no_place_for_is_a_failure_until_that_is_accepted(site):
    text = f"- changed: ${{1 + 1}}\n- fetch: {site.url}"
    run(text, max_requests=0)
    edited = "graphs: {start: [goto: other], other: [log: hello]}"
    outcome = run(edited, mode="fresh")
    assert outcome.summary.carried == 0
    assert "cannot be carried forward" in outcome.failures[0].cause
    assert not run(edited).ok
    Spec.parse(edited).accept()
    assert run(edited).ok


def test_a_carried_flow_keeps_the_args_that_its_mark_has_read(site):
    text = """
        args: {product: "", hook: ""}
        graphs:
          start:
            - {changed: "${1 + 1}", key: "${product}"}
            - fetch: ${hook}
            - {write: out.jsonl, append: true, from: "${product}"}
    """
    site.pages["/"] = "here"
    run(text, {"product": "tea", "hook": f"{site.url}/mistyped"})
    run(text, {"product": "salt", "hook": site.url})
    assert read_jsonl("out.jsonl") == ["tea", "salt"]


def test_a_command_that_is_killed_just_before_its_exit_repeats_nothing():
    Path("die.py").write_text(
        "import atexit, os\n"
        "from scraper.api import function\n"
        "if os.environ.get('DIE'): atexit.register(os.kill, os.getpid(), 9)\n"
        "@function()\n"
        "def one() -> int: return 1\n"
    )
    text = "plugins: [die.py]\ngraphs: {start: [{write: out.db, from: {n: 1}}]}"
    command = [*SCRAPER, "run", save(text)]
    assert subprocess.run(["env", "DIE=1", *command], capture_output=True).returncode == -9
    assert cli("run", "spec.yaml").returncode == 0
    assert sql("out.db", "SELECT count(*) FROM out") == [(1,)]
    assert cli("run", "spec.yaml").returncode == 0
    assert sql("out.db", "SELECT count(*) FROM out") == [(2,)]


def test_collected_rows_are_not_repeated_when_their_elements_end_in_another_order():
    text = f"""
        - each: [1, 2]
          do: [{ONCE}, {{if: "${{item == %d}}", then: [sleep: 10ms]}}]
          collect: ${{item}}
          into: item
        - {WRITE}
        - fail: the alert is not sent
    """
    assert [run(text % slow).summary.failed for slow in (1, 2)] == [1, 2]
    assert read_jsonl("out.jsonl") == [1, 2]


def test_no_crash_makes_the_next_run_repeat_a_row():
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
    assert run(text.replace("[1, 2, 3, 4]", "[4]"), {"url": site.url}).summary.pages == 4
    assert read_jsonl("out.jsonl") == [1, 2, 3, 4]
