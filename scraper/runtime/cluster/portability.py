"""Which places a worker can run, and from which a flow may be assigned to one."""

from __future__ import annotations

from collections import defaultdict

from scraper.runtime.context import Service
from scraper.runtime.facts import AtHome, Destination
from scraper.runtime.services.web import Web
from scraper.typing.checker import Program
from scraper.typing.event_forms import Emit, Gatherer
from scraper.typing.forms import Dispatch, Fork, Goto, If, Switch, Try
from scraper.typing.places import Place, in_flow_order
from scraper.typing.plans import Source


def is_portable(place: Place) -> bool:
    node = place.node
    if isinstance(node.config, Emit | Gatherer) or any(map(_needs_coordinator, place.facts)):
        return False
    if isinstance(node.config, Goto) and place.next:
        # Effects are reported when an assignment ends, so each turn of a loop has to end it.
        return place not in in_flow_order([place.next], _same_task)
    if place.stage != "node" or not (node.kind and node.kind.effect):
        return True
    if isinstance(place.plan, Source):
        return place.plan.is_list and node.kind.is_built_in
    return isinstance(node.config, Dispatch) or any(
        map(_takes_any_row, place.facts_of(Destination))
    )


def _takes_any_row(fact: Destination) -> bool:
    """The coordinator carries out reported writes, when it is too late for one to fail."""
    return fact.path.is_static and fact.layout.format not in ("lines", "xlsx")


def _needs_coordinator(fact: object) -> bool:
    if isinstance(fact, type) and issubclass(fact, Service):
        return not fact.is_portable
    return fact is AtHome


def assignable_places(program: Program) -> set[Place]:
    """The requests and slow calls after which a flow can either end or be handed back."""
    if any(AtHome in place.facts for place in program.places if place.node.name == "http"):
        return set()
    sources: defaultdict[Place, list[Place]] = defaultdict(list)
    for place in filter(is_portable, program.places):
        for to in _same_task(place):
            sources[to].append(place)
    blocking = [p for p in program.places if not is_portable(p) and not _stands_alone(p)]
    before_blocking = set(in_flow_order(blocking, lambda place: list(sources[place])))
    return {
        place
        for place in program.places
        if (Web in place.facts or place.slow)
        and is_portable(place)
        and place not in before_blocking
        if _stands_alone(place)
    }


def _same_task(place: Place) -> list[Place]:
    """Flows that are dispatched, or sent a URL, begin with the coordinator."""
    if isinstance(place.node.config, If | Switch | Try | Fork):
        return place.successors()
    return [to for to in (place.detached, place.elements, place.next) if to]


def _stands_alone(place: Place) -> bool:
    """Whether a flow here is just a place and a map, with no join or `try` around it."""
    return all(frame.role in ("call", "rest") for frame in place.frames())
