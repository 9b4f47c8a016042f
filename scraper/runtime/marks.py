"""What a run remembers: the URLs sent to each target, and the state of nodes such as `once`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from orjson import dumps, loads

from scraper.runtime.anchors import Names
from scraper.runtime.flow import Undo
from scraper.store.interface import EVERY_ROUND, Checkpoint, Store
from scraper.typing.outline import Node
from scraper.values.failures import Refused

CACHE_GENERATION = 25_000
# The names of the engine's own marks. Those of nodes and targets are above zero. The last three
# belong to flows and not to rounds, so they are all under round 0, which lasts as long as the run.
MARKER, RECEIPTS, HELD, BUNDLES = 0, -1, -2, -3


class Marks:
    """Text keys with text values: exact, and in bounded memory.

    The cache has two generations. When the younger is full, the older is dropped.
    """

    def __init__(self, memory: Memory, round: int, name: int) -> None:
        self.name = name
        self.unstored: dict[str, bytes | None] = {}
        self._memory = memory
        self._round = round
        self._young: dict[str, bytes | None] = {}
        self._old: dict[str, bytes | None] = {}
        # Until something has been dropped, a miss needs no look at the disk.
        self._has_all = not (memory.store and memory.store.has_marks(round, name))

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
        if (
            self._has_all
            or not self._memory.store
            or (value := self._memory.store.mark(self._round, self.name, key)) is None
        ):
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


class Memory:
    def __init__(self, store: Store, names: Names) -> None:
        self.store: Store | None = store
        self.names = names
        self._marks: defaultdict[int, dict[int, Marks]] = defaultdict(dict)

    def sent_to(self, target: Node, round: int) -> Marks:
        return self.numbered(round, self.names.of_target(target))

    def of(self, node: Node, round: int) -> Marks:
        return self.numbered(round, self.names.of_node(node))

    def lasting(self, node: Node) -> Marks:
        return self.of(node, EVERY_ROUND)

    def numbered(self, round: int, name: int) -> Marks:
        marks = self._marks[round].get(name)
        if marks is None:
            marks = self._marks[round][name] = Marks(self, round, name)
        return marks

    def bundle(self, undos: Iterable[Undo], passage: int) -> Undo:
        """One undo for many, which would else be stored with each flow that inherits them."""
        self.numbered(0, BUNDLES).set(str(passage), undo_text(undos))
        return Undo(BUNDLES, "", "", None, passage)

    def take_back(self, undos: Iterable[Undo]) -> Iterator[Undo]:
        """Undo lasting marks, except those that other flows have set anew since. Yields each."""
        # Newest first, whatever the order in which the flows failed.
        for undo in sorted(self._unbundled(undos), key=lambda undo: -undo.passage):
            if (marks := self.numbered(EVERY_ROUND, undo.name)).get(undo.key) == undo.value:
                marks.set(undo.key, undo.previous)
                yield undo

    def _unbundled(self, undos: Iterable[Undo]) -> Iterator[Undo]:
        for undo in undos:
            if undo.name == BUNDLES:
                bundled = self.numbered(0, BUNDLES).get(str(undo.passage))
                yield from self._unbundled(reversed(undos_from(bundled)))
            else:
                yield undo

    def refuse_losses(self) -> None:
        """Raise `Refused` if an edited node may be one whose memory of the run it cannot find."""
        for name, at in self.names.lost.items():
            node = self.names.newcomer(at.kind)
            if node and self.store and self.store.marks_of(name):
                raise Refused(
                    f"{node.span}: the edited spec does not fit the run: this `{at.kind}` may be "
                    f"the one that was at line {at.line} in `{at.graph}`, and would forget what "
                    "that has let through. Nothing was changed. Resume after changing either the "
                    "node or the nodes around it, not both, or begin again with `--fresh`"
                )

    def forget_round(self, round: int) -> bool:
        """Says whether there was anything to forget."""
        return bool(self._marks.pop(round, None))

    def add_to(self, checkpoint: Checkpoint) -> None:
        checkpoint.names += self.names.take_unstored()
        for round, by_name in self._marks.items():
            for name, marks in by_name.items():
                if marks.unstored:
                    checkpoint.marks.append((round, name, marks.unstored))
                    marks.unstored = {}


def undo_text(undos: Iterable[Undo]) -> str:
    return dumps([tuple(undo) for undo in undos]).decode()


def undo_data(undos: tuple[Undo, ...]) -> bytes | None:
    return undo_text(undos).encode() if undos else None


def undos_from(data: bytes | str | None) -> tuple[Undo, ...]:
    return tuple(Undo(*undo) for undo in loads(data)) if data else ()
