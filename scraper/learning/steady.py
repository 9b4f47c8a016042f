"""CSS selectors for given elements, ranked by how well they should last.

Each part of a selector has a cost: little for a name that says what the element is, more for one
that says how it looks, and most for a position. Generated names are never used.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from scraper.extraction.element_text import collapsed
from scraper.extraction.selectors import Selector
from scraper.learning.names import is_generated, name_cost, words, written_part
from scraper.values.failures import Failure
from scraper.values.page import Page

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

# A selector that costs this much rests on a position or on looks.
FRAGILE = 4.0

_POSITION, _UNNAMED, _NOT_ALONE, _ECHOES_HINT = 4.0, 2.0, 0.7, -0.4
_LANDMARKS = {"h1": 0.8, "title": 1.5, "main": 1.5, "article": 1.5, "time": 1.3, "address": 1.3}
_TAG_COSTS = {"div": 1.2, "span": 1.0, "b": 0.9, "i": 0.9, "strong": 0.9, "em": 0.9}
_ATTRIBUTES = {"itemprop": 0.9, "rel": 1.2, "property": 1.2, "name": 1.4, "role": 1.8}
_ATTRIBUTES |= dict.fromkeys(("data-testid", "data-test", "data-qa", "data-cy"), 1.1)
_ATTRIBUTES |= {"itemtype": 1.3, "aria-label": 2.2}
_HEADINGS = ("h2", "h3", "h4", "h5", "h6", "dt", "th")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z\d_-]*")
_QUOTABLE = re.compile(r"[^\W\d][\w :./-]{0,59}")
_ANCESTORS, _STEPS_EACH, _CLASSES = 12, 4, 12
# Each try reads the whole page, so a larger page gets fewer.
_BYTES_TO_READ, _TRIES, _SIBLINGS = 150_000_000, (25, 500), 500


class Candidate(NamedTuple):
    """A selector. The lower its cost, the longer it should last."""

    cost: float
    css: str


class _Step(NamedTuple):
    cost: float
    css: str
    is_named: bool = True


def steady_selectors(
    elements: Sequence[LexborNode],
    page: Page,
    row: LexborNode | None = None,
    *,
    first: bool = False,
    hint: str = "",
    limit: int = 5,
) -> list[Candidate]:
    """The best selectors that match exactly these elements, which are in page order.

    With `first`, further matches may follow them, at a cost. With `row`, the selectors are relative
    to it. Names that share a word with `hint`, such as a field's name, are preferred.
    """
    wanted = [each.mem_id for each in elements]
    found: list[Candidate] = []
    for candidate, matches in tried_selectors(elements[0], page, row, hint):
        if len(found) >= limit and candidate.cost >= found[limit - 1].cost:
            break
        is_alone = len(matches) == len(wanted)
        if (is_alone or first) and [each.mem_id for each in matches[: len(wanted)]] == wanted:
            found.append(Candidate(candidate.cost + _NOT_ALONE * (not is_alone), candidate.css))
            found.sort()
    return found[:limit]


def tried_selectors(
    element: LexborNode, page: Page, row: LexborNode | None = None, hint: str = ""
) -> Iterator[tuple[Candidate, list[LexborNode]]]:
    """Selectors that match the element, best first, each with all of its matches."""
    top = row or page.root
    size = len(page.body) if row is None else len(row.html or "")
    tries = min(max(_BYTES_TO_READ // (size + 1), _TRIES[0]), _TRIES[1])
    paths = _Paths(element, page, row, hint)

    @cache
    def is_crowded(tag: str) -> bool:
        """To test a position lexbor counts siblings, in a time that grows as their square."""
        siblings = Counter(each.parent.mem_id for each in top.css(tag) if each.parent)
        return max(siblings.values(), default=0) > _SIBLINGS

    for candidate in [*paths.general()[:tries], *paths.exact()]:
        if any(map(is_crowded, re.findall(r"([a-z]\w*):nth-of-type", candidate.css))):
            continue
        try:
            matches = Selector(candidate.css).matches(page, row)
        except Failure:  # A tag or a name that CSS cannot spell.
            continue
        yield candidate, [each for each in matches if not isinstance(each, str)]


def steady_classes(element: LexborNode) -> list[str]:
    """The classes that say what the element is, without any hash."""
    classes = (written_part(each) or each for each in _classes(element))
    return [each for each in classes if not is_generated(each) and name_cost(each) < 3]


def ancestors(element: LexborNode) -> Iterator[LexborNode]:
    """The elements around it, nearest first."""
    parent = element.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent


class _Paths:
    """Spells the ways to one element, from the page or from a row."""

    def __init__(self, element: LexborNode, page: Page, row: LexborNode | None, hint: str) -> None:
        self._hint = words(hint)
        heading = page.root.css_first("h1") or page.root.css_first("title")
        self._subject = words(heading.text()[:200]) if heading else set()
        self._chain, self._start = _chain(element, row)

    def general(self) -> list[Candidate]:
        if not self._chain:
            return []
        costs: dict[str, float] = {}
        for cost, css, is_named in self._paths():
            # Within a row, a bare tag has less to be confused with.
            cost += len(css) / 500 + (not is_named) * _UNNAMED / (3 if self._start else 1)
            costs[css] = min(cost, costs.get(css, cost))
        return sorted(Candidate(round(cost, 3), css) for css, cost in costs.items())

    def exact(self) -> Iterator[Candidate]:
        """The last resort: child by child, from each of the nearest elements with a name."""
        if not self._chain:
            yield Candidate(0.5, ":scope")
            return
        chain, path = self._chain[: 2 * _ANCESTORS], ""
        tails = [chain[0].tag or "*", _by_position(chain[0])]
        for depth, element in enumerate(chain[1:], 1):
            best, cost = self._steps(element)[0], 2 * _POSITION + depth
            if best.is_named and self._start != "+ ":
                yield from (Candidate(cost, f"{best.css} > {path}{tail}") for tail in tails)
            path = f"{_by_position(element)} > {path}"
        start = self._start if len(chain) == len(self._chain) else ""
        yield from (Candidate(3 * _POSITION + len(chain), start + path + tail) for tail in tails)

    def _paths(self) -> Iterator[_Step]:
        own = self._steps(self._chain[0])
        leaves = [*own[: 2 * _STEPS_EACH], *self._placed(self._chain[0])]
        if self._start == "+ ":
            top = _Step(0.5, f"+ {self._chain[-1].tag}")
            yield from [top] if len(self._chain) == 1 else (_join(top, " ", e) for e in leaves)
            return
        yield from leaves
        if self._start and len(self._chain) == 1:
            yield from (_join(_Step(0.2, "", False), "> ", leaf) for leaf in leaves)
        inner: list[_Step] = []
        for depth, element in enumerate(self._chain[1 : _ANCESTORS + 1]):
            steps = self._steps(element)[:_STEPS_EACH]
            steps += self._placed(element) if depth < 4 else []
            here = []
            for step in steps:
                step = step._replace(cost=step.cost + depth / 20)
                here += [_join(step, " ", leaf) for leaf in leaves]
                if depth == 0:
                    here += [_join(step, " > ", leaf) for leaf in leaves]
                if step.is_named:
                    yield from (_join(step, " ", each) for each in inner)
                if depth == 1:
                    yield from (_join(step, " > ", each) for each in inner)
            yield from here
            if depth < 3:
                inner += sorted(here)[:6] + sorted(e for e in here if not e.is_named)[:4]

    def _steps(self, element: LexborNode) -> list[_Step]:
        """What the element can be called, best first."""
        tag, attributes = element.tag or "*", element.attributes
        is_landmark = tag in _LANDMARKS or bool(self._start and tag in _HEADINGS[:3])
        steps = [_Step(_LANDMARKS.get(tag) or _TAG_COSTS.get(tag, 0.6), tag, is_landmark)]
        named = []
        for name in _classes(element):
            if start := written_part(name):
                named.append(_Step(self._cost(start) + 0.6, f'[class*="{start}"]'))
            elif not is_generated(name):
                named.append(_Step(self._cost(name), f".{name}"))
        pairs = combinations(sorted(named)[:3], 2)
        steps += [_Step(max(a.cost, b.cost) + 0.7, a.css + b.css) for a, b in pairs]
        for name, cost in _ATTRIBUTES.items():
            value = attributes.get(name) or ""
            if _QUOTABLE.fullmatch(value) and not re.search(r"\d\d", value):
                written = value if _PLAIN.fullmatch(value) else f'"{value}"'
                named.append(_Step(cost - 1 + self._cost(value, 1), f"[{name}={written}]"))
        steps += named + [_Step(each.cost + 0.3, tag + each.css) for each in named]
        if (id_ := attributes.get("id")) and not is_generated(id_):
            # An id that repeats the page's heading, as a section's does, is on that page only.
            is_of_this_page = len(words(id_) & self._subject) * 2 > len(words(id_))
            steps.append(_Step(self._cost(id_) + 0.1 + _POSITION * is_of_this_page, f"#{id_}"))
        return sorted(steps)

    def _placed(self, element: LexborNode) -> list[_Step]:
        """The element by what stands before it, or by its position."""
        tag = element.tag or "*"
        steps = [_Step(_POSITION, _by_position(element, always=True), False)]
        if (before := next(_elements_before(element), None)) is not None:
            named = [each for each in self._steps(before) if each.is_named][:1]
            steps += [_Step(each.cost + 1.2, f"{each.css} + {tag}") for each in named]
            text = collapsed(before.text()) if before.tag in _HEADINGS else ""
            if _QUOTABLE.fullmatch(text) and len(text.split()) <= 3:
                css = f'{before.tag}:contains("{text}") + {tag}'
                steps.append(_Step(self._cost(text, 2.6), css))
        return steps

    def _cost(self, name: str, base: float | None = None) -> float:
        return (base or name_cost(name)) + _ECHOES_HINT * bool(words(name) & self._hint)


def _chain(element: LexborNode, row: LexborNode | None) -> tuple[list[LexborNode], str]:
    """The element and its ancestors below the row, and how the last of them stands to the row."""
    chain: list[LexborNode] = []
    for each in (element, *ancestors(element)):
        if row is not None and each.mem_id == row.mem_id:
            return chain, "> "
        chain.append(each)
        before = next(_elements_before(each), None)
        if row is not None and before is not None and before.mem_id == row.mem_id:
            return chain, "+ "
    # The classes of `body` and `html` tell of the page or the browser.
    return [each for each in chain if each.tag not in ("html", "body")] or chain, ""


def _join(outer: _Step, combinator: str, inner: _Step) -> _Step:
    cost = outer.cost + inner.cost + 0.1 * (combinator != " ")
    return _Step(cost, outer.css + combinator + inner.css, outer.is_named or inner.is_named)


def _classes(element: LexborNode) -> list[str]:
    return (element.attributes.get("class") or "").split()[:_CLASSES]


def _by_position(element: LexborNode, always: bool = False) -> str:
    tag = element.tag or "*"
    number = 1 + sum(each.tag == tag for each in _elements_before(element))
    if number > 1:
        return f"{tag}:nth-of-type({number})"
    siblings = element.parent.iter() if element.parent else ()
    is_only = not any(each.tag == tag and each.mem_id != element.mem_id for each in siblings)
    return tag if is_only and not always else f"{tag}:first-of-type"


def _elements_before(element: LexborNode) -> Iterator[LexborNode]:
    node = element.prev
    while node is not None:
        if node.is_element_node:
            yield node
        node = node.prev
