"""What all kinds of window share. Events are summed up in panes, of which a window has several."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain
from math import gcd, inf
from typing import Any

from scraper.runtime.windows.aggregators import LIST, Monoid, monoid
from scraper.runtime.windows.series import Pane, Series
from scraper.runtime.windows.series_table import SeriesTable
from scraper.runtime.windows.state import Memory, Record, State, bytes_of, from_millis, hasher
from scraper.typing.event_forms import Window
from scraper.typing.events import PROBLEM
from scraper.typing.plans import Aggregator, Intake
from scraper.values.failures import Failure
from scraper.values.types import BOOL, FLOAT, INT, TIME, Nullable, non_null

# A pane has two records, so that each item of a list is stored once.
_ALL_BUT_LISTS, _GAINS_OF_LISTS = 0, 1


class Windows(State):
    """All the windows of one node. An event is `(time, key, value, value, …)`."""

    # Kept in each pane after the aggregators, and given only the time.
    extras: tuple[Monoid, ...] = ()

    def __init__(self, form: Window, intakes: list[Intake], memory: Memory) -> None:
        super().__init__(memory)
        self.form = form
        self.length = form.window.amount
        self.slide = form.slide.amount if form.slide else self.length
        if form.results == "intervals":
            self.slide = 1
        self.pane_length = gcd(self.length, self.slide)
        self._width = self.length // self.pane_length
        self._by = [*map(str, form.by or ())]
        aggregators = _widest(intakes)
        monoids = [monoid(each) for each in aggregators]
        self.may_hold_infinity = any(
            each.name == "avg" or (each.name == "sum" and each.result is FLOAT)
            for each in aggregators
        )
        self._finishes = [(at, str(at), each.finish) for at, each in enumerate(monoids)]
        self._lists = [at for at, each in enumerate(monoids) if each is LIST]
        # The aggregators that keep many values, and how many at most.
        self._collections = [
            (at, inf if at in self._lists else each.size)
            for at, each in enumerate(aggregators)
            if each.name in ("list", "top")
        ]
        # Only these make one pane larger than another.
        self._keeps_large_values = any(
            non_null(given) not in (INT, FLOAT, BOOL, TIME)
            for intake in intakes
            for each in intake.aggregators
            for given in each.inputs
        )
        # Plain sums are most of the work of most windows, and need no call.
        is_plain = [
            all(each.name == "sum" and not isinstance(each.inputs[0], Nullable) for each in alike)
            for alike in zip(*(intake.aggregators for intake in intakes), strict=True)
        ]
        self._sums = [(at, at + 2) for at, plain in enumerate(is_plain) if plain]
        self._others = [(at, at + 2, m.add) for at, m in enumerate(monoids) if not is_plain[at]]
        self._others += [(at, 0, m.add) for at, m in enumerate(self.extras, len(monoids))]
        monoids += self.extras
        self._empty = [each.empty for each in monoids]
        self._merges = [each.merge for each in monoids]
        self._hash = hasher(*intakes)
        self._series = SeriesTable(memory.scratch, self._lists)
        self._pane_bytes = 150 + 40 * len(monoids) + 200 * len(self._collections)
        self._last_id = 0
        # For each series, its changed panes by index, with the stored lengths of their lists.
        self._changed: dict[Series, dict[int, tuple[Pane, list[int]]]] = {}
        self._removed = array("q")

    @property
    def is_empty(self) -> bool:
        return not self._series

    @property
    def size(self) -> int:
        return self._series.size

    def _spill(self) -> None:
        self._series.spill(must_stay=lambda series: False)

    def give_up(self, side: int) -> None:
        """They are summed up with events that will not come again, so the results go out now."""
        self.flush()
        self.has_closed = False

    def _series_of(self, by: Any) -> Series:
        key = self._hash(by) if self._hash else by
        series = self._series.in_memory.get(key) or self._load(key)
        if series is None:
            self._last_id += 1
            series = self._series.hold(Series(self._last_id, key, by))
        return series

    def _load(self, key: Any) -> Series | None:
        return self._series.load(key)

    def _put(self, series: Series, index: int, event: Any, time: int) -> Pane:
        count = len(series.panes)
        pane, changed = series.pane(index, self._empty), self._changed.setdefault(series, {})
        if index not in changed:
            changed[index] = pane, self._lists and [len(pane[at] or ()) for at in self._lists]
        if len(series.panes) > count:
            values = bytes_of(event[2:]) if self._keeps_large_values else 0
            self._series.grow(series, self._pane_bytes + values)
        elif self._collections:
            kept = [event[at + 2] for at, most in self._collections if len(pane[at] or ()) < most]
            self._series.grow(series, bytes_of(kept) + 150 * len(kept) if kept else 0)
        for at, source in self._sums:
            pane[at] += event[source]
        for at, source, add in self._others:
            pane[at] = add(pane[at], event[source], time)
        return pane

    def _total(self, series: Series, start: int) -> Pane:
        if series.has_spilled_items:
            self._load_items(series)
        return series.total(start // self.pane_length, self._width, self._merges)

    def _load_items(self, series: Series) -> None:
        found, changed = self._series.take_items(series), self._changed.get(series, {})
        for index, (_, lengths) in changed.items():
            for n, at in enumerate(self._lists):
                lengths[n] += found.get((index, at), 0)

    def _report(self, series: Series, total: Pane, start: int, end: int) -> None:
        result: dict[str, Any] = {PROBLEM: None}
        for at, name in enumerate(self._by):
            result[name] = series.by[at]
        try:
            result["start"], result["end"] = from_millis(start), from_millis(end)
        except OverflowError:
            result["start"] = result["end"] = from_millis(0)
            result[PROBLEM] = "the window reaches outside the years 1 to 9999"
        for at, name, finish in self._finishes:
            try:
                result[name] = finish(total[at]) if finish else total[at]
            except Failure as failure:
                result[name], result[PROBLEM] = [] if at in self._lists else 0, failure.message
        # A result has the items of all the panes' lists, but otherwise the size of one pane.
        self.results.add(result, series.size // (1 if self._lists else len(series.panes) or 1))

    def _move(self, series: Series, position: int, keep_from: int) -> None:
        series.position = position
        if dropped := series.drop_before(keep_from // self.pane_length):
            self._series.shrink(series, dropped)
        if series not in self._changed:
            self._changed[series] = {}

    def _remove(self, series: Series) -> None:
        self._series.remove(series)
        series.due = None
        self._changed.pop(series, None)
        self._removed.append(series.id)

    def take_changes(self) -> Iterator[Record]:
        """Dropping a pane needs no record: if it is restored, no window reads it."""
        changed, removed = self._changed, self._removed
        self._changed, self._removed = {}, array("q")
        for id in removed:
            yield id, None
        for series, panes in changed.items():
            yield series.id, (series.by, series.position)
            for index, (pane, lengths) in panes.items():
                if lengths:
                    yield from self._records_with_lists(series.id, index, pane, lengths)
                else:
                    yield series.id, index, _ALL_BUT_LISTS, pane

    def take_all(self) -> Iterator[Record]:
        self._changed, self._removed = {}, array("q")
        none_stored = [0] * len(self._lists)
        for series in chain(self._series.in_memory.values(), self._series.spilled.copies()):
            yield series.id, (series.by, series.position)
            for index, pane in zip(series.indexes, self._series.whole_panes(series), strict=True):
                if self._lists:
                    yield from self._records_with_lists(series.id, index, pane, none_stored)
                else:
                    yield series.id, index, _ALL_BUT_LISTS, pane

    def _records_with_lists(
        self, id: int, index: int, pane: Pane, stored: list[int]
    ) -> Iterator[Record]:
        rest = [None if at in self._lists else part for at, part in enumerate(pane)]
        gains = [(at, (pane[at] or [])[n:]) for at, n in zip(self._lists, stored, strict=True)]
        yield id, index, _ALL_BUT_LISTS, rest
        yield id, index, _GAINS_OF_LISTS, gains

    def restore(self, records: Iterable[Record]) -> None:
        """The records of a series' panes follow the one that has its key."""
        table = self._series
        found: dict[int, Series] = {}  # those that are in memory
        for id, *numbers, data in records:
            if numbers:
                self._restore_pane(found[id], numbers[0], numbers[1], data)
                continue
            self.keep_to_budget()
            if len(found) != len(table.in_memory):
                found = {each.id: each for each in table.in_memory.values()}
            series = found.get(id)
            if not series and id <= self._last_id:
                series = next(map(table.hold, table.spilled.take_by_id(id)), None)
            self._last_id = max(self._last_id, id)
            if data is not None:
                by = tuple(data[0])
                key = self._hash(by) if self._hash else by
                series = found[id] = series or table.hold(Series(id, key, by))
                series.position = data[1]
            elif series:
                table.remove(series)
                found.pop(id, None)

    def _restore_pane(self, series: Series, index: int, part: int, data: list[Any]) -> None:
        count = len(series.panes)
        pane = series.pane(index, self._empty)
        if part == _GAINS_OF_LISTS:
            for at, items in data:
                pane[at] += items
            self._series.grow(series, bytes_of(data))
            return
        pane[:] = [pane[at] or [] if at in self._lists else new for at, new in enumerate(data)]
        if len(series.panes) > count:
            values = bytes_of(data) if self._others else 0
            self._series.grow(series, self._pane_bytes + values)


def _widest(intakes: list[Intake]) -> list[Aggregator]:
    """A node that is reached in several ways may sum ints in one and floats in another."""
    return [
        next((each for each in alike if each.result is FLOAT), alike[0])
        for alike in zip(*(intake.aggregators for intake in intakes), strict=True)
    ]
