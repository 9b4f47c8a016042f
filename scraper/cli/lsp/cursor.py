"""What is at the cursor in a spec: the key or value, its node, its schema and its types."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, partial
from itertools import product
from typing import Any

from scraper.built_ins import built_ins
from scraper.lang import syntax
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Scalar, Tree
from scraper.typing.args import bindings_of
from scraper.typing.bindings import Binding, Bindings
from scraper.typing.checker import Program
from scraper.typing.definitions import Definition
from scraper.typing.expressions.context import Context, Rule
from scraper.typing.expressions.emit import NONE, Typed
from scraper.typing.finish_forms import OUTCOME
from scraper.typing.options import Schema, part_schema, takes_args
from scraper.typing.outline import Body, Node, Unit
from scraper.typing.places import Place
from scraper.typing.registry import NodeKind, Registry
from scraper.typing.schema import spec_schema
from scraper.typing.scope import RULES
from scraper.values.types import NEVER, Type

# From the root down: a mapping and one of its keys, or a list and an index.
Steps = list[tuple[Any, str | int]]


def covers(span: Span, offset: int) -> bool:
    return span.start <= offset <= span.end


def find(tree: Tree, offset: int) -> tuple[Steps, bool] | None:
    """The steps to the key or the scalar at an offset, and whether it is a key."""
    if isinstance(tree, Scalar):
        return ([], False) if covers(tree.span, offset) else None
    children: Any = tree.values.items() if isinstance(tree, Mapping) else enumerate(tree.items)
    for step, child in children:
        if isinstance(tree, Mapping) and covers(tree.key_spans[step], offset):
            return [(tree, step)], True
        if covers(child.span, offset) and (found := find(child, offset)):
            return [(tree, step), *found[0]], found[1]
    return None


@dataclass
class Cursor:
    steps: Steps
    is_key: bool
    programs: list[Program]

    @property
    def path(self) -> list[str | int]:
        return [step for _, step in self.steps]

    @property
    def value(self) -> Any:
        owner, step = self.steps[-1]
        return owner.values[step] if isinstance(step, str) else owner.items[step]

    @property
    def span(self) -> Span:
        owner, step = self.steps[-1]
        span: Span = owner.key_spans[step] if self.is_key else self.value.span
        return span

    @property
    def unit(self) -> Unit | None:
        return self.programs[0].unit if self.programs else None

    @property
    def registry(self) -> Registry:
        return self.unit.registry if self.unit else built_ins()

    @cached_property
    def schemas(self) -> list[Schema]:
        """The schema at each step from the root, ending with that of the value at the cursor."""
        schemas = [spec_schema(self.registry)]
        for owner, step in self.steps:
            if "$ref" in schemas[-1] and (kind := self.kind_of(owner)):
                schemas[-1] = kind.schema
            schemas.append(part_schema(schemas[-1], step))
        return schemas

    def kind_of(self, tree: Tree) -> NodeKind | None:
        kinds = self.registry.nodes
        return next((kinds[key] for key in getattr(tree, "values", ()) if key in kinds), None)

    @cached_property
    def nodes(self) -> list[Node]:
        """The innermost node around the cursor, as each program has read it."""
        known = {place.node for program in self.programs for place in program.places}
        known.update(n for g in (self.unit.graphs.values() if self.unit else ()) for n in g.nodes)
        for owner, _ in reversed(self.steps):
            if nodes := [node for node in known if node.tree is owner]:
                return nodes
        return []

    @property
    def option(self) -> str | int | None:
        """The key of the node's mapping under which the cursor lies."""
        return next((s for owner, s in self.steps for n in self.nodes if n.tree is owner), None)

    @cached_property
    def places(self) -> list[Place]:
        return [p for program in self.programs for p in program.places if p.node in self.nodes]

    @property
    def body(self) -> Body | None:
        """The body that the value at the cursor refers to, if that value is an address."""
        bodies = (body for node in self.nodes for body in node.bodies if not self.is_key)
        return next((body for body in bodies if body.tree is self.value), None)

    def bindings(self) -> list[Bindings]:
        """What a template here can read, for each way of getting here."""
        if self.option == "collect":
            ends = [end.before for place in self.places for end in place.exits.values()]
            if ends:
                return ends
        found = [place.before for place in self.places if place.stage == "node"]
        args = bindings_of(self.programs[0].args if self.programs else {})
        if self.path[0] == "require":
            return [args.bind({"outcome": Binding(OUTCOME, self.span)})]
        return found if found and not takes_args(self.schemas[-1]) else [args]

    @property
    def definition(self) -> Definition | None:
        """The function under `functions` in which the cursor is."""
        if self.path[0] != "functions" or len(self.steps) < 2 or not self.unit:
            return None
        owner, key = self.steps[1]
        return next(
            (f for f in self.unit.functions.values() if f.span == owner.key_spans[key]), None
        )

    def parameters(self) -> list[dict[str, Typed]]:
        """Those of the function around the cursor, for each way in which it is called."""
        if not (definition := self.definition):
            return [{}]
        names = definition.parameters
        calls = definition.calls or [(NEVER,) * len(names)]
        return [{n: Typed(NONE, t) for n, t in zip(names, each, strict=True)} for each in calls]


class Inference:
    """The types that the checker infers for each term of a template, on every path to it."""

    def __init__(self, cursor: Cursor, template: syntax.Syntax) -> None:
        self.variables: dict[syntax.Syntax, dict[str, Type]] = {}
        self._types: dict[syntax.Syntax, dict[Type, None]] = {}
        rules: dict[type, Rule] = {kind: partial(self._note, rule) for kind, rule in RULES.items()}
        unit = cursor.unit
        self._contexts: list[Context] = []
        for bindings, parameters in product(cursor.bindings(), cursor.parameters()):
            if unit:
                self._contexts.append(context := Context(rules, unit, bindings, []))
                context.variables = parameters
        for context in self._contexts:
            context.infer(template)

    def types_of(self, term: syntax.Syntax) -> list[Type]:
        if term not in self._types:  # The checker stopped at an error in an enclosing term.
            for context in self._contexts:
                context.infer(term)
        return [type_ for type_ in self._types.get(term, ()) if type_ is not NEVER]

    def _note(self, rule: Rule, context: Context, term: syntax.Syntax) -> Typed:
        self.variables[term] = {name: each.type for name, each in context.variables.items()}
        typed = rule(context, term)
        self._types.setdefault(term, {})[typed.type] = None
        return typed


def names_in(part: Any, parent: Any = None) -> Iterator[tuple[syntax.Name, Any]]:
    """Each name in a template, with the term or the clause that holds it."""
    if isinstance(part, syntax.Name):
        yield part, parent
    elif isinstance(part, syntax.Syntax | syntax.Clause):
        for each in fields(part):
            yield from names_in(getattr(part, each.name), part)
    elif type(part) in (list, tuple):
        for each in part:
            yield from names_in(each, parent)
