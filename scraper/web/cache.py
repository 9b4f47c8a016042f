"""The HTTP cache: responses kept in SQLite, so that a request need not be made again."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path

import trio

from scraper.values.clock import now
from scraper.values.failures import Failure, StorageError
from scraper.values.page import Page
from scraper.values.placeholders import PageCodec
from scraper.values.urls import without_fragment
from scraper.web.failures import BadStatus
from scraper.web.headers import Headers
from scraper.web.rate_limits import effective_status
from scraper.web.retries import is_transient
from scraper.web.settings import Request, Send, Skipped

_KEPT_WHEN_STALE = 30 * 86_400
_ROUNDS_KEPT = 8
_SKIPPED = 0
_GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS answers (
    key BLOB PRIMARY KEY, round INTEGER, fetched REAL, useless REAL,
    status INTEGER, public INTEGER, url BLOB, hops BLOB, head BLOB, body BLOB
);
CREATE INDEX IF NOT EXISTS by_round ON answers (round) WHERE round IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_age ON answers (useless);
DELETE FROM answers WHERE round IS NOT NULL;
"""


@dataclass
class _Answer:
    page: Page
    """With the status `_SKIPPED`, it stands for a URL that robots.txt forbids."""
    hops: list[tuple[str, bool]]
    fetched: float = field(default_factory=lambda: now().timestamp())


@dataclass
class _Flight:
    """A request under way, for which identical ones wait."""

    done: trio.Event = field(default_factory=trio.Event)
    failure: Failure | None = None


class Cache:
    def __init__(self, path: Path, codec: PageCodec) -> None:
        self.hits = 0
        self._path, self._codec = path, codec
        self._flights: dict[bytes, _Flight] = {}
        self._newest_round = 0
        with self._storing():
            os.close(os.open(path, os.O_CREAT, 0o600))
            self._db = sqlite3.connect(path, isolation_level=None)
            self._db.executescript(_SCHEMA)
            self._db.execute("DELETE FROM answers WHERE useless < ?", (now().timestamp(),))

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._db.execute("DELETE FROM answers WHERE round IS NOT NULL")
        self._db.close()

    async def get(
        self,
        request: Request,
        send: Send,
        variant: object,
        round: int | None,
        seconds: float,
    ) -> Page:
        """The answer of this round, or else one that is at most so many seconds old.

        `variant` is whatever else tells two requests apart. It raises what `send` would.
        """
        key = self._key(request, variant, round)
        while flight := self._flights.get(key):
            await flight.done.wait()
            if flight.failure:
                raise flight.failure
        answer = self._read(key)
        if answer and request.public_only and answer.page.status and not answer.page.public:
            answer = None
        if answer and 0 <= now().timestamp() - answer.fetched < seconds:
            self.hits += 1
            return _replay(answer, request)
        flight = self._flights[key] = _Flight()
        try:
            answer = await _ask(request, send, None if request.is_rendered else answer)
            page = answer.page
            is_unrendered = request.is_rendered and request.has_left_site(page.url)
            if not (is_unrendered or is_transient(effective_status(page.status, page.headers))):
                self._write(key, answer, round, seconds)
        except Failure as failure:
            flight.failure = failure
            raise
        finally:
            self._flights.pop(key).done.set()
        return _replay(answer, request)

    def _key(self, request: Request, variant: object, round: int | None) -> bytes:
        policy = request.policy
        url = request.url if request.is_rendered else without_fragment(request.url)
        headers = sorted((name.lower(), value) for name, value in request.headers.items())
        unfollowed = [status for status in range(300, 400) if status in request.allow]
        asked = request.method, url, headers, request.body, request.session, unfollowed
        text = repr((asked, policy.user_agent, policy.robots, variant, round))
        return hashlib.blake2b(text.encode(), key=self._codec.key, digest_size=20).digest()

    def _read(self, key: bytes) -> _Answer | None:
        query = "SELECT fetched, status, public, url, hops, head, body FROM answers WHERE key = ?"
        with self._storing():
            row = self._db.execute(query, (key,)).fetchone()
        if row is None:
            return None
        fetched, status, public, *redacted = row
        url, hops, head, body = map(self._codec.show, redacted)
        page = Page(url.decode(), status, Headers(head), body, bool(public))
        return _Answer(page, [(x[1:], x[0] == "1") for x in hops.decode().splitlines()], fetched)

    def _write(self, key: bytes, answer: _Answer, round: int | None, seconds: float) -> None:
        page = answer.page
        hops = "\n".join(f"{is_permanent:d}{url}" for url, is_permanent in answer.hops)
        head = "".join(f"\n{n}: {value}" for n, value in page.headers.items() if n != "set-cookie")
        texts = page.url.encode(), hops.encode(), f"{head}\n".encode(), page.body
        useless = answer.fetched + seconds + _KEPT_WHEN_STALE
        row = key, round, answer.fetched, useless, page.status, page.public
        with self._storing():
            self._db.execute(
                "REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*row, *map(self._codec.hide, texts)),
            )
            if round and round > self._newest_round:
                self._newest_round = round
                self._db.execute("DELETE FROM answers WHERE round <= ?", (round - _ROUNDS_KEPT,))

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            message = f"the cache {self._path} cannot be used ({error}). It is safe to delete it"
            raise StorageError(message) from None


async def _ask(request: Request, send: Send, stale: _Answer | None) -> _Answer:
    """Sends the request, as a conditional one if `stale` has an ETag or a date."""
    hops: list[tuple[str, bool]] = []
    known = stale.page.headers if stale and stale.page.status == HTTPStatus.OK else {}
    conditions = {ask: known[name] for name, ask in _CONDITIONS.items() if name in known}
    # The caller's `on_redirect` runs afterwards: if it raised midway, nothing would be cached.
    asking = replace(
        request, headers={**conditions, **request.headers}, on_redirect=lambda *x: hops.append(x)
    )
    try:
        page = await send(asking)
    except Skipped as skipped:
        page = Page(skipped.url, _SKIPPED, {}, b"")
    except BadStatus as failure:
        if failure.page.status not in _GONE:
            raise
        page = failure.page
    if stale and conditions and page.status == HTTPStatus.NOT_MODIFIED:
        if page.url != stale.page.url:
            return await _ask(request, send, None)
        page = stale.page
    return _Answer(page, hops)


def _replay(answer: _Answer, request: Request) -> Page:
    page = answer.page
    if request.on_redirect:
        for hop in answer.hops:
            request.on_redirect(*hop)
    if page.status == _SKIPPED:
        raise Skipped(page.url)
    if page.status >= 400 and not request.allows(page.status, page.headers):
        raise BadStatus(request.url, page)
    return page
