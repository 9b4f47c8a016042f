"""Aggregators as monoids: a partial result takes one more event, or merges with later ones."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from scraper.typing.plans import Aggregator
from scraper.values.durations import duration_of
from scraper.values.limits import check_float, check_int
from scraper.values.sizes import list_of
from scraper.values.types import DURATION, FLOAT, non_null

Merge = Callable[[Sequence[Any]], Any]


class Monoid(NamedTuple):
    """The partial result of no events is `empty`. Only `add` may change one in place."""

    empty: Any
    add: Callable[[Any, Any, int], Any]  # the partial result, a value, and its event's time
    merge: Merge  # of one or more partial results, the earliest first
    finish: Callable[[Any], Any] | None = None


def monoid(aggregator: Aggregator) -> Monoid:
    in_seconds = non_null(aggregator.result) is DURATION
    match aggregator.name:
        case "sum":
            finish: Any = (
                (lambda n: check_float(float(n))) if aggregator.result is FLOAT else check_int
            )
            return Monoid(
                0, lambda n, value, _: n + (value or 0), sum, duration_of if in_seconds else finish
            )
        case "avg":
            mean = _mean_duration if in_seconds else _mean
            return _lifted(lambda value, _: None if value is None else (value, 1), _sums, mean)
        case "min" | "max":
            return _extreme(min if aggregator.name == "min" else max)
        case "first":
            return _lifted(_timed, lambda parts: min(parts, key=_time), _untimed)
        case "last":
            return _lifted(_timed, lambda parts: max(reversed(parts), key=_time), _untimed)
        case "list":
            return LIST
    size = aggregator.size
    return Monoid(None, partial(_add_ranked, size), partial(_merge_ranked, size), _ranked_values)


def _lifted(
    lift: Callable[[Any, int], Any], combine: Merge, finish: Callable[[Any], Any] | None = None
) -> Monoid:
    """None is the partial result of no events, and what `lift` gives for one that is left out."""

    def merge(parts: Sequence[Any]) -> Any:
        if None in parts:
            parts = [part for part in parts if part is not None]
        return combine(parts) if parts else None

    def add(so_far: Any, value: Any, time: int) -> Any:
        new = lift(value, time)
        return new if so_far is None else merge((so_far, new))

    return Monoid(None, add, merge, finish)


def _extreme(choose: Callable[..., Any]) -> Monoid:
    def add(so_far: Any, value: Any, time: int) -> Any:
        return so_far if value is None else value if so_far is None else choose(so_far, value)

    return _lifted(lambda value, _: value, choose)._replace(add=add)


def _timed(value: Any, time: int) -> tuple[int, Any]:
    return time, value


_time = itemgetter(0)


def _untimed(timed: Any) -> Any:
    return timed and timed[1]


def _sums(parts: Sequence[Any]) -> tuple[float, int]:
    total = count = 0
    for part in parts:
        total, count = total + part[0], count + part[1]
    return total, count


def _mean(sums: Any) -> float | None:
    return sums and check_float(sums[0] / sums[1])


def _mean_duration(sums: Any) -> float | None:
    return sums and duration_of(sums[0] / sums[1])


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
    return list_of(value for _, value in sorted(items, key=_time))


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


def _merge_ranked(size: int, parts: Sequence[Any]) -> list[Any]:
    return sorted((entry for best in parts for entry in best or ()), key=_order)[:size]


def _ranked_values(best: list[Any] | None) -> list[Any]:
    return [value for _, _, value in best or ()]


LIST = Monoid(None, _append, tuple, _flatten)
EARLIEST = _lifted(lambda _, time: time, min)
LATEST = _lifted(lambda _, time: time, max)
