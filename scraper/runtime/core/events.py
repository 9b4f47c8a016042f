"""Named streams: handing an event to each graph that listens, from `emit` or from outside."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from scraper.lang.diagnostics import did_you_mean
from scraper.runtime.core.flow import PARKED, Flow, Lineage, Op
from scraper.runtime.core.streams import CROWD
from scraper.runtime.durability.frontier import EVENTS
from scraper.runtime.facts import Shortcut
from scraper.typing.events import listeners
from scraper.typing.places import Place
from scraper.values.conversions import converter
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from scraper.runtime.run import Run

# The number, in sequences, of the one source that all pushed events come from.
PUSHED = -1


class Inputs:
    """What a run's `feed` is given. The streams count as open until the feed returns."""

    def __init__(self, run: Run) -> None:
        self.is_open = run.config.feed is not None
        self.listeners = listeners(run.program.places)
        self.run = run
        # Each event under `listen` has its own memory of sent URLs, if it sends any.
        self._sends_urls = {
            first: any(body.receives_urls for place in first.downstream() for body in place.bodies)
            for firsts in self.listeners.values()
            for first in firsts
        }

    async def feed(self) -> None:
        if feed := self.run.config.feed:
            await feed(self)
            self.is_open = False
            self.run.scheduler.rouse()

    def seconds_to_next_result(self) -> float:
        """Until a window that goes by the time of arrival closes. Infinite if none is open."""
        return self.run.windows.seconds_to_next()

    def push(self, stream: str, events: Iterable[Any]) -> None:
        """Convert JSON values to the stream's shape and send them all, or raise a `Failure`."""
        run, shapes = self.run, self.run.program.unit.streams
        if stream not in shapes:
            hint = did_you_mean(stream, shapes) or f"there are: {', '.join(shapes) or 'none'}"
            raise Failure("missing", f"there is no stream `{stream}`; {hint}")
        convert = converter(shapes[stream], run.program.unit.zone)
        for event in [convert(each, None) for each in events]:
            lineage = Lineage(sequence=(PUSHED, run.journal.reserve_ids(1)))
            for flow in self._flows(stream, event, lineage, must_queue=run.frontier.holds_events):
                run.scheduler.wake(flow)

    async def stored(self) -> None:
        """Wait until all that has been pushed would survive a crash."""
        await self.run.journal.checkpoint()

    def emitter(self, op: Op) -> Callable[[Flow], Any]:
        stream, value = str(op.place.node.config.emit), op.place.plan
        push = self.run.scheduler.push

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

    def shortcut(self, op: Op) -> Shortcut | None:
        """Of an `emit` that ends its flow, and whose events go straight to one window or pair."""
        stream, (first, *others) = str(op.place.node.config.emit), op.place.feeds
        inlet, key = self._arrival(first, stream)
        if others or not (op.next.is_end and inlet.place.is_pure and inlet.shortcut):
            return None
        take, _, drain = inlet.shortcut
        args, emitted = self.run.args, self.run.observer.emitted

        def taken(events: Iterator[Any]) -> Iterator[Any]:
            values = args.copy()
            for event in events:
                values[key] = event
                yield take(values)
                emitted(stream, event)  # Only now is it sure not to start over as a flow.

        return drain and Shortcut(op.place.plan, drain=lambda r, events: drain(r, taken(events)))

    def _flows(
        self, stream: str, event: Any, lineage: Lineage, must_queue: bool = False
    ) -> list[Flow]:
        run = self.run
        run.observer.emitted(stream, event)
        flows = []
        for first in self.listeners.get(stream, ()):
            own = lineage
            if self._sends_urls[first]:
                own = lineage._replace(round=run.rounds.new_event(lineage.round))
            op, key = self._arrival(first, stream)
            values = {**run.args, key: event}
            if must_queue or len(run.scheduler.live) > CROWD:
                run.frontier.dispatch(op, values, own, EVENTS)
            else:
                run.rounds.enter(own.round)
                flows.append(Flow(run, op, values, own))
        return flows

    def _arrival(self, first: Place, stream: str) -> tuple[Op, str]:
        """Where an event's flow begins, and the key of the event."""
        if first.next:
            return self.run.ops[first.next], str(first.node.config.put)
        return self.run.ops[first], stream
