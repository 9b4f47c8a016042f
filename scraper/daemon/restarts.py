"""When to start a job again after its process has failed."""

import math
import time

import trio

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0
HEALTHY_AFTER_SECONDS = 60


class Restarts:
    def __init__(self) -> None:
        self.count = 0
        self.error: str | None = None
        self.deadline = math.inf
        self._pause, self._began = FIRST_PAUSE, 0.0

    @property
    def is_pausing(self) -> bool:
        return trio.current_time() < self.deadline < math.inf

    @property
    def next_at(self) -> float | None:
        """The deadline by the wall clock."""
        left = self.deadline - trio.current_time()
        return time.time() + left if left < math.inf else None

    def plan(self, error: str) -> float:
        """Schedule a restart and return its delay, which doubles with each failure in a row."""
        pause, self._pause = self._pause, min(LONGEST_PAUSE, 2 * self._pause)
        self.error, self.deadline = error, trio.current_time() + pause
        self.count += 1
        return pause

    def cancel(self) -> None:
        self.error, self.deadline = None, math.inf

    def note_beginning(self) -> None:
        self.cancel()
        self._began = trio.current_time()

    def note_ending(self, is_finished: bool) -> None:
        if is_finished or trio.current_time() - self._began > HEALTHY_AFTER_SECONDS:
            self._pause = FIRST_PAUSE
