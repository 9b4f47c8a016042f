"""Virtual time, which moves only when it is told to."""

import random
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from math import inf
from typing import TypeVar
from unittest.mock import patch

import trio
import trio.testing

from scraper.values.clock import CLOCK

T = TypeVar("T")


class _OldestFirst(random.Random):
    def shuffle(self, tasks: list[object]) -> None:  # type: ignore[override]
        tasks.reverse()


class VirtualTime:
    """Times are in milliseconds from the start."""

    def __init__(self, start: datetime) -> None:
        self._start = start
        self._clock = trio.testing.MockClock()

    def run(self, main: Callable[[], Awaitable[T]]) -> T:
        """Run in trio, with deterministic scheduling and a fixed random seed."""

        async def on_this_clock() -> T:
            CLOCK.set(lambda: self._start + timedelta(seconds=self._clock.current_time()))
            # Threads run one at a time, so that they end in the order in which they began.
            trio.to_thread.current_default_thread_limiter().total_tokens = 1
            return await main()

        chance = random.getstate()
        random.seed(0)  # for the jitter of retries
        # trio shuffles its tasks on purpose. These are the hooks that it has for Hypothesis.
        in_order = {"_ALLOW_DETERMINISTIC_SCHEDULING": True, "_r": _OldestFirst()}
        try:
            with patch.multiple("trio._core._run", **in_order):  # type: ignore[call-overload]
                return trio.run(on_this_clock, clock=self._clock)
        finally:
            random.setstate(chance)

    def now(self) -> int:
        return round(self._clock.current_time() * 1000)

    async def settle(self) -> float:
        """Wait until all tasks and threads are idle. Returns the next deadline, or infinity."""
        while True:
            # MockClock's own jumping would take the wait for a thread for idleness.
            await trio.testing.wait_all_tasks_blocked()
            if not trio.testing.active_thread_count():
                break
            await trio.testing.wait_all_threads_completed()
        seconds = trio.lowlevel.current_statistics().seconds_to_next_deadline
        return inf if seconds == inf else round((self._clock.current_time() + seconds) * 1000, 3)

    def move_to(self, milliseconds: float) -> None:
        jump = max(0.0, milliseconds / 1000 - self._clock.current_time())
        to_deadline = trio.lowlevel.current_statistics().seconds_to_next_deadline
        # Rounding must not leave the clock a hair short of a deadline that is due.
        self._clock.jump(to_deadline if jump < to_deadline < jump + 1e-6 else jump)
