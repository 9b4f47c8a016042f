"""The HTTP client, as a service of a run."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from scraper.runtime.plans import Requests
from scraper.runtime.services import Service

if TYPE_CHECKING:
    from scraper.web.client import Client


class Web(Service):
    client: Client

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.web.client import open_client

        orders = self.run.orders
        limits = (each.in_all for each in self.run.program.facts(Requests) if each.in_all)
        async with open_client(next(limits, 256), orders.max_requests, orders.transport) as client:
            self.client = client
            if stored:
                client.cookies.restore(stored)
            yield

    def changes(self) -> bytes | None:
        return self.client.cookies.changed()

    def counts(self) -> Mapping[str, int]:
        return asdict(self.client.counts)
