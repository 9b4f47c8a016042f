"""Plans: what the checker compiles at a place, for the engine to run there.

`places.Plan` lists them all. The two that refer to other places are defined beside it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Protocol

from scraper.lang import syntax
from scraper.values.types import Record, Type

Map = dict[str, Any]


class Expr(Protocol):
    """A compiled template. Call it with a flow's map."""

    type: Type
    term: syntax.Syntax
    is_fixed: bool  # has one value throughout a run
    is_static: bool  # needs nothing but the args, so its value is known before the run

    def __call__(self, values: Map, /) -> Any: ...


@dataclass(frozen=True)
class NodeStep:
    """The plan of a node that is no control form: the step that its `check` method returned."""

    step: Callable[[Any], Any]


@dataclass(frozen=True)
class Evaluation:
    """The plan of a place that computes one value: an event, a result, or an item to collect."""

    evaluate: Callable[[Map], Any]
    type: Type


@dataclass(frozen=True)
class BranchResult:
    """The plan at the end of a fork's branch: the keys under `join` that this branch sets."""

    keys: dict[str, Expr]


@dataclass
class Cursor:
    """How far a source has been read. It is stored together with the flows that it started."""

    taken: int = 0
    position: Any = None  # the source's own, as JSON: set it before yielding each element
    round: int | None = None
    number: int = 0  # identifies this pass over the source, if windows need its elements in order


@dataclass(frozen=True)
class Source:
    """Where a stream's elements come from.

    `open(flow)` runs once, in the arriving flow, and gives a value that the journal can store.
    `elements(flow, opened, cursor)` gives the elements from the cursor on, and may yield a `Wait`
    or a `BadElement` between them. It runs again after a resume.
    """

    element: Type
    open: Callable[[Any], Any]
    elements: Callable[[Any, Any, Cursor], Iterator[Any]]
    # Each element begins a round, and the next one waits until that round is over.
    rounds: bool = False
    # What `open` gives is the elements themselves. Otherwise it is JSON, and not a list.
    is_list: bool = False


@dataclass(frozen=True)
class Aggregator:
    """One call of an aggregate function in a window, such as `sum(item.amount)`."""

    name: str
    terms: list[syntax.Syntax]  # what each event gives it: a value, and for `top` then its rank
    inputs: list[Type]
    result: Type
    size: int = 0


@dataclass(frozen=True)
class Intake:
    """What a window or a pair takes from a flow. `read` gives the time, the key and the values."""

    read: Expr
    time: Type | None  # int if in milliseconds already, or None for the time of arrival
    key: Record
    aggregators: list[Aggregator]
    zone: tzinfo | None = None  # whose calendar a window of days follows, if not UTC's
