"""The events of one key, summed up in panes, from which any window is put together."""

from __future__ import annotations

from bisect import bisect_left, insort
from typing import Any

from scraper.runtime.gathering.aggregators import Monoid

Partials = list[Any]


class Pane:
    __slots__ = ("chunks", "index", "partials", "series", "stored_lengths")

    def __init__(self, series: Series, index: int, partials: Partials) -> None:
        self.series, self.index, self.partials = series, index, partials
        # A list is stored in chunks, so that each of its items is written once.
        self.chunks = 0
        self.stored_lengths: dict[int, int] = {}


class Series:
    """A window's total is made of two sums that meet at a pivot.

    The panes before the pivot are summed backwards, once for all the windows that start among
    them. The sum after it only grows. When the start passes the pivot, a new one is set at the end.
    So a result costs a few merges however long the window is. An event for a pane before
    `summed_to` just drops those sums.
    """

    __slots__ = (
        "_after",
        "_before",
        "_pivot",
        "by",
        "due",
        "id",
        "key",
        "order",
        "panes",
        "position",
        "summed_to",
    )

    def __init__(self, id: int, key: Any, by: Any) -> None:
        self.id, self.key, self.by = id, key, by
        self.panes: dict[int, Pane] = {}
        self.order: list[int] = []
        self.position: int | None = None  # how far its results have come
        self.due: float | None = None
        self.forget_sums()

    def forget_sums(self) -> None:
        self.summed_to: float = float("-inf")
        self._pivot: int | None = None
        self._before: list[tuple[int, Partials]] = []
        self._after: Partials | None = None

    def add_pane(self, index: int, partials: Partials) -> Pane:
        pane = self.panes[index] = Pane(self, index, partials)
        insort(self.order, index)
        return pane

    def first_from(self, index: float) -> int | None:
        at = bisect_left(self.order, index)
        return self.order[at] if at < len(self.order) else None

    def drop_before(self, index: float) -> list[Pane]:
        """Panes go in bulk, once they are half of all, which keeps the cost for each constant."""
        count = bisect_left(self.order, index)
        if 2 * count < len(self.order):
            return []
        dropped = [self.panes.pop(each) for each in self.order[:count]]
        del self.order[:count]
        return dropped

    def total(self, start: int, width: int, monoids: list[Monoid]) -> Partials:
        order, panes = self.order, self.panes
        if width == 1:
            return panes[start].partials

        def merged(a: Partials | None, b: Partials | None) -> Any:
            if a is None or b is None:
                return b if a is None else a
            return [each.merge(x, y) for each, x, y in zip(monoids, a, b, strict=True)]

        # The last pane may still be filling, so it is never part of a sum that is kept.
        end = bisect_left(order, start + width) - 1
        last, before = order[end], self._before
        if self._pivot is None or self._pivot < start or self.summed_to > last:
            self.forget_sums()
            self._pivot = self.summed_to = last
            before = self._before
        while before and before[-1][0] < start:
            before.pop()
        known = before[-1][0] if before else self._pivot
        for index in reversed(order[bisect_left(order, start) : bisect_left(order, known)]):
            before.append((index, merged(panes[index].partials, before[-1][1] if before else None)))
        for index in order[bisect_left(order, self.summed_to) : end]:
            self._after = merged(self._after, panes[index].partials)
        self.summed_to = last
        so_far = merged(before[-1][1] if before else None, self._after)
        return merged(so_far, panes[last].partials)  # type: ignore[no-any-return]
