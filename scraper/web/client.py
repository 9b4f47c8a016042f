"""The client: robots.txt, limits, retries and redirects, around whatever moves the bytes."""

import math
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING

import trio

from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.web import addresses, retries
from scraper.web.cookies import Jar
from scraper.web.curl import Curl
from scraper.web.encodings import decoded
from scraper.web.journey import BadRedirect, Journey
from scraper.web.limits import Limits
from scraper.web.robots import Robots
from scraper.web.settings import BudgetSpent, Policy, Request, Skipped
from scraper.web.wire import Fault, Reply, Wire

if TYPE_CHECKING:
    import httpx

# To a crawler, these say that there is no robots.txt.
_NO_ROBOTS = frozenset(status for status in range(400, 500) if not retries.is_transient(status))
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(slots=True)
class Counts:
    """What crossed the wire, with robots.txt, redirects and retries."""

    requests: int = 0
    retries: int = 0
    bytes: int = 0
    """Of bodies, as they arrived."""


class Client:
    def __init__(self, wire: Wire, limits: Limits, max_requests: int | None) -> None:
        self.counts = Counts()
        self.cookies = Jar()
        self._wire = wire
        self._limits = limits
        self._robots = Robots()
        self._budget = math.inf if max_requests is None else max_requests

    async def fetch(self, request: Request) -> Page:
        """The page at the end of a request's redirects.

        Raises Failure, Skipped, BudgetSpent, or whatever `on_redirect` raises. Cancelling it frees
        its slot and closes its transfer at once.
        """
        journey = None
        try:
            journey = Journey(request)
            cost = 0 if request.is_part else 1
            if self._budget < cost:
                raise BudgetSpent
            delay = await self._obey_robots(journey)
            if self._budget < cost:
                raise BudgetSpent
            self._budget -= cost
            return await self._travel(journey, delay)
        except Fault as fault:
            where = request.url
            if journey and journey.url != where:
                where += f", redirected to {journey.url}"
            tries = f", after {journey.retries + 1} attempts" if journey and journey.retries else ""
            raise Failure(fault.kind, f"{where}: {fault}{tries}", cause=fault.cause) from None

    async def _travel(self, journey: Journey, delay: float) -> Page:
        request = journey.request
        while True:
            try:
                reply = await self._send(journey, delay)
                if not journey.is_redirected_by(reply):
                    if reply.status >= 400 and reply.status not in request.allow:
                        raise _bad_status(reply.status)
                    body = decoded(reply, request.policy.max_size)
                    return Page(journey.url, reply.status, reply.headers, body, reply.public)
            except Fault as fault:
                if not fault.transient or journey.retries >= journey.retries_allowed:
                    raise
            else:
                journey.follow(reply)
                delay = await self._obey_robots(journey)
                continue
            await trio.sleep(retries.back_off(journey.retries))
            journey.retries += 1
            journey.time_left = request.policy.timeout
            self.counts.retries += 1

    async def _send(self, journey: Journey, delay: float) -> Reply:
        """Makes one exchange in the host's turn, and lets the host's limits learn from it."""
        host = self._limits.host(journey.host)
        await self._limits.acquire(host, journey.request.policy.per_host, delay)
        try:
            self.counts.requests += 1
            if journey.request.on_turn:
                journey.request.on_turn()
            started = trio.current_time()
            reply = await self._wire.send(journey.exchange(self.cookies))
            seconds = trio.current_time() - started
            journey.time_left = max(0.0, journey.time_left - seconds)
            journey.take_cookies(reply, self.cookies)
            self.counts.bytes += len(reply.body)
            if not retries.is_transient(reply.status):
                host.answered(seconds)
                return reply
            host.failed()
            if (pause := retries.retry_after(reply.headers)) is not None:
                host.pause(pause)
            elif reply.status == HTTPStatus.TOO_MANY_REQUESTS:
                host.pause(retries.back_off(journey.retries))
            return reply
        except Fault as fault:
            if fault.transient:
                host.failed()
            raise
        finally:
            self._limits.release(host)

    async def _obey_robots(self, journey: Journey) -> float:
        """Raises Skipped, or returns the delay to keep before this hop."""
        policy = journey.request.policy
        if not policy.robots:
            return policy.delay
        rules = self._robots.fresh(journey.origin)
        if journey.method in ("GET", "HEAD"):
            if rules is None:
                download = partial(self._download_robots, journey)
                rules = await self._robots.read(journey.origin, journey.public_only, download)
            if not rules.allow(journey.url, journey.agent):
                raise Skipped(journey.url)
        return max(policy.delay, rules.delay(journey.agent)) if rules else policy.delay

    async def _download_robots(self, visitor: Journey) -> bytes:
        policy = replace(visitor.request.policy, robots=False, max_size=Policy().max_size)
        request = Request(
            f"{visitor.origin}/robots.txt",
            policy,
            headers={"User-Agent": visitor.agent},
            allow=_NO_ROBOTS,
            public_only=visitor.public_only,
            secret_headers=visitor.request.secret_headers,
        )
        try:
            page = await self._travel(Journey(request), policy.delay)
        except BadRedirect:
            return b""
        return page.body if page.status < 300 else b""


def _bad_status(status: int) -> Fault:
    cause = f"HTTP {status} {_PHRASES.get(status, '')}".rstrip()
    return Fault("http", cause, transient=retries.is_transient(status))


@asynccontextmanager
async def open_client(
    concurrency: int = 256,
    max_requests: int | None = None,
    transport: "httpx.AsyncBaseTransport | None" = None,
    is_public: Callable[[str], bool] = addresses.is_public,
) -> AsyncIterator[Client]:
    """A client over libcurl, or over `transport`, which its owner closes.

    `max_requests` counts the calls of `fetch` that get past robots.txt. `is_public` judges an IP
    address for the guard against private ones.
    """
    with ExitStack() as stack:
        wire: Wire
        if transport is None:
            wire = Curl(concurrency, is_public)
            stack.callback(wire.close)
        else:
            from scraper.web.transport import Transport

            wire = Transport(transport, is_public)
        try:
            async with trio.open_nursery() as nursery:
                if isinstance(wire, Curl):
                    nursery.start_soon(wire.drive)
                yield Client(wire, Limits(concurrency, nursery), max_requests)
                nursery.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            # The nursery is our own affair: the caller's exception leaves as it came.
            if len(group.exceptions) > 1:
                raise
            error = group.exceptions[0]
        else:
            return
        raise error
