"""What a run remembers by key: the URLs sent to each target, and the state of nodes like `once`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from scraper.runtime.durability.node_ids import NodeNumbers
from scraper.store.interface import Checkpoint, KeyedTable, Partition, Store
from scraper.typing.outline import Node
from scraper.values.failures import Refused

CACHE_GENERATION = 25_000

Load = Callable[[Partition, str], bytes | None]


class KeyedState:
    """Text keys with text values, of one node in one round: exact, and in bounded memory.

    The cache has two generations. When the younger is full, the older is dropped.
    """

    def __init__(self, partition: Partition, load: Load, is_empty: bool) -> None:
        self.partition = partition
        self.unstored: dict[str, bytes | None] = {}
        self._load = load
        self._young: dict[str, bytes | None] = {}
        self._old: dict[str, bytes | None] = {}
        # Until something has been dropped, a miss needs no look at the disk.
        self._has_all = is_empty

    def add(self, key: str) -> bool:
        """Mark a key, and say whether it is new."""
        if self._young.get(key) is not None or self._look_up(key) is not None:
            return False
        self._put(key, b"")
        return True

    def get(self, key: str) -> str | None:
        value = self._young[key] if key in self._young else self._look_up(key)
        return None if value is None else value.decode()

    def set(self, key: str, value: str | None) -> None:
        self._put(key, None if value is None else value.encode())

    def _look_up(self, key: str) -> bytes | None:
        if key in self.unstored:
            return self.unstored[key]
        if key in self._young:
            return self._young[key]
        if key in self._old:
            return self._old[key]
        if self._has_all or (value := self._load(self.partition, key)) is None:
            return None
        self._cache(key, value)
        return value

    def _put(self, key: str, value: bytes | None) -> None:
        self.unstored[key] = value
        self._cache(key, value)

    def _cache(self, key: str, value: bytes | None) -> None:
        if len(self._young) >= CACHE_GENERATION:
            self._has_all &= not self._old
            self._old, self._young = self._young, {}
        self._young[key] = value


class KeyedStates:
    """The keyed state of all nodes."""

    def __init__(self, store: Store, numbers: NodeNumbers) -> None:
        self._numbers = numbers
        self._store = store
        self._by_round: defaultdict[int, dict[int, KeyedState]] = defaultdict(dict)
        self._lasting: dict[int, KeyedState] = {}
        self._forgotten_events: list[int] = []
        self._is_connected = True

    def sent_to(self, target: Node, round: int) -> KeyedState:
        return self._open(
            self._by_round[round], "sent_urls", round, self._numbers.of_target(target)
        )

    def of(self, node: Node, round: int) -> KeyedState:
        return self._open(self._by_round[round], "round_state", round, self._numbers.of_node(node))

    def lasting(self, node: Node) -> KeyedState:
        return self._open(self._lasting, "lasting_state", 0, self._numbers.of_node(node))

    def _open(
        self, known: dict[int, KeyedState], table: KeyedTable, round: int, id: int
    ) -> KeyedState:
        marks = known.get(id)
        if marks is None:
            partition = Partition(table, round, id)
            is_empty = not (self._is_connected and self._store.has_keys(partition))
            marks = known[id] = KeyedState(partition, self._load, is_empty)
        return marks

    def _load(self, partition: Partition, key: str) -> bytes | None:
        return self._store.value(partition, key) if self._is_connected else None

    def disconnect(self) -> None:
        """For a forked copy of the process, which must not use the connection to the store."""
        self._is_connected = False

    def copy_stored(self, node: Node, from_round: int, to_round: int) -> None:
        stored = self._store.by_round("round_state", self._numbers.of_node(node))
        for key, value in stored.get(from_round, {}).items():
            self.of(node, to_round).set(key, value.decode())

    def refuse_losses(self) -> None:
        """Raise `Refused` if an edited node may be one whose memory of the run it cannot find."""
        for name, at in self._numbers.lost.items():
            node = self._numbers.newcomer(at.kind)
            tables: list[KeyedTable] = ["round_state", "window_state"]
            if node and any(self._store.by_round(table, name) for table in tables):
                raise Refused(
                    f"{node.span}: the edited spec does not fit the run: this `{at.kind}` may be "
                    f"the one that was at line {at.line} in `{at.graph}`, and would forget what "
                    "that has let through. Nothing was changed. Resume after changing either the "
                    "node or the nodes around it, not both, or begin again with `--fresh`"
                )

    def forget_round(self, round: int) -> None:
        self._by_round.pop(round, None)

    def forget_event(self, round: int) -> None:
        if self._by_round.pop(round, None):
            self._forgotten_events.append(round)

    def add_to(self, checkpoint: Checkpoint) -> None:
        checkpoint.node_ids += self._numbers.take_unstored()
        checkpoint.forgotten_events, self._forgotten_events = self._forgotten_events, []
        for by_node in (self._lasting, *self._by_round.values()):
            for marks in by_node.values():
                if marks.unstored:
                    checkpoint.keyed.append((marks.partition, marks.unstored))
                    marks.unstored = {}
