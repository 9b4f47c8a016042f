"""What all kinds of window share: series of panes, their results, and how they are stored."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd
from typing import Any

from scraper.runtime.gathering.aggregators import EARLIEST, LIST, monoid
from scraper.runtime.gathering.series import Pane, Partials, Series
from scraper.runtime.gathering.state import NEVER_DUE, Entries, State, from_millis, hasher, pack
from scraper.typing.aggregates import Aggregator
from scraper.typing.event_forms import Window
from scraper.typing.events import PROBLEM, Intake
from scraper.values.failures import Failure
from scraper.values.types import FLOAT, Nullable


class Windows(State):
    """All the windows of one node. An event is `(time, key, value, value, …)`."""

    def __init__(self, form: Window, intakes: list[Intake]) -> None:
        super().__init__()
        self.form = form
        self.length = form.window.amount
        self.slide = form.slide.amount if form.slide else self.length
        if form.results == "intervals":
            self.slide = 1
        self.pane_length = gcd(self.length, self.slide)
        self.monoids = [monoid(each) for each in _widest(intakes)]
        # Plain sums are most of the work of most windows, and need no call.
        is_plain = [
            all(each.name == "sum" and not isinstance(each.inputs[0], Nullable) for each in alike)
            for alike in zip(*(intake.aggregators for intake in intakes), strict=True)
        ]
        self._sums = [(i, i + 2) for i, plain in enumerate(is_plain) if plain]
        self._others = [(i, i + 2, m.add) for i, m in enumerate(self.monoids) if not is_plain[i]]
        self.hash = hasher(*intakes)
        self._series: dict[Any, Series] = {}
        self._last_id = 0
        self._changed_panes: dict[Pane, None] = {}
        self._changed_series: dict[Series, None] = {}
        self._removed: Entries = {}

    def add(self, event: Any, time: int) -> None:
        raise NotImplementedError

    def _series_of(self, by: Any) -> Series:
        key = self.hash(by) if self.hash else by
        series = self._series.get(key)
        if series is None:
            self._last_id += 1
            series = self._series[key] = Series(self._last_id, key, by)
            self._changed_series[series] = None
        return series

    def _put(self, series: Series, index: int, event: Any, time: int) -> bool:
        """Add an event to a pane, and say whether the pane is new."""
        pane = known = series.panes.get(index)
        if pane is None:
            pane = series.add_pane(index, [each.empty for each in self.monoids])
        if index < series.summed_to:
            series.forget_sums()
        partials = pane.partials
        for at, source in self._sums:
            partials[at] += event[source]
        for at, source, add in self._others:
            partials[at] = add(partials[at], event[source], time)
        self._changed_panes[pane] = None
        return known is None

    def _total(self, series: Series, start: int) -> Partials:
        width = self.length // self.pane_length
        return series.total(start // self.pane_length, width, self.monoids)

    def _report(self, by: Any, partials: Partials, start: int, end: int) -> None:
        result: dict[str, Any] = dict(zip(map(str, self.form.by or ()), by, strict=True))
        problem = None
        try:
            result["start"], result["end"] = from_millis(start), from_millis(end)
        except OverflowError:
            result["start"] = result["end"] = from_millis(0)
            problem = "the window reaches outside the years 1 to 9999"
        for index, (each, so_far) in enumerate(zip(self.monoids, partials, strict=True)):
            if each is EARLIEST:
                break
            try:
                result[str(index)] = each.finish(so_far)
            except Failure as failure:
                result[str(index)], problem = [] if each is LIST else 0, failure.message
        self.results.append(result | {PROBLEM: problem})

    def _move(self, series: Series, position: int, keep_from: float) -> None:
        series.position = position
        self._changed_series[series] = None
        self._remove_panes(series.drop_before(keep_from // self.pane_length))

    def _remove(self, series: Series) -> None:
        self._remove_panes(series.drop_before(NEVER_DUE))
        del self._series[series.key]
        series.due = None
        self._changed_series.pop(series, None)
        self._removed[f"{series.id}"] = None

    def _remove_panes(self, panes: list[Pane]) -> None:
        for pane in panes:
            self._changed_panes.pop(pane, None)
            if pane.chunks:
                name = f"{pane.series.id} {pane.index}"
                self._removed |= {f"{name} {chunk}": None for chunk in range(pane.chunks)}

    def changes(self) -> Entries:
        entries, self._removed = self._removed, {}
        for series in self._changed_series:
            entries[f"{series.id}"] = pack([series.by, series.position])
        for pane in self._changed_panes:
            entries.update(self._pane_entries(pane))
        self._changed_series, self._changed_panes = {}, {}
        return entries

    def _pane_entries(self, pane: Pane) -> Iterator[tuple[str, bytes]]:
        """Chunk 0 has all but the lists. Each later chunk has what the lists gained."""
        name = f"{pane.series.id} {pane.index}"
        lists = {i: pane.partials[i] for i, each in enumerate(self.monoids) if each is LIST}
        yield f"{name} 0", pack([None if i in lists else p for i, p in enumerate(pane.partials)])
        pane.chunks = pane.chunks or 1
        if lists:
            gains = [(i, items[pane.stored_lengths.get(i, 0) :]) for i, items in lists.items()]
            yield f"{name} {pane.chunks}", pack(gains)
            pane.chunks += 1
            pane.stored_lengths = {i: len(items) for i, items in lists.items()}

    def restore(self, entries: dict[str, Any]) -> None:
        for numbers, data in sorted((tuple(map(int, k.split())), v) for k, v in entries.items()):
            match numbers:
                case (id,):
                    self._last_id = id - 1
                    series = self._series_of(tuple(data[0]))
                    series.position = data[1]
                case (_, index, 0):
                    series.add_pane(index, data).chunks = 1
                case (_, index, chunk):
                    pane = series.panes[index]
                    for at, items in data:
                        pane.partials[at] = pane.partials[at] or []
                        pane.partials[at] += items
                        pane.stored_lengths[at] = len(pane.partials[at])
                    pane.chunks = chunk + 1
        self._changed_series = {}


def _widest(intakes: list[Intake]) -> list[Aggregator]:
    """A node that is reached in several ways may sum ints in one and floats in another."""
    return [
        next((each for each in alike if each.result is FLOAT), alike[0])
        for alike in zip(*(intake.aggregators for intake in intakes), strict=True)
    ]
