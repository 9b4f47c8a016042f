"""One run of a program: its parts, and what steps may ask of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import trio

from scraper.formats.layout import Layout
from scraper.outputs.outputs import Outputs, Stored
from scraper.runtime.context import Service
from scraper.runtime.core.endings import Endings
from scraper.runtime.core.events import Inputs
from scraper.runtime.core.flow import Errand, Flow, Lineage, Op
from scraper.runtime.core.rounds import Rounds
from scraper.runtime.core.scheduler import Scheduler
from scraper.runtime.durability.carrying import Carrier
from scraper.runtime.durability.codec import Book
from scraper.runtime.durability.format_1_receipts import Receipts
from scraper.runtime.durability.frontier import Backlog
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.keyed_state import Memory
from scraper.runtime.durability.node_ids import Anchors, Names
from scraper.runtime.durability.poison import Watch
from scraper.runtime.durability.redaction import masked
from scraper.runtime.durability.schemas import Shelving
from scraper.runtime.facts import Observer, Orders, Queries, Requests
from scraper.runtime.report import FailureRecord
from scraper.runtime.resume import Opening, RunRecord
from scraper.runtime.services.copies import Copies
from scraper.runtime.verdicts import Verdicts, collects_beside
from scraper.runtime.windows.graph import Network
from scraper.store.interface import Checkpoint, Store
from scraper.typing.checker import Program
from scraper.typing.forms import Source
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.scope import Map, Route
from scraper.values.clock import now
from scraper.values.secrets import Vault
from scraper.values.urls import without_anchor, without_fragment
from scraper.web.settings import BudgetSpent


class Run:
    """Steps use `args`, `vault`, `counts` and the methods. Making one changes nothing stored."""

    scheduler: Scheduler

    def __init__(
        self, program: Program, orders: Orders, store: Store, vault: Vault, opening: Opening
    ) -> None:
        self.program, self.orders, self.vault = program, orders, vault
        self.folder, self.observer = orders.state.folder, orders.observer
        self.record, self.args = opening.record, opening.args
        self.counts = Counter(self.record.counts)
        self.result: Map | None = None
        self.ops = {place: Op(place, n) for n, place in enumerate(program.places, 1)}
        self.sources = {p.node: p.plan for p in program.places if isinstance(p.plan, Source)}
        anchors = Anchors(program.unit)
        book = Book(self, Shelving(program.places, anchors), store.schemas())
        self.journal = Journal(self, store, book, self.record.last_id)
        self.memory = Memory(store, Names(anchors, store.node_ids()))
        receipts = store.named("lasting_facts").get("receipts")
        self.receipts = Receipts(receipts, now()) if receipts else None
        self.carrier = Carrier(store, book, self.memory)
        self.rounds = Rounds(self, self.record.last_round)
        self.endings = Endings(self)
        self.inputs = Inputs(self)
        self.network = Network(self)
        per_host = max((each.per_host or 0 for each in program.facts(Requests)), default=0)
        self._rendering_targets = {
            each.target for each in program.facts(Requests) if each.renders and each.target
        }
        self.backlog = Backlog(self, per_host, orders.has_crew)
        self.outputs = self.outputs_of(self.record, with_stored=opening.is_resumed)
        self.verdicts = Verdicts(program, self.args, self.record, self.all_counts)
        self.watch = Watch(self.folder, self.record.suspects)
        self._shared: dict[object, Any] = {}
        self._budget_spent = trio.Event()
        self._may_write = not orders.is_trial
        self._copies = Copies(self.folder)
        self._fills_copies = orders.is_trial and bool(program.facts(Queries))
        facts = (fact for place in self.places_with_services() for fact in place.facts)
        wanted = (fact for fact in facts if isinstance(fact, type) and issubclass(fact, Service))
        self.services = {kind: kind(self) for kind in dict.fromkeys(wanted)}

    def places_with_services(self) -> Iterable[Place]:
        return self.program.places

    def dispatch(self, op: Op, values: Map, lineage: Lineage) -> None:
        self.backlog.dispatch(op, values, lineage)

    def page_of(self, target: Node | None) -> Callable[[str], str]:
        """Cuts a URL down to what names a page. A route does so only for a target that renders."""
        return without_anchor if target in self._rendering_targets else without_fragment

    def visit(self, op: Op, values: Map, lineage: Lineage, urls: list[str]) -> None:
        sent = self.memory.sent_to(op.place.node, lineage.round)
        page_of = self.page_of(op.place.node)
        if new := [url for url in urls if sent.add(page_of(url))]:
            self.backlog.visit(op, values, lineage, new)

    def mark_sent(self, lineage: Lineage, target: Node, url: str, or_end: bool) -> bool:
        return self.memory.sent_to(target, lineage.round).add(url)

    def keep_failure(self, flow: Flow, failure: FailureRecord) -> None:
        self.journal.keep_failure(flow, failure)

    def write(self, flow: Flow, path: str, layout: Layout, rows: list[Any]) -> None:
        rows = self.masked(rows)
        if self.receipts and flow.lineage.is_marked:
            rows = self.receipts.unwritten(path, layout, rows, now())
        if self._may_write:
            self.outputs.open(path, layout).add(rows)
        elif self._fills_copies and layout.format == "sqlite":
            self.outputs.open(self.database_at(path), layout).add(rows)
        self.observer.wrote(path, rows)

    def masked(self, value: Any) -> Any:
        """Data that leaves the run, without the secrets that a site has echoed into it."""
        return masked(value, self.vault) if self.vault else value

    def database_at(self, name: str) -> str:
        """The database itself or, in a trial, a copy of it."""
        return self._copies.of(name) if self.orders.is_trial else name

    def log(self, message: str) -> None:
        self.observer.logged(self.vault.mask(message))

    def shared(self, owner: object, make: Callable[[], Any]) -> Any:
        """Something that a node keeps in memory for the length of this process's run."""
        if owner not in self._shared:
            self._shared[owner] = make()
        return self._shared[owner]

    async def errand(self, route: Route, lineage: Lineage, **keys: Any) -> Map | None:
        """Run a body on the args, in a flow that is never stored, and raise what it fails with.

        Gives its last map, or None if it stopped.
        """
        errand = Errand(trio.Event())
        flow = Flow(self, self.ops[route.place], keys | self.args, lineage._replace(errand=errand))
        errand.flow = flow
        self.scheduler.wake(flow)
        try:
            await errand.done.wait()
        finally:
            if not flow.is_over:
                self.endings.cancel(flow)
        if isinstance(errand.outcome, BaseException):
            raise errand.outcome
        return errand.outcome

    def spend_budget(self) -> None:
        self._budget_spent.set()

    async def pause(self, seconds: float, may_stop: bool) -> None:
        if may_stop and self._budget_spent.is_set():
            raise BudgetSpent
        with trio.move_on_after(max(0.0, seconds)):
            await (self._budget_spent if may_stop else trio.Event()).wait()
            raise BudgetSpent

    def launch(self, flow: Flow) -> None:
        """Count a new flow in its round, and run it when its turn comes."""
        self.rounds.enter(flow.lineage.round)
        self.scheduler.wake(flow)

    def rehearse(self, flow: Flow, crumb: memoryview) -> None:
        """In a forked copy of the process: run a flow, and let nothing of it get out."""
        self._may_write, self.observer = False, Observer()
        self.scheduler.crumb = crumb
        self.scheduler.advance(flow)

    def outputs_of(self, record: RunRecord, with_stored: bool) -> Outputs:
        stored = [Stored(*s) for s in self.journal.store.outputs()] if with_stored else []
        beside = collects_beside(self.program, self.args, is_fed=bool(self.orders.feed))
        return Outputs(self.folder, record.number, record.token, stored, self.vault, beside)

    def add_to(self, checkpoint: Checkpoint) -> None:
        """The state of the run as a whole."""
        record = self.record
        record.last_id, record.last_round = self.journal.last_id, self.rounds.last
        record.counts, record.suspects = self.all_counts(), list(self.watch.suspects)
        checkpoint.named["facts", "run"] = record.to_json()
        for service in self.services.values():
            if (state := service.changes()) is not None:
                checkpoint.named["services", type(service).__name__] = state
        if self.receipts:
            self.receipts.add_to(checkpoint)

    def all_counts(self) -> Counter[str]:
        return sum((Counter(service.counts()) for service in self.services.values()), self.counts)
