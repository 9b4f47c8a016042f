"""A node's options: from a Python annotation to its JSON Schema and its reader.

A reader is only given trees that have passed its schema.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass
from datetime import tzinfo
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.shapes import parse_shape
from scraper.lang.source import Span
from scraper.lang.syntax import Syntax
from scraper.lang.templates import parse_template
from scraper.lang.tree import Scalar, Tree
from scraper.typing.signatures import DeclarationError
from scraper.values.failures import Failure
from scraper.values.types import Type
from scraper.values.zones import zone_named

Schema = dict[str, Any]

NO_TEMPLATE_HERE = "this is taken as it is written, so it cannot hold a template"
ONLY_ARGS_HERE = "this option is read before the run, so its `${…}` can only use args"

# Args may stand in any option whose schema has a `type` or an `enum`, unless it includes this.
AS_WRITTEN: Schema = {"$comment": "taken as it is written"}
_ANY_LITERAL: Schema = {"$comment": "any literal"}


@dataclass
class ReadContext:
    """What an option's reader is given: where to report mistakes, and the spec's named shapes."""

    found: list[Diagnostic]
    types: dict[str, Type]


@dataclass(frozen=True, eq=False)
class Form:
    """How one sort of option is written. `Annotated[T, Form(…)]` declares a new sort."""

    name: str
    schema: Schema
    read: Callable[[Any, ReadContext], Any]


class Word(str):
    """Text from a spec, which remembers where it is written."""

    span: Span

    @classmethod
    def at(cls, text: str, span: Span) -> Word:
        word = cls(text)
        word.span = span
        return word


@dataclass(frozen=True)
class Option:
    name: str
    attribute: str
    form: Form
    required: bool
    default: Any
    written_default: str | None
    help: str


def option(default: Any = MISSING, *, help: str = "", written: str | None = None) -> Any:
    """An option with a line of help. `written` is a default in a spec's notation: `${item}`."""
    if written is not None:
        default = None
    return dataclasses.field(default=default, metadata={"help": help, "written": written})


def parsed(name: str, parse: Callable[[str], Any], fallback: str) -> Form:
    """Text in a notation of its own. After a mistake, checking goes on with `fallback`."""

    def read(tree: Scalar, context: ReadContext) -> Any:
        try:
            return parse(str(tree.value))
        except Failure as failure:
            hint = ONLY_ARGS_HERE if "${" in str(tree.value) else None
            context.found.append(Diagnostic(f"bad-{name}", failure.message, tree.span, hint))
            return parse(fallback)

    return Form(name, {"type": ["string", "number"]}, read)


def _read_word(tree: Scalar, context: ReadContext) -> Word:
    return Word.at(str(tree.value), tree.span)


def _read_plain(tree: Tree, context: ReadContext) -> Any:
    return tree.plain()


def whole_number(least: int) -> Form:
    schema = {"type": "integer", "minimum": least}
    return Form("number", schema, lambda tree, context: int(tree.value))


NAME: Schema = {
    **AS_WRITTEN,
    "type": "string",
    "pattern": r"^[^\x00-\x40\x5b-\x5e\x60\x7b-\x7f][^\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f]*$",
    "title": "a name: letters, digits and `_`, with no digit first",
}
NODES: Schema = {**AS_WRITTEN, "type": "array", "items": {"$ref": "#/$defs/node"}}

Template = Annotated[
    Syntax, Form("template", {}, lambda tree, context: parse_template(tree, context.found))
]
Data = Annotated[Any, Form("value", _ANY_LITERAL, _read_plain)]
# Text in which `${…}` means something else, such as JavaScript.
Verbatim = Annotated[str, Form("text", {**AS_WRITTEN, "type": "string"}, _read_word)]
Key = Annotated[str, Form("key", NAME, _read_word)]
Zone = Annotated[tzinfo, parsed("zone", zone_named, "UTC")]
Positive = Annotated[int, whole_number(1)]
Count = Annotated[int, whole_number(0)]

_PLAIN = {
    str: Form("text", {"type": "string"}, _read_word),
    bool: Form("bool", {"type": "boolean"}, _read_plain),
    int: Form("number", {"type": "integer"}, lambda tree, context: int(tree.value)),
    float: Form("number", {"type": "number"}, _read_plain),
    Type: Form(
        "shape",
        {**AS_WRITTEN, "type": ["string", "array", "object"]},
        lambda tree, context: parse_shape(tree, context.types, context.found),
    ),
}


def takes_args(schema: Schema) -> bool:
    """Whether an option is a literal, rather than a template, a name, a shape or a body."""
    parts = (schema.get(key) for key in ("items", "additionalProperties"))
    if any(AS_WRITTEN.items() <= each.items() for each in (schema, *parts) if type(each) is dict):
        return False
    return "type" in schema or "enum" in schema or _ANY_LITERAL.items() <= schema.items()


def part_schema(schema: Schema, step: str | int) -> Schema:
    """The schema of an entry of a mapping, or of an item of a list."""
    if _ANY_LITERAL.items() <= schema.items():
        return schema
    rest = schema.get("additionalProperties" if isinstance(step, str) else "items")
    return schema.get("properties", {}).get(step, rest) or {}


def name_in_specs(attribute: str) -> str:
    return attribute.removesuffix("_")


@cache
def options_of(declared: type) -> dict[str, Option]:
    hints = get_type_hints(declared, include_extras=True)
    return {
        name_in_specs(field.name): Option(
            name_in_specs(field.name),
            field.name,
            form_of(hints[field.name]),
            required=field.default is MISSING and field.default_factory is MISSING,
            default=None if field.default is MISSING else field.default,
            written_default=field.metadata.get("written"),
            help=field.metadata.get("help", ""),
        )
        for field in dataclasses.fields(declared)
        if field.init  # a subclass drops an inherited option with `init=False`
    }


def schema_of(options: Iterable[Option]) -> Schema:
    options = list(options)
    return {
        "type": "object",
        "properties": {
            o.name: {**o.form.schema, "description": o.help} if o.help else o.form.schema
            for o in options
        },
        "required": [o.name for o in options if o.required],
        "additionalProperties": False,
    }


def construct(declared: type, given: dict[str, Tree], span: Span, context: ReadContext) -> Any:
    """An instance of a dataclass of options. A mistake in a default is reported at `span`."""
    values = {}
    for name, known in options_of(declared).items():
        if name in given:
            values[known.attribute] = known.form.read(given[name], context)
        elif known.written_default is not None:
            values[known.attribute] = known.form.read(Scalar(known.written_default, span), context)
    return declared(**values)


def form_of(hint: Any) -> Form:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated and isinstance(arguments[-1], Form):
        return arguments[-1]
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return form_of(arguments[arguments[0] is NoneType])
    if origin is Literal:
        return Form(" | ".join(map(str, arguments)), {"enum": list(arguments)}, _read_plain)
    if origin in (list, tuple):
        return _list_form(form_of(arguments[0]), origin)
    if origin is dict:
        return _mapping_form(form_of(arguments[0]), form_of(arguments[1]))
    if isinstance(hint, type) and hint in _PLAIN:
        return _PLAIN[hint]
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return Form(
            "mapping",
            schema_of(options_of(hint).values()),
            lambda tree, context: construct(hint, tree.values, tree.span, context),
        )
    raise DeclarationError(f"an option cannot be annotated `{hint}`")


def _list_form(item: Form, collect: Callable[[Iterable[Any]], Any]) -> Form:
    return Form(
        f"[{item.name}]",
        {"type": "array", "items": item.schema},
        lambda tree, context: collect(item.read(each, context) for each in tree.items),
    )


def _mapping_form(key: Form, value: Form) -> Form:
    return Form(
        f"{{{key.name}: {value.name}}}",
        {"type": "object", "propertyNames": key.schema, "additionalProperties": value.schema},
        lambda tree, context: {
            Word.at(name, tree.key_spans[name]): value.read(each, context)
            for name, each in tree.values.items()
        },
    )
