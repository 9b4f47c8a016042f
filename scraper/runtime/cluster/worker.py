"""A worker's side: taking batches of flows, and reporting on each flow when it is done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

import trio

from scraper.runtime.cluster.bundle import Bundle
from scraper.runtime.cluster.member import Member
from scraper.runtime.cluster.portability import is_portable
from scraper.runtime.cluster.worker_effects import WorkerEffects
from scraper.runtime.config import RunConfig
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Ids
from scraper.runtime.core.linker import Action, Wrapper, link, threads_first
from scraper.runtime.core.poison import PoisonDetector
from scraper.runtime.core.streams import StreamNeeds
from scraper.runtime.counts import Counts, counts_to_data
from scraper.runtime.durability.shared_values import Encoded, SharedValues, as_encoded
from scraper.runtime.meter import NodeCounter
from scraper.runtime.resume import open_vault
from scraper.store.coordination import CoordinationTables
from scraper.store.location import Location
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.values.page_memory import counting_pages

MAX_FLOWS = 2048
BATCHES_AT_ONCE = 32


async def work_for_run(
    program: Program,
    bundle: Bundle,
    tables: CoordinationTables,
    version: str,
    scratch: Path,
    on_renewal: Callable[[], object],
) -> None:
    """Work for the run whose notice has this version, until it is over. Raises `StorageError`."""

    config = RunConfig(scratch, Location(program.name, scratch), memory=bundle.memory)
    args, vault = bind_args(program.args, bundle.args), open_vault(program, config)
    engine = Engine(program, config, args, vault, Ids(), PoisonDetector(scratch, ()))
    engine.add_services(filter(is_portable, program.places), {})
    async with AsyncExitStack() as stack:
        stack.enter_context(counting_pages(engine.memory, scratch))
        for service in engine.services.values():
            await stack.enter_async_context(service.running(None))
        nursery = await stack.enter_async_context(trio.open_nursery())
        engine.scheduler.start_tasks_in(nursery)
        worker = _Worker(engine, bundle, tables, version)
        nursery.start_soon(worker.drive)
        while await worker.take_one_turn():
            on_renewal()
            await worker.rest(is_busy=worker.is_busy)
        nursery.cancel_scope.cancel()


class _Worker(Member):
    def __init__(
        self, engine: Engine, bundle: Bundle, tables: CoordinationTables, version: str
    ) -> None:
        super().__init__(engine, bundle.token, SharedValues())
        self._engine, self._ready, self._scheduler = engine, engine.ready, engine.scheduler
        engine.effects = self._effects = WorkerEffects(engine, self.packing)
        self._tables, self._versions = tables, {"run": version}
        self._reported: Counts = Counter()
        engine.scheduler.on_postponed = self._effects.postpone
        wrappers: list[Wrapper] = [partial(threads_first, engine.scheduler)]
        if bundle.is_metered:
            wrappers.append(NodeCounter(engine.program.places, engine.counts).wrap)
        handed_back = {
            place: Action(partial(self._effects.hand_back, op))
            for place, op in engine.ops.items()
            if not is_portable(place)
        }
        # Also as the last wrapper: the coordinator counts such a flow, and calls its functions.
        wrappers.append(lambda op, action: handed_back.get(op.place, action))
        link(engine, StreamNeeds(), handed_back.items(), wrappers)

    @property
    def is_busy(self) -> bool:
        return bool(self._ready.live or self._effects.finished)

    async def drive(self) -> None:
        while True:
            self._scheduler.run_slice(admit=lambda: None)
            if self._ready.stacks:
                await trio.lowlevel.checkpoint()
            else:
                await self._ready.rest()

    async def take_one_turn(self) -> bool:
        """Says whether the run goes on."""
        tables, report = self._tables, self._report()
        room = BATCHES_AT_ONCE if len(self._ready.live) < MAX_FLOWS else 0

        def business() -> tuple[dict[str, tuple[str, bytes]], list[bytes]] | None:
            notices = tables.notices(self._versions)
            if "run" in notices or self.workers == len(self.members):
                return None
            if report:
                tables.post_report(report)
            return notices, tables.take_batches(self.workers, room)

        if (news := await self.take_turn(tables, business)) is None:
            return False
        notices, batches = news
        if self.jar and "cookies" in notices:
            self._versions["cookies"], jar = notices["cookies"]
            self.jar.take_whole(self.from_json(jar))
        if "hosts" in notices:
            self._versions["hosts"], hosts = notices["hosts"]
            self.take_news_of_hosts(self.from_json(hosts))
        tasks = [task for batch in batches for task in self.from_json(batch)]
        given = await self._fetch_values({name for *_, names in tasks for name in names})
        for key, packed, claims, names in tasks:
            self._effects.start(key, packed, claims, names, given)
        if tasks:
            self.packing.shared.forget_unused()
        return True

    async def _fetch_values(self, names: set[str]) -> Encoded:
        """Those of the shared values that are not in memory."""
        if not (lacking := [name for name in names if name not in self.packing.shared]):
            return {}
        posted = await trio.to_thread.run_sync(self._tables.values, lacking)
        return as_encoded((name, self._codec.show(data)) for name, data in posted.items())

    def _report(self) -> bytes | None:
        effects, hosts = self._effects, self.news_of_hosts()
        if not (effects.finished or effects.postponed or effects.logs or hosts):
            return None
        counts = self._engine.all_counts()
        report = {
            "counts": counts_to_data(counts - self._reported),
            "cookies": self.jar.changes() if self.jar else [],
            "hosts": hosts,
            "logs": effects.logs,
            "postponed": effects.postponed,
            "tasks": effects.finished,
        }
        effects.finished, effects.postponed, effects.logs = [], [], []
        self._reported = Counter(counts)
        return self.to_json(report)
