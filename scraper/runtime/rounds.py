"""Rounds: counting the flows of each, and clearing up after one when the next begins."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from scraper.runtime.flow import Flow
from scraper.typing.forms import Cursor

if TYPE_CHECKING:
    from scraper.runtime.run import Run


class Rounds:
    def __init__(self, run: Run, last: int) -> None:
        self.last = last
        self._run = run
        # Children are not counted: a parent outlives them.
        self._flows: Counter[int] = Counter()
        self._readers: dict[int, Flow] = {}
        self._settled: set[int] = set()

    def enter(self, round: int, flows: int = 1) -> None:
        self._flows[round] += flows

    def leave(self, round: int) -> None:
        self._flows[round] -= 1
        if not self._flows[round]:
            del self._flows[round]
            if reader := self._readers.pop(round, None):
                self._run.scheduler.wake(reader)

    def must_wait(self, reader: Flow, cursor: Cursor) -> bool:
        """Whether a source's last round is still to end and be stored. If so, it will be woken."""
        round = cursor.round
        if round is None or round in self._settled:
            return False
        if self._flows[round]:
            self._readers[round] = reader
        else:
            self._run.scheduler.wait(reader, reader.op, self._settle(round), reader.op)
        return True

    async def _settle(self, round: int) -> None:
        await self._run.journal.publish()
        self._settled.add(round)

    def begin(self, cursor: Cursor) -> int:
        """A new round with one flow in it, in place of the cursor's last."""
        if cursor.round is not None:
            self._settled.remove(cursor.round)
            self._run.journal.forget_round(cursor.round)
        cursor.round = self.last = self.last + 1
        self._run.counts["rounds"] += 1
        self.enter(self.last)
        return self.last
