"""Typed values from JSON, JavaScript literals, CSV, XML and YAML."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from scraper.api import (
    JSON,
    PAGE,
    STR,
    Failure,
    Flow,
    Key,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Scope,
    Shape,
    Step,
    Template,
    node,
    option,
)
from scraper.formats.reading.reader import Reading
from scraper.lang import syntax
from scraper.nodes.decode_formats import Parse, parser, selector
from scraper.nodes.jsonpath import JsonPath
from scraper.typing.options import parsed
from scraper.values.conversions import check_depth, converter
from scraper.values.types import NEVER, URL, non_null


@node(
    fails={"convert", "missing", "overrun"},
    example="""
- decode: '{"data": [{"id": "7", "name": "tea"}]}'
  path: $.data[0]
  as: {id: int}
- log: ${item.id + 1}""",
)
@dataclass(frozen=True)
class Decode:
    """Convert a text or a page, in JSON or another `format`, or a `json` value, to a shape."""

    decode: Template
    as_: Shape = option(JSON, help="The shape. A record drops the fields that it does not name.")
    path: Annotated[JsonPath, parsed("path", JsonPath, "$")] | None = option(
        None, help="An RFC 9535 JSONPath. A singular one gives its value, any other a list."
    )
    format: Literal["json", "js", "csv", "xml", "yaml"] = option(
        "json", help="How the text is written. `js` is a JavaScript literal, which is not run."
    )
    decimal: Literal[",", "."] | None = option(
        None, help="For csv: the decimal mark, where the numbers leave that open."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        None, help="For csv: the order of day, month and year, where the dates leave that open."
    )
    put: Key = option("item", help="The key for the result.")

    def check(self, scope: Scope) -> Step:
        takes = (STR, PAGE, JSON) if self.format == "json" else (STR, PAGE)
        source, path, shape = scope.expr(self.decode, *takes), self.path, self.as_
        anything = ListOf(MapOf(STR)) if self.format == "csv" else JSON
        shape = anything if shape is JSON else shape
        for name in ("decimal", "date_order"):
            if getattr(self, name) and self.format != "csv":
                scope.error("bad-value", f"{self.format} has no `{name}`", scope.option_span(name))
        if isinstance(self.decode, syntax.Constant) and source.type is STR:
            # An empty record reads no member, so code in a JavaScript literal is no mistake yet.
            unread = Record({}) if self.format == "js" else anything
            try:
                parser(Reading(self.format, unread), None)(str(self.decode.value), lambda _: None)
            except Failure as failure:
                scope.error("bad-value", failure.message, self.decode, "read a key with `${…}`")
        elif source.type == Nullable(STR) and self.format == "json":
            scope.error("maybe-null", "this text may be null", self.decode, "use `??` or `keep`")
        if path and not path.is_singular:
            shape = ListOf(JSON) if shape is JSON else shape
            if not isinstance(non_null(shape), ListOf) and shape is not NEVER:
                message = "this `path` can match many values, so it gives a list"
                scope.error("type-mismatch", message, scope.option_span("as"), f"write `[{shape}]`")
        convert, put = converter(shape, scope.zone), scope.bind(self.put, shape.type)
        # A loop over `decode: ${[item]}` nests its value ever deeper, unseen by the types.
        wraps_json = source.type is not JSON and source.type.holds(JSON)
        page = None
        if shape.holds(URL):
            page = (
                source
                if source.type is PAGE
                else scope.type_of("page") is PAGE and scope.key("page")
            )

        parse, select = self._parser(scope, shape), selector(path, shape)

        def step(flow: Flow) -> None:
            value: Any = source(flow.map)
            if source.type is STR or source.type is PAGE:
                value = parse(value if source.type is STR else value.text, flow.run.log)
            else:
                if wraps_json:
                    check_depth(value)
                if select:
                    value = select(value)
            flow.map[put] = convert(value, page(flow.map).url if page else None)

        return step

    def _parser(self, scope: Scope, shape: Shape) -> Parse:
        reading = Reading(
            self.format, shape, decimal=self.decimal, date_order=self.date_order, zone=scope.zone
        )
        try:
            return parser(reading, self.path)
        except Failure as failure:
            at = scope.option_span("path" if self.path else "as")
            scope.error("bad-value", failure.message, at)
            return lambda text, log: None
