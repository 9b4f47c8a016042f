"""What the journal knows about a place: how to find it again, and the types that flows have there.

Stored flows only name their schema. So after an edit, a million of them are checked against the new
spec by checking a handful of schemas.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from orjson import dumps, loads

from scraper.runtime.durability.maps import MapCoder, Misfit, pinned_args, refuse_reading
from scraper.runtime.durability.node_ids import NodeId, NodeIds, body_name
from scraper.store.interface import Checkpoint
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Fork
from scraper.typing.places import Frame, Place
from scraper.typing.plans import Source
from scraper.values.pruning import Path
from scraper.values.stored import type_from_data, type_to_data
from scraper.values.types import Record, Type, fits

# The fields that pruning has taken out of a flow. 0 stands for its map, and 1, 2, … for the maps
# from before its `try`s.
Dropped = tuple[tuple[int, Path], ...]


def dropped_from_data(data: list[Any]) -> Dropped:
    return tuple((number, tuple(path)) for number, path in data)


class Schema(NamedTuple):
    id: int
    place: Place
    values: MapCoder
    attempts: list[MapCoder]  # for the map from before each `try` around the place
    results: MapCoder  # for what a child gives a flow that waits there
    dropped: Dropped = ()


class Schemas:
    """Makes schemas for one program's places, and finds those places for stored schemas."""

    def __init__(
        self, places: list[Place], node_ids: NodeIds, args: Iterable[str], stored: dict[int, bytes]
    ) -> None:
        self._node_ids, self._args, self._stored = node_ids, args, stored
        self._pinned = pinned_args(places)
        self._listing = {p.node for p in places if isinstance(p.plan, Source) and p.plan.is_list}
        self._listing |= {p.node for p in places if isinstance(p.node.config, Gatherer)}
        self._places = {(place.frame, place.node, place.stage): place for place in places}
        self._ids = {data: id for id, data in stored.items()}
        self._by_id: dict[int, Schema] = {}
        self._by_place: dict[tuple[Place, bool, Dropped], Schema] = {}
        self._unstored: list[tuple[int, bytes]] = []

    def __getitem__(self, id: int) -> Schema:
        """One that was made by `at`, or has passed `fit`."""
        return self._by_id[id]

    def at(self, place: Place, whole: bool = False, dropped: Dropped = ()) -> Schema:
        """For flows that are stored at a place, with the keys that they need or a `whole` map."""
        if (schema := self._by_place.get((place, whole, dropped))) is None:
            values, *attempts = (
                MapCoder.at(each, whole, self._pinned)
                for each in (place, *self.tries_around(place))
            )
            schema = Schema(0, place, values, attempts, MapCoder(_result_types(place), []), dropped)
            if (data := dumps(self._to_data(schema))) not in self._ids:
                id = self._ids[data] = max(self._stored, default=0) + 1
                self._stored[id] = data
                self._unstored.append((id, data))
            schema = self._by_place[place, whole, dropped] = schema._replace(id=self._ids[data])
            self._by_id.setdefault(schema.id, schema)
        return schema

    def fit(self, id: int) -> None:
        """Raise `Misfit` unless the flows with a stored schema can go on in the spec as it is."""
        if id not in self._by_id:
            self._by_id[id] = self._from_data(id, loads(self._stored[id]))

    def node_id(self, id: int) -> NodeId:
        return NodeId(*loads(self._stored[id])["node"])

    def keep_only(self, ids: set[int]) -> None:
        """A new run drops the other stored schemas."""
        self._ids = {data: id for data, id in self._ids.items() if id in ids}

    def add_to(self, checkpoint: Checkpoint) -> None:
        checkpoint.schemas = self._take_unstored()

    def _take_unstored(self) -> Iterator[tuple[int, bytes]]:
        while self._unstored:
            yield self._unstored.pop()

    def tries_around(self, place: Place) -> list[Place]:
        """From the inside out, as far as they belong to the flow itself and not to its parent."""
        openers = []
        for frame in place.frames():
            if frame.role in ("branch", "element"):
                break
            if frame.role == "try":
                openers.append(self._places[frame.parent, frame.opener, "node"])
        return openers

    def _to_data(self, schema: Schema) -> dict[str, Any]:
        place, node_id = schema.place, self._node_ids.of
        return {
            "node": list(node_id(place.node)),
            "stage": place.stage,
            "frames": [[f.role, list(node_id(f.opener)), _body_of(f)] for f in place.frames()],
            "values": schema.values.to_data(),
            "attempts": [coder.to_data() for coder in schema.attempts],
            "results": type_to_data(Record(schema.results.types)),
            "dropped": schema.dropped,
        }

    def _from_data(self, id: int, data: dict[str, Any]) -> Schema:
        place = self._find(data)
        values = MapCoder.from_data(data["values"])
        values.fit_to(place, self._args, self._pinned, place.node in self._listing)
        attempts = [MapCoder.from_data(each) for each in data["attempts"]]
        openers = self.tries_around(place)
        for coder, opener in zip(attempts, openers, strict=True):
            coder.fit_to(opener, self._args, self._pinned)
        dropped = dropped_from_data(data.get("dropped", []))
        for number, path in dropped:
            refuse_reading(path, (place, *openers)[number])
        results = {key: type_from_data(each) for key, each in data["results"].items()}
        wanted = _result_types(place)
        if not fits(Record(results), Record(wanted)):
            raise Misfit(f"they have gathered {Record(results)}, not {Record(wanted)}")
        return Schema(id, place, values, attempts, MapCoder(results, []), dropped)

    def _find(self, data: dict[str, Any]) -> Place:
        node_ids, node_id, stage = self._node_ids, NodeId(*data["node"]), data["stage"]
        node = node_ids.same_spot(node_id) if stage == "node" else node_ids.same_node(node_id)
        path = [(role, node_ids.same_node(NodeId(*at)), body) for role, at, body in data["frames"]]
        is_at_fork = node and stage == "wait" and isinstance(node.config, Fork)
        if node and is_at_fork and node_ids.of(node).text != node_id.text:
            raise Misfit("that `fork` has other branches or another `join` now")
        for place in self._places.values():
            if (place.node, place.stage) == (node, stage) and path == [
                (frame.role, frame.opener, _body_of(frame)) for frame in place.frames()
            ]:
                return place
        raise Misfit("that place is not in the spec any more")


def _body_of(frame: Frame) -> str:
    return "" if frame.role == "rest" else body_name(frame.body)


def _result_types(place: Place) -> dict[str, Type]:
    """The types of what the children of a waiting flow give it: by key, or under "" for a list."""
    if place.stage != "wait" or not place.next:
        return {}
    (way,) = place.next.ways
    types = {key: way.bindings.keys[key].type for key in way.sets}
    if isinstance(place.node.config, Fork):
        return types
    collected = [item for type_ in types.values() for item in type_.parts]
    return {"": collected[0]} if collected else {}
