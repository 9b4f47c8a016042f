"""A run's windows and pairs together: what feeds each, and in which order they close."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TYPE_CHECKING

from scraper.runtime.core.events import PUSHED
from scraper.runtime.core.streams import reading_ticket
from scraper.runtime.windows.operator import Station
from scraper.runtime.windows.state import NEVER_DUE
from scraper.runtime.windows.storage import NOTES
from scraper.runtime.windows.watermark import Work
from scraper.store.interface import Checkpoint
from scraper.typing.event_forms import Gatherer
from scraper.typing.events import Intake, onward
from scraper.typing.forms import Stream
from scraper.typing.outline import Node
from scraper.typing.places import Place, in_flow_order
from scraper.values.failures import Refused

if TYPE_CHECKING:
    from scraper.runtime.run import Run

# A survey looks at every unfinished flow. With more than these, it is made only now and then,
# which can delay a result but never changes one.
FEW_FLOWS = 300
SURVEY_SECONDS_PER_FLOW = 1e-5


class Network:
    def __init__(self, run: Run) -> None:
        self._run = run
        places = run.program.places
        inlets: defaultdict[Node, list[Place]] = defaultdict(list)
        for place in in_flow_order(places, onward) if _has_gatherers(places) else ():
            if isinstance(place.plan, Intake):
                inlets[place.node].append(place)
        # Upstream ones come first.
        self.stations = {node: Station(run, self, each) for node, each in inlets.items()}
        sources: defaultdict[Place, list[Place]] = defaultdict(list)
        for place in places if self.stations else ():
            for to in () if isinstance(place.plan, Intake) else onward(place):
                sources[to].append(place)
        spanning = [each.outlet for each in self.stations.values() if not each.is_per_round]
        after_spanning = set(in_flow_order(spanning, onward))
        for station in self.stations.values():
            station.upstream = set(in_flow_order(station.inlets, lambda p: list(sources[p])))
            station.may_reopen = station.outlet in after_spanning
        self._listeners = {place for each in run.inputs.listeners.values() for place in each}
        self._next_survey = 0.0
        self._is_behind = False

    def add_shortcuts(self) -> None:
        """Of each station's inlets and of the `emit`s that feed it, downstream ones first."""
        ops = self._run.ops
        for station in reversed(self.stations.values()):
            for place in station.inlets:
                ops[place].shortcut = station.shortcut(place)
            for place in station.upstream:
                if place.feeds:
                    ops[place].shortcut = self._run.inputs.shortcut(ops[place])

    def needs_tickets(self, place: Place) -> bool:
        return any(s.has_event_time and place in s.upstream for s in self.stations.values())

    def may_be_pushed(self, station: Station) -> bool:
        return self._run.inputs.is_open and not self._listeners.isdisjoint(station.upstream)

    def work_for(self, station: Station) -> Iterator[Work]:
        run, upstream = self._run, station.upstream
        for flow in run.scheduler.live:
            place, lineage = flow.op.place, flow.lineage
            if place not in upstream:
                continue
            if flow.join and isinstance(place.node.config, Stream | Gatherer):
                yield Work(reading_ticket(flow), lineage.round, flow.join.cursor.taken)
            else:
                yield Work(lineage.ticket, lineage.round)
        for op, round, ticket in run.backlog.census or ():
            if op.place in upstream:
                yield Work(ticket, round)
        for other in self.stations.values():
            if other.outlet in upstream:
                yield from (Work((other.number,), r, NEVER_DUE) for r in other.open_rounds())
        if self.may_be_pushed(station) and station.progress.has_source(PUSHED):
            yield Work((PUSHED,), 0, NEVER_DUE)

    def may_survey(self) -> bool:
        flows = len(self._run.scheduler.live) + len(self._run.backlog.census or ())
        if flows > FEW_FLOWS:
            if monotonic() < self._next_survey:
                return False
            self._next_survey = monotonic() + flows * SURVEY_SECONDS_PER_FLOW
        return True

    def review(self, is_idle: bool) -> None:
        self._is_behind = not (is_idle or self._run.orders.is_trial or self.may_survey())
        if not self._is_behind:
            for station in self.stations.values():
                station.review()

    def seconds_to_next(self) -> float:
        waits = [station.seconds_to_next() for station in self.stations.values()]
        return 0.05 if self._is_behind else min(waits, default=NEVER_DUE)

    def open_round(self, round: int, firsts: list[Place]) -> None:
        """Open the `all` windows that a round's flows can reach without leaving the round."""
        if per_round := [station for station in self.stations.values() if station.is_per_round]:
            if round == 0:
                outlets = (s.outlet for s in self.stations.values() if not s.is_per_round)
                reached = set(in_flow_order(firsts, onward))
                firsts = firsts + [outlet for outlet in outlets if outlet in reached]
            reached = set(in_flow_order(firsts, self._within_round))
            for station in per_round:
                if not reached.isdisjoint(station.inlets):
                    station.open_round(round)

    def _within_round(self, place: Place) -> list[Place]:
        station, source = self.stations.get(place.node), self._run.sources.get(place.node)
        if isinstance(place.plan, Intake) and station and not station.is_per_round:
            return []
        return [] if place.stage == "wait" and source and source.rounds else onward(place)

    def replace_round(self, last: int, new: int) -> None:
        for station in self.stations.values():
            station.replace_round(last, new)

    def add_to(self, checkpoint: Checkpoint) -> None:
        for station in self.stations.values():
            station.storage.add_to(checkpoint)

    def carry(self) -> None:
        for station in self.stations.values():
            station.carry(self._run.journal.store)

    def restore(self, retried: Iterable[tuple[Place, int]]) -> None:
        for station in self.stations.values():
            station.storage.restore(self._run.journal.store)
        self._refuse_losses()
        for place, round in set(retried) if self.stations else ():
            reached = set(in_flow_order([place], onward))
            for station in self.stations.values():
                if station.has_closed_for(round) and not reached.isdisjoint(station.inlets):
                    raise Refused(
                        f"{station.node.span}: a failed flow feeds this `{station.node.name}`, "
                        "whose results are out already, and would be wrong or doubled by it. "
                        "Nothing was changed. Begin again with `scraper run --fresh`"
                    )

    def _refuse_losses(self) -> None:
        """Raise `Refused` if an edit has left stored events with no window or pair to hold them."""
        run = self._run
        for name, at in run.memory.names.lost.items():
            if at.kind not in ("window", "pair"):
                continue
            states = run.journal.store.by_round("window_state", name).values()
            if any(stored.keys() - {NOTES} for stored in states):
                raise Refused(
                    f"the edited spec does not fit the run: the `{at.kind}` that was at line "
                    f"{at.line} in `{at.graph}` holds events, and is not in the spec any more. "
                    "Nothing was changed. Undo that edit, or begin again with `--fresh`"
                )


def _has_gatherers(places: list[Place]) -> bool:
    return any(isinstance(place.plan, Intake) for place in places)
