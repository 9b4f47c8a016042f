"""Typed values from JSON."""

from dataclasses import dataclass
from typing import Annotated, Any

from scraper.api import (
    JSON,
    PAGE,
    STR,
    Failure,
    Flow,
    Key,
    ListOf,
    Nullable,
    Scope,
    Shape,
    Step,
    Template,
    node,
    option,
)
from scraper.lang import syntax
from scraper.nodes.jsonpath import JsonPath
from scraper.typing.options import parsed
from scraper.values.conversions import check_depth, converter, parse_json
from scraper.values.json_numbers import json_parser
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
    """Convert JSON to a shape. It takes the JSON as text, as a page or as a `json` value."""

    decode: Template
    as_: Shape = option(JSON, help="The shape. A record drops the fields that it does not name.")
    path: Annotated[JsonPath, parsed("path", JsonPath, "$")] | None = option(
        None, help="An RFC 9535 JSONPath. A singular one gives its value, any other a list."
    )
    put: Key = option("item", help="The key for the result.")

    def check(self, scope: Scope) -> Step:
        source, path, shape = scope.expr(self.decode, STR, PAGE, JSON), self.path, self.as_
        if isinstance(self.decode, syntax.Constant) and source.type is STR:
            try:
                parse_json(str(self.decode.value))
            except Failure as failure:
                scope.error("bad-value", failure.message, self.decode, "read a key with `${…}`")
        elif source.type == Nullable(STR):
            scope.error("maybe-null", "this text may be null", self.decode, "use `??` or `keep`")
        if path and not path.is_singular:
            shape = ListOf(JSON) if shape is JSON else shape
            if not isinstance(non_null(shape), ListOf) and shape is not NEVER:
                message = "this `path` can match many values, so it gives a list"
                scope.error("type-mismatch", message, scope.option_span("as"), f"write `[{shape}]`")
        may_be_absent = shape is JSON or isinstance(shape, Nullable)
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

        parse = json_parser(shape)
        select = (lambda document: path.select(document, may_be_absent)) if path else None

        def step(flow: Flow) -> None:
            value: Any = source(flow.map)
            if source.type is STR or source.type is PAGE:
                value = parse(value if source.type is STR else value.text, select)
            else:
                if wraps_json:
                    check_depth(value)
                if select:
                    value = select(value)
            flow.map[put] = convert(value, page(flow.map).url if page else None)

        return step
