"""Run-time type checks, for values that the static checker cannot see, such as a plugin's."""

from collections.abc import Callable
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

from scraper.values.conversions import MAX_JSON_DEPTH
from scraper.values.durations import MAX_SECONDS
from scraper.values.page import Page
from scraper.values.secrets import Secret
from scraper.values.types import (
    BOOL,
    DURATION,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NEVER,
    PAGE,
    SECRET,
    STR,
    TIME,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Type,
)


def conforms(value: Any, type_: Type) -> bool:
    """Whether a run-time value is a value of the type."""
    if isinstance(type_, Nullable):
        return value is None or conforms(value, type_.item)
    if isinstance(type_, ListOf):
        return isinstance(value, list) and all(conforms(item, type_.item) for item in value)
    if isinstance(type_, MapOf):
        return isinstance(value, dict) and all(
            isinstance(key, str) and conforms(item, type_.item) for key, item in value.items()
        )
    if isinstance(type_, Record):
        return (
            isinstance(value, dict)
            and value.keys() == type_.fields.keys()
            and all(conforms(value[name], field) for name, field in type_.fields.items())
        )
    return _IS_VALUE_OF[type_.type](value)


def _is_int(value: Any) -> bool:
    return type(value) is int and INT_MIN <= value <= INT_MAX


def _is_float(value: Any) -> bool:
    return (type(value) is float and isfinite(value)) or _is_int(value)


def _is_json(value: Any, depth: int = MAX_JSON_DEPTH) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value) and _is_json([*value.values()], depth)
    if isinstance(value, list):
        return depth > 0 and all(_is_json(item, depth - 1) for item in value)
    return value is None or isinstance(value, str | bool) or _is_float(value)


_IS_VALUE_OF: dict[Type, Callable[[Any], bool]] = {
    STR: lambda value: isinstance(value, str),
    INT: _is_int,
    FLOAT: _is_float,
    BOOL: lambda value: isinstance(value, bool),
    TIME: lambda value: isinstance(value, datetime) and value.utcoffset() == timedelta(0),
    DURATION: lambda value: _is_float(value) and abs(value) <= MAX_SECONDS,
    JSON: _is_json,
    PAGE: lambda value: isinstance(value, Page),
    SECRET: lambda value: isinstance(value, Secret | str),
    NEVER: lambda value: False,
}
