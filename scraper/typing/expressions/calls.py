"""Calling functions."""

import ast

from scraper.lang import foreign_names, syntax
from scraper.lang.diagnostics import did_you_mean
from scraper.typing.expressions import defined
from scraper.typing.expressions.context import Context
from scraper.typing.expressions.emit import NONE, REPORTED, Typed, no_value
from scraper.typing.signatures import Argument, Function, Mismatch, Parsed
from scraper.values.failures import Failure
from scraper.values.types import (
    JSON,
    NEVER,
    NULL,
    STR,
    TIME,
    ListOf,
    Nullable,
    Type,
    non_null,
    nullable,
)


def call(cx: Context, term: syntax.Call, lazily: bool = False) -> Typed:
    if expanded := defined.call(cx, term):
        return expanded
    values = [cx.infer(argument) for argument in term.arguments]
    skips_null = term.optional and (values[0].type is JSON or isinstance(values[0].type, Nullable))
    if skips_null:
        values[0] = Typed(values[0].code, non_null(values[0].type))
    arguments = [Argument(value.type, _literal_text(value.code)) for value in values]
    if any(each.result_rule for each in cx.unit.registry.functions.get(term.function.name, ())):
        # The type of the result may depend on a text, such as the field that `sort_by` is given.
        arguments[1:] = (_with_known_text(cx, value) for value in values[1:])
    reported = len(cx.found)
    chosen = _choose(cx, term, arguments)
    if chosen is None:
        if len(cx.found) > reported:
            return REPORTED
        if not skips_null:
            return no_value(*values)
        return Typed(cx.if_null(values[0].code, NONE, lambda _: no_value(*values[1:]).code), NULL)
    function, result = chosen
    cx.fails |= function.fails
    cx.is_pure &= function.is_pure
    cx.is_slow |= function.thread
    codes = [
        parse_text(cx, parameter.parsed, written, value.code) if parameter.parsed else value.code
        for parameter, written, value in zip(
            function.parameters_for(len(values)) or (), term.arguments, values, strict=True
        )
    ]
    target = (
        function.lazy if lazily and function.lazy else function.checked_call(result, cx.unit.zone)
    )
    if not skips_null:
        # Which signature was meant is unknown while an argument has no type.
        is_unknown = any(value.type is NEVER for value in values)
        return Typed(cx.call(target, *codes), NEVER if is_unknown else result)
    code = cx.if_null(codes[0], NONE, lambda first: cx.call(target, first, *codes[1:]))
    return Typed(code, nullable(NEVER if values[0].type is NEVER else result))


def _literal_text(code: ast.expr) -> str | None:
    return code.value if isinstance(code, ast.Constant) and isinstance(code.value, str) else None


def _with_known_text(cx: Context, value: Typed) -> Argument:
    """An unchanged arg counts as a literal. While its value is unknown, it fits anywhere."""
    key, *fields = cx.paths.get(value.code, ("",))
    binding = None if fields else cx.bindings.keys.get(key)
    if not (binding and binding.is_arg and binding.type is STR):
        return Argument(value.type, _literal_text(value.code))
    literals = cx.unit.literals
    literals.used.add(key)
    return Argument(STR, literals.values[key]) if key in literals.values else Argument(NEVER)


def _choose(
    cx: Context, term: syntax.Call, arguments: list[Argument]
) -> tuple[Function, Type] | None:
    name, functions = term.function.name, cx.unit.registry.functions
    if name not in functions:
        if not cx.unit.lacks_plugin and None not in cx.unit.imports.values():
            known = [*functions, *cx.unit.visible_functions()]
            hint = did_you_mean(name, known, foreign_names.FUNCTIONS)
            cx.error("unknown-function", f"there is no function `{name}`", term.function.span, hint)
        return None
    misfits: list[tuple[int, Function]] = []
    for function in functions[name]:
        if function.parameters_for(len(arguments)) is None:
            continue
        try:
            result = function.result_for(arguments)
        except Mismatch as mismatch:
            if all(argument.type is not NEVER for argument in arguments):
                cx.error("type-mismatch", f"`{name}`: {mismatch}", term.span)
            return None
        if not isinstance(result, int):
            return function, result
        misfits.append((result, function))

    signatures = [str(function) for function in functions[name]]
    if not misfits:
        count = f"{len(arguments)} argument{'s' * (len(arguments) != 1)}"
        cx.error("wrong-arguments", f"`{name}` cannot take {count}", term.span, None, *signatures)
        return None
    if name == "join" and [type(each.type) for each in arguments[1:]] == [ListOf]:
        hint = "write `items.join(', ')`"
        cx.error("type-mismatch", "`join` takes the list first", term.span, hint, *signatures)
        return None
    index = max(position for position, _ in misfits)
    given = arguments[index].type

    def would_fit(type_: Type) -> bool:
        changed = [*arguments[:index], Argument(type_), *arguments[index + 1 :]]
        return any(_gets_past(index, function, changed) for _, function in misfits)

    need = f"`{name}` takes {' or '.join(f.parameter_list for _, f in misfits)}"
    written = term.arguments[index]
    wanted = filter(would_fit, [non_null(given), TIME])
    is_receiver = written.span.start < term.function.span.start
    cx.mismatch(
        written, given, need, *wanted, if_null=f"write `?.{name}(…)`" if is_receiver else None
    )
    return None


def _gets_past(index: int, function: Function, arguments: list[Argument]) -> bool:
    try:
        return function.result_for(arguments) != index
    except Mismatch:
        return False


def parse_text(cx: Context, parsed: Parsed, term: syntax.Syntax, code: ast.expr) -> ast.expr:
    if (text := _with_known_text(cx, Typed(code, STR)).text) is None:
        return cx.fallible("convert", parsed.parse, code)
    try:
        return cx.refer(parsed.parse(text))
    except Failure as failure:
        return cx.error(parsed.code, failure.message, term.span).code
