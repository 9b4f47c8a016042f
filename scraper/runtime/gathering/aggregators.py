"""Aggregators as monoids: a partial result takes one more event, or merges with a later one."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from scraper.typing.aggregates import Aggregator
from scraper.values.limits import check_float, check_int
from scraper.values.sizes import list_of
from scraper.values.types import FLOAT


class Monoid(NamedTuple):
    """The partial result of no events is `empty`. Only `add` may change one in place."""

    empty: Any
    add: Callable[[Any, Any, int], Any]  # the partial result, a value, and its event's time
    merge: Callable[[Any, Any], Any]
    finish: Callable[[Any], Any]


def monoid(aggregator: Aggregator) -> Monoid:
    match aggregator.name:
        case "sum":
            finish: Any = (
                (lambda n: check_float(float(n))) if aggregator.result is FLOAT else check_int
            )
            return Monoid(0, lambda n, value, _: n + (value or 0), lambda a, b: a + b, finish)
        case "avg":
            return _lifted(lambda value, _: (value, 1), _add_pairs, _mean)
        case "min" | "max":
            return _lifted(lambda value, _: value, min if aggregator.name == "min" else max, _same)
        case "first":
            return _lifted(_timed, lambda a, b: b if b[0] < a[0] else a, itemgetter(1), nulls=True)
        case "last":
            return _lifted(_timed, lambda a, b: a if b[0] < a[0] else b, itemgetter(1), nulls=True)
        case "list":
            return LIST
    size = aggregator.size
    return Monoid(None, partial(_add_ranked, size), partial(_merge_ranked, size), _ranked_values)


def _lifted(
    lift: Callable[[Any, int], Any],
    combine: Callable[[Any, Any], Any],
    finish: Callable[[Any], Any],
    nulls: bool = False,
) -> Monoid:
    def merge(a: Any, b: Any) -> Any:
        return b if a is None else a if b is None else combine(a, b)

    def add(so_far: Any, value: Any, time: int) -> Any:
        return so_far if value is None and not nulls else merge(so_far, lift(value, time))

    return Monoid(None, add, merge, lambda so_far: None if so_far is None else finish(so_far))


def _same(value: Any) -> Any:
    return value


def _timed(value: Any, time: int) -> tuple[int, Any]:
    return time, value


def _add_pairs(a: Any, b: Any) -> tuple[float, int]:
    return a[0] + b[0], a[1] + b[1]


def _mean(total: Any) -> float:
    return check_float(total[0] / total[1])


def _append(items: list[Any] | None, value: Any, time: int) -> list[Any]:
    items = items or []
    items.append((time, value))
    return items


def _flatten(rope: Any) -> list[Any]:
    """Merged lists are a tree of tuples, so that merging copies nothing."""
    items: list[Any] = []
    ahead = [rope]
    while ahead:
        if isinstance(part := ahead.pop(), tuple):
            ahead += reversed(part)
        elif part:
            items += part
    return list_of(value for _, value in sorted(items, key=itemgetter(0)))


class _Descending(NamedTuple):
    rank: Any
    time: int

    def __lt__(self, other: Any) -> bool:
        return bool(self.rank > other.rank or (self.rank == other.rank and self.time < other.time))


def _order(entry: Any) -> _Descending:
    return _Descending(entry[0], entry[1])


def _add_ranked(size: int, best: list[Any] | None, given: Any, time: int) -> list[Any] | None:
    value, rank = given
    if rank is None or (best and len(best) == size and rank < best[-1][0]):
        return best
    best = best or []
    insort(best, (rank, time, value), key=_order)
    del best[size:]
    return best


def _merge_ranked(size: int, a: list[Any] | None, b: list[Any] | None) -> list[Any]:
    return sorted([*(a or ()), *(b or ())], key=_order)[:size]


def _ranked_values(best: list[Any] | None) -> list[Any]:
    return [value for _, _, value in best or ()]


LIST = Monoid(None, _append, lambda a, b: (a, b), _flatten)
EARLIEST = _lifted(lambda _, time: time, min, _same, nulls=True)
LATEST = _lifted(lambda _, time: time, max, _same, nulls=True)
