"""One page in one tab, from its source to its finished DOM."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import trio

from scraper.extraction.selectors import Selector
from scraper.values import urls
from scraper.values.failures import Failure, Kind, first_in
from scraper.values.page import Page
from scraper.web.browser.chromium import Declined, Tab
from scraper.web.browser.loading import Loader
from scraper.web.client import Client
from scraper.web.settings import Request

QUIET_SECONDS = 0.5
_GLANCE_SECONDS = 0.05
_PATIENCE_SECONDS = 1.0
# Markup shows which form a field outside its form's element belongs to only if `form=` says so.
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


class Building:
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
        # Our own engine judges, so that a selector means what it does in `extract`.
        selector = Selector(wait_for)
        while True:
            started = trio.current_time()
            page = await self._snapshot("interactive", "complete")
            if page and selector.first(page) is not None:
                return page
            await trio.sleep(max(_GLANCE_SECONDS, 3 * (trio.current_time() - started)))

    async def _settled(self) -> Page:
        while True:
            await trio.sleep(_GLANCE_SECONDS)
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
            # A world of our own shares the DOM, but none of what scripts have redefined.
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
            raise self._failure("overrun", cause)
        headers = {**document.headers, "content-type": "text/html; charset=utf-8"}
        return Page(url, document.status, headers, body, self._loader.is_public)

    async def _why_late(self, wait_for: str | None) -> Failure:
        with trio.move_on_after(_PATIENCE_SECONDS) as patience, suppress(Declined):
            await self._tab.send("Runtime.evaluate", expression="0")
        if patience.cancelled_caught and self._loader.document:
            return self._failure("overrun", "a script was still running at the timeout")
        if wait_for:
            cause = f"nothing matched `{wait_for}` within the timeout"
            return self._failure("missing", cause, self._loader.refusals)
        cause = "the page was still loading at the timeout; give `render` a selector to wait for"
        return self._failure("overrun", cause)

    def _failure(self, kind: Kind, cause: str, clues: list[str] | None = None) -> Failure:
        detail = f" ({'; '.join(clues[:3])})" if clues else ""
        return Failure(kind, f"{self._request.url}: {cause}{detail}", cause=cause)

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        """Waiting for a host's turn is our politeness, and not the page's slowness."""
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
