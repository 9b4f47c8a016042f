"""Fetching a page."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from scraper.api import PAGE, STOP, STR, Flow, Key, Scope, Step, Template, node, option
from scraper.nodes.requests import Offsite, RequestMaker
from scraper.nodes.steps import PageOptions, sender
from scraper.runtime.facts import Expectation
from scraper.typing.outline import Node
from scraper.values.urls import same_site
from scraper.web.settings import Request


class _Duplicate(Exception):
    """A permanent redirect leads to a page that another flow has been sent to."""


@node(
    fails={"http", "network", "overrun", "convert"},
    example="- fetch: ${url}\n- log: ${page.status} from ${page.url}",
)
@dataclass(frozen=True)
class Fetch(PageOptions):
    """Make a request, and keep the page. A URL that robots.txt forbids ends the flow as skipped."""

    fetch: Template
    put: Key = option("page", help="The key for the page.")

    def check(self, scope: Scope) -> Step:
        maker = RequestMaker(scope, self.rendering_if_needed(), self.fetch)
        get_page = sender(scope, self, maker)
        target = scope.target_of(maker.url) if self.is_plain_get and maker.url.type is STR else None
        put = scope.bind(self.put, PAGE)
        on_site = Expectation.at(scope.node, "site", "fetch")
        scope.note(on_site)
        after = scope.place.next

        async def send(flow: Flow, request: Request) -> Any:
            # A URL with a query, whose page no node reads, is asked for to make something happen.
            request.may_act = "?" in request.url and not (after and put in after.live)
            if link := maker.link_of(flow):
                request.stays_on_site = link.stays_on_site
            if target:
                site = request.url if request.stays_on_site else None
                request.on_redirect = partial(_redirected, flow, target, site)
                _count_as_sent(flow, target, request.url)
            try:
                page = await get_page(flow, request)
            except _Duplicate:
                flow.run.counts["duplicates"] += 1
                return STOP
            except Offsite:
                flow.run.counts.update(["redirected_offsite", on_site.unmet])
                return STOP
            if page is None:
                return STOP
            flow.run.counts[on_site.met] += 1
            if target and page.url is not request.url:
                _count_as_sent(flow, target, page.url)
            flow.map[put] = page
            return None

        return lambda flow: maker.in_turn(flow, maker.make(flow), send)


def _count_as_sent(flow: Flow, target: Node, url: str) -> None:
    if url not in flow.claims:
        flow.claim(target, _mark_for(flow, target, url))


def _redirected(flow: Flow, target: Node, site: str | None, url: str, is_permanent: bool) -> None:
    if site and not same_site(url, site):
        return  # The redirect is counted as offsite, so it must not count as a duplicate.
    if (
        is_permanent
        and flow.claims
        and not flow.claim(target, _mark_for(flow, target, url), or_end=True)
    ):
        raise _Duplicate


def _mark_for(flow: Flow, target: Node, url: str) -> str:
    return flow.run.vault.mask(flow.run.page_of(target)(url))
