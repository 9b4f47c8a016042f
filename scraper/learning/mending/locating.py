"""Finding, in a changed page or row, the elements that take the place of those in earlier ones."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from scraper.learning.mending.likeness import (
    HEADINGS,
    Comparison,
    Scope,
    form_of,
    kind_of,
    name_words,
    plain,
)
from scraper.learning.mending.witnesses import agreement, statements
from scraper.learning.names import words
from scraper.learning.steady import ancestors
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

# What a field makes of one element: no value if it cannot be read.
Read = Callable[[Page, "LexborNode"], list[Any]]

_AGREES, _SAME = 0.75, 0.95
# Scores are likenesses, from 0 to 1, plus this much for the value that was expected.
_EXPECTED = 0.6
_NAMED = 0.2  # for a list in an element or under a heading with the name of its field
_ALIKE, _LEAD = 0.45, 0.12
_CANDIDATES, _SEEDS, _EXAMINED = 60, 16, 10
_FORMER = words("old was previous former regular original compare strike struck crossed rrp msrp")


class Example(NamedTuple):
    """What a selector gave in a page or row of a good run."""

    scope: Scope
    elements: list[LexborNode]
    values: list[Any]


@dataclass(eq=False)
class Finding:
    elements: list[LexborNode]
    values: list[Any]
    likeness: float
    agreement: float  # with the values that were expected
    doubt: str = ""

    @property
    def score(self) -> float:
        return self.likeness + _EXPECTED * self.agreement**2


class Search:
    """The search of one scope for the counterpart of the examples."""

    def __init__(
        self,
        scope: Scope,
        examples: list[Example],
        read: Read,
        is_list: bool,
        name: str,
        is_row: bool,
    ) -> None:
        # Many things are called a title or a price, but few lists are called by this one's name.
        self._name = words(name) if is_list else set()
        self._scope, self._examples, self._is_list = scope, examples, is_list
        self._is_row = is_row
        self._read = cache(lambda id: read(scope.page, scope.elements[id]))

    def best(self) -> Finding | None:
        """The likeliest elements, with a `doubt` unless the evidence leaves little room for one."""
        found = sorted(self._lists() if self._is_list else self._singles(), key=lambda f: -f.score)
        distinct = {repr(each.values): each for each in reversed(found)}
        ranked = sorted(distinct.values(), key=lambda each: -each.score)
        left = (each for each in ranked[:_EXAMINED] if not self._is_something_else(each))
        if best := next(left, None):
            best.doubt = self._doubt(best, ranked[ranked.index(best) + 1 :])
        return best

    def is_astray(self, elements: list[LexborNode], values: list[Any]) -> bool:
        """Whether the old selector, which still gives these, now matches the wrong thing."""
        if not self._is_list and elements and _is_former(elements[0]) and not self._was_former:
            return True
        if not self._stated or self._agreement_of(values) > _AGREES:
            return False
        return bool((best := self.best()) and best.agreement > _AGREES)

    @cached_property
    def _was_former(self) -> bool:
        return any(_is_former(each.elements[0]) for each in self._examples)

    @cached_property
    def _comparisons(self) -> list[Comparison]:
        return [Comparison(self._scope, each.scope) for each in self._examples]

    def _agreement_of(self, values: list[Any]) -> float:
        found = max((agreement(values, each) for each in self._expected), default=0)
        return found if found > 0.5 else 0

    def _doubt(self, best: Finding, rivals: list[Finding]) -> str:
        if best.score < _ALIKE or best.likeness < _ALIKE / 3:
            return "nothing on the page is much like what it matched before"
        for rival in rivals:
            is_less_expected = self._is_list and _AGREES < best.agreement > rival.agreement + 0.03
            is_close = rival.score > best.score - _LEAD and not is_less_expected
            if (is_close or _are_twins(best, rival)) and not self._is_something_else(rival):
                return f"it might as well be {shown(rival.values)}"
        if self._stated and all(len(each) != len(best.values) for each in self._stated):
            return f"the page's own data has {shown(self._stated[0])}"
        before = [value for each in self._examples for value in each.values]
        differs = abs(_share_with_digits(before) - _share_with_digits(best.values)) > 0.6
        if self._is_list and differs and not best.agreement:
            return f"it used to give values like {shown(before)}"
        for part in self._least_alike_parts(best) if best.agreement <= _SAME else ():
            if self._is_something_else(part):
                return f"{shown(part.values)} may not belong to the list"
        return ""

    def _least_alike_parts(self, whole: Finding) -> list[Finding]:
        """Of a list whose elements have several parents."""
        parts: dict[int, list[LexborNode]] = {}
        for each in whole.elements:
            parts.setdefault(each.parent.mem_id if each.parent else 0, []).append(each)
        found = sorted(map(self._finding, parts.values()), key=lambda each: each.likeness)
        return found[:3] if len(found) > 1 else []

    @cached_property
    def _stated(self) -> list[list[Any]]:
        """What this page has in the places that repeated the value in every example."""
        if self._scope.row is not None:
            return []
        earlier = [(statements(each.scope.page), each.values) for each in self._examples]
        return [
            texts
            for place, texts in statements(self._scope.page).items()
            if all(agreement(values, then.get(place, [])) > _AGREES for then, values in earlier)
        ]

    @cached_property
    def _expected(self) -> list[list[Any]]:
        """A page that states its value may have changed it since it was last seen."""
        url = self._scope.page.url
        return self._stated or [e.values for e in self._examples if e.scope.page.url == url]

    @cached_property
    def _likeness(self) -> dict[int, float]:
        each = [
            comparison.likenesses(example.scope.typical(example.elements), self._scope)
            for comparison, example in zip(self._comparisons, self._examples, strict=True)
        ]
        named = [f"{where} {word}" for word in self._name for where in ("word", "under")]
        return {
            id: sum(one[id] for one in each) / len(each) + _NAMED * any(map(features.get, named))
            for id, features in self._scope.features.items()
        }

    def _likeliest(self) -> Iterator[LexborNode]:
        """Elements with an expected text, and then the others, the most alike first."""
        texts = {plain(str(value)) for each in self._expected for value in each} - {""}
        elements, likeness = self._scope.elements, self._likeness
        has_text = {
            id for id, each in elements.items() if texts and plain(each.text()[:999]) in texts
        }
        # A row may hold an old price beside the new one. Its fields tell the two apart.
        allows_former = self._was_former or self._is_row
        for id in sorted(likeness, key=lambda id: -likeness[id] - _EXPECTED * (id in has_text)):
            if likeness[id] and self._read(id) and (allows_former or not _is_former(elements[id])):
                yield elements[id]

    def _finding(self, elements: list[LexborNode]) -> Finding:
        values = [value for each in elements for value in self._read(each.mem_id)]
        likenesses = [self._likeness[each.mem_id] for each in elements]
        likeness = (fmean(likenesses) + min(likenesses)) / 2  # One stranger spoils a list.
        return Finding(elements, values, likeness, self._agreement_of(values))

    def _singles(self) -> Iterator[Finding]:
        return (self._finding([each]) for each in islice(self._likeliest(), _CANDIDATES))

    def _lists(self) -> Iterator[Finding]:
        """For each kind of likely element: all of that kind, and those within each ancestor."""
        # The headings of a list's parts share its names and its place, and are not the list.
        had_headings = any(each.elements[0].tag in HEADINGS for each in self._examples)
        seeds: dict[tuple[str, ...], LexborNode] = {}
        for element in islice(self._likeliest(), 10 * _CANDIDATES):
            if element.tag not in HEADINGS or had_headings:
                seeds.setdefault(kind_of(element, by_class=True), element)
        # If the old list had all the elements of its kind, then a part of them is no candidate.
        was_whole = all(
            len(_of_kind(each.elements[0], each.scope, True)) <= len(each.elements)
            for each in self._examples
        )
        lists: dict[tuple[int, ...], list[LexborNode]] = {}
        for seed in islice(seeds.values(), _SEEDS):
            kind = _of_kind(seed, self._scope, by_class=True)
            similar = _of_kind(seed, self._scope, by_class=False)
            for members in (kind, similar, _with_classes_of(seed, self._scope)):
                around = {each.mem_id: {a.mem_id for a in ancestors(each)} for each in members}
                for outer in ancestors(seed):
                    inside = [each for each in members if outer.mem_id in around[each.mem_id]]
                    if inside and (self._expected or not was_whole or len(inside) >= len(kind)):
                        lists[tuple(each.mem_id for each in inside)] = inside
        return (self._finding(each) for each in lists.values())

    def _is_something_else(self, finding: Finding) -> bool:
        """Whether the earlier pages had these elements too, beside the ones that were wanted."""
        if finding.agreement > _SAME and (self._stated or self._is_list):
            return False
        features, leads = self._scope.typical(finding.elements), []
        for comparison, (scope, elements, _) in zip(self._comparisons, self._examples, strict=True):
            likeness = comparison.likenesses(features, scope)
            own = max(likeness.get(each.mem_id, 0) for each in elements)
            wanted = {each.mem_id for each in elements}
            texts = {each.text().strip() for each in elements} - {""}
            others = (
                likeness[id]
                for id in sorted(likeness, key=likeness.__getitem__, reverse=True)
                if id not in wanted and scope.elements[id].text().strip() not in texts
            )
            leads.append(own - next(others, 0))
        return fmean(leads) < -0.03


def shown(values: Sequence[Any]) -> str:
    """The first few, on one line."""
    texts = [" ".join(str(each).split()) for each in values[:3]]
    cut = ", ".join(f"'{text if len(text) <= 60 else text[:59] + '…'}'" for text in texts)
    return cut + (f" and {len(values) - 3} more" if len(values) > 3 else "")


def _of_kind(element: LexborNode, scope: Scope, by_class: bool) -> list[LexborNode]:
    kind, tag = kind_of(element, by_class), element.tag
    return [e for e in scope.elements.values() if e.tag == tag and kind_of(e, by_class) == kind]


def _with_classes_of(element: LexborNode, scope: Scope) -> list[LexborNode]:
    """The parts of a list may lie at different depths."""
    own = element.tag, element.attributes.get("class")
    return [
        e
        for e in scope.elements.values()
        if e.tag == own[0] and e.attributes.get("class") == own[1]
    ]


def _is_former(element: LexborNode) -> bool:
    """Whether it is or holds a number that is struck out or named as past, as an old price is."""
    text = element.text().strip()
    if len(text) > 60 or not re.search(r"\d", text) or len(words(text) - _FORMER) > 2:
        return False
    # What is around it counts too, if that adds no more than a label.
    outer = (e for e in islice(ancestors(element), 3) if _digits(e.text()) == _digits(text))
    return any(
        each.tag in ("del", "s", "strike")
        or "line-through" in f"{each.attributes.get('style')} {each.attributes.get('class')}"
        or _FORMER & (name_words(each).keys() | words(each.text()[:20]))
        for each in (*element.traverse(), *outer)
    )


def _share_with_digits(values: list[Any]) -> float:
    return sum(bool(_digits(str(each))) for each in values) / (len(values) or 1)


def _digits(text: str) -> list[str]:
    return re.findall(r"\d", text[:200])


def _are_twins(best: Finding, rival: Finding) -> bool:
    """Two numbers that are written alike and stand together, where there used to be one."""
    if len(best.elements) > 1 or len(rival.elements) > 1 or rival.likeness < best.likeness / 3:
        return False
    one, other = best.elements[0], rival.elements[0]
    near = [{each.mem_id for each in islice(ancestors(e), 3)} for e in (one, other)]
    form = form_of(one.text())
    return "9" in form and form == form_of(other.text()) and bool(near[0] & near[1])
