"""Surveying the unfinished flows for those that may still send events to a window or a pair."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from time import monotonic

from scraper.runtime.core.events import PUSHED, NamedStreams
from scraper.runtime.core.flow import Ids
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.core.streams import reader_sequence
from scraper.runtime.durability.frontier import Positions
from scraper.runtime.windows.state import NEVER_DUE
from scraper.runtime.windows.watermark import Work
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Stream
from scraper.typing.places import Place

# A survey looks at every unfinished flow. With more than these, it is made only now and then,
# which can delay a result but never changes one.
FEW_FLOWS = 300
SURVEY_SECONDS_PER_FLOW = 1e-5


class PendingWork:
    def __init__(
        self, ready: ReadyQueue, queued: Positions, streams: NamedStreams, ids: Ids
    ) -> None:
        # For the place where each operator's results begin: what it may still send there.
        self.results: dict[Place, Callable[[], Iterator[Work]]] = {}
        self._ready, self._queued, self._streams, self._ids = ready, queued, streams, ids
        self._listeners = {place for each in streams.listeners.values() for place in each}
        self._next_survey = 0.0

    def may_be_pushed(self, upstream: set[Place]) -> bool:
        return self._streams.is_open and not self._listeners.isdisjoint(upstream)

    def at(self, upstream: set[Place], sources: Container[int]) -> Iterator[Work]:
        """Pushed events count only if they are among the `sources` that have sent some."""
        for flow in self._ready.live:
            place, lineage = flow.op.place, flow.lineage
            if place not in upstream:
                continue
            if flow.join and isinstance(place.node.config, Stream | Gatherer):
                cursor = flow.join.cursor
                yield Work(reader_sequence(flow, cursor, self._ids), lineage.round, cursor.taken)
            else:
                yield Work(lineage.sequence, lineage.round)
        for op, round, sequence in self._queued:
            if op.place in upstream:
                yield Work(sequence, round)
        for output, pending in self.results.items():
            if output in upstream:
                yield from pending()
        if PUSHED in sources and self.may_be_pushed(upstream):
            yield Work((PUSHED,), 0, NEVER_DUE)

    def may_survey(self) -> bool:
        flows = len(self._ready.live) + len(self._queued)
        if flows > FEW_FLOWS:
            if monotonic() < self._next_survey:
                return False
            self._next_survey = monotonic() + flows * SURVEY_SECONDS_PER_FLOW
        return True
