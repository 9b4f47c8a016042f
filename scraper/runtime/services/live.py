"""What live nodes ask of a run. The transports are imported only when it begins."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from scraper.runtime.context import Service


class Serving(Service):
    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.runtime.services.serving import Desk

        self.desk = Desk(self.run)
        async with self.desk.opened():
            yield


class Messaging(Service):
    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.runtime.services.messaging import connected

        async with connected(self.run) as (self.receivers, self.senders):
            yield


class Programs(Service):
    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.connectors.programs import Launcher

        secrets = {name for unit in self.run.program.unit.with_imports() for name in unit.env}
        self.launcher = Launcher(hidden=secrets)
        yield
