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
from scraper.runtime.core.flow import Flow, Lineage, Op, SubFlow
from scraper.runtime.core.rounds import Rounds
from scraper.runtime.core.scheduler import Scheduler
from scraper.runtime.durability.carrying import Carrier
from scraper.runtime.durability.codec import FlowCodec
from scraper.runtime.durability.format_1_receipts import Receipts
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.keyed_state import KeyedStates
from scraper.runtime.durability.node_ids import NodeIds, NodeNumbers
from scraper.runtime.durability.poison import PoisonDetector
from scraper.runtime.durability.redaction import masked
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.facts import Observer, Queries, Requests, RunConfig
from scraper.runtime.report import FailureRecord
from scraper.runtime.resume import Resumption, RunRecord
from scraper.runtime.services.copies import Copies
from scraper.runtime.verdicts import Verdicts, collects_beside
from scraper.runtime.windows.graph import OperatorGraph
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
        self, program: Program, config: RunConfig, store: Store, vault: Vault, opening: Resumption
    ) -> None:
        self.program, self.config, self.vault = program, config, vault
        self.folder, self.observer = config.state.folder, config.observer
        self.record, self.args = opening.record, opening.args
        self.counts = Counter(self.record.counts)
        self.result: Map | None = None
        self.ops = {place: Op(place, n) for n, place in enumerate(program.places, 1)}
        self.sources = {p.node: p.plan for p in program.places if isinstance(p.plan, Source)}
        node_ids = NodeIds(program.unit)
        codec = FlowCodec(self, Schemas(program.places, node_ids), store.schemas())
        self.journal = Journal(self, store, codec, self.record.last_id)
        self.keyed = KeyedStates(store, NodeNumbers(node_ids, store.node_ids()))
        receipts = store.named("lasting_facts").get("receipts")
        self.receipts = Receipts(receipts, now()) if receipts else None
        self.carrier = Carrier(store, codec, self.keyed)
        self.rounds = Rounds(self, self.record.last_round)
        self.endings = Endings(self)
        self.inputs = Inputs(self)
        self.windows = OperatorGraph(self)
        per_host = max((each.per_host or 0 for each in program.facts(Requests)), default=0)
        self._rendering_targets = {
            each.target for each in program.facts(Requests) if each.renders and each.target
        }
        self.frontier = Frontier(self, per_host, config.has_workers)
        self.outputs = self.outputs_of(self.record, with_stored=opening.is_resumed)
        self.verdicts = Verdicts(program, self.args, self.record, self.all_counts)
        self.watch = PoisonDetector(self.folder, self.record.suspects)
        self._shared: dict[object, Any] = {}
        self._budget_spent = trio.Event()
        self._may_write = not config.is_trial
        self._copies = Copies(self.folder)
        self._fills_copies = config.is_trial and bool(program.facts(Queries))
        facts = (fact for place in self.places_with_services() for fact in place.facts)
        wanted = (fact for fact in facts if isinstance(fact, type) and issubclass(fact, Service))
        self.services = {kind: kind(self) for kind in dict.fromkeys(wanted)}

    def places_with_services(self) -> Iterable[Place]:
        return self.program.places

    def dispatch(self, op: Op, values: Map, lineage: Lineage) -> None:
        self.frontier.dispatch(op, values, lineage)

    def page_of(self, target: Node | None) -> Callable[[str], str]:
        """Cuts a URL down to what names a page. A route does so only for a target that renders."""
        return without_anchor if target in self._rendering_targets else without_fragment

    def visit(self, op: Op, values: Map, lineage: Lineage, urls: list[str]) -> None:
        sent = self.keyed.sent_to(op.place.node, lineage.round)
        page_of = self.page_of(op.place.node)
        if new := [url for url in urls if sent.add(page_of(url))]:
            self.frontier.visit(op, values, lineage, new)

    def mark_sent(self, lineage: Lineage, target: Node, url: str, or_end: bool) -> bool:
        return self.keyed.sent_to(target, lineage.round).add(url)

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
        return self._copies.of(name) if self.config.is_trial else name

    def log(self, message: str) -> None:
        self.observer.logged(self.vault.mask(message))

    def shared(self, owner: object, make: Callable[[], Any]) -> Any:
        """Something that a node keeps in memory for the length of this process's run."""
        if owner not in self._shared:
            self._shared[owner] = make()
        return self._shared[owner]

    async def subflow(self, route: Route, lineage: Lineage, **keys: Any) -> Map | None:
        """Run a body on the args, in a flow that is never stored, and raise what it fails with.

        Gives its last map, or None if it stopped.
        """
        subflow = SubFlow(trio.Event())
        flow = Flow(
            self, self.ops[route.place], keys | self.args, lineage._replace(subflow=subflow)
        )
        subflow.flow = flow
        self.scheduler.wake(flow)
        try:
            await subflow.done.wait()
        finally:
            if not flow.is_over:
                self.endings.cancel(flow)
        if isinstance(subflow.outcome, BaseException):
            raise subflow.outcome
        return subflow.outcome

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
        beside = collects_beside(self.program, self.args, is_fed=bool(self.config.feed))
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
