"""One window or pair in a run: taking flows in, keeping its clock, and sending results on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from scraper.runtime.flow import STOP, Flow, Lineage
from scraper.runtime.gathering.count_windows import CountWindows
from scraper.runtime.gathering.pairs import Pairs
from scraper.runtime.gathering.progress import Progress, Work
from scraper.runtime.gathering.state import NEVER_DUE, State, pack, to_millis, unpack
from scraper.runtime.gathering.time_windows import Intervals, TimeWindows
from scraper.runtime.plans import Shortcut
from scraper.runtime.readers import start_reader
from scraper.store.interface import Checkpoint, main_round
from scraper.typing.bindings import SOURCE
from scraper.typing.event_forms import Pair
from scraper.typing.events import Intake
from scraper.typing.places import Place
from scraper.values.clock import now
from scraper.values.failures import Failure, Refused
from scraper.values.stored import type_to_data
from scraper.values.types import INT

if TYPE_CHECKING:
    from scraper.runtime.gathering.network import Network
    from scraper.runtime.run import Run

# The key of what a station stores about itself. The other keys are its state's.
NOTES = ""
_FIRST_TIME = to_millis(datetime.min.replace(tzinfo=UTC))
_LAST_TIME = to_millis(datetime.max.replace(tzinfo=UTC))


class Station:
    def __init__(self, run: Run, network: Network, inlets: list[Place]) -> None:
        assert inlets[0].detached
        self.node, self.inlets, self.outlet = inlets[0].node, inlets, inlets[0].detached
        self.form: Any = self.node.config
        self.name = run.memory.names.of_node(self.node)
        # As the source of its results' tickets. Readings have positive numbers.
        self.number = -1 - self.name
        self.is_per_round = getattr(self.form, "window", ("",))[0] == "all"
        has_clock = self.form.within is not None if self._is_pair else self.form.window.unit == "ms"
        self.has_event_time = has_clock and bool(self.form.time)
        self.has_wall_clock = has_clock and not self.form.time
        self.upstream: set[Place] = set()  # from where flows get here, with no gatherer between
        self.is_fed = True
        self.states: dict[int, State] = {}
        self.progress = Progress()
        self._run, self._network = run, network
        self._intakes: list[Intake] = [place.plan for place in inlets]
        self._trust = Lineage()
        self._surveyed_at = -1
        self._stored_notes: dict[int, bytes] = {}

    @property
    def _is_pair(self) -> bool:
        return isinstance(self.form, Pair)

    def state(self, round: int) -> Any:
        if round not in self.states:
            self.states[round] = self._new_state()
        return self.states[round]

    def _new_state(self) -> State:
        if self._is_pair:
            return Pairs(self.form, self._intakes, self._run.counts)
        if self.form.window.unit != "ms":
            return CountWindows(self.form, self._intakes)
        return (Intervals if self.form.results == "intervals" else TimeWindows)(
            self.form, self._intakes
        )

    def step(self, place: Place) -> Callable[[Flow], Any]:
        intake: Intake = place.plan
        read, is_millis, has_time = intake.read, intake.time is INT, intake.time is not None
        progress, is_clocked = self.progress, self.has_event_time
        lasting = None if self.is_per_round else self.state(0)
        late = lasting.late if lasting else 0
        side = (int(place.stage == "other"),) if self._is_pair else ()

        def gather(flow: Flow) -> Any:
            event = read(flow.map)
            state: Any = lasting or self.open_round(main_round(flow.lineage.round))
            if not has_time:
                time = max(to_millis(now()), state.clock)
                state.advance(time)
            else:
                time = event[0] if is_millis else to_millis(event[0])
                if not is_clocked or time - late >= progress.known_until:
                    self._keep_time(state, flow, time)
            if flow.lineage.home:
                self._heed(flow.lineage)
            try:
                state.add(*side, event, time)
            finally:
                if state.results:
                    self.send(state, main_round(flow.lineage.round) if lasting is None else 0, flow)
            return STOP

        return gather

    def shortcut(self, place: Place) -> Shortcut | None:
        """For the events that tell the clock nothing new, and have no result at once."""
        state, intake, progress = self.states.get(0), place.plan, self.progress
        if not isinstance(state, TimeWindows) or not self.has_event_time or state.is_running:
            return None
        if state.hash:
            return None

        def drain(events: Iterator[Any]) -> None:
            if intake.time is not INT:
                events = ((to_millis(time), *rest) for time, *rest in events)
            state.add_all(events, before=progress.known_until + state.late)

        return Shortcut(intake.read, drain=drain)

    def _keep_time(self, state: State, flow: Flow, time: int) -> None:
        if not _FIRST_TIME <= time <= _LAST_TIME:
            cause = "a time is outside the years 1 to 9999"
            raise Failure("convert", f"{cause}: {time} ms", cause=cause)
        if not self.has_event_time or not (ticket := flow.lineage.ticket):
            return
        epoch = self._run.scheduler.epoch
        if self._surveyed_at != epoch and self._network.may_survey():
            self.progress.survey(self.work(), ticket)
            self._surveyed_at = epoch
        if self._surveyed_at == epoch:
            state.advance(self.progress.reached(state.step, ticket))
        self.progress.note(ticket, (time - state.late) // state.step * state.step)

    def _heed(self, lineage: Lineage) -> None:
        """Results are trusted no more than the flows that they are made from."""
        home, is_public = (
            self._trust.home or lineage.home,
            self._trust.is_public or lineage.is_public,
        )
        self._trust = Lineage(home=home, is_public=is_public)

    def work(self) -> Iterator[Work]:
        return self._network.work_for(self)

    def review(self) -> None:
        """Between slices: close what the clock has passed, and all if the input has ended."""
        if any(f.is_scheduled and f.op.place is self.outlet for f in self._run.scheduler.live):
            return  # New results would overtake those that are on their way out.
        work, may_be_pushed = list(self.work()), self._network.may_be_pushed(self)
        self.is_fed = bool(work) or may_be_pushed
        if self.is_per_round:
            busy = {main_round(each.round) for each in work} | ({0} if may_be_pushed else set())
            for round in [r for r, state in self.states.items() if not state.has_closed]:
                if round not in busy:
                    self.states[round].flush()
                    self.send(self.states[round], round)
                    self._run.rounds.leave(round)
            return
        state = self.state(0)
        if not self.is_fed:
            state.flush()
        elif self.has_wall_clock:
            state.advance(to_millis(now()))
        elif self.has_event_time:
            self.progress.survey(work)
            self._surveyed_at = -1
            state.advance(self.progress.reached(state.step))
        self.send(state, 0)

    def open_round(self, round: int) -> State:
        """`all` has a result for a round even if no flow comes, and the round waits for it."""
        if round not in self.states:
            self._run.rounds.enter(round)
            self.states[round] = self._new_state()
        return self.states[round]

    def has_closed_for(self, round: int) -> bool:
        """Whether results are out that a flow of this round, or a result of it, could belong in."""
        states = map(self.states.get, (0, main_round(round)))
        return any(state and state.has_closed for state in states)

    def open_rounds(self) -> list[int]:
        if self.is_per_round:
            return [round for round, state in self.states.items() if not state.has_closed]
        return [0] if self.is_fed else []

    def seconds_to_next(self) -> float:
        due = self.states[0].next_due if self.has_wall_clock else NEVER_DUE
        return due if due == NEVER_DUE else max(0.0, (due - to_millis(now())) / 1000)

    def send(self, state: State, round: int, cause: Flow | None = None) -> None:
        if state.results:
            results, state.results = state.results, []
            lineage = self._trust._replace(round=round, ticket=(self.number,))
            run = self._run
            start_reader(run, run.ops[self.outlet], {**run.args, SOURCE: results}, lineage, cause)

    def add_to(self, checkpoint: Checkpoint) -> None:
        for round, state in self.states.items():
            entries = state.changes()
            trust = [self._trust.home, self._trust.is_public]
            progress = self.progress.to_data()
            notes = pack(
                [self._outline(), state.clock, state.has_closed, progress, trust, *self._inputs()]
            )
            if notes != self._stored_notes.get(round):
                entries[NOTES] = self._stored_notes[round] = notes
            if entries:
                checkpoint.marks.append((round, self.name, entries))

    def forget_round(self, round: int) -> None:
        self.states.pop(round, None)
        self._stored_notes.pop(round, None)

    def restore(self) -> None:
        for round, stored in self._run.journal.store.marks_of(self.name).items():
            entries = {key: unpack(data) for key, data in stored.items()}
            outline, clock, has_closed, progress, trust, *inputs = entries.pop(NOTES)
            is_alike = outline == unpack(pack(self._outline())) and inputs in ([], self._inputs())
            if entries and not is_alike:
                raise Refused(
                    f"{self.node.span}: this `{self.node.name}` holds events that were gathered "
                    "with other options. Nothing was changed. Undo that edit, or begin again with "
                    "`--fresh`"
                )
            state = self.state(round)
            state.restore(entries)
            state.advance(clock)
            state.has_closed = has_closed
            self.progress.restore(progress)
            self._trust = Lineage(home=trust[0], is_public=trust[1])
            if self.is_per_round and not has_closed:
                self._run.rounds.enter(round)

    def _inputs(self) -> list[str]:
        """The templates that each event was read through, as they are written."""
        form = self.form
        if self._is_pair:
            terms = [given[name] for given in (form.on, form.time) if given for name in form.pair]
        else:
            values = (term for each in self._intakes[0].aggregators for term in each.terms)
            terms = [form.time, *(form.by or {}).values(), *values]
        return [term.span.text if term else "" for term in terms]

    def _outline(self) -> list[Any]:
        """The options and the types that the stored state depends on."""
        options = [
            getattr(self.form, name, None) for name in ("window", "slide", "results", "pair")
        ]
        gathered = self.outlet.before.keys[SOURCE].type
        aggregators = [(each.name, each.size) for each in self._intakes[0].aggregators]
        return [options, aggregators, type_to_data(gathered), type_to_data(self._intakes[0].key)]
