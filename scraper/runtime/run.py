"""One run of a program: making its parts, handing each its collaborators, and driving them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

import trio

from scraper.outputs.outputs import Outputs, Stored
from scraper.runtime.conclusions import Conclusions
from scraper.runtime.config import Observer, RunConfig
from scraper.runtime.core.budget import RequestBudget, has_chains
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.events import NamedStreams
from scraper.runtime.core.flow import Ids
from scraper.runtime.core.linker import Wrapper, link, threads_first, wrap_for_now
from scraper.runtime.core.poison import PoisonDetector
from scraper.runtime.core.streams import StreamNeeds
from scraper.runtime.counts import counts_from_data, counts_to_data
from scraper.runtime.durability.carrying import Carrier
from scraper.runtime.durability.codec import FlowCodec
from scraper.runtime.durability.flows import StoredFlows
from scraper.runtime.durability.format_1_receipts import Receipts
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.keyed_state import KeyedStates
from scraper.runtime.durability.node_ids import NodeIds, NodeNumbers
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.durability.shared_values import SharedValues
from scraper.runtime.effects import LocalEffects, TrialEffects
from scraper.runtime.facts import Destination, Queries
from scraper.runtime.meter import Meter, NodeCounter
from scraper.runtime.resume import Resumption, RunRecord
from scraper.runtime.schedules import RoundSchedules
from scraper.runtime.services.copies import Copies
from scraper.runtime.services.doubles import doubles_for
from scraper.runtime.services.trial import TrialEvents
from scraper.runtime.services.web import Web
from scraper.runtime.verdicts import Verdicts, collects_beside
from scraper.runtime.windows.graph import OperatorGraph
from scraper.store.interface import Checkpoint, Store
from scraper.typing.checker import Program
from scraper.values.secrets import Vault


class Run:
    """Making one changes nothing that is stored. It is also the `Inputs` of its `feed`."""

    def __init__(
        self, program: Program, config: RunConfig, store: Store, vault: Vault, start: Resumption
    ) -> None:
        record, args, folder = start.record, start.args, config.state.folder
        self.store, self.record, self.vault = store, record, vault
        self._beside = collects_beside(program, args, is_fed=bool(config.feed))
        self._counting: tuple[NodeCounter, Callable[[], None]] | None = None
        self._poison = PoisonDetector(folder, record.suspects)

        node_ids = NodeIds(program.unit)
        numbers = NodeNumbers(node_ids, store.node_ids())
        self.keyed = keyed = KeyedStates(store, numbers)
        self.engine = engine = Engine(
            program, config, args, vault, Ids(record.last_id), self._poison, keyed.forget_event
        )
        engine.counts.update(counts_from_data(record.counts))

        self.schemas = Schemas(program.places, node_ids, args, store.schemas())
        self.shared = shared = SharedValues()
        codec = FlowCodec(engine, engine.ops, self.schemas, shared)
        self.flows = StoredFlows(
            store,
            codec,
            shared,
            engine.ready,
            engine.endings,
            engine.ids,
            config.observer.reads_result,
        )
        self.frontier = Frontier(engine, store, self.schemas, codec, self.flows)
        self.streams = NamedStreams(engine, self.frontier)
        self.windows = OperatorGraph(engine, self.streams, self.frontier, store, numbers)
        self.outputs = self.outputs_of(record, with_stored=start.is_resumed)
        self.journal = Journal(store, self.outputs, config.observer, in_thread=not config.is_trial)
        self.carrier = Carrier(store, self.schemas, codec, keyed)

        stored_receipts = store.named("lasting_facts").get("receipts")
        receipts = Receipts(stored_receipts) if stored_receipts else None
        parts = engine, engine.rounds, self.frontier, keyed, self.journal, self.outputs, receipts
        self._trial_effects = TrialEffects(*parts)
        if config.is_trial and program.facts(Queries):
            self._trial_effects.copies = Copies(folder)
        effects = LocalEffects(*parts) if config.writes_outputs else self._trial_effects
        engine.effects = engine.state = effects
        self.verdicts = verdicts = Verdicts(
            program,
            args,
            record,
            self.outputs,
            engine.all_counts,
            effects.written,
            engine.kept_pages,
        )
        self.conclusions = Conclusions(engine, store, self.journal, self.outputs, verdicts, record)
        self.schedules = RoundSchedules(
            *(engine, self.journal, self.frontier, keyed),
            *(self.carrier, self.windows, verdicts, self.conclusions),
            last_round=record.last_round,
        )
        engine.add_services(program.places, doubles_for(config) if config.is_trial else {})
        if config.max_requests is not None and has_chains(program.places):
            budget = RequestBudget(engine.ready, lambda: Web.of(engine).client.budget)
            engine.scheduler.budget = budget
        self._poison.isolate = self._isolate

        # The record comes last, since it has the last id that the others have been given.
        self.journal.participants += [self.flows, self.frontier, self.schemas, keyed, self.windows]
        self.journal.participants += [receipts, self] if receipts else [self]

    def outputs_of(self, record: RunRecord, with_stored: bool) -> Outputs:
        stored = [Stored(*each) for each in self.store.outputs()] if with_stored else []
        run = self.engine.folder, record.number, record.token
        return Outputs(*run, stored, self.vault, self._beside, is_new=not with_stored)

    def link(self, *outer: Wrapper) -> None:
        engine, windows = self.engine, self.windows
        wrappers: list[Wrapper] = [partial(threads_first, engine.scheduler)]
        if engine.observer.is_traced:
            from scraper.runtime.tracing import Tracer

            wrappers.insert(0, Tracer(engine).wrap)
        if engine.observer.is_metered:
            meter = Meter(engine, self.frontier, self.record, self.outputs)
            wrappers.append(meter.counter.wrap)
            engine.observer.metered(meter)
        needs = StreamNeeds(self.schedules, windows.before_event_time, bool(windows.operators))
        link(engine, needs, chain(self.streams.actions(), windows.actions()), [*wrappers, *outer])
        if engine.observer.explains_no_rows and not engine.config.has_workers:
            self._count_until_first_row()

    def _count_until_first_row(self) -> None:
        engine = self.engine
        if engine.program.facts(Destination):
            counter = NodeCounter(engine.program.places, engine.counts)
            if not engine.observer.is_metered:
                self._counting = counter, wrap_for_now(engine.ops, counter.wrap)
            engine.observer.counting(counter.flows)

    def _review_counting(self, counter: NodeCounter, unwrap: Callable[[], None]) -> None:
        if any(self.outputs.written().values()) or counter.gives_up():
            unwrap()
            self._counting = None

    async def drive(self) -> None:
        """Run until no flow can move any more."""
        ready, scheduler, windows = self.engine.ready, self.engine.scheduler, self.windows
        while True:
            self.journal.notice_work()
            scheduler.run_slice(self.frontier.admit)
            if self._counting:
                self._review_counting(*self._counting)
            if scheduler.budget:
                scheduler.budget.review()
            if windows.operators:
                windows.review(is_idle=not ready.stacks and not scheduler.waits)
            if ready.stacks:
                await self.journal.keep_up(self.flows.is_behind)
            elif not scheduler.waits and not self.streams.is_open:
                return
            elif windows.operators:
                with trio.move_on_after(windows.seconds_to_next()):
                    await ready.rest()
            else:
                await ready.rest()

    def add_to(self, checkpoint: Checkpoint) -> None:
        """The state of the run as a whole, and of its services."""
        record, engine = self.record, self.engine
        record.last_id, record.last_round = engine.ids.last, self.schedules.last_round
        record.counts, record.suspects = (
            counts_to_data(engine.all_counts()),
            [*self._poison.suspects],
        )
        checkpoint.named["facts", "run"] = record.to_json()
        for kind, service in engine.services.items():
            if (state := service.changes()) is not None:
                checkpoint.named["services", kind.__name__] = state

    def _isolate(self) -> None:
        self.engine.effects = self.engine.state = self._trial_effects
        self.engine.observer = Observer()
        self._trial_effects.copies = None
        self.keyed.disconnect()

    async def feed(self) -> None:
        if feed := self.engine.config.feed:
            await feed(self)
            self.streams.close()

    def push(self, stream: str, events: Iterable[Any]) -> None:
        has_ingress = self.engine.config.is_trial and TrialEvents in self.engine.services
        if has_ingress and stream not in self.engine.program.unit.streams:
            TrialEvents.of(self.engine).push(stream, events)
        else:
            self.streams.push(stream, events)

    def close(self) -> None:
        if TrialEvents in self.engine.services:
            TrialEvents.of(self.engine).close()

    async def stored(self) -> None:
        await self.journal.checkpoint()

    def seconds_to_next_result(self) -> float:
        return self.windows.seconds_to_next()
