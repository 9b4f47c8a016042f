"""Counting the flows and the failures of each round, so as to know when it is over.

A run is round 0. Each tick of `every` begins another, and an event such as a served request has a
round of its own inside one of those.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from scraper.runtime.context import OnEventEnd
from scraper.runtime.core.flow import Flow, Ids
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.report import FailureRecord
from scraper.store.interface import MAIN_ROUND_BITS, MAIN_ROUND_MASK, main_round


class Rounds:
    def __init__(self, ready: ReadyQueue, ids: Ids, forget_event: Callable[[int], None]) -> None:
        self.failed: Counter[int] = Counter()
        self._ready, self._ids, self._forget_event = ready, ids, forget_event
        # Children are not counted: a parent outlives them.
        self._flows: Counter[int] = Counter()
        self._waiting: dict[int, Flow] = {}
        self._concluded: set[int] = set()
        self._watched: dict[int, tuple[OnEventEnd, FailureRecord | None]] = {}

    def launch(self, flow: Flow) -> None:
        """Count a new flow in its round, and run it when its turn comes."""
        self.enter(flow.lineage.round)
        self._ready.wake(flow)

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
        elif waiting := self._waiting.pop(round, None):
            self._ready.wake(waiting)

    def new_event(self, round: int, on_end: OnEventEnd | None = None) -> int:
        count: int = self._ids.reserve() % (2 ** (63 - MAIN_ROUND_BITS) - 1) + 1
        event = count << MAIN_ROUND_BITS | main_round(round)
        if on_end:
            self._watched[event] = on_end, None
        return event

    def _end_event(self, round: int) -> None:
        # A failed flow may be retried, and then needs to know what its event had sent.
        if round not in self.failed:
            self._forget_event(round)
        if watch := self._watched.pop(round, None):
            watch[0](watch[1])
        self.leave(main_round(round))

    def note_failure(self, round: int, failure: FailureRecord) -> None:
        self.failed[round] += 1
        if watch := self._watched.get(round):
            self._watched[round] = watch[0], watch[1] or failure

    def failed_within(self, round: int) -> dict[int, int]:
        """The failures of a main round and of its events, by round."""
        return {each: n for each, n in self.failed.items() if main_round(each) == round}

    def wake_at_end(self, round: int, flow: Flow) -> bool:
        """Have a flow woken when a round has no flows left. False if it has none now."""
        if self._flows[round]:
            self._waiting[round] = flow
        return bool(self._flows[round])

    def conclude(self, round: int) -> bool:
        """Note that a round is being wound up. False if it has been already."""
        is_new = round not in self._concluded
        self._concluded.add(round)
        return is_new

    def reopen(self, round: int) -> None:
        """Call this before starting a flow in a round that may have been wound up."""
        self._concluded.discard(round)

    def forget(self, round: int) -> None:
        self._concluded.discard(round)
        self.failed.pop(round, None)
