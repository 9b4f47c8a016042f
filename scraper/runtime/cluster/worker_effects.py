"""A worker's run. It has no journal: it notes each effect, for the lead to carry out."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from scraper.formats.layout import Layout
from scraper.runtime.cluster.messages import Packing
from scraper.runtime.cluster.portability import is_portable
from scraper.runtime.core.flow import STOP, Flow, Lineage, Op, SavePoint
from scraper.runtime.durability.frontier import fingerprint
from scraper.runtime.report import FailureRecord
from scraper.runtime.run import Run
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.scope import Map


class Deputy(Run):
    """Each lent flow has an event's round, which all the flows that it starts here share."""

    packing: Packing

    def begin(self, packing: Packing) -> None:
        self.packing = packing
        self.finished: list[tuple[int, list[Any]]] = []
        self.logs: list[str] = []
        self._effects: dict[int, list[Any]] = {}
        self._as_lent: dict[int, SavePoint] = {}
        for op in self.ops.values():
            if not is_portable(op.place):
                op.step, op.is_plain, op.shortcut = partial(self._hand_back, op), False, None

    def places_with_services(self) -> Iterable[Place]:
        return filter(is_portable, self.program.places)

    def start(self, key: int, packed: list[Any], claims: list[str]) -> None:
        def report(failure: FailureRecord | None) -> None:
            del self._as_lent[event]
            self.finished.append((key, self._effects.pop(event)))

        event = self.rounds.new_event(0, report)
        flow = Flow(self, *self.packing.unpack(packed, Lineage(event)))
        flow.claims, flow.fingerprint = tuple(claims), fingerprint(flow.map)
        self._effects[event], self._as_lent[event] = [], flow.saved
        self.launch(flow)

    def _note(self, lineage: Lineage, *effect: Any) -> None:
        self._effects[lineage.round].append(effect)

    def _is_as_lent(self, flow: Flow) -> bool:
        """Whether this is the lent flow itself, with no effect behind it."""
        return flow.saved is self._as_lent[flow.lineage.round] and not flow.parent

    def _hand_back(self, op: Op, flow: Flow) -> Any:
        packed = self.packing.pack(op, flow.map, flow.lineage)
        if self._is_as_lent(flow):
            self._note(flow.lineage, "go_on", packed)
        else:
            self._note(flow.lineage, "hand_back", packed, flow.claims)
        return STOP

    def write(self, flow: Flow, path: str, layout: Layout, rows: list[Any]) -> None:
        self._note(flow.lineage, "write", *self.packing.pack_rows(layout, rows), path)

    def log(self, message: str) -> None:
        self.logs.append(self.vault.mask(message))

    def dispatch(self, op: Op, values: Map, lineage: Lineage) -> None:
        self._note(lineage, "dispatch", self.packing.pack(op, values, lineage))

    def visit(self, op: Op, values: Map, lineage: Lineage, urls: list[str]) -> None:
        self._note(lineage, "visit", self.packing.pack(op, values, lineage), urls)

    def mark_sent(self, lineage: Lineage, target: Node, url: str, or_end: bool) -> bool:
        # If the URL is taken, the lead drops all that the flow goes on to do.
        self._note(lineage, "claim", self.packing.op_at[target].number, url, or_end)
        return True

    def keep_failure(self, flow: Flow, failure: FailureRecord) -> None:
        text = failure.to_json().decode()
        if self._is_as_lent(flow):
            return self._note(flow.lineage, "fail", text)
        rows, results = self.journal.family(flow, b"")
        number_of = {
            row.id: self.ops[self.journal.codec.place_of(row.schema_id)].number for row in rows
        }
        return self._note(
            flow.lineage,
            "keep_failed",
            text,
            [
                (
                    r.id,
                    number_of[r.id],
                    r.queue,
                    r.parent,
                    r.data.decode(),
                    r.cursor and r.cursor.decode(),
                )
                for r in rows
            ],
            [(id, slot, data.decode()) for id, slot, data in results],
        )
