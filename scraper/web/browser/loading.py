"""Making a tab's requests through our client, so that the run's limits and guards apply."""

import math
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace

import trio

from scraper.values import urls
from scraper.values.failures import Failure, Kind
from scraper.values.page import Page
from scraper.web.browser.cookies import SharedCookies
from scraper.web.browser.devtools import Crashed, Declined, Message
from scraper.web.browser.tab import Tab
from scraper.web.browser.traffic import Traffic, is_file
from scraper.web.client import Client
from scraper.web.cookies import site_of
from scraper.web.redirects import REDIRECTS, is_other_origin
from scraper.web.retries import IDEMPOTENT, is_transient
from scraper.web.settings import Request, Skipped

MAX_REQUESTS = 1000

_DATA = ("Script", "XHR", "Fetch")
_LOADED = (*_DATA, "Document", "Stylesheet", "Preflight", "Other")  # A worker is "Other".
# Chromium gives icons and event streams some of those types too, so `Accept` tells them apart.
_NEVER_ACCEPTED = ("image/", "text/event-stream")
# Statuses passed to Chromium. It follows redirects itself, to know each response's origin.
_ANSWERS = frozenset(status for status in range(300, 600) if not is_transient(status))
_NOT_FROM_CHROMIUM = ("cookie", "user-agent", "accept-encoding", "sec-ch-ua")
_NOT_TO_CHROMIUM = ("set-cookie", "content-encoding", "content-length", "content-disposition")
_FOR_ANY_ORIGIN = ("user-agent", "accept-language")
# The page refuses these itself, which is far cheaper than asking us and being denied.
_NO_MEDIA = "img-src data: blob:; font-src data: blob:; media-src data: blob:"


def page_failure(request: Request, kind: Kind, cause: str, detail: str = "") -> Failure:
    return Failure(kind, f"{request.url}: {cause}" + (detail and f" ({detail})"), cause=cause)


def _states_lifetime(page: Page) -> bool:
    return "max-age" in page.headers.get("cache-control", "") or "expires" in page.headers


class LeftSite(Exception):
    """A script has gone to another site, and the request was to stay on its own."""

    def __init__(self, page: Page) -> None:
        super().__init__(page.url)
        self.page = page


class Loader:
    """Answers or denies each request of one tab."""

    def __init__(
        self,
        tab: Tab,
        client: Client,
        request: Request,
        source: Page,
        queueing: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.cookies = SharedCookies(tab, client.sessions[request.session].jar)
        self.frame = tab.frame
        self.document: Page | None = None
        """The response that the main frame shows, or None on the way to the next."""
        self.is_public = source.public
        self.idle_since = math.inf
        self.next_idle = trio.Event()
        """It is set, and replaced, whenever the last request in flight has been answered."""
        self.refusals: list[str] = []
        """Why scripts and data did not arrive."""
        self.lost: Failure | None = None
        """The failure of a script or of data from the page's own site."""
        self.traffic: Traffic | None = None
        """It is told of each request, if the page has steps."""
        self._tab = tab
        self._client = client
        self._request = request
        self._source: Page | None = source
        self._address = source.url
        self._queueing = queueing
        self._made = self._in_flight = 0

    async def load(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Opens the source in the tab, and answers its requests until cancelled."""
        headers = {name.lower(): value for name, value in self._request.headers.items()}
        agent = headers.get("user-agent", self._request.policy.user_agent)
        await self._tab.send("Emulation.setUserAgentOverride", userAgent=agent)
        task_status.started()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._navigate)
            async for asked in self._tab.requests:
                nursery.start_soon(self._answer if self._is_wanted(asked) else self._deny, asked)
            raise Crashed

    def restart_count(self) -> None:
        """Each step may make as many requests as a page."""
        self._made = 0

    async def _navigate(self) -> None:
        try:
            await self._tab.send("Page.navigate", url=self._address)
        except Declined as error:
            raise page_failure(self._request, "network", "Chromium cannot open the URL") from error

    def _is_wanted(self, asked: Message) -> bool:
        sent = asked["request"]
        if asked["resourceType"] == "Document" and asked["frameId"] != self.frame:
            return urls.origin(sent["url"]) == urls.origin(self._address)
        return (
            asked["resourceType"] in _LOADED
            and not sent["headers"].get("Accept", "").startswith(_NEVER_ACCEPTED)
            and "Sec-Purpose" not in sent["headers"]  # A prefetch has this.
        )

    async def _answer(self, asked: Message) -> None:
        self._made += 1
        if self._made > MAX_REQUESTS:
            cause = f"the page makes more than {MAX_REQUESTS:,} requests"
            raise page_failure(self._request, "overrun", cause)
        self._in_flight += 1
        self.idle_since = math.inf
        is_main = asked["resourceType"] == "Document" and asked["frameId"] == self.frame
        if page := await (self._document(asked) if is_main else self._subresource(asked)):
            await self._fulfil(asked, page)
        else:
            await self._deny(asked)
        self._in_flight -= 1
        if not self._in_flight:
            self.idle_since = trio.current_time()
            self.next_idle.set()
            self.next_idle = trio.Event()

    async def _document(self, asked: Message) -> Page | None:
        """The source, or where a script has gone since. If that fails, so does the page."""
        previous, self.document = self.document, None
        page, self._source = self._source, None
        if page is None:
            request = self._request_for(asked["request"])
            request.allow = {
                status
                for status in range(300, 600)
                if status in REDIRECTS or status in self._request.allow
            }
            request.with_cookies |= request.method == "GET"  # As when a link is followed.
            try:
                page = await self._fetch(request, "Document")
            except Failure:
                # The tab stays where it was, so that a failed step can show it.
                await self._deny(asked)
                self.document = previous if self.traffic else None
                raise
            self.is_public |= page.public
            if page.status in REDIRECTS and "location" in page.headers:
                return page
            if self._request.has_left_site(page.url):
                raise LeftSite(page)
        if not page.may_be_html or (previous and is_file(page)):
            self.document = previous
            return None
        self.document, self._address = page, page.url
        await self.cookies.reconcile(self._address)
        return page

    async def _subresource(self, asked: Message) -> Page | None:
        request = self._request_for(asked["request"])
        is_data = asked["resourceType"] in _DATA and request.method == "GET"
        try:
            page = await self._fetch(request, asked["resourceType"])
        except (Failure, Skipped) as error:
            if asked["resourceType"] in _DATA:
                self.refusals.append(str(error))
            if self._is_own(request.url) and is_data and isinstance(error, Failure):
                self.lost = error
            return None
        if page.status >= 400 and asked["resourceType"] in _DATA:
            self.refusals.append(f"{page.url}: HTTP {page.status}")
        await self.cookies.reconcile()
        return page

    async def _fetch(self, request: Request, kind: str) -> Page:
        answer = self._fetch_in_turn(request)
        return await (self.traffic.watch(kind, request, answer) if self.traffic else answer)

    async def _fetch_in_turn(self, request: Request) -> Page:
        await self.cookies.reconcile()
        with ExitStack() as in_queue:
            in_queue.enter_context(self._queueing())
            request.on_turn = in_queue.close
            return await self._client.fetch(request)

    def _request_for(self, sent: Message) -> Request:
        first = self._request
        url = urls.absolute(sent["url"]) or sent["url"]
        is_same_origin = not is_other_origin(url, urls.origin(first.url))
        headers = {
            name.lower(): value
            for name, value in sent["headers"].items()
            if not name.lower().startswith(_NOT_FROM_CHROMIUM)
        }
        for name, value in first.headers.items():
            name = name.lower()
            if name in _FOR_ANY_ORIGIN and (is_same_origin or name not in first.secret_headers):
                headers[name] = value
            elif is_same_origin and name != "content-type":
                headers.setdefault(name, value)
        chunks = [b64decode(each.get("bytes", "")) for each in sent.get("postDataEntries", ())]
        return replace(
            first,
            url=url,
            policy=first.policy
            if sent["method"] in IDEMPOTENT
            else replace(first.policy, retries=0),
            method=sent["method"],
            headers=headers,
            body=b"".join(chunks) if chunks else None,
            allow=_ANSWERS,
            public_only=first.public_only or self.is_public,
            on_redirect=None,
            is_subresource=True,
            # Else any page could act, and read scripts, under our login at another site.
            with_cookies=self._is_own(url),
        )

    def _is_own(self, url: str) -> bool:
        return site_of(url) == site_of(self._address)

    async def _fulfil(self, asked: Message, page: Page) -> None:
        headers = [
            {"name": name, "value": value}
            for name, value in page.headers.items()
            if name not in _NOT_TO_CHROMIUM
        ]
        if asked["resourceType"] == "Document":
            headers.append({"name": "content-security-policy", "value": _NO_MEDIA})
        elif not _states_lifetime(page):
            # Else Chromium would guess how long it stays fresh, and later pages might get old data.
            headers.append({"name": "cache-control", "value": "no-cache"})
        try:
            await self._tab.send(
                "Fetch.fulfillRequest",
                requestId=asked["requestId"],
                responseCode=page.status,
                responsePhrase="OK" if page.status == 200 else "Other",
                responseHeaders=headers,
                body=b64encode(page.body).decode(),
            )
        except Declined:
            await self._deny(asked)

    async def _deny(self, asked: Message) -> None:
        with suppress(Declined):  # The page may have withdrawn it.
            await self._tab.send(
                "Fetch.failRequest", requestId=asked["requestId"], errorReason="Aborted"
            )
