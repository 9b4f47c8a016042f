"""Forks and streams: a flow starts children, waits for them, and takes their results.

All of it is held in `Join` records rather than in tasks, so that it can be stored and restored.
"""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING, Any

from scraper.runtime.endings import adopt
from scraper.runtime.flow import PARKED, BadElement, Flow, Join, Lineage, Op, Wait
from scraper.typing.forms import Fork, Source, Stream
from scraper.typing.transfer import SOURCE
from scraper.values.limits import check_items

if TYPE_CHECKING:
    from scraper.runtime.run import Run

OpStep = Callable[[Flow], Any]

# Nested streams multiply their concurrency. Past this many flows, each makes do with one element.
CROWD = 10_000


def step(run: Run, op: Op) -> OpStep:
    form, stage = op.place.node.config, op.place.stage
    if stage == "join":
        return _take_results(run, op, form)
    if isinstance(form, Fork):
        return _fork(run, op) if stage == "node" else _await_branches
    return _open(run, op, form) if stage == "node" else _pump(run, op, form)


def begin_join(flow: Flow, wait: Op) -> Join:
    form = wait.place.node.config
    flow.op = wait
    shares_failure = isinstance(form, Fork) or bool(form.collect or flow.lineage.errand)
    flow.join = Join(flow, shares_failure)
    return flow.join


def _fork(run: Run, op: Op) -> OpStep:
    wait, push = op.next, run.scheduler.push
    branches = [run.ops[place] for place in wait.place.bodies.values()]

    def fork(flow: Flow) -> Any:
        join = begin_join(flow, wait)
        flow.save(wait)
        push(flow)
        for slot, branch in reversed(list(enumerate(branches))):
            child = Flow(run, branch, flow.saved[1], flow.lineage)
            adopt(join, child, slot)
            child.claims, child.fingerprint = flow.claims, flow.fingerprint
            push(child)
        return PARKED

    return fork


def _await_branches(flow: Flow) -> Any:
    return PARKED if flow.join and flow.join.children else None


def _open(run: Run, op: Op, form: Stream) -> OpStep:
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
        reader = Flow(run, wait, values, flow.lineage.detached())
        begin_join(reader, wait)
        run.rounds.enter(flow.lineage.round)
        # It counts against whatever holds back its starter, or a fast outer stream would pile up
        # readers without end. One that never ends must not.
        if flow.allowance and not source.rounds:
            reader.allowance = flow.allowance
            flow.allowance.live += 1
        flow.op = op.next
        flow.save(op.next)
        push(flow)
        push(reader)
        return PARKED

    return open_and_leave


def _pump(run: Run, op: Op, form: Stream) -> OpStep:
    assert op.place.elements
    source, first = run.sources[op.place.node], run.ops[op.place.elements]
    put, concurrency = str(form.put), form.concurrency
    carried = first.place.live - {put}
    scheduler, rounds = run.scheduler, run.rounds
    live, advance = scheduler.live, scheduler.advance

    def pump(flow: Flow) -> Any:
        join = flow.join
        assert join
        cursor, stack = join.cursor, scheduler.stack
        if join.elements is None:
            join.elements = source.elements(flow, flow.map[SOURCE], cursor)
        if source.rounds and rounds.must_wait(flow, cursor):
            return PARKED
        if join.live >= concurrency or (join.live and len(live) > CROWD):
            return PARKED
        shared = {key: flow.map[key] for key in carried}
        # It stays on the stack, under whatever its elements put there, and goes on after that.
        scheduler.push(flow)
        height, deadline, elements = len(stack), scheduler.deadline, join.elements
        try:
            for element in elements:
                if element.__class__ is Wait:
                    _step_off(flow, stack)
                    scheduler.wait(flow, op, element.until(), op)
                    return PARKED
                if element.__class__ is BadElement:
                    _set_aside(flow, op, element)
                    return PARKED
                slot = cursor.taken
                cursor.taken = slot + 1
                if source.rounds:
                    lineage = Lineage(rounds.begin(cursor))
                    scheduler.push(Flow(run, first, {**shared, put: element}, lineage))
                    return PARKED
                child = Flow(run, first, {**shared, put: element}, flow.lineage)
                adopt(join, child, slot)
                advance(child)
                if (
                    join.live
                    or len(stack) != height
                    or flow.join is not join
                    or join.elements is not elements
                    or flow.is_over
                    or monotonic() > deadline
                ):
                    return PARKED
        except Exception:
            _step_off(flow, stack)
            raise
        _step_off(flow, stack)
        if join.children:
            return PARKED
        if form.do and not flow.is_stray:
            return None
        run.endings.stop(flow)
        return PARKED

    return pump


def _set_aside(reader: Flow, wait: Op, bad: BadElement) -> None:
    """Fail in the element's stead, as a reader of that element alone."""
    if reader.join and reader.join.shares_failure:
        raise bad.failure
    run = reader.run
    stray = Flow(run, wait, {**reader.map, SOURCE: bad.opened}, reader.lineage)
    stray.is_stray = True
    begin_join(stray, wait)
    run.rounds.enter(reader.lineage.round)
    run.endings.fail(stray, wait, bad.failure)


def _step_off(flow: Flow, stack: list[Flow]) -> None:
    stack.pop()
    flow.is_scheduled = False


def report_back(run: Run, op: Op) -> OpStep:
    """The last step of a branch or of an element that its stream waits for."""
    plan, finish = op.place.plan, run.endings.finish

    def evaluate(values: dict[str, Any]) -> Any:
        return {k: e(values) for k, e in plan.items()} if isinstance(plan, dict) else plan(values)

    def report(flow: Flow) -> Any:
        join = flow.parent
        if join and plan is not None:
            check_items(len(join.results) + 1)
            join.results[flow.slot] = evaluate(flow.map)
            join.unstored_slots.append(flow.slot)
            parent = join.flow
            if (lineage := flow.lineage) is not parent.lineage:
                if own := tuple(undo for undo in lineage.undo if undo not in parent.lineage.undo):
                    join.undos[flow.slot] = own
                if lineage.home:
                    parent.heed(lineage.home, lineage.is_public)
        finish(flow)
        return PARKED

    return report


def _take_results(run: Run, op: Op, form: Fork | Stream) -> OpStep:
    def take(flow: Flow) -> None:
        join = flow.join
        assert join
        if isinstance(form, Fork):
            for values in join.results.values():
                flow.map.update(values)
        else:
            del flow.map[SOURCE]
            if form.collect:
                flow.map[str(form.into)] = [join.results[slot] for slot in sorted(join.results)]
        if undos := tuple(undo for each in join.undos.values() for undo in each):
            flow.lineage = flow.lineage._replace(undo=flow.lineage.undo + undos)
        run.endings.close_join(flow)
        flow.save(op.next)

    return take
