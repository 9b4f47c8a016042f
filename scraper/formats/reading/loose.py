"""Numbers and dates that JSON, Parquet or a line holds as a spreadsheet would show them."""

from collections.abc import Callable
from datetime import time
from typing import Any

from scraper.formats.reading.cells import Cells
from scraper.formats.reading.date_cells import from_milliseconds
from scraper.formats.reading.habits import Doubt, Spelling
from scraper.values.failures import Failure
from scraper.values.types import DATE, FLOAT, INT, TIME, ListOf, MapOf, Record, Shape, non_null

Normalizer = Callable[[Any], Any]


def normalizer(shape: Shape, spelling: Spelling, path: str = "") -> Normalizer:
    """It replaces such texts by their values, and leaves what does not fit to the converter."""
    inner = non_null(shape)
    if not inner.holds(INT, FLOAT, DATE, TIME):
        return lambda value: value
    if isinstance(inner, Record):
        fields = {
            name: normalizer(field, spelling, f"{path}.{name}")
            for name, field in inner.fields.items()
        }
        return lambda value: (
            {name: each(value[name]) for name, each in fields.items() if name in value}
            if isinstance(value, dict)
            else value
        )
    if isinstance(inner, ListOf | MapOf):
        item = normalizer(inner.item, spelling, f"{path}[*]")

        def items(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: item(each) for key, each in value.items()}
            return list(map(item, value)) if isinstance(value, list) else value

        return items
    return _scalar(shape, spelling, path.removeprefix("."))


def _scalar(shape: Shape, spelling: Spelling, path: str) -> Normalizer:
    read, inner = Cells(path, shape, spelling).read, non_null(shape)
    place = f"`{path}`: " if path else ""

    def scalar(value: Any) -> Any:
        if type(value) is int and inner in (DATE, TIME) and (instant := from_milliseconds(value)):
            # pandas gives a day without a time as its midnight in UTC.
            is_local = inner is DATE and spelling.zone and instant.time() != time()
            return instant.astimezone(spelling.zone) if is_local else instant
        try:
            return read(value) if isinstance(value, str) else value
        except Doubt as doubt:
            raise Failure(doubt.kind, place + doubt.message, cause=place + doubt.cause) from None
        except Failure:
            return value

    return scalar
