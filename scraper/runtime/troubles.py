"""Telling from a run's counts whether it is troubled although no flow has failed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from scraper.runtime.counts import Counts
from scraper.runtime.facts import Destination, Expectation, Shortfall
from scraper.typing.places import Place, in_flow_order

_OFFSITE = "If that is no captcha or login page, give the `follow` `offsite: true`, or a `match`"
# Fewer links than these may well be sponsors, even if they are most of a site's links.
_MANY_LINKS = 10


def expectations(places: Iterable[Place]) -> dict[Expectation, list[Place]]:
    """With the places of each: a node has one for each way in which it is called."""
    found: dict[Expectation, list[Place]] = {}
    for place in places:
        for fact in place.facts_of(Expectation):
            found.setdefault(fact, []).append(place)
    return found


def reachable(starts: Iterable[Place], closed: Iterable[tuple[Place, Place]] = ()) -> set[Place]:
    """Where flows from these places, and the events that they emit, can get to."""
    closed = set(closed)

    def successors(place: Place) -> list[Place]:
        return [to for to in (*place.successors(), *place.feeds) if (place, to) not in closed]

    return set(in_flow_order(list(starts), successors))


def dead_ends(starts: list[Place], counts: Counts, is_empty: bool) -> Iterator[str]:
    """Each `follow` without a link, or request that never gave a page, that has cut off a `write`.

    A `follow` for the next page leads back to where flows have been, so it cuts off nothing. But a
    crawl of a whole site has only such links. So it is to blame too if the run `is_empty`.
    """
    expected = {
        each: places
        for each, places in expectations(reachable(starts)).items()
        if each.of not in ("field", "browser")
    }
    ways = {
        each: [(place, to) for place in places for to in _behind(each, place)]
        for each, places in expected.items()
        if not counts[each.met] and (each.of == "links" or counts[each.unmet])
    }
    visited = [place for each in expected if counts[each.unmet] for place in expected[each]]
    reached = reachable([*starts, *visited], (way for each in ways.values() for way in each))
    written = set() if is_empty else {place.node for place in reached}
    for each in (each for each in ways if counts[each.unmet] >= each.min_pages):
        behind = reachable(to for _, to in ways[each] if is_empty or to not in reached)
        lines = [
            fact.span.line
            for place in behind
            for fact in place.facts_of(Destination)
            if place.node not in written
        ]
        if lines:
            at, lost = expected[each][0].node.span, f"the `write` at line {min(lines)}"
            if each.of == "links":
                yield (
                    f"{at}: `follow: {each.name}` found no link to follow on any page, so {lost} "
                    "was never reached. If that is fine, give it `optional: true`"
                )
            elif each.of == "site":
                yield (
                    f"{at}: all its pages redirect to other sites, so {lost} was never reached. "
                    f"{_OFFSITE}"
                )
            else:
                yield f"{at}: robots.txt forbade all its pages, so {lost} was never reached"


def mostly_offsite(expected: dict[Expectation, list[Place]], counts: Counts) -> Iterator[str]:
    """A site that has begun to block a crawl may redirect the rest of it to a captcha elsewhere."""
    for each, places in expected.items():
        left, stayed = counts[each.unmet], counts[each.met]
        if each.of == "site" and left >= _MANY_LINKS and left > stayed:
            share = f"{left:,} of its {left + stayed:,} pages"
            yield f"{places[0].node.span}: {share} redirect to other sites. {_OFFSITE}"


def shortfalls(expected: dict[Expectation, list[Place]], counts: Counts) -> Iterator[str]:
    for each, places in expected.items():
        pages = counts[each.unmet]
        if isinstance(each, Shortfall) and pages and not (each.only_if_always and counts[each.met]):
            where = "1 page" if pages == 1 else f"{pages:,} pages"
            yield f"{places[0].node.span}: on {where}, {each.name}. {each.advice}"


def _behind(expectation: Expectation, place: Place) -> Iterable[Place]:
    """The places that a flow gets to only if the expectation is met."""
    return place.bodies.values() if expectation.of == "links" else place.successors()


def lost_fields(
    usual: dict[str, str], expected: Iterable[Expectation], counts: Counts
) -> Iterator[str]:
    """`usual` has the key and the name of each field that the last good run found on most pages."""
    current = {each.key: each for each in expected}
    for key, name in usual.items():
        # A field that is no longer in the spec may have been counted before a `retry`.
        field = current.get(key) or Expectation("field", key, name)
        if not counts[field.met] and (pages := counts[field.unmet]) >= field.min_pages:
            where = "the only page" if pages == 1 else f"any of {pages:,} pages"
            if field.of == "links":
                yield (
                    f"`follow: {field.name}` found no link on {where}, unlike in the last good "
                    "run, so the rows behind it are not taken for missing"
                )
            else:
                yield f"{name} was not found on {where}, but on most pages of the last good run"


def usual_fields(
    earlier: dict[str, str], expected: Iterable[Expectation], counts: Counts, with_links: bool
) -> dict[str, str]:
    """What a good run leaves for `lost_fields`. A field that it never looked for stays as is.

    `with_links` adds each `follow` that found a link. It is for a spec with `missing`, where a lost
    link to the next page would remove the rows of all the later pages.
    """
    usual = dict(earlier)
    for field in expected:
        is_usual = field.of == "field" and counts[field.met] > counts[field.unmet]
        if is_usual or (with_links and field.of == "links" and counts[field.met]):
            usual[field.key] = field.name
        elif counts[field.unmet]:
            usual.pop(field.key, None)
    return usual
