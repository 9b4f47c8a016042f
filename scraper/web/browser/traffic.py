"""What a page with steps has asked for, and what came of it."""

from collections.abc import Awaitable
from http import HTTPStatus

from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.web.cookies import site_of
from scraper.web.redirects import REDIRECTS
from scraper.web.settings import Request, Skipped
from scraper.web.steps import Browsing

_DATA = ("XHR", "Fetch")


class Traffic:
    """Requests are numbered from 1, in the order in which the page makes them."""

    def __init__(self, request: Request, browsing: Browsing) -> None:
        self.made = 0
        self.in_flight: set[int] = set()
        self.refusal: str | None = None
        """Why data from the page's own site last failed to arrive."""
        self.file: Page | None = None
        """The last file to which the tab was sent, in place of a page."""
        self.captured_bytes = 0
        self._site = site_of(request.url)
        self._browsing = browsing
        self._captured: dict[int, Page] = {}

    @property
    def captured(self) -> list[Page]:
        return [self._captured[number] for number in sorted(self._captured)]

    async def watch(self, kind: str, request: Request, answer: Awaitable[Page]) -> Page:
        """`kind` is Chromium's type of resource."""
        number = self.made = self.made + 1
        self.in_flight.add(number)
        try:
            page = await answer
        except (Failure, Skipped) as error:
            self._note_refusal(kind, request, str(error))
            self._browsing.has_missed_answers |= self._is_to_capture(kind, request)
            raise
        finally:
            self.in_flight.discard(number)
        if page.status in REDIRECTS:
            return page
        # Many APIs answer 404 for the page after the last.
        if page.status >= HTTPStatus.BAD_REQUEST and page.status != HTTPStatus.NOT_FOUND:
            self._note_refusal(kind, request, f"{page.url}: HTTP {page.status}")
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

    def _note_refusal(self, kind: str, request: Request, why: str) -> None:
        if kind in _DATA and site_of(request.url) == self._site:
            self.refusal = why


def is_file(page: Page) -> bool:
    """Whether a browser would save the answer, and stay on the page that it shows."""
    is_attached = page.headers.get("content-disposition", "").lower().startswith("attachment")
    return is_attached or (bool(page.size) and not page.may_be_html)
