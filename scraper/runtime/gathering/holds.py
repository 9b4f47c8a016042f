"""The lasting marks of the flows that a window or a pair has consumed.

Such a flow has not got to its end until a result has. So a new run takes back the marks that are
still held here, and a result's flow answers for those of its events.
"""

from __future__ import annotations

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import groupby
from typing import TYPE_CHECKING

from scraper.runtime.flow import Undo
from scraper.runtime.marks import HELD, undo_text, undos_from

if TYPE_CHECKING:
    from scraper.runtime.gathering.state import Result
    from scraper.runtime.run import Run

_UNDOS = "(undos)"
Undos = tuple[Undo, ...]


class Holds:
    """Of one state. A holder is the id of a series, or of an event that waits for a partner."""

    def __init__(self, run: Run, station: int, round: int) -> None:
        self.arriving: Undos = ()  # of the event that is being added
        # For each holder, a heap of the events' times, each with its key in the journal.
        self.held: dict[int, list[tuple[int, str, Undos]]] = {}
        self._run, self._prefix = run, f"{station} {round} "
        self._marks = run.memory.numbered(0, HELD)
        self._has_given = False

    def keep(self, holder: int, time: int) -> None:
        key = f"{self._prefix}{holder} {time} {self._run.journal.reserve_ids(1)}"
        heappush(self.held.setdefault(holder, []), (time, key, self.arriving))
        self._marks.set(key, undo_text(self.arriving))

    def release(self, holder: int, before: float = float("inf")) -> list[Undo]:
        heap = self.held.get(holder, [])
        released: list[Undo] = []
        while heap and heap[0][0] < before:
            _, key, undos = heappop(heap)
            self._marks.set(key, None)
            released += undos
        if not heap:
            self.held.pop(holder, None)
        return released

    def give(self, result: Result, undos: Iterable[Undo]) -> None:
        if distinct := tuple(dict.fromkeys(undos)):
            result[_UNDOS], self._has_given = distinct, True

    def apart(self, results: list[Result]) -> list[tuple[Undos, list[Result]]]:
        """The results in runs, each with the `undo` for its lineage."""
        if not self._has_given:
            return [((), results)]
        self._has_given = False
        runs = groupby(results, key=lambda result: result.pop(_UNDOS, ()))
        return [(self._bundled(undos), list(alike)) for undos, alike in runs]

    def _bundled(self, undos: Undos) -> Undos:
        if len(undos) < 2:
            return undos
        # Receipts go by the last undo, so that is one which the same events would give again.
        last = max(undos, key=lambda undo: undo[:3])
        return self._run.memory.bundle(undos, self._run.journal.reserve_ids(1)), last

    def restore(self, stored: dict[str, bytes]) -> None:
        for key, data in stored.items():
            if key.startswith(self._prefix):
                holder, time = map(int, key.split()[2:4])
                heappush(self.held.setdefault(holder, []), (time, key, undos_from(data)))
