"""The series of one window by key, wherever they are: in memory, or spilled to disk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from operator import attrgetter
from typing import Any

from scraper.runtime.windows.series import Pane, Series
from scraper.runtime.windows.spilled import SpilledByKey, SpilledLists
from scraper.runtime.windows.state import bytes_of
from scraper.store.scratch import ScratchSpace

SERIES_BYTES = 750  # with its entries in the dicts that hold it
# Reading back a series with more panes than this for each of its events would take too long.
MOST_SPILLED_PANES = 200

_id = attrgetter("id")


class SeriesTable:
    def __init__(self, space: ScratchSpace, lists: list[int]) -> None:
        """`lists` says where in a pane the items of `list` aggregators are."""
        self.in_memory: dict[Any, Series] = {}
        self.spilled = SpilledByKey(space, Series.from_data)
        # The items of lists are kept apart, so that adding to a long list need not read it.
        self._items = SpilledLists(space)
        self.size = 0  # of those in memory
        self.has_spilled = False
        self._lists = lists

    def __bool__(self) -> bool:
        return bool(self.in_memory or self.spilled.count)

    def load(self, key: Any) -> Series | None:
        series = self.spilled.take(key) if self.spilled.count else None
        return series and self.hold(series)

    def hold(self, series: Series) -> Series:
        series.size = series.size or SERIES_BYTES + bytes_of(series.by)
        self.in_memory[series.key] = series
        self.size += series.size
        return series

    def grow(self, series: Series, size: int) -> None:
        series.size += size
        self.size += size

    def shrink(self, series: Series, dropped_panes: int) -> None:
        freed = (series.size - SERIES_BYTES) * dropped_panes // (len(series.panes) + dropped_panes)
        series.size -= freed
        self.size -= freed

    def remove(self, series: Series) -> None:
        del self.in_memory[series.key]
        self.size -= series.size
        if series.has_spilled_items:
            self._items.remove(series.id)

    def in_order(
        self, in_memory: Iterable[Series], take_spilled: Callable[[], list[Series]]
    ) -> Iterator[Series]:
        """These and the spilled ones that `take_spilled` gives bit by bit, by their ids."""

        def loaded() -> Iterator[Series]:
            while some := take_spilled():
                some = [self.hold(series) for series in reversed(some)]
                while some:
                    yield some.pop()

        # Each is let go of in its turn, so that one that is removed or spilled frees its memory.
        known = sorted(in_memory, key=_id, reverse=True)
        rising = (known.pop() for _ in range(len(known)))
        return merge(rising, loaded(), key=_id) if self.spilled.count else rising

    def spill(self, must_stay: Callable[[Series], bool]) -> None:
        """Move all to disk, apart from those that must stay or have very many panes."""
        held, self.in_memory, self.size = self.in_memory.values(), {}, 0
        leaving, self.has_spilled = [], True
        if self._lists:
            parts = ((each.id, self._cut_lists(each)) for each in held)
            self._items.append_each((id, items) for id, items in parts if items)
        for series in held:
            if must_stay(series) or len(series.panes) > MOST_SPILLED_PANES:
                self.hold(series)
            else:
                leaving.append(series)
        self.spilled.put(leaving)

    def _cut_lists(self, series: Series) -> list[tuple[int, int, Any]]:
        items = []
        for index, pane in zip(series.indexes, series.panes, strict=True):
            for at in self._lists:
                if pane[at]:
                    items.append((index, at, pane[at]))
                    pane[at] = None
        series.size = SERIES_BYTES + bytes_of(series.by) + bytes_of(series.panes)
        series.sums, series.has_spilled_items = None, True
        return items

    def _spilled_items(self, series: Series) -> dict[tuple[int, int], list[Any]]:
        """By the index of their pane and their place in it. They go before those in the pane."""
        found: dict[tuple[int, int], list[Any]] = {}
        for some in self._items.read(series.id) if series.has_spilled_items else ():
            for index, at, items in some:
                found.setdefault((index, at), []).extend(items)
        return found

    def take_items(self, series: Series) -> dict[tuple[int, int], int]:
        """Put the spilled items back into its lists, and say how many each list has gained."""
        found = self._spilled_items(series)
        gained = {where: len(items) for where, items in found.items()}
        for index, pane in zip(series.indexes, series.panes, strict=True):
            for at in self._lists:
                if items := found.get((index, at)):
                    self.grow(series, bytes_of(items))
                    pane[at] = items + (pane[at] or [])
        self._items.remove(series.id)
        series.has_spilled_items = False
        return gained

    def whole_panes(self, series: Series) -> list[Pane]:
        """Its panes with all the items of their lists. The series is left as it is."""
        if not (found := self._spilled_items(series)):
            return series.panes
        return [
            [
                found[index, at] + (part or []) if (index, at) in found else part
                for at, part in enumerate(pane)
            ]
            for index, pane in zip(series.indexes, series.panes, strict=True)
        ]
