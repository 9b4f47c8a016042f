"""Sending URLs to a graph, each once."""

from dataclasses import dataclass
from math import inf

from scraper.api import (
    PAGE,
    STR,
    Count,
    Failure,
    Flow,
    Key,
    ListOf,
    Regex,
    Scope,
    Step,
    Template,
    node,
    option,
)
from scraper.lang import syntax
from scraper.nodes.requests import check_literal_url, web_url
from scraper.nodes.selecting import Selector, page_from
from scraper.runtime.context import Link
from scraper.runtime.counts import CountKey
from scraper.runtime.facts import DepthLimit, Expectation
from scraper.typing.outline import UrlTarget
from scraper.values.urls import same_site

# A queued link stores the URL of the page that has it, for failures to name, cut to this length.
_LONGEST_REFERRER = 300


@dataclass(frozen=True, kw_only=True)
class _Sender:
    to: UrlTarget = option(help="Where each new flow begins, with `url` set.")
    with_: dict[Key, Template] | None = option(None, help="More keys to set in each new flow.")


@node(
    fails={"overrun", "convert"},
    example="- fetch: ${url}\n- follow: h3 a\n  to: [log: '${url}']",
)
@dataclass(frozen=True)
class Follow(_Sender):
    """Start a flow for each link that the target has not been sent in this round.

    Links that lead or redirect to other hosts, `www.` aside, are counted and left. A page without
    links is no failure, but a run is troubled if a `write` is never reached because none has one.
    """

    follow: Selector
    from_: Template = option(written="${page}", help="The page or the HTML text with the links.")
    match: Regex | None = option(None, help="Only links with this regex in their absolute URL.")
    offsite: bool = option(False, help="Follow links and redirects to other hosts too.")
    depth: Count | None = option(None, help="Go at most this many links from the first page.")
    optional: bool = option(False, help="Finding no link on any page does not trouble the run.")

    def check(self, scope: Scope) -> Step:
        source, route = page_from(scope, self.from_), scope.route(self.to, self.with_, url=STR)
        if not self.offsite and scope.type_of("page") is not PAGE and _is_text(scope, self.from_):
            message = "without a `page`, every link of this text leads off the site"
            scope.error("missing-option", message, self.from_, "add `offsite: true`")
        query, match, offsite, depth = self.follow.query, self.match, self.offsite, self.depth
        assert query
        outcomes = [CountKey("follow", outcome, query.text) for outcome in ("none", "found")]
        links = Expectation.at(scope.node, "links", query.text, inf if self.optional else 1)
        scope.note(links)
        if depth is not None:
            scope.note(DepthLimit())
        sampled = scope.node

        def step(flow: Flow) -> None:
            page, counts = source(flow.map), flow.run.counts
            flow.run.kept_pages.sample(sampled, page, flow.lineage.is_subflow)
            urls, invalid = query.links(page, flow.run.page_of(route.body.entry))
            if invalid:
                counts["invalid"] += invalid
            if match:
                urls = [url for url in urls if match.matches(url)]
            counts[outcomes[bool(urls)]] += 1
            if not offsite:
                root = page.url[: page.url.index("/", 8) + 1]
                near = [url for url in urls if url.startswith(root) or same_site(url, page.url)]
                if len(near) < len(urls):
                    counts["offsite"] += len(urls) - len(near)
                urls = near
            counts[links.met if urls else links.unmet] += 1
            if depth is not None and flow.lineage.depth >= depth:
                counts["too_deep"] += len(urls)
            elif urls:
                flow.visit(route, urls, 1, Link(page.url[:_LONGEST_REFERRER], not offsite))

        return step


def _is_text(scope: Scope, template: Template) -> bool:
    return scope.expr(template).type is STR


@node(
    fails={"convert"},
    example="- visit: ['${url}?page=1', '${url}?page=2']\n  to: [log: '${url}']",
)
@dataclass(frozen=True)
class Visit(_Sender):
    """Start a flow for a URL, or for each of a list, that the target has not been sent this round.

    What is not an absolute URL fails this flow, after the others have been sent.
    """

    visit: Template

    def check(self, scope: Scope) -> Step:
        source = scope.url(self.visit, STR, ListOf(STR))
        route = scope.route(self.to, self.with_, url=STR)
        for term in (
            self.visit.items if isinstance(self.visit, syntax.ListDisplay) else [self.visit]
        ):
            if isinstance(term, syntax.Constant) and isinstance(term.value, str):
                check_literal_url(scope, term)

        def step(flow: Flow) -> None:
            given = source(flow.map)
            urls, first_failure = [], None
            for text in [given] if isinstance(given, str) else given:
                try:
                    url = web_url(text)
                    urls.append(text if url == text else url)
                except Failure as failure:
                    first_failure = first_failure or failure
            flow.visit(route, urls)
            if first_failure:
                raise first_failure

        return step
