"""Writing no row twice when a lasting mark is taken back.

A flow that fails or is given up behind `changed` or `across_runs` passes there again, so that
nothing is lost. But it may have written rows already. Each leaves a receipt, which outlasts its
flow only if the mark is taken back.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from hashlib import blake2b
from typing import Any

from orjson import OPT_PASSTHROUGH_DATETIME, dumps, loads

from scraper.formats.layout import Layout
from scraper.runtime.flow import Undo
from scraper.runtime.marks import RECEIPTS, Marks, Memory
from scraper.store.interface import EVERY_ROUND, Store
from scraper.values.clock import now

# A passage that was taken back: the digest of its value, and how many of each row it wrote.
Kept = tuple[str, dict[str, int]]


class Receipts:
    """For each passage and row: how many such rows there were before, and how many came since."""

    def __init__(self, memory: Memory, run_token: str) -> None:
        self._memory, self._run_token = memory, run_token
        self._began = now()

    def write(
        self,
        undo: Undo,
        path: str,
        layout: Layout,
        rows: list[Any],
        add: Callable[[list[Any]], None],
    ) -> None:
        """Have `add` take the rows that the output has not had from behind the same mark."""
        marks = self._current()
        # A file that each run replaces has none of an earlier run's rows.
        output = str(path), layout.table, layout.append or layout.traits.tables or self._run_token
        new = []
        counts: dict[str, list[int]] = {}
        for row in rows:
            key = f"{undo.passage} {_digest([undo.value, output, row], self._unless_now)}"
            count = counts.setdefault(key, loads(marks.get(key) or "[0,0]"))
            count[1] += 1
            if count[1] > count[0]:
                new.append(row)
        add(new)
        for key, (before, since) in counts.items():
            marks.set(key, f"[{before},{since}]")

    def keep(self, undos: list[Undo], store: Store) -> None:
        """For the marks that are being taken back, newest first."""
        by_passage: defaultdict[int, dict[str, int]] = defaultdict(dict)
        for key, counts in store.marks_in(0, RECEIPTS).items() if undos else ():
            passage, row = key.split()
            by_passage[int(passage)][row] = max(loads(counts))
        by_mark: defaultdict[str, list[Kept]] = defaultdict(list)
        for undo in reversed(undos):
            by_mark[_digest(undo[:2])].append((_digest(undo.value), by_passage[undo.passage]))
        for mark, passages in by_mark.items():
            if any(rows for _, rows in passages):
                self._set_kept(mark, passages + self._kept(mark))

    def take_up(self, undo: Undo) -> None:
        """Kept receipts count only while flows pass with the same values, in the same order."""
        kept = self._kept(mark := _digest(undo[:2]))
        for place, (value, rows) in enumerate(kept):
            if value == _digest(undo.value):
                for row, count in rows.items():
                    self._current().set(f"{undo.passage} {row}", f"[{count},0]")
                return self._set_kept(mark, kept[place + 1 :])
        return self._set_kept(mark, []) if kept else None

    def _kept(self, mark: str) -> list[Kept]:
        return list(loads(self._lasting().get(mark) or "[]"))

    def _set_kept(self, mark: str, passages: list[Kept]) -> None:
        self._lasting().set(mark, dumps(passages).decode() if passages else None)

    def _current(self) -> Marks:
        return self._memory.numbered(0, RECEIPTS)

    def _lasting(self) -> Marks:
        return self._memory.numbered(EVERY_ROUND, RECEIPTS)

    def _unless_now(self, time: datetime) -> str | None:
        """A row is the same row though it says when it was made."""
        return None if self._began <= time <= now() else time.isoformat()


def _digest(data: Any, of_time: Callable[[Any], Any] | None = None) -> str:
    return blake2b(dumps(data, of_time, OPT_PASSTHROUGH_DATETIME), digest_size=12).hexdigest()
