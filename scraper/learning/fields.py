"""Choosing the rule for one field: every way to read it is tried on every page or row at hand."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from scraper.extraction.element_text import collapsed, visible_text
from scraper.learning.examples import folded
from scraper.learning.lists import groups_with
from scraper.learning.names import words
from scraper.learning.page_text import PageText
from scraper.learning.places import Place, places_of
from scraper.learning.rules import Rule, Sample
from scraper.learning.steady import ancestors, steady_selectors
from scraper.learning.structured import StructuredData
from scraper.values.failures import Failure
from scraper.values.types import FLOAT, INT, STR, Type

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_PLACES, _SELECTORS, _TRIES = 8, 6, 100
# What it costs a rule to find nothing on the other pages, to fail there, or to give a cut text.
_ABSENT, _UNREADABLE, _CUT_SHORT = 2.5, 3.0, 2.0
# What it costs a list to mix kinds of element, to stop early, or to differ from schema.org's.
_MIXED, _PARTIAL, _OTHER_LENGTH = 2.5, 1.5, 3.0
_REWORDED = 4.0
_LABEL = re.compile(r"[^\W\d_][^\d:${}]{0,39}")
_HAS_A_DIGIT = r".*\d.*"


class Evidence:
    """A sample with values, searched once for all of its fields."""

    def __init__(self, text: PageText, row: LexborNode | None = None) -> None:
        self.text, self.page, self.row = text, text.page, row
        self.data = StructuredData(text.page) if row is None else None


def best_rule(
    name: str, examples: Sequence[tuple[Evidence, Sample]], others: Sequence[Sample]
) -> Rule | None:
    """The steadiest that gives each example's value, and fares best on the others."""
    given = [sample for _, sample in examples]
    shapes = [each.wanted.shapes for each in given if each.wanted]
    best: Rule | None = None
    for rank, shape in enumerate(s for s in shapes[0] if all(s in each for each in shapes)):
        if shape is STR and best:
            break
        rules = [rule for each in examples[:3] for rule in _rules(name, *each, shape)]
        tried: set[Rule] = set()
        for rule in sorted(rules, key=lambda rule: rule.cost):
            rule = replace(rule, cost=rule.cost + rank / 4)
            if (best and rule.cost >= best.cost) or len(tried) == _TRIES:
                break
            if (options := replace(rule, cost=0)) not in tried:
                tried.add(options)
                if all(map(rule.fits, given)):
                    tested = _tested(rule, others)
                    best = tested if not best or tested.cost < best.cost else best
    return best


def allowing_gaps(rule: Rule, samples: Sequence[Sample]) -> Rule:
    """The rule, made optional if some samples lack the value or have words for a number."""
    values = [rule.read(each) for each in samples]
    has_failed = any(isinstance(each, Failure) for each in values)
    if has_failed and rule.shape in (INT, FLOAT) and not (rule.regex or rule.schema):
        lenient = replace(rule, regex=_HAS_A_DIGIT)
        if not any(isinstance(lenient.read(each), Failure) for each in samples):
            return replace(lenient, optional=not rule.all)
    is_absent = any(each is None for each in values)
    return replace(rule, optional=is_absent and (bool(rule.schema) or not rule.all))


def _tested(rule: Rule, others: Sequence[Sample]) -> Rule:
    costs = [_cost_of(rule.read(each)) for each in others]
    # One failure in many rows counts for nearly as much as failing in all.
    penalty = (2 * max(costs) + sum(costs) / len(costs)) / 3 if costs else 0
    return replace(rule, cost=rule.cost + penalty)


def _cost_of(value: Any) -> float:
    if isinstance(value, Failure):
        return _UNREADABLE
    if value is None or value == "":
        return _ABSENT
    return _CUT_SHORT * (isinstance(value, str) and value.endswith(("...", "…")))


def _rules(name: str, evidence: Evidence, sample: Sample, shape: Type) -> Iterator[Rule]:
    wanted = sample.wanted
    assert wanted
    places = places_of(wanted.texts[0], shape, evidence.text)
    # Of many places with a common value such as 0, those near the field's name come first.
    places.sort(key=lambda place: place.rule.cost - _is_near(name, place.element))
    rules = [rule for place in places[: 3 * _PLACES] for rule in _by_label(name, place, sample)]
    if wanted.is_list:
        rules += _for_list(name, places[:_PLACES], evidence, sample)
    else:
        rules += [rule for place in places[:_PLACES] for rule in _by_selector(name, place, sample)]
    yield from rules
    for rule in evidence.data.rules(name, sample, shape) if evidence.data else ():
        # Sites often reword a list for search engines, and the user saw what is printed.
        is_reworded = rule.all and rules and not _is_printed(rule, rules, sample)
        yield replace(rule, cost=rule.cost + _REWORDED * bool(is_reworded))


def _is_printed(rule: Rule, printed: list[Rule], sample: Sample) -> bool:
    """Whether one of the rules for the page's markup gives the same list."""

    def items(rule: Rule) -> list[str]:
        found = rule.read(sample)
        return [folded(str(each)) for each in found] if isinstance(found, list) else []

    best = sorted(printed, key=lambda each: each.cost)[: 2 * _PLACES]
    return items(rule) in map(items, best)


def _is_near(name: str, element: LexborNode) -> bool:
    around = (element, *islice(ancestors(element), 2))
    names = " ".join(f"{each.attributes.get('class')} {each.id}" for each in around)
    return element.tag == "h1" or bool(words(name) & words(names))


def _by_selector(name: str, place: Place, sample: Sample) -> Iterator[Rule]:
    found = steady_selectors(
        [place.element], sample.page, sample.row, first=True, hint=name, limit=_SELECTORS
    )
    return (_at(place.rule, cost, css) for cost, css in found)


def _at(rule: Rule, cost: float, css: str) -> Rule:
    css = rule.css if css == ":scope" and rule.css else css + rule.css
    return replace(rule, cost=rule.cost + cost, css=css)


def _by_label(name: str, place: Place, sample: Sample) -> Iterator[Rule]:
    """By the text before the value, where the markup or a colon shows it to be a label."""
    assert sample.wanted
    element, rule = place.element, replace(place.rule, all=sample.wanted.is_list)
    if not rule.css.startswith("::attr"):
        label, colon, _ = visible_text(element, sample.page).partition(":")
        if colon and _LABEL.fullmatch(label):
            yield Rule(1.3 - _likeness(name, label), rule.shape, label=label.strip(), all=rule.all)
    for depth, value in enumerate((element, *islice(ancestors(element), 2))):
        if (before := _before(value)) is None:
            continue
        text = collapsed(before.text()[:100])
        if _LABEL.fullmatch(label := text.rstrip(": ")):
            likeness = _likeness(name, label)
            is_marked = before.tag in ("th", "dt") or text.endswith(":") or likeness > 0
            if not is_marked and before.css_first("a"):
                continue
            cost = rule.cost + (1.3 if is_marked else 4.5) - likeness
            if not rule.css and (depth == 0 or not rule.all):
                yield replace(rule, cost=cost, label=label)
            if depth:
                # A label has one element beside it, and a list may go on in the next.
                cost += 2 if rule.all else 0.6
                yield replace(rule, cost=cost, label=label, css=f"{element.tag}{rule.css}")


def _before(element: LexborNode) -> LexborNode | None:
    node = element.prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return node


def _likeness(name: str, label: str) -> float:
    mine, its = words(name), words(label)
    return 0.6 * len(mine & its) / max(len(mine | its), 1)


def _for_list(name: str, places: list[Place], evidence: Evidence, sample: Sample) -> Iterator[Rule]:
    """Each rule that begins with the given items, at a cost for doubts about where it ends."""
    assert sample.wanted
    found: list[tuple[Rule, int, bool]] = []
    for place in places:
        base = replace(place.rule, all=True)
        if base.regex:  # The items may stand in one text, with a sign between them.
            for sign in ",;|·":
                split = replace(base, regex=rf"[^{sign}\s][^{sign}]*")
                if _at(split, 0, ":scope").fits(sample._replace(row=place.element)):
                    yield from _by_selector(name, Place(place.element, split), sample)
        least = len(sample.wanted.texts)
        for group in groups_with(
            place.element, sample.page, sample.row, name, least=least, leads=True
        ):
            rules = [_at(base, *each) for each in group.selectors]
            if rules[0].fits(sample):
                found += [(rule, len(group.elements), group.is_uniform) for rule in rules]
    longest = max((length for _, length, is_uniform in found if is_uniform), default=0)
    declared = evidence.data.length_of(sample.wanted) if evidence.data else None
    for rule, length, is_uniform in found:
        if declared is not None and any(length == declared for _, length, _ in found):
            doubt = _OTHER_LENGTH * (length != declared)
        else:
            doubt = _MIXED * (not is_uniform) + _PARTIAL * (length < longest)
        yield replace(rule, cost=rule.cost + doubt)
