"""What windows and pairs give, worked out anew each time from all of their events.

The reference keeps no clock. It may close a window at any moment, and an order of steps in which
an event then arrives for that window is a dead end, unless the event is allowed to be late.
"""

from datetime import timedelta
from itertools import pairwise
from math import inf
from typing import NamedTuple

from scraper.lang import syntax
from tests.semantics.reference_expressions import EPOCH, Frozen, evaluate

MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
HOUR = MILLISECONDS["h"]


class Event(NamedTuple):
    time: int
    key: tuple
    values: tuple  # a window's: the arguments of each aggregator. A pair's: the side and the event
    origin: tuple = None  # see `Flow.origin`


class State(NamedTuple):
    events: tuple = ()
    closed_until: float = -inf


class Change(NamedTuple):
    """`state` is None for a dead end. Each result has the keys that its flow is given."""

    state: State = None
    results: tuple = ()
    may_be_late: bool = False
    depends_on_order: bool = True


def options(node):
    """As the spec has them, with durations in milliseconds."""
    written = node.tree.plain()
    for name in written.keys() & {"window", "slide", "late", "within"}:
        if isinstance(text := written[name], str) and text != "all":
            unit = text.lstrip("0123456789")
            written[name] = int(text.removesuffix(unit)) * MILLISECONDS[unit]
            written["is_timed"] = True
    length = written.get("window")
    defaults = {"slide": length, "late": written.get("within", 0), "results": "closed"}
    return defaults | {"is_timed": False} | written


def key_of(node, world):
    """`all` starts afresh in each round."""
    return "round" if world.options(node).get("window") == "all" else "run", node


def state_of(node, world):
    return world.memory.get(key_of(node, world), State())


def time_of(term, keys, world):
    """Without `time`, an event comes at the start of its hour: no generated flow waits for long."""
    if term is None:
        return world.hour * HOUR
    return (evaluate(term, keys) - EPOCH) // timedelta(milliseconds=1)


def may_be_late(event, events, how, deadline):
    """Only an earlier element of its own source can take the clock past an event's deadline."""
    if not (event.origin and "time" in how):
        return False
    source, index, is_nested = event.origin
    return any(
        other.origin[0] is source
        and other.origin[1] < index + is_nested
        and other.time - how["late"] >= deadline
        for other in events
        if other.origin
    )


def with_event(state, event, depends_on_order):
    events = (*state.events, event)
    # Where the order makes no difference, the search should see one state and not many.
    return state._replace(events=events if depends_on_order else tuple(sorted(events, key=hash)))


def arrive_at_pair(node, side, value, origin, world):
    form, how, state = node.config, world.options(node), state_of(node, world)
    keys, within = {**world.args, side: value}, how.get("within", inf)
    time = time_of(form.time and form.time[side], keys, world)
    event = Event(time, (evaluate(form.on[side], keys),), (side, value), origin)
    partners = [
        other
        for other in state.events
        if other.values[0] != side and other.key == event.key != (None,)
        if abs(other.time - time) <= within
    ]
    return Change(
        with_event(state, event, False) if state.closed_until < inf else None,
        tuple(dict([other.values, event.values]) for other in partners),
        "within" in how and may_be_late(event, state.events, how, time + 1),
        "within" in how and "time" in how,
    )


def arrive_at_window(node, keys, origin, world):
    form, how, state = node.config, world.options(node), state_of(node, world)
    calls = aggregators(form)
    event = Event(
        time_of(form.time, keys, world),
        tuple(evaluate(term, keys) for term in (form.by or {}).values()),
        tuple(tuple(evaluate(term, keys) for term in call.arguments) for call in calls),
        origin if how["is_timed"] else None,
    )
    is_counted = not how["is_timed"] and how["window"] != "all"
    is_running = how["results"] == "running"
    is_ordered = any(call.function.name in ("first", "last", "list") for call in calls)
    depends_on_order = is_counted or is_running or is_ordered
    events = [*(other for other in state.events if other.key == event.key), event]
    bounds, deadline, is_full = None, inf, False
    if how["is_timed"]:
        start = first_window(event.time, how)
        bounds = start, start + how["window"]
        deadline = event.time + 1 if how["results"] == "intervals" else bounds[1]
        events = [other for other in events if bounds[0] <= other.time < bounds[1]]
    elif is_counted:
        events = latest_count_window(events, how)
        is_full = len(events) == how["window"]
    is_open = state.closed_until < deadline
    return Change(
        with_event(state, event, depends_on_order) if is_open else None,
        (result(form, events, bounds, world),) if is_running or is_full else (),
        how["is_timed"] and may_be_late(event, state.events, how, deadline),
        depends_on_order or (how["is_timed"] and "time" in how),
    )


def first_window(position, how):
    """The start of the earliest window that holds a time, or the event with this number."""
    start = position // how["slide"] * how["slide"]
    while start - how["slide"] + how["window"] > position:
        start -= how["slide"]
    return start


def latest_count_window(events, how):
    return events[max(0, first_window(len(events) - 1, how)) :]


def still_to_close(node, world):
    """For each result that closing will give: when it is due, its events and its bounds."""
    how, state = world.options(node), state_of(node, world)
    if node.name == "pair" or how["results"] == "running" or state.closed_until == inf:
        return []
    by_key = {} if node.config.by or how["window"] != "all" else {(): []}
    for event in state.events:
        by_key.setdefault(event.key, []).append(event)
    found, length = [], how["window"]
    for events in by_key.values():
        times = {event.time for event in events}
        if length == "all":
            found.append((inf, events, None))
        elif not how["is_timed"]:
            if len(last := latest_count_window(events, how)) < length:
                found.append((inf, last, None))
        elif how["results"] == "intervals":
            edges = sorted(times | {time + length for time in times})
            for start, end in pairwise(edges):
                if inside := [each for each in events if each.time <= start < each.time + length]:
                    found.append((end, inside, (start, end)))
        else:
            starts = (range(first_window(time, how), time + 1, how["slide"]) for time in times)
            for start in set().union(*starts):
                inside = [each for each in events if start <= each.time < start + length]
                found.append((start + length, inside, (start, start + length)))
    return [each for each in found if each[0] > state.closed_until]


def close(node, world):
    """CLOSE: the results that are due next, if there are any."""
    if not (waiting := still_to_close(node, world)):
        return None
    due = min(each[0] for each in waiting)
    results = [result(node.config, *each[1:], world) for each in waiting if each[0] == due]
    return Change(state_of(node, world)._replace(closed_until=due), tuple(results))


def is_due(node, world, is_endless):
    """Whether a result has to come out before the run or the round is over."""
    how, clock = world.options(node), inf
    if is_endless and how.get("window") != "all":
        if not how["is_timed"]:
            return False
        times = [event.time - how["late"] for event in state_of(node, world).events]
        clock = max(times, default=-inf) if "time" in how else (world.hour + 1) * HOUR - 1
    return any(due <= clock for due, *_ in still_to_close(node, world))


def aggregators(form):
    def calls_in(term):
        if isinstance(term, syntax.Binary):
            return [*calls_in(term.left), *calls_in(term.right)]
        return [term] if isinstance(term, syntax.Call) else []

    return [call for term in (form.aggregate or {}).values() for call in calls_in(term)]


def result(form, events, bounds, world):
    events = sorted(events, key=lambda event: event.time)
    keys = dict(world.args)
    for n, call in enumerate(aggregators(form)):
        keys[call] = aggregate(call.function.name, [event.values[n] for event in events], call)
    item = {str(name): evaluate(term, keys) for name, term in (form.aggregate or {}).items()}
    if events:
        item |= zip(map(str, form.by or ()), events[0].key, strict=True)
        start, end = (EPOCH + timedelta(milliseconds=n) for n in bounds or bounds_of(events))
        item |= {"start": start, "end": end}
    return {"item": Frozen(item)}


def bounds_of(events):
    return events[0].time, events[-1].time


def aggregate(name, arguments, call):
    if name == "count":
        return sum(not each or (each[0] is not None and each[0] is not False) for each in arguments)
    values = [each[0] for each in arguments]
    match name:
        case "sum":
            return sum(values)
        case "list":
            return tuple(values)
        case "top":
            return tuple(sorted(values, reverse=True)[: call.arguments[1].value])
        case _ if not values:
            return None
        case "avg":
            return sum(values) / len(values)
    return {"min": min(values), "max": max(values), "first": values[0], "last": values[-1]}[name]
