"""What the states of windows and pairs have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from scraper.typing.plans import Intake
from scraper.values.canonical import canonical
from scraper.values.clock import EPOCH
from scraper.values.types import SCALARS, non_null

NEVER_DUE = float("inf")
_MILLISECOND = timedelta(milliseconds=1)

Result = dict[str, Any]
# The numbers that name a part of a state, and then its data, or None if it is gone.
Record = Sequence[Any]


def to_millis(time: datetime) -> int:
    return (time - EPOCH) // _MILLISECOND


@lru_cache(maxsize=16)  # The windows of all keys have the same bounds.
def from_millis(millis: int) -> datetime:
    return EPOCH + millis * _MILLISECOND


def hasher(*intakes: Intake) -> Callable[[Any], Any] | None:
    """What makes a key hashable, if it is not as it comes."""
    parts = [non_null(part) for intake in intakes for part in intake.key.parts]
    return None if all(part in SCALARS for part in parts) else lambda key: canonical(list(key))


class State(ABC):
    """Times are in milliseconds. `clock` is the time before which no more events are expected."""

    # The clock matters only in steps of `step`, and trails the events by `late`.
    step = 1
    late = 0

    def __init__(self) -> None:
        self.clock = -NEVER_DUE
        self.next_due = NEVER_DUE
        self.results: list[Result] = []
        self.has_closed = False

    @property
    @abstractmethod
    def is_empty(self) -> bool: ...

    @abstractmethod
    def add(self, event: Any, time: int, side: int) -> None:
        """Take what an `Intake` has read, wholly or not at all. Only a pair has a side 1."""

    @abstractmethod
    def advance(self, clock: float) -> None:
        """Close all that ends by then."""

    @abstractmethod
    def flush(self) -> None:
        """Close everything: the input has ended."""

    @abstractmethod
    def give_up(self, side: int) -> None:
        """Let go of a side's events, because a new run will send them again."""

    @abstractmethod
    def take_changes(self) -> Iterable[Record]:
        """The records that follow on those that were last taken."""

    @abstractmethod
    def take_all(self) -> Iterable[Record]:
        """Records that replace all that were taken."""

    @abstractmethod
    def restore(self, records: Iterable[Record]) -> None: ...
