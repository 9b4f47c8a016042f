"""What live nodes ask of a run. The transports are imported only when it begins."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from scraper.connectors.brokers import Channel
from scraper.runtime.context import Service
from scraper.runtime.services.trial import Inlet
from scraper.typing.scope import Expr
from scraper.values.types import Type


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A served path."""

    inlet: Inlet
    shape: Type
    methods: tuple[str, ...]
    host: Expr
    port: Expr
    hosts: frozenset[str]
    token: Expr | None
    max_size: int
    timeout: float


@dataclass(frozen=True, eq=False)
class Link:
    """A node's tie to a broker. The templates give the channel its settings."""

    url: Expr
    settings: Mapping[str, Expr]
    channel: Channel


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
