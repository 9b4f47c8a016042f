"""The HTTP client: robots.txt, limits, retries and redirects, on top of a `Wire`."""

import math
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING

import trio

from scraper.values.failures import drop_tracebacks
from scraper.values.open_files import files_for
from scraper.values.page import Page
from scraper.values.urls import without_fragment
from scraper.web import addresses, retries
from scraper.web.breakers import Breakers
from scraper.web.curl import Curl
from scraper.web.encodings import decoded
from scraper.web.failures import BadStatus, RequestFailure, located, status_phrase
from scraper.web.limits import SLOW_SECONDS, Host, Limits
from scraper.web.proxies import Pool
from scraper.web.proxy_variables import ProxyVariables
from scraper.web.rate_limits import effective_status, requested_pause
from scraper.web.redirects import BadRedirect, RedirectState, origin_and_host
from scraper.web.refresh import refresh_target
from scraper.web.robots import Robots
from scraper.web.sessions import Sessions
from scraper.web.settings import BudgetSpent, Policy, Request, Skipped
from scraper.web.wire import Exchange, Fault, Malformed, Proxy, ProxyDown, Reply, Wire

if TYPE_CHECKING:
    import httpx

    from scraper.web.middleware import Middleware

# To a crawler, these say that there is no robots.txt.
_NO_ROBOTS = frozenset(status for status in range(400, 500) if not retries.is_transient(status))
_MOST_DEAD_PROXIES = 50
_MOST_RATE_LIMITS = 20
_MOST_MALFORMED = 50_000
# Looking up a name takes up to this many open files, and so does a download over IPv4 and IPv6.
_FILES_FOR_A_REQUEST = 3
_SHARE_OF_FILES = 0.75


@dataclass(slots=True)
class Counts:
    """The client's traffic, including robots.txt, redirects and retries."""

    requests: int = 0
    retries: int = 0
    bytes: int = 0
    """Of bodies, as they arrived."""


class _Rejected(Fault):
    """A reply with an error status that the request does not allow."""

    def __init__(self, reply: Reply) -> None:
        self.status = effective_status(reply.status, reply.headers)
        super().__init__(
            "http", status_phrase(reply.status), transient=retries.is_transient(self.status)
        )
        self.reply = reply


class Client:
    """Fetches pages politely. All the requests of a run share its limits, sessions and proxies."""

    def __init__(
        self,
        wire: Wire,
        limits: Limits,
        max_requests: int | None,
        proxies: Pool | None,
        variables: ProxyVariables | None,
    ) -> None:
        self.counts = Counts()
        self.sessions = Sessions()
        self.on_reply: Callable[[Exchange, Reply], None] | None = None
        """Called with each reply, except those for the subresources of a rendered page."""
        self._wire = wire
        self.limits = limits
        self.breakers = Breakers(limits, lambda: self.counts.requests)
        """They act on the requests that are made through `breakers.send`."""
        self.proxies = proxies
        self._variables = variables
        self._robots = Robots(limits.now)
        self._part_files = trio.Semaphore(limits.concurrency)
        self._malformed: set[str] = set()
        self.budget = math.inf if max_requests is None else max_requests
        """How many more calls of `fetch` may send a request."""

    def wrap_wire(self, wrapper: Callable[[Wire], Wire]) -> None:
        """Put another wire around the present one, and so around any middleware."""
        self._wire = wrapper(self._wire)

    def host_of(self, url: str) -> Host:
        return self.limits.host(origin_and_host(url)[1])

    async def fetch(self, request: Request) -> Page:
        """The page at the end of a request's redirects.

        Raises RequestFailure, Skipped, Postponed, or whatever `on_redirect` raises. Cancelling
        it frees its slot and closes its transfer at once.
        """
        redirects = None
        try:
            redirects = RedirectState(request, self.sessions[request.session])
            cost = request.is_counted and not request.is_subresource
            if self.budget < cost:
                raise BudgetSpent
            delay = await self._obey_robots(redirects)
            if self.budget < cost:
                raise BudgetSpent
            self.budget -= cost
            return await self._follow_redirects(redirects, delay)
        except Fault as fault:
            drop_tracebacks(fault)
            url, retried = (redirects.url, redirects.retries) if redirects else (request.url, 0)
            if isinstance(fault, _Rejected):
                page = await _error_page(url, fault.reply, request)
                raise _refusal_if(
                    fault.transient or fault.status == HTTPStatus.FORBIDDEN,
                    BadStatus(request.url, page, retried),
                ) from None
            message = located(request.url, url, str(fault), retried)
            raise _refusal_if(
                fault.transient, RequestFailure(fault.kind, message, fault.cause, url)
            ) from None

    async def _follow_redirects(self, redirects: RedirectState, delay: float) -> Page:
        request = redirects.request
        while True:
            try:
                reply = await self._send(redirects, delay)
                page = None
                if not redirects.is_redirected_by(reply):
                    if reply.status >= 400 and not request.allows(reply.status, reply.headers):
                        raise _Rejected(reply)
                    body = await _body_of(reply, request)
                    page = Page(redirects.url, reply.status, reply.headers, body, reply.public)
            except Fault as fault:
                await self._prepare_retry(redirects, fault)
                continue
            if self.proxies and redirects.via:
                self.proxies.served(redirects.via, redirects.session, redirects.suspects)
                redirects.suspects = []
            if page is None:
                redirects.follow(reply)
            elif target := refresh_target(request, page, reply.headers):
                redirects.hop_to(target, HTTPStatus.SEE_OTHER, reply.public)
            else:
                return page
            delay = await self._obey_robots(redirects)

    async def _prepare_retry(self, redirects: RedirectState, fault: Fault) -> None:
        """Returns when it is time for another attempt, or raises the fault."""
        if (sink := redirects.request.sink) and not isinstance(fault, _Rejected):
            sink.discard()
        if not (
            self._retries_leniently(redirects, fault)
            or self._has_other_proxy(redirects, fault)
            or self._others_used_quota(redirects, fault)
        ):
            if not fault.transient or redirects.retries >= redirects.retries_allowed:
                raise fault
            self.breakers.note_retry(redirects.request, redirects.origin)
            await trio.sleep(retries.back_off(redirects.retries))
            redirects.retries += 1
        redirects.time_left = redirects.request.policy.timeout
        self.counts.retries += 1

    def _retries_leniently(self, redirects: RedirectState, fault: Fault) -> bool:
        """Switches a server with malformed replies to the lenient parser. True to try again."""
        if not isinstance(fault, Malformed):
            return False
        if len(self._malformed) >= _MOST_MALFORMED:
            self._malformed.pop()  # That costs its origin one more attempt.
        self._malformed.add(redirects.origin)
        return not redirects.was_lenient and redirects.method in retries.IDEMPOTENT

    def _others_used_quota(self, redirects: RedirectState, fault: Fault) -> bool:
        """Whether a rate limit has turned a request away again because others used up the quota.

        That costs no retry, or in a long crawl some requests would run out of them by bad luck.
        """
        if not isinstance(fault, _Rejected) or fault.status != HTTPStatus.TOO_MANY_REQUESTS:
            return False
        before = redirects.answers_when_limited
        redirects.answers_when_limited = self.limits.host(redirects.host).answers
        redirects.rate_limits += 1
        return (
            0 <= before < redirects.answers_when_limited
            and redirects.rate_limits <= _MOST_RATE_LIMITS
        )

    def _has_other_proxy(self, redirects: RedirectState, fault: Fault) -> bool:
        """Drops a proxy that may be to blame. True to try another without counting a retry."""
        pool, via = self.proxies, redirects.via
        if not (pool and via):
            return False
        redirects.via = None
        via.errors += 1
        if isinstance(fault, ProxyDown):
            pool.rest(via)
            redirects.dead_proxies += 1
            return pool.has_other_than(via) and redirects.dead_proxies < _MOST_DEAD_PROXIES
        if not isinstance(fault, _Rejected):
            redirects.suspects.append(via)
        elif not redirects.session.keeps_proxy:
            # The site may have banned just this proxy.
            is_ban = fault.status == HTTPStatus.FORBIDDEN and via not in redirects.suspects
            fault.transient |= is_ban and pool.has_other_than(via)
            redirects.suspects.append(via)
        return False

    async def _take_turn(self, redirects: RedirectState, delay: float) -> Host:
        """Takes a slot at the host, at a moment when its breaker lets the request through."""
        request = redirects.request
        while True:
            host = self.limits.host(redirects.host)
            await self.limits.acquire(host, request.policy.per_host, delay)
            if not self.breakers.holds(request, redirects.origin):
                return host
            host.forgo_turn()
            self.limits.release(host)
            await self.breakers.wait(request, redirects.origin, self.fetch)

    async def _send(self, redirects: RedirectState, delay: float) -> Reply:
        """Makes one exchange in the host's turn, and lets the host's limits learn from it."""
        request, host = redirects.request, await self._take_turn(redirects, delay)
        started = reply = None
        try:
            if request.on_turn:
                request.on_turn()
            if request.sink:
                await request.sink.open(self._part_files)
            if self.proxies and not redirects.via:
                redirects.via = self.proxies.choose(redirects.session, redirects.suspects)
            self.counts.requests += 1
            request.serial = self.counts.requests
            host.requests += 1
            proxy = self._variables.proxy_for(redirects.origin) if self._variables else None
            if redirects.via:
                proxy = redirects.via.proxy
                redirects.via.requests += 1
            started = self.limits.now()
            exchange = redirects.exchange(proxy, redirects.origin in self._malformed)
            reply = await self._wire.send(exchange)
            if proxy and reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                raise ProxyDown(proxy, is_login=True)
            seconds = self.limits.now() - started
            if request.sink:
                self.counts.bytes += request.sink.size
            else:
                self.counts.bytes += len(reply.body)
                redirects.time_left = max(0.0, redirects.time_left - seconds)
            redirects.take_cookies(reply)
            if self.on_reply and not request.is_subresource:
                self.on_reply(exchange, reply)
            # A quick robots.txt proves nothing: even the slowest site serves a static file quickly.
            is_slow = seconds > SLOW_SECONDS
            if is_slow != host.is_slow and (is_slow or not redirects.url.endswith("/robots.txt")):
                host.is_slow = is_slow
            status = effective_status(reply.status, reply.headers)
            if not retries.is_transient(status):
                host.answered(seconds)
                return reply
            host.failed()
            if pause := requested_pause(status, reply.headers):
                self.breakers.pause(redirects.host, pause)
            elif status == HTTPStatus.TOO_MANY_REQUESTS:
                self.breakers.pause(redirects.host, retries.back_off(redirects.retries))
            return reply
        except Fault as fault:
            if fault.transient and not isinstance(fault, ProxyDown):
                host.failed()
                host.is_slow = True
            raise
        finally:
            if started is None:
                host.forgo_turn()
            self.limits.release(host)
            if request.sink:
                request.sink.end_exchange(is_file=bool(reply and reply.status < 300))

    async def _obey_robots(self, redirects: RedirectState) -> float:
        """Raises Skipped, or returns the delay to keep before this hop."""
        policy = redirects.request.policy
        if not policy.robots:
            return policy.delay
        rules = self._robots.fresh(redirects.origin)
        if redirects.method in ("GET", "HEAD"):
            if rules is None:
                origin, download = redirects.origin, partial(self._download_robots, redirects)
                if redirects.request.is_probe:
                    rules = await self._robots.read_for_probe(origin, download)
                else:
                    rules = await self._robots.read(origin, redirects.public_only, download)
            if rules.file.is_large:
                await rules.prepare(redirects.agent)
            if not rules.allow(without_fragment(redirects.url), redirects.agent):
                raise Skipped(redirects.url)
        return max(policy.delay, rules.delay(redirects.agent)) if rules else policy.delay

    async def _download_robots(self, original: RedirectState) -> bytes:
        policy = replace(original.request.policy, robots=False, max_size=Policy().max_size)
        request = Request(
            f"{original.origin}/robots.txt",
            policy,
            headers={"User-Agent": original.agent},
            allow=_NO_ROBOTS,
            public_only=original.public_only,
            secret_headers=original.request.secret_headers,
            follows_refresh=False,
            is_probe=original.request.is_probe,
        )
        try:
            page = await self._follow_redirects(
                RedirectState(request, original.session), policy.delay
            )
        except BadRedirect:
            return b""
        return page.body if page.status < 300 else b""


def _refusal_if(is_refusal: bool, failure: RequestFailure) -> RequestFailure:
    failure.is_refusal = is_refusal
    return failure


async def _body_of(reply: Reply, request: Request) -> bytes:
    if request.sink:
        return await request.sink.decode(reply.headers, request.policy.max_size)
    return decoded(reply, request.policy.max_size)


async def _error_page(url: str, reply: Reply, request: Request) -> Page:
    body = b""
    with suppress(Fault):
        body = await _body_of(reply, request)
    return Page(url, reply.status, reply.headers, body, reply.public)


def _within_open_files(concurrency: int) -> tuple[int, int]:
    """How many requests may be in flight, and how many connections be kept for later ones."""
    kept = max(64, 2 * concurrency)
    files = files_for(_FILES_FOR_A_REQUEST * concurrency + kept, _SHARE_OF_FILES)
    concurrency = max(1, min(concurrency, files // (_FILES_FOR_A_REQUEST + 1)))
    return concurrency, max(1, files - _FILES_FOR_A_REQUEST * concurrency)


@asynccontextmanager
async def open_client(
    concurrency: int = 256,
    max_requests: int | None = None,
    transport: "httpx.AsyncBaseTransport | None" = None,
    is_public: Callable[[str], bool] = addresses.is_public,
    proxies: Sequence[Proxy] = (),
    middleware: "Sequence[tuple[str, Middleware]]" = (),
    looks_up_names: bool = False,
) -> AsyncIterator[Client]:
    """A client over libcurl, or over `transport`, which the caller closes and which uses no proxy.

    Without `proxies`, the environment's proxy variables hold.
    `max_requests` counts the calls of `fetch` that get past robots.txt. `is_public` judges an IP
    address for the guard against private ones. With `looks_up_names`, that guard resolves the
    hosts that a transport is asked for. Of the named `middleware`, the first is outermost.
    """
    concurrency, connections = _within_open_files(concurrency)
    variables = None if proxies or transport else ProxyVariables() or None
    with ExitStack() as stack:
        wire: Wire
        if transport is None:
            wire = Curl(connections, is_public)
            stack.callback(wire.close)
        else:
            from scraper.web.transport import Transport

            wire = Transport(transport, is_public, looks_up_names)
        try:
            async with trio.open_nursery() as nursery:
                if isinstance(wire, Curl):
                    nursery.start_soon(wire.drive)
                for name, function in reversed(middleware):
                    from scraper.web.middleware import WithMiddleware

                    wire = WithMiddleware(wire, name, function)
                pool = Pool(proxies) if proxies and transport is None else None
                yield Client(wire, Limits(concurrency, nursery), max_requests, pool, variables)
                nursery.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            # The caller does not know of the nursery, so its exception must not come back wrapped.
            if len(group.exceptions) > 1:
                raise
            error = group.exceptions[0]
        else:
            return
        raise error
