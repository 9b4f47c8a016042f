"""Types and values as JSON, for the journal.

A value's type says how it is stored, so nothing in the data needs a tag, and data that is JSON
already is not walked at all.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from scraper.values import types
from scraper.values.page import Page
from scraper.values.pruning import PageWithoutBody
from scraper.values.secrets import Derived, Secret, Variable
from scraper.values.types import PAGE, SECRET, TIME, Atom, ListOf, MapOf, Nullable, Record, Type

Coder = Callable[[Any], Any]

_CONTAINERS: dict[str, Callable[[Type], Type]] = {
    "list": ListOf,
    "map": MapOf,
    "nullable": Nullable,
}
_ATOMS = {atom.name: atom for atom in vars(types).values() if isinstance(atom, Atom)}


def type_to_data(type_: Type) -> Any:
    if isinstance(type_, Record):
        return {name: type_to_data(field) for name, field in type_.fields.items()}
    for name, container in _CONTAINERS.items():
        if type(type_) is container:
            return [name, *map(type_to_data, type_.parts)]
    return str(type_)


def type_from_data(data: Any) -> Type:
    if isinstance(data, dict):
        return Record({name: type_from_data(field) for name, field in data.items()})
    if isinstance(data, list):
        return _CONTAINERS[data[0]](type_from_data(data[1]))
    return _ATOMS[data]


def encoder(type_: Type) -> Coder:
    """Prepares a value for orjson. Times are left alone, since orjson writes them faster."""
    return _coder(type_, {PAGE: _page_to_data, SECRET: _secret_to_data})


def decoder(type_: Type) -> Coder:
    atoms: dict[Type, Coder] = {
        TIME: datetime.fromisoformat,
        PAGE: _page_from_data,
        SECRET: _secret_from_data,
    }
    return _coder(type_, atoms)


def _coder(type_: Type, atoms: Mapping[Type, Coder]) -> Coder:
    if not type_.holds(*atoms):
        return lambda value: value
    if isinstance(type_, Record):
        fields = {name: _coder(field, atoms) for name, field in type_.fields.items()}
        return lambda record: {name: fields[name](value) for name, value in record.items()}
    if isinstance(type_, Atom):
        return atoms[type_]
    (inner,) = (_coder(part, atoms) for part in type_.parts)
    if isinstance(type_, ListOf):
        return lambda items: [inner(item) for item in items]
    if isinstance(type_, MapOf):
        return lambda items: {key: inner(item) for key, item in items.items()}
    return lambda value: None if value is None else inner(value)


def _page_to_data(page: Page) -> list[Any]:
    body = None if isinstance(page, PageWithoutBody) else page.body.decode("latin-1")
    data = [page.url, page.status, dict(page.headers), body, page.public]
    if isinstance(page, PageWithoutBody) and page.has_lost_captured:
        return [*data, None]
    return [*data, *map(_page_to_data, page.captured)]


def _page_from_data(data: list[Any]) -> Page:
    url, status, headers, body, public, *captured = data
    page: Page
    if body is None:
        page = PageWithoutBody(url, status, headers, b"", public)
        page.has_lost_captured = captured == [None]
    else:
        page = Page(url, status, headers, body.encode("latin-1"), public)
    if any(captured):
        page.captured = list(map(_page_from_data, captured))
    return page


def _secret_to_data(secret: Secret) -> list[Any]:
    return [p if isinstance(p, str) else _part_to_data(p) for p in secret.parts]


def _part_to_data(part: Variable | Derived) -> list[Any]:
    arguments = part.arguments if isinstance(part, Derived) else ()
    return [part.name, part.percent_encodings, *map(_secret_to_data, arguments)]


def _secret_from_data(data: list[Any]) -> Secret:
    return Secret(tuple(part if isinstance(part, str) else _part_from_data(*part) for part in data))


def _part_from_data(name: str, encodings: int, *arguments: list[Any]) -> Variable | Derived:
    if arguments:
        return Derived(name, encodings, tuple(map(_secret_from_data, arguments)))
    return Variable(name, encodings)
