"""Retrying the parts that failed at a node whose other parts went on, such as some rows of a page.

The flow that went on has done all that comes after the node. So the flow that retries, the
*remainder*, has only those effects which use what the node now gives it. It ends once no later node
will read that, and it never goes round a loop to the node again, as to a listing's next page.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from scraper.runtime.context import STOP
from scraper.runtime.core.flow import Flow, Op, Ops, OpStep, Remainder
from scraper.typing.forms import Call, Dispatch, Fork, Goto, If, Stream, Switch, Try
from scraper.typing.places import Place, in_flow_order
from scraper.values.failures import PartialFailure


class _Course(NamedTuple):
    """What a remainder does from one place on."""

    # At each place, the keys whose values come from the retried parts.
    keys: dict[Place, frozenset[str]]
    using: set[Place]  # the places that read any of those
    looping: set[Place]  # each `goto` and `dispatch` that leads back


class Remainders:
    def __init__(self, ops: Ops) -> None:
        self._ops = ops
        self._courses: dict[tuple[Place, frozenset[str], bool], _Course] = {}
        self._catches = {
            (place.frame, place.node): place.bodies[form.catch]
            for place in ops
            if isinstance(form := place.node.config, Try) and form.catch and place.stage == "node"
        }
        self.places = set(self._ahead_of(each for each in ops if PartialFailure in each.facts))

    def at(self, remainder: Remainder, place: Place) -> Remainder:
        """The same remainder as it is at a later place, from which it is to be resumed."""
        if place is remainder.place:
            return remainder
        return Remainder(place, self._course(remainder).keys.get(place, frozenset()))

    def guarded(self, op: Op, step: OpStep) -> OpStep:
        """The step of one of `places`. Other flows take it as it is."""
        place, form = op.place, op.place.node.config
        is_effect = bool(place.node.kind and place.node.kind.effect) and not _binds(place)
        has_body = isinstance(form, Stream) and form.do

        def guard(flow: Flow) -> Any:
            remainder = _remainder_of(flow)
            if remainder is None or place.stage != "node":
                return step(flow)
            course = self._course(remainder)
            if place in course.looping:
                return STOP if isinstance(form, Goto) else None
            if place in course.using:
                return step(flow)
            if not (flow.parent or place.live & course.keys.get(place, frozenset())):
                return STOP
            if is_effect:
                return op.next.next.next if has_body else None  # past a stream's wait and join
            try:
                return step(flow)
            except PartialFailure as failure:  # The flow that went on has recorded these.
                flow.map[failure.put] = failure.result
                return None

        return guard

    def _course(self, remainder: Remainder) -> _Course:
        key = remainder.place, remainder.keys, remainder.parts is not None
        if key not in self._courses:
            self._courses[key] = self._trace(*key)
        return self._courses[key]

    def _trace(self, start: Place, first_keys: frozenset[str], retries_parts: bool) -> _Course:
        places = self._ahead_of([start])
        looping = {place for place in places if _leads_back(place, start)}
        keys = {catch: frozenset({"error"}) for catch in self._catches.values()}
        keys[start] = first_keys
        used = {(start.frame, start.node)} if retries_parts or start.stage != "node" else set()
        size = -1
        while size < (size := len(used) + sum(map(len, keys.values()))):
            for place in (each for each in places if each not in looping):
                here = keys.setdefault(place, frozenset())
                if here & _needs(place):
                    used.add((place.frame, place.node))
                for way in place.ways:
                    is_used = (place.frame, place.node) in used
                    after = here | way.sets if is_used else here - way.sets
                    keys[way.to] = keys.get(way.to, frozenset()) | after
        return _Course(keys, {each for each in places if (each.frame, each.node) in used}, looping)

    def _ahead_of(self, starts: Iterable[Place]) -> list[Place]:
        def successors(place: Place) -> list[Place]:
            form, frame = place.node.config, place.frame
            is_branching = isinstance(form, If | Switch | Try | Fork | Call | Goto)
            found = place.successors() if is_branching else [place.next]
            catch = frame and self._catches.get((frame.parent, frame.opener))
            return [each for each in (*found, catch) if each]

        return in_flow_order(list(starts), successors)


def _remainder_of(flow: Flow) -> Remainder | None:
    """The branches of a remainder's `fork` are parts of it."""
    while flow.parent and isinstance(flow.parent.flow.op.place.node.config, Fork):
        flow = flow.parent.flow
    return flow.remainder


def _needs(place: Place) -> set[str]:
    """The keys that a node reads, or hands to the flows that it starts."""
    if not isinstance(place.node.config, Stream | Dispatch | Fork):
        return place.reads
    wait = place.detached or place.next
    started = [*place.bodies.values(), wait and wait.elements]
    return place.reads.union(*(each.live for each in started if each))


def _binds(place: Place) -> bool:
    """Whether later nodes need a key that this one sets."""
    if isinstance(form := place.node.config, Stream):
        return form.collect is not None
    return any(way.sets & way.to.live for way in place.ways if way.to is place.next)


def _leads_back(place: Place, start: Place) -> bool:
    if not isinstance(place.node.config, Goto | Dispatch) or place.stage != "node":
        return False
    targets = [*place.bodies.values()] or place.successors()
    ahead = in_flow_order(targets, Place.successors)
    return start in ahead and any(PartialFailure in each.facts for each in ahead)
