"""What stands in for ports, brokers and programs while a spec is being tested."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from scraper.lang.diagnostics import did_you_mean
from scraper.runtime.config import Sent
from scraper.runtime.context import Service, Wait
from scraper.runtime.facts import Inlet
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from scraper.runtime.context import RunContext


class TrialEvents(Service):
    """A run has one only if it has such nodes. The run's observer is told what they send."""

    def __init__(self, run: RunContext) -> None:
        from trio.lowlevel import ParkingLot

        super().__init__(run)
        self._queues: dict[Inlet, deque[Any]] = {i: deque() for i in run.program.facts(Inlet)}
        self.names = {inlet.name for inlet in self._queues}
        self._readers = ParkingLot()
        self._is_closed = False

    def push(self, name: str, values: Iterable[Any]) -> None:
        """Convert JSON values to the node's shape and send them all, or raise a `Failure`."""
        if name not in self.names:
            hint = did_you_mean(name, self.names) or f"there are: {', '.join(sorted(self.names))}"
            raise Failure("missing", f"nothing serves or subscribes to `{name}`; {hint}")
        values = list(values)
        for inlet, queue in self._queues.items():
            if inlet.name == name:
                queue.extend([inlet.convert(value, None) for value in values])
        self._readers.unpark_all()

    def close(self) -> None:
        """Let the sources end, once they have given what was pushed."""
        self._is_closed = True
        self._readers.unpark_all()

    def take(self, inlet: Inlet) -> Iterator[Any]:
        """The events for a source, with a `Wait` wherever it runs out."""
        queue = self._queues[inlet]
        while queue or not self._is_closed:
            yield queue.popleft() if queue else Wait(lambda: self._idle(queue))

    def report(self, sent: Sent) -> None:
        self.run.observer.sent(sent)

    async def _idle(self, queue: deque[Any]) -> None:
        if not queue and not self._is_closed:
            await self._readers.park()
