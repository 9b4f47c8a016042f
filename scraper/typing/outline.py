"""A spec's graphs, read into nodes whose options are Python values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

from scraper.lang import foreign_names, syntax
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.source import SourceFile, Span
from scraper.lang.tree import Mapping, Scalar, Sequence, Tree
from scraper.typing.definitions import Definition
from scraper.typing.options import AS_WRITTEN, NODES, Form, ReadContext, Schema, construct
from scraper.typing.registry import NodeKind, Registry
from scraper.typing.schema import describe, validate
from scraper.values.types import Type

_T = TypeVar("_T")


class Literals(Protocol):
    """Puts the args' values where literals are needed. `literals.ArgValues` does so."""

    values: dict[str, Any]
    used: set[str]

    def fill(self, node: Node, tree: Any, schema: Schema, found: list[Diagnostic]) -> Any: ...

    def constant(self, node: Node, term: syntax.Syntax) -> syntax.Syntax: ...


@dataclass(eq=False)
class Unit:
    """One spec file, together with those that it extends."""

    registry: Registry
    prefix: str
    types: dict[str, Type]
    env: dict[str, Span]
    imports: dict[str, Unit | None]
    streams: dict[str, Type]  # shared by a spec and all that it imports
    literals: Literals  # likewise
    sources: list[SourceFile]  # its own file, and then its bases
    zone: tzinfo | None = None  # its own `zone`, or else that of the spec that is run
    # A plugin was not loaded. Unknown names are then not reported, since it may declare them.
    lacks_plugin: bool = False
    graphs: dict[str, Graph] = field(default_factory=dict)
    plugins: dict[Path, bytes] = field(default_factory=dict)  # the source of local plugins
    type_spans: dict[str, Span] = field(default_factory=dict)
    functions: dict[str, Definition] = field(default_factory=dict)

    def resolve(self, call: syntax.Call) -> tuple[list[Unit], list[syntax.Syntax]]:
        """The units whose `functions` a call may mean, and its arguments less any prefix."""
        name, arguments = call.function.name, call.arguments
        match arguments:
            case [syntax.Name(span=span, name=prefix), *rest] if (
                span.start < call.function.span.start
            ):
                if (imported := self.imports.get(prefix)) and name in imported.functions:
                    return [imported], rest
        own, is_taken = self.functions.get(name), name in self.registry.functions
        if own and (not is_taken or own.shadows_at(call.function.span)):
            return [self], arguments
        imports = () if is_taken else dict.fromkeys(self.imports.values())
        return [unit for unit in imports if unit and name in unit.functions], arguments

    def visible_functions(self) -> dict[str, Definition]:
        """Those of the spec's functions that need no prefix."""
        theirs = (
            each for unit in self.imports.values() if unit for each in unit.functions.values()
        )
        return {f.name: f for f in theirs if f.name not in self.registry.functions} | self.functions

    def with_imports(self) -> list[Unit]:
        units = [self]
        for unit in units:
            units += dict.fromkeys(u for u in unit.imports.values() if u and u not in units)
        return units


@dataclass(eq=False)
class Graph:
    name: str
    span: Span
    unit: Unit
    top: list[Node] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    labels: dict[str, Node] = field(default_factory=dict)


@dataclass(eq=False)
class Body:
    """An address or an inline list. `entry` is None if it is empty, or was not found."""

    owner: Node
    tree: Tree
    nodes: list[Node] = field(default_factory=list)
    entry: Node | None = None
    # Set on the target of `follow` and its like, to which a URL is sent only once.
    receives_urls: bool = False

    @property
    def is_inline(self) -> bool:
        return isinstance(self.tree, Sequence)


@dataclass(eq=False)
class Node:
    """One item of a graph, as it is written."""

    graph: Graph
    tree: Tree
    span: Span
    within: Body | None = None
    index: int = 0
    kind: NodeKind | None = None
    config: object = None  # an instance of the kind's class, unless a required option is unusable
    damaged: bool = False  # has a reported mistake, so further errors in it are not shown
    label: str | None = None
    bodies: list[Body] = field(default_factory=list)
    arg_literals: dict[str, Span] = field(default_factory=dict)  # the args in its literal options
    # Where an arg's value is not known yet. The node's own rules then wait for the run's check.
    stand_ins: set[Span] = field(default_factory=set)

    @property
    def siblings(self) -> list[Node]:
        return self.within.nodes if self.within else self.graph.top

    @property
    def name(self) -> str:
        return self.kind.name if self.kind else "?"

    def has(self, option: str) -> bool:
        """Whether an option is written, and not left to its default."""
        return option in getattr(self.tree, "key_spans", ())

    def config_as(self, kind: type[_T]) -> _T:
        assert isinstance(self.config, kind)
        return self.config


@dataclass
class _NodeContext(ReadContext):
    node: Node


def _read_body(tree: Tree, context: ReadContext, receives_urls: bool = False) -> Body:
    assert isinstance(context, _NodeContext)
    body = Body(context.node, tree, receives_urls=receives_urls)
    context.node.bodies.append(body)
    if isinstance(tree, Sequence):
        _read_list(tree, context.node.graph, body, context.found)
        body.entry = body.nodes[0] if body.nodes else None
    return body


_BODY = {**NODES, "type": ["string", "array"], "title": "an address or a list of nodes"}
BodyOption = Annotated[Body, Form("body", _BODY, _read_body)]
UrlTarget = Annotated[Body, Form("body", _BODY, partial(_read_body, receives_urls=True))]
Address = Annotated[Body, Form("address", {**AS_WRITTEN, "type": "string"}, _read_body)]


def read_graphs(unit: Unit, graphs: Mapping, found: list[Diagnostic]) -> None:
    for name, tree in graphs.values.items():
        graph = unit.graphs[name] = Graph(unit.prefix + name, graphs.key_spans[name], unit)
        if isinstance(tree, Sequence):
            _read_list(tree, graph, None, found)
    for graph in unit.graphs.values():
        _resolve_addresses(graph, found)


def read_section(kind: NodeKind, tree: Tree, at: Span, unit: Unit, found: list[Diagnostic]) -> Node:
    if not isinstance(tree, Mapping):  # The section is its one option, as `require` is.
        tree = Mapping({kind.name: tree}, {kind.name: at}, tree.span)
    graph = Graph(kind.name, at, unit)
    node = Node(graph, tree, at, kind=kind)
    graph.top.append(node)
    graph.nodes.append(node)
    _configure(node, kind, tree, found)
    _resolve_addresses(graph, found)
    return node


def _read_list(tree: Sequence, graph: Graph, within: Body | None, found: list[Diagnostic]) -> None:
    for index, item in enumerate(tree.items):
        node = Node(graph, item, item.span, within, index)
        node.siblings.append(node)
        graph.nodes.append(node)
        if not isinstance(item, Mapping) or not item.values:
            message = f"a node is a mapping such as `fetch: ${{url}}`, not {describe(item)}"
            first_word = re.match(r"\w*", item.span.text)
            is_kind = first_word and first_word[0] in graph.unit.registry.nodes
            hint = "the kind takes a colon, a space and then its value" if is_kind else None
            found.append(Diagnostic("bad-node", message, item.span, hint))
            continue
        _read_label(node, item, found)
        if kind := _kind_of(item, graph.unit, found):
            node.kind, node.span = kind, item.key_spans[kind.name]
            _configure(node, kind, item, found)
        elif index:
            _forgive_split_options(node.siblings[index - 1], item, found)


def _forgive_split_options(above: Node, stray: Mapping, found: list[Diagnostic]) -> None:
    """If a stray `- ` has split options off the node above, do not also report them missing."""
    if above.kind and stray.values.keys() <= set(above.kind.option_names):
        above.damaged = True
        found[:] = (d for d in found if (d.code, d.span) != ("missing-option", above.span))


def _kind_of(tree: Mapping, unit: Unit, found: list[Diagnostic]) -> NodeKind | None:
    registry = unit.registry
    names = [key for key in tree.values if key in registry.nodes]
    if len(names) == 1:
        return registry.nodes[names[0]]
    if names:
        message = f"one node cannot be both `{names[0]}` and `{names[1]}`"
        hint = "begin a new node here with `- `"
        found.append(Diagnostic("bad-node", message, tree.key_spans[names[1]], hint))
        return None
    if unit.lacks_plugin:
        return None
    word = next((key for key in tree.values if key != "label"), "label")
    owners = [kind.name for kind in registry.nodes.values() if word in kind.option_names]
    if owners or word == "label":
        message = f"`{word}` is an option, not a kind of node"
        advice = f"make it part of the node above, or add a kind, such as `{[*owners, 'log'][0]}`"
    else:
        message = f"there is no kind of node `{word}`"
        meant = did_you_mean(word, registry.nodes, foreign_names.NODES)
        advice = meant or "`scraper nodes` lists the kinds"
    found.append(Diagnostic("unknown-node", message, tree.key_spans[word], advice))
    return None


def _read_label(node: Node, tree: Mapping, found: list[Diagnostic]) -> None:
    label = tree.values.get("label")
    if isinstance(label, Scalar) and isinstance(label.value, str):
        first = node.graph.labels.setdefault(label.value, node)
        node.label = label.value
        if first is not node:
            message = f"`{node.graph.name}` has a label `{label.value}` at line {first.span.line}"
            found.append(Diagnostic("duplicate-label", message, label.span))


def _configure(node: Node, kind: NodeKind, tree: Mapping, found: list[Diagnostic]) -> None:
    main = tree.values.get(kind.name)
    strays = [key for key in tree.values if key not in kind.schema["properties"]]
    if strays and isinstance(main, Scalar) and not main.span.text:
        message = f"`{kind.name}` is empty, and `{strays[0]}` is not one of its options"
        hint = f"to put this inside `{kind.name}`, indent it further"
        found.append(Diagnostic("unknown-option", message, tree.key_spans[strays[0]], hint))
        node.damaged = True
        return
    in_holes: list[Diagnostic] = []
    tree = node.graph.unit.literals.fill(node, tree, kind.schema, in_holes)
    before = len(found)
    usable = validate(tree, kind.schema, f"`{kind.name}`", node.span, found)
    node.damaged |= len(found) > before
    if all(name in usable for name, option in kind.options.items() if option.required):
        context = _NodeContext(found, node.graph.unit.types, node)
        node.config = construct(kind.declared, usable, node.span, context)
    found[before:] = [each for each in found[before:] if each.span not in node.stand_ins]
    reported = {each.span for each in found[before:]}
    found.extend(each for each in in_holes if each.span not in reported)


def _resolve_addresses(graph: Graph, found: list[Diagnostic]) -> None:
    for node in graph.nodes:
        for body in node.bodies:
            if isinstance(body.tree, Scalar):
                body.entry = _resolve(str(body.tree.value), body.tree.span, graph, found)
                node.damaged |= body.entry is None


def _resolve(address: str, span: Span, graph: Graph, found: list[Diagnostic]) -> Node | None:
    unit: Unit | None = graph.unit
    steps = address.split(".")
    while unit and len(steps) > 1 and steps[0] in unit.imports:
        unit = unit.imports[steps.pop(0)]
    named = unit.graphs.get(steps[0]) if unit else None
    if unit is None or (named and not named.top):
        return None  # reported where the import or the graph is written
    meanings = [graph.labels.get(address)]
    if named:
        meanings.append(named.labels.get(".".join(steps[1:])) if steps[1:] else named.top[0])
    match list(dict.fromkeys(filter(None, meanings))):
        case [only]:
            return only
        case []:
            hint = did_you_mean(address, [*graph.labels, *addresses(graph.unit)])
            if "${" in address:
                hint = "addresses are literal; choose between them with `switch`"
            message = f"there is no graph or label `{address}`"
        case _:
            message, hint = f"`{address}` is both a graph and a label here", "rename one of them"
    found.append(Diagnostic("unknown-address", message, span, hint))
    return None


def addresses(unit: Unit) -> Iterator[str]:
    """The full addresses in a unit and in those that it imports directly."""
    owners = {"": unit} | {f"{prefix}.": u for prefix, u in unit.imports.items() if u}
    for prefix, owner in owners.items():
        for name, graph in owner.graphs.items():
            yield prefix + name
            yield from (f"{prefix}{name}.{label}" for label in graph.labels)
