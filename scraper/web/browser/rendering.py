"""Rendering one page in one tab: waiting until it is ready, and reading its DOM."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from scraper.extraction.selectors import Selector
from scraper.values import urls
from scraper.values.failures import Failure, first_in
from scraper.values.page import Page
from scraper.web.browser.chromium import Declined, Tab
from scraper.web.browser.loading import Loader, page_failure
from scraper.web.client import Client
from scraper.web.settings import Request

QUIET_SECONDS = 0.5
_POLL_SECONDS = 0.05
_PING_SECONDS = 1.0
# A field outside its form's element gets `form=`, or the HTML would not show where it belongs.
_SNAPSHOT = """(() => {
    const fields = document.querySelectorAll(":is(input, button, select, textarea):not([form])");
    fields.forEach((it, n) => {
        if (!it.form || it.form === it.closest("form")) return;
        if (!it.form.getAttribute("id")) it.form.setAttribute("id", `scraper-form-${n}`);
        const id = it.form.getAttribute("id");
        if (document.getElementById(id) === it.form) it.setAttribute("form", id);
    });
    const doctype = document.doctype ? "<!doctype html>" : "";
    const html = doctype + (document.documentElement?.outerHTML ?? "");
    return [document.readyState, location.href, html.slice(0, %d).toWellFormed()];
})()"""


class Rendering:
    def __init__(self, tab: Tab, client: Client, request: Request, source: Page) -> None:
        self._tab = tab
        self._request = request
        self._deadline = trio.CancelScope()
        self._time_left = request.policy.timeout
        self._pauses = 0
        self._loader = Loader(tab, client, request, source, self._clock_stopped)

    async def finished(self, wait_for: str | None) -> Page:
        self._deadline.deadline = trio.current_time() + self._time_left
        try:
            with self._deadline:
                async with trio.open_nursery() as nursery:
                    await nursery.start(self._loader.load)
                    page = await (self._matching(wait_for) if wait_for else self._settled())
                    nursery.cancel_scope.cancel()
                await self._loader.cookies.reconcile()
                return page
        except BaseExceptionGroup as group:
            raise first_in(group) from None
        raise await self._why_late(wait_for)

    async def _matching(self, wait_for: str) -> Page:
        # Our selector engine is used, not Chromium's, so a selector means the same as in `extract`.
        selector = Selector(wait_for)
        while True:
            started = trio.current_time()
            page = await self._snapshot("interactive", "complete")
            if page and selector.first(page) is not None:
                return page
            await trio.sleep(max(_POLL_SECONDS, 3 * (trio.current_time() - started)))

    async def _settled(self) -> Page:
        while True:
            await trio.sleep(_POLL_SECONDS)
            if self._is_quiet() and (page := await self._snapshot("complete")) and self._is_quiet():
                if self._loader.lost:
                    raise self._loader.lost
                return page

    def _is_quiet(self) -> bool:
        return trio.current_time() >= self._loader.idle_since + QUIET_SECONDS

    async def _snapshot(self, *ready_states: str) -> Page | None:
        """The DOM as it is, or None if the document is not that far, or is being replaced."""
        document, max_size = self._loader.document, self._request.policy.max_size
        try:
            # An isolated world shares the DOM, but not the globals that scripts may have redefined.
            world = await self._tab.send(
                "Page.createIsolatedWorld", frameId=self._loader.frame, worldName="scraper"
            )
            answer = await self._tab.send(
                "Runtime.evaluate",
                expression=_SNAPSHOT % (max_size + 1),
                contextId=world["executionContextId"],
                returnByValue=True,
            )
        except Declined:
            return None
        state, url, html = answer["result"].get("value") or ("", "", "")
        is_current = document and document is self._loader.document and urls.is_web(url)
        if not (document and is_current and state in ready_states):
            return None
        if len(body := html.encode()) > max_size:
            cause = f"the built page is larger than max_size, {max_size:,} bytes"
            raise page_failure(self._request, "overrun", cause)
        headers = {**document.headers, "content-type": "text/html; charset=utf-8"}
        return Page(url, document.status, headers, body, self._loader.is_public)

    async def _why_late(self, wait_for: str | None) -> Failure:
        with trio.move_on_after(_PING_SECONDS) as ping, suppress(Declined):
            await self._tab.send("Runtime.evaluate", expression="0")
        if ping.cancelled_caught and self._loader.document:
            return page_failure(
                self._request, "overrun", "a script was still running at the timeout"
            )
        if wait_for:
            cause = f"nothing matched `{wait_for}` within the timeout"
            return page_failure(
                self._request, "missing", cause, "; ".join(self._loader.refusals[:3])
            )
        cause = "the page was still loading at the timeout; give `render` a selector to wait for"
        return page_failure(self._request, "overrun", cause)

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
