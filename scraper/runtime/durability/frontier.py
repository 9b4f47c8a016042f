"""Flows that wait for their turn, in one queue for each host, and for each target of its links.

Each queue admits only a few flows at a time, so a slow host never holds up another, and a next page
does not wait behind thousands of products. Links from pages that may have no end get a queue of
their own. All but the front of a queue lives on disk.
"""

from __future__ import annotations

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias
from zlib import crc32

from scraper.runtime.context import Lineage, SequenceNumber
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow, Limiter, Op, fingerprint
from scraper.runtime.durability.codec import NO_HOST, FlowCodec, host_of
from scraper.runtime.durability.flows import StoredFlows
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.durability.url_patterns import UrlPatterns
from scraper.runtime.facts import DepthLimit
from scraper.store.interface import Checkpoint, FlowRow, Store
from scraper.typing.places import Place
from scraper.typing.plans import Map

MAX_LIVE = 4096
MAX_LIVE_PER_QUEUE = 512
# So many more are kept for quick hosts, which would else take turns with any number of new ones.
MAX_RESERVED = 512
MAX_IN_MEMORY = 10_000
# The queue of the events for which there was no room.
EVENTS = "(events)"


class Sending(NamedTuple):
    """What the flows from one `follow`, `visit` or `dispatch` have in common."""

    op: Op
    values: Map
    lineage: Lineage


# The URL is None for a dispatch. The id is 0 until the flow is stored.
Entry = tuple[Sending, str | None, int]
# How many waiting flows there are at each op, by their round and their sequence number.
Positions: TypeAlias = Counter[tuple[Op, int, SequenceNumber]]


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
        self.reserved = 0  # how many of its flows count towards `MAX_RESERVED`
        self._frontier = frontier

    @property
    def waiting(self) -> int:
        return len(self.front) + self.on_disk + len(self.back)

    def begun(self) -> None:
        self.starting -= 1
        self._frontier.look_at(self)

    def release(self) -> None:
        self.live -= 1
        if self.reserved:
            self.reserved -= 1
            self._frontier.reserved -= 1
        self._frontier.look_at(self)


class Frontier:
    """Takes the flows that `follow`, `visit` and `dispatch` start, and admits them in turn."""

    def __init__(
        self, engine: Engine, store: Store, schemas: Schemas, codec: FlowCodec, flows: StoredFlows
    ) -> None:
        self.waiting = self.reserved = 0
        self.positions: Positions = Counter()
        self._run, self._ops, self._ids = engine, engine.ops, engine.ids
        self._ready, self._rounds = engine.ready, engine.rounds
        self._store, self._schemas, self._codec, self._flows = store, schemas, codec, flows
        # Flows that workers hold are under way too, but take no room here.
        has_workers = engine.config.has_workers
        self._most = MAX_LIVE * (4 if has_workers else 1)
        self._most_per_queue = MAX_LIVE_PER_QUEUE * (8 if has_workers else 1)
        self._lines = engine.lines
        self._patterns = UrlPatterns(lambda text: engine.observer.logged(engine.vault.mask(text)))
        # Out of order, a page might first be found by a longer way, and its links be too deep.
        self._is_breadth_first = bool(engine.program.facts(DepthLimit))
        self._queues: dict[str, HostQueue] = {}
        # Finding the first key of a plain dict takes longer with each one that is removed.
        self._promising: OrderedDict[HostQueue, None] = OrderedDict()
        self._quick: OrderedDict[HostQueue, None] = OrderedDict()  # also among the promising
        self._unstored: dict[HostQueue, None] = {}
        self._in_fronts = 0
        self._is_full = False
        self._carried: list[HostQueue] = []
        self._tracks_positions = False

    def track_positions(self) -> None:
        """Keep `positions` from now on, for windows to know what may still come."""
        self._tracks_positions = True

    def resume(self) -> None:
        on_disk = self._store.queues()
        self.waiting = sum(on_disk.values())
        self._queues = {name: HostQueue(self, name, 0, count) for name, count in on_disk.items()}
        self._promising = OrderedDict.fromkeys(self._queues.values())
        for name in on_disk if self._tracks_positions else ():
            last_id = 0
            while rows := self._store.waiting(name, last_id, MAX_IN_MEMORY):
                last_id = rows[-1].id
                for row in rows:
                    self._count(*self._codec.position(row), 1)

    def requeue(self, rows: list[FlowRow]) -> None:
        """Take flows that are carried forward."""
        for row in rows:
            assert row.queue
            if row.queue not in self._queues:
                queue = self._queues[row.queue] = HostQueue(self, row.queue, self._ids.last)
                self._carried.append(queue)
                self._promising[queue] = None
            self._queues[row.queue].front.append(row)
            self._rounds.enter(row.round)
            self._count(*self._codec.position(row), 1)
        self.waiting += len(rows)
        self._in_fronts += len(rows)

    def has_carried_flows(self) -> bool:
        self._carried = [queue for queue in self._carried if queue.waiting or queue.live]
        return bool(self._carried)

    def _count(self, op: Op, lineage: Lineage, change: int) -> None:
        if self._tracks_positions:
            self._ready.note_change()
            key = op, lineage.round, lineage.sequence
            self.positions[key] += change
            if not self.positions[key]:
                del self.positions[key]

    @property
    def holds_events(self) -> bool:
        return EVENTS in self._queues and self._queues[EVENTS].waiting > 0

    def queue_event(self, op: Op, values: Map, lineage: Lineage) -> None:
        self.dispatch(op.place, values, lineage, EVENTS)

    def dispatch(self, place: Place, values: Map, lineage: Lineage, queue: str = "") -> None:
        op = self._ops[place]
        self._add(queue or host_of(values), (Sending(op, values, lineage), None, 0))
        self._rounds.enter(lineage.round)
        self._count(op, lineage, 1)

    def visit(self, place: Place, values: Map, lineage: Lineage, urls: list[str]) -> None:
        sending = Sending(op := self._ops[place], values, lineage)
        name = f" {op.number}"
        pattern = lineage.link and self._patterns.note(lineage.round, lineage.link.page, urls)
        if pattern and not self._is_breadth_first:
            name += f" {crc32(pattern.encode())}"  # The pattern itself might hold a secret.
        for url in urls:
            self._add(url.split("/", 3)[2] + name, (sending, url, 0))
        self._rounds.enter(lineage.round, len(urls))
        self._count(op, lineage, len(urls))

    def _add(self, name: str, entry: Entry) -> None:
        queue = self._queues.get(name)
        if queue is None:
            queue = self._queues[name] = HostQueue(self, name, self._ids.last)
        queue.back.append(entry)
        self.waiting += 1
        self._promising[queue] = self._unstored[queue] = None

    def look_at(self, queue: HostQueue) -> None:
        self._promising[queue] = None
        if self._is_full and queue.host and queue.host.is_quick:
            self._quick[queue] = None
        self._ready.rouse()

    def admit(self) -> None:
        """Start flows from the queues that have room, taking them in turn."""
        promising, ready = self._promising, self._ready
        while promising and len(ready.live) - ready.aside < self._most:
            queue, _ = promising.popitem(last=False)
            if not queue.waiting:
                if not queue.live and self._queues.get(queue.name) is queue:
                    del self._queues[queue.name]
            elif self._start_from(queue):
                promising[queue] = None
        self._is_full = bool(promising)
        while self._quick and self.reserved < MAX_RESERVED:
            queue, _ = self._quick.popitem(last=False)
            if queue.waiting and self._start_from(queue):
                queue.reserved += 1
                self.reserved += 1
                self._quick[queue] = None

    def _start_from(self, queue: HostQueue) -> bool:
        lines = self._lines
        width = lines.width_for(queue.host) if lines.is_crowded else lines.width
        if queue.live >= self._most_per_queue or queue.starting >= width:
            return False
        flow = self._take(queue)
        if self._tracks_positions:
            self._count(flow.op, flow.lineage, -1)
        flow.limiter, flow.is_starting = queue, queue.has_host
        queue.live += 1
        queue.starting += flow.is_starting
        self._ready.wake(flow)
        return True

    def _take(self, queue: HostQueue) -> Flow:
        if not queue.front and queue.on_disk:
            share = min(256, max(8, MAX_IN_MEMORY // len(self._queues)), queue.on_disk)
            rows = self._store.waiting(queue.name, queue.last_id, share)
            queue.front.extend(rows)
            queue.last_id = rows[-1].id
            queue.on_disk -= len(rows)
            self._in_fronts += len(rows)
        self.waiting -= 1
        self._in_fronts -= bool(queue.front)
        entry = (queue.front or queue.back).popleft()
        if isinstance(entry, FlowRow):
            return self._flows.restore(entry)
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
        for queue in self._unstored:
            entries, queue.back = queue.back, deque()
            first_id = self._ids.reserve(len(entries))
            room = 0 if queue.on_disk else max(0, MAX_IN_MEMORY - self._in_fronts)
            for id, (sending, url, _) in zip(
                range(first_id, first_id + room), entries, strict=False
            ):
                queue.front.append((sending, url, id))
                queue.last_id = id
            self._in_fronts += min(room, len(entries))
            queue.on_disk += max(0, len(entries) - room)
            for op in {sending.op for sending, _, _ in entries}:
                self._schemas.at(op.place)  # now, since the rows are made only as they are stored
            checkpoint.flows.append(self._rows(queue.name, entries, first_id))
        self._unstored = {}

    def _rows(self, queue: str, entries: deque[Entry], first_id: int) -> Iterator[FlowRow]:
        for id, ((op, values, lineage), url, _) in enumerate(entries, first_id):
            yield self._codec.waiting_row(id, queue, op, values, lineage, url)
