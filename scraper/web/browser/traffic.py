"""What a page with steps has asked for, and what came of it."""

import re
from collections import Counter
from collections.abc import Awaitable
from http import HTTPStatus

from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.web.cookies import site_of
from scraper.web.redirects import REDIRECTS
from scraper.web.settings import Request, Skipped
from scraper.web.steps import Browsing

_DATA = ("XHR", "Fetch")
# What scripts add to a URL to get past caches: a time or a random fraction.
_CACHE_BUSTER = re.compile(r"(?<=[?=])(?:1\d{9}|1\d{12}|0\.\d{8,})(?=&|$)")


class Traffic:
    """Requests are numbered from 1, in the order in which the page makes them."""

    def __init__(self, request: Request, browsing: Browsing) -> None:
        self.made = 0
        self._awaited: set[int] = set()
        self._asked: Counter[int] = Counter()
        self.file: Page | None = None
        """The last file to which the tab was sent, in place of a page."""
        self.captured_bytes = 0
        # Why data from the page's own site last failed to arrive, for any reason and for a fault.
        self._refusal: str | None = None
        self._loss: str | None = None
        self._site = site_of(request.url)
        self._browsing = browsing
        self._captured: dict[int, Page] = {}

    @property
    def captured(self) -> list[Page]:
        return [self._captured[number] for number in sorted(self._captured)]

    @property
    def is_loading(self) -> bool:
        """Whether a request that the step has set off is under way."""
        return bool(self._awaited)

    def begin_step(self) -> None:
        """The requests that are under way now, such as a long poll, are not the step's."""
        self._awaited.clear()
        self._asked.clear()

    def forget_outcomes(self) -> None:
        self._refusal = self._loss = self.file = None

    def why_incomplete(self, has_grown: bool) -> str | None:
        """Why a step may not have brought all that it asked for.

        If the page has grown, what robots.txt or a 400 kept from it was something else, such as
        analytics. After a fault or a ban, though, it may have grown only by an error message.
        """
        if self._loss or has_grown:
            return self._loss
        return self._refusal or ("a request was still under way" if self.is_loading else None)

    async def watch(self, kind: str, request: Request, answer: Awaitable[Page]) -> Page:
        """`kind` is Chromium's type of resource."""
        number = self.made = self.made + 1
        asked = hash((request.method, _CACHE_BUSTER.sub("", request.url), request.body))
        self._asked[asked] += 1
        # The second may be a retry with a fresh token. More are a poll, which has no end.
        if self._asked[asked] <= 2:
            self._awaited.add(number)
        try:
            page = await answer
        except (Failure, Skipped) as error:
            self._note_refusal(kind, request, str(error), isinstance(error, Failure))
            self._browsing.has_missed_answers |= self._is_to_capture(kind, request)
            raise
        finally:
            self._awaited.discard(number)
        if page.status in REDIRECTS:
            return page
        # Many APIs answer 404 for the page after the last.
        if page.status >= HTTPStatus.BAD_REQUEST and page.status != HTTPStatus.NOT_FOUND:
            is_ban = page.status == HTTPStatus.FORBIDDEN
            self._note_refusal(kind, request, f"{page.url}: HTTP {page.status}", is_ban)
        if kind == "Document" and is_file(page):
            self.file = page
        if self._is_to_capture(kind, request):
            self._captured[number] = page
            self.captured_bytes += page.size
        return page

    def _is_to_capture(self, kind: str, request: Request) -> bool:
        captures = self._browsing.captures
        is_answer = kind in (*_DATA, "Document") and request.method != "OPTIONS"
        return bool(is_answer and captures and captures(request.url))

    def _note_refusal(self, kind: str, request: Request, why: str, is_loss: bool) -> None:
        if kind in _DATA and site_of(request.url) == self._site:
            self._refusal, self._loss = why, why if is_loss else self._loss


def is_file(page: Page) -> bool:
    """Whether a browser would save the answer, and stay on the page that it shows."""
    return page.is_attachment or (bool(page.size) and not page.may_be_html)
