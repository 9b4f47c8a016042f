"""The typing rule of each place: from what holds before it to what holds on each way out."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol, cast

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.typing import events
from scraper.typing.bindings import SOURCE, Binding, Bindings
from scraper.typing.event_forms import Emit, Gatherer, Listen, Pair, Window
from scraper.typing.forms import Call, Dispatch, Fork, Goto, If, Stream, Switch, Try
from scraper.typing.options import ONLY_ARGS_HERE
from scraper.typing.places import Choice, Place, Way
from scraper.typing.plans import BranchResult, Evaluation, NodeStep
from scraper.typing.scope import Scope
from scraper.values.types import BOOL, INT, NEVER, STR, ListOf, Record, non_null, nullable

ERROR = Record({"kind": STR, "message": STR, "place": STR})


class _Checked(Protocol):
    """Any node that is no control form. `Registry.verify` makes sure that it has the method."""

    def check(self, scope: Scope) -> Any: ...


def transfer(place: Place) -> None:
    """Check a place afresh, given `place.before`."""
    place.ways, place.found, place.facts, place.slow = [], [], [], {}
    place.reads, place.paths, place.fails = set(), set(), set()
    scope, node = Scope(place), place.node
    match place.stage, node.config:
        case "exit", _:
            _exit(scope)
        case "wait", _:
            _wait(scope)
        case "join", Fork() as fork:
            _join_branches(scope, fork)
        case "join", Stream() as stream:
            _join_elements(scope, stream)
        case "join", Pair() | Window() as gatherer:
            events.result(scope, gatherer)
        case _:
            place.fails.update(node.kind.fails if node.kind else ())
            _refuse_args_set_again(scope)
            _node(scope)
    if place.stage == "join":
        _go_on(scope)
    if node.damaged or node.config is None:
        place.ways = [replace(way, bindings=_opened(way.bindings, scope)) for way in place.ways]


def _opened(bindings: Bindings, scope: Scope) -> Bindings:
    """Assume that a node with mistakes has set any key, so that no follow-up errors are shown."""
    unknown = Binding(NEVER, scope.node.span)
    usual = () if scope.node.config else ("page", "item", "items")
    return replace(bindings.bind(dict.fromkeys(usual, unknown)), is_open=True)


def _go(
    scope: Scope, to: Place | None, bindings: Bindings, sets: Mapping[str, Binding] = {}
) -> None:
    """Add a way out of the place, on which the keys in `sets` are set."""
    if to:
        scope.place.ways.append(Way(to, bindings.bind(sets), frozenset(sets)))


def _go_on(scope: Scope) -> None:
    _go(scope, scope.place.next, scope.place.before.narrow(scope.narrowed), scope.bound)


def _node(scope: Scope) -> None:
    place, config = scope.place, scope.node.config
    match config:
        case If():
            _if(scope, config)
        case Switch():
            _switch(scope, config)
        case Try():
            _try(scope, config)
        case Stream():
            _open_stream(scope, config)
        case Dispatch():
            place.plan = scope.route(config.dispatch, config.with_)
        case Emit():
            place.plan = events.emit(scope, config)
        case Listen():
            scope.bind(config.put, events.shape_of(scope, config.listen).type)
        case Window():
            events.window(scope, config)
        case Pair():
            events.pair(scope, config)
        case Call(with_=dict(templates)):
            place.plan = NodeStep(_setting(scope, templates))
        case Call() | Goto() | Fork() | None:
            pass
        case _ if scope.node.kind and scope.node.kind.section:
            scope.note(cast(_Checked, config).check(scope))
        case _:
            place.plan = NodeStep(cast(_Checked, config).check(scope))
    if not isinstance(config, If | Switch | Try | Stream):  # These choose their own ways out.
        _go_on(scope)


def _refuse_args_set_again(scope: Scope) -> None:
    """A literal option has the arg's value, which is not what `${…}` would mean here."""
    for key, at in scope.node.arg_literals.items():
        if (binding := scope.place.before.keys.get(key)) and not binding.is_arg:
            message = f"`{key}` is an arg, but a node on the way here sets it again"
            scope.place.found.append(Diagnostic("bad-value", message, at, ONLY_ARGS_HERE))


def _setting(scope: Scope, templates: Mapping[str, syntax.Syntax]) -> Callable[[Any], None]:
    values = [
        (scope.bind(key, value.type, is_fixed=value.is_fixed), value)
        for key, value in scope.assignments(templates).items()
    ]
    return lambda flow: flow.map.update([(key, value(flow.map)) for key, value in values])


def _if(scope: Scope, form: If) -> None:
    place = scope.place
    if not form.then and not form.else_:
        scope.error("missing-option", "`if` needs `then` or `else`", hint="`keep` only filters")
    test = scope.condition(form.if_)
    arms = {True: form.then, False: form.else_}
    ways = {outcome: place.bodies[body] if body else place.next for outcome, body in arms.items()}
    for outcome, to in ways.items():
        _go(scope, to, place.before.narrow(scope.narrowing(test, outcome)))
    place.plan = Choice(test, {outcome: to for outcome, to in ways.items() if to}, None)


def _switch(scope: Scope, form: Switch) -> None:
    place = scope.place
    value = scope.expr(form.switch, nullable(STR), nullable(INT), nullable(BOOL))
    if isinstance(form.switch, syntax.Constant):
        scope.warn("constant-key", "this is the same for every flow", form.switch, "write `${…}`")
    cases: dict[object, Place] = {}
    for written, body in form.cases.items():
        case: object = str(written)
        if non_null(value.type) is INT:
            case = int(written) if re.fullmatch(r"-?[0-9]{1,19}", written) else None
        elif non_null(value.type) is BOOL:
            case = {"true": True, "false": False}.get(written)
        if case is None:
            message = f"this case can never be taken: the value is {value.type}"
            scope.error("type-mismatch", message, written)
        elif case in cases:
            scope.error("duplicate-key", f"there is a case for {case} already", written)
        cases[case] = place.bodies[body]
    place.plan = Choice(value, cases, place.bodies[form.else_] if form.else_ else place.next)
    for to in place.successors():
        _go(scope, to, place.before)


def _try(scope: Scope, form: Try) -> None:
    place = scope.place
    _go(scope, place.bodies[form.try_], place.before)
    if form.catch:
        error = Binding(ERROR, scope.option_span("catch"))
        _go(scope, place.bodies[form.catch], place.before, {"error": error})
    elif not form.retries:
        hint = "`catch: []` goes on as if nothing had happened"
        scope.error("missing-option", "`try` needs `catch` or `retries`", hint=hint)


def _open_stream(scope: Scope, form: Stream) -> None:
    place = scope.place
    place.plan = source = form.source(scope)
    opened = {SOURCE: scope.binding(form.put, source.element)}
    if form.do:
        _go(scope, place.next, place.before, opened)
    else:
        _go(scope, place.detached, place.before.detached(), opened)
        _go(scope, place.next, place.before)
    for name, needs, given in (("collect", "do", form.do), ("into", "collect", form.collect)):
        if not given and scope.option_span(name) != scope.node.span:
            scope.error("missing-option", f"`{name}` needs `{needs}`", scope.option_span(name))


def _wait(scope: Scope) -> None:
    place, form = scope.place, scope.node.config
    if isinstance(form, Fork):
        for branch in place.bodies.values():
            _go(scope, branch, replace(place.before, set_in_branch=frozenset()))
        _go(scope, place.next, place.before)
        return
    assert isinstance(form, Stream | Gatherer)
    place.reads.add(SOURCE)
    quiet = replace(place, found=[], facts=[], slow={})
    if isinstance(form, Stream) and form.keeps_keys(
        Scope(replace(quiet, reads=set(), paths=set()))
    ):
        form.source(Scope(quiet))  # adds to `reads`
    keys = dict(place.before.keys)
    element = keys.pop(SOURCE)
    bindings = replace(place.before, keys=keys)
    sets = {str(form.put): element}
    for key, field in form.also.items():
        sets[key] = scope.binding(key, getattr(element.type, "fields", {}).get(field, NEVER))
    _go(scope, place.elements, bindings.detached(), sets)
    _go(scope, place.next, bindings)


def _exit(scope: Scope) -> None:
    place, form = scope.place, scope.node.config
    role = place.frame and place.frame.role
    if role == "branch" and isinstance(form, Fork):
        own = place.before.set_in_branch or ()
        place.plan = BranchResult({str(key): scope.key(key) for key in form.join if key in own})
    elif role == "element" and isinstance(form, Stream) and form.collect:
        item = scope.expr(form.collect)
        place.plan = Evaluation(item, item.type)
        place.fails.add("overrun")
    _go_on(scope)


def _join_branches(scope: Scope, form: Fork) -> None:
    exits = scope.place.exits.values()
    ends = {end: end.plan.keys for end in exits if isinstance(end.plan, BranchResult)}
    is_certain = len(ends) == len(form.fork) and not any(end.before.is_open for end in ends)
    for key in form.join:
        setters = [end for end, keys in ends.items() if key in keys]
        if len(setters) > 1:
            first, second, *_ = sorted(end.before.keys[key].origin.line for end in setters)
            lines = f"line {first} and line {second}"
            scope.error("bad-join", f"`{key}` is set by more than one branch: at {lines}", key)
        elif not setters and is_certain:
            known = [name for end in ends for name in end.before.set_in_branch or ()]
            scope.error("bad-join", f"no branch sets `{key}`", key, did_you_mean(key, known))
        if len(setters) == 1:
            origin = setters[0].before.keys[key].origin
            scope.bound[str(key)] = Binding(ends[setters[0]][key].type, origin)
        else:
            scope.bind(key, NEVER)


def _join_elements(scope: Scope, form: Stream) -> None:
    if form.do and form.collect:
        end = scope.place.exits.get(form.do)
        scope.bind(form.into, ListOf(end.plan_as(Evaluation).type if end and end.plan else NEVER))
