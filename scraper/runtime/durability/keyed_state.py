"""What a run remembers by key: the URLs sent to each target, and the state of nodes like `once`."""

from __future__ import annotations

from collections import defaultdict

from scraper.runtime.durability.node_ids import NodeNumbers
from scraper.store.interface import Checkpoint, KeyedTable, Partition, Store
from scraper.typing.outline import Node
from scraper.values.failures import Refused

CACHE_GENERATION = 25_000


class KeyedState:
    """Text keys with text values, of one node in one round: exact, and in bounded memory.

    The cache has two generations. When the younger is full, the older is dropped.
    """

    def __init__(self, store: Store, partition: Partition) -> None:
        self.partition = partition
        self.unstored: dict[str, bytes | None] = {}
        self._store = store
        self._young: dict[str, bytes | None] = {}
        self._old: dict[str, bytes | None] = {}
        # Until something has been dropped, a miss needs no look at the disk.
        self._has_all = not store.has_keys(partition)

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
        if self._has_all or (value := self._store.value(self.partition, key)) is None:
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

    def __init__(self, store: Store, names: NodeNumbers) -> None:
        self.names = names
        self._store = store
        self._by_round: defaultdict[int, dict[int, KeyedState]] = defaultdict(dict)
        self._lasting: dict[int, KeyedState] = {}

    def sent_to(self, target: Node, round: int) -> KeyedState:
        return self._open(self._by_round[round], "sent_urls", round, self.names.of_target(target))

    def of(self, node: Node, round: int) -> KeyedState:
        return self._open(self._by_round[round], "round_state", round, self.names.of_node(node))

    def lasting(self, node: Node) -> KeyedState:
        return self._open(self._lasting, "lasting_state", 0, self.names.of_node(node))

    def _open(
        self, known: dict[int, KeyedState], table: KeyedTable, round: int, id: int
    ) -> KeyedState:
        marks = known.get(id)
        if marks is None:
            marks = known[id] = KeyedState(self._store, Partition(table, round, id))
        return marks

    def copy_stored(self, node: Node, from_round: int, to_round: int) -> None:
        stored = self._store.by_round("round_state", self.names.of_node(node))
        for key, value in stored.get(from_round, {}).items():
            self.of(node, to_round).set(key, value.decode())

    def refuse_losses(self) -> None:
        """Raise `Refused` if an edited node may be one whose memory of the run it cannot find."""
        for name, at in self.names.lost.items():
            node = self.names.newcomer(at.kind)
            tables: list[KeyedTable] = ["round_state", "window_state"]
            if node and any(self._store.by_round(table, name) for table in tables):
                raise Refused(
                    f"{node.span}: the edited spec does not fit the run: this `{at.kind}` may be "
                    f"the one that was at line {at.line} in `{at.graph}`, and would forget what "
                    "that has let through. Nothing was changed. Resume after changing either the "
                    "node or the nodes around it, not both, or begin again with `--fresh`"
                )

    def forget_round(self, round: int) -> bool:
        """Says whether there was anything to forget."""
        return bool(self._by_round.pop(round, None))

    def add_to(self, checkpoint: Checkpoint) -> None:
        checkpoint.node_ids += self.names.take_unstored()
        for by_node in (self._lasting, *self._by_round.values()):
            for marks in by_node.values():
                if marks.unstored:
                    checkpoint.keyed.append((marks.partition, marks.unstored))
                    marks.unstored = {}
