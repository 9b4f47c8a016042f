"""What the states of windows and pairs have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from scraper.runtime.windows.packing import pack, pack_any, pack_in_entries
from scraper.runtime.windows.results import Results
from scraper.store.scratch import DiskQueue, ScratchSpace
from scraper.typing.plans import Intake
from scraper.values.canonical import canonical
from scraper.values.clock import EPOCH
from scraper.values.memory import Account
from scraper.values.types import SCALARS, non_null

NEVER_DUE = float("inf")
_MILLISECOND = timedelta(milliseconds=1)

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


def bytes_of(value: Any) -> int:
    """Roughly what a value takes in memory. Reading that off its JSON is quicker than a walk."""
    try:
        text = orjson.dumps(value)
    except TypeError:  # A number is past 64 bits, or the nesting is very deep.
        text = pack_any(value)
    return len(text) + 50 * text.count(b",") + 150 * text.count(b"{")


class Memory(NamedTuple):
    """Where a state counts its bytes, and where it puts those that do not fit."""

    account: Account
    scratch: ScratchSpace


class State(ABC):
    """A kind of state takes events, adds to `results`, and gives its changes as records.

    For its memory it only tells its `size` and can `_spill`: this class decides when.
    Times are in milliseconds. `clock` is the time before which no more events are expected.
    """

    # The clock matters only in steps of `step`, and trails the events by `late`.
    step = 1
    late = 0
    may_hold_infinity = False

    def __init__(self, memory: Memory) -> None:
        self.clock = -NEVER_DUE
        self.next_due = NEVER_DUE
        self.results = Results(memory.scratch)
        self.has_closed = False
        # The packed changes that were taken to make room, and that no checkpoint has stored yet.
        self.spilled_changes = DiskQueue(memory.scratch)
        self._account = memory.account
        self._counted = self._unspillable = 0

    def keep_to_budget(self) -> None:
        """Count the state's size, and spill if it is too much. Call it only between events."""
        # What had to stay in memory last time must not make every event spill again.
        if self._is_over_budget() and self._counted > 1.25 * self._unspillable:
            for entry in self.in_entries(self.take_changes()):
                self.spilled_changes.append(entry)
            self._spill()
            self._is_over_budget()
            self._unspillable = self._counted

    def in_entries(self, records: Iterable[Record]) -> Iterator[bytes]:
        return pack_in_entries(records, pack_any if self.may_hold_infinity else pack)

    def _is_over_budget(self) -> bool:
        """It also brings the account up to date."""
        if (size := self.size) == self._counted:
            return False
        self._account.add(size - self._counted)
        self._counted, self._unspillable = size, min(self._unspillable, size)
        return self._account.excess > 0

    @property
    @abstractmethod
    def size(self) -> int:
        """An estimate of its bytes in memory."""

    @abstractmethod
    def _spill(self) -> None:
        """Move to disk all that can go. Its changes have been taken."""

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
