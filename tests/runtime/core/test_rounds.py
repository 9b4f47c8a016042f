"""Schedules, rounds, and what is remembered from one round or run to the next."""

import json
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
import trio
import trio.testing

from scraper import Observer, Spec
from scraper.values.clock import CLOCK
from tests.support import cli, read_jsonl, run, save, spec_text

pytestmark = pytest.mark.usefixtures("folder")

MIDNIGHT = datetime(2027, 1, 1, tzinfo=UTC)
MINUTE = "${format_time(now(), '%H:%M')}"


def run_between(first_minute, last_minute, text):
    async def main():
        CLOCK.set(lambda: MIDNIGHT + timedelta(minutes=first_minute, seconds=trio.current_time()))
        stop = trio.Event()

        async def stop_in_time(inputs):
            await trio.sleep_until((last_minute - first_minute) * 60)
            stop.set()

        spec = Spec.parse(spec_text(text))
        return await spec.run_async(stop=stop, feed=stop_in_time, is_trial=True)

    return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


@pytest.mark.parametrize(
    ("schedule", "ticks"),
    [("15m", ["00:07", "00:22", "00:37"]), ("'*/20 * * * *'", ["00:07", "00:20", "00:40"])],
)
def test_the_first_tick_is_at_once(schedule, ticks):
    outcome = run_between(7, 45, f"- every: {schedule}\n- log: {MINUTE}")
    assert (outcome.logs, outcome.summary.status) == (ticks, "stopped")


def test_no_round_starts_while_the_last_one_runs():
    text = f"- every: 10m\n- log: {MINUTE}\n- dispatch: [sleep: 25m]"
    assert run_between(0, 60, text).logs == ["00:00", "00:25", "00:50"]


def test_a_resume_keeps_the_schedule_and_makes_up_for_one_tick():
    text = f"- every: 10m\n- log: {MINUTE}"
    assert run_between(0, 3, text).logs == ["00:00"]
    assert run_between(5, 15, text).logs == ["00:10"]
    assert run_between(55, 70, text).logs == ["00:55", "01:05"]


def test_each_round_has_its_own_memory_and_its_own_all():
    text = """
        - every: 1m
        - each: [1, 1, 2, 3]
        - once: ${item}
        - limit: 2
        - visit: http://shop.test/${item}
          to:
            - window: all
              aggregate: {paths: "${list(path(url))}"}
            - log: ${item.paths}
    """
    assert run_between(0, 2.5, text).logs == ['["/1","/2"]'] * 3


def test_a_time_window_spans_rounds_and_closes_by_the_clock():
    text = f"""
        - every: 2m
        - window: 5m
          aggregate: {{n: "${{count()}}"}}
        - log: {MINUTE} ${{item.n}}
    """
    assert run_between(0, 11, text).logs == ["00:05 3", "00:10 2"]


@pytest.mark.parametrize("window", ["2", "20s", "1ms\n          time: ${now()}"])
@pytest.mark.parametrize(
    "after", ["limit: 1", "once: ${item.n // 9}", "{visit: 'http://shop.test/', to: [log: sent]}"]
)
def test_the_nodes_after_a_window_start_afresh_each_round(window, after):
    text = f"""
        - every: 1m
        - each: [a, a, b, b]
        - window: {window}
          by: {{shop: "${{item}}"}}
          aggregate: {{n: "${{count()}}"}}
        - {after}
        - log: passed
    """
    logs = run_between(0, 2.9, text).logs
    # By event time, a round's windows close only with the next round's events.
    assert logs.count("sent" if "visit" in after else "passed") == (2 if "time" in window else 3)


def test_a_window_that_closes_after_a_resume_is_in_the_latest_round():
    text = f"""
        - every: 10m
        - each: [a, b]
        - {{window: 4m, by: {{shop: "${{item}}"}}}}
        - limit: 1
        - log: {MINUTE}
    """
    assert run_between(0, 11, text).logs == ["00:04"]
    assert run_between(11, 21, text).logs == ["00:12"]
    assert run_between(21, 25, text).logs == ["00:24"]


@pytest.mark.parametrize(
    ("window", "logs"),
    [
        ("2", ["00:00 3", "00:01 3"]),
        # The second of these windows closes when the round's other flows are gone.
        ("20s", ["00:00 1", "00:00 1", "00:01 1", "00:01 1"]),
    ],
)
def test_all_after_another_window_closes_with_each_round(window, logs):
    text = f"""
        - every: 1m
        - each: [0, 1, 2, 3, 4, 5]
        - sleep: ${{item * 5}}s
        - window: {window}
        - {{window: all, aggregate: {{n: "${{count()}}"}}}}
        - log: {MINUTE} ${{item.n}}
    """
    outcome = run_between(0, 1.9, text)
    assert (outcome.logs, outcome.failures) == (logs, [])


def test_a_failed_alert_after_a_window_is_sent_in_the_next_round():
    text = f"""
        - every: 1m
        - {{window: 20s, aggregate: {{n: "${{count()}}"}}}}
        - changed: ${{item.n}}
        - if: ${{format_time(now(), '%M') < '02'}}
          then: [fail: the webhook is down]
        - log: {MINUTE}
    """
    assert run_between(0, 4, text).logs == ["00:02"]


def test_an_alert_that_failed_is_sent_in_the_next_round():
    text = f"""
        - every: 1m
        - changed: ${{1 + 1}}
        - dispatch:
            - if: ${{format_time(now(), '%M') < '02'}}
              then: [fail: the webhook is down]
            - log: {MINUTE}
    """
    outcome = run_between(0, 5, text)
    assert outcome.logs == ["00:02"]
    assert (outcome.summary.failed, outcome.summary.failed_earlier) == (0, 2)


def test_the_failures_of_every_round_are_told(site):
    done = cli("run", save(f"- every: 1ms\n- fetch: {site.url}/gone"), "--max-requests", "5")
    assert done.stderr.count("failure[http]") == len(site.paths) == 5


PRICES = """
args: {prices: {as: "map[float]"}, broken: ""}
graphs:
  start:
    - each: ${entries(prices)}
    - changed: ${item.value}
      key: ${item.key}
    - if: ${item.key == broken}
      then: [fail: no alert]
    - log: ${item.key} ${previous ?? -1}
"""


def test_changed_remembers_across_runs_and_a_failed_flow_goes_on_in_the_next():
    assert run(PRICES, {"prices": {"a": 1, "b": 2}}).logs == ["a -1", "b -1"]
    assert run(PRICES, {"prices": {"a": 1, "b": 3}, "broken": "b"}).logs == []
    assert run(PRICES, {"prices": {"a": 1, "b": 3}}).logs == ["b 2.0"]
    assert run(PRICES, {"prices": {"a": 1, "b": 3}}).logs == []


def test_once_across_runs_appends_only_what_is_new():
    text = """
        args: {ids: [0]}
        graphs:
          start:
            - each: ${ids}
            - {once: "${item}", across_runs: true}
            - {write: new.jsonl, append: true}
    """
    for ids in ([1, 2], [2, 3], [1, 3]):
        run(text, {"ids": ids})
    assert read_jsonl("new.jsonl") == [1, 2, 3]


def test_a_json_file_is_whole_after_each_round():
    stop, seen = trio.Event(), []

    class Reader(Observer):
        def logged(self, message):
            ticks = Path("ticks.json")
            seen.append(json.loads(ticks.read_text()) if ticks.exists() else [])
            if len(seen) == 3:
                stop.set()

    spec = Spec.parse(spec_text("- every: 20ms\n- log: look\n- {write: ticks.json, from: 1}"))
    trio.run(partial(spec.run_async, stop=stop, observer=Reader()))
    assert seen[:3] == [[], [1], [1, 1]]
