"""Streams: a flow reads a source, and starts a child for each element as there is room.

With `do`, the reader is the arriving flow. A plain stream leaves a detached reader behind.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from itertools import chain
from time import monotonic
from typing import Any, NamedTuple, Protocol

from scraper.runtime.context import (
    STOP,
    BadElement,
    Batch,
    Event,
    Lineage,
    SequenceNumber,
    Wait,
    listed,
)
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import PARKED, Flow, Ids, Join, Op, OpStep
from scraper.runtime.core.ready import CROWD
from scraper.runtime.core.shortcuts import END_OF_CHUNK, ShortcutRunner, shortcuts_from
from scraper.typing.bindings import SOURCE
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Stream
from scraper.typing.places import Place
from scraper.typing.plans import Cursor, Map, Source

_NOT_PLAIN = frozenset({Wait, BadElement, Event, type(END_OF_CHUNK)})


class Schedules(Protocol):
    """For a source such as `every`, each of whose elements begins a round."""

    def must_wait(self, reader: Flow, cursor: Cursor, first: Place) -> bool:
        """Whether the last round is still to end and be stored. If so, the reader will be woken."""

    def begin_round(self, cursor: Cursor, first: Place) -> int:
        """A new round, in place of the cursor's last."""

    def start(self, flow: Flow) -> None:
        """Run the first flow of a round."""


class StreamNeeds(NamedTuple):
    """What the rest of a run asks of its streams. A worker's streams are asked nothing."""

    schedules: Schedules | None = None
    # The places from which a flow can get to a window that goes by the times of its events.
    before_event_time: Container[Place] = ()
    has_windows: bool = False


def opener(engine: Engine, op: Op) -> OpStep:
    source = op.place.plan_as(Source)
    push = engine.ready.push

    def open_and_wait(flow: Flow) -> Any:
        flow.map[SOURCE] = source.open(flow)
        flow.begin_join(op.next)
        flow.save(op.next)
        push(flow)
        return PARKED

    if not op.place.detached:
        return open_and_wait
    wait = engine.ops[op.place.detached]
    carried = wait.place.live - {SOURCE}

    def open_and_leave(flow: Flow) -> Any:
        values = {key: flow.map[key] for key in carried}
        values[SOURCE] = source.open(flow)
        flow.op = op.next
        flow.save(op.next)
        push(flow)
        reader = detached_reader(engine, wait, values, flow.lineage.detached())
        if not source.rounds:  # A schedule never ends, and would hold its starter's place for good.
            reader.share_limiter(flow)
        push(reader)
        return PARKED

    return open_and_leave


def detached_reader(engine: Engine, wait: Op, values: Map, lineage: Lineage) -> Flow:
    reader = Flow(engine, wait, values, lineage)
    reader.begin_join(wait)
    engine.rounds.enter(lineage.round)
    return reader


def reader_sequence(reader: Flow, cursor: Cursor, ids: Ids) -> SequenceNumber:
    """What the sequence numbers of a reader's elements begin with."""
    cursor.number = cursor.number or ids.reserve()
    return (*reader.lineage.sequence, cursor.number)


class StreamReader:
    """The step of the flows that read one stream node's source."""

    def __init__(self, engine: Engine, op: Op, source: Source | None, needs: StreamNeeds) -> None:
        """The results of a window have no `source`: they come as a list."""
        form = op.place.node.config
        assert op.place.elements and isinstance(form, Stream | Gatherer)
        self._engine, self._op, self._form = engine, op, form
        self._ready, self._scheduler, self._endings = engine.ready, engine.scheduler, engine.endings
        self._rounds, self._ids, self._lines = engine.rounds, engine.ids, engine.lines
        self._elements = source.elements if source else listed
        self._schedules = needs.schedules if source and source.rounds else None
        self._first = engine.ops[op.place.elements]
        self._put, self._also = str(form.put), form.also
        self._carried = self._first.place.live - {self._put, *self._also}
        self._numbers_elements = self._first.place in needs.before_event_time
        self._has_windows = needs.has_windows

    def step(self, flow: Flow) -> Any:
        ready, join = self._ready, flow.join
        assert join
        if self._schedules and self._schedules.must_wait(flow, join.cursor, self._first.place):
            return PARKED
        if flow.is_aside:
            self._lines.take_back(flow)
        running = join.running
        is_crowded = len(ready.live) > CROWD and ready.crowd - len(join.queued) > CROWD
        if running >= self._form.concurrency or (running and is_crowded):
            return PARKED
        # It stays on the stack, under whatever its elements put there, and goes on after that.
        ready.push(flow)
        if join.queued:
            ready.push(join.queued.popleft())
            return PARKED
        try:
            if join.elements is None:
                elements = self._elements(flow, flow.map[SOURCE], join.cursor)
                join.elements = chain.from_iterable(self._unbatched(flow, join, elements))
            if self._start_elements(flow, join, join.elements):
                return PARKED
        except Exception:
            ready.pop()
            raise
        ready.pop()
        if len(join.children) > len(join.to_retry):
            if join.aside and not join.running:
                self._lines.set_aside(flow)
            return PARKED
        if failure := next(iter(join.to_retry.values()), join.to_catch):
            self._endings.fail_with(flow, failure)
            return PARKED
        return None if self._form.do and not flow.is_stray else STOP

    def _unbatched(self, flow: Flow, join: Join, yielded: Iterator[Any]) -> Iterator[Iterable[Any]]:
        # A window has to know which page its events come from, and only a flow can tell it.
        needs_flows = self._also or (flow.lineage.home and self._has_windows)
        shortcuts = None if needs_flows else shortcuts_from(self._first)
        shared = {key: flow.map[key] for key in self._carried}
        runner = shortcuts and ShortcutRunner(shortcuts, flow, join.cursor, shared, self._put)
        for each in yielded:
            if each.__class__ is not Batch:
                yield (each,)
            elif runner:
                yield runner.run(each.elements)
            else:
                yield each.elements

    def _start_elements(self, flow: Flow, join: Join, elements: Iterator[Any]) -> bool:
        """Go on while elements end at once, and say whether the source may have more.

        This is the hot loop of data flows. Most elements end without waiting, failing or meeting a
        control form, so they borrow one `Flow`, which is made a real one only if that happens.
        """
        scheduler, cursor, first, put = self._scheduler, join.cursor, self._first, self._put
        stack, deadline, marker = self._ready.stack, scheduler.deadline, scheduler.marker
        suspects, is_simple = scheduler.suspects, not self._also
        height = len(stack)
        shared = {key: flow.map[key] for key in self._carried}
        lineage = flow.lineage
        sequence = reader_sequence(flow, cursor, self._ids) if self._numbers_elements else None
        # With these it does `lineage._replace(sequence=…)`, which would be too slow here.
        head, new = lineage[:-1], tuple.__new__
        child = Flow(flow.run, first, {}, lineage)
        child.limiter = join
        unsaved = child.saved
        for element in elements:
            if element.__class__ in _NOT_PLAIN or self._schedules:
                self._start_unusual(flow, join, shared, element)
                return True
            slot = cursor.taken
            cursor.taken = slot + 1
            child.map = {**shared, put: element} if is_simple else self._map_of(shared, element)
            child.lineage = new(Lineage, (*head, (*sequence, slot))) if sequence else lineage
            marker[0] = mark = (slot << 20) + first.number
            op, signal = first, None
            try:
                while op.is_plain and mark not in suspects:
                    signal = op.step(child)
                    if signal is None:
                        op = op.next
                    elif signal.__class__ is Op:
                        op, signal = signal, None
                    else:
                        break
            except (Exception, SystemExit) as error:
                signal = error
            if signal is not STOP and not op.is_end:
                if child.saved is unsaved:
                    child.saved = first, self._map_of(shared, element), None
                child.op = op
                join.adopt(child, slot)
                if signal is None:
                    scheduler.advance(child)
                else:
                    scheduler.settle(child, op, signal)
                return True
            child.saved = unsaved
            if len(stack) != height or monotonic() > deadline:
                return True
        return False

    def _map_of(self, shared: Map, element: Any) -> Map:
        values = {**shared, self._put: element}
        for key, field in self._also.items():
            values[key] = element[field]
        return values

    def _start_unusual(self, reader: Flow, join: Join, shared: Map, yielded: Any) -> None:
        if isinstance(yielded, Wait):
            self._ready.pop()
            self._scheduler.wait(reader, self._op, yielded.until(), self._op)
        elif isinstance(yielded, BadElement):
            self._fail_element(reader, join, yielded)
        elif isinstance(yielded, Event):
            values = self._map_of(shared, yielded.element)
            self._ready.push(self._in_own_round(reader, join, values, yielded.round))
        elif yielded is not END_OF_CHUNK:
            assert self._schedules
            round = self._schedules.begin_round(join.cursor, self._first.place)
            flow = self._in_own_round(reader, join, self._map_of(shared, yielded), round)
            self._schedules.start(flow)

    def _fail_element(self, reader: Flow, join: Join, bad: BadElement) -> None:
        if join.shares_failure:
            raise bad.failure
        join.cursor.taken += 1
        failure = reader.failure(bad.failure, self._op.place)
        if not self._endings.defer_to_catch(join, failure):
            # It fails as a reader of that element alone, which is what a retry then runs.
            values = {**reader.map, SOURCE: bad.opened}
            stray = detached_reader(self._engine, self._op, values, reader.lineage)
            stray.is_stray = True
            self._endings.fail_with(stray, failure)

    def _in_own_round(self, reader: Flow, join: Join, values: Map, round: int) -> Flow:
        cursor = join.cursor
        sequence: SequenceNumber = ()
        if self._numbers_elements:
            sequence = (*reader_sequence(reader, cursor, self._ids), cursor.taken)
        cursor.taken += 1
        lineage = reader.lineage._replace(
            round=round, is_marked=False, is_subflow=False, sequence=sequence
        )
        flow = Flow(reader.run, self._first, values, lineage)
        self._rounds.enter(round)
        flow.limiter = join
        join.live += 1
        join.is_strict = True  # Callers and brokers must feel it when events are not dealt with.
        return flow
