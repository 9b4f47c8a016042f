"""All that the engine asks of storage. Everything in it is plain data: numbers, text and JSON."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from scraper.values.failures import Refused

# Each event has a round of its own inside a main round, whose number is in the low bits of its own.
MAIN_ROUND_BITS = 26
MAIN_ROUND_MASK: int = 2**MAIN_ROUND_BITS - 1

MAX_CARRIES = 10
# The `carried` of a flow that is carried no further. It stays as a failure, in round 0.
GIVEN_UP = MAX_CARRIES + 1

KeyedTable = Literal["sent_urls", "round_state", "lasting_state", "window_state"]
# Named values. Those of the run and of its services end with the run.
NamedTable = Literal["facts", "services", "lasting_facts"]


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
    `queue`, and else under way.
    """

    id: int
    schema_id: int
    round: int
    queue: str | None
    parent: int | None
    data: bytes
    cursor: bytes | None = None
    # For a flow that is behind a lasting mark: how often it has been carried forward.
    carried: int | None = None
    failure: bytes | None = None
    shared: str | None = None  # the names of the shared values that `data` needs, as a JSON list


class FlowCount(NamedTuple):
    """How many flows there are with one schema, in one round and state."""

    schema_id: int
    round: int
    is_child: bool
    is_failed: bool
    flows: int


class Partition(NamedTuple):
    """The keys of one node in one round. Lasting state is all in round 0."""

    table: KeyedTable
    round: int
    node: int


@dataclass
class Checkpoint:
    """One transaction. Its parts take effect in the order in which they stand here."""

    carried: list[FlowRow] = field(default_factory=list)  # in the rounds that they have moved to
    forget_run: bool = False  # all but node ids, what is lasting, and the flows that are carried
    revive_failures: bool = False
    forgotten_rounds: list[int] = field(default_factory=list)  # main rounds, with their events
    forgotten_events: list[int] = field(default_factory=list)  # rounds that hold only sent URLs
    dropped_events: list[int] = field(default_factory=list)  # rounds that go with their flows
    node_ids: list[tuple[int, bytes]] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)
    joined: list[int] = field(default_factory=list)  # flows whose results are no longer needed
    flows: list[Iterable[FlowRow]] = field(default_factory=list)
    # Rows may be made as they are stored, so what they need is known only once all have been read.
    schemas: Iterable[tuple[int, bytes]] = ()
    shared_values: Iterable[tuple[str, bytes]] = ()
    cursors: list[tuple[bytes, int]] = field(default_factory=list)
    results: list[tuple[int, int, bytes]] = field(default_factory=list)
    # The value of each key that has changed. None removes the key.
    keyed: list[tuple[Partition, dict[str, bytes | None]]] = field(default_factory=list)
    # New keys with their values, which are made as they are stored, since there may be gigabytes.
    streamed: list[tuple[Partition, Iterable[tuple[str, bytes]]]] = field(default_factory=list)
    outputs: Iterable[tuple[str, bytes, bytes]] = ()
    named: dict[tuple[NamedTable, str], bytes] = field(default_factory=dict)


class Store(Protocol):
    """The journal. Reads see what is staged, and any method may raise `StorageError`."""

    def stage(self, checkpoint: Checkpoint) -> None:
        """Begin a transaction with these changes. It must be quick: the engine waits."""

    def commit(self) -> None:
        """Make what is staged durable. It is called in a thread, while reads go on."""

    def close(self) -> None: ...

    def named(self, table: NamedTable) -> dict[str, bytes]: ...

    def schemas(self) -> dict[int, bytes]: ...

    def node_ids(self) -> dict[int, bytes]: ...

    def outputs(self) -> list[tuple[str, bytes, bytes]]: ...

    def flow_counts(self) -> list[FlowCount]: ...

    def queues(self) -> dict[str, int]:
        """How many flows wait in each queue."""

    def waiting(self, queue: str, after: int, limit: int) -> list[FlowRow]: ...

    def under_way(self) -> list[FlowRow]: ...

    def children(self, parent: int) -> list[FlowRow]: ...

    def behind_marks(self, round: int | None) -> list[FlowRow]:
        """The flows that are behind a lasting mark, in one main round or in all."""

    def shared_value(self, name: str) -> bytes:
        """One is kept at least as long as a flow names it."""

    def lacking_values(self, names: list[str]) -> set[str]: ...

    def results(self, flow: int) -> list[tuple[int, bytes]]: ...

    def failures(self) -> Iterator[bytes]: ...

    def value(self, partition: Partition, key: str) -> bytes | None: ...

    def has_keys(self, partition: Partition) -> bool: ...

    def keys_by_round(self, table: KeyedTable, node: int) -> dict[int, list[str]]: ...

    def by_round(self, table: KeyedTable, node: int) -> dict[int, dict[str, bytes]]:
        """All of one node's keys and values."""
