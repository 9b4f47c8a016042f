"""Streams: a flow reads a source, and starts a child for each element as there is room.

With `do`, the reader is the arriving flow. A plain stream leaves a detached reader behind.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from time import monotonic
from typing import TYPE_CHECKING, Any

from scraper.runtime.core.endings import adopt
from scraper.runtime.core.flow import (
    PARKED,
    STOP,
    BadElement,
    Batch,
    Event,
    Flow,
    Join,
    Lineage,
    Op,
    OpStep,
    SequenceNumber,
    Wait,
    listed,
)
from scraper.runtime.core.joins import begin_join
from scraper.runtime.core.shortcuts import END_OF_CHUNK, ShortcutRunner, shortcuts_from
from scraper.runtime.report import FailureRecord
from scraper.typing.bindings import SOURCE
from scraper.typing.forms import Source
from scraper.typing.scope import Map

if TYPE_CHECKING:
    from scraper.runtime.run import Run

# Nested streams multiply their concurrency. Past this many flows, each makes do with one element.
CROWD = 10_000
_NOT_PLAIN = frozenset({Wait, BadElement, Event, type(END_OF_CHUNK)})
_TICKET = Lineage._fields.index("sequence")


def opener(run: Run, op: Op) -> OpStep:
    source: Source = op.place.plan
    push = run.scheduler.push

    def open_and_wait(flow: Flow) -> Any:
        flow.map[SOURCE] = source.open(flow)
        begin_join(flow, op.next)
        flow.save(op.next)
        push(flow)
        return PARKED

    if not op.place.detached:
        return open_and_wait
    wait = run.ops[op.place.detached]
    carried = wait.place.live - {SOURCE}

    def open_and_leave(flow: Flow) -> Any:
        values = {key: flow.map[key] for key in carried}
        values[SOURCE] = source.open(flow)
        flow.op = op.next
        flow.save(op.next)
        push(flow)
        start_reader(run, wait, values, flow.lineage.detached(), flow, held=not source.rounds)
        return PARKED

    return open_and_leave


def start_reader(
    run: Run, wait: Op, values: Map, lineage: Lineage, starter: Flow | None, held: bool = True
) -> None:
    """It runs next, before the flows whose elements or events come later, and unless it never
    ends it is `held` by its starter's limiter.
    """
    reader = _detached_reader(run, wait, values, lineage)
    if starter and held:
        reader.share_limiter(starter)
    # Between slices, the stack that was cut off is still there. An empty one is gone.
    (run.scheduler.push if starter or run.scheduler.stack else run.scheduler.wake)(reader)


def _detached_reader(run: Run, wait: Op, values: Map, lineage: Lineage) -> Flow:
    reader = Flow(run, wait, values, lineage)
    begin_join(reader, wait)
    run.rounds.enter(lineage.round)
    return reader


def reader_sequence(reader: Flow) -> SequenceNumber:
    """What the sequences of a reader's elements begin with."""
    assert reader.join
    cursor = reader.join.cursor
    cursor.number = cursor.number or reader.run.journal.reserve_ids(1)
    return (*reader.lineage.sequence, cursor.number)


class StreamReader:
    """The step of a reader."""

    def __init__(self, run: Run, op: Op) -> None:
        assert op.place.elements
        source = run.sources.get(op.place.node)
        self._run, self._op, self._form = run, op, op.place.node.config
        self._elements = source.elements if source else listed
        self._starts_rounds = bool(source and source.rounds)
        self._first = run.ops[op.place.elements]
        self._put = str(self._form.put)
        self._also: dict[str, str] = getattr(self._form, "also", {})
        self._carried = self._first.place.live - {self._put, *self._also}
        self._numbers_elements = run.windows.needs_sequence(self._first.place)

    def step(self, flow: Flow) -> Any:
        scheduler, join = self._run.scheduler, flow.join
        assert join
        if self._starts_rounds and self._run.rounds.must_wait(flow, join.cursor, self._first.place):
            return PARKED
        running = join.running
        if running >= self._form.concurrency or (running and len(scheduler.live) > CROWD):
            return PARKED
        # It stays on the stack, under whatever its elements put there, and goes on after that.
        scheduler.push(flow)
        if join.queued:
            scheduler.push(join.queued.popleft())
            return PARKED
        try:
            if join.elements is None:
                elements = self._elements(flow, flow.map[SOURCE], join.cursor)
                join.elements = chain.from_iterable(self._unbatched(flow, join, elements))
            if self._start_elements(flow, join, join.elements):
                return PARKED
        except Exception:
            self._step_off(flow)
            raise
        self._step_off(flow)
        if len(join.children) > len(join.to_retry):
            return PARKED
        if failure := next(iter(join.to_retry.values()), join.to_catch):
            self._run.endings.fail_with(flow, failure)
            return PARKED
        return None if self._form.do and not flow.is_stray else STOP

    def _unbatched(self, flow: Flow, join: Join, yielded: Iterator[Any]) -> Iterator[Iterable[Any]]:
        # A window has to learn of a page's say in its events, which only a flow can tell it.
        needs_flows = self._also or (flow.lineage.home and self._run.windows.operators)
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

    def _step_off(self, flow: Flow) -> None:
        self._run.scheduler.stack.pop()
        flow.is_scheduled = False

    def _start_elements(self, flow: Flow, join: Join, elements: Iterator[Any]) -> bool:
        """Go on while elements end at once, and say whether the source may have more.

        This is the hot loop of data flows. Most elements end without waiting, failing or meeting a
        control form, so they borrow one `Flow`, which is made a real one only if that happens.
        """
        scheduler, cursor, first, put = self._run.scheduler, join.cursor, self._first, self._put
        stack, deadline, crumb = scheduler.stack, scheduler.deadline, scheduler.crumb
        suspects, is_simple = scheduler.suspects, not (self._also or self._starts_rounds)
        height = len(stack)
        shared = {key: flow.map[key] for key in self._carried}
        lineage = flow.lineage
        sequence = reader_sequence(flow) if self._numbers_elements else None
        # This is `lineage._replace(sequence=…)`, which would be too slow here.
        head, tail, new = lineage[:_TICKET], lineage[_TICKET + 1 :], tuple.__new__
        child = Flow(self._run, first, {}, lineage)
        child.limiter = join
        unsaved = child.saved
        for element in elements:
            if element.__class__ in _NOT_PLAIN or self._starts_rounds:
                self._start_unusual(flow, join, shared, element)
                return True
            slot = cursor.taken
            cursor.taken = slot + 1
            child.map = {**shared, put: element} if is_simple else self._map_of(shared, element)
            child.lineage = new(Lineage, (*head, (*sequence, slot), *tail)) if sequence else lineage
            crumb[0] = mark = (slot << 20) + first.number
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
                adopt(join, child, slot)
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
        run, cursor = self._run, join.cursor
        if yielded is END_OF_CHUNK:
            return
        if isinstance(yielded, Wait):
            self._step_off(reader)
            run.scheduler.wait(reader, self._op, yielded.until(), self._op)
            return
        if isinstance(yielded, BadElement) and join.shares_failure:
            raise yielded.failure
        sequence = (*reader_sequence(reader), cursor.taken) if self._numbers_elements else ()
        cursor.taken += 1
        if isinstance(yielded, BadElement):
            failure = FailureRecord.of(yielded.failure, self._op.place.node, reader, run.vault)
            if run.endings.defer_to_catch(join, failure):
                return
            # It fails as a reader of that element alone, which is what a retry then runs.
            values = {**reader.map, SOURCE: yielded.opened}
            stray = _detached_reader(run, self._op, values, reader.lineage)
            stray.is_stray = True
            run.endings.fail_with(stray, failure)
            return
        if isinstance(yielded, Event):
            element, round = yielded.element, yielded.round
        else:
            element, round = yielded, run.rounds.begin(cursor, self._first.place)
        lineage = reader.lineage._replace(
            round=round, is_marked=False, subflow=None, sequence=sequence
        )
        flow = Flow(run, self._first, self._map_of(shared, element), lineage)
        run.rounds.enter(round)
        flow.limiter = join
        join.live += 1
        if not (self._starts_rounds and run.frontier.hold_for_carried(flow)):
            run.scheduler.push(flow)
