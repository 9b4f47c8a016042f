"""Logging sessions in, and in again when the site has logged them out.

The flow that logs in again repeats its request before the others do. If even that probe is logged
out, no login can help it, and it fails. So each login settles at least one request, however
short-lived the tokens are.
"""

from __future__ import annotations

import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import trio

from scraper.typing.places import Route
from scraper.values.conversions import to_text
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.secrets import Secret
from scraper.web import retries
from scraper.web.failures import BadStatus
from scraper.web.rate_limits import effective_status
from scraper.web.sessions import Session, Sessions
from scraper.web.settings import Request, Skipped

if TYPE_CHECKING:
    from scraper.runtime.context import RunContext

ATTEMPTS = 3
_MOST_REFUSALS = 2
FIRST_BACKOFF, LONGEST_BACKOFF = 60.0, 3600.0
_LONGEST_PROBE_WAIT, _LONGEST_DRAIN, _SLOWEST_PACE = 2.0, 10.0, 30.0
# Shorter values are settings more often than tokens, and would be masked wherever they occur.
_SHORTEST_HEADER_TOKEN, _SHORTEST_COOKIE_TOKEN = 8, 16
_ORDINARY_HEADERS = ("accept", "content-", "origin", "referer", "user-agent", "x-requested-with")


class _Outdated(Exception):
    """The request's turn has come, but its login is no longer the current one."""


@dataclass(eq=False)
class _LoginPeriod:
    """The time from one login to the next."""

    probed: trio.Event = field(default_factory=trio.Event)
    good_until: float = -math.inf
    """When the last request that was not logged out was sent."""


@dataclass(eq=False)
class _Account:
    """The state of one session's login."""

    period: _LoginPeriod = field(default_factory=_LoginPeriod)
    logins: int = 0
    is_current: bool = False
    since: float = -math.inf
    headers: dict[str, str | None] = field(default_factory=dict)
    in_flight: set[trio.Event] = field(default_factory=set)
    failed_probes: int = 0
    failure: Failure | None = None
    failed_logins: int = 0

    def is_backing_off(self, setbacks: int) -> bool:
        return trio.current_time() < self.since + min(
            LONGEST_BACKOFF, FIRST_BACKOFF * _doubled(setbacks)
        )


class Login:
    """Sends requests as a logged-in session, and runs the `login` graph when it is needed."""

    def __init__(self, run: RunContext, route: Route, sessions: Sessions) -> None:
        self.under_way: str | None = None
        """The name of the session that is being logged in."""
        self._run, self._route, self._sessions = run, route, sessions
        self._accounts: WeakKeyDictionary[Session, _Account] = WeakKeyDictionary()
        self._one_at_a_time = trio.Lock()

    async def send(
        self,
        request: Request,
        send: Callable[[Request], Awaitable[Page]],
        is_logged_out: Callable[[Page], bool],
        round: int,
    ) -> Page:
        session = self._sessions[request.session]
        account = self._accounts.get(session) or self._accounts.setdefault(session, _Account())
        refusals = 0
        while True:
            is_probe = await self._get_ready(account, request.session, round)
            period = account.period
            try:
                outcome, sent_at = await _attempt(account, request, send)
                page = _page_of(outcome, request)
                if page is None or not is_logged_out(page):
                    if not isinstance(outcome, Skipped):
                        period.good_until = max(period.good_until, sent_at)
                        account.failed_probes *= not is_probe
                    if isinstance(outcome, Page):
                        return outcome
                    raise outcome
                account.failed_probes += is_probe
            except _Outdated:
                continue
            finally:
                if is_probe:
                    period.probed.set()
            if request.sink:
                request.sink.discard()
            may_go_on = not is_probe and await _wait_to_expire(account, period)
            # If later requests got through, it is this page that no login opens.
            refusals += account.failed_probes > 0 and period.good_until > sent_at
            if not may_go_on or refusals == _MOST_REFUSALS:
                cause = "still logged out after logging in"
                raise Failure("http", f"{request.url}: {cause} (HTTP {page.status})", cause=cause)
            if account.period is period:
                account.is_current = False

    async def _get_ready(self, account: _Account, name: str, round: int) -> bool:
        """Waits until a request may go, and says whether it is the probe."""
        while True:
            if not account.is_current:
                async with self._one_at_a_time:
                    if not account.is_current:
                        await self._log_in(account, name, round)
                        if account.logins > 1:
                            return True
                        account.period.probed.set()
            if not account.period.probed.is_set():
                with trio.move_on_at(account.since + _LONGEST_PROBE_WAIT):
                    await account.period.probed.wait()
            if account.is_current:
                return False

    async def _log_in(self, account: _Account, name: str, round: int) -> None:
        if account.failure and account.is_backing_off(account.failed_logins - 1):
            raise _copy(account.failure)
        # A late answer to the old login could set a cookie over the new one's.
        with trio.move_on_after(_LONGEST_DRAIN):
            while account.in_flight:
                await next(iter(account.in_flight)).wait()
        for attempt in range(1, ATTEMPTS + 1):
            try:
                account.headers = self._revealed(await self._run_body(name, round))
                break
            except Failure as failure:
                if attempt == ATTEMPTS or not _is_transient(failure):
                    account.failure, account.since = _explained(failure), trio.current_time()
                    account.failed_logins += 1
                    raise _copy(account.failure) from None
            await trio.sleep(retries.back_off(attempt))
        account.logins += 1
        account.is_current, account.period, account.since = (
            True,
            _LoginPeriod(),
            trio.current_time(),
        )
        account.failure, account.failed_logins = None, 0

    async def _run_body(self, name: str, round: int) -> dict[str, Any]:
        session, self.under_way = self._sessions[name], name
        try:
            with session.logging_in():
                values = await self._run.run_subflow(self._route, round, session=name)
        finally:
            self.under_way = None
            for cookie in session.jar:
                is_token = len(cookie.value) >= _SHORTEST_COOKIE_TOKEN
                if is_token and cookie.name in session.login_cookies:
                    self._run.vault.learn(cookie.value)
            for token in session.storage.tokens():
                self._run.vault.learn(token)
        if values is None:
            raise Failure("http", "it was stopped, by `keep`, `stop` or robots.txt")
        return values.get("headers") or {}

    def _revealed(self, headers: dict[str, Any]) -> dict[str, str | None]:
        vault = self._run.vault
        revealed: dict[str, str | None] = dict.fromkeys(headers)
        for name, value in headers.items():
            if isinstance(value, Secret):
                revealed[name] = vault.reveal(value)
            elif value is not None:
                revealed[name] = text = to_text(value)
                token = text.rpartition(" ")[2]
                is_ordinary = name.lower().startswith(_ORDINARY_HEADERS)
                if len(token) >= _SHORTEST_HEADER_TOKEN and not is_ordinary:
                    vault.learn(token)
        return revealed


async def _attempt(
    account: _Account, request: Request, send: Callable[[Request], Awaitable[Page]]
) -> tuple[Page | BadStatus | Skipped, float]:
    """How the request ended, and when it was sent."""
    period, finished, sent_at = account.period, trio.Event(), math.inf

    def on_turn() -> None:
        nonlocal sent_at
        if finished not in account.in_flight:
            if not account.is_current or account.period is not period:
                raise _Outdated
            sent_at = trio.current_time()
            account.in_flight.add(finished)

    given = {n: v for n, v in account.headers.items() if n.lower() not in request.own_headers}
    names = {name.lower() for name in given}
    headers = {n: v for n, v in request.headers.items() if n.lower() not in names}
    headers |= {name: value for name, value in given.items() if value is not None}
    secret = {*request.secret_headers, *names}
    try:
        page = await send(replace(request, headers=headers, secret_headers=secret, on_turn=on_turn))
        return page, sent_at
    except (BadStatus, Skipped) as ending:
        return ending, sent_at
    finally:
        account.in_flight.discard(finished)
        finished.set()


def _page_of(outcome: Page | BadStatus | Skipped, request: Request) -> Page | None:
    """What `logged_out` is to judge."""
    if isinstance(outcome, Skipped):
        # Many sites redirect to a login page that their robots.txt forbids.
        return None if outcome.url == request.url else Page(outcome.url, HTTPStatus.OK, {}, b"")
    page = outcome.page if isinstance(outcome, BadStatus) else outcome
    return None if page.status == HTTPStatus.NOT_MODIFIED else page


async def _wait_to_expire(account: _Account, period: _LoginPeriod) -> bool:
    """Spaces out logins that have not been helping. False if one is known to be of no use."""
    if account.period is period and (setbacks := account.failed_probes - 2) >= 0:
        if period.good_until == -math.inf:
            return not account.is_backing_off(setbacks)
        await trio.sleep_until(account.since + min(_SLOWEST_PACE, _doubled(setbacks)))
    return True


def _doubled(times: int) -> float:
    return 2.0 ** min(times, 30)


def _is_transient(failure: Failure) -> bool:
    if isinstance(failure, BadStatus):
        return retries.is_transient(effective_status(failure.page.status, failure.page.headers))
    return failure.kind in ("network", "overrun")


def _explained(failure: Failure) -> Failure:
    # A query may hold a one-time code, which we have no way of knowing for a secret.
    message = re.sub(r"(https?://[^\s?#]*)[?#]\S*[^\s:,]", r"\1", failure.message)
    kind = failure.kind if failure.kind in ("network", "overrun") else "http"
    return Failure(kind, f"the login failed: {message}", cause=f"the login failed: {failure.cause}")


def _copy(failure: Failure) -> Failure:
    """Each flow gets its own exception, since a shared one would gather all their tracebacks."""
    return Failure(failure.kind, failure.message, cause=failure.cause)
