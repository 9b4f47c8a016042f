"""Storing the keys of a flow's map, by their types."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

from scraper.runtime.durability.shared_values import (
    FieldsCoder,
    References,
    ValueCoder,
    id_of,
    value_coder,
)
from scraper.runtime.facts import LastingMark
from scraper.typing.bindings import SOURCE
from scraper.typing.places import Place
from scraper.typing.plans import Map
from scraper.values.pruning import Path, dropped_finder
from scraper.values.stored import type_from_data, type_to_data
from scraper.values.types import ListOf, Type, fits


class Misfit(Exception):
    """Why stored flows cannot go on in the spec as it is now."""


class MapCoder:
    """Stores some keys of a map. Unchanged args are left out, since the run has them."""

    def __init__(self, types: dict[str, Type], args: list[str]) -> None:
        self.types, self.args = types, args
        coders = {
            key: _source_coder(type_) if key == SOURCE else value_coder(type_)
            for key, type_ in types.items()
            if key not in args
        }
        self._encoder = self._decoder = FieldsCoder(coders)
        self._from_args = args
        finders = ((key, dropped_finder(types[key], (key,))) for key in coders if key != SOURCE)
        self._finders = [(key, find) for key, find in finders if find]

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

    def encode(self, values: Map, references: References | None = None) -> Any:
        """Without `references`, large values are not shared but part of the data."""
        return self._encoder.encode(values, references)

    def decode(self, data: Any, args: Map, references: References | None = None) -> Map:
        given = {key: args[key] for key in self._from_args if key in args}
        return given | self._decoder.decode(data, references)

    def dropped_from(self, values: Map) -> list[Path]:
        """The fields that pruning has taken out of the stored keys, now or earlier."""
        return [path for key, find in self._finders for path in find(values.get(key))]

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
        self._decoder = FieldsCoder(
            {
                key: coder
                for key, coder in self._decoder.coders.items()
                if key in usable and (key in pinned or not wanted[key].is_arg)
            }
        )


def refuse_reading(dropped: Path, place: Place) -> None:
    """Raise `Misfit` if a flow from the place may read a dropped field, or what holds it."""
    for path in sorted(place.live_paths):
        if path[: len(dropped)] == dropped[: len(path)]:
            read, lost = ".".join(path), ".".join(dropped)
            what = "which" if read == lost else f"and `{lost}` is what"
            raise Misfit(f"the spec now reads `{read}` there, {what} they did not keep")


def _source_coder(element: Type) -> ValueCoder:
    listed = value_coder(ListOf(element))
    return ValueCoder(
        lambda opened: _encode_source(opened, listed.encode),
        lambda data: _decode_source(data, listed.decode),
        id_of([SOURCE, type_to_data(element)]),
    )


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
