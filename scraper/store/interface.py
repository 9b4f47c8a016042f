"""All that the engine asks of storage. Everything in it is plain data: numbers, text and JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from scraper.values.failures import Refused

# The round of marks that outlast runs.
EVERY_ROUND = -1
# An event has a round of its own, inside its main one. The low bits of its number are that one's.
MAIN_ROUND_BITS = 26
MAIN_ROUND_MASK: int = 2**MAIN_ROUND_BITS - 1


def main_round(round: int) -> int:
    return round & MAIN_ROUND_MASK


class Damaged(Refused):
    def __init__(self, path: object, cause: object) -> None:
        super().__init__(
            f"the journal {path} is damaged ({cause}). Restore it from a "
            "backup, or begin again with `--fresh`, which keeps a copy of it and of the outputs"
        )


class FlowRow(NamedTuple):
    """A flow at its save point.

    It is a child if it has a `parent`, failed if it has a `failure`, else waiting if it has a
    `lane`, and else under way.
    """

    id: int
    place: int
    round: int
    lane: str | None
    parent: int | None
    data: bytes
    cursor: bytes | None = None
    undo: bytes | None = None
    failure: bytes | None = None


class Tally(NamedTuple):
    """How many flows there are at one place, in one round and state."""

    place: int
    round: int
    is_child: bool
    is_failed: bool
    flows: int


@dataclass
class Checkpoint:
    """One transaction. Its parts take effect in the order in which they stand here."""

    forget_run: bool = False  # all but `names` and the marks of EVERY_ROUND
    revive_failures: bool = False
    forgotten_rounds: list[int] = field(default_factory=list)  # main ones, with all they hold
    forgotten_events: list[int] = field(default_factory=list)  # rounds that hold only marks
    places: list[tuple[int, bytes]] = field(default_factory=list)
    names: list[tuple[int, bytes]] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)
    joined: list[int] = field(default_factory=list)  # flows whose results are no longer needed
    flows: list[Iterable[FlowRow]] = field(default_factory=list)
    cursors: list[tuple[bytes, int]] = field(default_factory=list)
    results: list[tuple[int, int, bytes]] = field(default_factory=list)
    # By round and name, the value of each key. None removes the key.
    marks: list[tuple[int, int, dict[str, bytes | None]]] = field(default_factory=list)
    outputs: Iterable[tuple[str, bytes, bytes]] = ()
    facts: dict[str, bytes] = field(default_factory=dict)


class Store(Protocol):
    """Reads see what is staged. Any method may raise `StorageError`."""

    def stage(self, checkpoint: Checkpoint) -> None:
        """Begin a transaction with these changes. It must be quick: the engine waits."""

    def commit(self) -> None:
        """Make what is staged durable. It is called in a thread, while reads go on."""

    def close(self) -> None: ...

    def facts(self) -> dict[str, bytes]: ...

    def places(self) -> dict[int, bytes]: ...

    def names(self) -> dict[int, bytes]: ...

    def outputs(self) -> list[tuple[str, bytes, bytes]]: ...

    def census(self) -> list[Tally]: ...

    def lanes(self) -> dict[str, int]:
        """How many flows wait in each lane."""

    def waiting(self, lane: str, after: int, limit: int) -> list[FlowRow]: ...

    def under_way(self) -> list[FlowRow]: ...

    def children(self, parent: int) -> list[FlowRow]: ...

    def results(self, flow: int) -> list[tuple[int, bytes]]: ...

    def failures(self) -> Iterator[bytes]: ...

    def undo_lists(self, round: int | None) -> list[bytes]:
        """The `undo` of each flow that has one, newest first, in one main round or in all."""

    def mark(self, round: int, name: int, key: str) -> bytes | None: ...

    def marks_of(self, name: int) -> dict[int, dict[str, bytes]]:
        """All of one name's marks, by round."""

    def marks_in(self, round: int, name: int) -> dict[str, bytes]: ...

    def has_marks(self, round: int, name: int) -> bool: ...
