"""Rendering one page in one tab: waiting until it is ready, and reading its DOM."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from scraper.extraction.selectors import Selector
from scraper.values import urls
from scraper.values.failures import Failure, first_in
from scraper.values.page import Page
from scraper.web.browser import scripts
from scraper.web.browser.devtools import Declined
from scraper.web.browser.driver import Driver
from scraper.web.browser.loading import Loader, page_failure
from scraper.web.browser.storage import SharedStorage
from scraper.web.browser.tab import Tab
from scraper.web.client import Client
from scraper.web.settings import Request

QUIET_SECONDS = 0.5
_POLL_SECONDS = 0.05
_REACTION_SECONDS = 0.01
_PING_SECONDS = 1.0


class Rendering:
    def __init__(self, tab: Tab, client: Client, request: Request, source: Page) -> None:
        self._tab = tab
        self._request = request
        self._deadline = trio.CancelScope()
        self._time_left = request.policy.timeout
        self._pauses = 0
        self._loader = Loader(tab, client, request, source, self._clock_stopped)
        self._storage = SharedStorage(client.sessions[request.session].storage, source.url)
        self._driver = request.browsing and Driver(
            tab, self, self._loader, request, request.browsing
        )

    async def finished(self, wait_for: str | None) -> Page:
        try:
            return await self._build(wait_for)
        except Failure as failure:
            if self._driver:
                raise await self._driver.explained(failure) from None
            raise
        finally:
            # They refer back to this, and a run collects cycles too rarely for the pages they hold.
            del self._loader, self._driver

    async def _build(self, wait_for: str | None) -> Page:
        self.restart_clock()
        try:
            with self._deadline:
                await self._storage.fill(self._tab)
                if self._driver:
                    await self._driver.prepare()
                async with trio.open_nursery() as nursery:
                    await nursery.start(self._loader.load)
                    page = await (self._matching(wait_for) if wait_for else self._settled())
                    if self._driver:
                        page = await self._driver.drive()
                    nursery.cancel_scope.cancel()
                await self._loader.cookies.reconcile()
                self._storage.keep()
                return page
        except BaseExceptionGroup as group:
            raise first_in(group) from None
        raise await self._why_late(wait_for)

    async def _matching(self, wait_for: str) -> Page:
        # Our selector engine is used, not Chromium's, so a selector means the same as in `extract`.
        selector = Selector(wait_for)
        idle, pause = self._loader.next_idle, _POLL_SECONDS
        while True:
            # A page is most likely to be ready just after its data has come.
            with trio.move_on_after(pause):
                await idle.wait()
                await trio.sleep(_REACTION_SECONDS)
            idle, started = self._loader.next_idle, trio.current_time()
            page = await self.snapshot("interactive", "complete")
            if page and selector.first(page) is not None:
                return page
            pause = max(_POLL_SECONDS, 3 * (trio.current_time() - started))

    async def _settled(self) -> Page:
        while True:
            await trio.sleep(_POLL_SECONDS)
            if self._is_quiet() and (page := await self.snapshot("complete")) and self._is_quiet():
                if self._loader.lost:
                    raise self._loader.lost
                return page

    def _is_quiet(self) -> bool:
        return trio.current_time() >= self._loader.idle_since + QUIET_SECONDS

    async def snapshot(self, *ready_states: str, numbering: str = "") -> Page | None:
        """The DOM as it is, or None if the document is not that far, or is being replaced."""
        document, max_size = self._loader.document, self._request.policy.max_size
        try:
            state, url, html, stored = await scripts.call(
                self._tab, self._loader.frame, "snapshot", max_size + 1, numbering
            )
        except Declined:
            return None
        is_current = document and document is self._loader.document and urls.is_web(url)
        if not (document and is_current and state in ready_states):
            return None
        if len(body := html.encode()) > max_size:
            cause = f"the built page is larger than max_size, {max_size:,} bytes"
            raise page_failure(self._request, "overrun", cause)
        self._storage.note(url, stored)
        headers = {**document.headers, "content-type": "text/html; charset=utf-8"}
        return Page(url, document.status, headers, body, self._loader.is_public)

    async def _why_late(self, wait_for: str | None) -> Failure:
        with trio.move_on_after(_PING_SECONDS) as ping, suppress(Declined):
            await self._tab.send("Runtime.evaluate", expression="0")
        if ping.cancelled_caught and self._loader.document:
            return page_failure(
                self._request, "overrun", "a script was still running at the timeout"
            )
        if self._driver and self._driver.has_begun:
            return self._driver.late()
        if wait_for:
            cause = f"nothing matched `{wait_for}` within the timeout"
            return page_failure(
                self._request, "missing", cause, "; ".join(self._loader.refusals[:3])
            )
        cause = "the page was still loading at the timeout; give `render` a selector to wait for"
        return page_failure(self._request, "overrun", cause)

    def restart_clock(self) -> None:
        self._time_left = self._request.policy.timeout
        if not self._pauses:
            self._deadline.deadline = trio.current_time() + self._time_left

    def seconds_used(self) -> float:
        left = self._time_left if self._pauses else self._deadline.deadline - trio.current_time()
        return self._request.policy.timeout - left

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        """Time spent waiting for a host's turn does not count towards the page's timeout."""
        if not self._pauses:
            self._time_left = self._deadline.deadline - trio.current_time()
            self._deadline.deadline = math.inf
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._deadline.deadline = trio.current_time() + self._time_left
