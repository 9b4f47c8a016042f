"""Pages as their scripts build them. Chromium runs the scripts; our client makes every request."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

import trio

from scraper.values import urls
from scraper.values.page import Page
from scraper.web.browser.chromium import Chromium
from scraper.web.browser.devtools import Crashed
from scraper.web.browser.loading import LeftSite, page_failure
from scraper.web.browser.rendering import Rendering
from scraper.web.client import Client
from scraper.web.settings import Request

# Fewer than all tabs, so that a slow host leaves some for the others.
TABS_PER_HOST = 4


class Browser:
    def __init__(self, chromium: Chromium) -> None:
        self._chromium = chromium
        self._tabs_of: WeakValueDictionary[str, trio.Semaphore] = WeakValueDictionary()

    async def render(self, client: Client, request: Request, wait_for: str | None) -> Page:
        """The page once `wait_for` matches in it or, with None, once it has stopped loading.

        Raises what `Client.fetch` raises. A response that is not HTML is given as it came, and so
        is one from another site if the request `stays_on_site`.
        """
        request.is_rendered = True
        source = await client.fetch(request)
        if not source.may_be_html or request.has_left_site(source.url):
            return source
        share = self._tabs_of.setdefault(urls.host(source.url), trio.Semaphore(TABS_PER_HOST))
        async with share:
            # Another page may have crashed the whole browser, so each page gets a second attempt.
            for _ in range(2):
                try:
                    async with self._chromium.tab(_visitor(client, request, source)) as tab:
                        return await Rendering(tab, client, request, source).finished(wait_for)
                except LeftSite as left:
                    return left.page
                except Crashed:
                    continue
        raise page_failure(request, "overrun", "the page crashes Chromium")


def _visitor(client: Client, request: Request, source: Page) -> object:
    """Pages may share a tab if this is equal, since their scripts would be asked for alike.

    Steps leave more behind than can be cleared, such as the pointer's place, so they share none.
    """
    if request.browsing:
        return None
    origins = urls.origin(request.url), urls.origin(source.url)
    headers = {name: value for name, value in request.headers.items() if name.lower() != "referer"}
    is_public = request.public_only or source.public
    return client.sessions[request.session], origins, headers, request.policy, is_public


@asynccontextmanager
async def open_browser(executable: str | None = None) -> AsyncIterator[Browser]:
    """A browser that starts on first use: `executable`, or else the Chromium on PATH.

    Raises `Refused` if there is no such program.
    """
    chromium = Chromium(executable)
    try:
        yield Browser(chromium)
    finally:
        await chromium.close()
