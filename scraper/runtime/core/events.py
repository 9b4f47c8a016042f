"""Named streams: handing an event to each graph that listens, from `emit` or from outside."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from scraper.lang.diagnostics import did_you_mean
from scraper.runtime.context import Lineage
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import PARKED, Flow, Op
from scraper.runtime.core.linker import Action
from scraper.runtime.core.ready import CROWD
from scraper.runtime.facts import Shortcut
from scraper.typing.event_forms import Emit, Listen
from scraper.typing.events import listeners
from scraper.typing.places import Place
from scraper.typing.plans import Evaluation, Map
from scraper.values.conversions import converter
from scraper.values.failures import Failure

# What the sequence numbers of all pushed events begin with, as if they came from one source.
PUSHED = -1


class EventQueue(Protocol):
    """Where events wait, on disk if need be, while too many flows are under way."""

    @property
    def holds_events(self) -> bool: ...

    def queue_event(self, op: Op, values: Map, lineage: Lineage) -> None: ...


class NamedStreams:
    def __init__(self, engine: Engine, overflow: EventQueue) -> None:
        self.is_open = engine.config.feed is not None  # whether events may yet be pushed
        self.listeners = listeners(engine.program.places)
        self._run, self._unit, self._overflow = engine, engine.program.unit, overflow
        self._ops, self._ready, self._rounds = engine.ops, engine.ready, engine.rounds
        self._ids = engine.ids
        # Each event under `listen` has its own memory of sent URLs, if it sends any.
        self._sends_urls = {
            first: any(body.receives_urls for place in first.downstream() for body in place.bodies)
            for firsts in self.listeners.values()
            for first in firsts
        }

    def close(self) -> None:
        self.is_open = False
        self._ready.rouse()

    def push(self, stream: str, events: Iterable[Any]) -> None:
        shapes = self._unit.streams
        if stream not in shapes:
            hint = did_you_mean(stream, shapes) or f"there are: {', '.join(shapes) or 'none'}"
            raise Failure("missing", f"there is no stream `{stream}`; {hint}")
        convert = converter(shapes[stream], self._unit.zone)
        for event in [convert(each, None) for each in events]:
            lineage = Lineage(sequence=(PUSHED, self._ids.reserve()))
            for flow in self._flows(stream, event, lineage, self._overflow.holds_events):
                self._ready.wake(flow)

    def actions(self, among: Iterable[Place] | None = None) -> Iterator[tuple[Place, Action]]:
        """Of each `emit`. Ask again for those before a window once that has its shortcut."""
        for place in self._ops if among is None else among:
            if isinstance(place.node.config, Emit) and place.stage == "node":
                op = self._ops[place]
                yield place, Action(self._emitter(op), False, self._shortcut(op))

    def _emitter(self, op: Op) -> Callable[[Flow], Any]:
        stream = str(op.place.node.config_as(Emit).emit)
        value = op.place.plan_as(Evaluation).evaluate
        push = self._ready.push

        def emit(flow: Flow) -> Any:
            listening = self._flows(stream, value(flow.map), flow.lineage.detached())
            flow.op = op.next
            flow.save(op.next)
            push(flow)
            for listener in reversed(listening):
                listener.share_limiter(flow)
                push(listener)
            return PARKED

        return emit

    def _shortcut(self, op: Op) -> Shortcut | None:
        """Of an `emit` that ends its flow, and whose events go straight to one window or pair."""
        stream, feeds = str(op.place.node.config_as(Emit).emit), op.place.feeds
        if len(feeds) != 1:
            return None
        inlet, key = self._arrival(feeds[0], stream)
        if not (op.next.is_end and inlet.place.is_pure and inlet.shortcut):
            return None
        take, act = inlet.shortcut.take, inlet.shortcut.act_on_each
        args, emitted = self._run.args, self._run.observer.emitted

        def taken(events: Iterator[Any]) -> Iterator[Any]:
            values = args.copy()
            for event in events:
                values[key] = event
                yield take(values)
                emitted(stream, event)  # Only now is it sure not to start over as a flow.

        value = op.place.plan_as(Evaluation).evaluate
        return act and Shortcut(value, None, lambda r, events: act(r, taken(events)), inlet.place)

    def _flows(
        self, stream: str, event: Any, lineage: Lineage, must_queue: bool = False
    ) -> list[Flow]:
        run = self._run
        run.observer.emitted(stream, event)
        flows = []
        for first in self.listeners.get(stream, ()):
            own = lineage
            if self._sends_urls[first]:
                own = lineage._replace(round=self._rounds.new_event(lineage.round))
            op, key = self._arrival(first, stream)
            values = {**run.args, key: event}
            if must_queue or self._ready.crowd > CROWD:
                self._overflow.queue_event(op, values, own)
            else:
                self._rounds.enter(own.round)
                flows.append(Flow(run, op, values, own))
        return flows

    def _arrival(self, first: Place, stream: str) -> tuple[Op, str]:
        """Where an event's flow begins, and the key of the event."""
        if first.next:
            return self._ops[first.next], str(first.node.config_as(Listen).put)
        return self._ops[first], stream
