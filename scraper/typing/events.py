"""The typing rules of named streams, windows and pairs."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC
from functools import partial
from typing import Any

from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.typing import aggregates
from scraper.typing.bindings import SOURCE, Binding
from scraper.typing.event_forms import RESULT, Emit, Listen, Pair, Window
from scraper.typing.places import Place, Way, in_flow_order
from scraper.typing.plans import Evaluation, Expr, Intake, Map
from scraper.typing.scope import Scope
from scraper.values.conversions import check_depth, converter
from scraper.values.types import (
    INT,
    JSON,
    NEVER,
    STR,
    TIME,
    Record,
    Type,
    fits,
    join,
    nullable,
)

# The field of a window's raw result that holds the error, if an aggregate could not be computed.
PROBLEM = "(problem)"


def result(scope: Scope, form: Pair | Window) -> None:
    """The first step of a result's flow, which sets the keys that the spec sees."""
    gathered = scope.key(RESULT)
    if isinstance(form, Pair):
        for name, type_ in getattr(gathered.type, "fields", {}).items():
            scope.bind(name, type_)
        scope.place.plan = Evaluation(gathered, gathered.type)
        return

    keys = [scope.name(name) for name in ("start", "end", *(form.by or ()))]
    entries: list[tuple[syntax.Name | None, syntax.Syntax]] = [
        (key, aggregates.result_field(key)) for key in keys
    ]
    calls: list[syntax.Call] = []
    for name, term in (form.aggregate or {}).items():
        entries.append((scope.name(name), aggregates.split(term, calls)))
    before = len(scope.place.found)
    item = scope.expr(syntax.RecordDisplay(scope.node.span, entries))
    scope.place.found[before:] = map(_outside_an_aggregator, scope.place.found[before:])
    scope.place.fails.add("arithmetic")
    scope.bind("item", item.type)
    scope.place.plan = Evaluation(item, item.type)


def _outside_an_aggregator(diagnostic: Diagnostic) -> Diagnostic:
    if diagnostic.code != "unknown-key":
        return diagnostic
    message = f"`{diagnostic.span.text}` is outside any aggregator, where only the args are known"
    hint = "put it inside one, as in `first(…)`, or under `by`"
    return Diagnostic(diagnostic.code, message, diagnostic.span, hint)


def shape_of(scope: Scope, stream: str) -> Type:
    streams = scope.node.graph.unit.streams
    if stream not in streams:
        hint = did_you_mean(stream, streams) or f"declare it at the top: `streams: {{{stream}: …}}`"
        scope.error("unknown-stream", f"there is no stream `{stream}`", stream, hint)
    return streams.get(stream, NEVER)


def emit(scope: Scope, form: Emit) -> Evaluation:
    shape, event = shape_of(scope, form.emit), scope.data(form.from_)
    if event.type is JSON:
        convert = converter(shape, scope.zone)
        return Evaluation(lambda values: convert(event(values), None), shape.type)
    if shape is not NEVER and not fits(event.type, shape.type):
        message = f"the stream `{form.emit}` takes {shape.type}, but this is {event.type}"
        scope.error("type-mismatch", message, form.from_)
    return Evaluation(partial(_not_too_deep, event) if shape.holds(JSON) else event, shape.type)


def _not_too_deep(event: Expr, values: Map) -> Any:
    # As `json`, an event loses its type, and a loop could wrap it ever deeper.
    check_depth(value := event(values))
    return value


def _time(scope: Scope, term: syntax.Syntax | None) -> tuple[syntax.Syntax, Type | None]:
    if term is None:
        return syntax.Constant(scope.node.span, None), None
    if scope.expr(term, TIME).type is TIME and isinstance(term, syntax.Call):
        # Windows count in milliseconds, so `from_millis(n)` is replaced by `n`. Converting there
        # and back would double the cost of each event.
        function = scope.node.graph.unit.registry.functions[term.function.name][0]
        is_from_millis = function.name == "from_millis" and function.is_built_in
        if is_from_millis and scope.expr(term.arguments[0]).type is INT:
            return term.arguments[0], INT
    return term, TIME


def _gather(scope: Scope, result: Record) -> None:
    place = scope.place
    assert place.detached
    source = {SOURCE: Binding(result, scope.node.span)}
    bindings = place.args.bind(source)
    place.ways.append(Way(place.detached, bindings, frozenset(bindings.keys)))


def window(scope: Scope, form: Window) -> None:
    _check_window_options(scope, form)
    time, time_type = _time(scope, form.time)
    by = form.by or {}
    key = Record({str(name): scope.data(term).type for name, term in by.items()})
    calls: list[syntax.Call] = []
    for term in (form.aggregate or {}).values():
        aggregates.split(term, calls)
        if isinstance(term, syntax.Constant) and term.value == "count":
            scope.warn("constant-key", "this is the text `count`", term, "write `${count()}`")
    may_be_empty = form.window.unit == "all" and not by and form.results == "closed"
    aggregators = [aggregates.check(scope, call, may_be_empty) for call in calls]
    values = [each.terms[0] if len(each.terms) == 1 else tuple(each.terms) for each in aggregators]
    zone = (form.zone or scope.zone) if form.is_in_days else None
    read = scope.bundle(time, tuple(by.values()), *values)
    scope.place.plan = Intake(read, time_type, key, aggregators, None if zone is UTC else zone)
    results = {str(index): each.result for index, each in enumerate(aggregators)}
    _gather(
        scope, Record({**key.fields, "start": TIME, "end": TIME, **results, PROBLEM: nullable(STR)})
    )


def _check_window_options(scope: Scope, form: Window) -> None:
    def refuse(option: str, message: str, hint: str | None = None) -> None:
        scope.error("bad-window", message, scope.option_span(option), hint)

    unit, length = form.window
    if form.slide and form.results == "intervals":
        refuse("slide", "`intervals` follow the events, so they take no `slide`")
    elif form.slide and (form.slide.unit != unit or unit == "all"):
        refuse("slide", "`slide` is a duration for a time window, and a count for a count window")
    elif form.slide and form.slide.amount > length:
        refuse("slide", "a slide longer than the window would drop the events between windows")
    if form.late and (unit != "ms" or not form.time):
        refuse("late", "only a time window with a `time` can have late events")
    if form.zone and not form.is_in_days:
        refuse("zone", "only windows that last and slide by whole days follow a zone's calendar")
    if any(frame.role == "branch" for frame in scope.place.frames()):
        hint = "`dispatch` it, or `emit` to a stream that several graphs listen to"
        refuse(
            "window", "a window ends each flow, which in a fork cancels the other branches", hint
        )


def pair(scope: Scope, form: Pair) -> None:
    names = form.pair
    if len(names) != 2 or names[0] == names[1]:
        scope.error("bad-value", "`pair` takes two different streams")
        _gather(scope, Record(dict.fromkeys(map(str, names), NEVER)))
        return
    types = {str(name): shape_of(scope, name).type for name in names}
    _gather(scope, Record(types))
    for option, given in (("on", form.on), ("time", form.time)):
        if given is not None and given.keys() != types.keys():
            message = f"`{option}` needs a template for `{names[0]}` and one for `{names[1]}`"
            scope.error("bad-value", message, scope.option_span(option))
            return
    if form.within is None and (form.time or form.late is not None):
        scope.error("missing-option", "`time` and `late` need `within`")
    stream = names[scope.place.stage == "other"]
    time, time_type = _time(scope, form.time[stream] if form.time else None)
    key = Record({"on": scope.data(form.on[stream]).type})
    read = scope.bundle(time, (form.on[stream],), scope.name(stream))
    scope.place.plan = Intake(read, time_type, key, [])


def arrivals(place: Place) -> dict[str, Binding]:
    """The key at which an event comes to one side of a `pair`."""
    form, streams = place.node.config, place.node.graph.unit.streams
    if not isinstance(form, Pair):
        return {}
    names = form.pair[place.stage == "other" :][:1]
    return {str(name): Binding(streams.get(name, NEVER).type, place.node.span) for name in names}


def listeners(places: list[Place]) -> dict[str, list[Place]]:
    """For each stream, the places where its events arrive."""
    found: dict[str, list[Place]] = {}
    for place in sorted(places, key=lambda each: each.node.span.start):
        form = place.node.config
        if isinstance(form, Listen) and place.stage == "node":
            found.setdefault(form.listen, []).append(place)
        elif place.stage in ("node", "other"):
            for stream in arrivals(place):
                found.setdefault(stream, []).append(place)
    return found


def review(places: list[Place]) -> Iterator[Diagnostic]:
    """Connect each `emit` to its listeners, and check for what depends on those connections."""
    by_stream = listeners(places)
    keys: dict[object, Record] = {}
    for place in places:
        if isinstance(place.node.config, Emit) and place.stage == "node":
            place.feeds = by_stream.get(place.node.config.emit, [])
    for place in places:
        node, plan = place.node, place.plan
        for body in node.bodies:
            if body.entry and body.entry.kind and body.entry.kind.opens and not body.is_inline:
                message = f"this opens with `{body.entry.name}`, so no flow can be sent there"
                yield Diagnostic("misplaced", message, body.tree.span)
        if node.kind and node.kind.opens and (node.within or node.index):
            yield Diagnostic("misplaced", f"`{node.name}` must be a graph's first node", node.span)
        if not isinstance(plan, Intake):
            continue
        first = keys.setdefault(node, plan.key)
        if isinstance(node.config, Pair) and not join(first, plan.key):
            a, b = first.fields["on"], plan.key.fields["on"]
            message = f"the keys of the two streams are {a} and {b}, which are never equal"
            yield Diagnostic("type-conflict", message, node.span)
        if any(p.node is node and p.plan is plan for p in in_flow_order(onward(place), onward)):
            message = (
                f"the results of this `{node.name}` lead back into it, so it could never close"
            )
            yield Diagnostic("recursion", message, node.span)


def onward(place: Place) -> list[Place]:
    """Where a flow, or an event that it emits, can go next."""
    return place.successors() + place.feeds
