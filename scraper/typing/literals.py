"""Args in options that take a literal, such as a selector or a delay.

The value of each `${…}` there is put into the tree before the option is validated and read. This
goes by the option's schema alone, so no kind of node has to know about it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, closest
from scraper.lang.source import Span
from scraper.lang.templates import parse_template
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.typing.args import Arg, bindings_of
from scraper.typing.options import ONLY_ARGS_HERE, Schema, part_schema, takes_args
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.plans import Expr
from scraper.typing.scope import Scope
from scraper.values.conversions import parse_json, to_json
from scraper.values.failures import Failure
from scraper.values.types import BOOL, DURATION, FLOAT, INT, PAGE, SECRET, STR, Nullable, Type

_UNKNOWN = object()
_ESCAPE = "for a plain `${`, write `$${`"
# The JSON Schema types that a value of each type may fit.
_FITS: dict[Type, set[str]] = {
    STR: {"string"},
    INT: {"integer", "number"},
    FLOAT: {"integer", "number"},
    BOOL: {"boolean"},
}
_STAND_INS = {"string": "x", "integer": 1, "number": 1, "boolean": False, "array": [], "object": {}}


@dataclass
class ArgValues:
    """The args of the spec that is run, with the values that are known while it is checked."""

    declared: dict[str, Arg] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # those whose values the check depends on

    def fill(self, node: Node, tree: Any, schema: Schema, found: list[Diagnostic]) -> Any:
        """The tree with the args' values in it. A part without any is the same object as before."""
        if isinstance(tree, Scalar):
            has_hole = isinstance(tree.value, str) and "${" in tree.value
            return self._literal(node, tree, schema, found) if has_hole else tree
        parts: dict[Any, Tree] = (
            tree.values if isinstance(tree, Mapping) else dict(enumerate(tree.items))
        )
        filled = {
            step: self.fill(node, part, inner, found)
            if (inner := part_schema(schema, step)) and "$ref" not in inner  # Not a nested node.
            else part
            for step, part in parts.items()
        }
        if filled == parts:
            return tree
        if isinstance(tree, Mapping):
            return replace(tree, values=filled)
        return replace(tree, items=list(filled.values()))

    def constant(self, node: Node, term: syntax.Syntax) -> syntax.Syntax:
        """For a template of unchanged args: its value, or `Invalid` if that is not known yet."""
        value = self._value(node, *self._compile(node, term, []), [])
        return syntax.Invalid(term.span) if value is _UNKNOWN else syntax.Constant(term.span, value)

    def _literal(self, node: Node, tree: Scalar, schema: Schema, found: list[Diagnostic]) -> Tree:
        if not takes_args(schema):
            return tree
        problems: list[Diagnostic] = []
        compiled, place = self._compile(node, parse_template(tree, problems), problems)
        if stranger := self._stranger(problems):
            message = f"`{stranger}` is not an arg"
            found.append(Diagnostic("bad-value", message, tree.span, ONLY_ARGS_HERE, (_ESCAPE,)))
            node.damaged = True
            return tree  # The option's own reader may have better advice.
        node.arg_literals.update(dict.fromkeys(place.reads, tree.span))
        if not problems and (problem := _misfit(compiled, place, schema, tree.span)):
            problems.append(problem)
        value = _UNKNOWN if problems else self._value(node, compiled, place, problems)
        if isinstance(value, list | dict) and "${" in to_json(value):
            message = "a list or a record from the args cannot hold `${` here"
            problems.append(Diagnostic("bad-value", message, tree.span))
        found.extend(map(_explained, problems))
        if value is _UNKNOWN or problems:
            value = _stand_in(schema)
            node.stand_ins.add(tree.span)
            # A flag or a list may decide the type of what the node sets.
            node.damaged |= bool(problems) or isinstance(value, bool | list | dict)
        return _tree_of(value, tree.span)

    def _stranger(self, problems: list[Diagnostic]) -> str | None:
        """A key that a template reads, and that is neither an arg nor close to one."""
        keys = (each.span.text for each in problems if each.message.startswith("there is no key"))
        return next((key for key in keys if not closest(key, self.declared)), None)

    def _compile(
        self, node: Node, term: syntax.Syntax, found: list[Diagnostic]
    ) -> tuple[Expr, Place]:
        given = bindings_of(self.declared)
        place = Place(None, node, "node", given, before=given)
        compiled = Scope(place).expr(term)
        found.extend(each for each in place.found if each.severity == "error")
        return compiled, place

    def _value(self, node: Node, compiled: Expr, place: Place, found: list[Diagnostic]) -> Any:
        self.used |= place.reads
        if place.reads <= self.values.keys():
            values = dict(self.values)
            try:
                values |= {key: evaluate(values) for key, evaluate in place.slow.items()}
                value = parse_json(to_json(compiled(values)))
                # Options read a duration as specs write it, with its unit and no exponent.
                is_duration = compiled.type is DURATION
                return f"{value:f}".rstrip("0").rstrip(".") + "s" if is_duration else value
            except Failure as failure:
                found.append(Diagnostic("bad-value", failure.message, compiled.term.span))
        node.stand_ins.add(compiled.term.span)
        return _UNKNOWN


def _misfit(value: Expr, place: Place, schema: Schema, at: Span) -> Diagnostic | None:
    if value.type.holds(SECRET, PAGE):
        message = "this option is part of the spec, which is shown and stored: it takes no secret"
        return Diagnostic("secret-leak", message, at)
    if not place.is_pure:
        message = "this option is read once, before the run, so it cannot depend on time or chance"
        return Diagnostic("bad-value", message, at, ONLY_ARGS_HERE)
    wanted = _types_of(schema)
    if wanted and "null" not in wanted and isinstance(value.type, Nullable):
        message = f"this option needs a value, but this is {value.type}"
        return Diagnostic("maybe-null", message, at, "give a default with `??`")
    if wanted and value.type in _FITS and _FITS[value.type].isdisjoint(wanted):
        message = f"this option cannot take {value.type}"
        return Diagnostic("type-mismatch", message, at, "give the arg a shape with `as`")
    return None


def _explained(problem: Diagnostic) -> Diagnostic:
    if problem.code in ("unknown-key", "syntax"):
        return replace(problem, notes=(ONLY_ARGS_HERE, _ESCAPE))
    return problem


def _types_of(schema: Schema) -> list[str]:
    written = schema.get("type", [])
    return [written] if isinstance(written, str) else list(written)


def _stand_in(schema: Schema) -> Any:
    """A value to go on checking with. What is reported about it is dropped."""
    if "enum" in schema:
        return schema["enum"][0]
    wanted = _types_of(schema)
    kind = next((each for each in _STAND_INS if each in wanted), "string")
    return max(1, schema.get("minimum", 1)) if kind in ("integer", "number") else _STAND_INS[kind]


def _tree_of(value: Any, span: Span) -> Tree:
    if isinstance(value, list):
        return Sequence([_tree_of(item, span) for item in value], span)
    if isinstance(value, dict):
        parts = {key: _tree_of(part, span) for key, part in value.items()}
        return Mapping(parts, dict.fromkeys(value, span), span)
    return Scalar(value, span)
