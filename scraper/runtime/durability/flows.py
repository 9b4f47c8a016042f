"""Keeping the flows that are under way or have failed in the journal, and bringing them back."""

from __future__ import annotations

from collections.abc import Iterator

from orjson import dumps, loads

from scraper.runtime.core.endings import Endings
from scraper.runtime.core.flow import Flow, Ids
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.durability.codec import FlowCodec
from scraper.runtime.durability.maps import MapCoder
from scraper.runtime.durability.shared_values import SharedValues
from scraper.store.interface import Checkpoint, Damaged, FlowRow, Store
from scraper.typing.plans import Map

MAX_UNSTORED_FAILURES = 5_000


class StoredFlows:
    def __init__(
        self,
        store: Store,
        codec: FlowCodec,
        shared: SharedValues,
        ready: ReadyQueue,
        endings: Endings,
        ids: Ids,
        is_result_read: bool,
    ) -> None:
        self._store, self._codec, self._shared = store, codec, shared
        self._ready, self._endings, self._ids = ready, endings, ids
        self._is_result_read, self._has_stored_result = is_result_read, False

    @property
    def is_behind(self) -> bool:
        return len(self._endings.ended.failed) > MAX_UNSTORED_FAILURES

    def add_to(self, checkpoint: Checkpoint) -> None:
        ended = self._endings.take_ended()
        checkpoint.ended += ended.ids
        checkpoint.joined += ended.joins
        live = [flow for flow in self._ready.live if not flow.lineage.is_subflow]
        failed = [
            (member, failure.to_json() if member is flow else None)
            for flow, failure in ended.failed
            for member in flow.family()
        ]
        # All of them first, since a child's row names its parent.
        for flow in (*live, *(flow for flow, _ in failed)):
            flow.id = flow.id or self._ids.reserve()
        rows = [self._codec.row(flow, failure) for flow, failure in failed]
        for flow in live:
            if flow.stored is not flow.saved:
                flow.stored = flow.saved
                rows.append(self._codec.row(flow))
        checkpoint.flows.append(rows)
        checkpoint.shared_values = self._new_shared_values()
        for flow in (*live, *(flow for flow, _ in failed)):
            if join := flow.join:
                if (cursor := self._codec.cursor(join)) != join.stored_cursor:
                    join.stored_cursor = cursor
                    checkpoint.cursors.append((cursor, flow.id))
                checkpoint.results += self._codec.take_results(join)
        # At the first checkpoint of a resume no flow is back yet, and the stored order must stay.
        if live:
            checkpoint.named["facts", "stacks"] = dumps(self._ready.cut_off())
        # While flows are left, the run may yet be resumed by a caller that does read the result.
        may_be_read = self._is_result_read or live
        if (first := self._endings.first) and may_be_read and not self._has_stored_result:
            coder, self._has_stored_result = MapCoder.at(first.op.place, whole=True), True
            checkpoint.named["facts", "result"] = dumps([coder.to_data(), coder.encode(first.map)])

    def _new_shared_values(self) -> Iterator[tuple[str, bytes]]:
        """Those that the rows of this checkpoint need, the frontier's too, and the store lacks."""
        needed = self._shared.take_kept()
        self._shared.forget_unused()
        for name in self._store.lacking_values([*needed]):
            yield name, needed[name]()

    def result(self, args: Map) -> Map | None:
        """The last map of the run's first flow, if that has finished, now or before a resume."""
        if first := self._endings.first:
            return {key: value for key, value in first.map.items() if key[0] != "("}
        if stored := self._store.named("facts").get("result"):
            types, values = loads(stored)
            return MapCoder.from_data(types).decode(values, args)
        return None

    def resume(self) -> None:
        """Set the flows going that were under way at the last checkpoint."""
        for row in self._store.under_way():
            self._ready.wake(self.restore(row))
        self._ready.restack(loads(self._store.named("facts").get("stacks", b"[]")))

    def restore(self, row: FlowRow) -> Flow:
        """A stored flow. Its children are restored with it, and set going."""
        try:
            results = self._store.results(row.id) if row.cursor else []
            flow = self._codec.flow(row, results, self._store.shared_value)
        except (ValueError, LookupError, TypeError) as error:
            raise Damaged("of this run", f"flow {row.id} cannot be read") from error
        if join := flow.join:
            for child in sorted(self._children(row), key=lambda each: each.slot):
                join.adopt(child, child.slot)
                self._endings.run_again(join, child)
        return flow

    def _children(self, parent: FlowRow) -> Iterator[Flow]:
        for row in self._store.children(parent.id):
            # A flow that was just carried forward has moved on before its children's rows have.
            yield self.restore(row._replace(round=parent.round))
