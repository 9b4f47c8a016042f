"""Saved pages, which stand in for the network."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from mimetypes import MimeTypes
from typing import Any, NamedTuple
from urllib.parse import parse_qs

import httpx

from scraper.values import urls
from scraper.values.secrets import MASK, Vault
from scraper.web.settings import Skipped
from scraper.web.wire import Fault

# Python's own table, which is the same on every machine.
TYPES = MimeTypes()


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes
    sent: str | None = None
    """If set, this answers only a request with such a body."""


def request_line(method: str, url: str) -> str | None:
    """One spelling for all requests that are the same, or None if the URL is not of the web."""
    whole = urls.absolute(url, None)
    if whole is None or not urls.is_web(whole):
        return None
    whole = urls.without_anchor(whole).replace("%2A" * len(MASK), MASK)
    return whole if method.upper() == "GET" else f"{method.upper()} {whole}"


def masked(data: bytes, vault: Vault) -> bytes:
    return vault.mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def masked_text(data: bytes, vault: Vault) -> str:
    return masked(data, vault).decode(errors="backslashreplace")


def _as_row(request: httpx.Request, body: str) -> Any:
    """JSON as its value, a form as a map, with a list for a repeated name, and else the text."""
    content_type = request.headers.get("content-type", "")
    if "x-www-form-urlencoded" in content_type:
        fields = parse_qs(body, keep_blank_values=True).items()
        return {name: values if values[1:] else values[0] for name, values in fields}
    with suppress(ValueError):
        return json.loads(body) if "json" in content_type else body
    return body


class SavedPages(httpx.AsyncBaseTransport):
    """Replays the saved answers to a request in order, and then repeats the last one."""

    def __init__(self, pages: dict[str, list[Answer]], vault: Vault, skips_unsaved: bool) -> None:
        self.unsaved: dict[str, None] = {}
        self._pages, self._vault, self._skips_unsaved = pages, vault, skips_unsaved
        self._turns: Counter[tuple[str, str | None]] = Counter()
        self._watched: dict[str, Callable[[Any], None]] = {}

    def watch(self, name: str, on_body: Callable[[Any], None]) -> None:
        """If the name is like `POST URL`, pass on the body of each such request.

        Where no answer is saved, it then gets an empty one.
        """
        method, _, url = name.partition(" ")
        if method in ("POST", "PUT", "PATCH", "DELETE") and (line := request_line(method, url)):
            self._watched[line] = on_body

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = str(request.url)
        line, hidden = (request_line(request.method, u) or u for u in (url, self._vault.mask(url)))
        # A URL with a fragment has a saved page of its own only if it was rendered.
        lines = line, hidden, urls.without_fragment(line), urls.without_fragment(hidden)
        line = next(filter(self._pages.get, lines), line)
        saved = self._pages.get(line, [])
        bodies = request.content.decode(errors="replace"), masked_text(request.content, self._vault)
        fitting = [a for a in saved if a.sent in bodies] or [a for a in saved if a.sent is None]
        if on_body := next(filter(None, map(self._watched.get, lines)), None):
            on_body(_as_row(request, bodies[1]))
            fitting = fitting or [Answer(200, {}, b"")]
        if not fitting:
            if request.url.path == "/robots.txt":
                return httpx.Response(404)
            if self._skips_unsaved:
                raise Skipped(url)
            self.unsaved[hidden] = None
            raise Fault("network", "no page is saved for this request")
        key = line, fitting[0].sent
        answer = fitting[min(self._turns[key], len(fitting) - 1)]
        self._turns[key] += 1
        headers = httpx.Headers(answer.headers, encoding="utf-8")
        return httpx.Response(answer.status, headers=headers, stream=httpx.ByteStream(answer.body))
