"""Rows that a JSON file holds inside one object, as an API's answer or pandas has them."""

import json
from typing import Any

import orjson

from scraper.formats.format import Unusable
from scraper.values.conversions import well_formed
from scraper.values.types import JSON, Atom, Record, non_null


def rows_inside(text: str, document: dict[str, Any], shape: Record) -> list[str] | None:
    """The JSON of each row, or None if the object may itself be the row."""
    if _rows(document, shape) is None:
        return None
    # A fragment is written out as it came, so each number keeps its digits.
    keep = orjson.Fragment
    exact = json.loads(well_formed(text), parse_int=keep, parse_float=keep, parse_constant=keep)
    try:
        return [orjson.dumps(row).decode() for row in _rows(exact, shape) or ()]
    except TypeError as error:
        raise Unusable(f"a row cannot be read: {error}") from None


def _rows(document: dict[str, Any], shape: Record) -> list[Any] | None:
    def is_row(value: Any) -> bool:
        return isinstance(value, dict) and not shape.fields.keys().isdisjoint(value)

    if is_row(document):
        return _from_columns({n: document[n] for n in shape.fields if n in document}, shape)
    names, data = document.get("columns", []), document.get("data", [])
    if _all(list, data) and _all(str, names) and {len(row) for row in data} == {len(names)}:
        return [dict(zip(names, row, strict=True)) for row in data]
    tables = [v for v in document.values() if isinstance(v, list) and any(map(is_row, v))]
    if len(tables) == 1:
        return tables[0]
    return list(document.values()) if document and all(map(is_row, document.values())) else None


def _from_columns(columns: dict[str, Any], shape: Record) -> list[Any] | None:
    """`{"a": {"0": 1, "1": 2}}` or `{"a": [1, 2]}`, where the shape wants one value for `a`."""
    wanted = [non_null(shape.fields[name]) for name in columns]
    if JSON in wanted or not _all(Atom, wanted):
        return None
    cells = list(columns.values())
    if _all(dict, cells) and all(each.keys() == cells[0].keys() for each in cells):
        return [{name: each[key] for name, each in columns.items()} for key in cells[0]]
    if _all(list, cells) and len(set(map(len, cells))) == 1:
        return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    return None


def _all(kind: type, values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)
