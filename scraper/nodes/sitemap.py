"""The URLs in a site's sitemaps, as a stream."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from functools import partial
from os import urandom
from typing import Any, ClassVar

from scraper.api import (
    DURATION,
    STR,
    TIME,
    BadElement,
    Cursor,
    Failure,
    Flow,
    Record,
    Regex,
    Scope,
    Source,
    Stream,
    Template,
    node,
    option,
)
from scraper.extraction import sitemaps
from scraper.lang import syntax
from scraper.nodes.requests import RequestMaker, RequestOptions, web_url
from scraper.nodes.waiting import awaited
from scraper.typing.places import Place
from scraper.values.clock import now
from scraper.values.conversions import converter, describe, parse_json, to_json
from scraper.values.types import nullable
from scraper.values.units import parse_duration
from scraper.values.urls import origin, without_anchor
from scraper.web.settings import Request

MAX_NESTING = 5
MAX_FILES = 100_000
_BATCH = 1_000
_NO_ROBOTS = (400, 401, 403, 404, 405, 410)


@node(
    effect=True,
    fails={"http", "network", "overrun", "convert"},
    example="- sitemap: ${url}\n  match: /page/\n- fetch: ${url}\n- log: ${page.url}",
)
@dataclass(frozen=True)
class Sitemap(Stream, RequestOptions):
    """Start a flow for each URL in a sitemap, with `{url, lastmod}` at `item`, and `url` set.

    It follows indexes. Given a site's root or its robots.txt, it reads the sitemaps that are named
    there, or else /sitemap.xml. A sitemap that cannot be read is one failure, and the rest go on.
    """

    sitemap: Template
    match: Regex | None = option(None, help="Keep the URLs in which this regex is found.")
    since: Template | None = option(
        None, help="Leave out what last changed before a time, a date, or a duration ago: `2d`."
    )
    render: bool = field(default=False, init=False)

    also: ClassVar[Mapping[str, str]] = {"url": "url"}

    def keeps_keys(self, scope: Scope) -> bool:
        return True

    def source(self, scope: Scope) -> Source:
        maker = RequestMaker(scope, self, self.sitemap)
        since = self.since and scope.expr(self.since, *map(nullable, (TIME, DURATION, STR)))
        cutoff_of = partial(_cutoff, zone=scope.zone)
        if self.put == "url":
            scope.error("bad-value", "`sitemap` sets `url` itself", self.put)
        if isinstance(self.since, syntax.Constant) and isinstance(self.since.value, str):
            scope.parsed(self.since, cutoff_of, "bad-value")

        def begin(flow: Flow) -> dict[str, Any]:
            cutoff = since(flow.map) if since else None
            name = urandom(6).hex()
            since_ = None if cutoff is None else cutoff_of(cutoff).isoformat()
            return {"seen": name, "name": name, "first": ["", 0], "since": since_}

        def elements(flow: Flow, opened: dict[str, Any], cursor: Cursor) -> Iterator[Any]:
            return iter(_SitemapWalk(self, maker, scope.place, flow, opened, cursor))

        return Source(Record({"url": STR, "lastmod": nullable(TIME)}), begin, elements)


def _cutoff(since: datetime | float | str, zone: tzinfo | None) -> datetime:
    try:
        if isinstance(since, int | float):
            return now() - timedelta(seconds=since)
        if isinstance(since, str) and since.endswith(tuple("smhd")):
            return now() - timedelta(seconds=parse_duration(since))
        time: datetime = converter(TIME, zone)(since, None)
    except (Failure, OverflowError):
        cause = "`since` takes a time, a date such as `2024-03-01`, or a duration such as `2d`"
        raise Failure("convert", f"{cause}, not {describe(since)}", cause=cause) from None
    return time


class _SitemapWalk:
    """One flow's walk through its sitemaps.

    A sitemap is fetched once, and what it lists is kept in the node's marks, which a checkpoint
    stores together with the cursor. So a resumed run goes on with that copy, whatever the site has
    done to the original. The cursor counts the files read and listed, and the current file's
    entries given and kept.

    A file is stored as its URL and its depth among indexes. The node's own URL may be secret, so
    that one is stored as "", and /sitemap.xml as a relative URL.
    """

    def __init__(
        self,
        form: Sitemap,
        maker: RequestMaker,
        place: Place,
        flow: Flow,
        opened: dict[str, Any],
        cursor: Cursor,
    ) -> None:
        self._form, self._maker, self._place, self._flow = form, maker, place, flow
        self._opened = opened
        self._since = opened["since"] and datetime.fromisoformat(opened["since"])
        self._marks = flow.marks(place.node)
        cursor.position = cursor.position or {"read": 0, "listed": 1, "given": 0, "kept": 0}
        self._at: dict[str, int] = cursor.position

    def __iter__(self) -> Iterator[Any]:
        at, opened = self._at, self._opened
        yield from self._kept_entries()
        while (number := at["read"]) < at["listed"]:
            reference, depth = self._stored("file", number) if number else opened["first"]
            try:
                listing = yield from awaited(partial(self._listing, reference))
                self._keep(listing, depth)
            except Failure as failure:
                # If the whole flow is to fail, the cursor stays at this file for a retry.
                is_only = not number or reference == "/sitemap.xml"
                if is_only or self._form.collect or self._flow.lineage.is_subflow:
                    raise
                at["read"] += 1
                alone = {"name": f"{opened['name']}.{number}", "first": [reference, depth]}
                yield BadElement(failure, opened | alone)
            else:
                at["read"] += 1
                yield from self._kept_entries()

    def _kept_entries(self) -> Iterator[dict[str, Any]]:
        at = self._at
        while at["given"] < at["kept"]:
            batch, given = divmod(at["given"], _BATCH)
            for url, lastmod in self._stored("batch", batch)[given:]:
                at["given"] += 1
                if self._marks.add(self._seen_key("url", url)):
                    yield {"url": url, "lastmod": lastmod and datetime.fromisoformat(lastmod)}
            self._store("batch", batch, None)

    def _keep(self, listing: sitemaps.Listing, depth: int) -> None:
        at, since, match = self._at, self._since, self._form.match
        wanted = [
            (entry.url, entry.lastmod)
            for entry in listing.entries
            if entry.url
            and not (since and entry.is_older_than(since))
            and (listing.is_index or not match or match.matches(entry.url))
        ]
        if listing.is_index:
            self._list_files([url for url, _ in wanted], depth + 1)
        else:
            at["given"], at["kept"] = 0, len(wanted)
            for start in range(0, len(wanted), _BATCH):
                self._store("batch", start // _BATCH, wanted[start : start + _BATCH])
        self._flow.run.counts["invalid"] += sum(not entry.url for entry in listing.entries)

    def _list_files(self, references: list[str], depth: int) -> None:
        keys = {self._seen_key("file", each): each for each in references}
        new = {key: each for key, each in keys.items() if self._marks.get(key) is None}
        if new and depth > MAX_NESTING:
            raise Failure("overrun", f"sitemap indexes are nested more than {MAX_NESTING} deep")
        if self._at["listed"] + len(new) > MAX_FILES:
            raise Failure("overrun", f"the indexes list more than {MAX_FILES:,} sitemaps")
        for key, reference in new.items():
            self._marks.add(key)
            self._store("file", self._at["listed"], [reference, depth])
            self._at["listed"] += 1

    async def _listing(self, reference: str) -> sitemaps.Listing:
        from trio import to_thread

        flow, maker = self._flow, self._maker
        for key, slow in self._place.slow.items():
            flow.map[key] = await to_thread.run_sync(slow, flow.map)
        own = web_url(flow.run.vault.reveal(maker.url(flow.map)))
        is_robots = not reference and own in (web_url("/", own), web_url("/robots.txt", own))
        url = web_url("/robots.txt" if is_robots else reference or own, own)
        request = maker.make(flow, url)
        if origin(url) != origin(own):
            request = _without_credentials(request, url)
        if is_robots:
            request.allow = _NO_ROBOTS
        self._marks.add(self._seen_key("file", flow.run.vault.mask(url)))
        page = await maker.send(flow, request)
        if page and is_robots:
            named = sitemaps.named_in_robots(page)
            is_named = page.status < 300 and any(entry.url for entry in named.entries)
            return named if is_named else sitemaps.Listing([sitemaps.Entry("/sitemap.xml")], True)
        if page is None or page.status >= 300:
            return sitemaps.Listing([], False)
        try:
            zone = self._place.node.graph.unit.zone
            return await to_thread.run_sync(sitemaps.read, page, request.policy.max_size, zone)
        except Failure as failure:
            raise Failure(failure.kind, f"{page.url}: {failure}", cause=failure.cause) from None

    def _seen_key(self, sort: str, url: str) -> str:
        return f"{self._opened['seen']} {sort} {without_anchor(url)}"

    def _store(self, sort: str, number: int, value: Any) -> None:
        self._marks.set(f"{self._opened['name']} {sort} {number}", value and to_json(value))

    def _stored(self, sort: str, number: int) -> Any:
        return parse_json(self._marks.get(f"{self._opened['name']} {sort} {number}") or "")


def _without_credentials(request: Request, url: str) -> Request:
    """Without the query, the body and the credentials, which were meant for the node's own site."""
    headers = {
        name: value
        for name, value in request.headers.items()
        if name.lower() not in ("authorization", "cookie", "content-type")
        and name.lower() not in request.secret_headers
    }
    return replace(request, url=url, method="GET", body=None, headers=headers)
