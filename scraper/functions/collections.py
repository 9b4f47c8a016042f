"""Functions on lists, maps and records."""

from collections.abc import Hashable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, Generic, TypedDict, TypeVar

from scraper.api import STR, Failure, Json, ListOf, Record, Type, function
from scraper.functions.generics import Item, Scalar, T, U
from scraper.lang.diagnostics import did_you_mean
from scraper.typing.signatures import Argument, Mismatch
from scraper.values.conversions import describe
from scraper.values.limits import MAX_ITEMS, check_items
from scraper.values.sizes import list_of
from scraper.values.types import NEVER, SCALARS

# With plain `Json` the checker would let through all that fits it, such as a number or a `str?`.
Measured = TypeVar("Measured", Json, str)


class Pair(TypedDict, Generic[T, U]):
    first: T
    second: U


class Entry(TypedDict, Generic[T]):
    key: str
    value: T


@function(name="len", example="len('café') == 4")
def len_of_text(text: str) -> int:
    """The number of characters in a text."""
    return len(text)


@function(name="len", example="len([4, 5]) == 2")
def len_of_list(items: list[Item]) -> int:
    """The number of items in a list."""
    return len(items)


@function(name="len", example="len({a: 1}) == 1")
def len_of_map(map: dict[str, T]) -> int:
    """The number of keys in a map."""
    return len(map)


@function(name="len", example="len(from_json('[4, 5]')) == 2", fails={"convert"})
def len_of_json(value: Measured) -> int:
    """The length of JSON that is a list, an object or a text."""
    if not isinstance(value, str | list | dict):
        cause = "expected a list, an object or a text"
        raise Failure("convert", f"{cause}, got {describe(value)}", cause=cause)
    return len(value)


@function(example="first([4, 5]) == 4")
def first(items: list[Item]) -> Item | None:
    """The first item, or null if there is none."""
    return items[0] if items else None


@function(example="last([4, 5]) == 5")
def last(items: list[Item]) -> Item | None:
    """The last item, or null if there is none."""
    return items[-1] if items else None


@function(example="sort([3, 1, 2]) == [1, 2, 3]")
def sort(items: list[Scalar]) -> list[Scalar]:
    """The items from least to greatest. Text goes by code point, so `Z` comes before `a`."""
    return sorted(items)


def _sorted_records(arguments: Sequence[Argument]) -> Type:
    records, name = arguments[0].type, arguments[1].text
    record = records.item if isinstance(records, ListOf) else NEVER
    if record is NEVER:
        return records
    if not isinstance(record, Record) or name is None:
        raise Mismatch(
            "`sort_by` takes records and a field's name in quotes, or else a list of keys, "
            "as in `sort_by(items, [len(x) for x in items])`"
        )
    if name not in record.fields:
        hint = did_you_mean(name, record.fields) or f"they are {record}"
        raise Mismatch(f"the records have no field `{name}`; {hint}")
    if record.fields[name] not in (*SCALARS, NEVER):
        raise Mismatch(
            f"cannot sort by `{name}`, which is {record.fields[name]}; "
            "give a list of keys that are scalars and never null"
        )
    return records


@function(
    name="sort_by",
    example="sort_by([{price: 9}, {price: 5}], 'price') == [{price: 5}, {price: 9}]",
    result=_sorted_records,
)
def sort_by_field(records: list[T], field: str) -> list[T]:
    """The records in the order of one field; equal ones keep their order."""
    key: Any = itemgetter(field)
    return sorted(records, key=key)


@function(name="sort_by", example="sort_by(['a', 'b'], [2, 1]) == ['b', 'a']", fails={"index"})
def sort_by_keys(items: list[Item], keys: list[Scalar]) -> list[Item]:
    """The items in the order of their keys, one key for each; equal ones keep their order."""
    if len(items) != len(keys):
        cause = "`sort_by` needs one key for each item"
        raise Failure("index", f"{cause}, and got {len(keys)} for {len(items)}", cause=cause)
    return [items[index] for index in sorted(range(len(keys)), key=keys.__getitem__)]


@function(example="reverse([1, 2, 3]) == [3, 2, 1]")
def reverse(items: list[Item]) -> list[Item]:
    """The items from last to first."""
    return items[::-1]


@function(example="unique([2, 1, 2]) == [2, 1]")
def unique(items: list[T]) -> list[T]:
    """The items in their order, without those equal to an earlier one."""
    key_of = _EqualityKeys()
    firsts: dict[Hashable, T] = {}
    for item in items:
        firsts.setdefault(key_of(item), item)
    return list(firsts.values())


class _EqualityKeys:
    """Gives equal values equal keys, looking only once into a part that several of them share."""

    def __init__(self) -> None:
        self._by_id: dict[int, object] = {}
        self._by_content: dict[Hashable, object] = {}

    def __call__(self, value: Any) -> Hashable:
        if isinstance(value, bool):
            return (value,)  # Python has True == 1.
        if not isinstance(value, list | dict):
            scalar: Hashable = value
            return scalar
        if id(value) not in self._by_id:
            content = (
                tuple(map(self, value))
                if isinstance(value, list)
                else frozenset(zip(value, map(self, value.values()), strict=True))
            )
            self._by_id[id(value)] = self._by_content.setdefault(content, object())
        return self._by_id[id(value)]


@function(example="flatten([[1, 2], [3]]) == [1, 2, 3]", fails={"overrun"})
def flatten(lists: list[list[Item]]) -> list[Item]:
    """The items of several lists as one list."""
    check_items(sum(map(len, lists)))
    return list(chain.from_iterable(lists))


@function(example="zip(['a'], [1]) == [{first: 'a', second: 1}]", fails={"index", "overrun"})
def zip_(firsts: list[T], seconds: list[U]) -> list[Pair[T, U]]:
    """The items of two lists in pairs. The lists must be equally long."""
    # An item that one list lacks would pair every later one with the wrong partner.
    if len(firsts) != len(seconds):
        message = f"`zip` is given lists of {len(firsts)} and {len(seconds)} items"
        raise Failure("index", message, cause="`zip` is given lists of different lengths")
    return list_of({"first": a, "second": b} for a, b in zip(firsts, seconds, strict=True))


def _lazy_range(start: int, stop: int, step: int = 1) -> range:
    if step == 0:
        raise Failure("arithmetic", "the step of a `range` cannot be 0")
    return range(start, stop, step)


@function(name="range", example="range(3) == [0, 1, 2]", fails={"overrun"}, lazy=range)
def range_from_zero(stop: int) -> list[int]:
    """The whole numbers from 0 up to, but not including, `stop`."""
    return range_(0, stop)


@function(example="range(1, 7, 2) == [1, 3, 5]", fails={"arithmetic", "overrun"}, lazy=_lazy_range)
def range_(start: int, stop: int, step: int = 1) -> list[int]:
    """The whole numbers from `start` up to, but not including, `stop`."""
    numbers = _lazy_range(start, stop, step)
    check_items(len(numbers[: MAX_ITEMS + 1]))  # `len` overflows on the longest ranges.
    return list(numbers)


@function(example="any([false, true])")
def any_(conditions: list[bool]) -> bool:
    """Whether at least one item is true."""
    return any(conditions)


@function(example="all([x > 0 for x in [1, 2]])")
def all_(conditions: list[bool]) -> bool:
    """Whether no item is false."""
    return all(conditions)


@function(example="keys({a: 1, b: 2}) == ['a', 'b']")
def keys(map: dict[str, T]) -> list[str]:
    """The keys of a map."""
    return list(map)


def _field_names(arguments: Sequence[Argument]) -> Type:
    given = arguments[0].type
    if given is not NEVER and not isinstance(given, Record):
        raise Mismatch(f"`keys` takes a map or a record, and this is {given}")
    return ListOf(STR)


@function(name="keys", example="keys({a: 1, b: 'x'}) == ['a', 'b']", result=_field_names)
def keys_of_record(record: T) -> list[str]:
    """The names of a record's fields."""
    assert isinstance(record, dict)
    return list(record)


@function(example="values({a: 1, b: 2}) == [1, 2]")
def values(map: dict[str, T]) -> list[T]:
    """The values of a map, or of a record whose fields share a type."""
    return list(map.values())


@function(example="entries({a: 1}) == [{key: 'a', value: 1}]")
def entries(map: dict[str, T]) -> list[Entry[T]]:
    """Each key with its value, from a map or from a record whose fields share a type."""
    return [{"key": key, "value": value} for key, value in map.items()]
