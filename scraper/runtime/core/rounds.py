"""Rounds: counting the flows of each, and clearing up after one when the next begins."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from scraper.runtime.core.flow import Flow
from scraper.runtime.report import FailureRecord
from scraper.runtime.verdicts import held_back
from scraper.store.interface import MAIN_ROUND_BITS, MAIN_ROUND_MASK, main_round
from scraper.typing.forms import Cursor
from scraper.typing.places import Place

if TYPE_CHECKING:
    from scraper.runtime.run import Run

OnEnd = Callable[[FailureRecord | None], None]


class Rounds:
    def __init__(self, run: Run, last: int) -> None:
        self.last = last
        self._run = run
        # Children are not counted: a parent outlives them.
        self._flows: Counter[int] = Counter()
        self._readers: dict[int, Flow] = {}
        self._settled: set[int] = set()
        self._watched: dict[int, tuple[OnEnd, FailureRecord | None]] = {}

    def enter(self, round: int, flows: int = 1) -> None:
        if round > MAIN_ROUND_MASK and round not in self._flows:
            self._flows[main_round(round)] += 1
        self._flows[round] += flows

    def leave(self, round: int) -> None:
        self._flows[round] -= 1
        if self._flows[round]:
            return
        del self._flows[round]
        if round > MAIN_ROUND_MASK:
            self._end_event(round)
        elif reader := self._readers.pop(round, None):
            self._run.scheduler.wake(reader)

    def new_event(self, round: int, on_end: OnEnd | None = None) -> int:
        """A round for one event, inside another. `on_end` is told its first failure, if any."""
        count: int = self._run.journal.reserve_ids(1) % (2 ** (63 - MAIN_ROUND_BITS) - 1) + 1
        event = count << MAIN_ROUND_BITS | main_round(round)
        if on_end:
            self._watched[event] = on_end, None
        return event

    def note_failure(self, round: int, failure: FailureRecord) -> None:
        if watch := self._watched.get(round):
            self._watched[round] = watch[0], watch[1] or failure

    def _end_event(self, round: int) -> None:
        journal = self._run.journal
        # A failed flow may be retried, and then needs to know what its event had sent.
        if round not in journal.failed_by_round and self._run.keyed.forget_round(round):
            journal.next.forgotten_events.append(round)
        if watch := self._watched.pop(round, None):
            watch[0](watch[1])
        self.leave(main_round(round))

    def reopen(self, round: int) -> None:
        """Call this before starting a flow in a round that may have ended."""
        self._settled.discard(round)

    def must_wait(self, reader: Flow, cursor: Cursor, first: Place) -> bool:
        """Whether a source's last round is still to end and be stored. If so, it will be woken."""
        round = cursor.round
        if round is None or round in self._settled:
            return False
        if self._flows[round]:
            self._readers[round] = reader
        else:
            # Already, so that it shows if the round is reopened while it is being stored.
            self._settled.add(round)
            self._run.scheduler.wait(reader, reader.op, self._conclude(round, first), reader.op)
        return True

    async def _conclude(self, round: int, first: Place) -> None:
        run, journal = self._run, self._run.journal
        if run.config.is_trial and not journal.failed_by_round:
            return
        await journal.publish()
        failed = sum(n for each, n in journal.failed_by_round.items() if main_round(each) == round)
        replace = run.verdicts.end_round(round, first, failed, run.outputs)
        for trouble in run.record.troubles if not run.config.is_trial else ():
            run.log(f"This round is troubled: {trouble}")
        if replace:
            await journal.checkpoint(then=replace)
            await journal.checkpoint()
            for path in held_back(run.outputs, is_finished=bool(failed or run.record.troubles)):
                run.log(f"{path} still has the rows of an earlier run, until a round goes well")

    def begin(self, cursor: Cursor, first: Place) -> int:
        """A new round, in place of the cursor's last."""
        self.last = self.last % MAIN_ROUND_MASK + 1
        if cursor.round is not None:
            self._settled.remove(cursor.round)
            self._run.journal.replace_round(cursor.round, self.last)
            self._run.windows.replace_round(cursor.round, self.last)
        self._run.verdicts.begin_round(self.last, cursor.round, self._run.outputs)
        cursor.round = self.last
        self._run.counts["rounds"] += 1
        self._run.observer.ticked()
        self._run.windows.open_round(self.last, [first])
        return self.last
