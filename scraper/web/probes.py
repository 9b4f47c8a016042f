"""Asking again for a page that has worked, to learn whether its host still answers."""

from dataclasses import replace
from typing import NamedTuple

from scraper.web.redirects import origin_of
from scraper.web.settings import Request, Send

_START_OF_FILE = 65_536
_MOST_PAGES, _MOST_VERSIONS = 4, 16


class GoodPage(NamedTuple):
    """A page that has worked, and how to ask for it. An earlier process leaves only the URL."""

    url: str
    section: str
    request: Request | None = None
    send: Send | None = None

    @classmethod
    def of(cls, request: Request, send: Send) -> "GoodPage":
        # The callbacks would keep a flow, and its pages, in memory.
        kept = replace(request, on_redirect=None, on_turn=None)
        return cls(request.url, section_of(request.url), kept, send)

    def probe(self, waiting: Request, send: Send) -> tuple[Request, Send]:
        """With only a URL, it is asked for in the manner of a request that waits for the host."""
        if self.request and self.send:
            return _as_probe(self.request), self.send
        is_same_origin = origin_of(waiting.url) == origin_of(self.url)
        headers = waiting.headers if is_same_origin else {}
        request = Request(
            self.url,
            waiting.policy,
            headers={n: v for n, v in headers.items() if not n.lower().startswith("content-")},
            public_only=waiting.public_only,
            secret_headers=waiting.secret_headers,
            session=waiting.session,
            sink=waiting.sink,
        )
        return _as_probe(request), send


class GoodPages:
    """The latest pages of an origin that have worked, at most two of each section."""

    def __init__(self) -> None:
        self.pages: list[GoodPage] = []
        self.version = 0
        """Grows when a section gains a page, but only at first, since each change is stored."""

    def add_urls(self, urls: list[str]) -> None:
        """Those of another process, where this one has none that are as good."""
        for url in reversed(urls):
            section = section_of(url)
            alike = [each.url for each in self.pages if each.section == section]
            if len(alike) < 2 and url not in alike:
                self.add(GoodPage(url, section))

    def add(self, new: GoodPage) -> None:
        others = [each for each in self.pages if each.url != new.url]
        alike = [each for each in others if each.section == new.section]
        if len(alike) > 1:
            others.remove(alike[-1])
        elif len(others) == len(self.pages):
            self.version = min(self.version + 1, _MOST_VERSIONS)
        self.pages = [new, *others[: _MOST_PAGES - 1]]

    def to_probe_for(self, waiting: Request, send: Send) -> list[GoodPage]:
        """Two, since one may have broken by itself.

        Those of the request's own section come first: a cached home page outlives many an outage.
        """
        url, section = waiting.url, section_of(waiting.url)
        pages = sorted(self.pages, key=lambda each: (each.url == url, each.section != section))[:2]
        if not any(each.request for each in pages) and is_safe_probe(waiting):
            # A URL from an earlier process may have expired, or need other headers.
            pages.append(GoodPage.of(waiting, send))
        return pages

    def prefer(self, refused: list[GoodPage], answered: GoodPage) -> None:
        self.pages = [each for each in self.pages if each not in refused]
        self.add(answered)


def section_of(url: str) -> str:
    """The first folder of the path, or the name of a script that takes a query."""
    path, has_query, _ = url.partition("?")
    parts = path.split("/", 4)
    return parts[3] if has_query or len(parts) > 4 else ""


def is_safe_probe(request: Request) -> bool:
    return request.method == "GET" and not (request.body or request.may_act)


def _as_probe(request: Request) -> Request:
    """One attempt, which writes no file."""
    policy, headers = replace(request.policy, retries=0), request.headers
    if request.sink:
        headers = {**headers, "Range": f"bytes=0-{_START_OF_FILE - 1}"}
        # A server may ignore the range. A body that is too large is an answer all the same.
        policy = replace(policy, max_size=_START_OF_FILE)
    return replace(
        request,
        policy=policy,
        headers=headers,
        sink=None,
        is_probe=True,
        is_counted=False,
    )
