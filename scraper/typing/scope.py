"""What a node's `check` method works with."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import tzinfo
from importlib.util import find_spec
from itertools import takewhile
from typing import Any, cast

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import Span
from scraper.typing.bindings import Binding
from scraper.typing.expressions import access, calls, displays, operators, text
from scraper.typing.expressions.context import Context, Rule, one_of
from scraper.typing.expressions.emit import REPORTED, Typed, let
from scraper.typing.expressions.narrowing import narrowing
from scraper.typing.outline import Body, Node
from scraper.typing.places import Place, Route, Way
from scraper.typing.plans import Expr
from scraper.typing.signatures import Parsed
from scraper.values.extras import how_to_install
from scraper.values.operations import TimeLimit
from scraper.values.types import NEVER, PAGE, SECRET, STR, Type, fits, is_data

RULES: dict[type, Rule] = {
    syntax.Invalid: lambda cx, term: REPORTED,
    syntax.Constant: displays.constant,
    syntax.Duration: displays.duration,
    syntax.ListDisplay: displays.list_display,
    syntax.RecordDisplay: displays.record_display,
    syntax.Comprehension: displays.comprehension,
    syntax.Text: text.text,
    syntax.Name: access.name,
    syntax.Field: access.field,
    syntax.Index: access.index,
    syntax.Slice: access.slice_,
    syntax.Call: calls.call,
    syntax.Unary: operators.unary,
    syntax.Binary: operators.binary,
    syntax.Conditional: operators.conditional,
}


class Scope:
    """One node at one place. Templates see the map as the flow arrives with it."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.node = place.node
        self.bound: dict[str, Binding] = {}
        self.narrowed: dict[str, Type] = {}

    @property
    def zone(self) -> tzinfo | None:
        """The `zone` of the node's spec, if it has one."""
        return self.node.graph.unit.zone

    def expr(self, term: syntax.Syntax, *wanted: Type) -> Expr:
        """Compile a template, which must fit one of the `wanted` types if any is given."""
        return self._compile(term, lambda cx: cx.infer(term), wanted)

    def data(self, term: syntax.Syntax) -> Expr:
        """A value that is shown or stored, and so holds no secret and no page."""
        value = self.expr(term)
        if not is_data(value.type):
            if value.type.holds(SECRET):
                self.error("secret-leak", f"`{self.node.name}` cannot take a secret", term)
            else:
                hint = "take one of its fields, such as `page.url`"
                self.error("type-mismatch", f"`{self.node.name}` cannot take a page", term, hint)
            value.type = NEVER
        return value

    def url(self, term: syntax.Syntax, *wanted: Type) -> Expr:
        """Like `expr`, but each `${…}` in the URL's query is percent-encoded."""

        def infer(cx: Context) -> Typed:
            cx.as_url.add(term)
            return cx.infer(term)

        return self._compile(term, infer, wanted)

    def path(self, term: syntax.Syntax, may_be_remote: bool = False) -> Expr:
        """A file's path, in which no `${…}` can lead out of the folder written before it."""
        return self._compile(term, lambda cx: text.path(cx, term, may_be_remote))

    def json(self, term: syntax.Syntax) -> Expr:
        """A value to be sent as JSON: lists written out in it may mix types."""

        def infer(cx: Context) -> Typed:
            cx.as_json.add(term)
            typed = cx.infer(term)
            return (
                cx.mismatch(term, typed.type, "JSON holds no page")
                if typed.type.holds(PAGE)
                else typed
            )

        return self._compile(term, infer)

    def parsed(self, term: syntax.Syntax, parse: Callable[[str], Any], code: str) -> Expr:
        """Text in a notation of its own. A literal is parsed now, and a `Failure` is reported."""

        def infer(cx: Context) -> Typed:
            written = term
            if isinstance(term, syntax.Constant):
                written = syntax.Constant(term.span, str(term.value))
            value = cx.expect(written, STR, role=f"`{self._option_holding(term)}`")
            return Typed(calls.parse_text(cx, Parsed(parse, code), written, value.code), STR)

        return self._compile(term, infer)

    def fixed_start(self, term: syntax.Syntax) -> Expr | None:
        """The longest start of a text that is the same for every flow, so no site can change it."""
        if isinstance(term, syntax.ListDisplay | syntax.RecordDisplay):
            return None  # It is reported where the whole is read.
        parts = term.parts if isinstance(term, syntax.Text) else [term]
        fixed = list(takewhile(lambda p: isinstance(p, str) or self.expr(p).is_fixed, parts))
        return self.url(syntax.Text(term.span, fixed)) if fixed else None

    def literal(self, term: syntax.Syntax) -> syntax.Syntax:
        """A template of args alone as a `Constant`, or as `Invalid` while their values are unknown.

        Any other template is given back as it is.
        """
        if isinstance(term, syntax.Constant):
            return term
        value = Scope(replace(self.place, found=[], reads=set(), paths=set(), slow={})).expr(term)
        if value.type is NEVER:
            return syntax.Invalid(term.span)
        if not value.is_static or not is_data(value.type):
            return term
        return self.node.graph.unit.literals.constant(self.node, term)

    def peek(self, term: syntax.Syntax) -> syntax.Syntax:
        """Like `literal`, for a node that can be checked in full while the value is unknown."""
        before = set(self.node.stand_ins)
        value = self.literal(term)
        self.node.stand_ins &= before
        return value

    def sequence(self, term: syntax.Syntax) -> Expr:
        """Like `expr`, but `json` is taken for a list, and `range(…)` gives a Python range."""

        def infer(cx: Context) -> Typed:
            if isinstance(term, syntax.Call):
                return displays.walked(cx, term, calls.call(cx, term, lazily=True))
            return displays.walked(cx, term, cx.infer(term))

        return self._compile(term, infer)

    def bundle(self, *terms: Any) -> Expr:
        """Compile nested tuples of templates into one function. Check each by itself as well."""

        def infer(cx: Context, part: Any) -> ast.expr:
            if isinstance(part, tuple):
                return ast.Tuple([infer(cx, each) for each in part], ast.Load())
            return cx.infer(part).code

        whole = syntax.Invalid(self.node.span)
        self.place.slow.clear()
        return self._compile(whole, lambda cx: Typed(infer(cx, terms), NEVER))

    def condition(self, term: syntax.Syntax) -> Expr:
        return self._compile(term, lambda cx: operators.condition(cx, term))

    def assume(self, condition: Expr) -> None:
        """Tell the nodes after this one that flows only get there if the condition holds."""
        self.narrowed.update(self.narrowing(condition, True))

    def narrowing(self, condition: Expr, outcome: bool) -> dict[str, Type]:
        return narrowing(self._context(), condition.term, outcome)

    def bind(self, key: str, type_: Type, *, is_fixed: bool = False) -> str:
        """Declare that the step sets a key."""
        self.bound[str(key)] = self.binding(key, type_, is_fixed)
        return str(key)

    def binding(self, key: str, type_: Type, is_fixed: bool = False) -> Binding:
        origin = self._span_of(key)
        if key == "env":
            self.error("bad-value", "`env` is kept for environment variables", origin)
        return Binding(NEVER if self.node.damaged else type_, origin, is_fixed=is_fixed)

    def assignments(self, templates: Mapping[str, syntax.Syntax] | None) -> dict[str, Expr]:
        """Compile the values for some keys. That of `url` is a URL."""
        return {
            key: self.url(term) if key == "url" else self.expr(term)
            for key, term in (templates or {}).items()
        }

    def route(
        self, body: Body, extras: Mapping[str, syntax.Syntax] | None = None, **sets: Type
    ) -> Route:
        """Declare that the step starts flows at `body`, with `extras` and keys that it `sets`."""
        values = self.assignments(extras)
        new = {str(key): self.binding(key, e.type, e.is_fixed) for key, e in values.items()}
        for key in (key for key in values if key in sets):
            self.error("bad-value", f"`{self.node.name}` sets `{key}` itself", key)
        new |= {key: self.binding(key, type_) for key, type_ in sets.items()}
        target = self.place.bodies[body]
        self.place.ways.append(Way(target, self.place.before.detached().bind(new), frozenset(new)))
        return Route(body, target, {str(key): value for key, value in values.items()})

    def target_of(self, url: Expr) -> Node | None:
        """The target of `follow` or `visit` whose own URL this is, if there is just one."""
        if isinstance(url.term, syntax.Name) and url.term.name == "url":
            binding = self.place.before.keys.get("url")
            if binding and len(binding.targets) == 1:
                return next(iter(binding.targets))
        return None

    def type_of(self, key: str) -> Type | None:
        """The type of a key, if every flow that gets here has it."""
        return self._context().type_of_name(key)

    def key(self, key: str, *wanted: Type) -> Expr:
        return self.expr(self.name(key), *wanted)

    def name(self, key: str) -> syntax.Name:
        """The term that reads a key, placed where the key is written."""
        return syntax.Name(self._span_of(key), str(key))

    def needs(self, modules: str, extra: str, at: Any = None) -> None:
        """Report it now if the step will import a missing package. Spaces separate several."""
        if absent := [module for module in modules.split() if find_spec(module) is None]:
            message = f"this needs the package `{absent[0]}`, which is not installed"
            self.error("missing-extra", message, at, how_to_install(extra))

    def note(self, fact: object) -> None:
        """Leave a fact for the kind's `review` method, and for the engine."""
        self.place.facts.append(fact)

    def error(self, code: str, message: str, at: Any = None, hint: str | None = None) -> None:
        """Report a mistake at an option's value or name, or by default at the node."""
        if not self.node.damaged and not self.node.stand_ins:
            self.place.found.append(Diagnostic(code, message, self._span_of(at), hint))

    def warn(self, code: str, message: str, at: Any = None, hint: str | None = None) -> None:
        if not self.node.stand_ins:
            span = self._span_of(at)
            self.place.found.append(Diagnostic(code, message, span, hint, severity="warning"))

    def option_span(self, name: str) -> Span:
        spans: Mapping[str, Span] = getattr(self.node.tree, "key_spans", {})
        return spans.get(name, self.node.span)

    def _span_of(self, at: Any) -> Span:
        return at if isinstance(at, Span) else getattr(at, "span", self.node.span)

    def _context(self) -> Context:
        return Context(RULES, self.node.graph.unit, self.place.before, self.place.found)

    def _compile(
        self, term: syntax.Syntax, infer: Callable[[Context], Typed], wanted: tuple[Type, ...] = ()
    ) -> Expr:
        cx = self._context()
        code, type_ = infer(cx)
        if wanted and not any(fits(type_, each) for each in wanted):
            need = f"`{self._option_holding(term)}` takes {one_of(wanted)}"
            code, type_ = cx.mismatch(term, type_, need, *wanted)
        if cx.time_limit:
            code = let(cx.time_limit, cx.call(TimeLimit), code)
        reads = {path[0] for path in cx.paths.values()}
        self.place.reads |= reads
        self.place.paths.update(cx.paths.values())
        self.place.fails |= cx.fails
        self.place.is_pure &= cx.is_pure
        read = [self.place.before.keys[key] for key in reads]
        # A plain function with attributes is the cheapest thing to call.
        compiled = cast(Expr, cx.compile(access.MAP, code))
        if cx.is_slow:
            key = f"(slow {len(self.place.slow)})"
            self.place.slow[key] = compiled
            compiled = cast(Expr, lambda values: values[key])
        compiled.type, compiled.term = type_, term
        compiled.is_fixed = cx.is_pure and all(binding.is_fixed for binding in read)
        compiled.is_static = cx.is_pure and all(binding.is_arg for binding in read)
        return compiled

    def _option_holding(self, term: syntax.Syntax) -> str:
        for name, tree in getattr(self.node.tree, "values", {}).items():
            source, start, end = tree.span
            if source is term.span.source and start <= term.span.start < end:
                return str(name)
        return self.node.name
