"""The HTTP client, as a service of a run."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from scraper.runtime.plans import Requests
from scraper.runtime.services import Service
from scraper.web.sealing import Seal

if TYPE_CHECKING:
    from scraper.web.browser import Browser
    from scraper.web.client import Client


class Web(Service):
    client: Client
    browser: Browser

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.web.client import open_client

        orders = self.run.orders
        limits = (each.in_all for each in self.run.program.facts(Requests) if each.in_all)
        async with AsyncExitStack() as stack:
            self.client = client = await stack.enter_async_context(
                open_client(next(limits, 256), orders.max_requests, orders.transport)
            )
            if any(each.renders for each in self.run.program.facts(Requests)):
                from scraper.web.browser import open_browser

                http = self.run.program.sections.get("http")
                path = http and http.browser and http.browser(self.run.args)
                self.browser = await stack.enter_async_context(open_browser(path))
            if stored:
                client.sessions.restore(stored, Seal(self.run.vault))
            yield

    def changes(self) -> bytes | None:
        return self.client.sessions.changed(Seal(self.run.vault))

    def counts(self) -> Mapping[str, int]:
        return asdict(self.client.counts)
