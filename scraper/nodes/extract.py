"""Records from pages."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property, partial
from typing import Annotated, Any

from scraper.api import (
    PAGE,
    STR,
    TIME,
    Failure,
    Flow,
    Key,
    ListOf,
    Page,
    Record,
    Regex,
    Scope,
    Service,
    Shape,
    Step,
    Template,
    node,
    option,
)
from scraper.extraction import records as extraction
from scraper.nodes.coverage import Coverage, expected_fields
from scraper.nodes.schema_org import SchemaType, warn_of_misspelt_properties
from scraper.nodes.selecting import Selection, selector_or
from scraper.runtime.counts import CountKey
from scraper.typing.options import Data, Zone
from scraper.values.types import NEVER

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
    as_: Shape = option(STR, help="The shape to convert the text to.")
    format: str | None = option(None, help="A sample number such as `1.000,0`, or a time format.")
    zone: Zone | None = option(None, help="For a time that names no zone. Default: the spec's.")
    all: bool = option(False, help="Give a list of all the matches.")
    optional: bool = option(False, help="Give null when nothing matches.")
    default: Data = option(extraction.NO_DEFAULT, help="The value when nothing matches.")
    html: bool = option(False, help="Give the markup instead of the text.")

    @property
    def would_do_as_rows(self) -> bool:
        """Whether it says nothing that the option `rows` could not."""
        bare = extraction.Field(self.query, optional=self.optional)
        is_plain = self.query and self.query.gives_elements and not self.zone
        return bool(is_plain) and self.build() == bare

    def build(self, outer_zone: tzinfo | None = None) -> extraction.Field:
        zone = self.zone or outer_zone
        nested: dict[str, _Leaf] | None = getattr(self, "fields", None)
        built = extraction.Field(
            self.query if self.label is None else extraction.Labelled(self.label, self.query),
            self.regex,
            self.as_,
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
        )
        if self.zone and not built.type.holds(TIME, NEVER):
            raise Failure("convert", "`zone` goes with `as: time`; a date is the day as written")
        return built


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


class _Extractors(Service):
    """A run's own extractors, which count how their fields fare."""

    is_portable = True

    @cached_property
    def tallies(self) -> list[extraction.Tally]:
        return []

    @cached_property
    def built(self) -> dict[object, tuple[Callable[[Page], Any], Coverage]]:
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
    """Make a record from a page, or one for each of its `rows`.

    A field is a CSS selector, or `{css | xpath, label, schema, regex, as, format, zone, all,
    optional, default, fields, html}`. One that matches nothing is a `missing` failure unless it
    says otherwise.
    """

    extract: dict[str, Field]  # type: ignore[valid-type]
    rows: Rows | None = option(None, help="Make a record within each match of this selector.")
    optional: bool = option(False, help="With `rows`: give an empty list when nothing matches.")
    from_: Template = option(written="${page}", help="The page.")
    put: Key | None = option(None, help="Default: `item`, or with `rows`, `items`.")

    def check(self, scope: Scope) -> Step:
        source, rows = scope.expr(self.from_, PAGE), self.rows.query if self.rows else None
        if self.optional and not rows:
            hint = "to make a field optional, say so in that field"
            scope.error(
                "missing-option", "`optional` needs `rows`", scope.option_span("optional"), hint
            )
        written: dict[str, _Leaf] = self.extract
        fields, types = {}, {}
        for name, field in written.items():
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
        is_optional = self.optional or bool(self.rows and self.rows.optional)
        build = partial(extraction.extractor, fields, rows, is_optional)
        try:
            build()
        except Failure as failure:
            scope.error("bad-selector", failure.message, scope.option_span("rows"))
        scope.note(_Extractors)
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
            try:
                flow.map[put] = extract(page)
            finally:
                coverage.count_page(flow.run.counts)

        return step
