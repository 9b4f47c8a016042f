"""What the journal knows about a place: how to find it again, and the types that flows have there.

Stored flows only name their schema. So after an edit, a million of them are checked against the new
spec by checking a handful of schemas.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

from scraper.runtime.durability.node_ids import NodeId, NodeIds, body_name
from scraper.runtime.facts import LastingMark
from scraper.typing.bindings import SOURCE
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Fork, Source
from scraper.typing.places import Frame, Place
from scraper.typing.scope import Map
from scraper.values.stored import decoder, encoder, type_from_data, type_to_data
from scraper.values.types import ListOf, Record, Type, fits


class Misfit(Exception):
    """Why stored flows cannot go on in the spec as it is now."""


class MapCoder:
    """Stores some keys of a map. Unchanged args are left out, since the run has them."""

    def __init__(self, types: dict[str, Type], args: list[str]) -> None:
        self.types, self.args = types, args
        stored = {key: ListOf(t) if key == SOURCE else t for key, t in types.items()}
        self._encoders = [(key, encoder(t)) for key, t in stored.items() if key not in args]
        self._from_args = args
        self._decoders = {key: decoder(t) for key, t in stored.items() if key not in args}

    @classmethod
    def at(cls, place: Place, whole: bool = False, pinned: Container[str] = ()) -> MapCoder:
        keys = place.before.keys
        types = {
            key: type_
            for key, type_ in place.before.readable().items()
            if whole or key in place.live or keys[key].is_arg
        }
        args = (key for key in types if keys[key].is_arg)
        return cls(types, [key for key in args if key not in pinned or key not in place.live])

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> MapCoder:
        return cls({key: type_from_data(t) for key, t in data["types"].items()}, data["args"])

    def to_data(self) -> dict[str, Any]:
        return {"types": {key: type_to_data(t) for key, t in self.types.items()}, "args": self.args}

    def encode(self, values: Map) -> Map:
        return {
            key: _encode_source(values[key], encode) if key == SOURCE else encode(values[key])
            for key, encode in self._encoders
            if key in values
        }

    def decode(self, data: Map, args: Map) -> Map:
        return {key: args[key] for key in self._from_args if key in args} | {
            key: _decode_source(data[key], decode) if key == SOURCE else decode(data[key])
            for key, decode in self._decoders.items()
            if key in data
        }

    def fit_to(
        self, place: Place, args: Iterable[str], pinned: Container[str], holds_elements: bool = True
    ) -> None:
        """Keep only what the place can use, and make sure that this is all it needs."""
        wanted = place.before.keys
        usable = {
            key
            for key, type_ in self.types.items()
            if key in wanted
            and (fits(type_, wanted[key].type) or (key == SOURCE and not holds_elements))
            and (key in args or key not in self.args)
        }
        for key in sorted(place.live - usable):
            if wanted[key].is_arg:
                continue
            name = "the stream's elements" if key == SOURCE else f"`{key}`"
            if key not in self.types:
                raise Misfit(f"the spec now reads {name} there, which they did not keep")
            raise Misfit(f"they hold {name} as {self.types[key]}, not as {wanted[key].type}")
        self._from_args = [
            key for key in wanted if wanted[key].is_arg or key in usable & {*self.args}
        ]
        self._decoders = {
            key: decode
            for key, decode in self._decoders.items()
            if key in usable and (key in pinned or not wanted[key].is_arg)
        }


def _encode_source(opened: Any, encode_list: Any) -> list[Any]:
    if isinstance(opened, range):
        return ["range", opened.start, opened.stop, opened.step]
    return ["list", encode_list(opened)] if isinstance(opened, list) else ["json", opened]


def _decode_source(data: list[Any], decode_list: Any) -> Any:
    form, *content = data
    if form == "range":
        return range(*content)
    return decode_list(content[0]) if form == "list" else content[0]


class Schema:
    def __init__(
        self, place: Place, values: MapCoder, attempts: list[MapCoder], results: dict[str, Type]
    ) -> None:
        self.place, self.values, self.attempts, self.results = place, values, attempts, results
        self.result_values = MapCoder(results, [])


class Schemas:
    """Makes schemas for one program's places, and finds those places for stored schemas."""

    def __init__(self, places: list[Place], node_ids: NodeIds) -> None:
        self._node_ids = node_ids
        self._pinned = pinned_args(places)
        self._listing = {p.node for p in places if isinstance(p.plan, Source) and p.plan.is_list}
        self._listing |= {p.node for p in places if isinstance(p.node.config, Gatherer)}
        self._places = {(place.frame, place.node, place.stage): place for place in places}

    def new(self, place: Place, whole: bool) -> Schema:
        attempts = [MapCoder.at(opener, whole, self._pinned) for opener in self.tries_around(place)]
        return Schema(
            place, MapCoder.at(place, whole, self._pinned), attempts, _result_types(place)
        )

    def tries_around(self, place: Place) -> list[Place]:
        """From the inside out, as far as they belong to the flow itself and not to its parent."""
        openers = []
        for frame in place.frames():
            if frame.role in ("branch", "element"):
                break
            if frame.role == "try":
                openers.append(self._places[frame.parent, frame.opener, "node"])
        return openers

    def to_data(self, schema: Schema) -> dict[str, Any]:
        place, node_id = schema.place, self._node_ids.of
        return {
            "node": list(node_id(place.node)),
            "stage": place.stage,
            "frames": [[f.role, list(node_id(f.opener)), _body_of(f)] for f in place.frames()],
            "values": schema.values.to_data(),
            "attempts": [coder.to_data() for coder in schema.attempts],
            "results": type_to_data(Record(schema.results)),
        }

    def from_data(self, data: dict[str, Any], args: Iterable[str]) -> Schema:
        place = self._find(data)
        values = MapCoder.from_data(data["values"])
        values.fit_to(place, args, self._pinned, place.node in self._listing)
        attempts = [MapCoder.from_data(each) for each in data["attempts"]]
        for coder, opener in zip(attempts, self.tries_around(place), strict=True):
            coder.fit_to(opener, args, self._pinned)
        results = {key: type_from_data(each) for key, each in data["results"].items()}
        wanted = _result_types(place)
        if not fits(Record(results), Record(wanted)):
            raise Misfit(f"they have gathered {Record(results)}, not {Record(wanted)}")
        return Schema(place, values, attempts, results)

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


def pinned_args(places: list[Place]) -> set[str]:
    """The args that a lasting mark reads, such as the URL whose price has changed.

    They say what a flow is about, so a flow that is carried into a run with other args keeps them.
    """
    marks = (place for place in places if LastingMark in place.facts)
    return {key for place in marks for key in place.reads if place.before.keys[key].is_arg}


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
