"""Building Python syntax trees."""

import ast
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from scraper.values.types import NEVER, Type


class Typed(NamedTuple):
    code: ast.expr
    type: Type


NONE = ast.Constant(None)
REPORTED = Typed(NONE, NEVER)


def no_value(*operands: Typed) -> Typed:
    """An operation with an operand of type `never`. They still run, since `[][0]` has to fail."""
    return Typed(ast.Tuple([operand.code for operand in operands], ast.Load()), NEVER)


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def subscript(owner: ast.expr, key: str) -> ast.expr:
    return ast.Subscript(owner, ast.Constant(key), ast.Load())


def method(owner: ast.expr, name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(owner, name, ast.Load()), list(arguments), [])


def lambda_(parameter: str, body: ast.expr) -> ast.expr:
    return ast.Lambda(ast.arguments([], [ast.arg(parameter)], None, [], [], None, []), body)


def let(name: str, value: ast.expr, body: ast.expr) -> ast.expr:
    # Not `:=`, which Python forbids in the source of a comprehension.
    return ast.Call(lambda_(name, body), [value], [])


class Emitter:
    """Gathers the Python objects that one tree refers to, and compiles it."""

    def __init__(self) -> None:
        self._objects: dict[str, Any] = {"__builtins__": {}}
        self._names = 0

    def fresh_name(self) -> str:
        self._names += 1
        return f"_{self._names}"

    def refer(self, target: Any) -> ast.expr:
        name = self.fresh_name()
        self._objects[name] = target
        return load(name)

    def call(self, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
        return ast.Call(self.refer(function), list(arguments), [])

    def if_null(
        self, value: ast.expr, then: ast.expr, otherwise: Callable[[ast.expr], ast.expr]
    ) -> ast.expr:
        name = self.fresh_name()
        is_null = ast.Compare(load(name), [ast.Is()], [NONE])
        return let(name, value, ast.IfExp(is_null, then, otherwise(load(name))))

    def compile(self, parameter: str, body: ast.expr) -> Any:
        tree = ast.fix_missing_locations(ast.Expression(lambda_(parameter, body)))
        # Python has remarks of its own on trees such as that of `1 == null`.
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            return eval(compile(tree, "<template>", "eval"), self._objects)
