"""One window or pair in a run: taking flows in, keeping its clock, and sending results on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, cast

from scraper.runtime.context import STOP, FlowContext, Lineage
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow
from scraper.runtime.core.shortcuts import shortcuts_from
from scraper.runtime.core.streams import detached_reader
from scraper.runtime.facts import NeedsFlow, Shortcut
from scraper.runtime.windows.arrival import ArrivalClock
from scraper.runtime.windows.count_windows import CountWindows
from scraper.runtime.windows.pairs import Pairs
from scraper.runtime.windows.results import Result
from scraper.runtime.windows.state import NEVER_DUE, Memory, State, to_millis
from scraper.runtime.windows.time_windows import Intervals, Running, TimeWindows
from scraper.runtime.windows.watermark import Watermark, Work
from scraper.runtime.windows.work import PendingWork
from scraper.store.interface import main_round
from scraper.typing.bindings import SOURCE
from scraper.typing.event_forms import Pair, Window
from scraper.typing.places import Place
from scraper.typing.plans import Intake
from scraper.values.clock import CLOCK_CHECK_SECONDS
from scraper.values.failures import Failure
from scraper.values.types import INT

# A shortcut takes no more events once it has so many results to send.
MOST_RESULTS = 4096
_FIRST_TIME = to_millis(datetime.min.replace(tzinfo=UTC))
_LAST_TIME = to_millis(datetime.max.replace(tzinfo=UTC))
_TIME_WINDOWS = {"closed": TimeWindows, "running": Running, "intervals": Intervals}


class Operator:
    """`window: all` has a state for each round. Any other has one for all, under round 0."""

    def __init__(
        self, engine: Engine, work: PendingWork, inputs: list[Place], id: int, memory: Memory
    ) -> None:
        assert inputs[0].detached
        self.node, self.inputs, self.output = inputs[0].node, inputs, inputs[0].detached
        form = self.node.config
        assert isinstance(form, Window | Pair)
        self.form = form
        self.intakes = [place.plan_as(Intake) for place in inputs]
        self.id = id
        self.is_per_round = isinstance(form, Window) and form.window.unit == "all"
        has_clock = form.within is not None if isinstance(form, Pair) else form.window.unit == "ms"
        self.has_event_time = has_clock and bool(self.form.time)
        self.has_wall_clock = has_clock and not self.form.time
        self.upstream: set[Place] = set()  # whose flows get here by way of no other operator
        # A window upstream that spans rounds may send events when their round seemed to be over.
        self.may_reopen = False
        self.states: dict[int, State] = {}
        self.watermark = Watermark()
        # Results get the latest event's round, and `home`, `is_public` and `is_marked` from any.
        self.origin = Lineage()
        self.unmarked_sides: set[int] = set()  # those that had an event from behind no lasting mark
        self._engine, self._work = engine, work
        self._ops, self._ready, self._rounds = engine.ops, engine.ready, engine.rounds
        self._fed_rounds = {0}
        self._surveyed_at = -1
        self._memory, self._clock = memory, ArrivalClock()
        # For each state with a backlog of results: their round, which must not end before them.
        self._held_rounds: dict[int, int] = {}

    def state(self, round: int) -> State:
        if round not in self.states:
            self.states[round] = self._new_state()
        return self.states[round]

    def _new_state(self) -> State:
        if isinstance(self.form, Pair):
            return Pairs(self.form, self.intakes, self._memory, self._engine.counts)
        is_timed = self.form.window.unit == "ms"
        kind = _TIME_WINDOWS[self.form.results] if is_timed else CountWindows
        return kind(self.form, self.intakes, self._memory)

    def step(self, place: Place) -> Callable[[Flow], Any]:
        intake = place.plan_as(Intake)
        read, is_millis, has_time = intake.read, intake.time is INT, intake.time is not None
        watermark, is_clocked, side = self.watermark, self.has_event_time, _side(place)
        late = 0 if self.is_per_round else self.state(0).late

        def gather(flow: Flow) -> Any:
            event = read(flow.map)
            state = self._admit(flow.lineage, side)
            if not has_time:
                time = self._time_of_arrival(state)
            else:
                time = event[0] if is_millis else to_millis(event[0])
                if not is_clocked or time - late >= watermark.known_until:
                    self._keep_time(state, flow, time)
            try:
                state.add(event, time, side)
            finally:
                if state.results.latest:
                    self._send(flow.lineage.round, flow)
            return STOP

        return gather

    def shortcut(self, place: Place) -> Shortcut | None:
        """Ask for it once the places after this operator have theirs."""
        intake, side = place.plan_as(Intake), _side(place)

        def drain_timed(reader: FlowContext, events: Iterator[Any]) -> None:
            """Takes events until one is so late in time that it could move the watermark."""
            state = self._admit(reader.lineage, side)
            assert isinstance(state, TimeWindows)
            if intake.time is not INT:
                events = ((to_millis(time), *rest) for time, *rest in events)
            state.add_all(events, before=self.watermark.known_until + state.late)

        def drain(reader: FlowContext, events: Iterator[Any]) -> None:
            """Takes events that have no time of their own, as if all had arrived at once."""
            state = None
            try:
                for event in events:
                    if state is None:
                        state = self._admit(reader.lineage, side)
                        time = self._time_of_arrival(state)
                    elif len(state.results.latest) >= MOST_RESULTS:
                        raise NeedsFlow
                    state.add(event, time, side)
            finally:
                if state and state.results.latest:
                    self._send(reader.lineage.round, cast(Flow, reader))

        results = self.form.results if isinstance(self.form, Window) else "running"
        if intake.time:
            is_silent = self.has_event_time and results != "running"
            return Shortcut(intake.read, act_on_each=drain_timed) if is_silent else None
        # A shortcut cannot pause the source, so results must be few or never have to wait.
        assert self.output.elements
        is_quick = shortcuts_from(self._ops[self.output.elements]) is not None
        is_silent = self.is_per_round and results == "closed"
        return Shortcut(intake.read, act_on_each=drain) if is_quick or is_silent else None

    def _admit(self, lineage: Lineage, side: int) -> State:
        """Note where an event comes from, and give the state that is to take it."""
        round, origin = main_round(lineage.round), self.origin
        if round != origin.round or lineage.home or lineage.is_marked > origin.is_marked:
            self.origin = Lineage(
                round,
                home=origin.home or lineage.home,
                is_public=origin.is_public or lineage.is_public,
                is_marked=origin.is_marked or lineage.is_marked,
            )
        if not lineage.is_marked:
            self.unmarked_sides.add(side)
        state = self.open_round(round) if self.is_per_round else self.states[0]
        state.keep_to_budget()
        return state

    def _time_of_arrival(self, state: State) -> int:
        time = self._clock.read(state.clock)
        state.advance(time)
        return time

    def _keep_time(self, state: State, flow: Flow, time: int) -> None:
        """Close what the earlier events allow, and then tell the watermark of this one."""
        if not _FIRST_TIME <= time <= _LAST_TIME:
            cause = "a time is outside the years 1 to 9999"
            raise Failure("convert", f"{cause}: {time} ms", cause=cause)
        if not self.has_event_time or not (sequence := flow.lineage.sequence):
            return
        epoch = self._ready.epoch
        if self._surveyed_at != epoch and self._work.may_survey():
            self.watermark.survey(self._upstream_work(), sequence)
            self._surveyed_at = epoch
        if self._surveyed_at == epoch:
            state.advance(self.watermark.reached(state.step, sequence))
        self.watermark.note(sequence, (time - state.late) // state.step * state.step)

    def begin_new_run(self) -> None:
        """After restoring an earlier run's state: the new run sends the unmarked events again."""
        self.origin = self.origin._replace(round=0)
        for round, state in self.states.items():
            for side in self.unmarked_sides:
                state.give_up(side)
            self._send(round)

    def _upstream_work(self) -> Iterator[Work]:
        return self._work.at(self.upstream, self.watermark.sources)

    def pending_results(self) -> Iterator[Work]:
        # The numbers of sources are positive, and -1 is that of pushed events.
        rounds = [*self.open_rounds(), *self._held_rounds.values()]
        return (Work((-1 - self.id,), round, NEVER_DUE) for round in rounds)

    def review(self) -> None:
        """Between slices: close what the clock has passed, and all if the input has ended."""
        readers = [flow for flow in self._ready.live if flow.op.place is self.output]
        if any(reader.is_scheduled for reader in readers):
            return  # New results would overtake those that are on their way out.
        self._close_passed()
        for state in self.states.values():
            state.keep_to_budget()
        if self._held_rounds and _has_room(readers, self.form.concurrency):
            self._send_from_backlog()

    def _close_passed(self) -> None:
        work = list(self._upstream_work())
        self._fed_rounds = {main_round(each.round) for each in work}
        if self._work.may_be_pushed(self.upstream):
            self._fed_rounds.add(0)
        if self.is_per_round:
            for round in self.open_rounds():
                if round not in self._fed_rounds:
                    self.states[round].flush()
                    self._send(round)
                    self._rounds.leave(round)
            return
        state = self.states[0]
        if not self._fed_rounds:
            state.flush()
        elif self.has_wall_clock:
            self._time_of_arrival(state)
        elif self.has_event_time:
            self.watermark.survey(work)
            self._surveyed_at = -1
            state.advance(self.watermark.reached(state.step))
        self._send(0)

    def open_round(self, round: int) -> State:
        """`all` has a result for a round even if no flow comes, and the round waits for it."""
        state = self.states.get(round)
        if state is None or (state.has_closed and round and self.may_reopen):
            self._rounds.enter(round)
            state = self.state(round)
            state.has_closed = False
        return state

    def has_closed_for(self, round: int) -> bool:
        """Whether results are out that a flow of this round, or a result of it, could belong in."""
        states = map(self.states.get, (0, main_round(round)))
        return any(state and state.has_closed for state in states)

    def open_rounds(self) -> list[int]:
        """The rounds in which it may yet have results, without the help of the wall clock."""
        if self.is_per_round:
            return [round for round, state in self.states.items() if not state.has_closed]
        return list(self._fed_rounds)

    def replace_round(self, last: int, new: int) -> None:
        self.states.pop(last, None)
        if self.origin.round == last:
            self.origin = self.origin._replace(round=new)

    def seconds_to_next(self) -> float:
        if not self.has_wall_clock or (state := self.states[0]).next_due == NEVER_DUE:
            return NEVER_DUE
        seconds = self._clock.seconds_until(state.next_due, state.clock)
        return seconds if self._engine.config.is_trial else min(seconds, CLOCK_CHECK_SECONDS)

    def _send(self, round: int, cause: Flow | None = None) -> None:
        """Send on the results of a round's state, unless they have to wait behind a backlog."""
        key = main_round(round) if self.is_per_round else 0
        results = self.states[key].results
        if results.backlog:
            self.hold_round(key)
        elif results.latest:
            self._start_reader(results.take_batch(), self._round_of_results(key), cause)

    def _round_of_results(self, key: int) -> int:
        return key if self.is_per_round else self.origin.round

    def hold_round(self, key: int) -> None:
        """If the state with this key has a backlog, keep its round open until that is sent."""
        results = self.states[key].results
        if key not in self._held_rounds and (results.backlog or results.latest):
            results.end_batch()
            round = self._held_rounds[key] = self._round_of_results(key)
            self._rounds.reopen(round)
            self._rounds.enter(round)

    def _send_from_backlog(self) -> None:
        key, round = next(iter(self._held_rounds.items()))
        results = self.states[key].results
        self._start_reader(results.take_batch(), round)
        if not results.backlog:
            del self._held_rounds[key]
            self._rounds.leave(round)

    def _start_reader(self, results: list[Result], round: int, cause: Flow | None = None) -> None:
        self._rounds.reopen(round)
        lineage = self.origin._replace(round=round, sequence=(-1 - self.id,))
        values = {**self._engine.args, SOURCE: results}
        reader = detached_reader(self._engine, self._ops[self.output], values, lineage)
        if cause:
            reader.share_limiter(cause)
        # It goes before later events. Between slices, a stack that was cut off is still there.
        (self._ready.push if cause or self._ready.stack else self._ready.wake)(reader)


def _side(place: Place) -> int:
    return int(place.stage == "other")


def _has_room(readers: list[Flow], concurrency: int) -> bool:
    """Whether they have started all their results, and not too many of those are still running."""
    joins = [reader.join for reader in readers if reader.join]
    are_started = all(join.cursor.taken >= len(join.flow.map[SOURCE]) for join in joins)
    return are_started and sum(join.running for join in joins) < concurrency
