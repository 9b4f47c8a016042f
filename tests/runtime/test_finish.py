"""`require` and `finish`: what a run must meet, and what runs once it has ended."""

from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import httpx
import pytest
import trio

from scraper import Spec
from scraper.spec import FinishFailed
from tests.runtime.crashing import crash_everywhere
from tests.runtime.virtual import START, run_for
from tests.support import cli, codes, free_port, read_csv, read_jsonl, run, save

pytestmark = pytest.mark.usefixtures("folder")

SHOP = """
args: {count: 4, bad: -1}
require:
  - ${outcome.rows >= 3}
graphs:
  start:
    - each: ${range(count)}
    - write: rows.csv
      from: {n: "${item}", share: "${1 / (item - bad)}"}
  alarm:
    - finish: troubled
    - log: troubled ${outcome.summary}
  report:
    - finish: any
    - log: any ${outcome.ok}
  upload:
    - finish: ok
    - exec: [cp, rows.csv, backup/]
    - log: ok ${to_json(outcome.outputs)}
"""


@pytest.fixture
def backup():
    Path("backup").mkdir()
    return Path("backup/rows.csv")


def kinds(logs):
    return [line.split()[0] for line in logs]


def test_an_ok_run_hands_its_whole_file_to_a_program(backup):
    for count in (3, 5):
        outcome = run(SHOP, {"count": count})
        assert outcome.ok
        assert outcome.logs == [f'ok {{"rows.csv":{count}}}', "any true"]
        assert len(read_csv(backup)) == count


def test_an_unmet_requirement_holds_the_file_back_until_it_is_accepted(backup):
    save(SHOP)
    run(SHOP, {"count": 3})
    done = cli("run", "spec.yaml", "count=2")
    assert done.returncode == 1
    assert (
        "spec.yaml:3:7: `outcome.rows >= 3` is required, and is not met: `rows` is 2" in done.stderr
    )
    assert "rows.csv stays as an earlier run left it, since a `require` is not met" in done.stderr
    assert "any false\ntroubled spec is troubled: 0 pages, 2 rows, 0 failed." in done.stderr
    assert len(read_csv("rows.csv")) == len(read_csv(backup)) == 3

    done = cli("accept", "spec.yaml")
    assert (done.returncode, kinds(done.stderr.splitlines())[:2]) == (0, ["ok", "any"])
    assert len(read_csv("rows.csv")) == len(read_csv(backup)) == 2
    backup.unlink()
    Spec.load("spec.yaml").accept()
    assert not backup.exists()
    assert not run(SHOP).summary.resumed


def test_a_graph_that_fails_after_accept_is_loud_and_can_be_retried():
    run(SHOP, {"count": 2})
    with pytest.raises(FinishFailed):
        Spec.parse(SHOP).accept()
    Path("backup").mkdir()
    assert kinds(run(SHOP, mode="retry").logs) == ["ok"]


def test_a_condition_that_cannot_be_evaluated_is_not_met():
    text = "require: ['${outcome.failed / outcome.pages < 0.1}']\ngraphs: {start: [log: hi]}"
    (trouble,) = run(text).summary.troubles
    assert "is not met" in trouble and "zero" in trouble


def test_a_requirement_sees_how_often_each_field_was_found(site):
    site.pages = {"/0": "<h1>a</h1><b>1</b>", "/1": "<h1>b</h1>"}
    text = f"""
    args: {{least: 0.5}}
    require: ["${{(outcome.fields['price'] ?? 0) >= least}}"]
    graphs:
      start:
        - each: [0, 1]
        - fetch: {site.url}/${{item}}
        - extract: {{price: {{css: b, optional: true}}}}
        - write: rows.csv
    """
    assert run(text).ok
    assert not run(text, {"least": 0.9}).ok


def test_a_failed_upload_raises_the_alarm_and_a_retry_continues_only_the_upload():
    outcome = run(SHOP)
    assert not outcome.ok
    assert kinds(outcome.logs) == ["any", "troubled"]
    assert "`exec` failed 1 time" in outcome.logs[1]
    Path("backup").mkdir()
    outcome = run(SHOP, mode="retry")
    assert outcome.ok and kinds(outcome.logs) == ["ok"]
    assert run(SHOP, mode="retry").logs == []


def test_a_retry_that_mends_the_run_ends_it_anew_and_drops_the_outdated_alarm(backup):
    broken = SHOP.replace("- log: troubled", "- exec: ['false']\n    - log: troubled")
    assert run(broken, {"bad": 1}).summary.failed == 2
    outcome = run(SHOP.replace("1 / (item - bad)", "item / bad"), mode="retry")
    assert outcome.ok and kinds(outcome.logs) == ["ok", "any"]
    assert len(read_csv(backup)) == 4


def test_the_pages_of_a_finish_graph_do_not_count_after_a_retry(site):
    site.pages["/hook"] = "ok"
    text = f"""
    graphs:
      start: [fetch: {site.url}/shop]
      report: [finish: any, fetch: {site.url}/hook, log: "${{outcome.pages}}"]
    """
    assert run(text).logs == ["0"]
    site.pages["/shop"] = "ok"
    assert run(text, mode="retry").logs == ["1"]


def test_a_file_that_only_a_finish_graph_writes_is_neither_counted_nor_held_back():
    text = SHOP + "  note:\n    - finish: any\n    - {write: last.json, from: '${outcome}'}"
    Path("backup").mkdir()
    for count in (3, 2):
        summary = run(text, {"count": count}).summary
        assert f'"rows":{count}' in "".join(Path("last.json").read_text().split())
    assert list(summary.held_back) == ["rows.csv"]


@pytest.mark.parametrize("count", [3, 1])
def test_a_kill_at_any_moment_neither_loses_nor_repeats_it(count):
    text = """
    args: {count: 3}
    require: ["${outcome.rows >= 2}"]
    graphs:
      start:
        - each: ${range(count)}
        - {write: rows.json, from: {n: "${item}"}}
      upload:
        - finish: ok
        - read: rows.json
          do: [let: {one: 1}]
          collect: ${one}
        - {write: told.jsonl, from: {what: "${sum(items)} rows"}}
      alarm:
        - finish: troubled
        - {write: told.jsonl, from: {what: "held ${to_json(outcome.held_back)}"}}
    """

    def observe():
        told = read_jsonl("told.jsonl")
        assert told == [{"what": "3 rows" if count == 3 else 'held ["rows.json"]'}]
        return Path("rows.json").read_text()

    files = {"rows.json": '[{"n": 9}]'}
    assert crash_everywhere(text, observe, {"count": count}, files) > 20


ROUNDS = """
require: ["${outcome.rows > 0}"]
graphs:
  start:
    - every: 1m
    - each: ${range(minute(item) % 3)}
    - {write: rows.json, from: {n: "${item}"}}
  report:
    - finish: any
    - sleep: 5s
    - log: ${outcome.ok} ${to_json(outcome.outputs)}
"""


def test_it_runs_once_for_each_round_with_that_rounds_counts_also_across_stops():
    told = [f'{str(bool(n)).lower()} {{"rows.json":{n}}}' for n in (0, 1, 2, 0)]
    logs = []
    # The stops come inside a `finish` graph, between two rounds, and after the last.
    for begin, end in [(0, 62), (62, 100), (100, 200)]:
        logs += run_for(end - begin, ROUNDS, START + timedelta(seconds=begin)).logs
    assert [line for line in logs if "troubled" not in line] == told


def test_accepting_a_round_runs_its_graphs_when_the_run_goes_on():
    run_for(10, ROUNDS)
    Spec.parse(ROUNDS).accept()
    assert run_for(10, ROUNDS, START + timedelta(seconds=10)).logs == ['true {"rows.json":0}']


def test_an_alert_behind_changed_that_fails_is_sent_in_the_next_round():
    text = """
    graphs:
      start: [every: 1m, log: tick]
      report:
        - finish: any
        - changed: ${outcome.ok}
        - {read: back.txt, do: [log: "${item}"]}
    """
    assert run_for(30, text).summary.failed_in_finish == 1
    Path("back.txt").write_text("told")
    assert run_for(120, text, START + timedelta(seconds=30)).logs == ["told", "tick", "tick"]


def test_a_stop_for_a_host_is_told_and_so_is_the_end():
    text = """
    http: {patience: 10s, per_host: 1, robots: false}
    graphs:
      start:
        - each: ${range(30)}
        - fetch: http://shop.test/${item}
        - {write: rows.csv, from: {url: "${page.url}"}}
      upload: [finish: ok, log: "ok ${outcome.rows}"]
      copy:
        - finish: any
        - try: [exec: [cp, rows.csv, copy.csv]]
          catch: [log: not copied]
        - try: [{read: rows.csv, do: [log: a row]}]
          catch: [log: not read]
      alarm:
        - finish: troubled
        - log: ${outcome.finished} ${to_json(outcome.outputs)} ${outcome.summary}
    """
    answers = iter(range(5))
    failing = httpx.MockTransport(
        lambda _: httpx.Response(
            503 if next(answers, None) is None else 200, stream=httpx.ByteStream(b"")
        )
    )

    def told(hours):
        outcome = run_for(3000, text, START + timedelta(hours=hours), transport=failing)
        assert outcome.summary.status == "unavailable"
        return [line for line in outcome.logs if not line.startswith(("http", "shop"))]

    *refused, alarm = told(0)
    assert refused == ["not copied", "not read"] and not Path("copy.csv").exists()
    assert alarm.startswith(
        "false {} spec has stopped: 5 pages, 5 rows, 0 failed.\nhttp://shop.test"
    )
    assert told(1) == []
    assert len(told(7)) == 3
    working = httpx.MockTransport(lambda _: httpx.Response(200, stream=httpx.ByteStream(b"")))
    # A virtual clock would not wait for a real program.
    text = text.replace("exec: [cp, rows.csv, copy.csv]", "log: copied")
    logs = run_for(3000, text, transport=working).logs
    assert logs[-32:] == ["ok 30", "copied", *["a row"] * 30]


def test_a_supervisor_can_raise_the_alarm_without_touching_the_run():
    text = SHOP + f"  hook: [{{serve: /hook, port: {free_port()}}}]"
    text = text.replace("- log: any", "- {write: late.csv, from: {n: 1}}\n    - log: any")
    outcome = trio.run(partial(Spec.parse(text).alert, "its process keeps dying", {"count": 1}))
    assert outcome.ok
    assert outcome.logs == ["any false", "troubled spec has stopped.\nits process keeps dying."]
    assert not [*Path().iterdir()]


@pytest.mark.parametrize(
    ("graphs", "code"),
    [
        ("{start: [finish: ok]}", "no-start"),
        ("{end: [finish: ok]}", "no-start"),
        ("{start: [log: a, finish: ok]}", "misplaced"),
        ("{start: [goto: end], end: [finish: ok]}", "misplaced"),
        ("{start: [log: a], end: [finish: ok, every: 1m, log: b]}", "misplaced"),
        ("{start: [log: a], end: [finish: ok, window: all, log: b]}", "misplaced"),
        ("{start: [log: a], end: [finish: fine]}", "bad-value"),
        ("{start: [log: '${outcome.ok}']}", "unknown-key"),
        ("{start: [log: a], end: [finish: ok, log: '${outcome.row}']}", "unknown-field"),
        ("{start: [log: a]}\nrequire: ['${outcome.rows}']", "type-mismatch"),
        ("{start: [log: a]}\nrequire: ['outcome.rows > 1']", "type-mismatch"),
        ("{start: [log: a]}\nrequire: {rows: 1}", "bad-value"),
        # The file is not whole for a program that the run's own flows reach too, or if it is new.
        (
            "{start: [{write: a.csv, from: {n: 1}}, goto: up], up: [exec: [cat, a.csv]],"
            " end: [finish: ok, goto: up]}",
            "bad-value",
        ),
        (
            "{start: [log: a], z: [finish: ok, {write: a.csv, from: {n: 1}}, exec: [cat, a.csv]]}",
            "bad-value",
        ),
    ],
)
def test_mistakes_are_found_before_the_run(graphs, code):
    assert code in codes(f"graphs: {graphs}")


def test_a_bases_requirements_add_up_and_an_imports_are_not_lost_unseen():
    save("require: ['${outcome.rows > 0}']\ngraphs: {start: [log: a]}", "base.yaml")
    assert len(run("extends: base.yaml\nrequire: ['${outcome.pages > 0}']").summary.troubles) == 2
    assert codes("imports: {b: base.yaml}\ngraphs: {start: [call: b.start]}") == ["bad-import"]


MORNINGS = """
zone: Europe/Berlin
graphs:
  start:
    - every: 0 6 * * *
      at_once: false
    - log: ${item}
"""


def test_a_schedule_may_wait_for_its_first_tick_and_makes_up_for_it_after_a_stop():
    outcome = run_for(60, MORNINGS)
    assert (outcome.logs, outcome.summary.next_due) == ([], "2030-01-01T05:00:00+00:00")
    outcome = run_for(60, MORNINGS, START + timedelta(hours=9))
    assert outcome.logs == ["2030-01-01T09:00:00Z"]
    assert outcome.summary.next_due == "2030-01-02T05:00:00+00:00"


@pytest.mark.parametrize(
    ("start", "ticks"),
    [
        ("2030-03-30T23:50Z", ["01:30+0100", "03:30+0200", "04:30+0200"]),
        ("2030-10-26T23:50Z", ["02:30+0200", "02:30+0100", "03:30+0100"]),
    ],
)
def test_an_hourly_schedule_follows_the_hours_that_pass_when_the_clocks_change(start, ticks):
    text = MORNINGS.replace("0 6 *", "30 * *").replace("item", "format_time(item, '%H:%M%z')")
    assert run_for(3 * 3600, text, datetime.fromisoformat(start), is_trial=True).logs == ticks


def test_the_next_tick_is_known_while_a_round_runs():
    assert run_for(60, "- every: 1h\n- sleep: 2h").summary.next_due == "2030-01-01T01:00:00+00:00"
