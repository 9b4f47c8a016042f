"""Pairing the events of two streams that have equal keys."""

from __future__ import annotations

from bisect import bisect_left, bisect_right, insort
from collections import Counter
from dataclasses import dataclass
from heapq import heappop, heappush
from operator import attrgetter
from typing import Any

from scraper.runtime.gathering.state import NEVER_DUE, Entries, State, hasher, pack
from scraper.typing.event_forms import Pair
from scraper.typing.events import Intake
from scraper.values.failures import Failure

_time = attrgetter("time")


@dataclass(slots=True, eq=False)
class _Event:
    id: int
    side: int
    time: int
    on: Any
    value: Any
    is_matched: bool = False


class Pairs(State):
    def __init__(self, form: Pair, intakes: list[Intake], counts: Counter[str]) -> None:
        super().__init__()
        self._names = [str(name) for name in form.pair]
        self._within = NEVER_DUE if form.within is None else form.within
        self.late = (form.within or 0) if form.late is None else form.late
        if not form.time:
            self.late = 0
        self._hash = hasher(*intakes) or tuple
        self._counts = counts
        self._kept: tuple[dict[Any, list[_Event]], ...] = ({}, {})
        self._expiries: list[tuple[float, int, _Event]] = []
        self._last_id = 0
        self._changed: dict[int, _Event | None] = {}

    def add(self, side: int, event: Any, time: int) -> None:
        if time < self.clock:
            raise Failure(
                "late", "an event came after those it could pair with had gone; see `late`"
            )
        _, on, value = event
        self._last_id += 1
        new = self._changed[self._last_id] = _Event(self._last_id, side, time, on, value)
        # As in SQL, a null key equals nothing.
        others = [] if on[0] is None else self._kept[1 - side].get(self._hash(on), [])
        first = bisect_left(others, time - self._within, key=_time)
        for other in others[first : bisect_right(others, time + self._within, key=_time)]:
            if not other.is_matched:
                self._changed[other.id] = other
            other.is_matched = new.is_matched = True
            self.results.append({self._names[side]: value, self._names[1 - side]: other.value})
        self._keep(new)

    def _keep(self, event: _Event) -> None:
        insort(self._kept[event.side].setdefault(self._hash(event.on), []), event, key=_time)
        heappush(self._expiries, (event.time + self._within + 1, event.id, event))
        self.next_due = self._expiries[0][0]

    def advance(self, clock: float) -> None:
        if self.next_due <= clock:
            self._expire(clock)
        if self.clock < clock < NEVER_DUE and self._within < NEVER_DUE:
            self.clock = clock

    def _expire(self, clock: float) -> None:
        expiries = self._expiries
        gone: Counter[tuple[int, Any]] = Counter()
        while expiries and expiries[0][0] <= clock:
            event = heappop(expiries)[2]
            gone[event.side, self._hash(event.on)] += 1
            self._drop(event)
        for (side, key), count in gone.items():
            del self._kept[side][key][:count]
            if not self._kept[side][key]:
                del self._kept[side][key]
        self.next_due = expiries[0][0] if expiries else NEVER_DUE

    def flush(self) -> None:
        for _, _, event in self._expiries:
            self._drop(event)
        self._kept, self._expiries, self.next_due = ({}, {}), [], NEVER_DUE

    def _drop(self, event: _Event) -> None:
        self.has_closed = True
        self._changed[event.id] = None
        self._counts["unmatched"] += not event.is_matched

    def changes(self) -> Entries:
        changed, self._changed = self._changed, {}
        return {
            str(id): pack([e.side, e.time, e.on, e.value, e.is_matched]) if e else None
            for id, e in changed.items()
        }

    def restore(self, entries: dict[str, Any]) -> None:
        for id in sorted(map(int, entries)):
            self._keep(_Event(id, *entries[str(id)]))
            self._last_id = id
