"""From places to ops: the steps of the control forms, and the wiring between all steps."""

from __future__ import annotations

import reprlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import trio

from scraper.runtime.core import joins, streams
from scraper.runtime.core.flow import PARKED, STOP, Attempt, Flow, Op, OpStep
from scraper.runtime.facts import Shortcut
from scraper.typing.event_forms import RESULT, Emit, Gatherer, Listen, Pair
from scraper.typing.events import PROBLEM
from scraper.typing.forms import Call, Dispatch, Fork, Goto, If, Stream, Switch, Try
from scraper.typing.places import Place
from scraper.typing.scope import Map
from scraper.typing.transfer import Choice
from scraper.values.conformance import conforms
from scraper.values.failures import Failure
from scraper.values.types import PAGE

if TYPE_CHECKING:
    from scraper.runtime.run import Run


def link(run: Run) -> None:
    """Fill in the step and the successor of each of the run's ops."""
    for place, op in run.ops.items():
        if place.next in run.ops:
            op.next = run.ops[place.next]
    for op in run.ops.values():
        plain = _plain_step(run, op)
        op.step, op.is_plain = plain or _control_step(run, op), bool(plain)
        op.shortcut = _shortcut(op.place)
        if op.place.slow:
            _put_threads_first(run, op)
    run.windows.add_shortcuts()
    if run.observer.meter:
        run.observer.meter.attach(run)


def _plain_step(run: Run, op: Op) -> OpStep | None:
    place, form = op.place, op.place.node.config
    if place.stage == "exit":
        return _nothing if place.frame and place.frame.role == "call" else None
    match form:
        case Call() | Listen():
            return _nothing
        case If() | Switch():
            return _choose(run, place.plan)
        case Dispatch():
            return _saving(op, lambda flow: flow.dispatch(place.plan))
        case Gatherer() if place.stage == "join":
            take = _take_result(place)
            return lambda flow: None if take(flow.map) else STOP
        case Gatherer() if place.stage != "wait":
            return run.windows.operators[place.node].step(place)
        case Fork() | Stream() | Gatherer() | Goto() | Try() | Emit():
            return None
    assert place.node.kind
    step: OpStep = place.plan
    if not place.node.kind.is_built_in:
        step = _held_to_its_word(place, step)
    return _saving(op, step) if place.node.kind.effect else step


def _shortcut(place: Place) -> Shortcut | None:
    if isinstance(place.node.config, Gatherer) and place.stage == "join":
        return Shortcut(_take_result(place))
    return next((fact for fact in place.facts if isinstance(fact, Shortcut)), None)


def _control_step(run: Run, op: Op) -> OpStep:
    form, stage = op.place.node.config, op.place.stage
    if stage in ("exit", "join"):
        return _exit(run, op) if stage == "exit" else joins.take_results(run, op, form)
    match form:
        case Fork():
            return joins.fork(run, op) if stage == "node" else joins.await_branches
        case Goto():
            return _goto(run, op)
        case Try():
            return _enter_try(op, run.ops[op.place.bodies[form.try_]])
        case Emit():
            return run.inputs.emitter(op)
    return streams.opener(run, op) if stage == "node" else streams.StreamReader(run, op).step


def _put_threads_first(run: Run, op: Op) -> None:
    """Evaluate the templates that call slow functions in a thread, and then take the step."""
    rest = op.taking(op.step)

    async def evaluate(values: dict[str, Any]) -> None:
        for key, value in op.place.slow.items():
            values[key] = await trio.to_thread.run_sync(value, values, abandon_on_cancel=True)

    def step(flow: Flow) -> Any:
        run.scheduler.wait(flow, op, evaluate(flow.map), rest)
        return PARKED

    op.step, op.is_plain = step, False


def _take_result(place: Place) -> Callable[[Map], bool]:
    value, is_pair = place.plan, isinstance(place.node.config, Pair)

    def take(values: Map) -> bool:
        if is_pair:
            values.update(value(values))
        elif problem := values[RESULT][PROBLEM]:
            raise Failure("arithmetic", problem)
        else:
            values["item"] = value(values)
        return True

    return take


def _nothing(flow: Flow) -> None:
    pass


def _exit(run: Run, op: Op) -> OpStep:
    frame, finish = op.place.frame, run.endings.finish
    op.is_end = frame is None or (frame.role == "element" and op.place.plan is None)
    if frame is None:

        def end(flow: Flow) -> Any:
            flow.op = op
            finish(flow)
            return PARKED

        return end
    if frame.role == "try":
        return _leave_try
    return joins.report_back(run, op)


def _enter_try(op: Op, body: Op) -> OpStep:
    def enter(flow: Flow) -> Op:
        flow.attempt = Attempt(op, flow.map.copy(), flow.attempt)
        return body

    return enter


def _leave_try(flow: Flow) -> None:
    flow.attempt = flow.attempt and flow.attempt.outer


def _goto(run: Run, op: Op) -> OpStep:
    target, push = op.next, run.scheduler.push
    keys = target.place.before.keys
    holds_page = any(keys[key].type.holds(PAGE) for key in target.place.live)
    saves = target.number <= op.number and not holds_page

    def goto(flow: Flow) -> Any:
        # A loop without effects, as over a site's listings, would else start over after each stop.
        # Not inside a `try`, whose retry has to go back as far as it can.
        if saves and not flow.attempt:
            flow.save(target)
        # Every loop has a `goto`, so going through the scheduler here keeps it interruptible.
        flow.op = target
        push(flow)
        return PARKED

    return goto


def _choose(run: Run, choice: Choice) -> OpStep:
    value, otherwise = choice.value, choice.otherwise and run.ops[choice.otherwise]
    cases = {case: run.ops[place] for case, place in choice.cases.items()}
    return lambda flow: cases.get(value(flow.map), otherwise)


def _saving(op: Op, step: OpStep) -> OpStep:
    """Move the save point past an effect. For a step that waits, the scheduler does that."""
    following = op.place.next
    if following is None or (following.stage == "exit" and not following.frame):
        return step

    def effect(flow: Flow) -> Any:
        signal = step(flow)
        if signal is None:
            flow.save(op.next)
        return signal

    return effect


def _held_to_its_word(place: Place, step: OpStep) -> OpStep:
    """Check what a plugin's node sets, so that its bug shows there and not in a later node."""
    ways = [way for way in place.ways if way.to is place.next]
    promised = {key: way.bindings.keys[key].type for way in ways for key in way.sets}

    def verify(flow: Flow, signal: Any) -> Any:
        for key, type_ in promised.items() if signal is None else ():
            if key not in flow.map or not conforms(flow.map[key], type_):
                given = reprlib.repr(flow.map[key]) if key in flow.map else "nothing"
                raise TypeError(f"`{place.node.name}` set `{key}` to {given}, not to {type_}")
        return signal

    async def verify_later(flow: Flow, waiting: Awaitable[Any]) -> Any:
        return verify(flow, await waiting)

    def checked(flow: Flow) -> Any:
        signal = step(flow)
        return verify_later(flow, signal) if isinstance(signal, Awaitable) else verify(flow, signal)

    return checked
