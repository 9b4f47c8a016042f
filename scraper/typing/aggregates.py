"""The aggregators of a window: finding them in its templates, and their types."""

from __future__ import annotations

import dataclasses
from typing import Any

from scraper.lang import syntax
from scraper.typing.event_forms import RESULT
from scraper.typing.plans import Aggregator
from scraper.typing.scope import Scope
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    NEVER,
    STR,
    TIME,
    ListOf,
    Nullable,
    non_null,
    nullable,
)

MAX_TOP = 10_000

_ARITY = {
    "count": (0, 1),
    "sum": (1,),
    "avg": (1,),
    "min": (1,),
    "max": (1,),
    "first": (1,),
    "last": (1,),
    "list": (1,),
    "top": (2, 3),
}
_ORDERED = tuple(map(nullable, (FLOAT, STR, TIME, DURATION)))


def result_field(name: syntax.Name) -> syntax.Field:
    """The term that reads one field of a window's result as it was gathered."""
    return syntax.Field(name.span, syntax.Name(name.span, RESULT), name, optional=False)


def split(term: Any, calls: list[syntax.Call]) -> Any:
    """The template with each aggregator's call moved to `calls`, and a field in its place."""
    if isinstance(term, syntax.Call) and len(term.arguments) in _ARITY.get(term.function.name, ()):
        # In `first(list(x))` and `sum(top(x, 3))` the outer name is the plain function.
        inner: list[syntax.Call] = []
        split(term.arguments, inner)
        if not inner:
            calls.append(term)
            return result_field(syntax.Name(term.span, str(len(calls) - 1)))
    if isinstance(term, syntax.Syntax | syntax.Clause):
        parts = {
            f.name: getattr(term, f.name) for f in dataclasses.fields(term) if f.name != "span"
        }
        return dataclasses.replace(term, **{name: split(p, calls) for name, p in parts.items()})
    if isinstance(term, list | tuple):
        return type(term)(split(part, calls) for part in term)
    return term


def check(scope: Scope, call: syntax.Call, may_be_empty: bool) -> Aggregator:
    name, terms = call.function.name, call.arguments
    if name == "count":
        return _count(scope, call)
    if name == "top":
        return _top(scope, call)
    if name in ("sum", "avg"):
        given = scope.expr(terms[0], nullable(FLOAT), nullable(DURATION)).type
    elif name in ("min", "max"):
        given = scope.expr(terms[0], *_ORDERED).type
    else:
        given = scope.data(terms[0]).type
    if name == "list":
        return Aggregator(name, terms, [given], ListOf(given))
    if name == "sum":
        total = non_null(given) if non_null(given) in (FLOAT, DURATION) else INT
        return Aggregator(name, terms, [given], total)
    is_mean_number = name == "avg" and given is not NEVER and non_null(given) is not DURATION
    result = FLOAT if is_mean_number else given
    is_optional = may_be_empty or isinstance(given, Nullable)
    return Aggregator(name, terms, [given], nullable(result) if is_optional else result)


def _count(scope: Scope, call: syntax.Call) -> Aggregator:
    """A sum of ones: for every event, for each where a condition holds, or each with a value."""
    span = call.span
    term: syntax.Syntax = syntax.Constant(span, 1)
    if call.arguments:
        test = call.arguments[0]
        if scope.data(test).type is not BOOL:
            test = syntax.Binary(span, "!=", test, syntax.Constant(span, None))
        term = syntax.Conditional(span, test, term, syntax.Constant(span, 0))
    return Aggregator("sum", [term], [INT], INT)


def _top(scope: Scope, call: syntax.Call) -> Aggregator:
    value, size, *ranks = call.arguments
    rank = ranks[0] if ranks else value
    count = getattr(scope.literal(size), "value", None)
    if type(count) is not int or not 0 < count <= MAX_TOP:
        message = (
            f"`top(value, n)` or `top(value, n, rank)` takes a literal n from 1 to {MAX_TOP:,}"
        )
        scope.error("wrong-arguments", message, size)
        return Aggregator("top", [], [], NEVER)
    types = [scope.data(value).type, scope.expr(rank, *_ORDERED).type]
    item = types[0] if ranks else non_null(types[0])
    return Aggregator("top", [value, rank], types, ListOf(item), count)
