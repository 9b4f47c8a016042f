"""Telling the kinds of page that link to ever more of their own kind, as a calendar does."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

# After so many links to its own kind, a pattern's links wait in a queue of their own.
OWN_QUEUE_FROM = 100
FIRST_WARNING_AT = 1_000
_MOST_PATTERNS = 20_000
_DEEPEST = 3

_has_digit = re.compile(r"\d").search
_has_date = re.compile(
    r"(?i)(?<!\d)[12]\d{3}(?:[-/]\d\d?|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)(?!\d)"
    r"|calendar|[?&](?:year|month|week|day|date)="
).search


def pattern_of(url: str) -> str:
    """The URL with `*` for what varies, as in `https://a.example/events/*` or `…/find?month=*`."""
    address, _, query = url.partition("#")[0].partition("?")
    scheme, _, host, *segments = address.split("/")
    kept = [f"{scheme}/", host]
    for depth, segment in enumerate(segments):
        is_name = depth and depth == len(segments) - 1 and segment and not query
        if is_name or depth == _DEEPEST or (depth and _has_digit(segment)):
            return "/".join([*kept, "*"])
        kept.append("*" if _has_digit(segment) else segment)
    return "/".join(kept) + (f"?{query.partition('=')[0]}=*" if query else "")


@dataclass(slots=True)
class _Links:
    """The new links that lead from the pages of one pattern, and to them."""

    alike: int = 0
    outward: int = 0
    inward: int = 0
    warnings: int = 0

    @property
    def feeds_itself(self) -> bool:
        """Products link to each other too, but many of them are found on listings."""
        return self.alike >= OWN_QUEUE_FROM and self.alike > 10 * self.inward


class UrlPatterns:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._links: defaultdict[tuple[int, str], _Links] = defaultdict(_Links)

    def note(self, round: int, page: str, urls: list[str]) -> str | None:
        """Count a page's new links. Gives its pattern, if they are to wait apart from others."""
        if len(self._links) >= _MOST_PATTERNS:
            by_size = sorted(self._links.items(), key=lambda each: each[1].alike + each[1].inward)
            self._links = defaultdict(_Links, by_size[_MOST_PATTERNS // 2 :])
        pattern = pattern_of(page)
        start, varies, _ = pattern.partition("*")
        links, alike = self._links[round, pattern], 0
        for url in urls:
            if varies and url.startswith(start):
                alike, latest = alike + 1, url
            else:
                other = url
        if outward := len(urls) - alike:
            links.outward += outward
            # One stands for all, since a pattern for each link would slow every crawl.
            self._links[round, pattern_of(other)].inward += outward
        links.alike += alike
        if not links.feeds_itself:
            return None
        if alike and links.alike >= FIRST_WARNING_AT * 10**links.warnings:
            links.warnings += 1
            # The pages of a long listing feed themselves too, but they lead to its items.
            if links.alike > 10 * links.outward or _has_date(latest):
                self._warn(_warning(pattern, links.alike, latest))
        return pattern


def _warning(pattern: str, count: int, latest: str) -> str:
    return (
        f"warning: pages like {pattern} have led to {count:,} more of their kind, such as "
        f"{latest}. They may have no end, like a calendar. If you do not want them all, give the "
        "`follow` a `match` or a selector that leaves them out, or a `depth`"
    )
