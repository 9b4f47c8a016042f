"""Windows of a duration, which close as the clock passes them."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heappop, heappush
from typing import Any

from scraper.runtime.gathering.series import Partials, Series
from scraper.runtime.gathering.state import NEVER_DUE, from_millis
from scraper.runtime.gathering.windows import Windows
from scraper.typing.event_forms import Window
from scraper.typing.events import Intake
from scraper.values.conversions import to_text
from scraper.values.failures import Failure


class TimeWindows(Windows):
    """`position` is the start of a series' next window."""

    def __init__(self, form: Window, intakes: list[Intake]) -> None:
        super().__init__(form, intakes)
        self.step, self.late = self.pane_length, form.late
        self.is_running = form.results == "running"
        self._open_from = -NEVER_DUE
        self._agenda: list[tuple[float, int, Series]] = []

    def add(self, event: Any, time: int) -> None:
        if time < self._open_from:
            raise self._late(time)
        series = self._series.get(event[1]) if not self.hash else None
        series = series or self._series_of(event[1])
        if self._put(series, time // self.pane_length, event, time):
            self._schedule(series)
        if self.is_running:
            start = self._first_window(time)
            self._report(series.by, self._total(series, start), start, start + self.length)
            if self._open_from > -NEVER_DUE:
                self._remove_panes(series.drop_before((self.clock - self.length) // self.step))

    def add_all(self, events: Iterator[Any], before: float) -> None:
        """Add events up to the first that is not before a time, for which it raises.

        Most come to a pane that one just before them came to, and need only be summed into it.
        """
        sums, length = None if self._others else self._sums, self.pane_length
        start = end = 0
        touched: dict[Any, Partials] = {}
        for event in events:
            time = event[0]
            if start <= time < end and (partials := touched.get(event[1])) is not None:
                for at, source in sums or ():
                    partials[at] += event[source]
                continue
            if time >= before:
                raise ValueError(time)
            self.add(event, time)
            if sums is not None:
                if not start <= time < end:
                    start, touched = time // length * length, {}
                    end = start + length
                touched[event[1]] = self._series[event[1]].panes[time // length].partials

    def _late(self, time: int) -> Failure:
        cause = "an event came after its window had closed"
        behind = f"{(self.clock + self.late - time) / 1000:,.3f}".rstrip("0").rstrip(".")
        when = to_text(from_millis(time)) if abs(time) < 6e13 else f"{time} ms"
        return Failure(
            "late", f"{cause}: {when} is at least {behind} s behind; see `late`", cause=cause
        )

    def _first_window(self, time: float) -> int:
        """The start of the earliest window that holds a time."""
        return int((time - self.length) // self.slide + 1) * self.slide

    def _earliest_allowed(self, clock: float) -> float:
        return self._first_window(clock) + self.length - self.slide

    def _due(self, series: Series) -> float | None:
        if self.is_running:
            return series.order[-1] * self.step // self.slide * self.slide + self.length
        start = -NEVER_DUE if series.position is None else series.position
        pane = series.first_from(start / self.step)
        return (
            None if pane is None else max(start, self._first_window(pane * self.step)) + self.length
        )

    def _close(self, series: Series, end: int) -> None:
        if self.is_running:
            return self._remove(series)
        start = end - self.length
        self._report(series.by, self._total(series, start), start, end)
        self._move(series, start + self.slide, keep_from=start + self.slide)
        return self._schedule(series)

    def _schedule(self, series: Series) -> None:
        due = self._due(series)
        if due is None:
            self._remove(series)
        elif series.due is None or due < series.due:
            series.due = due
            heappush(self._agenda, (due, series.id, series))
            self.next_due = min(self.next_due, due)

    def advance(self, clock: float) -> None:
        agenda = self._agenda
        while agenda and agenda[0][0] <= clock:
            due, _, series = heappop(agenda)
            if series.due != due:
                continue
            series.due = None
            if self._due(series) == due:
                self.has_closed = True
                self._close(series, int(due))
            else:
                self._schedule(series)
        self.next_due = agenda[0][0] if agenda else NEVER_DUE
        if self.clock < clock < NEVER_DUE:
            self.clock, self._open_from = clock, self._earliest_allowed(clock)

    def flush(self) -> None:
        self.advance(NEVER_DUE)

    def restore(self, entries: dict[str, Any]) -> None:
        super().restore(entries)
        for series in list(self._series.values()):
            self._schedule(series)


class Intervals(TimeWindows):
    """`position` is the start of a series' present stretch: an event's arrival or its expiry."""

    def _put(self, series: Series, index: int, event: Any, time: int) -> bool:
        if series.position is None or time < series.position:
            series.position = time
            self._changed_series[series] = None
        return super()._put(series, index, event, time)

    def _earliest_allowed(self, clock: float) -> float:
        return clock

    def _due(self, series: Series) -> float | None:
        start = series.position or 0
        oldest = series.first_from(start - self.length + 1)
        if oldest is None:
            return None
        if oldest > start:
            start = series.position = oldest
        arrival = series.first_from(start + 1)
        return min(oldest + self.length, NEVER_DUE if arrival is None else arrival)

    def _close(self, series: Series, end: int) -> None:
        start = series.position or 0
        self._report(series.by, self._total(series, start - self.length + 1), start, end)
        self._move(series, end, keep_from=end - self.length + 1)
        self._schedule(series)
