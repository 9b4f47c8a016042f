"""Calling a function that a spec defines. Its body is typed and compiled anew at each call."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, shorten
from scraper.typing.bindings import Bindings
from scraper.typing.definitions import Definition, Terms, bound_expansion, calls_in
from scraper.typing.expressions.context import Context, Rule
from scraper.typing.expressions.emit import NONE, REPORTED, Typed, let, load, no_value
from scraper.typing.outline import Unit
from scraper.values.types import JSON, NEVER, Nullable, non_null, nullable

_ONLY_PARAMETERS = "a function sees only its parameters, `env` and args that no node has set again"


def call(cx: Context, term: syntax.Call) -> Typed | None:
    """The call, or None if it is that of a built-in or a plugin's function."""
    name, (owners, arguments) = term.function.name, cx.unit.resolve(term)
    if not owners:
        return None
    if len(owners) > 1:
        prefixes = [prefix for prefix, unit in cx.unit.imports.items() if unit in owners]
        hint = f"write {' or '.join(f'`{prefix}.{name}(…)`' for prefix in prefixes)}"
        message = f"several imported files have a function `{name}`"
        return cx.error("unknown-function", message, term.function.span, hint)
    definition = owners[0].functions[name]
    values = [cx.infer(argument) for argument in arguments]
    if len(values) != len(definition.parameters):
        message = f"`{name}` cannot take {len(values)} argument{'s' * (len(values) != 1)}"
        note = f"{definition} is at {definition.span}"
        return cx.error("wrong-arguments", message, term.span, None, note)
    may_be_null = bool(values) and (values[0].type is JSON or isinstance(values[0].type, Nullable))
    if not (term.optional and may_be_null):
        return _expand(cx, term, owners[0], definition, values)
    variable = cx.fresh_name()
    present = Typed(load(variable), non_null(values[0].type))
    body = _expand(cx, term, owners[0], definition, [present, *values[1:]])
    if body is REPORTED:
        return body
    is_null = ast.Compare(load(variable), [ast.Is()], [NONE])
    code = let(variable, values[0].code, ast.IfExp(is_null, NONE, body.code))
    return Typed(code, nullable(body.type))


def _expand(
    cx: Context, term: syntax.Call, unit: Unit, definition: Definition, values: list[Typed]
) -> Typed:
    if any(value.type is NEVER for value in values):
        return no_value(*values)
    # Each argument is evaluated once. A literal stays one, so a regex is still compiled now.
    computed = {}
    variables = {}
    for name, value in zip(definition.parameters, values, strict=True):
        variables[name] = value
        if not isinstance(value.code, ast.Constant | ast.Name):
            computed[variable := cx.fresh_name()] = value.code
            variables[name] = Typed(load(variable), value.type)
    with _inside(cx, unit, variables) as found:
        cx.as_url = {definition.body} if term in cx.as_url else set()
        cx.as_json = {definition.body} if term in cx.as_json else set()
        code, type_ = cx.infer(definition.body)
    types = tuple(value.type for value in values)
    definition.calls[types] = type_
    # A warning about one caller's types, such as a needless default, need not hold for the others.
    if errors := [each for each in found if each.severity == "error"]:
        cx.found.append(_at_call(errors[0], term, definition.typed(types)))
        return REPORTED
    if computed:
        parameters = ast.arguments([], list(map(ast.arg, computed)), None, [], [], None, [])
        code = ast.Call(ast.Lambda(parameters, code), list(computed.values()), [])
    return Typed(code, type_)


@contextmanager
def _inside(cx: Context, unit: Unit, variables: dict[str, Typed]) -> Iterator[list[Diagnostic]]:
    outer = cx.unit, cx.bindings, cx.found, cx.variables, cx.narrowed, cx.as_url, cx.as_json
    args = {key: binding for key, binding in cx.bindings.keys.items() if binding.is_arg}
    cx.unit, cx.bindings, cx.found = unit, Bindings(args, cx.bindings.is_open), []
    cx.variables, cx.narrowed = variables, {}
    yield cx.found
    cx.unit, cx.bindings, cx.found, cx.variables, cx.narrowed, cx.as_url, cx.as_json = outer


def _at_call(error: Diagnostic, term: syntax.Call, signature: str) -> Diagnostic:
    error = _explained(error)
    line = error.span.source.line(error.span.line).strip()
    note = f"in {signature}, at {error.span}: {line if len(line) <= 100 else shorten(line)}"
    return replace(error, span=term.span, notes=(note, *error.notes))


def _explained(error: Diagnostic) -> Diagnostic:
    if error.code == "unknown-key" and error.message.startswith("there is no key"):
        others = (note for note in error.notes if note.startswith("in "))
        return replace(error, notes=(*others, _ONLY_PARAMETERS))
    return error


def check_definitions(
    rules: Mapping[type, Rule], unit: Unit, args: Bindings, found: list[Diagnostic]
) -> None:
    """Report what is wrong with a function however it is called, and even if it never is."""
    units = unit.with_imports()
    bodies = {each: _terms(each, owner) for owner in units for each in owner.functions.values()}
    bound_expansion(bodies, found)
    # Each body is checked by itself, with the bodies of the others set aside.
    written = {definition: definition.body for definition in bodies}
    for definition in bodies:
        definition.discard_body()
    for definition in unit.functions.values():
        cx = Context(rules, unit, args, [])
        cx.variables = {name: Typed(load(name), NEVER) for name in definition.parameters}
        cx.infer(written[definition])
        if errors := [_explained(each) for each in cx.found if each.severity == "error"]:
            found.extend(errors)
            del written[definition]
    for definition, body in written.items():
        definition.body = body


def _terms(definition: Definition, unit: Unit) -> Terms:
    terms: Terms = []
    for term, depth in calls_in(definition.body):
        owners = unit.resolve(term)[0] if term else []
        terms.append((owners[0].functions[term.function.name] if term and owners else None, depth))
    return terms
