"""Windows of a count of events, and of all of them."""

from __future__ import annotations

from typing import Any

from scraper.runtime.windows.aggregators import EARLIEST, LATEST
from scraper.runtime.windows.panes import Windows
from scraper.runtime.windows.series import Series
from scraper.runtime.windows.state import Memory, to_millis
from scraper.typing.event_forms import Window
from scraper.typing.plans import Intake
from scraper.values.clock import now
from scraper.values.failures import Failure


class CountWindows(Windows):
    """`position` is a series' count of events. For `all`, every event is number 0."""

    extras = (EARLIEST, LATEST)

    def __init__(self, form: Window, intakes: list[Intake], memory: Memory) -> None:
        super().__init__(form, intakes, memory)
        self._is_all = form.window.unit == "all"

    def add(self, event: Any, time: int, side: int) -> None:
        if self._is_all and self.has_closed:
            raise Failure("late", "an event came after its window had closed")
        series, results = self._series_of(event[1]), self.form.results
        if results == "intervals" and series.panes:
            self._report_latest(series, until=time)
        number = series.position or 0
        self._put(series, number // self.pane_length, event, time)
        if not self._is_all:
            self._move(series, number + 1, keep_from=number + 1 - self.length)
        is_full = not self._is_all and self._start(number) + self.length == number + 1
        if results == "running" or (results == "closed" and is_full):
            self.has_closed |= is_full
            self._report_latest(series)
        if is_full and self.slide == self.length and results != "intervals":
            self._remove(series)

    def _start(self, number: int) -> int:
        """Of the earliest window that holds the event with this number."""
        return max(0, ((number - self.length) // self.slide + 1) * self.slide)

    def _report_latest(self, series: Series, until: int | None = None) -> None:
        total = self._total(series, self._start((series.position or 1) - 1))
        first, last = total[-2:]
        if self.form.results != "intervals":
            self._report(series, total, first, last)
        elif until is None or until > last:
            self._report(series, total, last, last if until is None else until)

    def advance(self, clock: float) -> None:
        """Nothing closes by the clock. It is kept so that times of arrival never go back."""
        self.clock = max(self.clock, clock)

    def flush(self) -> None:
        results = self.form.results
        if (
            self._is_all
            and not (self._series or self.form.by or self.has_closed)
            and results == "closed"
        ):
            self._report(Series(0, (), ()), self._empty, *[to_millis(now())] * 2)
        table = self._series
        for series in table.in_order(table.in_memory.values(), lambda: table.spilled.take_after(0)):
            count = series.position or 0
            was_reported = not self._is_all and self._start(count - 1) + self.length == count
            if results == "intervals" or (results == "closed" and not was_reported):
                self._report_latest(series)
            self._remove(series)
            self.has_closed = True
        self.has_closed |= self._is_all
