"""Declaring nodes, and the set of nodes and functions that a spec can use."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, TypeVar

from scraper.typing.hooks import Hook
from scraper.typing.options import NAME, Option, Schema, name_in_specs, options_of, schema_of
from scraper.typing.signatures import DeclarationError, Function
from scraper.values.failures import Kind

_Class = TypeVar("_Class", bound=type)


@dataclass(frozen=True, eq=False)
class NodeKind:
    """A declared kind of node: its dataclass, and the arguments that `node` was given."""

    declared: type
    example: str | None = None
    fails: frozenset[Kind] = frozenset()
    effect: bool = False
    ends: bool = False
    opens: bool = False
    section: bool = False

    @cached_property
    def option_names(self) -> list[str]:
        """The main input, which names the kind, and then the options."""
        fields = sorted(dataclasses.fields(self.declared), key=lambda each: each.kw_only is True)
        return [name_in_specs(each.name) for each in fields if each.init]

    @property
    def name(self) -> str:
        return self.declared.__name__.lower() if self.section else self.option_names[0]

    @property
    def is_built_in(self) -> bool:
        return self.declared.__module__.startswith("scraper.")

    @property
    def options(self) -> dict[str, Option]:
        return options_of(self.declared)

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.declared) or ""

    @cached_property
    def schema(self) -> Schema:
        schema = schema_of(self.options.values())
        if not self.section:
            schema["properties"]["label"] = {**NAME, "description": "A name to reach this node by."}
        return {"description": self.summary, **schema}


def node(
    *,
    example: str | None = None,
    fails: Iterable[Kind] = (),
    effect: bool = False,
    ends: bool = False,
    opens: bool = False,
) -> Callable[[_Class], _Class]:
    """Make a dataclass a kind of node. Its first field names the kind and is the main input.

    `example` is a list of nodes in YAML that runs as it stands. `fails` lists the kinds of
    `Failure` that its step raises. `effect` says that the step must not be repeated once it has
    run, so the flow's save point moves past it. `ends` says that no flow gets past it.
    `opens` says that it stands first in a graph of its own, where a flow begins with the run.
    """
    return lambda declared: _declare(
        NodeKind(declared, example, frozenset(fails), effect, ends, opens)
    )


def section(declared: _Class) -> _Class:
    """Make a dataclass a top-level key of specs. It is checked once, with only the args.

    What its `check` returns is noted as a fact, which the engine finds by its class.
    """
    return _declare(NodeKind(declared, section=True))  # type: ignore[no-any-return]


def _declare(kind: NodeKind) -> Any:
    if not dataclasses.is_dataclass(kind.declared) or not kind.option_names:
        raise DeclarationError(f"`{kind.declared.__name__}` must be a dataclass with a field")
    setattr(kind.declared, "__scraper__", kind)  # noqa: B010
    return kind.declared


@dataclass(frozen=True)
class Registry:
    """The kinds of node, functions, sections and hooks that a spec can use, by name."""

    nodes: Mapping[str, NodeKind]
    functions: Mapping[str, list[Function]]
    sections: Mapping[str, NodeKind]
    hooks: Mapping[str, Hook] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, *modules: ModuleType) -> Registry:
        """All that the modules declare or import."""
        nodes: dict[str, NodeKind] = {}
        functions: dict[str, list[Function]] = {}
        sections: dict[str, NodeKind] = {}
        hooks: dict[str, Hook] = {}
        members = [member for module in modules for member in vars(module).values()]
        marks = (
            vars(member).get("__scraper__")
            for member in members
            if inspect.isclass(member) or inspect.isfunction(member)
        )
        for mark in dict.fromkeys(marks):
            if isinstance(mark, Function):
                functions.setdefault(mark.name, []).append(mark)
            elif isinstance(mark, NodeKind):
                (sections if mark.section else nodes)[mark.name] = mark
            elif isinstance(mark, Hook):
                hooks[mark.name] = mark
        return cls(nodes, functions, sections, hooks)

    def verify(self) -> None:
        """Read every declaration now, rather than when a spec first uses it."""
        if not (self.nodes or self.functions or self.hooks):
            raise DeclarationError("it declares nothing; mark functions with `@function()`")
        for kind in self.nodes.values():
            if not kind.options or not any(hasattr(kind.declared, m) for m in ("check", "source")):
                raise DeclarationError(f"the node `{kind.name}` has no `check` method")
        for overloads in self.functions.values():
            for function in overloads:
                function.parameters_for(0)

    def __or__(self, other: Registry) -> Registry:
        """Both sets, in which the other's names shadow these."""
        nodes = {**self.nodes, **other.nodes}
        for kind in nodes.values():
            if clash := nodes.keys() & kind.option_names[1:]:
                raise DeclarationError(
                    f"`{min(clash)}` cannot be both a kind of node and an option of `{kind.name}`"
                )
        functions = {**self.functions, **other.functions}
        sections = {**self.sections, **other.sections}
        return Registry(nodes, functions, sections, {**self.hooks, **other.hooks})
