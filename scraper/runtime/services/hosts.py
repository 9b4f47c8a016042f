"""What a run knows of hosts that refuse it or ask it to wait, kept across restarts and workers."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import orjson

from scraper.runtime.context import Service
from scraper.runtime.facts import Ingress
from scraper.runtime.services.web import Web

if TYPE_CHECKING:
    from scraper.web.breakers import Breakers, Saved

_WORTH_A_LINE_SECONDS = 5


class Hosts(Service):
    """Note it after `Web`, whose client it uses."""

    is_portable = True
    _breakers: Breakers
    _stored_version = 0

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.web.breaker import duration

        run = self.run
        self._breakers = breakers = Web.of(run).client.breakers
        has_rounds = any(p.is_schedule for p in run.program.places)
        # A run that has no end must go on for the sake of its other hosts.
        breakers.may_stop = not (has_rounds or run.program.facts(Ingress) or run.config.feed)
        breakers.log = run.log
        for host, seconds in breakers.restore(orjson.loads(stored)).items() if stored else ():
            if seconds > _WORTH_A_LINE_SECONDS:
                run.observer.logged(
                    run.vault.mask(f"{host} is paused for {duration(seconds)} more")
                )
        yield

    @property
    def unavailable(self) -> dict[str, str]:
        """The origins for whose sake the run has to stop, and why."""
        return {self.run.vault.mask(origin): why for origin, why in self._breakers.given_up.items()}

    def news(self, known_version: int) -> tuple[int, Saved | None]:
        version = self._breakers.version
        return version, None if version == known_version else self._breakers.saved()

    def take(self, saved: Saved) -> None:
        self._breakers.restore(saved)

    def changes(self) -> bytes | None:
        self._stored_version, saved = self.news(self._stored_version)
        return orjson.dumps(saved) if saved else None
