"""Saving what steps have built and captured as plain answers, so that a test needs no browser.

All are saved under the URL at which the steps began. The body of the request tells them apart.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from scraper.values.page import Page
from scraper.web.settings import Request

URL, CAPTURED = HEADERS = "scraper-url", "scraper-captured"


def answers(request: Request, page: Page) -> dict[bytes, Page]:
    """The page and what it has captured, by the body with which `page_for` asks for each."""
    found = {}
    for number, each in enumerate([page, *page.captured]):
        headers = {**each.headers, URL: each.url}
        headers |= {CAPTURED: str(len(each.captured))} if each.captured else {}
        found[_body(request, number)] = Page(each.url, each.status, headers, each.body)
    return found


async def page_for(request: Request, fetch: Callable[[Request], Awaitable[Page]]) -> Page:
    async def saved(number: int) -> Page:
        allow = range(300, 600) if number else request.allow
        asked = replace(request, body=_body(request, number), allow=allow, is_counted=not number)
        page = await fetch(asked)
        page.url = page.headers.get(URL, page.url)
        return page

    page = await saved(0)
    count = page.headers.get(CAPTURED, "")
    page.captured = [await saved(n + 1) for n in range(int(count) if count.isdecimal() else 0)]
    return page


def _body(request: Request, number: int) -> bytes:
    assert request.browsing
    parts = request.body, request.browsing.description.encode(), number and b"answer %d" % number
    return b"; ".join(part for part in parts if part)
