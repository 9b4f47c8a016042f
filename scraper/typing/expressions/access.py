"""Reading keys, fields, items and slices."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from functools import reduce

from scraper.lang import foreign_names, syntax
from scraper.lang.diagnostics import did_you_mean
from scraper.typing.bindings import Conflict, Gap
from scraper.typing.expressions.context import Context, is_implied, line_of, name_of
from scraper.typing.expressions.emit import NONE, REPORTED, Typed, load, method, subscript
from scraper.typing.signatures import Argument, Mismatch
from scraper.values import operations
from scraper.values.secrets import Secret, Variable
from scraper.values.types import (
    INT,
    JSON,
    NEVER,
    PAGE,
    PAGE_FIELDS,
    SECRET,
    STR,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Type,
    join,
    non_null,
    nullable,
)

MAP = "map"
_SET_BY = {"page": "fetch", "item": "extract", "items": "extract` with `rows", "error": "catch"}
_FOREIGN = {"True": "true", "False": "false", "None": "null", "nil": "null"}


def name(cx: Context, term: syntax.Name) -> Typed:
    key = term.name
    if key in cx.variables:
        variable = cx.variables[key]
        return Typed(variable.code, cx.narrowed.get(key, variable.type))
    binding = cx.bindings.keys.get(key)
    if binding is None:
        return REPORTED if cx.bindings.is_open else _unknown_key(cx, term)
    code = subscript(load(MAP), key)
    cx.paths[code] = (key,)
    set_at = f"set at {line_of(binding.origin, term.span)}"
    if isinstance(binding.flaw, Gap):
        lacking = f"but not on the way from {line_of(binding.flaw.way, term.span)}"
        message = f"`{key}` is not set on every way here"
        hint = "give it a value on each way, or before they part"
        return cx.error("maybe-unset", message, term.span, hint, f"it is {set_at}, {lacking}")
    if isinstance(binding.flaw, Conflict):
        other = f"{binding.flaw.type} when set at {line_of(binding.flaw.origin, term.span)}"
        message = f"`{key}` has no one type here"
        note = f"it is {binding.type} when {set_at}, and {other}"
        return cx.error("type-conflict", message, term.span, None, note)
    return Typed(code, cx.narrowed.get(key, binding.type))


def _unknown_key(cx: Context, term: syntax.Name) -> Typed:
    key, readable = term.name, cx.bindings.readable()
    holders = [
        f"{owner}.{key}"
        for owner, type_ in readable.items()
        if isinstance(type_, Record) and key in type_.fields
    ]
    hint = did_you_mean(key, [*readable, *cx.variables], foreign_names.KEYS)
    if holders or key in _FOREIGN:
        hint = f"did you mean `{holders[0] if holders else _FOREIGN[key]}`?"
    elif key in cx.unit.env:
        hint = f"did you mean `env.{key}`?"
    elif key == "env":
        hint = "read one variable, as in `env.NAME`"
    elif key in _SET_BY and not hint:
        hint = f"`{_SET_BY[key]}` sets it"
    message = f"there is no key `{key}` here"
    if is_implied(term):
        message = f"`{term.span.text}` reads `{key}`, which is not set here"
        if key == "item" and "items" in readable:
            hint = "give it `from: ${items}`, or put `each: ${items}` before it"
    listed = ", ".join(list(readable)[-12:])
    note = f"the keys here are {listed}" if readable else "no key is set here"
    return cx.error("unknown-key", message, term.span, hint, note)


def field(cx: Context, term: syntax.Field) -> Typed:
    is_env = isinstance(term.owner, syntax.Name) and term.owner.name == "env"
    if is_env and "env" not in cx.variables:
        return _environment_variable(cx, term.name)
    owner = cx.infer(term.owner)
    if not isinstance(owner.type, Nullable):
        return _read_only(cx, owner, term.name.name, _member(cx, term.owner, owner, term.name))
    if not term.optional:
        message = f"{name_of(term.owner)} may be null"
        hint = f"write `?.{term.name.name}`, or {cx.how_to_test(term.owner)}"
        return cx.error("maybe-null", message, term.owner.span, hint, *cx.origin_notes(term))
    types, reported = [], len(cx.found)

    def present(value: ast.expr) -> ast.expr:
        member = _member(cx, term.owner, Typed(value, non_null(owner.type)), term.name)
        types.append(member.type)
        return member.code

    code = cx.if_null(owner.code, NONE, present)
    if len(cx.found) > reported:
        return REPORTED
    return _read_only(cx, owner, term.name.name, Typed(code, nullable(types[0])))


def _read_only(cx: Context, owner: Typed, name: str, member: Typed) -> Typed:
    """Note that of a record or a page only one field is used."""
    has_fields = isinstance(type_ := non_null(owner.type), Record) or type_ is PAGE
    if has_fields and member is not REPORTED and owner.code in cx.paths:
        cx.paths[member.code] = (*cx.paths.pop(owner.code), name)
    return member


def _environment_variable(cx: Context, variable: syntax.Name) -> Typed:
    if variable.name not in cx.unit.env:
        hint = (
            did_you_mean(variable.name, cx.unit.env) or f"add `env: [{variable.name}]` at the top"
        )
        return cx.error("unknown-key", f"`{variable.name}` is not under `env`", variable.span, hint)
    return Typed(cx.refer(Secret((Variable(variable.name),))), SECRET)


def _takes(cx: Context, name: str, type_: Type) -> bool:
    """Whether a function of this name can be called on a value of the type alone."""
    for function in cx.unit.registry.functions.get(name, ()):
        with suppress(Mismatch):
            if function.parameters_for(1) and function.result_for([Argument(type_)]) != 0:
                return True
    return False


def _member(cx: Context, written: syntax.Syntax, owner: Typed, member: syntax.Name) -> Typed:
    key = member.name
    if owner.type is NEVER:
        return owner
    if owner.type is JSON:
        return Typed(cx.call(operations.json_at, owner.code, ast.Constant(key)), JSON)
    if isinstance(owner.type, MapOf):
        return _look_up(owner, ast.Constant(key), owner.type.item)
    record = PAGE_FIELDS if owner.type is PAGE else owner.type
    fields = record.fields if isinstance(record, Record) else {}
    if key not in fields:
        hint = did_you_mean(key, fields, foreign_names.PAGE_FIELDS if owner.type is PAGE else {})
        function = "len" if key == "length" else key
        if not hint and _takes(cx, function, owner.type):
            hint = f"call it: `{function}()`"
        elif isinstance(owner.type, ListOf):
            hint = "it is a list: take its items with `each`, an index or a comprehension"
        message = f"{name_of(written)} has no field `{key}`"
        notes = cx.origin_notes(written) or [f"it is {owner.type}"]
        if owner.type is PAGE:
            notes = [f"a page is {PAGE_FIELDS}"]
        return cx.error("unknown-field", message, member.span, hint, *notes)
    if owner.type is not PAGE:
        return Typed(subscript(owner.code, key), fields[key])
    code: ast.expr = ast.Attribute(owner.code, key, ast.Load())
    return Typed(cx.call(dict, code) if key == "headers" else code, fields[key])


def _look_up(owner: Typed, key: ast.expr, item: Type) -> Typed:
    if _is_page_headers(owner.code):
        key = method(key, "lower")
    return Typed(method(owner.code, "get", key), nullable(item))


def _is_page_headers(code: ast.expr) -> bool:
    match code:
        case ast.Call(args=[ast.Attribute(attr="headers")], func=ast.Name()):
            return True
    return False


def index(cx: Context, term: syntax.Index) -> Typed:
    owner = cx.infer(term.owner)
    type_, role = owner.type, "the index"
    if isinstance(type_, ListOf) or type_ is STR:
        position = cx.expect(term.index, INT, role=role)
        code = cx.fallible("index", operations.item_at, owner.code, position.code)
        return Typed(code, type_.item if isinstance(type_, ListOf) else STR)
    if type_ is JSON or type_ is NEVER:
        key = cx.expect(term.index, STR, INT, role=role)
        return Typed(cx.call(operations.json_at, owner.code, key.code), type_)
    if not isinstance(type_, Record | MapOf):
        return cx.mismatch(term.owner, type_, "only a list, map or text has items", non_null(type_))
    if isinstance(term.index, syntax.Constant) and isinstance(term.index.value, str):
        member = syntax.Name(term.index.span, term.index.value)
        return _read_only(cx, owner, member.name, _member(cx, term.owner, owner, member))
    key = cx.expect(term.index, STR, role=role)
    if (item := shared_type(type_.parts)) is None:
        need = "to be looked up by a computed key, a record's fields must share a type"
        return cx.mismatch(term.owner, type_, need)
    return _look_up(owner, key.code, item)


def shared_type(types: Iterable[Type]) -> Type | None:
    start: Type | None = NEVER
    return reduce(lambda so_far, part: so_far and join(so_far, part), types, start)


def slice_(cx: Context, term: syntax.Slice) -> Typed:
    owner = cx.infer(term.owner)
    bounds = [
        cx.expect(bound, INT, role="a slice's bound").code if bound else NONE
        for bound in (term.start, term.stop, term.step)
    ]
    if not (isinstance(owner.type, ListOf) or owner.type in (STR, NEVER)):
        return cx.mismatch(
            term.owner, owner.type, "only a list or text has slices", non_null(owner.type)
        )
    if term.step:
        cx.fails.add("index")
    return Typed(cx.call(operations.slice_of, owner.code, *bounds), owner.type)
