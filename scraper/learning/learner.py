"""From pages and some of their values to a checked spec."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from scraper.learning.examples import Wanted
from scraper.learning.fields import Evidence, allowing_gaps, best_rule
from scraper.learning.listing import (
    by_columns,
    next_page,
    parts_of,
    row_with,
    rows_of,
    without_blank_rows,
)
from scraper.learning.not_found import absence
from scraper.learning.page_text import PageText
from scraper.learning.rules import Rule, Sample
from scraper.learning.steady import FRAGILE
from scraper.learning.writing import Draft, spec_text
from scraper.spec import Spec, SpecError
from scraper.values.failures import Failure
from scraper.values.page import Page

_ROWS_COMPARED = 40


class NotLearnt(Exception):
    """The pages do not bear the values out. The message says which, and what might help."""


@dataclass(frozen=True)
class Example:
    """A page, with the values that the user gave for it. A page without any only tests rules."""

    page: Page
    values: Mapping[str, Wanted] = field(default_factory=dict)


class Learnt(NamedTuple):
    """The spec, what it reads from each page or row, and what the user should look at."""

    text: str
    records: list[dict[str, Any]]
    doubts: list[str]


class _Given(NamedTuple):
    evidence: Evidence
    values: Mapping[str, Wanted]


def learn(examples: Sequence[Example], *, rows: bool = False, render: bool = False) -> Learnt:
    """With `rows`, an example's values are those of one row of a listing."""
    texts = [(PageText(each.page), each.values) for each in examples if each.values]
    first, pages = texts[0][0].page, [each.page for each in examples]
    if rows:
        found = [_row(text, values, render) for text, values in texts]
        given, css = [each for each, _ in found], found[0][1]
        samples = rows_of(css, pages)
    else:
        given, css = [_Given(Evidence(text), values) for text, values in texts], ""
        samples = [Sample(page) for page in pages]
    rules = _rules(given, samples, render)
    if rows and (narrower := without_blank_rows(css, rules, samples)) != css:
        css, samples = narrower, rows_of(narrower, pages)
        rules = _rules(given, samples, render)
    records = [{name: rule.read(each) for name, rule in rules.items()} for each in samples]
    draft = Draft(first.url, rules, css, render=render)
    if rows:
        draft = replace(draft, next_page=next_page(first) or "")
        if table := by_columns(rules, Sample(first, given[0].evidence.row), samples):
            draft = replace(draft, rows="", table=table[0], rules=table[1])
    text = spec_text(draft)
    if errors := Spec.parse(text).errors:
        raise SpecError(errors)
    return Learnt(text, records, list(_doubts(draft, examples, samples, records)))


def _row(text: PageText, values: Mapping[str, Wanted], render: bool) -> tuple[_Given, str]:
    if not (found := row_with(values, text)):
        absent = [
            why for name, each in values.items() if (why := absence(name, each, text, render))
        ]
        raise NotLearnt(
            "\n".join(absent)
            or f"no row of a listing on {text.page.url} has all of these values\n"
            "  Take them from one row. For a page about one thing, leave out --rows."
        )
    row, css = found
    return _Given(Evidence(PageText(text.page, parts_of(row)), row), values), css


def _rules(given: list[_Given], samples: list[Sample], render: bool) -> dict[str, Rule]:
    rules, problems = {}, []
    compared = samples[:: len(samples) // _ROWS_COMPARED + 1]
    for name in dict.fromkeys(name for each in given for name in each.values):
        examples = [
            (evidence, Sample(evidence.page, evidence.row, values[name]))
            for evidence, values in given
            if name in values
        ]
        if rule := best_rule(name, examples, compared):
            rules[name] = allowing_gaps(rule, samples)
        else:
            problems.append(_problem(name, [each for each in given if name in each.values], render))
    if problems:
        raise NotLearnt("\n".join(problems))
    return rules


def _problem(name: str, given: list[_Given], render: bool) -> str:
    for evidence, values in given:
        if why := absence(name, values[name], evidence.text, render):
            return why
    if len(given) > 1:
        return f"`{name}`: each page has its value, but no one selector gives them all"
    if given[0].values[name].is_list:
        return (
            f"`{name}`: the items are on the page, but no list begins with them\n"
            "  Give the first items of the list, in their order."
        )
    return f"`{name}`: the value is on the page, but no steady selector leads to it"


def _doubts(
    draft: Draft, examples: Sequence[Example], samples: list[Sample], records: list[dict[str, Any]]
) -> Iterator[str]:
    is_listing = bool(draft.rows or draft.table)
    of_all = f"of {len(records):,} {'rows' if is_listing else 'pages'}"
    for name, rule in draft.rules.items():
        values = [each[name] for each in records]
        if failures := [each for each in values if isinstance(each, Failure)]:
            yield f"`{name}` fails on {len(failures):,} {of_all}: {failures[0].message}"
        if absent := sum(each is None for each in values):
            yield f"`{name}` has no value on {absent:,} {of_all}, so it may be empty"
        elif rule.cost >= FRAGILE and len(records) == 1:
            yield f"`{name}` has no steady name on this page; give another page to test it on"
    if is_listing and not draft.next_page:
        yield "no link to a next page was found, so the spec reads one page"
    for each in examples:
        if not any(sample.page is each.page for sample in samples):
            yield f"{each.page.url} has no such rows"
