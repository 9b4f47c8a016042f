"""The events that a test gives to `serve` and `subscribe`, in place of requests and messages."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from scraper.lang.diagnostics import did_you_mean
from scraper.runtime.context import RunContext, Service, Wait
from scraper.runtime.facts import Ingress
from scraper.values.failures import Failure


class TrialEvents(Service):
    """A queue of events for each node that takes them from outside."""

    def __init__(self, run: RunContext) -> None:
        from trio.lowlevel import ParkingLot

        super().__init__(run)
        self._queues: dict[Ingress, deque[Any]] = {i: deque() for i in run.program.facts(Ingress)}
        self.names = {ingress.name for ingress in self._queues}
        self._readers = ParkingLot()
        self._is_closed = False

    def push(self, name: str, values: Iterable[Any]) -> None:
        """Convert JSON values to the node's shape and send them all, or raise a `Failure`."""
        if name not in self.names:
            hint = did_you_mean(name, self.names) or f"there are: {', '.join(sorted(self.names))}"
            raise Failure("missing", f"nothing serves or subscribes to `{name}`; {hint}")
        values = list(values)
        for ingress, queue in self._queues.items():
            if ingress.name == name:
                queue.extend([ingress.convert(value, None) for value in values])
        self._readers.unpark_all()

    def close(self) -> None:
        """Let the sources end, once they have given what was pushed."""
        self._is_closed = True
        self._readers.unpark_all()

    def take(self, ingress: Ingress) -> Iterator[Any]:
        """The events for a source, with a `Wait` wherever it runs out."""
        queue = self._queues[ingress]
        while queue or not self._is_closed:
            yield queue.popleft() if queue else Wait(lambda: self._idle(queue))

    async def _idle(self, queue: deque[Any]) -> None:
        if not queue and not self._is_closed:
            await self._readers.park()
