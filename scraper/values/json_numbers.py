"""Parsing JSON for a shape, so that a number that is wanted as `str` keeps its digits.

The fast parser gives floats, which forget how they were written: `1.10` is `1.1`. So a document
that has a float where its shape wants text is parsed a second time, by a slower parser.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

from scraper.values.conversions import int_or_digits, parse_json, well_formed
from scraper.values.types import JSON, STR, ListOf, MapOf, Record, Shape, non_null

ReadFloat = Callable[[str], float]


class WrittenFloat(float):
    text: str


class JsonParser:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self.loses_digits = _float_finder(shape)

    def __call__(self, text: str | bytes, select: Callable[[Any], Any] | None = None) -> Any:
        """The value of a JSON text, or the part of it that `select` picks for the shape."""
        value = parse_json(text)
        if select:
            value = select(value)
        if not self.loses_digits([value]):
            return value
        value = json.loads(well_formed(text), parse_int=_integer, parse_float=written_float)
        return _plain(select(value) if select else value, self._shape)

    def loaded(self, load: Callable[[ReadFloat], Any], select: Callable[[Any], Any] | None) -> Any:
        """The same for another notation, whose parser `load` is told how to read a float."""
        select = select or (lambda value: value)
        value = select(load(float))
        if not self.loses_digits([value]):
            return value
        return _plain(select(load(written_float)), self._shape)


@lru_cache(maxsize=256)
def json_parser(shape: Shape) -> JsonParser:
    return JsonParser(shape)


def _float_finder(shape: Shape) -> Callable[[list[Any]], bool]:
    """Whether some values have a float where the shape has `str`. It works a column at a time."""
    shape = non_null(shape)
    if not shape.holds(STR):
        return lambda values: False
    if isinstance(shape, Record):
        fields = [(name, _float_finder(f)) for name, f in shape.fields.items() if f.holds(STR)]

        def in_records(values: list[Any]) -> bool:
            records = _only(dict, values)
            return any(find(list(map(dict.get, records, repeat(name)))) for name, find in fields)

        return in_records
    if isinstance(shape, ListOf):
        find = _float_finder(shape.item)
        return lambda values: find(list(chain.from_iterable(_only(list, values))))
    if isinstance(shape, MapOf):
        find = _float_finder(shape.item)
        return lambda values: find([v for each in _only(dict, values) for v in each.values()])
    return lambda values: float in map(type, values)


def _only(kind: type, values: list[Any]) -> list[Any]:
    return [value for value in values if value.__class__ is kind]


def written_float(text: str) -> float:
    number = WrittenFloat(text)
    number.text = text
    return number


def _integer(digits: str) -> Any:
    return written_float(digits) if digits == "-0" else int_or_digits(digits)


def _plain(value: Any, shape: Shape) -> Any:
    """The value with each `WrittenFloat` as its text where the shape has `str`, else as a float."""
    shape = non_null(shape)
    if isinstance(value, WrittenFloat):
        return value.text if shape is STR else float(value)
    inner = shape.item if isinstance(shape, ListOf | MapOf) else JSON
    if isinstance(value, list):
        return [_plain(item, inner) for item in value]
    if isinstance(value, dict):
        fields = shape.fields if isinstance(shape, Record) else {}
        return {key: _plain(item, fields.get(key, inner)) for key, item in value.items()}
    return value
