"""Checkpoints: several times a second, all that has changed goes into one transaction.

A checkpoint is taken between two slices of the scheduler, when every flow's save point lies just
after its last effect. So the effects that it holds are exactly those that no flow will repeat.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import trio
from orjson import dumps

from scraper.runtime.core.flow import Flow
from scraper.runtime.durability.codec import FlowCodec
from scraper.runtime.durability.schemas import MapCoder
from scraper.runtime.report import FailureRecord
from scraper.store.interface import Checkpoint, Damaged, FlowRow, Store, main_round

if TYPE_CHECKING:
    from scraper.runtime.run import Run

CHECKPOINT_SECONDS = 0.2
MAX_BUFFERED_BYTES = 8_000_000
MAX_UNSTORED_FAILURES = 5_000


class Journal:
    def __init__(self, run: Run, store: Store, codec: FlowCodec, last_id: int) -> None:
        self.store = store
        self.codec = codec
        self.last_id = last_id
        self.next = Checkpoint()
        self.failed_by_round: Counter[int] = Counter()
        self._run = run
        self._failed: list[tuple[Flow, FailureRecord]] = []
        self._one_at_a_time = trio.Lock()
        self._has_work = trio.Event()
        self._begun = 0
        self._error: Exception | None = None

    def reserve_ids(self, count: int) -> int:
        self.last_id += count
        return self.last_id - count + 1

    def restore(self, row: FlowRow) -> Flow:
        try:
            return self.codec.restore(row)
        except (ValueError, LookupError, TypeError) as error:
            raise Damaged(f"in {self._run.folder}", f"flow {row.id} cannot be read") from error

    def forget(self, flow: Flow) -> None:
        if flow.id:
            self.next.ended.append(flow.id)

    def forget_results(self, flow: Flow) -> None:
        if flow.id:
            self.next.joined.append(flow.id)

    def replace_round(self, last: int, new: int) -> None:
        """Drop a round that is over and stored. Its flows behind lasting marks move on."""
        failed = [each for each in self.failed_by_round if main_round(each) == last]
        for each in {last, *failed}:
            self._run.counts["failed_earlier"] += self.failed_by_round.pop(each, 0)
            self._run.keyed.forget_round(each)
        self.next.forgotten_rounds.append(last)
        if failed:
            self._run.counts["failed_earlier"] -= self.carry(last, new)

    def carry(self, from_round: int | None, to_round: int) -> int:
        """Gives the number of flows that are given up, and so still count as failed."""
        rows = self._run.carrier.carry(from_round, to_round)
        self.next.carried += rows
        if from_round is None:
            self.codec.keep_only({row.schema_id for row in rows})
        queued = [row for row in rows if row.queue and not row.failure]
        self._run.frontier.requeue(queued)
        self._run.counts["carried"] += len(queued)
        self.failed_by_round.update(given_up := [row.round for row in rows if row.failure])
        return len(given_up)

    def keep_failure(self, flow: Flow, failure: FailureRecord) -> None:
        self._failed.append((flow, failure))
        self.count_failure(flow.lineage.round, failure)

    def count_failure(self, round: int, failure: FailureRecord) -> None:
        self.failed_by_round[round] += 1
        self._run.rounds.note_failure(round, failure)
        self._run.observer.failed(failure)

    def keep_result(self, flow: Flow) -> None:
        coder = MapCoder.at(flow.op.place, whole=True)
        self._run.result = {key: value for key, value in flow.map.items() if key[0] != "("}
        self.next.named["facts", "result"] = dumps([coder.to_data(), coder.encode(flow.map)])

    def notice_work(self) -> None:
        self._has_work.set()

    async def tick(self) -> None:
        while True:
            await self._has_work.wait()
            await trio.sleep(CHECKPOINT_SECONDS)
            await self.checkpoint()

    async def keep_up(self) -> None:
        """Let other tasks run, and hold the flows back if the disk or a pipe is falling behind."""
        is_behind = self._run.outputs.buffered > MAX_BUFFERED_BYTES
        if is_behind or len(self._failed) > MAX_UNSTORED_FAILURES:
            await self.checkpoint()
        else:
            await trio.lowlevel.checkpoint()

    async def publish(self) -> None:
        """Store all there is, and bring the outputs into their finished form."""
        await self.checkpoint(then=self._run.outputs.publish)
        await self.checkpoint()

    async def checkpoint(self, then: Callable[[], None] | None = None) -> None:
        """Make all that has happened so far durable. Callers that wait together share one."""

        def complete() -> None:
            self.store.commit()
            self._run.outputs.apply()
            if then:
                then()

        begun_before = self._begun
        async with self._one_at_a_time:
            # What a failed checkpoint held is gone from memory, so none may follow it.
            if self._error:
                raise self._error
            if self._begun > begun_before and not then:
                return None
            self._begun += 1
            self._has_work = trio.Event() if self._has_work.is_set() else self._has_work
            try:
                self.store.stage(self._cut())
                self._run.observer.committing()
                if self._run.config.is_trial:
                    return complete()  # A virtual clock would take the wait for idleness.
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(complete)
                return self._run.observer.committed()
            except Exception as error:
                self._error = error
                raise

    def _cut(self) -> Checkpoint:
        run, checkpoint = self._run, self.next
        self.next = Checkpoint()
        rows: list[FlowRow] = []
        live = [flow for flow in run.scheduler.live if not flow.lineage.subflow]
        for flow in live:
            self._give_id(flow)
        for flow in live:
            if flow.stored is not flow.saved:
                flow.stored = flow.saved
                rows.append(self.codec.row(flow))
            self._add_progress(flow, checkpoint)
        for flow, failure in self._failed:
            self._add_family(flow, failure.to_json(), rows, checkpoint)
        self._failed = []
        checkpoint.flows.append(rows)
        if live:  # There are none yet at the first checkpoint of a resume, which needs the last.
            checkpoint.named["facts", "stacks"] = dumps(run.scheduler.stacks())
        run.frontier.add_to(checkpoint)
        run.keyed.add_to(checkpoint)
        run.windows.add_to(checkpoint)
        checkpoint.schemas, self.codec.unstored = self.codec.unstored, []
        checkpoint.outputs = run.outputs.cut()
        run.add_to(checkpoint)
        return checkpoint

    def family(
        self, flow: Flow, failure: bytes
    ) -> tuple[list[FlowRow], list[tuple[int, int, bytes]]]:
        """The rows of a failed flow and its children, and the results that they have gathered."""
        rows: list[FlowRow] = []
        self._add_family(flow, failure, rows, scratch := Checkpoint())
        return rows, scratch.results

    def _give_id(self, flow: Flow) -> None:
        flow.id = flow.id or self.reserve_ids(1)

    def _add_progress(self, flow: Flow, checkpoint: Checkpoint) -> None:
        if join := flow.join:
            if (cursor := self.codec.cursor(join)) != join.stored_cursor:
                join.stored_cursor = cursor
                checkpoint.cursors.append((cursor, flow.id))
            checkpoint.results += self.codec.results(join, join.unstored_slots)
            join.unstored_slots = []

    def _add_family(
        self, flow: Flow, failure: bytes | None, rows: list[FlowRow], checkpoint: Checkpoint
    ) -> None:
        self._give_id(flow)
        rows.append(self.codec.row(flow, failure))
        self._add_progress(flow, checkpoint)
        for child in flow.join.children if flow.join else ():
            self._add_family(child, None, rows, checkpoint)
