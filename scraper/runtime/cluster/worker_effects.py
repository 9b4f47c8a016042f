"""A worker's effects. It has no journal: it notes each one, for the coordinator to carry out."""

from __future__ import annotations

from typing import Any

from orjson import Fragment

from scraper.formats.layout import Layout
from scraper.runtime.cluster.messages import Packing
from scraper.runtime.context import STOP, Lineage, Signal
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow, Op, SavePoint, fingerprint
from scraper.runtime.durability.codec import FlowCodec
from scraper.runtime.durability.node_ids import NodeIds
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.durability.shared_values import Encoded
from scraper.runtime.report import FailureRecord
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.plans import Map


class WorkerEffects:
    """Each assigned flow has an event's round, which all the flows that it starts here share.

    An effect is noted as a list: the name of a method of `Replay`, and what that takes.
    """

    def __init__(self, engine: Engine, packing: Packing) -> None:
        self.finished: list[tuple[int, list[Any], dict[str, Fragment]]] = []
        self.postponed: list[int] = []  # assignments that the coordinator is to take back
        self._is_postponed: set[int] = set()
        self.logs: list[str] = []
        self._run, self._packing = engine, packing
        self._rounds, self._endings, self._ids = engine.rounds, engine.endings, engine.ids
        program = engine.program
        self._schemas = Schemas(program.places, NodeIds(program.unit), engine.args, {})
        self._codec = FlowCodec(engine, engine.ops, self._schemas, packing.shared)
        self._used: dict[int, Encoded] = {}  # the shared values that the effects name
        self._effects: dict[int, list[Any]] = {}
        self._as_assigned: dict[int, SavePoint] = {}

    def start(
        self, key: int, packed: list[Any], claims: list[str], names: list[str], given: Encoded
    ) -> None:
        """`names` are the flow's shared values, and `given` has those that are not in memory."""

        def report(failure: FailureRecord | None) -> None:
            for failed in self._endings.take_ended().failed:
                self._note_failure(*failed)
            self._rounds.forget(event)
            del self._as_assigned[event]
            new = {n: Fragment(get()) for n, get in self._used.pop(event).items() if n not in names}
            effects = self._effects.pop(event)
            if event in self._is_postponed:
                self._is_postponed.remove(event)
                self.postponed.append(key)
            else:
                self.finished.append((key, effects, new))

        event = self._rounds.new_event(0, report)
        flow = Flow(self._run, *self._packing.unpack(packed, Lineage(event), given))
        flow.claims, flow.fingerprint = tuple(claims), fingerprint(flow.map)
        self._effects[event], self._used[event], self._as_assigned[event] = [], {}, flow.saved
        self._rounds.launch(flow)

    def postpone(self, flow: Flow) -> Signal:
        """A worker cannot store a flow for a later run, so its whole assignment goes back."""
        self._is_postponed.add(flow.lineage.round)
        return STOP

    def _note(self, lineage: Lineage, *effect: Any) -> None:
        self._effects[lineage.round].append(effect)

    def _pack(self, place: Place, values: Map, lineage: Lineage) -> list[Any]:
        return self._packing.pack(place, values, lineage, self._used[lineage.round])

    def _is_as_assigned(self, flow: Flow) -> bool:
        """Whether this is the assigned flow itself, with no effect behind it."""
        return flow.saved is self._as_assigned[flow.lineage.round] and not flow.parent

    def hand_back(self, op: Op, flow: Flow) -> Any:
        """The step of each place that only the coordinator can run."""
        packed = self._pack(op.place, flow.map, flow.lineage)
        if self._is_as_assigned(flow):
            self._note(flow.lineage, "go_on", packed)
        else:
            self._note(flow.lineage, "hand_back", packed, flow.claims)
        return STOP

    def write(self, lineage: Lineage, path: str, layout: Layout, rows: list[Any]) -> None:
        self._note(lineage, "write", *self._packing.pack_rows(layout, rows), path)

    def log(self, message: str) -> None:
        self.logs.append(message)

    def dispatch(self, place: Place, values: Map, lineage: Lineage) -> None:
        self._note(lineage, "dispatch", self._pack(place, values, lineage))

    def visit(self, place: Place, values: Map, lineage: Lineage, urls: list[str]) -> None:
        self._note(lineage, "visit", self._pack(place, values, lineage), urls)

    def mark_sent(self, lineage: Lineage, target: Node, url: str, or_end: bool) -> bool:
        # If the URL is taken, the coordinator drops all that the flow goes on to do.
        self._note(lineage, "claim", self._packing.op_at[target].number, url, or_end)
        return True

    def _note_failure(self, flow: Flow, failure: FailureRecord) -> None:
        text = failure.to_json().decode()
        if self._is_as_assigned(flow):
            return self._note(flow.lineage, "fail", text)
        rows, results = [], []
        for member in flow.family():
            member.id = self._ids.reserve()
            row, op = self._codec.row(member, b"" if member is flow else None), member.saved[0]
            cursor = row.cursor and row.cursor.decode()
            self._used[flow.lineage.round] |= (used := self._packing.shared.take_kept())
            at = op.number, self._schemas[row.schema_id].dropped, row.queue, row.parent
            rows.append((row.id, *at, row.data.decode(), cursor, [*used]))
            given = self._codec.take_results(member.join) if member.join else []
            results += [(id, slot, data.decode()) for id, slot, data in given]
        return self._note(flow.lineage, "keep_failed", text, rows, results)
