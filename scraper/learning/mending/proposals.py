"""Telling which selectors of a spec have broken, and choosing and testing new ones."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scraper.extraction.element_text import visible_text
from scraper.extraction.fields import ABSENT, NO_DEFAULT, Field, value_getter
from scraper.extraction.selectors import Selector
from scraper.lang import tree as trees
from scraper.learning.mending.likeness import Scope
from scraper.learning.mending.locating import Example, Finding, Search, shown
from scraper.learning.steady import FRAGILE, Candidate, ancestors, steady_selectors
from scraper.nodes.extract import Extract
from scraper.nodes.links import Follow
from scraper.runtime.kept_pages import read_kept
from scraper.typing.checker import Program
from scraper.typing.outline import Node
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.types import URL

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_ENDING = re.compile(r"(?:::text|::attr\([^()]*\))?\Z")
# How many pages or rows are compared. A proposal is then tested on all.
_PAGES, _ROWS = 3, 8


@dataclass(frozen=True)
class Proposal:
    """What to do about one broken selector. Without a `doubt` it is sure."""

    name: str
    written: trees.Tree
    css: str | None = None
    doubt: str = ""
    tested: str = ""
    values: tuple[tuple[str, str], ...] = ()  # what it gives, and on which page

    def __str__(self) -> str:
        head = f"{self.written.span}: {self.name}"
        if not self.css:
            return f"{head} is broken, and there is no proposal: {self.doubt}."
        lines = [f"{head} is now at `{self.css}`, which works on {self.tested}."]
        lines += [f"  {url}: {values}" for url, values in self.values]
        return "\n".join([*lines, f"  Not sure: {self.doubt}."] if self.doubt else lines)


def proposals(program: Program, state_folder: Path) -> Iterator[Proposal]:
    for node in dict.fromkeys(place.node for place in program.places):
        if isinstance(node.config, Extract | Follow):
            yield from _for_node(node, state_folder)


def _for_node(node: Node, state_folder: Path) -> Iterator[Proposal]:
    assert isinstance(node.tree, trees.Mapping)
    config, written = node.config, node.tree.values
    # A failure keeps the flow's `page`, which is not what a node with `from` has read.
    failed = () if "from" in written else read_kept(state_folder, "failed", node)
    latest = chain(failed, read_kept(state_folder, "seen", node))
    new = [Scope(page) for page in _readable(each.page for each in latest)]
    old = [Scope(page) for page in _readable(e.page for e in read_kept(state_folder, "good", node))]
    if isinstance(config, Follow):
        links = Field(config.follow.query, shape=URL, all=True)
        yield from _Selection("`follow`", links, written["follow"], old, new).proposals()
    elif isinstance(config, Extract) and not config.table:
        options: Mapping[str, Any] = config.extract
        fields = {str(name): each.build(node.graph.unit.zone) for name, each in options.items()}
        if config.rows:
            is_optional = config.optional or config.rows.optional
            rows = Field(config.rows.query, all=True, optional=is_optional, fields=fields)
            selection = _Selection("`rows`", rows, written["rows"], old, new)
            yield from _with_inner(selection, fields, written["extract"], "")
        else:
            yield from _for_fields(fields, written["extract"], old, new, "")


def _readable(pages: Iterator[Page]) -> Iterator[Page]:
    for page in {(each.url, each.body): each for each in pages}.values():
        with suppress(Failure):
            if page.root:
                yield page


def _for_fields(
    fields: Mapping[str, Field],
    written: trees.Tree,
    old: list[Scope],
    new: list[Scope],
    prefix: str,
) -> Iterator[Proposal]:
    assert isinstance(written, trees.Mapping)
    for name, field in fields.items():
        tree = written.values[name]
        selection = _Selection(f"field `{prefix}{name}`", field, tree, old, new)
        if field.fields is None:
            yield from selection.proposals()
        elif isinstance(tree, trees.Mapping):
            yield from _with_inner(
                selection, field.fields, tree.values["fields"], f"{prefix}{name}."
            )


def _with_inner(
    outer: _Selection, fields: Mapping[str, Field], written: trees.Tree, prefix: str
) -> Iterator[Proposal]:
    """For rows or a nested record, and then for the fields in what that matches from now on."""
    proposal = next(outer.proposals(), None)
    mended = (
        Field(Selector(proposal.css), all=outer.field.all) if proposal and proposal.css else None
    )
    old, new = _inside(outer.field, outer.old), _inside(mended or outer.field, outer.new)
    inner = list(_for_fields(fields, written, old, new, prefix))
    if proposal and not proposal.doubt and inner and not any(each.css for each in inner):
        proposal = replace(proposal, doubt=f"{inner[0].name} cannot be found in what it matches")
    if proposal:
        yield proposal
        if proposal.doubt:
            inner = [replace(e, doubt=e.doubt or f"it depends on {proposal.name}") for e in inner]
    yield from inner


def _inside(field: Field, scopes: list[Scope]) -> list[Scope]:
    """The scopes of a record's fields, from each page in turn."""
    if field.selector is None:
        return scopes
    each = [[Scope(scope.page, row) for row in _matched(field, scope)] for scope in scopes]
    return [scope for turn in zip_longest(*each) for scope in turn if scope]


def _matched(field: Field, scope: Scope) -> list[LexborNode]:
    """The elements that a field's values come from."""
    found = field.selector.traced.matches(scope.page, scope.row) if field.selector else []
    elements = (getattr(each, "element", None) if isinstance(each, str) else each for each in found)
    return list(islice(filter(None, elements), None if field.all or field.regex else 1))


def _values(field: Field, page: Page, row: LexborNode | None) -> list[Any]:
    """Nothing if it fails or finds no text. The value of a row or a record is its text."""
    try:
        if field.fields is not None:
            return [visible_text(each, page) for each in _matched(field, Scope(page, row))]
        value = value_getter(field)(page, row)
    except Failure:
        return []
    values = [] if value is ABSENT else value if field.all else [value]
    return values if any(each != "" for each in values) else []


def _by_any_class(elements: list[LexborNode], scope: Scope) -> Iterator[Candidate]:
    """A generated class lasts only until the site's next build, but may be all that there is."""
    first, wanted = elements[0], [each.mem_id for each in elements]
    for element in (first, *islice(ancestors(first), 4)):
        for name in (element.attributes.get("class") or "").split()[:4]:
            css = f".{name}" if element is first else f".{name} {first.tag}"
            with suppress(Failure):
                if [e.mem_id for e in _matched(Field(Selector(css), all=True), scope)] == wanted:
                    yield Candidate(FRAGILE + 1, css)


@dataclass
class _Selection:
    """One selector of the spec, with the pages or rows of the last good run and of the last run."""

    name: str
    field: Field
    written: trees.Tree
    old: list[Scope]
    new: list[Scope]

    def proposals(self) -> Iterator[Proposal]:
        """One if it is broken, and else none."""
        had = [scope for scope in self.old if self._gives(scope)]
        lacking = [scope for scope in self.new if not self._gives(scope)]
        may_lack = self.field.fallback is not NO_DEFAULT or len(had) < len(self.old)
        if not had or not self.new:
            if lacking and not may_lack and not had:
                yield Proposal(self.name, self.written, doubt="no good run has found it")
        elif len(lacking) == len(self.new) or (lacking and not may_lack):
            yield self._proposal(lacking)
        elif self._scalar and (astray := [e for e in self.new if self._is_astray(e)]):
            yield self._proposal(astray)

    def _gives(self, scope: Scope, css: str | None = None) -> list[Any]:
        field = replace(self.field, selector=Selector(css)) if css else self.field
        return _values(field, scope.page, scope.row)

    @cached_property
    def _scalar(self) -> trees.Scalar | None:
        """Where the spec has the CSS, if it is all that says where the value is."""
        tree, selector = self.written, self.field.selector
        css = tree.values.get("css") if isinstance(tree, trees.Mapping) else tree
        if isinstance(css, trees.Scalar) and isinstance(selector, Selector) and not self.field.main:
            return css if css.value == selector.text else None
        return None

    @cached_property
    def _ending(self) -> str:
        found = self._scalar and _ENDING.search(str(self._scalar.value))
        return found[0] if found else ""

    def _read(self, page: Page, element: LexborNode) -> list[Any]:
        return _values(self._of_one_element, page, element)

    @cached_property
    def _of_one_element(self) -> Field:
        return replace(self.field, selector=Selector(self._ending or ":scope"))

    @cached_property
    def _examples(self) -> list[Example]:
        found: list[Example] = []
        for scope in self.old:
            if len(found) < self._enough and (values := self._gives(scope)):
                elements = [e for e in _matched(self.field, scope) if self._read(scope.page, e)]
                if elements := elements[: None if self.field.all else 1]:
                    found.append(Example(scope, elements, values))
        return found

    @property
    def _enough(self) -> int:
        return _PAGES if self.new[0].row is None else _ROWS

    @property
    def _field_name(self) -> str:
        return self.name.removeprefix("field ") if self.name.startswith("field ") else ""

    def _search(self, scope: Scope) -> Search:
        is_list = self.field.all
        is_row = is_list and self.field.fields is not None
        return Search(scope, self._examples, self._read, is_list, self._field_name, is_row)

    def _is_astray(self, scope: Scope) -> bool:
        values = self._gives(scope) if self._examples else []
        return bool(values) and self._search(scope).is_astray(_matched(self.field, scope), values)

    def _proposal(self, broken: list[Scope]) -> Proposal:
        if not self._scalar:
            return Proposal(
                self.name, self.written, doubt="only a plain CSS selector can be mended"
            )
        searched = broken[: self._enough] if self._examples else []
        findings = [(scope, best) for scope in searched if (best := self._search(scope).best())]
        findings.sort(key=lambda each: (bool(each[1].doubt), -each[1].score))
        costs = self._candidates(findings)
        if not costs:
            return Proposal(self.name, self._scalar, doubt="nothing on the page takes its place")

        def merit(css: str) -> tuple[int, int, float]:
            agreeing = sum(self._gives(scope, css) == each.values for scope, each in findings)
            return -agreeing, sum(not self._gives(scope, css) for scope in self.new), costs[css]

        css = min(costs, key=merit)
        given = [(each.page.url, values) for each in self.new if (values := self._gives(each, css))]
        doubt = self._doubt(css, costs[css], findings, len(searched), broken)
        unit = "page" if self.new[0].row is None else "row"
        tested = f"{len(given)} of {len(self.new)} {unit}{'s' * (len(self.new) > 1)}"
        some = tuple((url, shown(values)) for url, values in given[:_PAGES])
        return Proposal(self.name, self._scalar, css, doubt, tested, some)

    def _candidates(self, findings: list[tuple[Scope, Finding]]) -> dict[str, float]:
        hint, is_one = (
            f"{self._field_name} {self._scalar and self._scalar.value}",
            not self.field.all,
        )
        return {
            ("" if css == ":scope" and self._ending else css) + self._ending: cost
            for scope, each in findings[:2]
            for cost, css in (
                *steady_selectors(
                    each.elements, scope.page, scope.row, first=is_one, hint=hint, limit=8
                ),
                *islice(_by_any_class(each.elements, scope), 3),
            )
        }

    def _doubt(
        self,
        css: str,
        cost: float,
        findings: list[tuple[Scope, Finding]],
        searched: int,
        broken: list[Scope],
    ) -> str:
        sure = [(scope, each) for scope, each in findings if not each.doubt]
        share_before = sum(bool(self._gives(each)) for each in self.old) / len(self.old)
        if not sure or len(sure) < searched * share_before / 2:
            return findings[len(sure)][1].doubt if findings[len(sure) :] else "few pages have it"
        for scope, each in sure:
            if self._gives(scope, css) != each.values:
                return f"on {scope.page.url} it does not give {shown(each.values)}"
        for scope in self.new:
            if scope not in broken and self._gives(scope):
                return f"the old selector still works on {scope.page.url}"
        before = {repr(self._gives(each)) for each in self.old} - {"[]"}
        after = [values for each in broken if (values := self._gives(each, css))]
        if len(before) > 2 and len(after) > 2 and all(each == after[0] for each in after):
            return "it gives the same everywhere, as a label would"
        if sum(bool(self._gives(each, css)) for each in broken) < len(broken) * share_before * 0.6:
            return "it finds nothing on many of the pages"
        if cost >= FRAGILE and len(sure) < 2 and ":" in css.removesuffix(self._ending):
            return "it rests on a position, and there is only one page to test that on"
        return ""
