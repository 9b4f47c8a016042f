"""The system clock is set back or forward during a run."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
import trio
import trio.testing

from scraper import Observer, Spec
from scraper.values.clock import CLOCK
from tests.support import spec_text

pytestmark = pytest.mark.usefixtures("folder")

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
HOUR = 3600


def logs_of(text, seconds, step, at=0):
    """What is logged in so many seconds, and when. The clock moves by `step` after `at` seconds."""
    logs = []

    class Listener(Observer):
        def logged(self, message, *_):
            logs.append((round(trio.current_time()), message))

    def clock():
        passed = trio.current_time()
        return NOON + timedelta(seconds=passed + step * (passed >= at))

    async def main():
        CLOCK.set(clock)
        stop = trio.Event()

        async def stop_in_time(inputs):
            await trio.sleep_until(seconds)
            stop.set()

        spec = Spec.parse(spec_text(text))
        await spec.run_async(stop=stop, feed=stop_in_time, observer=Listener())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            trio.to_thread, "run_sync", _at_once
        )  # The virtual clock waits for no thread.
        trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))
    return logs


async def _at_once(function, *arguments, **_):
    return function(*arguments)


def ticks(schedule, seconds, step, at):
    return logs_of(
        f"- every: {schedule}\n- log: ${{format_time(item, '%H:%M')}}", seconds, step, at
    )


@pytest.mark.parametrize("schedule", ["5m", "'*/5 * * * *'"])
def test_ticks_go_on_when_the_clock_is_set_back(schedule):
    expected = [(0, "12:00"), (300, "12:05"), (600, "11:10"), (900, "11:15")]
    assert ticks(schedule, 1000, -HOUR, at=400) == expected


@pytest.mark.parametrize(
    ("schedule", "then"), [("5m", (700, "13:11")), ("'*/5 * * * *'", (600, "13:10"))]
)
def test_one_tick_makes_up_for_those_that_the_clock_has_skipped(schedule, then):
    assert ticks(schedule, 800, HOUR, at=395) == [
        (0, "12:00"),
        (300, "12:05"),
        (400, "13:06"),
        then,
    ]


def test_a_daily_tick_is_not_repeated():
    assert ticks("'5 12 * * *'", 2 * HOUR, -HOUR, at=400) == [(0, "12:00"), (300, "12:05")]


def test_a_daily_tick_comes_at_its_time_by_the_new_clock():
    assert ticks("'30 13 * * *'", 2 * HOUR, HOUR, at=400) == [(0, "12:00"), (1800, "13:30")]


def test_a_resume_behind_the_last_tick_waits_one_interval_at_most():
    assert ticks("5m", 100, 0, at=0) == [(0, "12:00")]
    assert ticks("5m", 400, -HOUR, at=0) == [(300, "11:05")]


COUNTS = """
- each: ${range(1000)}
  concurrency: 1
  do:
    - sleep: 10s
    - window: 1m
      aggregate: {n: "${count()}"}
    - log: ${to_millis(item.start)} ${item.n}
"""


@pytest.mark.parametrize("step", [-HOUR, HOUR])
def test_windows_on_arrival_time_go_on_closing_and_none_is_repeated(step):
    logs = logs_of(COUNTS, 605, step, at=95)
    times = [0, *(time for time, _ in logs), 605]
    starts, counts = zip(*(map(int, message.split()) for _, message in logs), strict=True)
    assert max(b - a for a, b in pairwise(times)) <= 67
    assert list(starts) == sorted(set(starts))
    assert max(counts) <= 7 and sum(counts) >= 60 - 7


def test_windows_go_on_closing_after_a_resume_with_an_earlier_clock():
    before, after = logs_of(COUNTS, 95, 0), logs_of(COUNTS, 200, -HOUR)
    starts = [int(message.split()[0]) for _, message in before + after]
    assert [b - a for a, b in pairwise(starts)] == [60_000] * 3


def test_a_pair_on_arrival_time_still_forgets_after_within():
    text = """
        streams: {a: int, b: int}
        graphs:
          start:
            - {each: [1, 2], do: [emit: a]}
            - sleep: 30s
            - {emit: b, from: 1}
            - sleep: 60s
            - {emit: b, from: 2}
          both:
            - pair: [a, b]
              on: {a: "${a}", b: "${b}"}
              within: 1m
            - log: ${a}
    """
    assert logs_of(text, 100, -HOUR, at=10) == [(30, "1")]
