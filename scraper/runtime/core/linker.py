"""From places to ops: the steps of the control forms, and the wiring between all steps."""

from __future__ import annotations

import reprlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, NamedTuple

import trio

from scraper.runtime.context import STOP
from scraper.runtime.core import joins
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import PARKED, Attempt, Flow, Op, Ops, OpStep
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.core.remainders import Remainders
from scraper.runtime.core.scheduler import Scheduler
from scraper.runtime.core.streams import StreamNeeds, StreamReader, opener
from scraper.runtime.facts import Shortcut
from scraper.typing.event_forms import RESULT, Emit, Gatherer, Listen, Pair
from scraper.typing.events import PROBLEM
from scraper.typing.forms import Call, Dispatch, Fork, Goto, If, Stream, Switch, Try
from scraper.typing.places import Choice, Place, Route
from scraper.typing.plans import Evaluation, Map, NodeStep, Source
from scraper.values.conformance import conforms
from scraper.values.failures import Failure
from scraper.values.types import PAGE


class Action(NamedTuple):
    """What an op does. `Op` explains the parts."""

    step: OpStep
    is_plain: bool = False
    shortcut: Shortcut | None = None


Wrapper = Callable[[Op, Action], Action]


def link(
    engine: Engine,
    needs: StreamNeeds,
    supplied: Iterable[tuple[Place, Action]],
    wrappers: Sequence[Wrapper],
) -> None:
    """Give each op its successor and its action.

    `supplied` has the actions of `emit`, `window` and `pair`, and any that are to replace the usual
    one. It is read one by one, so each can build on the shortcuts of the places before it in there.
    Each wrapper then goes around the ones before it.
    """
    ops = engine.ops
    sources = {place.node: place.plan for place in ops if isinstance(place.plan, Source)}
    for place, op in ops.items():
        if place.next in ops:
            op.next = ops[place.next]
    for place, op in ops.items():
        form = place.node.config
        if plain := _plain_step(op, ops):
            _set(op, Action(plain, True, _shortcut(place)))
        elif place.stage == "wait" and not isinstance(form, Fork):
            _set(op, Action(StreamReader(engine, op, sources.get(place.node), needs).step))
        elif place.stage == "exit" or not isinstance(form, Emit | Gatherer):
            _set(op, Action(_control_step(engine, op)))
    for place, action in supplied:
        _set(ops[place], action)
    remainders = Remainders(ops)
    for op in ops.values():
        action = Action(op.step, op.is_plain, op.shortcut)
        for wrap in wrappers:
            action = wrap(op, action)
        if op.place in remainders.places:
            action = action._replace(step=remainders.guarded(op, action.step))
        _set(op, action)


def wrap_for_now(ops: Ops, wrap: Wrapper) -> Callable[[], None]:
    """Put a wrapper around linked ops. Gives the function that takes it off again."""
    bare = {op: Action(op.step, op.is_plain, op.shortcut) for op in ops.values()}
    for op, action in bare.items():
        _set(op, wrap(op, action))

    def unwrap() -> None:
        for op, action in bare.items():
            _set(op, action)

    return unwrap


def _set(op: Op, action: Action) -> None:
    op.step, op.is_plain, op.shortcut = action


def _plain_step(op: Op, ops: Ops) -> OpStep | None:
    place, form = op.place, op.place.node.config
    if place.stage == "exit":
        return _nothing if place.frame and place.frame.role == "call" else None
    match form:
        case Call(with_=None) | Listen():
            return _nothing
        case If() | Switch():
            return _choose(place.plan_as(Choice), ops)
        case Dispatch():
            route = place.plan_as(Route)
            return _saving(op, lambda flow: flow.dispatch(route))
        case Gatherer() if place.stage == "join":
            take = _take_result(place)
            return lambda flow: None if take(flow.map) else STOP
        case Fork() | Stream() | Gatherer() | Goto() | Try() | Emit():
            return None
    assert place.node.kind
    if place.node.kind.section:
        return _nothing
    step = place.plan_as(NodeStep).step
    if not place.node.kind.is_built_in:
        step = _checking_types(place, step)
    return _saving(op, step) if place.node.kind.effect else step


def _shortcut(place: Place) -> Shortcut | None:
    if isinstance(place.node.config, Gatherer) and place.stage == "join":
        return Shortcut(_take_result(place))
    return next(iter(place.facts_of(Shortcut)), None)


def _control_step(engine: Engine, op: Op) -> OpStep:
    form, stage = op.place.node.config, op.place.stage
    if stage == "exit":
        return _exit(engine, op)
    if stage == "join" and isinstance(form, Fork | Stream):
        return joins.take_results(op, form, engine.endings)
    match form:
        case Fork() if stage == "node":
            return joins.fork(op, engine.ops, engine.ready)
        case Fork():
            return joins.await_branches
        case Goto():
            return _goto(op, engine.ready)
        case Try():
            return _enter_try(op, engine.ops[op.place.bodies[form.try_]])
    return opener(engine, op)


def threads_first(scheduler: Scheduler, op: Op, action: Action) -> Action:
    """A wrapper that evaluates the templates which call slow functions in a thread."""
    if not op.place.slow:
        return action
    rest = op.taking(action.step)

    async def evaluate(values: dict[str, Any]) -> None:
        for key, value in op.place.slow.items():
            values[key] = await trio.to_thread.run_sync(value, values, abandon_on_cancel=True)

    def step(flow: Flow) -> Any:
        scheduler.wait(flow, op, evaluate(flow.map), rest)
        return PARKED

    return Action(step)


def _take_result(place: Place) -> Callable[[Map], bool]:
    value, is_pair = place.plan_as(Evaluation).evaluate, isinstance(place.node.config, Pair)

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


def _exit(engine: Engine, op: Op) -> OpStep:
    frame, finish = op.place.frame, engine.endings.finish
    op.is_end = frame is None or (frame.role == "element" and op.place.plan is None)
    if frame is None:

        def end(flow: Flow) -> Any:
            flow.op = op
            finish(flow)
            return PARKED

        return end
    if frame.role == "try":
        return _leave_try
    return joins.report_back(op, engine.endings)


def _enter_try(op: Op, body: Op) -> OpStep:
    def enter(flow: Flow) -> Op:
        flow.attempt = Attempt(op, flow.map.copy(), flow.attempt)
        return body

    return enter


def _leave_try(flow: Flow) -> None:
    flow.attempt = flow.attempt and flow.attempt.outer


def _goto(op: Op, ready: ReadyQueue) -> OpStep:
    target, push = op.next, ready.push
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


def _choose(choice: Choice, ops: Ops) -> OpStep:
    value, otherwise = choice.value, choice.otherwise and ops[choice.otherwise]
    cases = {case: ops[place] for case, place in choice.cases.items()}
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


def _checking_types(place: Place, step: OpStep) -> OpStep:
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
