"""The types of the language, and how they relate.

At run time a value is a plain Python one, and is never mutated: `str`, `int`, `float`, `bool`,
`None`, an aware `datetime` in UTC, a `list`, a `dict` for maps and records, a `Page` or a `Secret`.
An `int` may stand wherever the type says `float`. A duration is its number of seconds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

INT_MIN, INT_MAX = -(2**63), 2**63 - 1


class Type:
    """A type, or a shape: a type that may also mention `url` and `date`."""

    @property
    def parts(self) -> Iterable[Type]:
        return ()

    def map_parts(self, change: Callable[[Type], Type]) -> Type:
        return self

    @property
    def type(self) -> Type:
        """The type of the values that this shape gives."""
        return STR if self in (URL, DATE) else self.map_parts(lambda part: part.type)

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.parts), default=0)

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.parts)

    def holds(self, *wanted: Type) -> bool:
        """Whether one of the wanted types occurs anywhere in this one."""
        return self in wanted or any(part.holds(*wanted) for part in self.parts)


Shape = Type


@dataclass(frozen=True, eq=False)
class Atom(Type):
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Container(Type):
    item: Type

    @property
    def parts(self) -> Iterable[Type]:
        return (self.item,)

    def map_parts(self, change: Callable[[Type], Type]) -> Type:
        return self.__class__(change(self.item))


class ListOf(Container):
    def __str__(self) -> str:
        return "[]" if self.item is NEVER else f"[{self.item}]"


class MapOf(Container):
    def __str__(self) -> str:
        return f"map[{self.item}]"


class Nullable(Container):
    """`T?`. Build it with `nullable`, which keeps it from nesting."""

    def map_parts(self, change: Callable[[Type], Type]) -> Type:
        return nullable(change(self.item))

    def __str__(self) -> str:
        return "null" if self.item is NEVER else f"{self.item}?"


@dataclass(frozen=True)
class Record(Type):
    """Named fields. Their order is that of an output's columns, and no part of equality."""

    fields: Mapping[str, Type]

    @property
    def parts(self) -> Iterable[Type]:
        return self.fields.values()

    def map_parts(self, change: Callable[[Type], Type]) -> Type:
        return Record({name: change(field) for name, field in self.fields.items()})

    def __hash__(self) -> int:
        return hash(frozenset(self.fields.items()))

    def __str__(self) -> str:
        return "{" + ", ".join(f"{name}: {field}" for name, field in self.fields.items()) + "}"


STR = Atom("str")
INT = Atom("int")
FLOAT = Atom("float")
BOOL = Atom("bool")
TIME = Atom("time")
DURATION = Atom("duration")
JSON = Atom("json")
PAGE = Atom("page")
SECRET = Atom("secret")
URL = Atom("url")
DATE = Atom("date")
# No value has this type, so it fits everywhere. It is the item of `[]`, and the type of an
# expression that has been reported already, which is what keeps one mistake from cascading.
NEVER = Atom("never")
NULL = Nullable(NEVER)

SCALARS = (STR, INT, FLOAT, BOOL, TIME, DURATION)
PAGE_FIELDS = Record(
    {
        "url": STR,
        "status": INT,
        "headers": MapOf(STR),
        "links": MapOf(STR),
        "text": STR,
        "captured": ListOf(PAGE),
    }
)


def nullable(type_: Type) -> Type:
    return type_ if type_ is JSON or isinstance(type_, Nullable) else Nullable(type_)


def non_null(type_: Type) -> Type:
    return type_.item if isinstance(type_, Nullable) else type_


def is_data(type_: Type) -> bool:
    """Whether values of this type can be written out: it holds no page and no secret."""
    return not type_.holds(PAGE, SECRET)


def join(a: Type, b: Type) -> Type | None:
    """The least type that holds the values of both, or None if they conflict."""
    if a is b or b is NEVER:
        return a
    if a is NEVER:
        return b
    if isinstance(a, Nullable) or isinstance(b, Nullable):
        inner = join(non_null(a), non_null(b))
        return inner and nullable(inner)
    if a in (INT, FLOAT) and b in (INT, FLOAT):
        return FLOAT
    if isinstance(a, Container) and isinstance(b, a.__class__):
        item = join(a.item, b.item)
        return item and a.__class__(item)
    if isinstance(a, Record) and isinstance(b, Record) and a.fields.keys() == b.fields.keys():
        fields = {}
        for name, field in a.fields.items():
            if (joined := join(field, b.fields[name])) is None:
                return None
            fields[name] = joined
        return Record(fields)
    return _join_empty_record(a, b) or _join_empty_record(b, a)


def _join_empty_record(empty: Type, other: Type) -> Type | None:
    # `{}` is how a spec writes an empty map.
    return other if empty == Record({}) and isinstance(other, MapOf) else None


def fits(given: Type, wanted: Type) -> bool:
    """Whether every value of `given` is, as it stands, a value of `wanted`."""
    if given is wanted or given is NEVER:
        return True
    if wanted is JSON:
        return not given.holds(PAGE, SECRET, TIME, DURATION)
    if isinstance(wanted, Nullable):
        return fits(non_null(given), wanted.item)
    if isinstance(wanted, MapOf) and isinstance(given, Record):
        return all(fits(field, wanted.item) for field in given.parts)
    if isinstance(wanted, Container) and isinstance(given, wanted.__class__):
        return fits(given.item, wanted.item)
    if isinstance(wanted, Record) and isinstance(given, Record):
        return given.fields.keys() == wanted.fields.keys() and all(
            fits(field, wanted.fields[name]) for name, field in given.fields.items()
        )
    return given is INT and wanted is FLOAT
