"""What the checker has inferred: the keys at each node, and the rows of each output."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from scraper.lang.tree import Mapping
from scraper.runtime.facts import Destination
from scraper.tools.graph import caption
from scraper.typing.checker import Program
from scraper.typing.event_forms import Gatherer
from scraper.typing.options import Schema
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.schema import DIALECT
from scraper.values import types
from scraper.values.types import Type

_ATOMS: dict[Type, Schema] = {
    types.STR: {"type": "string"},
    types.INT: {"type": "integer"},
    types.FLOAT: {"type": "number"},
    types.BOOL: {"type": "boolean"},
    types.TIME: {"type": "string", "format": "date-time"},
    types.DURATION: {"type": "number", "description": "seconds"},
    types.JSON: {},
    types.NEVER: {"not": {}},
    types.NULL: {"type": "null"},
}


@dataclass(frozen=True)
class NodeTypes:
    graph: str
    place: str
    kind: str
    text: str
    # The calls on the way here, innermost first, if the types differ from one caller to the next.
    called_from: list[str]
    keys: dict[str, str]
    sets: dict[str, str]


@dataclass(frozen=True)
class Output:
    path: str
    table: str | None
    format: str
    type: str
    schema: Schema


def node_types(program: Program) -> Iterator[NodeTypes]:
    """For each node that flows reach, in the order written: what it may read, and what it sets."""
    places: defaultdict[Node, list[Place]] = defaultdict(list)
    for place in program.places:
        if place.stage == "node":
            places[place.node].append(place)
    graphs = (graph for unit in program.unit.with_imports() for graph in unit.graphs.values())
    for node in (node for graph in graphs for node in graph.nodes):
        distinct = {frozenset(place.before.readable().items()): place for place in places[node]}
        for place in distinct.values():
            calls = [frame.opener.span for frame in place.frames() if not frame.body.is_inline]
            yield NodeTypes(
                node.graph.name,
                str(node.span),
                node.name,
                caption(node),
                list(map(str, calls)) if len(distinct) > 1 else [],
                _shown(place.before.readable()),
                _shown(dict(_set_at(place))),
            )


def _set_at(place: Place) -> Iterator[tuple[str, Type]]:
    for way in place.ways:
        if not (way.to.stage == "wait" and isinstance(place.node.config, Gatherer)):
            yield from ((key, b.type) for key, b in way.bindings.keys.items() if key in way.sets)
        if way.to.node is place.node and way.to.stage in ("wait", "join"):
            yield from _set_at(way.to)


def _shown(keys: dict[str, Type]) -> dict[str, str]:
    # The engine's own keys are those that no template can name.
    return {key: str(type_) for key, type_ in keys.items() if not key.startswith("(")}


def function_types(program: Program) -> list[str]:
    """The spec's own functions, once for each list of types that they are called with."""
    return [
        unit.prefix + signature
        for unit in program.unit.with_imports()
        for definition in unit.functions.values()
        for signature in definition.signatures()
    ]


def outputs(program: Program) -> list[Output]:
    found = {}
    for place in program.places:
        tree = place.node.tree
        for fact in place.facts_of(Destination):
            if isinstance(tree, Mapping):
                path, layout = str(tree.values[place.node.name].plain()), fact.layout
                schema = {"$schema": DIALECT, **json_schema(layout.row)}
                output = Output(path, layout.table, layout.format, str(layout.row), schema)
                found[path, layout.table, layout.row] = output
    return list(found.values())


def json_schema(type_: Type) -> dict[str, Any]:
    """The schema of a type's values, as JSON holds them."""
    match type_:
        case _ if type_ in _ATOMS:
            return _ATOMS[type_]
        case types.Nullable(item=item):
            present = json_schema(item)
            return {**present, "type": [present["type"], "null"]}
        case types.ListOf(item=item):
            return {"type": "array", "items": json_schema(item)}
        case types.MapOf(item=item):
            return {"type": "object", "additionalProperties": json_schema(item)}
    assert isinstance(type_, types.Record), "outputs hold no page and no secret"
    return {
        "type": "object",
        "properties": {name: json_schema(field) for name, field in type_.fields.items()},
        "required": list(type_.fields),
        "additionalProperties": False,
    }
