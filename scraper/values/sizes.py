"""The size of a value once it is written out.

Values share their parts, so a few steps can build one that is small in memory and endless on disk.
Each operation that can repeat a part checks its result here. Code that later walks a value, to
compare, store or print it, can then rely on `MAX_SIZE`.
"""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from scraper.values.failures import Failure
from scraper.values.limits import MAX_ITEMS, MAX_TEXT, check_items
from scraper.values.page import Page
from scraper.values.secrets import Derived, Secret

# A character counts 1, and each value this much besides.
PART = 16
MAX_SIZE = MAX_TEXT
# A larger value is stored once for all flows, and dropped from a record if none will read it.
LARGE = 1_000

T = TypeVar("T")

# The sizes of the lists joined last, so that a loop that appends need not measure its list again.
_last_joined: deque[tuple[list[Any], int]] = deque(maxlen=4)


def check_size(size: int) -> int:
    if size > MAX_SIZE:
        raise _too_large()
    return size


def _too_large() -> Failure:
    message = f"written out, the value would take more than {MAX_SIZE // 1_000_000} MB"
    return Failure("overrun", message)


def size_of(value: Any) -> int:
    """Raises `overrun` as soon as the size is known to be past the limit."""
    if isinstance(value, str):
        return PART + len(value)
    if isinstance(value, dict):
        return _size_of_parts(value.values(), PART * len(value) + sum(map(len, value)))
    if isinstance(value, list):
        for joined, size in tuple(_last_joined):
            if joined is value:
                return size
        return _size_of_parts(value, PART * len(value))
    if isinstance(value, Page):
        return PART + value.size
    if type(value) is Derived:
        return _size_of_parts(value.arguments, PART)
    return _size_of_parts(value.parts, PART * len(value.parts)) if type(value) is Secret else PART


def _size_of_parts(parts: Iterable[Any], size: int) -> int:
    for part in parts:
        kind = type(part)
        if kind is str:
            size += len(part)
        elif kind is not int and kind is not float:
            size = check_size(size + size_of(part) - PART)
    return check_size(size + PART)


def is_larger(value: Any, limit: int) -> bool:
    """Like `size_of(value) > limit`, in a time that depends on the limit and not on the value."""
    return _room_after(value, limit) < 0


def _room_after(value: Any, room: int) -> int:
    room -= PART
    if isinstance(value, str):
        return room - len(value)
    if isinstance(value, dict):
        for key, part in value.items():
            if (room := _room_after(part, room - len(key))) < 0:
                break
    elif isinstance(value, list):
        for part in value:
            if (room := _room_after(part, room)) < 0:
                break
    elif isinstance(value, Page):
        return _room_after(dict(value.headers), room - value.size)
    return room


def within_size(value: T) -> T:
    size_of(value)
    return value


def join_lists(left: list[T], right: list[T]) -> list[T]:
    check_items(len(left) + len(right))
    size = check_size(size_of(left) + size_of(right) - PART)
    joined = left + right
    if len(joined) > 100:
        _last_joined.append((joined, size))
    return joined


def list_of(items: Iterable[T]) -> list[T]:
    """A list that is measured as it grows, so that it never gets far past a limit."""
    listed, size = [], PART
    item: Any
    for item in islice(items, MAX_ITEMS + 1):
        kind = type(item)  # Most items are scalars, which are not worth a call.
        size += PART if kind is int else PART + len(item) if kind is str else size_of(item)
        if size > MAX_SIZE:
            raise _too_large()
        listed.append(item)
    check_items(len(listed))
    return listed


def map_of(entries: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Like `list_of`. An entry that a later one replaces still counts."""
    mapped, size = {}, PART
    for key, value in entries:
        size = check_size(size + len(key) + size_of(value))
        mapped[key] = value
    check_items(len(mapped))
    return mapped
