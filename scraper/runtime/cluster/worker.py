"""A worker's side: taking batches from the tables, and reporting on each flow when it is done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

import trio

from scraper.runtime.cluster.bundle import Bundle
from scraper.runtime.cluster.member import Member
from scraper.runtime.cluster.worker_effects import Deputy
from scraper.runtime.core.linker import link
from scraper.runtime.core.scheduler import Scheduler
from scraper.runtime.facts import RunConfig
from scraper.runtime.meter import Meter
from scraper.runtime.resume import Resumption, RunRecord, open_vault
from scraper.store import sqlite
from scraper.store.coordination import CoordinationTables
from scraper.store.location import Location
from scraper.typing.args import bind_args
from scraper.typing.checker import Program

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

    async def keep_open(inputs: object) -> None:
        await trio.sleep_forever()

    config = RunConfig(scratch, Location(program.name, scratch), feed=keep_open)
    config.observer.meter = Meter() if bundle.is_metered else None
    opening = Resumption(
        RunRecord(1, bundle.token, "", {}), bind_args(program.args, bundle.args), None
    )
    deputy = Deputy(program, config, sqlite.in_memory(), open_vault(program, config), opening)
    async with AsyncExitStack() as stack:
        for service in deputy.services.values():
            await stack.enter_async_context(service.running(None))
        nursery = await stack.enter_async_context(trio.open_nursery())
        deputy.scheduler = Scheduler(deputy, nursery)
        link(deputy)
        hand = _Hand(deputy, tables, version)
        nursery.start_soon(deputy.scheduler.drive)
        while await hand.take_one_turn():
            on_renewal()
            await hand.rest(is_busy=bool(deputy.scheduler.live or deputy.finished))
        nursery.cancel_scope.cancel()


class _Hand(Member):
    def __init__(self, deputy: Deputy, tables: CoordinationTables, version: str) -> None:
        super().__init__(deputy, deputy.record.token)
        deputy.begin(self.packing)
        self._deputy, self._tables = deputy, tables
        self._versions = {"run": version}
        self._reported: Counter[str] = Counter()

    async def take_one_turn(self) -> bool:
        """Says whether the run goes on."""
        deputy, tables, report = self._deputy, self._tables, self._report()
        room = BATCHES_AT_ONCE if len(deputy.scheduler.live) < MAX_FLOWS else 0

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
        for batch in batches:
            for task in self.from_json(batch):
                deputy.start(*task)
        return True

    def _report(self) -> bytes | None:
        deputy = self._deputy
        if not deputy.finished and not deputy.logs:
            return None
        counts = deputy.all_counts()
        report = {
            "counts": counts - self._reported,
            "cookies": self.jar.changes() if self.jar else [],
            "logs": deputy.logs,
            "tasks": deputy.finished,
        }
        deputy.finished, deputy.logs, self._reported = [], [], Counter(counts)
        return self.to_json(report)
