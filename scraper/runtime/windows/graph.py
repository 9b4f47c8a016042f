"""A run's windows and pairs together: what feeds each, and in which order they close."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from scraper.runtime.core.engine import Engine
from scraper.runtime.core.events import NamedStreams
from scraper.runtime.core.linker import Action
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.durability.node_ids import NodeNumbers
from scraper.runtime.windows.operator import Operator
from scraper.runtime.windows.state import NEVER_DUE, Memory
from scraper.runtime.windows.storage import HEADER, Storage
from scraper.runtime.windows.work import PendingWork
from scraper.store.interface import Checkpoint, Store
from scraper.store.scratch import ScratchSpace
from scraper.typing.events import onward
from scraper.typing.outline import Node
from scraper.typing.places import Place, in_flow_order
from scraper.typing.plans import Intake
from scraper.values.failures import Refused

MEMORY_SHARE = 0.5  # of the budget, for all windows and pairs together


class OperatorGraph:
    def __init__(
        self,
        engine: Engine,
        streams: NamedStreams,
        frontier: Frontier,
        store: Store,
        numbers: NodeNumbers,
    ) -> None:
        places = engine.program.places
        self._run, self._streams, self._store, self._numbers = engine, streams, store, numbers
        self._schedules = {p.node for p in places if p.is_schedule}
        inputs: defaultdict[Node, list[Place]] = defaultdict(list)
        if any(isinstance(place.plan, Intake) for place in places):
            frontier.track_positions()
            for place in in_flow_order(places, onward):
                if isinstance(place.plan, Intake):
                    inputs[place.node].append(place)
        self._work = PendingWork(engine.ready, frontier.positions, streams, engine.ids)
        self._scratch = ScratchSpace(engine.folder)
        self.operators: dict[Node, Operator] = {}  # Upstream ones come first.
        for node, each in inputs.items():
            memory = Memory(engine.memory.account(MEMORY_SHARE / len(inputs)), self._scratch)
            self.operators[node] = Operator(engine, self._work, each, numbers.of_node(node), memory)
        self._storages = {each: Storage(each) for each in self.operators.values()}
        self._connect(places)
        timed = (each for each in self.operators.values() if each.has_event_time)
        self.before_event_time = {place for each in timed for place in each.upstream}
        self._is_behind = False

    def _connect(self, places: list[Place]) -> None:
        sources: defaultdict[Place, list[Place]] = defaultdict(list)
        for place in places if self.operators else ():
            for to in () if isinstance(place.plan, Intake) else onward(place):
                sources[to].append(place)
        spanning = [each.output for each in self.operators.values() if not each.is_per_round]
        after_spanning = set(in_flow_order(spanning, onward))
        for operator in self.operators.values():
            operator.upstream = set(in_flow_order(operator.inputs, lambda p: list(sources[p])))
            operator.may_reopen = operator.output in after_spanning
            self._work.results[operator.output] = operator.pending_results

    def actions(self) -> Iterator[tuple[Place, Action]]:
        """Of each operator's inputs and of the `emit`s that feed it, downstream ones first."""
        for operator in reversed(self.operators.values()):
            for place in operator.inputs:
                yield place, Action(operator.step(place), True, operator.shortcut(place))
            yield from self._streams.actions(operator.upstream)

    def review(self, is_idle: bool) -> None:
        """Between slices: have each operator close what it can."""
        self._is_behind = not (is_idle or self._run.config.is_trial or self._work.may_survey())
        if not self._is_behind:
            for operator in self.operators.values():
                operator.review()

    def seconds_to_next(self) -> float:
        waits = [operator.seconds_to_next() for operator in self.operators.values()]
        return 0.05 if self._is_behind else min(waits, default=NEVER_DUE)

    def open_round(self, round: int, firsts: list[Place]) -> None:
        """Open the `all` windows that a round's flows can reach without leaving the round."""
        if per_round := [each for each in self.operators.values() if each.is_per_round]:
            if round == 0:
                outputs = (each.output for each in self.operators.values() if not each.is_per_round)
                reached = set(in_flow_order(firsts, onward))
                firsts = firsts + [output for output in outputs if output in reached]
            reached = set(in_flow_order(firsts, self._within_round))
            for operator in per_round:
                if not reached.isdisjoint(operator.inputs):
                    operator.open_round(round)

    def _within_round(self, place: Place) -> list[Place]:
        if isinstance(place.plan, Intake) and not self.operators[place.node].is_per_round:
            return []
        return [] if place.stage == "wait" and place.node in self._schedules else onward(place)

    def replace_round(self, last: int, new: int) -> None:
        for operator, storage in self._storages.items():
            operator.replace_round(last, new)
            storage.forget_round(last)

    def add_to(self, checkpoint: Checkpoint) -> None:
        self._scratch.check()
        for storage in self._storages.values():
            storage.add_to(checkpoint)

    def carry(self) -> None:
        """Keep the events from behind lasting marks that a run which is given up has left."""
        for operator, storage in self._storages.items():
            try:
                storage.restore(self._store, for_new_run=True)
            except Refused:
                self._run.log(f"{operator.node.span}: it has changed, so its events are dropped")
            operator.begin_new_run()

    def restore(self, retried: Iterable[tuple[Place, int]]) -> None:
        """`retried` has the place and the round of the failed flows that are to go on."""
        for storage in self._storages.values():
            storage.restore(self._store)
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
        for number, at in self._numbers.lost.items():
            states = self._store.keys_by_round("window_state", number).values()
            if any(keys != [HEADER] for keys in states):
                raise Refused(
                    f"the edited spec does not fit the run: the `{at.kind}` that was at line "
                    f"{at.line} in `{at.graph}` holds events, and is not in the spec any more. "
                    "Nothing was changed. Undo that edit, or begin again with `--fresh`"
                )
