"""Windows of a duration, which close as the clock passes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from heapq import heappop, heappush
from typing import Any

from scraper.runtime.facts import NeedsFlow
from scraper.runtime.windows.calendar import QUARTER_HOUR, Calendar
from scraper.runtime.windows.panes import Windows
from scraper.runtime.windows.series import Pane, Series
from scraper.runtime.windows.state import NEVER_DUE, Memory, Record, from_millis
from scraper.typing.event_forms import Window
from scraper.typing.plans import Intake
from scraper.values.conversions import to_text
from scraper.values.failures import Failure


class TimeWindows(Windows):
    """A result for each window as it closes. `position` is the start of a series' next one.

    With a zone's calendar, panes, positions and due times are nominal: every day has 24 hours.
    """

    def __init__(self, form: Window, intakes: list[Intake], memory: Memory) -> None:
        super().__init__(form, intakes, memory)
        self.step, self.late = self.pane_length, form.late
        self._calendar = Calendar(zone) if (zone := intakes[0].zone) else None
        if self._calendar:
            self.step = QUARTER_HOUR
        self._open_from = -NEVER_DUE
        # The series in memory that are due at each time, and a heap of those times. The first
        # time at which a spilled one is due is among them.
        self._agenda: dict[int, list[Series]] = {}
        self._dues: list[int] = []
        self._closing: int | None = None  # the time whose windows are being closed

    def add(self, event: Any, time: int, side: int) -> None:
        self._add(event, time)

    def _add(self, event: Any, time: int) -> Pane:
        if time < self._open_from:
            raise self._late(time)
        series = self._series_of(event[1])
        nominal = self._calendar.nominal(time) if self._calendar else time
        pane = self._put(series, nominal // self.pane_length, event, time)
        # An event can bring forward only what is due after it, and no nearer than a slide.
        if series.due is None or nominal < series.due - self.slide:
            self._schedule(series)
        return pane

    def add_all(self, events: Iterator[Any], before: float) -> None:
        """Add events up to the first that is not before a time, for which it raises.

        Most come to a pane that one just before them came to, and need only be summed into it.
        """
        is_plain = not (self._others or self._hash)
        sums, length = self._sums if is_plain else None, self.pane_length
        start = end = 0
        touched: dict[Any, Pane] = {}
        for event in events:
            time = event[0]
            if start <= time < end and (pane := touched.get(event[1])) is not None:
                for at, source in sums or ():
                    pane[at] += event[source]
                continue
            if time >= before:
                raise NeedsFlow
            pane = self._add(event, time)
            if sums is not None:
                if not start <= time < end:
                    first, touched = self._nominal(time) // length * length, {}
                    start, end = self._instant(first), self._instant(first + length)
                touched[event[1]] = pane

    def _nominal(self, time: int) -> int:
        return self._calendar.nominal(time) if self._calendar else time

    def _instant(self, nominal: int) -> int:
        return self._calendar.instant(nominal) if self._calendar else nominal

    def _report_window(self, series: Series, start: int) -> None:
        total, end = self._total(series, start), start + self.length
        if self._calendar:
            start, end = self._instant(start), self._instant(end)
        self._report(series, total, start, end)

    def _late(self, time: int) -> Failure:
        cause = "an event came after its window had closed"
        behind = f"{(self.clock + self.late - time) / 1000:,.3f}".rstrip("0").rstrip(".")
        when = to_text(from_millis(time)) if abs(time) < 6e13 else f"{time} ms"
        return Failure(
            "late", f"{cause}: {when} is at least {behind} s behind; see `late`", cause=cause
        )

    def _first_window(self, time: int) -> int:
        """The start of the earliest window that holds a time."""
        return ((time - self.length) // self.slide + 1) * self.slide

    def _earliest_allowed(self, clock: int) -> int:
        return self._instant(self._first_window(self._nominal(clock)) + self.length - self.slide)

    def _due(self, series: Series) -> int | None:
        """When its next result is, if it has any left."""
        start = series.position
        pane = series.indexes[0] if start is None else series.first_from(start // self.pane_length)
        if pane is None:
            return None
        time = pane * self.pane_length
        if start is None or time >= start + self.length:
            start = self._first_window(time)
        return start + self.length

    def _close(self, series: Series, end: int) -> None:
        start = end - self.length
        self._report_window(series, start)
        self._move(series, start + self.slide, start + self.slide)
        self.has_closed = True

    def _schedule(self, series: Series) -> None:
        due = self._due(series)
        if due is None:
            self._remove(series)
        elif series.due is None or due < series.due:
            series.due = due
            self._due_at(due).append(series)

    def _due_at(self, due: int) -> list[Series]:
        if due not in self._agenda:
            self._agenda[due] = []
            heappush(self._dues, due)
            self.next_due = self._instant(self._dues[0])
        return self._agenda[due]

    def _load(self, key: Any) -> Series | None:
        series = self._series.load(key)
        if series and series.due is not None:
            self._due_at(series.due).append(series)
        return series

    def _spill(self) -> None:
        closing = self._closing
        self._series.spill(must_stay=lambda series: closing is not None and series.due == closing)
        self._agenda, self._dues, self.next_due = {}, [], NEVER_DUE
        for series in self._series.in_memory.values():
            if series.due not in (None, closing):
                self._due_at(series.due).append(series)
        if closing is None:
            self._note_spilled_due()

    def _note_spilled_due(self) -> None:
        spilled = self._series.spilled
        if spilled.count and (due := spilled.first_due()) is not None:
            self._due_at(due)

    def _close_next(self) -> None:
        table = self._series
        due = self._closing = heappop(self._dues)
        for series in table.in_order(self._agenda.pop(due), partial(table.spilled.take_due, due)):
            if series.due == due:
                series.due = None
                self._close(series, due)
                self._schedule(series)
                if table.has_spilled:  # Closing takes more memory only by reading from disk.
                    self.keep_to_budget()
        self._closing = None
        self._note_spilled_due()
        self.next_due = self._instant(self._dues[0]) if self._dues else NEVER_DUE

    def advance(self, clock: float) -> None:
        while self._dues and self.next_due <= clock:
            self._close_next()
        if self.clock < clock < NEVER_DUE:
            self.clock, self._open_from = clock, self._earliest_allowed(int(clock))

    def flush(self) -> None:
        self.advance(NEVER_DUE)

    def restore(self, records: Iterable[Record]) -> None:
        super().restore(records)
        table, after = self._series, 0
        for series in list(table.in_memory.values()):
            self._schedule(series)
        while some := table.spilled.take_after(after):
            after = some[-1].id
            for series in some:
                series.due = None
                self._schedule(table.hold(series))
            self.keep_to_budget()


class Running(TimeWindows):
    """A result for each event. A series is due when its last window ends, and is then dropped."""

    def add(self, event: Any, time: int, side: int) -> None:
        self._add(event, time)
        series, start = self._series_of(event[1]), self._first_window(self._nominal(time))
        self._report_window(series, start)
        # A zone's day may be a day behind that of UTC.
        spare = 2 if self._calendar else 1
        if dropped := series.drop_before((self.clock - self.length) / self.pane_length - spare):
            self._series.shrink(series, dropped)

    def _due(self, series: Series) -> int | None:
        if not series.indexes:
            return None
        return series.indexes[-1] * self.pane_length // self.slide * self.slide + self.length

    def _close(self, series: Series, end: int) -> None:
        if self._due(series) == end:
            series.drop_before(NEVER_DUE)
            self.has_closed = True


class Intervals(TimeWindows):
    """`position` is the start of a series' present stretch: an event's arrival or its expiry."""

    def _put(self, series: Series, index: int, event: Any, time: int) -> Pane:
        if series.position is None or time < series.position:
            series.position = time
        pane = super()._put(series, index, event, time)
        self._schedule(series)
        return pane

    def _earliest_allowed(self, clock: int) -> int:
        return clock

    def _due(self, series: Series) -> int | None:
        start = series.position or 0
        oldest = series.first_from(start - self.length + 1)
        if oldest is None:
            return None
        if oldest > start:
            start = series.position = oldest
        arrival, expiry = series.first_from(start + 1), oldest + self.length
        return expiry if arrival is None else min(expiry, arrival)

    def _close(self, series: Series, end: int) -> None:
        if self._due(series) == end:
            start = series.position or 0
            self._report(series, self._total(series, start - self.length + 1), start, end)
            self._move(series, end, end - self.length + 1)
            self.has_closed = True
