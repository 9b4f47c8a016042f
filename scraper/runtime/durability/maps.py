"""Storing the keys of a flow's map, by their types."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

from scraper.runtime.facts import LastingMark
from scraper.typing.bindings import SOURCE
from scraper.typing.places import Place
from scraper.typing.plans import Map
from scraper.values.stored import decoder, encoder, type_from_data, type_to_data
from scraper.values.types import ListOf, Type, fits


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


def pinned_args(places: list[Place]) -> set[str]:
    """The args that a lasting mark reads, such as the URL whose price has changed.

    They say what a flow is about, so a flow that is carried into a run with other args keeps them.
    """
    marks = (place for place in places if LastingMark in place.facts)
    return {key for place in marks for key in place.reads if place.before.keys[key].is_arg}
