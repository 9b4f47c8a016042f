"""A run's windows and pairs together: what feeds each, and in which order they close."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TYPE_CHECKING

from scraper.runtime.core.events import PUSHED
from scraper.runtime.core.streams import reader_sequence
from scraper.runtime.windows.operator import Operator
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


class OperatorGraph:
    def __init__(self, run: Run) -> None:
        self._run = run
        places = run.program.places
        inputs: defaultdict[Node, list[Place]] = defaultdict(list)
        for place in in_flow_order(places, onward) if _has_gatherers(places) else ():
            if isinstance(place.plan, Intake):
                inputs[place.node].append(place)
        # Upstream ones come first.
        self.operators = {node: Operator(run, self, each) for node, each in inputs.items()}
        sources: defaultdict[Place, list[Place]] = defaultdict(list)
        for place in places if self.operators else ():
            for to in () if isinstance(place.plan, Intake) else onward(place):
                sources[to].append(place)
        spanning = [each.output for each in self.operators.values() if not each.is_per_round]
        after_spanning = set(in_flow_order(spanning, onward))
        for operator in self.operators.values():
            operator.upstream = set(in_flow_order(operator.inputs, lambda p: list(sources[p])))
            operator.may_reopen = operator.output in after_spanning
        self._listeners = {place for each in run.inputs.listeners.values() for place in each}
        self._next_survey = 0.0
        self._is_behind = False

    def add_shortcuts(self) -> None:
        """Of each operator's inputs and of the `emit`s that feed it, downstream ones first."""
        ops = self._run.ops
        for operator in reversed(self.operators.values()):
            for place in operator.inputs:
                ops[place].shortcut = operator.shortcut(place)
            for place in operator.upstream:
                if place.feeds:
                    ops[place].shortcut = self._run.inputs.shortcut(ops[place])

    def needs_sequence(self, place: Place) -> bool:
        return any(s.has_event_time and place in s.upstream for s in self.operators.values())

    def may_be_pushed(self, operator: Operator) -> bool:
        return self._run.inputs.is_open and not self._listeners.isdisjoint(operator.upstream)

    def work_for(self, operator: Operator) -> Iterator[Work]:
        run, upstream = self._run, operator.upstream
        for flow in run.scheduler.live:
            place, lineage = flow.op.place, flow.lineage
            if place not in upstream:
                continue
            if flow.join and isinstance(place.node.config, Stream | Gatherer):
                yield Work(reader_sequence(flow), lineage.round, flow.join.cursor.taken)
            else:
                yield Work(lineage.sequence, lineage.round)
        for op, round, sequence in run.frontier.census or ():
            if op.place in upstream:
                yield Work(sequence, round)
        for other in self.operators.values():
            if other.output in upstream:
                yield from (Work((other.number,), r, NEVER_DUE) for r in other.open_rounds())
        if self.may_be_pushed(operator) and operator.watermark.has_source(PUSHED):
            yield Work((PUSHED,), 0, NEVER_DUE)

    def may_survey(self) -> bool:
        flows = len(self._run.scheduler.live) + len(self._run.frontier.census or ())
        if flows > FEW_FLOWS:
            if monotonic() < self._next_survey:
                return False
            self._next_survey = monotonic() + flows * SURVEY_SECONDS_PER_FLOW
        return True

    def review(self, is_idle: bool) -> None:
        self._is_behind = not (is_idle or self._run.config.is_trial or self.may_survey())
        if not self._is_behind:
            for operator in self.operators.values():
                operator.review()

    def seconds_to_next(self) -> float:
        waits = [operator.seconds_to_next() for operator in self.operators.values()]
        return 0.05 if self._is_behind else min(waits, default=NEVER_DUE)

    def open_round(self, round: int, firsts: list[Place]) -> None:
        """Open the `all` windows that a round's flows can reach without leaving the round."""
        if per_round := [operator for operator in self.operators.values() if operator.is_per_round]:
            if round == 0:
                outlets = (s.output for s in self.operators.values() if not s.is_per_round)
                reached = set(in_flow_order(firsts, onward))
                firsts = firsts + [output for output in outlets if output in reached]
            reached = set(in_flow_order(firsts, self._within_round))
            for operator in per_round:
                if not reached.isdisjoint(operator.inputs):
                    operator.open_round(round)

    def _within_round(self, place: Place) -> list[Place]:
        operator, source = self.operators.get(place.node), self._run.sources.get(place.node)
        if isinstance(place.plan, Intake) and operator and not operator.is_per_round:
            return []
        return [] if place.stage == "wait" and source and source.rounds else onward(place)

    def replace_round(self, last: int, new: int) -> None:
        for operator in self.operators.values():
            operator.replace_round(last, new)

    def add_to(self, checkpoint: Checkpoint) -> None:
        for operator in self.operators.values():
            operator.storage.add_to(checkpoint)

    def carry(self) -> None:
        for operator in self.operators.values():
            operator.carry(self._run.journal.store)

    def restore(self, retried: Iterable[tuple[Place, int]]) -> None:
        for operator in self.operators.values():
            operator.storage.restore(self._run.journal.store)
        self._refuse_losses()
        for place, round in set(retried) if self.operators else ():
            reached = set(in_flow_order([place], onward))
            for operator in self.operators.values():
                if operator.has_closed_for(round) and not reached.isdisjoint(operator.inputs):
                    raise Refused(
                        f"{operator.node.span}: a failed flow feeds this `{operator.node.name}`, "
                        "whose results are out already, and would be wrong or doubled by it. "
                        "Nothing was changed. Begin again with `scraper run --fresh`"
                    )

    def _refuse_losses(self) -> None:
        """Raise `Refused` if an edit has left stored events with no window or pair to hold them."""
        run = self._run
        for name, at in run.keyed.names.lost.items():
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
