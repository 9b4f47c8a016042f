"""Carrying out, in the lead, what a worker reports that a lent flow has done."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from scraper.runtime.cluster.messages import Packing
from scraper.runtime.core.flow import PARKED, STOP, Flow, OpStep
from scraper.runtime.report import FailureRecord
from scraper.store.interface import FlowRow

if TYPE_CHECKING:
    from scraper.runtime.run import Run


class Effects:
    """Each effect is a list: the name of a method here, and what that takes after the flow.

    They are carried out in one step, so that a checkpoint has either all of them or none.
    """

    def __init__(self, run: Run, packing: Packing) -> None:
        self._run, self._packing = run, packing

    def step_for(self, effects: list[list[Any]]) -> OpStep:
        def step(flow: Flow) -> Any:
            for name, *details in effects:
                if (signal := getattr(self, name)(flow, *details)) is not None:
                    return signal
            return STOP

        return step

    def write(self, flow: Flow, number: int, rows: list[Any], path: str) -> None:
        layout = self._packing.destinations[number].layout
        self._run.write(flow, path, layout, self._packing.unpack_rows(number, rows))

    def dispatch(self, flow: Flow, packed: list[Any]) -> None:
        self._run.dispatch(*self._packing.unpack(packed, flow.lineage))

    def visit(self, flow: Flow, packed: list[Any], urls: list[str]) -> None:
        self._run.visit(*self._packing.unpack(packed, flow.lineage), urls)

    def claim(self, flow: Flow, target: int, url: str, or_end: bool) -> Any:
        if flow.claim(self._packing.ops[target].place.node, url, or_end=or_end) or not or_end:
            return None
        self._run.counts.update(duplicates=1, pages=-1)
        return STOP

    def hand_back(self, flow: Flow, packed: list[Any], claims: list[str]) -> None:
        run = self._run
        new = Flow(run, *self._packing.unpack(packed, flow.lineage))
        new.claims, new.fingerprint = tuple(claims), flow.fingerprint
        new.share_limiter(flow)
        run.launch(new)

    def go_on(self, flow: Flow, packed: list[Any]) -> Any:
        """The flow itself is back, and has had no effect, so its save point stays where it was."""
        op, values, flow.lineage = self._packing.unpack(packed, flow.lineage)
        flow.map.update(values)
        return op

    def fail(self, flow: Flow, failure: str) -> Any:
        self._run.endings.fail_with(flow, FailureRecord.from_json(failure.encode()))
        return PARKED

    def keep_failed(self, flow: Flow, failure: str, rows: list[Any], results: list[Any]) -> None:
        """A flow and its children, at save points that only the worker has had."""
        journal, lineage = self._run.journal, flow.lineage
        ids = {row[0]: journal.reserve_ids(1) for row in rows}
        stored = [
            FlowRow(
                ids[id],
                journal.codec.schema_for(self._packing.ops[op], whole=False)[0],
                lineage.round,
                queue,
                ids.get(parent),
                data.encode(),
                cursor and cursor.encode(),
                flow.carried if lineage.is_marked else None,
                None if parent else failure.encode(),
            )
            for id, op, queue, parent, data, cursor in rows
        ]
        journal.next.flows.append(stored)
        journal.next.results += [(ids[id], slot, data.encode()) for id, slot, data in results]
        journal.count_failure(lineage.round, FailureRecord.from_json(failure.encode()))
