"""Declaring a function: its Python annotations are its type in the language."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property, partial
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from scraper.values.conformance import conforms
from scraper.values.failures import Failure, Kind
from scraper.values.page import Page
from scraper.values.types import (
    BOOL,
    FLOAT,
    INT,
    JSON,
    NEVER,
    NULL,
    PAGE,
    SECRET,
    STR,
    TIME,
    Container,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Type,
    fits,
    join,
    non_null,
    nullable,
)

Json = Annotated[Any, JSON]
_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_PLAIN: dict[Any, Type] = {
    str: STR,
    int: INT,
    float: FLOAT,
    bool: BOOL,
    datetime: TIME,
    Page: PAGE,
    NoneType: NULL,
}


class DeclarationError(Exception):
    """A node or a function is declared in a way that the checker cannot use."""


class Mismatch(Exception):
    """Raised by a function's `result` rule, with what is wrong with the arguments."""


@dataclass(frozen=True)
class Parsed:
    """Marks a parameter that specs give as text: `Annotated[Pattern, Parsed(compile_regex)]`.

    A literal is parsed once, by the checker, which reports a `Failure` under `code`. Other text is
    parsed at each call, where a `Failure` has to be of the kind `convert`.
    """

    parse: Callable[[str], Any]
    code: str


@dataclass(frozen=True, eq=False)
class TypeVariable(Type):
    name: str
    choices: tuple[Type, ...]
    takes_pages: bool = False  # The reference shows such a variable as a plain `T`.

    def __str__(self) -> str:
        return " | ".join(map(str, self.choices)) or ("T" if self.takes_pages else self.name)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    optional: bool
    repeated: bool
    parsed: Parsed | None

    def __str__(self) -> str:
        text = f"{self.name}: {self.type}{', …' * self.repeated}"
        return f"[{text}]" if self.optional else text


@dataclass(frozen=True)
class Argument:
    type: Type
    text: str | None = None  # when the argument is a literal text


@dataclass(frozen=True, eq=False)
class Function:
    """One signature of a function. Several may share a name, and the first that fits is used."""

    name: str
    call: Callable[..., Any]
    example: str | None
    fails: frozenset[Kind]
    result_rule: Callable[[Sequence[Argument]], Type] | None
    lazy: Callable[..., range] | None
    thread: bool

    @property
    def is_built_in(self) -> bool:
        return self.call.__module__.startswith("scraper.")

    @property
    def is_pure(self) -> bool:
        """Whether it is known to give the same result every time."""
        return self.is_built_in and bool(self.signature[0])

    def checked_call(self, result: Type, zone: tzinfo | None = None) -> Callable[..., Any]:
        """The function. A plugin's results are checked, so that its bug is reported at the call."""
        target = partial(self.call, spec_zone=zone) if self._takes_zone else self.call
        if self.is_built_in:
            return target

        def call(*arguments: Any) -> Any:
            try:
                value = target(*arguments)
            except Failure as failure:
                if failure.kind in self.fails:
                    raise
                problem = f"`{self.name}` failed with `{failure.kind}`, which is not in its `fails`"
                raise TypeError(f"{problem}: {failure.message}") from failure
            if not conforms(value, result):
                raise TypeError(f"`{self.name}` returned {reprlib.repr(value)}, not {result}")
            return value

        return call

    @cached_property
    def _takes_zone(self) -> bool:
        return "spec_zone" in inspect.signature(self.call).parameters

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.call) or ""

    @cached_property
    def signature(self) -> tuple[list[Parameter], Type]:
        hints = get_type_hints(self.call, include_extras=True)
        variables: dict[Any, Type] = {}

        def annotated(name: str) -> Type:
            try:
                return _type_of(hints[name], variables)
            except KeyError:
                problem = "has no annotation"
            except DeclarationError as error:
                problem = str(error)
            what = "its result" if name == "return" else f"`{name}`"
            raise DeclarationError(f"function `{self.name}`: {what} {problem}")

        parameters = [
            Parameter(
                name,
                annotated(name),
                optional=parameter.default is not parameter.empty,
                repeated=parameter.kind is parameter.VAR_POSITIONAL,
                parsed=next((m for m in get_args(hints[name]) if isinstance(m, Parsed)), None),
            )
            for name, parameter in inspect.signature(self.call).parameters.items()
            if name != "spec_zone"
        ]
        return parameters, annotated("return")

    def parameters_for(self, count: int) -> list[Parameter] | None:
        """The parameter that each of `count` arguments fills, if that is a number it takes."""
        parameters, _ = self.signature
        if count < sum(not (p.optional or p.repeated) for p in parameters):
            return None
        if parameters and parameters[-1].repeated:
            parameters = parameters + parameters[-1:] * count
        return parameters[:count] if count <= len(parameters) else None

    def result_for(self, arguments: Sequence[Argument]) -> Type | int:
        """The type of a call, or else the index of the first argument that does not fit."""
        solved: dict[Type, Type] = {}
        for index, parameter in enumerate(self.parameters_for(len(arguments)) or ()):
            if not _match(arguments[index].type, parameter.type, solved):
                return index
        if self.result_rule:
            return self.result_rule(arguments)
        return _substitute(self.signature[1], solved, self.is_built_in)

    @property
    def parameter_list(self) -> str:
        return f"({', '.join(map(str, self.signature[0]))})"

    def __str__(self) -> str:
        return f"{self.name}{self.parameter_list} -> {self.signature[1]}"


def function(
    bare: None = None,
    /,
    *,
    example: str | None = None,
    fails: Iterable[Kind] = (),
    name: str | None = None,
    result: Callable[[Sequence[Argument]], Type] | None = None,
    lazy: Callable[..., range] | None = None,
    thread: bool = False,
) -> Callable[[_Callable], _Callable]:
    """Make a Python function callable from templates.

    `example` is an expression that is true. `fails` lists the kinds of `Failure` that it raises.
    The name defaults to Python's, less a trailing underscore. `result` computes the type of a call
    where annotations cannot say it. `lazy` replaces the function where `each` walks its list.
    `thread` is for a slow one: templates that call it are evaluated in a worker thread.
    A keyword parameter named `spec_zone` is given the spec's `zone`, or None.
    """
    if bare is not None:
        raise DeclarationError("write `@function()`, with the brackets")

    def declare(call: _Callable) -> _Callable:
        declared = Function(
            name or call.__name__.removesuffix("_"),
            call,
            example,
            frozenset(fails),
            result,
            lazy,
            thread,
        )
        vars(call)["__scraper__"] = declared
        return call

    return declare


def _type_of(hint: Any, variables: dict[Any, Type]) -> Type:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        mark = arguments[1]
        if isinstance(mark, Type | Parsed):
            return mark if isinstance(mark, Type) else STR
        return _type_of(arguments[0], variables)
    if isinstance(hint, TypeVar):
        choices = tuple(_type_of(choice, variables) for choice in hint.__constraints__)
        variable = TypeVariable(hint.__name__, choices, takes_pages=hint.__bound__ is object)
        return variables.setdefault(hint, variable)
    if origin is list:
        return ListOf(_type_of(arguments[0], variables))
    if origin is dict and arguments[0] is str:
        return MapOf(_type_of(arguments[1], variables))
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return nullable(_type_of(arguments[arguments[0] is NoneType], variables))
    if is_typeddict(record := origin or hint):
        given = zip(getattr(record, "__parameters__", ()), arguments, strict=False)
        inner = {**variables, **{name: _type_of(value, variables) for name, value in given}}
        fields = get_type_hints(record, include_extras=True)
        return Record({name: _type_of(field, inner) for name, field in fields.items()})
    if hint in _PLAIN:
        return _PLAIN[hint]
    raise DeclarationError(
        f"is annotated `{inspect.formatannotation(hint)}`, which specs have no type for; use str, "
        "int, float, bool, datetime, list[T], dict[str, T], T | None, a TypedDict, Json or Page"
    )


def _match(given: Type, wanted: Type, solved: dict[Type, Type]) -> bool:
    if given is NEVER:
        return True
    if isinstance(wanted, TypeVariable):
        widened = join(solved.get(wanted, NEVER), given)
        refused = (SECRET,) if wanted.takes_pages else (SECRET, PAGE)
        if widened is None or (widened.holds(*refused) and widened not in wanted.choices):
            return False
        solved[wanted] = widened
        return not wanted.choices or widened in wanted.choices
    if isinstance(wanted, Nullable):
        return _match(non_null(given), wanted.item, solved)
    if isinstance(wanted, MapOf) and isinstance(given, Record):
        return all(_match(field, wanted.item, solved) for field in given.parts)
    if isinstance(wanted, Container) and isinstance(given, wanted.__class__):
        return _match(given.item, wanted.item, solved)
    if isinstance(wanted, Record) and isinstance(given, Record):
        return given.fields.keys() == wanted.fields.keys() and all(
            _match(given.fields[name], field, solved) for name, field in wanted.fields.items()
        )
    return fits(given, wanted)


def _substitute(type_: Type, solved: Mapping[Type, Type], is_built_in: bool) -> Type:
    if isinstance(type_, TypeVariable):
        # An empty list leaves a variable unsolved, yet a plugin may return a value, as a sum does.
        return solved.get(type_, type_.choices[0] if type_.choices and not is_built_in else NEVER)
    return type_.map_parts(lambda part: _substitute(part, solved, is_built_in))
