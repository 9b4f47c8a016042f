"""What all kinds of window share. Events are summed up in panes, of which a window has several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import gcd
from typing import Any

from scraper.runtime.windows.aggregators import LIST, Monoid, monoid
from scraper.runtime.windows.series import Pane, Series
from scraper.runtime.windows.state import Record, State, from_millis, hasher
from scraper.typing.event_forms import Window
from scraper.typing.events import PROBLEM
from scraper.typing.plans import Aggregator, Intake
from scraper.values.failures import Failure
from scraper.values.types import FLOAT, Nullable

# A pane has two records, so that each item of a list is stored once.
_ALL_BUT_LISTS, _GAINS_OF_LISTS = 0, 1


class Windows(State):
    """All the windows of one node. An event is `(time, key, value, value, …)`."""

    # Kept in each pane after the aggregators, and given only the time.
    extras: tuple[Monoid, ...] = ()

    def __init__(self, form: Window, intakes: list[Intake]) -> None:
        super().__init__()
        self.form = form
        self.length = form.window.amount
        self.slide = form.slide.amount if form.slide else self.length
        if form.results == "intervals":
            self.slide = 1
        self.pane_length = gcd(self.length, self.slide)
        self._width = self.length // self.pane_length
        self._by = [*map(str, form.by or ())]
        monoids = [monoid(each) for each in _widest(intakes)]
        self._finishes = [(at, str(at), each.finish) for at, each in enumerate(monoids)]
        self._lists = [at for at, each in enumerate(monoids) if each is LIST]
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
        self._series: dict[Any, Series] = {}
        self._last_id = 0
        # For each series, its changed panes by index, with the stored lengths of their lists.
        self._changed: dict[Series, dict[int, tuple[Pane, list[int]]]] = {}
        self._removed: list[int] = []

    @property
    def is_empty(self) -> bool:
        return not self._series

    def give_up(self, side: int) -> None:
        """They are summed up with events that will not come again, so the results go out now."""
        self.flush()
        self.has_closed = False

    def _series_of(self, by: Any) -> Series:
        key = self._hash(by) if self._hash else by
        series = self._series.get(key)
        if series is None:
            self._last_id += 1
            series = self._series[key] = Series(self._last_id, key, by)
        return series

    def _put(self, series: Series, index: int, event: Any, time: int) -> Pane:
        pane, changed = series.pane(index, self._empty), self._changed.setdefault(series, {})
        if index not in changed:
            changed[index] = pane, self._lists and [len(pane[at] or ()) for at in self._lists]
        for at, source in self._sums:
            pane[at] += event[source]
        for at, source, add in self._others:
            pane[at] = add(pane[at], event[source], time)
        return pane

    def _total(self, series: Series, start: int) -> Pane:
        return series.total(start // self.pane_length, self._width, self._merges)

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
        self.results.append(result)

    def _move(self, series: Series, position: int, keep_from: int) -> None:
        series.position = position
        series.drop_before(keep_from // self.pane_length)
        if series not in self._changed:
            self._changed[series] = {}

    def _remove(self, series: Series) -> None:
        del self._series[series.key]
        series.due = None
        self._changed.pop(series, None)
        self._removed.append(series.id)

    def take_changes(self) -> Iterator[Record]:
        """Dropping a pane needs no record: if it is restored, no window reads it."""
        changed, removed, self._changed, self._removed = self._changed, self._removed, {}, []
        for id in removed:
            yield id, None
        for series, panes in changed.items():
            yield series.id, (series.by, series.position)
            for index, (pane, lengths) in panes.items():
                if not lengths:
                    yield series.id, index, _ALL_BUT_LISTS, pane
                    continue
                rest = [None if at in self._lists else part for at, part in enumerate(pane)]
                gains = [(at, pane[at][n:]) for at, n in zip(self._lists, lengths, strict=True)]
                yield series.id, index, _ALL_BUT_LISTS, rest
                yield series.id, index, _GAINS_OF_LISTS, gains

    def take_all(self) -> Iterator[Record]:
        none_stored = [0] * len(self._lists)
        self._removed = []
        self._changed = {
            each: {i: (pane, none_stored) for i, pane in zip(each.indexes, each.panes, strict=True)}
            for each in self._series.values()
        }
        return self.take_changes()

    def restore(self, records: Iterable[Record]) -> None:
        found: dict[int, Series] = {}
        for id, *numbers, data in records:
            self._last_id = max(self._last_id, id)
            if numbers:
                self._restore_pane(found[id].pane(numbers[0], self._empty), numbers[1], data)
            elif data is None:
                found.pop(id, None)
            else:
                by = tuple(data[0])
                series = found.setdefault(id, Series(id, self._hash(by) if self._hash else by, by))
                series.position = data[1]
        self._series = {found[id].key: found[id] for id in sorted(found)}

    def _restore_pane(self, pane: Pane, part: int, data: list[Any]) -> None:
        if part == _ALL_BUT_LISTS:
            pane[:] = [pane[at] or [] if at in self._lists else new for at, new in enumerate(data)]
        else:
            for at, items in data:
                pane[at] += items


def _widest(intakes: list[Intake]) -> list[Aggregator]:
    """A node that is reached in several ways may sum ints in one and floats in another."""
    return [
        next((each for each in alike if each.result is FLOAT), alike[0])
        for alike in zip(*(intake.aggregators for intake in intakes), strict=True)
    ]
