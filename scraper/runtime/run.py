"""One run of a program: its parts, and its course from the first checkpoint to the last."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from time import monotonic
from typing import Any

import trio

from scraper.formats.layout import Layout
from scraper.formats.outputs import Outputs, Stored
from scraper.runtime.anchors import Anchors, Names
from scraper.runtime.backlog import Backlog
from scraper.runtime.book import Book
from scraper.runtime.endings import Endings
from scraper.runtime.flow import Errand, Flow, Lineage, Op
from scraper.runtime.journal import Journal
from scraper.runtime.linker import link
from scraper.runtime.marks import Memory
from scraper.runtime.opening import choose_run, open_vault
from scraper.runtime.plans import Destination, Observer, Orders, Requests
from scraper.runtime.report import FailureRecord, Status, Summary, group_failures
from scraper.runtime.rounds import Rounds
from scraper.runtime.scheduler import Scheduler
from scraper.runtime.services import Service
from scraper.runtime.shelves import MapCoder, Shelving
from scraper.runtime.watch import Watch
from scraper.store.interface import Store
from scraper.store.sqlite import SqliteStore
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.typing.forms import Source
from scraper.typing.scope import Map, Route
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.secrets import Vault
from scraper.web.settings import BudgetSpent


async def execute(
    program: Program, orders: Orders, stop: trio.Event | None
) -> tuple[Summary, Map | None]:
    """Run to the end, or until `stop` is set. Gives the summary and the first flow's last map."""
    vault = open_vault(program, orders)
    if orders.mode != "retry":
        bind_args(program.args, orders.args)  # Refuse bad args before making a state folder.
    store = SqliteStore.for_run(orders.state, replace_damaged=orders.mode == "fresh")
    with closing(store):
        run = Run(program, orders, store, vault)
        try:
            return await run.carry_out(stop), run.result
        except BaseExceptionGroup as group:
            known, others = group.split((StorageError, Refused))
            if others or not known:
                raise
            error: BaseException = known
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
        raise error


class Run:
    """Steps use `args`, `vault`, `counts`, `write`, `log` and `shared`."""

    scheduler: Scheduler

    def __init__(self, program: Program, orders: Orders, store: Store, vault: Vault) -> None:
        """Raises `Refused` if the run cannot go ahead, and writes nothing to the journal yet."""
        self.program, self.vault, self.folder = program, vault, orders.state
        self.orders, self._observer = orders, orders.observer
        facts = store.facts()
        self._opening = choose_run(program, orders, facts.get("run"))
        record, is_resumed = self._opening.record, self._opening.is_resumed
        self._stored_facts = facts if is_resumed else {}
        self.args = self._opening.args
        self.counts = Counter(record.counts)
        self.result: Map | None = None
        if result := self._stored_facts.get("result"):
            types, values = json.loads(result)
            self.result = MapCoder.from_data(types).decode(values, self.args)
        self.ops = {place: Op(place, n) for n, place in enumerate(program.places, 1)}
        self.sources = {p.node: p.plan for p in program.places if isinstance(p.plan, Source)}
        anchors = Anchors(program.unit)
        book = Book(self, Shelving(program.places, anchors), store.places() if is_resumed else {})
        self.journal = Journal(self, store, book, record.last_id)
        self.memory = Memory(store, Names(anchors, store.names()))
        self.rounds = Rounds(self, record.last_round)
        self.endings = Endings(self)
        self.backlog = Backlog(
            self, max((r.per_host or 0 for r in program.facts(Requests)), default=0)
        )
        self.outputs = self._outputs_of(record.number, record.token, is_resumed)
        self._shared: dict[object, Any] = {}
        self._budget_spent = trio.Event()
        self._status: Status = "running"
        self._started = monotonic()
        self._is_rehearsal = False
        if is_resumed:
            self._count_stored_flows(store)
        self.outputs.verify(self._planned_outputs())
        wanted = (kind for kind in program.facts(type) if issubclass(kind, Service))
        self.services = {kind: kind(self) for kind in dict.fromkeys(wanted)}
        self.watch = Watch(self.folder, record.suspects)

    def write(self, path: str, layout: Layout, rows: list[Any]) -> None:
        if not self._is_rehearsal:
            self.outputs.open(path, layout).add(rows)
            self._observer.wrote(path, rows)

    def log(self, message: str) -> None:
        self._observer.logged(self.vault.mask(message))

    def shared(self, owner: object, make: Callable[[], Any]) -> Any:
        """Something that a node keeps in memory for the length of this process's run."""
        if owner not in self._shared:
            self._shared[owner] = make()
        return self._shared[owner]

    async def errand(self, route: Route, lineage: Lineage) -> Map | None:
        """Run a body on the args, in a flow that is never stored, and raise what it fails with.

        Gives its last map, or None if it stopped.
        """
        errand = Errand(trio.Event())
        flow = Flow(self, self.ops[route.place], self.args, lineage._replace(errand=errand))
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

    def report_failure(self, failure: FailureRecord) -> None:
        self._observer.failed(failure)

    def spend_budget(self) -> None:
        self._budget_spent.set()

    async def pause(self, seconds: float, may_stop: bool) -> None:
        if may_stop and self._budget_spent.is_set():
            raise BudgetSpent
        with trio.move_on_after(max(0.0, seconds)):
            await (self._budget_spent if may_stop else trio.Event()).wait()
            raise BudgetSpent

    def rehearse(self, flow: Flow, crumb: memoryview) -> None:
        """In a forked copy of the process: run a flow, and let nothing of it get out."""
        self._is_rehearsal, self._observer, self.memory.store = True, Observer(), None
        self.scheduler.crumb = crumb
        self.scheduler.advance(flow)

    def _outputs_of(self, number: int, token: str, with_stored: bool) -> Outputs:
        stored = self.journal.store.outputs() if with_stored else []
        return Outputs(self.folder, number, token, [Stored(*each) for each in stored])

    def _planned_outputs(self) -> list[tuple[str, Layout]]:
        planned = []
        for destination in self.program.facts(Destination):
            if destination.path.is_static:
                try:
                    planned.append((destination.path(self.args), destination.layout))
                except Failure as failure:
                    raise Refused(f"{destination.span}: {failure.message}") from None
        return planned

    def _count_stored_flows(self, store: Store) -> None:
        is_retry = self.orders.mode == "retry"
        needed: Counter[int] = Counter()
        for tally in store.census():
            if tally.is_failed and not is_retry:
                self.journal.failed_by_round[tally.round] += tally.flows
                continue
            needed[tally.place] += tally.flows
            if not tally.is_child:
                self.rounds.enter(tally.round, tally.flows)
        self.journal.book.find_places(needed)

    async def carry_out(self, stop: trio.Event | None) -> Summary:
        async with AsyncExitStack() as stack:
            for service in self.services.values():
                stored = self._stored_facts.get(type(service).__name__)
                await stack.enter_async_context(service.running(stored))
            try:
                async with trio.open_nursery() as nursery:
                    self.scheduler = Scheduler(self, nursery)
                    link(self)
                    await self._begin()
                    nursery.start_soon(self.journal.tick)
                    if stop is not None:
                        nursery.start_soon(_cancel_when_set, stop, nursery.cancel_scope)
                    self._observer.started(self.summary)
                    await self.scheduler.drive()
                    is_over = not self.scheduler.live and not self.backlog.waiting
                    self._status = "finished" if is_over else "limited"
                    nursery.cancel_scope.cancel()
            except BaseException as error:
                if _is_only_cancellation(error):
                    await self._wind_up()
                raise
            await self._wind_up()
        return self.summary()

    async def _begin(self) -> None:
        journal, store, last = self.journal, self.journal.store, self._opening.last
        if self._opening.is_resumed:
            self.outputs.recover()
            journal.next.revive_failures = self.orders.mode == "retry"
        else:
            if last and not last.is_finished:
                # The rows that an abandoned run had committed belong in the files it leaves behind.
                with suppress(Refused):
                    abandoned = self._outputs_of(last.number, last.token, True)
                    abandoned.recover()
                    abandoned.publish()
                self.outputs = self._outputs_of(last.number + 1, self._opening.record.token, False)
            self.outputs.recover()
            journal.take_back_marks(None)
            journal.next.forget_run = True
            for entry in self.program.entries:
                flow = Flow(self, self.ops[entry], self.args, Lineage())
                flow.is_first = entry.node.graph.name == "start"
                self.rounds.enter(0)
                self.scheduler.wake(flow)
        for path, layout in self._planned_outputs():
            try:
                self.outputs.open(path, layout)
            except Failure as failure:
                raise Refused(failure.message) from None
        with trio.CancelScope(shield=True):
            await journal.checkpoint()
        self.backlog.resume(store.lanes())
        for row in store.under_way() if self._opening.is_resumed else ():
            self.scheduler.wake(journal.restore(row))

    async def _wind_up(self) -> None:
        with trio.CancelScope(shield=True):
            await self.journal.checkpoint(then=self.outputs.publish)
            # Only now: a run that says it is finished has nothing left to redo.
            self._opening.record.is_finished = self._status == "finished"
            await self.journal.checkpoint()
        if self._status == "running":
            self._status = "stopped"

    def facts(self) -> dict[str, bytes]:
        """The state of the run as a whole, for a checkpoint."""
        record = self._opening.record
        record.last_id, record.last_round = self.journal.last_id, self.rounds.last
        record.counts, record.suspects = self._all_counts(), list(self.watch.suspects)
        facts = {"run": record.to_json()}
        for service in self.services.values():
            if (state := service.changes()) is not None:
                facts[type(service).__name__] = state
        return facts

    def _all_counts(self) -> Counter[str]:
        return sum((Counter(service.counts()) for service in self.services.values()), self.counts)

    def summary(self) -> Summary:
        counts, written = self._all_counts(), self.outputs.written()
        is_over = self._status != "running"
        failures = map(FailureRecord.from_json, self.journal.store.failures()) if is_over else ()
        counted = (
            "pages",
            "requests",
            "retries",
            "bytes",
            "skipped",
            "duplicates",
            "caught",
            "rounds",
        )
        return Summary(
            status=self._status,
            resumed=self._opening.is_resumed,
            seconds=round(monotonic() - self._started, 3),
            rows=sum(written.values()),
            failed=self.journal.failed_by_round.total(),
            waiting=self.backlog.waiting + len(self.scheduler.live),
            links_left={k: counts[k] for k in ("offsite", "too_deep", "invalid") if counts[k]},
            fields=_field_counts(counts),
            outputs=written,
            rejected_rows=self.outputs.rejected(),
            replaced=[str(path) for path in self.outputs.replaced] if is_over else [],
            failures=group_failures(failures),
            **{name: counts[name] for name in counted},
        )


def _field_counts(counts: Counter[str]) -> dict[str, dict[str, int]]:
    fields: dict[str, dict[str, int]] = {}
    for key, count in counts.items():
        if key.startswith("field:"):
            _, outcome, name = key.split(":", 2)
            fields.setdefault(name, {})[outcome] = count
    return fields


async def _cancel_when_set(event: trio.Event, scope: trio.CancelScope) -> None:
    await event.wait()
    scope.cancel()


def _is_only_cancellation(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return error.split(trio.Cancelled)[1] is None
    return isinstance(error, trio.Cancelled)
