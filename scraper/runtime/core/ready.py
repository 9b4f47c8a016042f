"""The flows that are under way, and the order in which those that can move take their turns."""

from __future__ import annotations

from collections import deque

import trio

from scraper.runtime.core.flow import Flow

# Nested streams multiply their concurrency. Past this many flows, each makes do with one element.
CROWD = 10_000


class ReadyQueue:
    """A flow and those that it has just started form a stack, and stacks take turns.

    A stack is run depth first, so that a stream's elements keep their order.
    """

    def __init__(self) -> None:
        self.live: dict[Flow, None] = {}  # ready or not: all that a checkpoint has to store
        self.aside = 0  # how many of those wait for a slow host, and so leave room for others
        self.stack: list[Flow] = []  # the one whose turn it is
        self.stacks: deque[list[Flow]] = deque()
        self.epoch = 0  # changes whenever the set of unfinished flows may have
        self._roused: trio.Event | None = None

    @property
    def crowd(self) -> int:
        return len(self.live) - self.aside

    def push(self, flow: Flow) -> None:
        """Run a flow next, before those that are on the stack."""
        self.live[flow] = None
        if not flow.is_scheduled:
            flow.is_scheduled = True
            self.stack.append(flow)

    def pop(self) -> None:
        """Take back the last `push`."""
        self.stack.pop().is_scheduled = False

    def wake(self, flow: Flow) -> None:
        """Run a flow when its turn comes, unless it is waiting."""
        if not (flow.is_scheduled or flow.is_over or flow.waiting):
            flow.is_scheduled = True
            self.live[flow] = None
            self.stacks.append([flow])
            self.rouse()

    def keep(self, flow: Flow) -> None:
        """Count a flow as under way, without running it."""
        self.live[flow] = None

    def drop(self, flow: Flow) -> None:
        self.live.pop(flow, None)

    def note_change(self) -> None:
        self.epoch += 1

    def cut_off(self) -> list[list[int]]:
        """The ids of the flows in each stack that the end of a slice has cut off, for `restack`."""
        return [[flow.id for flow in stack] for stack in self.stacks if len(stack) > 1]

    def restack(self, stacks: list[list[int]]) -> None:
        """After a resume, keep a stream from going on before the flows that it had started."""
        woken = {flow.id: flow for stack in self.stacks for flow in stack}
        stacked = [[woken.pop(id) for id in ids if id in woken] for ids in stacks]
        self.stacks = deque([*stacked, *([flow] for flow in woken.values())])

    def rouse(self) -> None:
        if self._roused is not None:
            self._roused.set()
            self._roused = None

    async def rest(self) -> None:
        """Wait for `rouse`, which means that there may be something to do."""
        self._roused = trio.Event()
        await self._roused.wait()
