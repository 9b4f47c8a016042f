"""Flows that wait for their turn, in one queue for each host, and for each target of its links.

Each queue admits only a few flows at a time, so a slow host never holds up another, and a next page
does not wait behind thousands of products. All but the front of a queue lives on disk.
"""

from __future__ import annotations

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import trio

from scraper.runtime.core.flow import Flow, Limiter, Lineage, Op, SequenceNumber
from scraper.store.interface import Checkpoint, FlowRow
from scraper.typing.scope import Map

if TYPE_CHECKING:
    from scraper.runtime.run import Run

MAX_LIVE = 4096
MAX_LIVE_PER_QUEUE = 512
MAX_IN_MEMORY = 10_000
CARRIED_HEAD_START = 60.0  # seconds
NO_HOST = ""
# The queue of the events for which there was no room.
EVENTS = "(events)"


class Sending(NamedTuple):
    """What the flows from one `follow`, `visit` or `dispatch` have in common."""

    op: Op
    values: Map
    lineage: Lineage


# The URL is None for a dispatch. The id is 0 until the flow is stored.
Entry = tuple[Sending, str | None, int]


def host_of(values: Map) -> str:
    url = values.get("url")
    parts = url.split("/", 3) if isinstance(url, str) else ()
    return parts[2] if len(parts) > 2 and parts[0] in ("http:", "https:") else NO_HOST


class HostQueue(Limiter):
    """In order: the `front`, then `on_disk` flows with ids above `last_id`, then the `back`."""

    def __init__(self, frontier: Frontier, name: str, last_id: int, on_disk: int = 0) -> None:
        self.name = name
        self.has_host = name.partition(" ")[0] not in (NO_HOST, EVENTS)
        self.front: deque[Entry | FlowRow] = deque()
        self.on_disk = on_disk
        self.last_id = last_id
        self.back: deque[Entry] = deque()
        self.starting = 0
        self._frontier = frontier

    @property
    def waiting(self) -> int:
        return len(self.front) + self.on_disk + len(self.back)

    def begun(self) -> None:
        self.starting -= 1
        self._frontier.look_at(self)

    def release(self) -> None:
        self.live -= 1
        self._frontier.look_at(self)


class Frontier:
    def __init__(self, run: Run, per_host: int, has_workers: bool) -> None:
        # Flows that are lent to workers are under way too, but take no room here.
        self._most = MAX_LIVE * (4 if has_workers else 1)
        self._most_per_queue = MAX_LIVE_PER_QUEUE * (8 if has_workers else 1)
        self.waiting = 0
        self._run = run
        # Enough flows that are yet to fetch to keep a host's connections busy.
        self._window = 2 * max(8, per_host)
        self._queues: dict[str, HostQueue] = {}
        # Finding the first key of a plain dict takes longer with each one that is removed.
        self._promising: OrderedDict[HostQueue, None] = OrderedDict()
        self._unstored: dict[HostQueue, None] = {}
        self._in_fronts = 0
        self._carried: list[HostQueue] = []
        # Where the waiting flows are and come from. Kept only if some window has to know.
        self.census: Counter[tuple[Op, int, SequenceNumber]] | None = (
            Counter() if run.windows.operators else None
        )

    def resume(self, on_disk: dict[str, int]) -> None:
        self.waiting = sum(on_disk.values())
        self._queues = {name: HostQueue(self, name, 0, count) for name, count in on_disk.items()}
        self._promising = OrderedDict.fromkeys(self._queues.values())
        if self.census is not None:
            journal = self._run.journal
            for name in on_disk:
                rows = journal.store.waiting(name, 0, MAX_IN_MEMORY)
                while rows:
                    for row in rows:
                        self._count(*journal.codec.glance(row), 1)
                    rows = journal.store.waiting(name, rows[-1].id, MAX_IN_MEMORY)

    def requeue(self, rows: list[FlowRow]) -> None:
        """Take flows that are carried forward."""
        for row in rows:
            assert row.queue
            if row.queue not in self._queues:
                queue = self._queues[row.queue] = HostQueue(
                    self, row.queue, self._run.journal.last_id
                )
                self._carried.append(queue)
                self._promising[queue] = None
            self._queues[row.queue].front.append(row)
            self._run.rounds.enter(row.round)
            self._count(*self._run.journal.codec.glance(row), 1)
        self.waiting += len(rows)
        self._in_fronts += len(rows)

    def hold_for_carried(self, flow: Flow) -> bool:
        """Let carried flows go first, so that an old alert does not come after a newer one."""

        def are_left() -> bool:
            self._carried = [queue for queue in self._carried if queue.waiting or queue.live]
            return bool(self._carried)

        async def wait() -> None:
            with trio.move_on_after(CARRIED_HEAD_START):
                await trio.lowlevel.checkpoint()
                while are_left():
                    await flow.pause(0.01)

        if is_held := are_left():
            self._run.scheduler.wait(flow, flow.op, wait(), flow.op)
        return is_held

    def _count(self, op: Op, lineage: Lineage, change: int) -> None:
        if self.census is not None:
            self._run.scheduler.epoch += 1
            key = op, lineage.round, lineage.sequence
            self.census[key] += change
            if not self.census[key]:
                del self.census[key]

    @property
    def holds_events(self) -> bool:
        return EVENTS in self._queues and self._queues[EVENTS].waiting > 0

    def dispatch(self, op: Op, values: Map, lineage: Lineage, queue: str | None = None) -> None:
        self._add(queue or host_of(values), (Sending(op, values, lineage), None, 0))
        self._run.rounds.enter(lineage.round)
        self._count(op, lineage, 1)

    def visit(self, op: Op, values: Map, lineage: Lineage, urls: list[str]) -> None:
        sending = Sending(op, values, lineage)
        for url in urls:
            self._add(f"{url.split('/', 3)[2]} {op.number}", (sending, url, 0))
        self._run.rounds.enter(lineage.round, len(urls))
        self._count(op, lineage, len(urls))

    def _add(self, name: str, entry: Entry) -> None:
        queue = self._queues.get(name)
        if queue is None:
            queue = self._queues[name] = HostQueue(self, name, self._run.journal.last_id)
        queue.back.append(entry)
        self.waiting += 1
        self._promising[queue] = self._unstored[queue] = None

    def look_at(self, queue: HostQueue) -> None:
        self._promising[queue] = None
        self._run.scheduler.rouse()

    def admit(self) -> None:
        """Start flows from the queues that have room, taking them in turn."""
        promising, scheduler = self._promising, self._run.scheduler
        while promising and len(scheduler.live) < self._most:
            queue, _ = promising.popitem(last=False)
            if not queue.waiting:
                if not queue.live:
                    self._queues.pop(queue.name, None)
            elif queue.live < self._most_per_queue and queue.starting < self._window:
                flow = self._take(queue)
                self._count(flow.op, flow.lineage, -1)
                flow.limiter, flow.is_starting = queue, queue.has_host
                queue.live += 1
                queue.starting += flow.is_starting
                scheduler.wake(flow)
                promising[queue] = None

    def _take(self, queue: HostQueue) -> Flow:
        journal = self._run.journal
        if not queue.front and queue.on_disk:
            share = min(256, max(8, MAX_IN_MEMORY // len(self._queues)), queue.on_disk)
            rows = journal.store.waiting(queue.name, queue.last_id, share)
            queue.front.extend(rows)
            queue.last_id = rows[-1].id
            queue.on_disk -= len(rows)
            self._in_fronts += len(rows)
        self.waiting -= 1
        self._in_fronts -= bool(queue.front)
        entry = (queue.front or queue.back).popleft()
        if isinstance(entry, FlowRow):
            return journal.restore(entry)
        flow = self._flow_of(entry)
        if flow.id:
            flow.stored = flow.saved
        return flow

    def _flow_of(self, entry: Entry) -> Flow:
        (op, values, lineage), url, id = entry
        flow = Flow(self._run, op, values if url is None else {**values, "url": url}, lineage)
        flow.id, flow.fingerprint = id, fingerprint(flow.map)
        if url:
            flow.claims = (self._run.page_of(op.place.node)(url),)
        return flow

    def add_to(self, checkpoint: Checkpoint) -> None:
        """Store the back of each queue, and keep in memory only what fits in its front."""
        journal = self._run.journal
        for queue in self._unstored:
            entries, queue.back = queue.back, deque()
            first_id = journal.reserve_ids(len(entries))
            room = 0 if queue.on_disk else max(0, MAX_IN_MEMORY - self._in_fronts)
            for id, (sending, url, _) in zip(
                range(first_id, first_id + room), entries, strict=False
            ):
                queue.front.append((sending, url, id))
                queue.last_id = id
            self._in_fronts += min(room, len(entries))
            queue.on_disk += max(0, len(entries) - room)
            for op in {sending.op for sending, _, _ in entries}:
                journal.codec.schema_for(op, whole=False)
            checkpoint.flows.append(self._rows(queue.name, entries, first_id))
        self._unstored = {}

    def _rows(self, queue: str, entries: deque[Entry], first_id: int) -> Iterator[FlowRow]:
        codec = self._run.journal.codec
        for id, ((op, values, lineage), url, _) in enumerate(entries, first_id):
            yield codec.waiting_row(id, queue, op, values, lineage, url)


def fingerprint(values: Map) -> int:
    url = values.get("url")
    return crc32(url.encode()) << 20 if isinstance(url, str) else 0
