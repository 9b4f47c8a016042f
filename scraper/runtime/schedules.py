"""From one round of `every` to the next, and from one run to the next."""

from __future__ import annotations

import trio

from scraper.runtime.conclusions import Conclusions
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow
from scraper.runtime.durability.carrying import Carrier
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.keyed_state import KeyedStates
from scraper.runtime.verdicts import Verdicts
from scraper.runtime.windows.graph import OperatorGraph
from scraper.store.interface import MAIN_ROUND_MASK, FlowRow
from scraper.typing.places import Place
from scraper.typing.plans import Cursor

CARRIED_HEAD_START = 60.0  # seconds


class RoundSchedules:
    """The `Schedules` of a run."""

    def __init__(
        self,
        engine: Engine,
        journal: Journal,
        frontier: Frontier,
        keyed: KeyedStates,
        carrier: Carrier,
        windows: OperatorGraph,
        verdicts: Verdicts,
        conclusions: Conclusions,
        last_round: int,
    ) -> None:
        self.last_round = last_round
        self._run, self._counts, self._conclusions = engine, engine.counts, conclusions
        self._ready, self._rounds, self._scheduler = engine.ready, engine.rounds, engine.scheduler
        self._journal, self._frontier, self._keyed = journal, frontier, keyed
        self._carrier, self._windows, self._verdicts = carrier, windows, verdicts

    def must_wait(self, reader: Flow, cursor: Cursor, first: Place) -> bool:
        if (round := cursor.round) is None:
            return False
        if self._rounds.wake_at_end(round, reader):
            return True
        if is_new := self._rounds.conclude(round):
            self._scheduler.wait(reader, reader.op, self._conclude(round, first), reader.op)
        return is_new

    async def _conclude(self, round: int, first: Place) -> None:
        if await self._conclusions.end_round(round, first):
            self._rounds.reopen(round)

    def begin_round(self, cursor: Cursor, first: Place) -> int:
        last = cursor.round
        new = cursor.round = self.last_round = self.last_round % MAIN_ROUND_MASK + 1
        if last is not None:
            self._drop(last, new)
        self._verdicts.begin_round(new, last, first)
        self._counts["rounds"] += 1
        self._run.observer.round_began(new, first.node.graph.name)
        self._windows.open_round(new, [first])
        return new

    def _drop(self, last: int, new: int) -> None:
        failed = self._rounds.failed_within(last)
        for each in {last, *failed}:
            self._rounds.forget(each)
            self._keyed.forget_round(each)
        self._journal.next.forgotten_rounds.append(last)
        self._conclusions.forget(last)
        self._windows.replace_round(last, new)
        if failed:
            still_failed = sum(bool(row.failure) for row in self.carry(last, new))
            self._counts["failed_earlier"] += sum(failed.values()) - still_failed

    def carry(self, from_round: int | None, to_round: int) -> list[FlowRow]:
        rows = self._carrier.carry(from_round, to_round)
        self._journal.next.carried += rows
        self._frontier.requeue(queued := [row for row in rows if row.queue and not row.failure])
        self._counts["carried"] += len(queued)
        self._rounds.failed.update(row.round for row in rows if row.failure)
        return rows

    def start(self, flow: Flow) -> None:
        """Carried flows go first, so that an old alert does not come after a newer one."""

        async def wait_for_carried() -> None:
            with trio.move_on_after(CARRIED_HEAD_START):
                await trio.lowlevel.checkpoint()
                while self._frontier.has_carried_flows():
                    await flow.pause(0.01)

        if self._frontier.has_carried_flows():
            self._scheduler.wait(flow, flow.op, wait_for_carried(), flow.op)
        else:
            self._ready.wake(flow)
