"""The clock of the windows and pairs that go by the time at which events arrive."""

from __future__ import annotations

import trio

from scraper.runtime.windows.state import NEVER_DUE, to_millis
from scraper.values.clock import now

# The rate at which the clock runs while it is ahead of the wall clock.
SLOW_RATE = 0.9


class ArrivalClock:
    """The wall clock in milliseconds, except that it never goes back and never stands still.

    Going back would repeat windows, and waiting for the wall clock would close none meanwhile. So
    when that steps back, this one goes on a little slowly, until the wall clock has caught up.
    """

    def __init__(self) -> None:
        self._time, self._read_at = -NEVER_DUE, 0.0

    def read(self, at_least: float) -> int:
        """`at_least` is the time that the state has reached, perhaps in an earlier process."""
        seconds = trio.current_time()
        moved_on = self._time + (seconds - self._read_at) * 1000 * SLOW_RATE
        self._time, self._read_at = max(to_millis(now()), moved_on, at_least), seconds
        return int(self._time)

    def seconds_until(self, time: float, at_least: float) -> float:
        by_own = (time - self.read(at_least)) / SLOW_RATE
        return max(0.0, min(by_own, time - to_millis(now())) / 1000)
