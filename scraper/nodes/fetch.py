"""Fetching a page."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from scraper.api import (
    PAGE,
    STOP,
    STR,
    Flow,
    Key,
    Node,
    Scope,
    Step,
    Template,
    node,
    option,
    without_fragment,
)
from scraper.nodes.requests import RequestMaker, RequestOptions


class _Duplicate(Exception):
    """A redirect leads, for good, to a page that another flow has."""


@node(
    fails={"http", "network", "overrun", "convert"},
    example="- fetch: ${url}\n- log: ${page.status} from ${page.url}",
)
@dataclass(frozen=True)
class Fetch(RequestOptions):
    """Make a request, and keep the page. A URL that robots.txt forbids ends the flow as skipped."""

    fetch: Template
    put: Key = option("page", help="The key for the page.")

    def check(self, scope: Scope) -> Step:
        maker = RequestMaker(scope, self, self.fetch)
        target = scope.target_of(maker.url) if self.is_plain_get and maker.url.type is STR else None
        put = scope.bind(self.put, PAGE)

        async def step(flow: Flow) -> Any:
            request = maker.make(flow)
            if target:
                request.on_redirect = partial(_redirected, flow, target)
                _count_as_sent(flow, target, request.url)
            try:
                page = await maker.send(flow, request)
            except _Duplicate:
                flow.run.counts["duplicates"] += 1
                return STOP
            if page is None:
                return STOP
            if target and page.url is not request.url:
                _count_as_sent(flow, target, page.url)
            flow.map[put] = page
            return None

        return step


def _count_as_sent(flow: Flow, target: Node, url: str) -> None:
    if url not in flow.claims:
        flow.claim(target, flow.run.vault.mask(without_fragment(url)))


def _redirected(flow: Flow, target: Node, url: str, is_permanent: bool) -> None:
    url = flow.run.vault.mask(without_fragment(url))
    if is_permanent and flow.claims and not flow.claim(target, url, or_end=True):
        raise _Duplicate
