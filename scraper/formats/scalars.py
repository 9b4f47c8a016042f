"""Changing the scalars of some types wherever they occur inside a value."""

from collections.abc import Callable
from typing import Any

from scraper.values.types import ListOf, MapOf, Record, Type, non_null

Change = Callable[[Any], Any]


def scalar_mapper(
    type_: Type, wanted: tuple[Type, ...], change_for: Callable[[Type, str], Change], path: str = ""
) -> Change:
    """A function that copies a value, with each scalar of a wanted type changed.

    `change_for` gets the type of such a scalar and its path, as in `offers[*].price`. A part of
    the value that does not have the form of its type is left as it is.
    """
    inner = non_null(type_)
    if not inner.holds(*wanted):
        return lambda value: value
    if isinstance(inner, Record):
        fields = [
            (name, scalar_mapper(field, wanted, change_for, f"{path}.{name}"))
            for name, field in inner.fields.items()
            if field.holds(*wanted)
        ]

        def in_record(value: Any) -> Any:
            if isinstance(value, dict):
                value = value.copy()
                for name, change in fields:
                    if name in value:
                        value[name] = change(value[name])
            return value

        return in_record
    if isinstance(inner, ListOf | MapOf):
        change = scalar_mapper(inner.item, wanted, change_for, f"{path}[*]")

        def in_items(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: change(item) for key, item in value.items()}
            return list(map(change, value)) if isinstance(value, list) else value

        return in_items
    return change_for(type_, path.removeprefix("."))
