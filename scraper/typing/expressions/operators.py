"""Arithmetic, comparisons and logic."""

import ast
import operator
from typing import Any

from scraper.lang import syntax
from scraper.typing.expressions.context import Context, name_of
from scraper.typing.expressions.emit import NONE, Typed, no_value
from scraper.typing.expressions.narrowing import is_null, narrowing
from scraper.values import durations, operations, sizes
from scraper.values.limits import check_float, check_int
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    JSON,
    NEVER,
    SECRET,
    STR,
    TIME,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Type,
    fits,
    is_data,
    join,
    non_null,
)

_EXACT = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult}
_DIVISIONS = {"/": operator.truediv, "//": operator.floordiv, "%": operator.mod}
_CHECKS: dict[Type, Any] = {FLOAT: check_float, DURATION: durations.duration_of}
_ORDERINGS: dict[str, Any] = {"<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE}


def unary(cx: Context, term: syntax.Unary) -> Typed:
    if term.operator == "not":
        return Typed(_negated(condition(cx, term.operand).code), BOOL)
    code, type_ = cx.expect(term.operand, FLOAT, DURATION, role="what `-` negates")
    code = ast.UnaryOp(ast.USub(), code)
    return _checked(cx, code, type_)


def condition(cx: Context, term: syntax.Syntax) -> Typed:
    return _as_condition(cx, term, cx.infer(term))


def _as_condition(cx: Context, term: syntax.Syntax, typed: Typed) -> Typed:
    if fits(typed.type, BOOL):
        return typed
    if isinstance(term, syntax.Constant | syntax.Text) or not is_data(typed.type):
        return cx.mismatch(term, typed.type, "a condition must be bool")
    tests: dict[Type, str] = {STR: "!= ''", INT: "!= 0", FLOAT: "!= 0", JSON: "== true"}
    test = "!= null" if isinstance(typed.type, Nullable) else tests.get(typed.type)
    if typed.type == Nullable(BOOL):
        test = "?? false"
    hint = (
        f"say what you mean, as in `… {test}`" if test else "say what you mean, as in `len(…) > 0`"
    )
    message = f"a condition must be bool, but {name_of(term)} is {typed.type}"
    return cx.error("type-mismatch", message, term.span, hint, *cx.origin_notes(term))


def conditional(cx: Context, term: syntax.Conditional) -> Typed:
    test = condition(cx, term.condition)
    with cx.nested(narrowing(cx, term.condition, True)):
        then = cx.infer(term.then)
    with cx.nested(narrowing(cx, term.condition, False)):
        otherwise = cx.infer(term.otherwise)
    if (type_ := join(then.type, otherwise.type)) is None:
        message = f"this is {then.type} if the condition holds, and {otherwise.type} if not"
        return cx.error("type-conflict", message, term.span)
    return Typed(ast.IfExp(test.code, then.code, otherwise.code), type_)


def binary(cx: Context, term: syntax.Binary) -> Typed:
    if term.operator in ("and", "or"):
        return _logic(cx, term)
    left, right = cx.infer(term.left), cx.infer(term.right)
    if term.operator == "??":
        return _default(cx, term, left, right)
    if term.operator in ("==", "!="):
        return _equality(cx, term, left, right)
    if term.operator in ("in", "not in"):
        return _membership(cx, term, left, right)
    if NEVER in (left.type, right.type):
        return no_value(left, right)
    if term.operator == "+" and {left.type, right.type} in ({SECRET}, {SECRET, STR}):
        return Typed(cx.fallible("overrun", operations.join_secret, left.code, right.code), SECRET)
    for side, typed in ((term.left, left), (term.right, right)):
        if isinstance(typed.type, Nullable) or typed.type is JSON or not is_data(typed.type):
            need = f"`{term.operator}` needs a plain value"
            return cx.mismatch(side, typed.type, need, non_null(typed.type))
    joined = join(left.type, right.type)
    if term.operator in _ORDERINGS and joined in (INT, FLOAT, STR, TIME, DURATION):
        return Typed(ast.Compare(left.code, [_ORDERINGS[term.operator]()], [right.code]), BOOL)
    if joined and joined in (INT, FLOAT):
        return _arithmetic(cx, term.operator, left.code, right.code, joined)
    if term.operator == "+" and joined and (joined is STR or isinstance(joined, ListOf)):
        add: Any = operations.add_texts if joined is STR else sizes.join_lists
        return Typed(cx.fallible("overrun", add, left.code, right.code), joined)
    return _with_times(cx, term.operator, left, right) or _refuse(cx, term, left.type, right.type)


def _with_times(cx: Context, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """Arithmetic on times and durations, or None if it has no meaning for these operands."""
    sorts = ["number" if each.type in (INT, FLOAT) else str(each.type) for each in (left, right)]
    a, b = left.code, right.code
    match sorts[0], symbol, sorts[1]:
        case "time", "-", "time":
            return Typed(cx.call(durations.between, a, b), DURATION)
        case "time", "+" | "-", "duration":
            b = b if symbol == "+" else ast.UnaryOp(ast.USub(), b)
            return Typed(cx.fallible("arithmetic", durations.shifted, a, b), TIME)
        case "duration", "+", "time":
            code = cx.fallible("arithmetic", lambda d, time: durations.shifted(time, d), a, b)
            return Typed(code, TIME)
        case (
            ("duration", "+" | "-", "duration")
            | ("duration", "*" | "/", "number")
            | ("number", "*", "duration")
        ):
            return _arithmetic(cx, symbol, a, b, DURATION)
        case "duration", "/" | "//" | "%", "duration":
            a, b = cx.call(durations.microseconds, a), cx.call(durations.microseconds, b)
            exact = _arithmetic(cx, symbol, a, b, INT)
            if symbol != "%":
                return exact
            return _checked(cx, ast.BinOp(exact.code, ast.Div(), ast.Constant(1e6)), DURATION)
    return None


def _refuse(cx: Context, term: syntax.Binary, left: Type, right: Type) -> Typed:
    hint = None
    if STR in (left, right) and {left, right} & {INT, FLOAT}:
        hint = "convert one side with `str()`, `int()` or `float()`, or extract it with `as`"
    elif {left, right} & {TIME, DURATION} and {left, right} & {INT, FLOAT}:
        hint = "a duration is written `30d`; `n * 1s` makes one of a number, and `d / 1s` a number"
    elif TIME in (left, right):
        hint = "convert with `parse_time()`, `to_millis()` or `from_millis()`"
    message = f"`{term.operator}` cannot take {left} and {right}"
    notes = dict.fromkeys(cx.origin_notes(term.left) + cx.origin_notes(term.right))
    return cx.error("type-mismatch", message, term.span, hint, *notes)


def _arithmetic(cx: Context, symbol: str, left: ast.expr, right: ast.expr, type_: Type) -> Typed:
    if symbol == "**":
        power: Any = operations.int_power if type_ is INT else operations.float_power
        return Typed(cx.fallible("arithmetic", power, left, right), type_)
    if symbol in _EXACT:
        return _checked(cx, ast.BinOp(left, _EXACT[symbol](), right), type_)
    quotient = cx.call(operations.divide, cx.refer(_DIVISIONS[symbol]), left, right)
    return _checked(cx, quotient, FLOAT if symbol == "/" and type_ is INT else type_)


def _checked(cx: Context, code: ast.expr, type_: Type) -> Typed:
    if type_ is FLOAT:
        # Ints may stand for floats; multiplying makes the result a real one.
        code = ast.BinOp(code, ast.Mult(), ast.Constant(1.0))
    return Typed(cx.fallible("arithmetic", _CHECKS.get(type_, check_int), code), type_)


def _logic(cx: Context, term: syntax.Binary) -> Typed:
    is_and = term.operator == "and"
    left = cx.infer(term.left)
    with cx.nested(narrowing(cx, term.left, is_and)):
        right = cx.infer(term.right)
    if not is_and and non_null(left.type) is non_null(right.type) is STR:
        hint = "`a ?? b` replaces a null, and `a if a != '' else b` an empty text"
        return cx.error("type-mismatch", "`or` takes conditions, not texts", term.span, hint)
    left, right = _as_condition(cx, term.left, left), _as_condition(cx, term.right, right)
    return Typed(ast.BoolOp(ast.And() if is_and else ast.Or(), [left.code, right.code]), BOOL)


def _default(cx: Context, term: syntax.Binary, left: Typed, right: Typed) -> Typed:
    if left.type is NEVER:
        return left
    if not isinstance(left.type, Nullable) and left.type is not JSON:
        message = f"{name_of(term.left)} is never null, so this default is never used"
        cx.warn("needless-default", message, term.right.span)
    # Not with `json` inside the default: a loop could nest that without end, unseen by the types.
    is_json = left.type is JSON and fits(right.type, JSON) and not right.type.holds(JSON)
    if (type_ := JSON if is_json else join(non_null(left.type), right.type)) is None:
        return _refuse(cx, term, left.type, right.type)
    return Typed(cx.if_null(left.code, right.code, lambda value: value), type_)


def _comparable(a: Type, b: Type) -> bool:
    return is_data(a) and is_data(b) and bool(join(a, b) or fits(a, b) or fits(b, a))


def _equality(cx: Context, term: syntax.Binary, left: Typed, right: Typed) -> Typed:
    code: ast.expr
    if is_null(term.left) or is_null(term.right):
        code = ast.Compare(right.code if is_null(term.left) else left.code, [ast.Is()], [NONE])
    elif not _comparable(left.type, right.type):
        return _refuse(cx, term, left.type, right.type)
    elif left.type.holds(JSON) or right.type.holds(JSON):
        code = cx.call(operations.json_equal, left.code, right.code)
    else:
        code = ast.Compare(left.code, [ast.Eq()], [right.code])
    return Typed(code if term.operator == "==" else _negated(code), BOOL)


def _membership(cx: Context, term: syntax.Binary, left: Typed, right: Typed) -> Typed:
    code: ast.expr = ast.Compare(left.code, [ast.In()], [right.code])
    if isinstance(right.type, ListOf):
        if not _comparable(left.type, right.type.item):
            return _refuse(cx, term, left.type, right.type)
        if left.type.holds(JSON) or right.type.holds(JSON):
            code = cx.call(operations.json_in, left.code, right.code)
    elif right.type is STR or isinstance(right.type, MapOf | Record):
        if not fits(left.type, STR):
            return cx.mismatch(term.left, left.type, "what `in` looks for here must be str", STR)
    elif right.type is not NEVER:
        need = "`in` looks in a list, a map or a text"
        return cx.mismatch(term.right, right.type, need, non_null(right.type))
    return Typed(code if term.operator == "in" else _negated(code), BOOL)


def _negated(code: ast.expr) -> ast.expr:
    return ast.UnaryOp(ast.Not(), code)
