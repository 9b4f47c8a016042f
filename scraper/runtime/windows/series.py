"""The events of one key, summed up in panes, from which any window is put together."""

from __future__ import annotations

from bisect import bisect_left
from operator import call
from typing import Any

from scraper.runtime.windows.aggregators import Merge

# A partial result for each aggregator.
Pane = list[Any]
# Up to so many panes are quicker to merge afresh for each window than to keep sums of.
FEW_PANES = 8


class Series:
    __slots__ = (
        "by",
        "due",
        "has_spilled_items",
        "id",
        "indexes",
        "key",
        "panes",
        "position",
        "size",
        "sums",
    )

    def __init__(self, id: int, key: Any, by: Any) -> None:
        self.id, self.key, self.by = id, key, by
        self.indexes: list[int] = []  # of the panes, rising
        self.panes: list[Pane] = []
        self.position: int | None = None  # how far its results have come
        self.due: int | None = None
        self.sums: _Sums | None = None
        self.size = 0  # an estimate of its bytes in memory
        self.has_spilled_items = False  # so its lists hold only their latest items

    def to_data(self) -> tuple[Any, ...]:
        progress = self.position, self.due, self.size, self.has_spilled_items
        return self.id, self.key, self.by, self.indexes, self.panes, progress

    @classmethod
    def from_data(cls, data: tuple[Any, ...]) -> Series:
        series = cls(*data[:3])
        series.indexes, series.panes, progress = data[3:]
        series.position, series.due, series.size, series.has_spilled_items = progress
        return series

    def pane(self, index: int, empty: Pane) -> Pane:
        """The pane with this index, to be added to."""
        indexes = self.indexes
        if self.sums and index < self.sums.until:
            self.sums = None
        at = bisect_left(indexes, index)
        if at == len(indexes) or indexes[at] != index:
            indexes.insert(at, index)
            self.panes.insert(at, empty.copy())
        return self.panes[at]

    def first_from(self, index: float) -> int | None:
        at = bisect_left(self.indexes, index)
        return self.indexes[at] if at < len(self.indexes) else None

    def drop_before(self, index: float) -> int:
        """Say how many go. They go once they are half of all, so each costs a constant time."""
        indexes, count = self.indexes, 0
        if indexes[len(indexes) // 2] < index:
            count = bisect_left(indexes, index)
            del indexes[:count], self.panes[:count]
        return count

    def total(self, start: int, width: int, merges: list[Merge]) -> Pane:
        """Of the panes from index `start` on, of which there must be one."""
        indexes = self.indexes
        first, end = bisect_left(indexes, start), bisect_left(indexes, start + width)
        if end - first == 1:
            return self.panes[first]
        if end - first <= FEW_PANES:
            return _merged(merges, self.panes[first:end])
        # The last pane may still be filling, so it is never part of a sum that is kept.
        last = end - 1
        if not self.sums or self.sums.pivot < start or self.sums.until > indexes[last]:
            self.sums = _Sums(indexes[last])
        return _merged(merges, [*self.sums.of(self, first, last, merges), self.panes[last]])


class _Sums:
    """Two sums that meet at a pivot, so that a result costs a few merges however long its window.

    The panes before the pivot are summed backwards, once for all the windows that start among
    them. The sum after it only grows. They are dropped when the start passes the pivot, and when
    an event comes for a pane before `until`.
    """

    __slots__ = ("_after", "_before", "pivot", "until")

    def __init__(self, pivot: int) -> None:
        self.pivot = self.until = pivot
        self._before: list[tuple[int, Pane]] = []
        self._after: list[Pane] = []  # one, or none yet

    def of(self, series: Series, first: int, end: int, merges: list[Merge]) -> list[Pane]:
        """What stands for `series.panes[first:end]`."""
        indexes, panes, before = series.indexes, series.panes, self._before
        while before and before[-1][0] < indexes[first]:
            before.pop()
        known = bisect_left(indexes, before[-1][0] if before else self.pivot)
        for at in reversed(range(first, known)):
            later = _merged(merges, [panes[at], before[-1][1]]) if before else panes[at]
            before.append((indexes[at], later))
        if gained := panes[bisect_left(indexes, self.until) : end]:
            self._after = [_merged(merges, self._after + gained)]
        self.until = indexes[end]
        return [before[-1][1], *self._after] if before else self._after


def _merged(merges: list[Merge], panes: list[Pane]) -> Pane:
    return list(map(call, merges, zip(*panes, strict=False)))
