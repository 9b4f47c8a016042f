"""Removing the receipts and bundles that no flow needs, of which a run makes ever more.

Flows share a passage and may be on disk, so nobody sees the last of them end.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from scraper.runtime.flow import Flow
from scraper.runtime.marks import BUNDLES, HELD, RECEIPTS, Memory, undos_from
from scraper.store.interface import Checkpoint, Store

SPARE_MARKS = 2000
_SWEPT = RECEIPTS, BUNDLES  # Their keys begin with the number of a passage.


class Sweeper:
    def __init__(self, store: Store, memory: Memory) -> None:
        self._store, self._memory = store, memory
        self._made = self._last_cost = 0

    def follow(self, staged: Checkpoint, live: Iterable[Flow], waiting: int) -> None:
        """Sweep once as many marks have been made as a sweep would have to read in vain.

        So never at the first checkpoint of a resume, when the live flows are not back yet.
        """
        for _, name, marks in staged.marks:
            self._made += sum(map(bool, marks.values())) if name in _SWEPT else 0
        if self._made > SPARE_MARKS + self._last_cost + waiting:
            self._sweep(live)

    def _sweep(self, live: Iterable[Flow]) -> None:
        stored = {name: self._store.marks_in(0, name) for name in (*_SWEPT, HELD)}
        lists = [*self._store.undo_lists(None), *stored[HELD].values()]
        self._made, self._last_cost = 0, len(lists)
        undos = [*chain(*map(undos_from, lists))]
        for flow in live:
            undos += chain(flow.lineage.undo, *(flow.join.undos.values() if flow.join else ()))
        needed = set()
        while undos:
            if (passage := str(undos.pop().passage)) not in needed:
                needed.add(passage)
                undos += undos_from(stored[BUNDLES].get(passage))
        for name in _SWEPT:
            marks = self._memory.numbered(0, name)
            for key in stored[name]:
                if key.partition(" ")[0] in needed:
                    self._last_cost += 1
                else:
                    marks.set(key, None)
