"""The lead's side: lending flows, and taking in what workers report of them."""

from __future__ import annotations

import math
import os
import socket
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

import trio

from scraper.runtime.cluster.bundle import bundle_of
from scraper.runtime.cluster.launcher import Hiring
from scraper.runtime.cluster.member import Member
from scraper.runtime.cluster.portability import lending_places
from scraper.runtime.cluster.replay import Effects
from scraper.runtime.core.flow import PARKED, Flow, Op, OpStep
from scraper.runtime.durability.frontier import lane_of
from scraper.runtime.report import WorkerStatus
from scraper.store.coordination import Board
from scraper.values.failures import StorageError

if TYPE_CHECKING:
    from scraper.runtime.run import Run

PARCEL_FLOWS = 32
# Workers hold as many of a host's flows as the crew got through in this long, and a few more. That
# keeps a fast host's pipeline full, and leaves a slow host's flows where any process can get them.
PIPELINE_SECONDS = 0.2
FEW = 8


@dataclass(slots=True)
class _Loan:
    flow: Flow
    lane: str
    parcel: int = 0


class Lead(Member):
    def __init__(self, run: Run) -> None:
        super().__init__(run, run.record.token)
        self._effects = Effects(run, self.packing)
        self._loans: dict[int, _Loan] = {}
        self._unposted: list[list[Any]] = []
        self._parcels: dict[int, set[int]] = {}
        self._owners: dict[int, str | None] = {}
        self._keys = count(1)
        self._lent: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()
        self._this_turn: Counter[str] = Counter()  # by lane, the flows that were kept or came back
        self._turns: deque[tuple[float, Counter[str]]] = deque()
        self._done: Counter[str] = Counter()
        self._reserve = 0
        for place in lending_places(run.program):
            op = run.ops[place]
            op.step, op.is_plain = self._lending(op, op.step), False

    def _lending(self, op: Op, at_home: OpStep) -> OpStep:
        def step(flow: Flow) -> Any:
            if flow.is_first or flow.was_lost or flow.lineage.errand:
                return at_home(flow)
            lane, own = lane_of(flow.map), len(self.run.scheduler.live) - len(self._loans)
            most = self._reserve and self._reserve + self._recent[lane]
            # A loan takes a tenth of a second, which a chain of pages would pay at every link.
            is_chain = self._lent[lane] and flow.allowance and flow.allowance.live == 1
            if own <= FEW or is_chain or self._lent[lane] >= most:
                self._this_turn[lane] += 1
                return at_home(flow)
            key = next(self._keys)
            self._loans[key] = _Loan(flow, lane)
            self._lent[lane] += 1
            self._unposted.append([key, self.packing.pack(op, flow.map, flow.lineage), flow.claims])
            self.run.scheduler.suspend(flow, op)
            self.hurry()
            return PARKED

        return step

    async def work(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        orders = self.run.orders
        notice = "run", os.urandom(8).hex(), bundle_of(self.run)
        async with Hiring(self.run).hired() as hiring:
            while True:
                try:
                    board = await trio.to_thread.run_sync(lambda: orders.state.board(as_lead=True))
                    with closing(board):
                        await trio.to_thread.run_sync(board.join, orders.state.name, [notice])
                        hiring.begin()
                        task_status.started()
                        task_status = trio.TASK_STATUS_IGNORED
                        await self._take_turns(board)
                except StorageError:
                    if task_status is not trio.TASK_STATUS_IGNORED:
                        raise
                # Whatever the board has lost, nothing on it is needed: every loan is called in.
                self.give_up_shares()
                self.members, self._reserve, self._unposted, self._parcels = {}, 0, [], {}
                self._call_in(list(self._loans))
                await hiring.dismiss()
                notice = "run", os.urandom(8).hex(), notice[2]
                await trio.sleep(0.2)

    async def _take_turns(self, board: Board) -> None:
        jar_is_posted = False
        try:
            while True:
                jar_has_changed = bool(self.jar and (self.jar.changes() or not jar_is_posted))
                await self._take_turn(
                    board, self.to_json(self.jar.whole()) if self.jar and jar_has_changed else None
                )
                jar_is_posted = True
                await self.rest(is_busy=bool(self._loans or self.run.backlog.waiting))
        finally:
            with suppress(StorageError):
                board.leave()

    async def _take_turn(self, board: Board, jar: bytes | None) -> None:
        new = self._make_parcels()
        spent = [id for id, keys in self._parcels.items() if not keys or not self._reserve]

        def business() -> list[tuple[str, bytes]]:
            if jar:
                board.post_notice("cookies", os.urandom(8).hex(), jar)
            board.post_parcels(new)
            board.remove_parcels(spent)
            self._owners = board.owners()
            return board.take_reports()

        reports = await self.take_turn(board, business)
        self._reserve = FEW * self.workers
        for worker, report in reports:
            self._take_report(worker, self.from_json(report))
        for lost in self._parcels.keys() - self._owners.keys():
            self._call_in(self._parcels.pop(lost))
        self._note_pace()

    def _make_parcels(self) -> dict[int, bytes]:
        tasks, self._unposted = self._unposted, []
        size = min(PARCEL_FLOWS, math.ceil(len(tasks) / max(1, self.workers))) or 1
        parcels = {}
        for start in range(0, len(tasks), size):
            id, part = next(self._keys), tasks[start : start + size]
            parcels[id], self._parcels[id] = self.to_json(part), {task[0] for task in part}
            for key in self._parcels[id]:
                self._loans[key].parcel = id
        return parcels

    def _take_report(self, worker: str, report: dict[str, Any]) -> None:
        self.run.counts.update(report["counts"])
        if self.jar:
            self.jar.take_changes(report["cookies"])
        for message in report["logs"]:
            self.run.log(message)
        for key, effects in report["tasks"]:
            # A loan is settled once, whoever else may yet report on it.
            if loan := self._settle(key):
                self._parcels[loan.parcel].remove(key)
                self._done[worker] += 1
                self._this_turn[loan.lane] += 1
                self.run.scheduler.resume(loan.flow, self._effects.step_for(effects))

    def _call_in(self, keys: Iterable[int]) -> None:
        for loan in filter(None, map(self._settle, keys)):
            # It may be what killed its worker, and only the lead can find that out.
            loan.flow.was_lost = True
            self.run.scheduler.resume(loan.flow, loan.flow.op.step)

    def _settle(self, key: int) -> _Loan | None:
        if loan := self._loans.pop(key, None):
            self._lent[loan.lane] -= 1
            if not self._lent[loan.lane]:
                del self._lent[loan.lane]
        return loan

    def _note_pace(self) -> None:
        now = trio.current_time()
        self._turns.append((now, self._this_turn))
        self._recent += self._this_turn
        self._this_turn = Counter()
        while self._turns[0][0] < now - PIPELINE_SECONDS * self.slowdown:
            self._recent -= self._turns.popleft()[1]

    def statuses(self) -> list[WorkerStatus]:
        held: Counter[str | None] = Counter()
        for parcel, keys in self._parcels.items():
            held[self._owners.get(parcel)] += len(keys)
        own_name = f"{socket.gethostname()}:{os.getpid()} (lead)"
        own_flows = len(self.run.scheduler.live) - held.total() + held[None]
        return [
            WorkerStatus(
                own_name if is_lead else name,
                own_flows if is_lead else held[id],
                self._done[id],
                {s.host: s.seats for s in self.shares if s.worker == id and s.seats},
            )
            for id, (name, is_lead) in sorted(self.members.items(), key=lambda m: not m[1][1])
        ]
