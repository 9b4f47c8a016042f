"""Where a `write` may have `missing`: only where every row that still exists comes to it."""

from collections import defaultdict
from collections.abc import Iterator

from scraper.lang.diagnostics import Diagnostic
from scraper.runtime.facts import Destination, Ingress, LastingMark
from scraper.typing.places import Place, in_flow_order
from scraper.typing.plans import BranchResult, Evaluation


def review(places: list[Place], outputs: list[list[Destination]]) -> Iterator[Diagnostic]:
    """`outputs` has the writes to each output that has `missing`."""
    place_of = {fact: place for place in places for fact in place.facts_of(Destination)}
    behind_marks = _behind_marks(places)
    schedules = [place for place in places if place.stage == "node" and place.is_schedule]
    rounds = {schedule: _reached([schedule]) for schedule in schedules}
    in_rounds = set().union(*rounds.values())
    outside = _reached([place for place in places if place not in in_rounds], stops=schedules)
    is_endless = bool(schedules) or any(place.facts_of(Ingress) for place in places)

    for writes in outputs:
        own = {place_of[write] for write in writes}
        for write in writes:
            if mark := behind_marks.get(place_of[write]):
                message = (
                    f"the `{mark.node.name}` at line {mark.node.span.line} holds back rows that "
                    "an earlier run has seen, and `missing` would take them for gone"
                )
                hint = f"put this `write` before the `{mark.node.name}`"
                yield Diagnostic("bad-output", message, write.span, hint)
        above = [schedule for schedule in schedules if own & rounds[schedule]]
        if any(place.is_in_finish for place in own):
            problem = "`missing` acts when a run or a round ends, which is before a `finish` graph"
            yield Diagnostic("bad-output", problem, writes[0].span)
            continue
        if is_endless and not above:
            problem = "`missing` acts when a run or a round ends, and this run never ends"
        elif above and (len(above) > 1 or own & outside or _is_repeated(above[0], places)):
            problem = "with `missing`, all the rows must come from the rounds of a single `every`"
        else:
            continue
        hint = "write the rows under one `every`, at the start of its graph"
        yield Diagnostic("bad-output", problem, writes[0].span, hint)


def _ahead(place: Place) -> list[Place]:
    return [*place.successors(), *place.feeds]


def _reached(starts: list[Place], stops: list[Place] | None = None) -> set[Place]:
    return set(in_flow_order(starts, lambda p: [] if stops and p in stops else _ahead(p)))


def _behind_marks(places: list[Place]) -> dict[Place, Place]:
    """For each place whose flows or values have passed a lasting mark, the place of one such."""
    # A branch that stops also stops its fork. An element only goes missing from what is collected.
    joins = {
        end: [join]
        for join in places
        for end in join.exits.values()
        if isinstance(end.plan, Evaluation | BranchResult)
    }
    return {
        place: mark
        for mark in places
        if LastingMark in mark.facts
        for place in in_flow_order([mark], lambda p: _ahead(p) + joins.get(p, []))
    }


def _is_repeated(place: Place, places: list[Place]) -> bool:
    """Whether several flows may get to a place. Each would begin a schedule of its own there."""
    before = defaultdict(list)
    for each in places:
        for following in _ahead(each):
            before[following].append(each)
    for _ in places:
        if len(before[place]) != 1:
            return bool(before[place])
        [last] = before[place]
        targets = [first for body, first in last.bodies.items() if body.receives_urls]
        if place in (last.elements, *last.feeds, *targets):
            return True
        place = last
    return True
