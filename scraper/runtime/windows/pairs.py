"""Pairing the events of two streams that have equal keys."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush, merge
from itertools import chain
from operator import itemgetter
from typing import Any

from scraper.runtime.counts import Counts
from scraper.runtime.windows.spilled import IS_MATCHED, KEY, SIDE, TIME, VALUE, Event, SpilledEvents
from scraper.runtime.windows.state import NEVER_DUE, Memory, Record, State, bytes_of, hasher
from scraper.typing.event_forms import Pair
from scraper.typing.plans import Intake
from scraper.values.failures import Failure

EVENT_BYTES = 450  # with its entries in the dict and the heap that hold it


def _time(event: Event) -> int:
    time: int = event[1][TIME]
    return time


def _size(data: list[Any]) -> int:
    return EVENT_BYTES + bytes_of((data[KEY], data[VALUE]))


class Pairs(State):
    def __init__(self, form: Pair, intakes: list[Intake], memory: Memory, counts: Counts) -> None:
        super().__init__(memory)
        self._names = [str(name) for name in form.pair]
        self._within = form.within
        if form.time:
            self.late = (form.within or 0) if form.late is None else form.late
        self._hash = hasher(*intakes) or itemgetter(0)
        self._counts = counts
        # For each side and key, the events by time.
        self._kept: tuple[dict[Any, list[Event]], ...] = ({}, {})
        self._expiries: list[tuple[int, Event]] = []
        self._size = 0
        self._read_size = 0  # of the events from disk that are among the changes
        self._spilled = SpilledEvents(memory.scratch)  # all of which came before those in memory
        self._last_id = 0
        self._changed: list[Record] = []
        self._removed = array("q")

    @property
    def is_empty(self) -> bool:
        return not (any(self._kept) or self._spilled)

    @property
    def size(self) -> int:
        return self._size + self._read_size

    def add(self, event: Any, time: int, side: int) -> None:
        if time < self.clock:
            raise Failure(
                "late", "an event came after those it could pair with had gone; see `late`"
            )
        _, on, value = event
        key, size = self._hash(on), EVENT_BYTES + bytes_of((on, value))
        data = [side, time, on, value, False]
        # As in SQL, a null key equals nothing.
        others = None if on[0] is None else self._kept[1 - side].get(key)
        if others and (within := self._within) is not None:
            first = bisect_left(others, time - within, key=_time)
            others = others[first : bisect_right(others, time + within, key=_time)]
        result_size = size
        may_be_spilled = self._spilled.first_time < NEVER_DUE and on[0] is not None
        if may_be_spilled and (spilled := self._read_spilled(1 - side, key, time)):
            others = list(merge(spilled, others or (), key=_time))
            result_size += max(_size(found) for _, found in spilled)
        for other in others or ():
            found, data[IS_MATCHED] = other[1], True
            if not found[IS_MATCHED]:
                found[IS_MATCHED] = True
                self._changed.append(other)
            result = {self._names[side]: value, self._names[1 - side]: found[VALUE]}
            self.results.add(result, result_size)
        self._last_id += 1
        new = self._last_id, data
        self._changed.append(new)
        self._keep(new, side, time, key, size)

    def _read_spilled(self, side: int, key: Any, time: int) -> list[Event]:
        """The partners that are on disk, where they are noted as matched."""
        within = NEVER_DUE if self._within is None else self._within
        events = self._spilled.matching(side, key, time - within, time + within)
        for id, data in events:
            if not data[IS_MATCHED]:
                self._spilled.note_matched(id)
                self._read_size += _size(data)
        return events

    def _keep(self, event: Event, side: int, time: int, key: Any, size: int) -> None:
        self._size += size
        if alike := self._kept[side].get(key):
            insort(alike, event, key=_time)
        else:
            self._kept[side][key] = [event]
        if self._within is not None:
            heappush(self._expiries, (due := time + self._within + 1, event))
            self.next_due = min(self.next_due, due)

    def _spill(self) -> None:
        self._put_on_disk(self._take_events())

    def _put_on_disk(self, events: list[Event]) -> None:
        self._spilled.put((event, self._hash(event[1][KEY])) for event in events)
        self._note_next_due()

    def _note_next_due(self) -> None:
        if self._within is not None:
            in_memory = self._expiries[0][0] if self._expiries else NEVER_DUE
            self.next_due = min(in_memory, self._spilled.first_time + self._within + 1)

    def advance(self, clock: float) -> None:
        if self._within is not None:
            if self.next_due <= clock:
                self._expire(clock, self._within)
            if self.clock < clock < NEVER_DUE:
                self.clock = clock

    def _expire(self, clock: float, within: int) -> None:
        expiries = self._expiries
        gone: Counter[tuple[int, Any]] = Counter()
        while expiries and expiries[0][0] <= clock:
            id, data = heappop(expiries)[1]
            gone[data[SIDE], self._hash(data[KEY])] += 1
            self._size -= _size(data)
            self._note_gone(id, data[IS_MATCHED])
        for (side, key), count in gone.items():
            del self._kept[side][key][:count]
            if not self._kept[side][key]:
                del self._kept[side][key]
        self._expire_spilled(clock - within - 1)
        self.has_closed = True

    def _expire_spilled(self, until: float) -> None:
        if self._spilled and self._spilled.first_time <= until:
            for id, is_matched in self._spilled.expire(until):
                self._note_gone(id, is_matched)
        self._note_next_due()

    def _note_gone(self, id: int, is_matched: bool) -> None:
        self._removed.append(id)
        self._counts["unmatched"] += not is_matched

    def flush(self) -> None:
        self.has_closed |= not self.is_empty
        events = list(self._events())
        self._removed.extend([id for id, _ in events])
        self._counts["unmatched"] += sum([not data[IS_MATCHED] for _, data in events])
        self._kept, self._expiries, self._size = ({}, {}), [], 0
        self._expire_spilled(NEVER_DUE)

    def give_up(self, side: int) -> None:
        """Events that have found a partner go too, or they would be paired with it again."""
        self._spilled.remove_matched_and(side)
        kept = [each for each in self._take_events() if each[1][SIDE] != side]
        self.restore(each for each in kept if not each[1][IS_MATCHED])

    def _events(self) -> Iterator[Event]:
        return (event for side in self._kept for alike in side.values() for event in alike)

    def _take_events(self) -> list[Event]:
        """Those in memory, in the order in which they came."""
        events = sorted(self._events(), key=itemgetter(0))
        self._kept, self._expiries, self._size = ({}, {}), [], 0
        self._note_next_due()
        return events

    def take_changes(self) -> Iterator[Record]:
        changed, removed = self._changed, self._removed
        self._changed, self._removed, self._read_size = [], array("q"), 0
        return chain(changed, ((id, None) for id in removed))

    def take_all(self) -> Iterator[Record]:
        self._changed, self._removed, self._read_size = [], array("q"), 0
        return chain(self._spilled.copies(), self._events())

    def restore(self, records: Iterable[Record]) -> None:
        latest: dict[int, list[Any]] = {}
        is_spilling = bool(self._spilled)
        for id, data in records:
            self._last_id = max(self._last_id, id)
            if old := latest.pop(id, None):
                self._size -= _size(old)
            if data:
                latest[id] = data
                self._size += _size(data)
            elif is_spilling:
                self._spilled.remove(id)
            if self._is_over_budget():
                self._put_on_disk(list(latest.items()))
                latest, self._size, is_spilling = {}, 0, True
        self._size = 0
        if is_spilling:
            self._put_on_disk(list(latest.items()))
        else:
            for id, data in sorted(latest.items()):
                self._keep((id, data), data[SIDE], data[TIME], self._hash(data[KEY]), _size(data))
