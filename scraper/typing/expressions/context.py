"""The state of the walk over one template."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import Span
from scraper.typing.bindings import Bindings
from scraper.typing.expressions.emit import REPORTED, Emitter, Typed
from scraper.typing.outline import Unit
from scraper.values.failures import Kind
from scraper.values.pruning import Path
from scraper.values.types import JSON, SECRET, STR, TIME, Nullable, Record, Type, fits, non_null

MAX_TYPE_DEPTH = 40
MAX_TYPE_SIZE = 10_000
MAX_TERMS = 200_000

Rule = Callable[["Context", Any], Typed]


class Context(Emitter):
    """What the typing rules of one template's terms read, and what they find out about it."""

    def __init__(
        self, rules: Mapping[type, Rule], unit: Unit, bindings: Bindings, found: list[Diagnostic]
    ) -> None:
        super().__init__()
        self.unit = unit
        self.bindings = bindings
        self.found = found
        self.variables: dict[str, Typed] = {}
        self.narrowed: dict[str, Type] = {}
        # For the code of each key or field whose whole value is used, the path to that value.
        self.paths: dict[ast.expr, Path] = {}
        self.fails: set[Kind] = set()
        self.is_pure = True
        self.is_slow = False
        self.time_limit: str | None = None  # the variable that limits the steps of comprehensions
        # Lists and records that are known to be sent as JSON, and so may mix their types.
        self.as_json: set[syntax.Syntax] = set()
        self.as_url: set[syntax.Syntax] = set()
        self._rules = rules
        self._terms = 0

    def infer(self, term: syntax.Syntax) -> Typed:
        self._terms += 1
        if self._terms > MAX_TERMS:
            if self._terms == MAX_TERMS + 1:
                self.error("too-large", f"this template has over {MAX_TERMS:,} terms", term.span)
            return REPORTED
        typed = self._rules[type(term)](self, term)
        if typed.type.depth > MAX_TYPE_DEPTH or typed.type.size > MAX_TYPE_SIZE:
            message = "the type of this value keeps growing"
            hint = "in a loop, a key cannot be built around its own earlier value"
            limits = f"a type may be {MAX_TYPE_DEPTH} deep and have {MAX_TYPE_SIZE:,} parts"
            return self.error("growing-type", message, term.span, hint, limits)
        return typed

    def expect(self, term: syntax.Syntax, *wanted: Type, role: str) -> Typed:
        typed = self.infer(term)
        if any(fits(typed.type, each) for each in wanted):
            return typed
        return self.mismatch(term, typed.type, f"{role} must be {one_of(wanted)}", *wanted)

    def mismatch(
        self, term: syntax.Syntax, given: Type, need: str, *wanted: Type, if_null: str | None = None
    ) -> Typed:
        """Report a value of the wrong type, with the likeliest way to mend it."""
        code, hint = "type-mismatch", None
        if isinstance(given, Nullable) and any(fits(non_null(given), each) for each in wanted):
            code = "maybe-null"
            hint = f"give a default with `??`, or {if_null or self.how_to_test(term)}"
        elif given.holds(SECRET):
            code, hint = "secret-leak", "a secret can only go into a request"
        elif given is JSON:
            hint = "convert it with `str()`, `int()`, `float()` or a `decode` node"
        elif given is STR and TIME in wanted:
            hint = "a date is a text: `parse_time()` makes a time of it"
        elif isinstance(term, syntax.Constant) and isinstance(term.value, str):
            hint = None if term.span.text[:1] in "'\"" else "an expression goes inside `${…}`"
        elif isinstance(term, syntax.Text):
            hint = "anything outside `${…}` makes the whole a text"
        message = f"{need}, but {name_of(term)} is {given}"
        return self.error(code, message, term.span, hint, *self.origin_notes(term))

    def how_to_test(self, term: syntax.Syntax) -> str:
        """Advice on ruling out a null. A test narrows only names and the fields of records."""
        name, *fields = path_of(term) or ("",)
        type_ = self.type_of_name(name)
        for field in fields:
            record = type_ and non_null(type_)
            type_ = record.fields.get(field) if isinstance(record, Record) else None
        if type_:
            return "test `!= null` first"
        return "name it with `let` or `for x in […]`, and test that for `!= null`"

    def error(
        self, code: str, message: str, at: Span, hint: str | None = None, *notes: str
    ) -> Typed:
        self.found.append(Diagnostic(code, message, at, hint, notes))
        return REPORTED

    def warn(self, code: str, message: str, at: Span, hint: str | None = None) -> None:
        self.found.append(Diagnostic(code, message, at, hint, severity="warning"))

    def origin_notes(self, term: syntax.Syntax) -> list[str]:
        while isinstance(term, syntax.Field | syntax.Index):
            term = term.owner
        if not isinstance(term, syntax.Name) or term.name in self.variables:
            return []
        binding = self.bindings.keys.get(term.name)
        if binding is None:
            return []
        return [f"{term.name} is {binding.type}, set at {line_of(binding.origin, term.span)}"]

    def fallible(self, kind: Kind, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
        self.fails.add(kind)
        return self.call(function, *arguments)

    def type_of_name(self, name: str) -> Type | None:
        if name in self.narrowed:
            return self.narrowed[name]
        if name in self.variables:
            return self.variables[name].type
        binding = self.bindings.keys.get(name)
        return binding.type if binding and not binding.flaw else None

    @contextmanager
    def nested(self, narrowed: Mapping[str, Type] | None = None) -> Iterator[None]:
        """A block at whose end new variables and narrowings go out of scope."""
        outer = self.variables, self.narrowed
        self.variables, self.narrowed = dict(self.variables), {**self.narrowed, **(narrowed or {})}
        yield
        self.variables, self.narrowed = outer


def one_of(types: tuple[Type, ...]) -> str:
    *others, last = map(str, types)
    return f"{', '.join(others)} or {last}" if others else last


def name_of(term: syntax.Syntax) -> str:
    text = term.span.text
    is_short = len(text) <= 40 and "\n" not in text
    if isinstance(term, syntax.Name):
        return f"`{term.name}`"
    return f"`{text}`" if is_short else "this"


def path_of(term: syntax.Syntax) -> tuple[str, ...] | None:
    """The name and the fields that a term reads, if that is all it does."""
    match term:
        case syntax.Name(name=name):
            return (name,)
        case (
            syntax.Field(owner=owner, name=syntax.Name(name=field))
            | syntax.Index(owner=owner, index=syntax.Constant(value=str(field)))
        ):
            return (*path, field) if (path := path_of(owner)) else None
    return None


def is_implied(term: syntax.Syntax) -> bool:
    """Whether the term is an option's default, which is placed at the node's kind."""
    return isinstance(term, syntax.Name) and term.span.text != term.name


def line_of(span: Span, seen_from: Span) -> str:
    elsewhere = "" if span.source is seen_from.source else f" of {span.source.name}"
    return f"line {span.line}{elsewhere}"
