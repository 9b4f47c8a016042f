"""Converts a batch of values to a shape column by column, so that the loops run in C."""

from collections.abc import Callable, Iterable
from datetime import date, tzinfo
from functools import cache
from itertools import repeat
from math import isfinite
from types import NoneType
from typing import Any

from scraper.values.conversions import converter
from scraper.values.types import (
    BOOL,
    DATE,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    STR,
    Nullable,
    Record,
    Shape,
)

ColumnConverter = Callable[[list[Any]], list[Any]]
ColumnCheck = Callable[[Shape, list[Any]], None]


def column_converter(
    shape: Shape, zone: tzinfo | None = None, check: ColumnCheck | None = None
) -> ColumnConverter:
    """Like `converter`, for a list of values. A failure does not say which value caused it.

    `check` may raise a failure for a column whose values are not all of its shape already.
    """
    convert: Callable[..., Any] = converter(shape, zone)
    fields = shape.fields if isinstance(shape, Record) else {}
    parts = {name: column_converter(field, zone, check) for name, field in fields.items()}
    records = record_maker(fields)

    def convert_all(values: list[Any]) -> list[Any]:
        kinds = set(map(type, values))
        if fields and kinds == {dict}:
            columns = (each(list(map(dict.get, values, repeat(n)))) for n, each in parts.items())
            return records(*columns)
        if _fit(values, kinds, shape):
            return values
        if check:
            check(shape, values)
        return list(map(convert, values))

    return convert_all


def _fit(values: list[Any], kinds: set[type], shape: Shape) -> bool:
    if isinstance(shape, Nullable):
        present = [each for each in values if each is not None] if NoneType in kinds else values
        return _fit(present, kinds - {NoneType}, shape.item)
    if shape is DATE:
        return kinds == {str} and _are_iso_days(values)
    if shape is INT:
        return kinds == {int} and min(values) >= INT_MIN and max(values) <= INT_MAX
    if shape is FLOAT:
        return kinds == {float} and isfinite(sum(values))
    return shape is JSON or (shape is STR and kinds == {str}) or (shape is BOOL and kinds == {bool})


def _are_iso_days(texts: list[str]) -> bool:
    distinct = list(set(texts))
    try:
        return list(map(date.isoformat, map(date.fromisoformat, distinct))) == distinct
    except ValueError:
        return False


def record_maker(names: Iterable[str]) -> Callable[..., list[Any]]:
    """A function from a column for each name to the records."""
    names = tuple(names)
    return _maker_factory(len(names))(*names)


@cache
def _maker_factory(count: int) -> Callable[..., Callable[..., list[Any]]]:
    """Generates code with a dict literal, which is three times as fast as `dict(zip(…))`."""
    keys, values = ("".join(f"{letter}{n}, " for n in range(count)) for letter in "kv")
    entries = ", ".join(f"k{n}: v{n}" for n in range(count))
    maker: Callable[..., Any] = eval(
        f"lambda {keys}: lambda *columns: [{{{entries}}} for ({values}) in zip(*columns)]"
    )
    return maker
