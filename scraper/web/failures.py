"""How a request fails, and what its message says."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import orjson

from scraper.extraction.element_text import visible_text
from scraper.values.failures import Failure, Kind
from scraper.values.page import Page

MAX_EXCERPT = 300
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_READ_CHARACTERS = 65_536
# Where APIs put their reason. These fields are shown first, so that truncation keeps them.
_REASON_FIELDS = ("message", "detail", "error_description", "error", "errors", "title")


class RequestFailure(Failure):
    """`reached` is the URL to which the request's redirects had led."""

    is_refusal = False
    """Whether a ban or an outage of the host would explain it."""
    page: Page | None = None

    def __init__(self, kind: Kind, message: str, cause: str, reached: str) -> None:
        super().__init__(kind, message, cause=cause)
        self.reached = reached

    def followed_by(self, text: str) -> RequestFailure:
        """A copy with a longer message. Several flows may share the original."""
        longer = RequestFailure(self.kind, self.message + text, self.cause, self.reached)
        longer.page = self.page
        return longer


class BadStatus(RequestFailure):
    """A status of 400 or more that is not allowed. It keeps the page, for `logged_out` to see."""

    page: Page

    def __init__(self, url: str, page: Page, retried: int = 0, more: str = "") -> None:
        cause = status_phrase(page.status)
        super().__init__("http", located(url, page.url, cause, retried) + more, cause, page.url)
        self.page = page
        self._url, self._retried = url, retried

    def followed_by(self, text: str) -> BadStatus:
        return BadStatus(self._url, self.page, self._retried, text)


def blocked(url: str, page: Page) -> RequestFailure:
    cause = "`blocked` holds for the answer"
    # It is the host that was asked which blocks us, wherever it keeps its captcha.
    failure = RequestFailure("http", located(url, page.url, cause, 0), cause, url)
    failure.is_refusal, failure.page = True, page
    return failure


def status_phrase(status: int) -> str:
    return f"HTTP {status} {_PHRASES.get(status, '')}".rstrip()


def located(asked: str, reached: str, what: str, retried: int) -> str:
    where = asked if reached == asked else f"{asked}, redirected to {reached}"
    return f"{where}: {what}" + (f", after {retried + 1} attempts" if retried else "")


def excerpt(page: Page, mask: Callable[[str], str]) -> str:
    """One short line from an error response, or nothing if it says no more than its status.

    Secrets are masked before each truncation, since half a secret would not be recognised.
    """
    if b"\0" in page.body[:1024] or page.content_type.startswith("image/"):
        return ""
    text = mask(page.text)[:_READ_CHARACTERS].strip()
    text = _text_of_markup(text) if text.startswith("<") else _reason_first(text)
    printable = "".join(each if each.isprintable() else " " for each in mask(text))
    line = mask(" ".join(printable.split()))
    if set(line.lower().split()) <= set(status_phrase(page.status).lower().split()):
        return ""
    return line if len(line) <= MAX_EXCERPT else line[: MAX_EXCERPT - 1] + "…"


def _text_of_markup(markup: str) -> str:
    """All the text of a short document. Of a whole page, with its menus, only the title."""
    page = Page("", 0, {"content-type": "text/html; charset=utf-8"}, markup.encode())
    try:
        text, title = visible_text(page.root, page), page.root.css_first("title")
    except Failure:
        return ""
    return title.text() if title and not 0 < len(text) <= MAX_EXCERPT else text


def _reason_first(text: str) -> str:
    """JSON without its indentation and its escapes. Any other text as it is."""
    with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
        value = orjson.loads(text)
        if isinstance(value, dict):
            value = {name: value[name] for name in _REASON_FIELDS if name in value} | value
        return orjson.dumps(value).decode()
    return text
