"""The syntax tree of templates and expressions."""

from __future__ import annotations

from dataclasses import dataclass

from scraper.lang.source import Span


@dataclass(eq=False, slots=True)
class Syntax:
    span: Span


@dataclass(eq=False, slots=True)
class Invalid(Syntax):
    """Text that did not parse, and has been reported."""


@dataclass(eq=False, slots=True)
class Constant(Syntax):
    value: str | int | float | bool | None


@dataclass(eq=False, slots=True)
class Duration(Syntax):
    """A literal such as `90m`."""

    seconds: float


@dataclass(eq=False, slots=True)
class Text(Syntax):
    """A string with holes, other than a lone `${…}`."""

    parts: list[str | Syntax]


@dataclass(eq=False, slots=True)
class Name(Syntax):
    name: str


@dataclass(eq=False, slots=True)
class Field(Syntax):
    """`owner.name`, or `owner?.name` when `optional`."""

    owner: Syntax
    name: Name
    optional: bool


@dataclass(eq=False, slots=True)
class Index(Syntax):
    owner: Syntax
    index: Syntax


@dataclass(eq=False, slots=True)
class Slice(Syntax):
    owner: Syntax
    start: Syntax | None
    stop: Syntax | None
    step: Syntax | None


@dataclass(eq=False, slots=True)
class Call(Syntax):
    """`f(x, a)`, which is also written `x.f(a)`; `x?.f(a)` is `optional`."""

    function: Name
    arguments: list[Syntax]
    optional: bool


@dataclass(eq=False, slots=True)
class Unary(Syntax):
    """`-x` or `not x`."""

    operator: str
    operand: Syntax


@dataclass(eq=False, slots=True)
class Binary(Syntax):
    """One of `+ - * / // % **`, `== != < <= > >=`, `in`, `not in`, `and`, `or` and `??`."""

    operator: str
    left: Syntax
    right: Syntax


@dataclass(eq=False, slots=True)
class Conditional(Syntax):
    condition: Syntax
    then: Syntax
    otherwise: Syntax


@dataclass(eq=False, slots=True)
class ListDisplay(Syntax):
    items: list[Syntax]


@dataclass(eq=False, slots=True)
class RecordDisplay(Syntax):
    """`{**item, x: 1}`. An entry without a name is spread."""

    entries: list[tuple[Name | None, Syntax]]


@dataclass(eq=False, slots=True)
class Clause:
    """`for a in source if …`. Several names take a record's fields, in order."""

    names: list[Name]
    source: Syntax
    conditions: list[Syntax]


@dataclass(eq=False, slots=True)
class Comprehension(Syntax):
    """`[value for …]`, or with a key the map `{key: value for …}`."""

    key: Syntax | None
    value: Syntax
    clauses: list[Clause]


def literal_start(term: Syntax) -> str:
    """The text that a template is written to begin with, if any."""
    start = term.parts[0] if isinstance(term, Text) else getattr(term, "value", None)
    return start if isinstance(start, str) else ""
