"""Flows that have come to a request, in a line for each host.

Only the front of a line has tasks. The rest are plain data, so a great many can wait. Those that
wait for a slow host are *set aside*: they do not count as under way, and so streams and the
frontier go on to the flows of other hosts.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from scraper.runtime.context import Turn
from scraper.runtime.core.flow import Flow, Line, Op
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.facts import Requests
from scraper.typing.checker import Program

if TYPE_CHECKING:
    from scraper.web.limits import Host

# One flow may be set aside for each so many bytes of the memory budget.
_BYTES_FOR_A_FLOW = 8_000


class HostLines:
    def __init__(self, ready: ReadyQueue, program: Program, memory: int) -> None:
        requests = program.facts(Requests)
        # Enough flows to keep a host's connections busy.
        self.width = 2 * max([8, *(each.per_host or 0 for each in requests)])
        self._tasks_for_all = 4 * max([256, *(each.in_all or 0 for each in requests)])
        self._most_aside = memory // _BYTES_FOR_A_FLOW
        self.is_crowded = False
        self._ready = ready
        self._lines: dict[Host, Line] = {}

    def width_for(self, host: Host | None) -> int:
        """When there are many lines, the hosts that are not known to be quick share the tasks."""
        if not self.is_crowded or (host and host.is_quick):
            return self.width
        return self._tasks_for_all // len(self._lines) or 1

    def _count_lines(self) -> None:
        self.is_crowded = len(self._lines) * self.width > self._tasks_for_all

    def enter(self, flow: Flow, op: Op, turn: Turn) -> bool:
        """Whether the flow may make its request now. If not, it is woken when it may."""
        # A login is what the flows at the front are waiting for.
        if flow.line or flow.lineage.is_subflow:
            return True
        host, is_first = turn.host, flow.host is None
        if not (line := self._lines.get(host)):
            line = self._lines[host] = Line(host)
            host.on_slow = partial(self._set_line_aside, line)
            self._count_lines()
        is_alone = not line.front
        if is_first:
            flow.host = host
            if flow.limiter:
                flow.limiter.host = host
        # Were a flow set aside that holds another host's page, that host would be crawled far
        # ahead of what can be finished.
        may_set_aside = flow.host is host and not turn.is_host_fixed
        flow.line = line
        if flow.parent:
            flow.parent.in_line += 1
        # A flow that has begun goes before those that have not.
        goes = not is_first or (not line.back and self._has_room(line, host))
        if goes:
            line.front[flow] = may_set_aside
        else:
            line.back[flow] = may_set_aside
            flow.op = op.taking(turn)
            self._ready.keep(flow)
        # Once a stream has met a slow host, a new one takes one place until it has answered.
        is_suspect = host.is_slow is None and not is_alone and flow.parent and flow.parent.aside
        if may_set_aside and (line.is_slow or is_suspect):
            self.set_aside(flow)
        return goes

    def _has_room(self, line: Line, host: Host) -> bool:
        # Twice, since the frontier has a queue of that width for each target.
        return not line.front or len(line.front) < 2 * self.width_for(host) - 1

    def leave(self, flow: Flow, line: Line) -> None:
        """Call this when a flow's request is over, or the flow is."""
        host = line.host
        self._take_out(flow, line)
        if line.is_slow:
            line.is_slow = host.keeps_waiting
        while line.back and self._has_room(line, host):
            first, may_set_aside = line.back.popitem(last=False)
            line.front[first] = may_set_aside
            if first.is_aside and first.parent and first.parent.is_backed_up:
                # What comes after the request is slower still. Pages would only pile up.
                self._take_out(first, line)
                first.host = None
                first.parent.queued.append(first)
            else:
                self._ready.wake(first)
        if not line.front:
            del self._lines[host]
            host.on_slow = None
            self._count_lines()

    def _take_out(self, flow: Flow, line: Line) -> None:
        if line.front.pop(flow, None) is None:
            del line.back[flow]
        flow.line = None
        if flow.parent:
            flow.parent.in_line -= 1
        if flow.is_aside:
            self.take_back(flow)

    def _set_line_aside(self, line: Line) -> None:
        if not line.is_slow:
            line.is_slow = True
            for flow, may_set_aside in (line.front | line.back).items():
                if may_set_aside:
                    self.set_aside(flow)

    def set_aside(self, flow: Flow) -> None:
        ready, limiter = self._ready, flow.limiter
        if flow.is_aside or ready.aside >= self._most_aside or (limiter and limiter.is_strict):
            return
        flow.is_aside = True
        ready.aside += 1
        ready.rouse()
        if limiter:
            limiter.aside += 1
            if reader := limiter.waiter():
                ready.wake(reader)

    def take_back(self, flow: Flow) -> None:
        flow.is_aside = False
        self._ready.aside -= 1
        if flow.limiter:
            flow.limiter.aside -= 1
