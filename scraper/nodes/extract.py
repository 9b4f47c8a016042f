"""Records from pages."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property, partial
from typing import Annotated, Any, NamedTuple

from scraper.api import (
    STR,
    TIME,
    Failure,
    Flow,
    Key,
    ListOf,
    Record,
    Regex,
    Scope,
    Service,
    Step,
    Template,
    node,
    option,
)
from scraper.extraction import records as extraction
from scraper.extraction.tables import Table
from scraper.nodes.coverage import Coverage, expected_fields
from scraper.nodes.schema_org import SchemaType, warn_of_misspelt_properties
from scraper.nodes.selecting import (
    MARKDOWN,
    FieldShape,
    Headings,
    Selection,
    Selector,
    page_from,
    selector_or,
)
from scraper.runtime.counts import CountKey
from scraper.typing.options import Data, Zone
from scraper.values.failures import PartialFailure
from scraper.values.types import NEVER, Nullable

MAX_NESTING = 4


@dataclass(frozen=True)
class _Leaf(Selection):
    label: str | None = option(
        None, help="Take the value beside this text. `css` or `xpath` then searches in that value."
    )
    schema: SchemaType | None = option(None, help="Read the schema.org item of this type.")
    regex: Regex | None = option(
        None, help="Keep its first group, or its whole match. Named groups fill a record shape."
    )
    as_: FieldShape = option(STR, help="The shape to convert the text to, or `markdown`.")
    format: str | None = option(None, help="A sample number such as `1.000,0`, or a time format.")
    zone: Zone | None = option(None, help="For a time that names no zone. Default: the spec's.")
    all: bool = option(False, help="Give a list of all the matches.")
    optional: bool = option(False, help="Give null when nothing matches.")
    default: Data = option(extraction.NO_DEFAULT, help="The value when nothing matches.")
    html: bool = option(False, help="Give the markup instead of the text.")
    column: Headings | None = option(None, help="With `table`: take the cell under this heading.")
    main: bool = option(False, help="Take the page's main content, less its boilerplate.")
    drop: Selector | None = option(None, help="Leave out the elements that this selects in it.")

    @property
    def would_do_as_rows(self) -> bool:
        """Whether it says nothing that the option `rows` could not."""
        bare = extraction.Field(self.query, optional=self.optional)
        is_plain = self.query and self.query.gives_elements and not self.zone
        return bool(is_plain) and self.build() == bare

    def build(self, outer_zone: tzinfo | None = None) -> extraction.Field:
        zone = self.zone or outer_zone
        nested: dict[str, _Leaf] | None = getattr(self, "fields", None)
        is_markdown = self.as_.holds(MARKDOWN)
        as_text = STR if self.as_ is MARKDOWN else Nullable(STR)
        built = extraction.Field(
            self.query if self.label is None else extraction.Labelled(self.label, self.query),
            self.regex,
            as_text if is_markdown else self.as_,
            self.format,
            self.all,
            self.optional,
            self.default,
            None
            if nested is None
            else {str(name): each.build(zone) for name, each in nested.items()},
            self.html,
            zone,
            schema=self.schema,
            column=self.column,
            main=self.main,
            drop=self.drop.query if self.drop else None,
            markdown=is_markdown,
        )
        if self.zone and not built.type.holds(TIME, NEVER):
            raise Failure("convert", "`zone` goes with `as: time`; a date is the day as written")
        return built

    def has_markdown(self) -> bool:
        nested: dict[str, _Leaf] = getattr(self, "fields", None) or {}
        return self.as_.holds(MARKDOWN) or any(each.has_markdown() for each in nested.values())


@dataclass(frozen=True)
class _Branch(_Leaf):
    fields: Any = option(None, help="Make a record of these, within the match.")


def _field_annotation(nesting: int) -> Any:
    """Unrolled to a fixed depth, so that its schema needs no reference to itself."""
    declared: Any = _Leaf
    if nesting:
        inner = dict[str, _field_annotation(nesting - 1)]  # type: ignore[misc, valid-type]
        # Only the annotation differs from depth to depth, and a dataclass is slow to make.
        declared = type("Field", (_Branch,), {"__annotations__": {"fields": inner}})
    return Annotated[_Leaf, selector_or(declared, needs_query=False)]


@dataclass(frozen=True)
class _Rows(Selection):
    optional: bool = option(False, help="Give an empty list when nothing matches.")


Field = _field_annotation(MAX_NESTING)
Rows = Annotated[_Rows, selector_or(_Rows, needs_query=True)]


class Extraction(NamedTuple):
    """An `extract` as a function of a map, for tools that have no run."""

    put: str
    evaluate: Callable[[dict[str, Any]], Any]


class _Extractors(Service):
    """A run's own extractors, which count how their fields fare."""

    is_portable = True

    @cached_property
    def tallies(self) -> list[extraction.Tally]:
        return []

    @cached_property
    def built(self) -> dict[object, tuple[Callable[..., Any], Coverage]]:
        return {}

    def counts(self) -> Counter[CountKey]:
        counts: Counter[CountKey] = Counter()
        for tally in self.tallies:
            for (name, outcome), count in tally.outcomes().items():
                counts[CountKey("field", outcome, name)] += count
        return counts


@node(
    fails={"missing", "convert", "overrun"},
    example="""
- fetch: ${url}
- extract:
    name: h3
    price: {css: .price, as: float}
  rows: .product
- log: ${items}""",
)
@dataclass(frozen=True)
class Extract:
    """Make a record from a page, or one for each of its `rows` or of a `table`'s.

    A field is a CSS selector, or `{css | xpath, label, schema, column, main, drop, regex, as,
    format, zone, all, optional, default, fields, html}`. One that matches nothing is a `missing`
    failure unless it says otherwise. A row that fails is one failure, and the others go on.
    """

    extract: dict[str, Field]  # type: ignore[valid-type]
    rows: Rows | None = option(None, help="Make a record within each match of this selector.")
    table: Rows | None = option(None, help="Make a record of each body row of these tables.")
    optional: bool = option(False, help="With `rows` or `table`: no row gives an empty list.")
    from_: Template = option(written="${page}", help="The page, or a text of HTML.")
    put: Key | None = option(None, help="Default: `item`, or with `rows` or `table`, `items`.")

    def check(self, scope: Scope) -> Step:
        source, rows = page_from(scope, self.from_), self._rows(scope)
        if self.optional and not rows:
            hint = "to make a field optional, say so in that field"
            at = scope.option_span("optional")
            scope.error("missing-option", "`optional` needs `rows` or `table`", at, hint)
        written: dict[str, _Leaf] = self.extract
        fields, types = {}, {}
        for name, field in written.items():
            self._check_place(scope, name, field)
            try:
                extraction.extractor({name: (built := field.build(scope.zone))})
                fields[str(name)], types[str(name)] = built, built.type
                warn_of_misspelt_properties(built, name, scope)
            except Failure as failure:
                if not field.as_.holds(NEVER):  # A bad shape is reported already.
                    scope.error("bad-field", failure.message, name)
                types[str(name)] = NEVER
        if not rows and len(written) > 1:
            for name, field in written.items():
                if name == "rows" and field.would_do_as_rows:
                    hint = "for a record from each match, put `rows` beside `extract`, not under it"
                    scope.warn("option-as-field", "this makes a field named `rows`", name, hint)
        record = Record(types)
        put = scope.bind(
            self.put or ("items" if rows else "item"), ListOf(record) if rows else record
        )
        is_optional = any(each and each.optional for each in (self, self.rows, self.table))
        build = partial(extraction.extractor, fields, rows, is_optional)
        try:
            build()
        except Failure as failure:
            at = scope.option_span("table" if self.table else "rows")
            scope.error("bad-selector", failure.message, at)
        if rows:
            scope.note(PartialFailure)
        place = scope.place
        scope.note(_Extractors)
        scope.note(Extraction(put, lambda values: build()(source(values))))
        optional_rows = rows.text if rows and is_optional else None
        expected = expected_fields(scope.node.graph.name, fields, optional_rows)
        for each in expected.values():
            scope.note(each)

        def step(flow: Flow) -> None:
            own = _Extractors.of(flow.run)
            if (built := own.built.get(build)) is None:
                tallies: list[extraction.Tally] = []
                built = own.built[build] = build(tallies=tallies), Coverage(expected, tallies)
                own.tallies.extend(tallies)
            extract, coverage = built
            page = source(flow.map)
            flow.run.kept_pages.sample(place.node, page, flow.lineage.is_subflow)
            parts = flow.parts_left(place) if rows else None
            try:
                flow.map[put] = extract(page, parts) if parts else extract(page)
            except PartialFailure as failure:
                failure.put = put
                raise
            finally:
                coverage.count_page(flow.run.counts)

        return step

    def _rows(self, scope: Scope) -> extraction.Query | Table | None:
        if self.rows and self.table:
            scope.error("bad-value", "give one of `rows` and `table`", scope.option_span("table"))
        if self.table and self.table.query:
            return Table(self.table.query)
        return self.rows.query if self.rows else None

    def _check_place(self, scope: Scope, name: str, field: _Leaf) -> None:
        """Report a field that does not go with this node's options, or lacks its extra."""
        if field.column and not self.table:
            hint = "put `table: SELECTOR` beside `extract`, and no `rows`"
            scope.error("missing-option", "`column` needs `table`", name, hint)
        if field.main and (self.rows or self.table):
            scope.error("bad-field", "`main` is a part of the page, not of a row", name)
        if field.has_markdown():
            scope.needs("html_to_markdown", "markdown", name)
