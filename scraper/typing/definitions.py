"""The functions that a spec defines under `functions`. Each is a template over its parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from graphlib import CycleError, TopologicalSorter
from typing import Any

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import SourceFile, Span
from scraper.lang.templates import parse_template
from scraper.lang.tree import Mapping, Scalar
from scraper.values.types import NEVER, Type

# A call is replaced by the function's body. These bound a body with all its calls replaced.
MAX_EXPANDED_TERMS = 10_000
MAX_EXPANDED_DEPTH = 60

_RESERVED = {"and", "else", "env", "false", "for", "if", "in", "not", "null", "or", "true"}


@dataclass(eq=False)
class Definition:
    name: str
    parameters: list[str]
    body: syntax.Syntax
    span: Span  # of the signature
    written: Span  # of the body, with its `${…}`
    # The files that see it in place of a built-in or a plugin's function of the same name.
    shadows_in: set[SourceFile] = field(default_factory=set)
    # The result for each list of argument types that it is called with, for tools to show.
    calls: dict[tuple[Type, ...], Type] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.parameters)})"

    def typed(self, arguments: tuple[Type, ...]) -> str:
        pairs = zip(self.parameters, arguments, strict=True)
        return f"{self.name}({', '.join(f'{name}: {type_}' for name, type_ in pairs)})"

    def signatures(self) -> list[str]:
        return [
            f"{self.typed(types)} -> {result}"
            for types, result in self.calls.items()
            if result is not NEVER
        ]

    def shadows_at(self, call: Span) -> bool:
        """Its own body and the files that its file extends keep the function that it shadows."""
        source, start, end = self.written
        is_within = call.source is source and start <= call.start < end
        return call.source in self.shadows_in and not is_within

    def discard_body(self) -> None:
        """After a reported mistake, so that calls do not report it again."""
        self.body = syntax.Invalid(self.written)


def read_definitions(tree: Mapping, found: list[Diagnostic]) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for signature, written in tree.values.items():
        span = tree.key_spans[signature]
        name, *parameters = re.findall(r"\w+", signature) or [""]
        body = parse_template(written, found)
        definition = Definition(name, parameters, body, span, written.span)
        problem = _problem_in(signature, name, parameters)
        if isinstance(written, Scalar) and not written.span.text:
            problem = problem or f"`{name}` has no body"
        if problem:
            hint = "write it as `name(a, b): ${…}`"
            found.append(Diagnostic("bad-function", problem, span, hint))
            definition.discard_body()
        if (first := definitions.setdefault(name, definition)) is not definition:
            message = f"there is a function `{name}` at line {first.span.line} already"
            found.append(Diagnostic("bad-function", message, span))
    return definitions


def _problem_in(signature: str, name: str, parameters: list[str]) -> str | None:
    is_well_formed = re.fullmatch(r"\w+ ?\( *(\w+ *(, *\w+ *)*)?\)", signature)
    if not is_well_formed or not all(map(str.isidentifier, [name, *parameters])):
        return "a function is named with its parameters, which have no types and no defaults"
    if reserved := _RESERVED.intersection([name, *parameters]):
        return f"`{min(reserved)}` is a word of the language, and cannot be a name here"
    if len(set(parameters)) < len(parameters):
        return f"two parameters of `{name}` have the same name"
    return None


def calls_in(part: Any, depth: int = 1) -> Iterator[tuple[syntax.Call | None, int]]:
    """For each term of a template: the term if it is a call, and how deep it is nested."""
    if isinstance(part, syntax.Syntax | syntax.Clause):
        yield part if isinstance(part, syntax.Call) else None, depth
        for each in fields(part):
            yield from calls_in(getattr(part, each.name), depth + 1)
    elif type(part) in (list, tuple):
        for each in part:
            yield from calls_in(each, depth)


# For each term of a body: the function that it calls, if any, and how deep it is nested.
Terms = list[tuple[Definition | None, int]]


def bound_expansion(bodies: dict[Definition, Terms], found: list[Diagnostic]) -> None:
    """Refuse the functions that call themselves, and those that would expand past the limits."""
    callees = {each: [callee for callee, _ in terms if callee] for each, terms in bodies.items()}
    sorter = TopologicalSorter(callees)
    try:
        sorter.prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        message = f"`{circle[0].name}` calls itself, and a function cannot be recursive"
        notes = (" calls ".join(f"`{each.name}`" for each in circle),) * (2 < len(circle) < 12)
        found.append(Diagnostic("recursion", message, circle[0].span, None, notes))
    extents: dict[Definition | None, tuple[int, int]] = {None: (0, 0)}
    while ready := sorter.get_ready():
        for each in ready:
            size = sum(1 + extents[callee][0] for callee, _ in bodies[each])
            depth = max(level + extents[callee][1] for callee, level in bodies[each])
            if size > MAX_EXPANDED_TERMS or depth > MAX_EXPANDED_DEPTH:
                past = f"has over {MAX_EXPANDED_TERMS:,} terms"
                if depth > MAX_EXPANDED_DEPTH:
                    past = f"is nested more than {MAX_EXPANDED_DEPTH} deep"
                message = f"with the functions that it calls written out, `{each.name}` {past}"
                found.append(Diagnostic("too-large", message, each.span))
                each.discard_body()
                size = depth = 1
            extents[each] = size, depth
        sorter.done(*ready)
    for each in bodies.keys() - extents.keys():  # They are in a circle, or lead to one.
        each.discard_body()
