"""Declaring the functions that `http` names under `middleware` and `transport`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from scraper.typing.signatures import DeclarationError
from scraper.values.types import BOOL, FLOAT, INT, SECRET, STR, Type

_F = TypeVar("_F", bound=Callable[..., Any])
_TYPES: dict[str, tuple[Type, ...]] = {
    "str": (STR, SECRET),
    "int": (INT,),
    "float": (FLOAT,),
    "bool": (BOOL,),
}


@dataclass(frozen=True, eq=False)
class Hook:
    role: Literal["middleware", "transport"]
    function: Callable[..., Any]
    options: dict[str, tuple[Type, ...]]  # its keyword-only parameters, and what each takes
    required: frozenset[str]

    @property
    def name(self) -> str:
        return self.function.__name__


def middleware(function: _F) -> _F:
    """Mark `async def f(request, send)`, which returns a response. Both are those of httpx."""
    if not inspect.iscoroutinefunction(function):
        raise DeclarationError(f"the middleware `{function.__name__}` must be an `async def`")
    return _declare("middleware", function, "request", "send")


def transport(function: _F) -> _F:
    """Mark a function that makes an `httpx.AsyncBaseTransport`, once in each process of a run."""
    return _declare("transport", function)


def _declare(role: Literal["middleware", "transport"], function: _F, *positional: str) -> _F:
    parameters = inspect.signature(function).parameters.values()
    keywords = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
    types = {each.name: getattr(each.annotation, "__name__", each.annotation) for each in keywords}
    if len(parameters) - len(keywords) != len(positional) or not {*types.values()} <= {*_TYPES}:
        form = ", ".join([*positional, "*", "option: str"])
        raise DeclarationError(
            f"the {role} `{function.__name__}` takes `({form})`, "
            f"with any number of options, each one of {', '.join(_TYPES)}"
        )
    options = {name: _TYPES[type_] for name, type_ in types.items()}
    required = frozenset(each.name for each in keywords if each.default is each.empty)
    setattr(function, "__scraper__", Hook(role, function, options, required))  # noqa: B010
    return function
