"""A spec's args: how they are declared, and how given values are checked against that."""

from __future__ import annotations

from collections.abc import Mapping as Given
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.shapes import parse_shape
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.typing.bindings import Binding, Bindings
from scraper.typing.expressions.access import shared_type
from scraper.typing.expressions.displays import CONSTANTS
from scraper.typing.schema import validate
from scraper.values.conversions import converter, parse_json, to_json
from scraper.values.failures import Failure, Refused
from scraper.values.json_numbers import json_parser
from scraper.values.types import (
    JSON,
    NEVER,
    SCALARS,
    STR,
    ListOf,
    Nullable,
    Record,
    Type,
    non_null,
)

_SHAPES = ("str", "int", "float", "bool")
_LONG_FORM = {
    "properties": {"as": {}, "default": {}, "help": {"type": "string"}},
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Arg:
    shape: Type
    span: Span
    required: bool = False
    default: Any = None
    help: str = ""
    zone: tzinfo | None = None  # for a time that is given without an offset


def read_args(
    tree: Mapping, types: dict[str, Type], zone: tzinfo | None, found: list[Diagnostic]
) -> dict[str, Arg]:
    args = {}
    for name, written in tree.values.items():
        span = tree.key_spans[name]
        parts = {"default": written}
        if isinstance(written, Mapping) and is_long_form(written):
            parts = validate(written, _LONG_FORM, f"the arg `{name}`", span, found)
        if name == "env":
            found.append(Diagnostic("bad-value", "`env` is kept for environment variables", span))
        inner = written.values.get("type", written) if isinstance(written, Mapping) else written
        if parts.get("default") is written and inner.span.text in _SHAPES:
            message = f"this is the default of `{name}`, not its shape"
            hint = f"write `{{as: {inner.span.text}}}`"
            found.append(Diagnostic("shape-as-default", message, written.span, hint, (), "warning"))
        args[name] = _read_arg(parts, span, types, zone, found)
    return args


def is_long_form(written: Tree | None) -> bool:
    return isinstance(written, Mapping) and bool(written.values.keys() & {"as", "default", "help"})


def bindings_of(args: dict[str, Arg]) -> Bindings:
    return Bindings(
        {
            key: Binding(arg.shape.type, arg.span, is_arg=True, is_fixed=True)
            for key, arg in args.items()
        }
    )


def _read_arg(
    parts: dict[str, Tree],
    span: Span,
    types: dict[str, Type],
    zone: tzinfo | None,
    found: list[Diagnostic],
) -> Arg:
    default = parts.get("default")
    if "as" in parts:
        shape = parse_shape(parts["as"], types, found)
    else:
        shape = _shape_of(default) if default else STR
    help = str(parts["help"].plain()) if "help" in parts else ""
    if default is None or shape.holds(NEVER):
        return Arg(shape, span, required=not isinstance(shape, Nullable), help=help, zone=zone)
    # YAML takes `1.10` for a number, which as text would be `1.1`.
    is_number_as_text = non_null(shape) is STR and type(default.plain()) in (int, float)
    try:
        written = default.span.text if is_number_as_text else default.plain()
        value = converter(shape, zone)(written, None)
        return Arg(shape, span, default=value, help=help, zone=zone)
    except Failure as failure:
        found.append(Diagnostic("bad-value", f"bad default: {failure.message}", default.span))
        return Arg(shape, span)


def _shape_of(default: Tree) -> Type:
    def infer(tree: Tree) -> Type:
        if isinstance(tree, Scalar):
            return CONSTANTS[type(tree.value)]
        if isinstance(tree, Sequence):
            return ListOf(shared_type(map(infer, tree.items)) or JSON)
        return Record({name: infer(value) for name, value in tree.values.items()})

    def text_where_unknown(type_: Type) -> Type:
        return STR if type_ is NEVER else type_.map_parts(text_where_unknown)

    return text_where_unknown(infer(default))


def bind_args(declared: dict[str, Arg], given: Given[str, Any]) -> dict[str, Any]:
    """The first flow's map. Text for a list, map or record is read as JSON."""
    values, problems = {}, []
    for name in given:
        if name not in declared:
            known = ", ".join(f"`{each}`" for each in declared) or "none"
            hint = did_you_mean(name, declared) or f"its args are: {known}"
            problems.append(f"the spec has no arg `{name}`; {hint}")
    if problems:  # A misspelt arg would be called missing too.
        raise Refused("\n".join(problems))
    for name, arg in declared.items():
        if name in given:
            try:
                values[name] = _convert(name, arg, given[name])
            except Refused as wrong:
                problems.append(str(wrong))
        elif arg.required:
            about = f" ({arg.help})" if arg.help else ""
            problems.append(f"{arg.span}: the arg `{name}`{about} has no default; give `{name}=…`")
        else:
            values[name] = arg.default
    if problems:
        raise Refused("\n".join(problems))
    return values


def verify_args(declared: dict[str, Arg], given: Given[str, Any]) -> None:
    """Refuse an arg that is wrong, but not one that is missing."""
    bind_args({name: replace(arg, required=False) for name, arg in declared.items()}, given)


def known_values(declared: dict[str, Arg], given: Given[str, Any]) -> dict[str, Any]:
    """As `bind_args`, but an arg that is missing or wrong is left out. A run refuses it later."""
    values: dict[str, Any] = {}
    for name, arg in declared.items():
        with suppress(Refused):
            values |= bind_args({name: arg}, {name: given[name]} if name in given else {})
    return values


def _convert(name: str, arg: Arg, value: Any) -> Any:
    is_json = non_null(arg.shape.type) not in SCALARS
    try:
        if not isinstance(value, str):
            value = parse_json(to_json(value))
        elif not value.isascii() and value.encode(errors="replace").decode() != value:
            raise Failure("convert", "it is not valid UTF-8")
        elif is_json or (value == "null" and isinstance(arg.shape, Nullable)):
            value = json_parser(arg.shape)(value)
        return converter(arg.shape, arg.zone)(value, None)
    except (Failure, TypeError) as problem:
        form = ", written as JSON" if is_json else ""
        raise Refused(f"{arg.span}: the arg `{name}` takes {arg.shape}{form}: {problem}") from None
