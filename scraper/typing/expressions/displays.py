"""Building values: constants, lists, records and comprehensions."""

import ast
import re

from scraper.lang import syntax
from scraper.typing.expressions.access import shared_type
from scraper.typing.expressions.context import Context, name_of
from scraper.typing.expressions.emit import REPORTED, Typed, load, method, subscript
from scraper.typing.expressions.narrowing import narrowing
from scraper.typing.expressions.operators import condition
from scraper.values import operations, sizes
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    JSON,
    NEVER,
    NULL,
    PAGE,
    STR,
    TIME,
    ListOf,
    MapOf,
    Record,
    Type,
    join,
    non_null,
)

CONSTANTS: dict[type, Type] = {str: STR, int: INT, float: FLOAT, bool: BOOL, type(None): NULL}
_SMALL = (INT, FLOAT, BOOL, TIME, DURATION, NEVER)


def constant(cx: Context, term: syntax.Constant) -> Typed:
    if isinstance(term.value, str) and (path := re.fullmatch(r"(\w+)\.(\w+)", term.value)):
        owner = cx.type_of_name(path[1])
        if owner is PAGE or (isinstance(owner, Record) and path[2] in owner.fields):
            hint = f"write `${{{term.value}}}` for the field's value"
            if term.span.text == term.value and (owner is not PAGE or path[2] == "url"):
                cx.warn("constant-key", f"this is the text `{term.value}`", term.span, hint)
    return Typed(ast.Constant(term.value), CONSTANTS[type(term.value)])


def duration(cx: Context, term: syntax.Duration) -> Typed:
    return Typed(ast.Constant(term.seconds), DURATION)


def list_display(cx: Context, term: syntax.ListDisplay) -> Typed:
    is_json = term in cx.as_json
    if is_json:
        cx.as_json.update(term.items)
    if term in cx.as_url:
        cx.as_url.update(term.items)
    items = [cx.infer(item) for item in term.items]
    code = _size_checked(cx, ast.List([item.code for item in items], ast.Load()), items)
    type_: Type = NEVER
    for written, item in zip(term.items, items, strict=True):
        if joined := join(type_, item.type):
            type_ = joined
        elif is_json and all(not each.type.holds(PAGE) for each in items):
            return Typed(code, ListOf(JSON))
        else:
            message = f"a list has one type: {name_of(written)} is {item.type}, after {type_}"
            return cx.error("type-conflict", message, written.span)
    return Typed(code, ListOf(type_))


def record_display(cx: Context, term: syntax.RecordDisplay) -> Typed:
    keys: list[ast.expr | None] = []
    values: list[Typed] = []
    fields: dict[str, Type] = {}
    spread_maps: list[Type] = []
    written: set[str] = set()
    is_known = True
    for name, value in term.entries:
        if term in cx.as_json:
            cx.as_json.add(value)
        code, type_ = cx.infer(value)
        keys.append(ast.Constant(name.name) if name else None)
        values.append(Typed(code, type_))
        if name:
            if name.name in written:
                cx.error("duplicate-key", f"the field `{name.name}` is written twice", name.span)
            written.add(name.name)
            fields[name.name] = type_
        elif isinstance(type_, Record):
            fields.update(type_.fields)
        elif isinstance(type_, MapOf):
            spread_maps.append(type_.item)
        else:
            is_known = False
            if type_ is not NEVER:
                cx.mismatch(value, type_, "`**` spreads a record or a map", non_null(type_))
    display = _size_checked(cx, ast.Dict(keys, [value.code for value in values]), values)
    if not is_known or not spread_maps:
        return Typed(display, Record(fields) if is_known else NEVER)
    if (item := shared_type([*fields.values(), *spread_maps])) is None:
        message = "spreading a map gives a map, so all these values must share a type"
        return cx.error("type-conflict", message, term.span)
    return Typed(display, MapOf(item))


def _size_checked(cx: Context, display: ast.expr, parts: list[Typed]) -> ast.expr:
    """Check the size of a list or record with several unbounded parts: a loop could double it."""
    unknown = [
        part for part in parts if non_null(part.type) not in _SMALL and not _is_literal(part.code)
    ]
    return cx.fallible("overrun", sizes.within_size, display) if len(unknown) > 1 else display


def _is_literal(code: ast.expr) -> bool:
    match code:
        case ast.List(elts=parts) | ast.Dict(values=parts):
            return all(map(_is_literal, parts))
    return isinstance(code, ast.Constant)


def comprehension(cx: Context, term: syntax.Comprehension) -> Typed:
    with cx.nested():
        loops = [_loop(cx, clause) for clause in term.clauses]
        key = term.key and cx.expect(term.key, STR, role="a map's key")
        value = cx.infer(term.value)
    if key:
        entries = ast.GeneratorExp(ast.Tuple([key.code, value.code], ast.Load()), loops)
        return Typed(cx.call(sizes.map_of, entries), MapOf(value.type))
    return Typed(cx.call(sizes.list_of, ast.GeneratorExp(value.code, loops)), ListOf(value.type))


def walked(cx: Context, term: syntax.Syntax, source: Typed) -> Typed:
    """What `for` or `each` walks. A `json` value has to turn out to be a list."""
    if source.type is not JSON:
        return source
    name = ast.Constant(name_of(term))
    return Typed(cx.fallible("convert", operations.json_items, source.code, name), ListOf(JSON))


def _loop(cx: Context, clause: syntax.Clause) -> ast.comprehension:
    source = walked(cx, clause.source, cx.infer(clause.source))
    item: Type = NEVER
    if isinstance(source.type, ListOf):
        item = source.type.item
    elif isinstance(source.type, MapOf | Record):
        message = f"`for` walks a list, but {name_of(clause.source)} is {source.type}"
        hint = "use `keys()`, `values()` or `entries()`"
        cx.error("type-mismatch", message, clause.source.span, hint)
    elif source.type is not NEVER:
        cx.mismatch(clause.source, source.type, "`for` walks a list", non_null(source.type))

    variable = cx.fresh_name()
    for name, typed in zip(clause.names, _unpack(cx, clause, load(variable), item), strict=True):
        cx.variables[name.name] = typed
        cx.narrowed.pop(name.name, None)
    tests = []
    for test in clause.conditions:
        tests.append(condition(cx, test).code)
        cx.narrowed.update(narrowing(cx, test, True))

    cx.fails.add("overrun")
    cx.time_limit = cx.time_limit or cx.fresh_name()
    walk = method(load(cx.time_limit), "walk", source.code)
    return ast.comprehension(ast.Name(variable, ast.Store()), walk, tests, 0)


def _unpack(cx: Context, clause: syntax.Clause, code: ast.expr, item: Type) -> list[Typed]:
    count = len(clause.names)
    if count == 1:
        return [Typed(code, item)]
    if isinstance(item, Record) and len(item.fields) == count:
        return [Typed(subscript(code, name), type_) for name, type_ in item.fields.items()]
    if item is not NEVER:
        message = f"{count} names take a record of {count} fields, but each item is {item}"
        cx.error("type-mismatch", message, clause.source.span)
    return [REPORTED] * count
