"""From the first items of a list, or one row of a listing, to all the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from scraper.extraction.elements import outwards
from scraper.learning.steady import Candidate, ancestors, steady_classes, tried_selectors
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_GROUPS, _SELECTORS_EACH, _COMPARED = 10, 4, 60
# Once a selector works, those that cost this much more cannot win.
_REACH = 4.5


class Group(NamedTuple):
    """Elements, the best selectors for just those, and whether all are of one kind."""

    elements: list[LexborNode]
    selectors: list[Candidate]
    is_uniform: bool


def groups_with(
    element: LexborNode, page: Page, row: LexborNode | None, hint: str, *, least: int, leads: bool
) -> list[Group]:
    """The groups of at least so many that have this element. With `leads`, it is their first."""
    groups: dict[tuple[int, ...], Group] = {}
    ceiling = float("inf")
    for candidate, matches in tried_selectors(element, page, row, hint):
        if candidate.cost > ceiling:
            break
        if len(matches) < least or (leads and matches[0].mem_id != element.mem_id):
            continue
        key = tuple(each.mem_id for each in matches)
        if key not in groups and len(groups) < _GROUPS + 20 * (not leads):
            groups[key] = Group(matches, [], _are_uniform(matches, element))
        if (group := groups.get(key)) and len(group.selectors) < _SELECTORS_EACH:
            group.selectors.append(candidate)
            if group.is_uniform:
                ceiling = min(ceiling, candidate.cost + _REACH)
    return list(groups.values())


def _spread(items: Sequence[LexborNode], count: int) -> list[LexborNode]:
    """About so many of them, from the first to the last."""
    return [*items[: -1 : max(1, len(items) // count)], *items[-1:]]


def _are_uniform(elements: list[LexborNode], example: LexborNode) -> bool:
    """Whether the way down from their common ancestor is the same for each.

    Items in several groups under one parent pass. Those of two lists with different names do not.
    """
    common = set(outwards(elements[0].parent)) & set(outwards(elements[-1].parent))
    first, *others = (
        list(_way_up(each, common)) for each in [example, *_spread(elements, _COMPARED)]
    )
    return all(len(way) == len(first) and all(map(_are_alike, way, first)) for way in others)


def _way_up(element: LexborNode, common: set[int]) -> Iterator[tuple[str | None, set[str]]]:
    for each in (element, *islice(ancestors(element), 12)):
        if each.mem_id in common:
            return
        yield each.tag, set(steady_classes(each))


def _are_alike(one: tuple[str | None, set[str]], other: tuple[str | None, set[str]]) -> bool:
    """One may have a class more, as a product that is on sale does."""
    (tag, classes), (other_tag, others) = one, other
    return tag == other_tag and 2 * len(classes & others) >= min(len(classes), len(others)) + bool(
        classes and others
    )
