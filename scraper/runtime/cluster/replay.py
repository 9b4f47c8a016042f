"""Carrying out, in the coordinator, what a worker reports that an assigned flow has done."""

from __future__ import annotations

from typing import Any

from scraper.runtime.cluster.messages import Packing
from scraper.runtime.context import STOP
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import PARKED, Flow, OpStep
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.schemas import Schemas, dropped_from_data
from scraper.runtime.durability.shared_values import Encoded
from scraper.runtime.report import FailureRecord
from scraper.store.interface import FlowRow


class Replay:
    """Each effect is a list: the name of a method here, and what that takes after the flow.

    They are carried out in one step, so that a checkpoint has either all of them or none.
    """

    def __init__(
        self, engine: Engine, packing: Packing, journal: Journal, schemas: Schemas, given: Encoded
    ) -> None:
        """`given` has the shared values that the effects name."""
        self._effects, self._rounds, self._endings = engine.effects, engine.rounds, engine.endings
        self._ids, self._packing, self._journal = engine.ids, packing, journal
        self._schemas, self._given = schemas, given

    def step_for(self, effects: list[list[Any]]) -> OpStep:
        def step(flow: Flow) -> Any:
            for name, *details in effects:
                if (signal := getattr(self, name)(flow, *details)) is not None:
                    return signal
            return STOP

        return step

    def write(self, flow: Flow, number: int, rows: list[Any], path: str) -> None:
        layout = self._packing.destinations[number].layout
        self._effects.write(flow.lineage, path, layout, self._packing.unpack_rows(number, rows))

    def dispatch(self, flow: Flow, packed: list[Any]) -> None:
        op, values, lineage = self._packing.unpack(packed, flow.lineage, self._given)
        self._effects.dispatch(op.place, values, lineage)

    def visit(self, flow: Flow, packed: list[Any], urls: list[str]) -> None:
        op, values, lineage = self._packing.unpack(packed, flow.lineage, self._given)
        self._effects.visit(op.place, values, lineage, flow.unsent(op.place, urls))

    def claim(self, flow: Flow, target: int, url: str, or_end: bool) -> Any:
        if flow.claim(self._packing.ops[target].place.node, url, or_end=or_end) or not or_end:
            return None
        flow.run.counts.update(duplicates=1, pages=-1)
        return STOP

    def hand_back(self, flow: Flow, packed: list[Any], claims: list[str]) -> None:
        new = Flow(flow.run, *self._packing.unpack(packed, flow.lineage, self._given))
        new.claims, new.fingerprint = tuple(claims), flow.fingerprint
        new.share_limiter(flow)
        self._rounds.launch(new)

    def go_on(self, flow: Flow, packed: list[Any]) -> Any:
        """The flow itself is back, and has had no effect, so its save point stays where it was."""
        op, values, flow.lineage = self._packing.unpack(packed, flow.lineage, self._given)
        flow.map.update(values)
        return op

    def fail(self, flow: Flow, failure: str) -> Any:
        self._endings.fail_with(flow, FailureRecord.from_json(failure.encode()))
        return PARKED

    def keep_failed(self, flow: Flow, failure: str, rows: list[Any], results: list[Any]) -> None:
        """A flow and its children, at save points that only the worker has had."""
        checkpoint, lineage = self._journal.next, flow.lineage
        ids = {row[0]: self._ids.reserve() for row in rows}
        stored = [
            FlowRow(
                ids[id],
                self._schemas.at(
                    self._packing.ops[op].place, dropped=dropped_from_data(dropped)
                ).id,
                lineage.round,
                queue,
                ids.get(parent),
                data.encode(),
                cursor and cursor.encode(),
                flow.carried if lineage.is_marked else None,
                None if parent else failure.encode(),
                self._packing.shared.keep_for_row({name: self._given[name] for name in names}),
            )
            for id, op, dropped, queue, parent, data, cursor, names in rows
        ]
        checkpoint.flows.append(stored)
        checkpoint.results += [(ids[id], slot, data.encode()) for id, slot, data in results]
        record = FailureRecord.from_json(failure.encode())
        self._rounds.note_failure(lineage.round, record)
        flow.run.observer.failed(record)
