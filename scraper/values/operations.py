"""What compiled templates call: operators that differ from Python's, and text interpolation."""

import math
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from scraper.values.conversions import describe
from scraper.values.failures import Failure
from scraper.values.limits import check_float, check_int, check_text
from scraper.values.secrets import Derived, Secret, Variable
from scraper.values.sizes import within_size
from scraper.values.urls import REMOTE_FILE

MAX_EXPRESSION_SECONDS = 5

T = TypeVar("T")


def divide(operator: Callable[[Any, Any], T], left: float, right: float) -> T:
    if right == 0:
        raise Failure("arithmetic", f"{left} is divided by zero", cause="division by zero")
    return operator(left, right)


def int_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise Failure("arithmetic", "an int to a negative power is no int; use a float")
    # Past 64 only the parity matters: any base but 0, 1 and -1 has overflowed by then.
    return check_int(base ** min(exponent, 64 + exponent % 2))


def float_power(base: float, exponent: float) -> float:
    try:
        return check_float(math.pow(base, exponent))
    except (ValueError, OverflowError):
        message = f"{base} ** {exponent} is no finite number"
        raise Failure("arithmetic", message, cause="a power is no finite number") from None


def add_texts(left: str, right: str) -> str:
    check_text(len(left) + len(right))
    return left + right


def join_texts(*parts: str) -> str:
    check_text(sum(map(len, parts)))
    return "".join(parts)


def percent_encoded(text: str) -> str:
    return quote(text, safe="")


def join_secret(*parts: str | Secret) -> Secret:
    flat: list[str | Variable | Derived] = []
    for part in parts:
        flat.extend(part.parts if isinstance(part, Secret) else [part])
    return within_size(Secret(tuple(flat)))


def join_path(untrusted: Collection[int], *parts: str) -> str:
    """A path that the parts at the `untrusted` indexes cannot lead upwards, or to another root."""
    path = join_texts(*parts)
    skeleton = "".join("x" if index in untrusted else part for index, part in enumerate(parts))
    # Nor can they make it a remote path, or have a say in which bucket or server that is.
    remote = REMOTE_FILE.match(path)
    is_elsewhere = remote and not (
        remote[2] and "".join(parts[: min(untrusted)]).startswith(remote[0])
    )
    if _steps_out(path) > _steps_out(skeleton) or path == "-" or is_elsewhere:
        message = f"the path `{path}` leads out of its folder"
        raise Failure("io", message, cause="a path leads out of its folder")
    return path


def _steps_out(path: str) -> int:
    drive, rest = os.path.splitdrive(path)
    segments = re.split(r"[/\\]", rest)
    return bool(drive or not segments[0]) + segments.count("..")


def item_at(items: Sequence[T], index: int) -> T:
    try:
        return items[index]
    except IndexError:
        message = f"there is no index {index}: the length is {len(items)}"
        raise Failure("index", message, cause="an index is out of range") from None


def slice_of(items: Sequence[T], start: int | None, stop: int | None, step: int | None) -> Any:
    if step == 0:
        raise Failure("index", "a slice cannot have the step 0")
    return items[start:stop:step]


def json_at(value: Any, key: str | int) -> Any:
    if isinstance(value, dict):
        return value.get(key)
    if isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
        return value[key]
    return None


def json_items(value: Any, name: str) -> list[Any]:
    if not isinstance(value, list):
        cause = f"expected a list for {name}"
        raise Failure("convert", f"{cause}, got {describe(value)}", cause=cause)
    return value


def json_equal(a: Any, b: Any) -> bool:
    """Python's equality, except that `true` is not 1."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(json_equal, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(json_equal(value, b[key]) for key, value in a.items())
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def json_in(value: Any, items: list[Any]) -> bool:
    return any(json_equal(value, item) for item in items)


class TimeLimit:
    """The processor time left to one evaluation, which its comprehensions share.

    Nothing can interrupt an expression, so each has to end by itself.
    """

    def __init__(self, what: str = "an expression", seconds: float | None = None) -> None:
        self._what, self._seconds = what, seconds or MAX_EXPRESSION_SECONDS
        self._ends: float | None = None  # set at the first check, which most never reach
        self._next_check = time.monotonic() + 0.1

    def walk(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if time.monotonic() > self._next_check:
                self.check()
            yield item

    def check(self) -> None:
        # Processor time takes a system call to read, and the wall clock does not.
        if time.monotonic() > self._next_check:
            self._ends = self._ends or time.thread_time() + self._seconds
            if time.thread_time() > self._ends:
                raise Failure("overrun", f"{self._what} ran for {self._seconds} s")
            self._next_check = time.monotonic() + 0.1
