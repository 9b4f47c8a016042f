"""The coordinator's side: assigning flows, and taking in what workers report of them."""

from __future__ import annotations

import math
import os
import socket
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import trio
from orjson import Fragment, dumps

from scraper.runtime.cluster.bundle import bundle_of
from scraper.runtime.cluster.launcher import Launcher
from scraper.runtime.cluster.member import Member
from scraper.runtime.cluster.portability import assignable_places
from scraper.runtime.cluster.replay import Replay
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import PARKED, Flow, Op
from scraper.runtime.core.linker import Action
from scraper.runtime.counts import counts_from_data
from scraper.runtime.durability.codec import host_of
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.durability.shared_values import Encoded, SharedValues, as_encoded
from scraper.runtime.report import WorkerStatus
from scraper.runtime.resume import RunRecord
from scraper.store.coordination import CoordinationTables
from scraper.values.failures import StorageError

BATCH_FLOWS = 32
# Workers hold as many of a host's flows as all processes got through in this long, and a few more.
# That keeps a fast host's pipeline full, and leaves a slow host's flows for any process to take.
PIPELINE_SECONDS = 0.2
FEW = 8


@dataclass(slots=True)
class _Assignment:
    flow: Flow
    host: str
    values: Encoded  # the shared values that the flow names
    batch: int = 0


class Coordinator(Member):
    def __init__(
        self,
        engine: Engine,
        record: RunRecord,
        frontier: Frontier,
        journal: Journal,
        schemas: Schemas,
        shared: SharedValues,
    ) -> None:
        super().__init__(engine, record.token, shared)
        self._run, self._config, self._frontier = engine, engine.config, frontier
        self._ready, self._scheduler = engine.ready, engine.scheduler
        self._replay = partial(Replay, engine, self.packing, journal, schemas)
        self._places = assignable_places(engine.program)
        is_metered = engine.observer.is_metered
        self._bundle = bundle_of(
            engine.program, record.args, record.token, is_metered, engine.config.memory
        )
        self._assignments: dict[int, _Assignment] = {}
        self._unposted: list[list[Any]] = []
        self._batches: dict[int, set[int]] = {}
        self._posted_values: set[str] = set()
        self._owners: dict[int, str | None] = {}
        self._keys = count(1)
        self._assigned: Counter[str] = Counter()
        self._recent: Counter[str] = Counter()
        self._this_turn: Counter[str] = Counter()  # by host, the flows that were kept or came back
        self._turns: deque[tuple[float, Counter[str]]] = deque()
        self._done: Counter[str] = Counter()
        self._reserve = 0  # how many of a host's flows the workers may hold in any case

    def wrap(self, op: Op, action: Action) -> Action:
        """Where a flow can be assigned to a worker, choose between that and running it here."""
        if op.place not in self._places:
            return action
        run_here = action.step

        def step(flow: Flow) -> Any:
            if flow.is_first or flow.was_lost or flow.remainder or flow.lineage.is_subflow:
                return run_here(flow)
            host, own = host_of(flow.map), len(self._ready.live) - len(self._assignments)
            most = self._reserve and self._reserve + self._recent[host]
            # A worker adds a tenth of a second, which a chain of pages would pay at every link.
            is_chain = self._assigned[host] and flow.limiter and flow.limiter.live == 1
            if own <= FEW or is_chain or self._assigned[host] >= most:
                self._this_turn[host] += 1
                return run_here(flow)
            key = next(self._keys)
            used: Encoded = {}
            packed = self.packing.pack(op.place, flow.map, flow.lineage, used)
            self._assignments[key] = _Assignment(flow, host, used)
            self._assigned[host] += 1
            self._unposted.append([key, packed, flow.claims, [*used]])
            self._scheduler.suspend(flow, op)
            self.hurry()
            return PARKED

        return Action(step)

    async def work(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        config = self._config
        notice = "run", os.urandom(8).hex(), self._bundle
        async with Launcher(config).launching() as launcher:
            while True:
                try:
                    tables = await trio.to_thread.run_sync(
                        lambda: config.state.for_coordination(as_coordinator=True)
                    )
                    with closing(tables):
                        await trio.to_thread.run_sync(tables.join, config.state.name, [notice])
                        launcher.begin()
                        task_status.started()
                        task_status = trio.TASK_STATUS_IGNORED
                        await self._take_turns(tables)
                except StorageError:
                    if task_status is not trio.TASK_STATUS_IGNORED:
                        raise
                # Whatever the tables have lost is not needed, since all flows are taken back.
                self.give_up_shares()
                self.members, self._reserve, self._unposted, self._batches = {}, 0, [], {}
                self._take_back(list(self._assignments))
                await launcher.dismiss()
                notice = "run", os.urandom(8).hex(), notice[2]
                await trio.sleep(0.2)

    async def _take_turns(self, tables: CoordinationTables) -> None:
        jar_is_posted, self._posted_values = False, set()
        try:
            while True:
                jar_has_changed = bool(self.jar and (self.jar.changes() or not jar_is_posted))
                await self._take_turn(
                    tables, self.to_json(self.jar.whole()) if self.jar and jar_has_changed else None
                )
                jar_is_posted = True
                await self.rest(is_busy=bool(self._assignments or self._frontier.waiting))
        finally:
            with suppress(StorageError):
                tables.leave()

    async def _take_turn(self, tables: CoordinationTables, jar: bytes | None) -> None:
        new = self._make_batches()
        spent = [id for id, keys in self._batches.items() if not keys or not self._reserve]
        changed_values = self._change_values()
        hosts = (news := self.news_of_hosts()) and self.to_json(news)

        def exchange() -> list[tuple[str, bytes]]:
            if jar:
                tables.post_notice("cookies", os.urandom(8).hex(), jar)
            if hosts:
                tables.post_notice("hosts", os.urandom(8).hex(), hosts)
            tables.change_values(*changed_values)
            tables.post_batches(new)
            tables.remove_batches(spent)
            self._owners = tables.owners()
            return tables.take_reports()

        reports = await self.take_turn(tables, exchange)
        self._reserve = FEW * self.workers
        for worker, report in reports:
            self._take_report(worker, self.from_json(report))
        for lost in self._batches.keys() - self._owners.keys():
            self._take_back(self._batches.pop(lost))
        self._note_pace()

    def _change_values(self) -> tuple[dict[str, bytes], set[str]]:
        """The shared values to post, and the names of those that no assigned flow needs."""
        needed = {n: d for each in self._assignments.values() for n, d in each.values.items()}
        posted, self._posted_values = self._posted_values, set(needed)
        new = {n: self.to_json(Fragment(get())) for n, get in needed.items() if n not in posted}
        return new, posted - needed.keys()

    def _make_batches(self) -> dict[int, bytes]:
        tasks, self._unposted = self._unposted, []
        size = min(BATCH_FLOWS, math.ceil(len(tasks) / max(1, self.workers))) or 1
        batches = {}
        for start in range(0, len(tasks), size):
            id, part = next(self._keys), tasks[start : start + size]
            batches[id], self._batches[id] = self.to_json(part), {task[0] for task in part}
            for key in self._batches[id]:
                self._assignments[key].batch = id
        return batches

    def _take_report(self, worker: str, report: dict[str, Any]) -> None:
        self._run.counts.update(counts_from_data(report["counts"]))
        if self.jar:
            self.jar.take_changes(report["cookies"])
        self.take_news_of_hosts(report["hosts"])
        for message in report["logs"]:
            self._run.log(message)
        for key in report["postponed"]:
            if assignment := self._assignments.get(key):
                self._batches[assignment.batch].remove(key)
                self._take_back([key])
        for key, effects, values in report["tasks"]:
            # An assignment is settled once, whoever else may yet report on it.
            if assignment := self._settle(key):
                self._batches[assignment.batch].remove(key)
                self._done[worker] += 1
                self._this_turn[assignment.host] += 1
                given = assignment.values | as_encoded((n, dumps(d)) for n, d in values.items())
                self._scheduler.resume(assignment.flow, self._replay(given).step_for(effects))

    def _take_back(self, keys: Iterable[int]) -> None:
        for assignment in filter(None, map(self._settle, keys)):
            # It may be what killed its worker, and only the coordinator can find that out.
            assignment.flow.was_lost = True
            self._scheduler.resume(assignment.flow, assignment.flow.op.step)

    def _settle(self, key: int) -> _Assignment | None:
        if assignment := self._assignments.pop(key, None):
            self._assigned[assignment.host] -= 1
            if not self._assigned[assignment.host]:
                del self._assigned[assignment.host]
        return assignment

    def _note_pace(self) -> None:
        now = trio.current_time()
        self._turns.append((now, self._this_turn))
        self._recent += self._this_turn
        self._this_turn = Counter()
        while self._turns[0][0] < now - PIPELINE_SECONDS * self.slowdown:
            self._recent -= self._turns.popleft()[1]

    def statuses(self) -> list[WorkerStatus]:
        held: Counter[str | None] = Counter()
        for batch, keys in self._batches.items():
            held[self._owners.get(batch)] += len(keys)
        own_name = f"{socket.gethostname()}:{os.getpid()} (coordinator)"
        own_flows = len(self._ready.live) - held.total() + held[None]
        return [
            WorkerStatus(
                own_name if is_coordinator else name,
                own_flows if is_coordinator else held[id],
                self._done[id],
                {s.host: s.seats for s in self.shares if s.worker == id and s.seats},
            )
            for id, (name, is_coordinator) in sorted(
                self.members.items(), key=lambda m: not m[1][1]
            )
        ]
