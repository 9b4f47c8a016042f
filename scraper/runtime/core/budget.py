"""Spending `max_requests` so that the flows which begin can also finish.

A flow that is stopped between two requests has to make the first again. So a flow begins only if
there is enough left for all its requests, besides those of the flows that began before it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cache
from math import inf

from scraper.runtime.context import Turn
from scraper.runtime.core.flow import Flow, Op
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.facts import Requests
from scraper.typing.forms import Dispatch
from scraper.typing.places import Place, in_flow_order


class RequestBudget:
    def __init__(self, ready: ReadyQueue, left: Callable[[], float]) -> None:
        self._ready, self._left = ready, left
        self._needs = cache(_requests_from)
        self._reserved: dict[Flow, float] = {}
        # The children of flows that have begun come first, then the others.
        self._waiting: tuple[deque[Flow], deque[Flow]] = deque(), deque()

    def admits(self, flow: Flow, op: Op, turn: Turn) -> bool:
        """Whether the flow may make its request now. If not, `review` wakes it when it may."""
        if flow.line or flow.lineage.is_subflow:
            return True
        if flow in self._reserved:
            self._reserved[flow] = self._needs(op.place)
            return True
        flow.op = op.taking(turn)
        self._ready.keep(flow)
        has_begun = flow.host or (flow.parent and flow.lineage.home)
        self._waiting[not has_begun].append(flow)
        return False

    def review(self) -> None:
        """Call this after each slice."""
        if not any(self._waiting):
            return
        # A flow that waits for its children must leave the budget to them.
        reserved = self._reserved = {
            flow: needed
            for flow, needed in self._reserved.items()
            if not (flow.is_over or flow.join)
        }
        taken = sum(needed - _is_between_requests(flow) for flow, needed in reserved.items())
        left = self._left()
        for waiting in self._waiting:
            while waiting:
                needed = self._needs(waiting[0].op.place)
                # With nothing left, a flow may still find its pages in the cache.
                if taken and left and taken + needed > left:
                    return
                flow = waiting.popleft()
                reserved[flow] = needed
                taken += needed
                self._ready.wake(flow)


def _is_between_requests(flow: Flow) -> bool:
    return flow.host is not None and not flow.line and not flow.is_scheduled


def has_chains(places: list[Place]) -> bool:
    """Whether any flow may make more than one request."""
    return any(_requests_from(place) > 1 for place in places if _is_request(place))


def _requests_from(start: Place) -> float:
    """How many requests a flow may make from here on. A loop that saves its place counts once."""
    requests = [place for place in in_flow_order([start], _in_same_flow) if _is_request(place)]
    if any(place in in_flow_order(_before_saving(place), _before_saving) for place in requests):
        return inf
    return len(requests)


def _is_request(place: Place) -> bool:
    return bool(place.facts_of(Requests)) and not (place.node.kind and place.node.kind.section)


def _in_same_flow(place: Place) -> list[Place]:
    """Children count as part of their parent."""
    sent = [
        to
        for body, to in place.bodies.items()
        if body.receives_urls or isinstance(place.node.config, Dispatch)
    ]
    return [to for to in place.successors() if to not in sent]


def _before_saving(place: Place) -> list[Place]:
    return [] if place.node.kind and place.node.kind.effect else _in_same_flow(place)
