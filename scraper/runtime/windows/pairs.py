"""Pairing the events of two streams that have equal keys."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from operator import itemgetter
from typing import Any

from scraper.runtime.counts import Counts
from scraper.runtime.windows.state import NEVER_DUE, Record, State, hasher
from scraper.typing.event_forms import Pair
from scraper.typing.plans import Intake
from scraper.values.failures import Failure

# An event is kept as its record: `(id, [side, time, key, value, is_matched])`.
_Event = tuple[int, list[Any]]
_SIDE, _TIME, _KEY, _VALUE, _IS_MATCHED = range(5)


def _time(event: _Event) -> int:
    time: int = event[1][_TIME]
    return time


class Pairs(State):
    def __init__(self, form: Pair, intakes: list[Intake], counts: Counts) -> None:
        super().__init__()
        self._names = [str(name) for name in form.pair]
        self._within = form.within
        if form.time:
            self.late = (form.within or 0) if form.late is None else form.late
        self._hash = hasher(*intakes) or itemgetter(0)
        self._counts = counts
        # For each side and key, the events by time.
        self._kept: tuple[dict[Any, list[_Event]], ...] = ({}, {})
        self._expiries: list[tuple[int, _Event]] = []
        self._last_id = 0
        self._changed: list[Record] = []

    @property
    def is_empty(self) -> bool:
        return not any(self._kept)

    def add(self, event: Any, time: int, side: int) -> None:
        if time < self.clock:
            raise Failure(
                "late", "an event came after those it could pair with had gone; see `late`"
            )
        _, on, value = event
        key, within = self._hash(on), self._within
        # As in SQL, a null key equals nothing.
        others = None if on[0] is None else self._kept[1 - side].get(key)
        if others and within is not None:
            first = bisect_left(others, time - within, key=_time)
            others = others[first : bisect_right(others, time + within, key=_time)]
        for other in others or ():
            data = other[1]
            if not data[_IS_MATCHED]:
                data[_IS_MATCHED] = True
                self._changed.append(other)
            self.results.append({self._names[side]: value, self._names[1 - side]: data[_VALUE]})
        self._last_id += 1
        new = self._last_id, [side, time, on, value, bool(others)]
        self._changed.append(new)
        self._keep(new, side, time, key)

    def _keep(self, event: _Event, side: int, time: int, key: Any) -> None:
        if alike := self._kept[side].get(key):
            insort(alike, event, key=_time)
        else:
            self._kept[side][key] = [event]
        if self._within is not None:
            heappush(self._expiries, (time + self._within + 1, event))
            self.next_due = self._expiries[0][0]

    def advance(self, clock: float) -> None:
        if self.next_due <= clock:
            self._expire(clock)
        if self.clock < clock < NEVER_DUE and self._within is not None:
            self.clock = clock

    def _expire(self, clock: float) -> None:
        expiries = self._expiries
        gone: Counter[tuple[int, Any]] = Counter()
        while expiries and expiries[0][0] <= clock:
            id, data = heappop(expiries)[1]
            gone[data[_SIDE], self._hash(data[_KEY])] += 1
            self._changed.append((id, None))
            self._counts["unmatched"] += not data[_IS_MATCHED]
        for (side, key), count in gone.items():
            del self._kept[side][key][:count]
            if not self._kept[side][key]:
                del self._kept[side][key]
        self.next_due, self.has_closed = expiries[0][0] if expiries else NEVER_DUE, True

    def flush(self) -> None:
        self.has_closed |= not self.is_empty
        events = list(self._events())
        self._counts["unmatched"] += sum(not data[_IS_MATCHED] for _, data in events)
        self._changed += [(id, None) for id, _ in events]
        self._kept, self._expiries, self.next_due = ({}, {}), [], NEVER_DUE

    def give_up(self, side: int) -> None:
        """Events that have found a partner go too, or they would be paired with it again."""
        kept = [each for each in self._events() if each[1][_SIDE] != side]
        self._kept, self._expiries, self.next_due = ({}, {}), [], NEVER_DUE
        self.restore(each for each in kept if not each[1][_IS_MATCHED])

    def _events(self) -> Iterator[_Event]:
        return (event for side in self._kept for alike in side.values() for event in alike)

    def take_changes(self) -> list[Record]:
        changed, self._changed = self._changed, []
        return changed

    def take_all(self) -> Iterator[Record]:
        self._changed = []
        return self._events()

    def restore(self, records: Iterable[Record]) -> None:
        latest = {record[0]: record[1] for record in records}
        for id in sorted(latest):
            self._last_id = id
            if data := latest[id]:
                self._keep((id, data), data[_SIDE], data[_TIME], self._hash(data[_KEY]))
