"""What the coordinator and a worker have in common: polling the coordination tables in turn."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import trio
from orjson import dumps, loads

from scraper.runtime.cluster.messages import Packing, SharedJar
from scraper.runtime.cluster.shares import share_out
from scraper.runtime.core.engine import Engine
from scraper.runtime.durability.shared_values import SharedValues
from scraper.runtime.services.hosts import Hosts
from scraper.runtime.services.web import Web
from scraper.store.connection import WouldWait
from scraper.store.coordination import LEASE_SECONDS, CoordinationTables, Share
from scraper.values.placeholders import JournalCodec
from scraper.web.limits import Grant

BUSY_SECONDS, IDLE_SECONDS = 0.03, 0.5
# Others may take its seats once the lease is over, so it stops using them a little sooner.
TRUSTED_SECONDS = LEASE_SECONDS - 1

T = TypeVar("T")


class Member:
    def __init__(self, run: Engine, marker: str, shared: SharedValues) -> None:
        self._codec = JournalCodec(run.vault, marker)
        self.packing = Packing(run.program, run.ops, run.args, shared)
        self.members: dict[str, tuple[str, bool]] = {}
        self.shares: list[Share] = []
        self._is_wanted = trio.Event()
        self._idle_since = trio.current_time()
        web = Web.of(run) if Web in run.services else None
        self.jar = SharedJar(web) if web else None
        self._hosts, self._hosts_version = Hosts.of(run) if Hosts in run.services else None, 0
        self._limits = web.client.limits if web else None
        if self._limits:
            self._limits.share(on_want=self.hurry)

    @property
    def workers(self) -> int:
        return sum(not is_coordinator for _, is_coordinator in self.members.values())

    @property
    def slowdown(self) -> float:
        """Turns are taken one at a time, so more processes each take them less often."""
        return max(1.0, len(self.members) / 4)

    def to_json(self, data: Any) -> bytes:
        return self._codec.hide_in_json(dumps(data))

    def from_json(self, data: bytes) -> Any:
        return loads(self._codec.show(data))

    def news_of_hosts(self) -> Any:
        """Their pauses, and the pages with which to probe them, if those have changed."""
        if not self._hosts:
            return None
        self._hosts_version, news = self._hosts.news(self._hosts_version)
        return news

    def take_news_of_hosts(self, news: Any) -> None:
        if self._hosts and news:
            self._hosts.take(news)

    def hurry(self) -> None:
        self._is_wanted.set()

    async def take_turn(self, tables: CoordinationTables, exchange: Callable[[], T]) -> T:
        """Renew the lease and the shares of hosts, and do an `exchange`, in one transaction."""
        began, self._is_wanted = trio.current_time(), trio.Event()
        wishes = self._limits.wishes() if self._limits else {}

        def turn(at_once: bool) -> tuple[T, dict[str, Grant]]:
            with tables.turn(at_once) as self.members:
                grants, self.shares = share_out(tables, wishes)
                return exchange(), grants

        try:
            # Without a thread if possible: it would wait for the GIL after every query.
            outcome, grants = turn(at_once=True)
        except WouldWait:
            outcome, grants = await trio.to_thread.run_sync(partial(turn, at_once=False))
        if self._limits:
            self._limits.grant(grants, until=began + TRUSTED_SECONDS)
        return outcome

    async def rest(self, is_busy: bool) -> None:
        await trio.sleep(BUSY_SECONDS * self.slowdown)
        if is_busy or any(share.wanted for share in self.shares):
            self._idle_since = trio.current_time()
            return
        # Work is likeliest to come soon after joining, or after the last of it.
        with trio.move_on_after(min(IDLE_SECONDS, (trio.current_time() - self._idle_since) / 2)):
            await self._is_wanted.wait()

    def give_up_shares(self) -> None:
        if self._limits:
            self._limits.grant({}, until=0.0)
