"""The lifecycle of a run: from opening its journal to its last checkpoint."""

from __future__ import annotations

from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from time import monotonic
from typing import TYPE_CHECKING

import trio

from scraper.formats.layout import Layout
from scraper.runtime.config import RunConfig
from scraper.runtime.context import Lineage
from scraper.runtime.core.flow import Flow
from scraper.runtime.counts import by_name
from scraper.runtime.durability.maps import Misfit
from scraper.runtime.durability.redaction import redacting
from scraper.runtime.facts import Destination, Ingress, next_due
from scraper.runtime.report import FailureRecord, Status, Summary, group_failures
from scraper.runtime.resume import choose_run, open_vault
from scraper.runtime.run import Run
from scraper.runtime.services.hosts import Hosts
from scraper.runtime.services.web import HttpSettings
from scraper.store.connection import Unavailable
from scraper.store.interface import Checkpoint, Store
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.typing.event_forms import Listen, Pair
from scraper.typing.plans import Map
from scraper.values.failures import Failure, Refused, unwrap_errors
from scraper.values.page_memory import counting_pages
from scraper.values.secrets import Vault

if TYPE_CHECKING:
    from scraper.runtime.cluster.coordinator import Coordinator

OUTAGE_SECONDS = 120

_COUNTED = (
    "pages",
    "requests",
    "retries",
    "cached",
    "bytes",
    "skipped",
    "duplicates",
    "caught",
    "carried",
    "rounds",
    "failed_earlier",
    "unmatched",
)
_LINKS_LEFT = ("offsite", "redirected_offsite", "too_deep", "invalid")


async def execute(
    program: Program, config: RunConfig, stop: trio.Event | None
) -> tuple[Summary, Map | None]:
    """Run to the end, or until `stop` is set. Gives the summary and the first flow's last map."""
    vault = open_vault(program, config)
    if not config.reopens:
        bind_args(program.args, config.args)  # Refuse bad args before making a state folder.
    store = config.state.for_run(replace_damaged=config.mode == "fresh")
    token = None
    while True:
        with closing(store), suppress(Unavailable), unwrap_errors():
            lifecycle = Lifecycle(program, config, _redacting(store, program, vault), vault, token)
            token = lifecycle.token
            return await lifecycle.carry_out(stop)
        # It is as if the process had died: the run goes on from what the database has.
        config.observer.logged("The database has gone away. Waiting for it to come back.")
        store = await _reopened(config)


def accept(program: Program, config: RunConfig) -> tuple[list[str], bool]:
    """Gives the paths that are replaced, and whether `finish` graphs are to run now."""
    vault = open_vault(program, config)
    with closing(config.state.for_run()) as store, unwrap_errors():
        return Lifecycle(program, config, _redacting(store, program, vault), vault, None).accept()


def _redacting(store: Store, program: Program, vault: Vault) -> Store:
    return redacting(store, vault, any(http.login for http in program.facts(HttpSettings)))


async def _reopened(config: RunConfig) -> Store:
    give_up = trio.current_time() + OUTAGE_SECONDS
    while True:
        await trio.sleep(0.25)
        try:
            return await trio.to_thread.run_sync(config.state.for_run)
        except (Unavailable, Refused):  # The server may not have noticed yet that we were cut off.
            if trio.current_time() > give_up:
                raise


class Lifecycle:
    def __init__(
        self, program: Program, config: RunConfig, store: Store, vault: Vault, token: str | None
    ) -> None:
        """Raises `Refused` if the run cannot go ahead, and writes nothing to the journal yet."""
        self._program, self._config, self._store = program, config, store
        self._start = start = choose_run(program, config, store.named("facts").get("run"), token)
        self._run = run = Run(program, config, store, vault, start)
        self._engine, self._journal, self._outputs = run.engine, run.journal, run.outputs
        self._rounds, self._ready, self._record = run.engine.rounds, run.engine.ready, run.record
        self._coordinator: Coordinator | None = None
        self._status: Status = "running"
        self._unavailable: dict[str, str] = {}
        self._started = monotonic()
        self.token = start.record.token
        if start.is_resumed:
            self._take_stock()
        self._outputs.verify(self._planned_outputs())

    def _take_stock(self) -> None:
        """Count what the journal holds, and make sure that it fits the spec as it is now."""
        run, counts = self._run, self._engine.counts
        needed: Counter[int] = Counter()
        retried = []
        dropped = self._journal.next.dropped_events
        if self._config.mode != "accept":
            dropped += run.conclusions.reopen(is_retry=self._config.mode == "retry")
        for count in self._store.flow_counts():
            if count.round in dropped:
                continue
            if count.is_failed and self._config.mode != "retry":
                self._rounds.failed[count.round] += count.flows
                continue
            needed[count.schema_id] += count.flows
            if count.is_failed:
                retried.append(count)
            if not count.is_child:
                self._rounds.enter(count.round, count.flows)
        # Fields that fail again will be counted again.
        for key in list(counts) if retried else ():
            if key[:2] in (("field", "missing"), ("field", "unreadable")):
                del counts[key]
        for id, flows in needed.items():
            try:
                run.schemas.fit(id)
            except Misfit as misfit:
                at = run.schemas.node_id(id)
                raise Refused(
                    f"the edited spec does not fit the run: {flows:,} stored "
                    f"flow{'s are' if flows > 1 else ' is'} at the `{at.kind}` that was at line "
                    f"{at.line} in `{at.graph}`, and {misfit}. Nothing was changed. Undo that "
                    "edit, or begin again with `--fresh`"
                ) from None
        run.windows.restore((run.schemas[each.schema_id].place, each.round) for each in retried)
        run.keyed.refuse_losses()

    def _planned_outputs(self) -> list[tuple[str, Layout]]:
        planned = []
        for destination in self._program.facts(Destination):
            if destination.path.is_static and self._config.writes_outputs:
                try:
                    planned.append((destination.path(self._start.args), destination.layout))
                except Failure as failure:
                    raise Refused(f"{destination.span}: {failure.message}") from None
        return planned

    async def carry_out(self, stop: trio.Event | None) -> tuple[Summary, Map | None]:
        stored = self._store.named("services") if self._start.is_resumed else {}
        async with AsyncExitStack() as stack:
            stack.enter_context(counting_pages(self._engine.memory, self._engine.folder))
            for kind, service in self._engine.services.items():
                await stack.enter_async_context(service.running(stored.get(kind.__name__)))
            try:
                await self._move_flows(stop)
            except BaseException as error:
                if _is_only_cancellation(error):
                    await self._wind_up()
                raise
            await self._wind_up()
        return self._summary(), self._run.flows.result(self._start.args)

    async def _move_flows(self, stop: trio.Event | None) -> None:
        run, engine = self._run, self._engine
        async with trio.open_nursery() as nursery:
            engine.scheduler.start_tasks_in(nursery)
            if self._config.has_workers:
                from scraper.runtime.cluster.coordinator import Coordinator

                parts = run.record, run.frontier, run.journal, run.schemas, run.shared
                self._coordinator = Coordinator(engine, *parts)
            run.link(*[self._coordinator.wrap] if self._coordinator else [])
            await self._begin()
            if not self._config.is_trial:
                nursery.start_soon(self._journal.take_checkpoints)
            if self._coordinator:
                await nursery.start(self._coordinator.work)
            if stop is not None:
                nursery.start_soon(_cancel_when_set, stop, nursery.cancel_scope)
            nursery.start_soon(run.feed)
            engine.observer.started(self._summary)
            self._status = await self._drive_to_end()
            nursery.cancel_scope.cancel()

    async def _drive_to_end(self) -> Status:
        """Move the run's own flows, and then those of its `finish` graphs."""
        run, engine, alert = self._run, self._engine, self._config.alert
        while True:
            await run.drive()
            if self._ready.live:
                # A stop cancels the flows that wait, which must not pass for a spent budget.
                await trio.lowlevel.checkpoint_if_cancelled()
            is_over = not (self._ready.live or run.frontier.waiting)
            hosts = {} if is_over or Hosts not in engine.services else Hosts.of(engine).unavailable
            if not (is_over or hosts):
                return "limited"
            why = [alert] if alert else [f"{at} keeps failing: {how}" for at, how in hosts.items()]
            with trio.CancelScope(shield=True):
                ending = run.conclusions.end_early(why) if why else run.conclusions.end_run()
                if not await ending:
                    self._unavailable = hosts
                    return "finished" if is_over else "unavailable"

    async def _begin(self) -> None:
        run, engine = self._run, self._engine
        if self._start.is_resumed:
            self._journal.next.revive_failures = self._config.mode == "retry"
        else:
            self._replace_last_run()
        self._open_outputs()
        with trio.CancelScope(shield=True):
            await self._journal.checkpoint()
        if self._start.is_resumed:
            run.frontier.resume()
            run.flows.resume()
        # A run that serves is only ever resumed, so a path that an edit adds has to open now.
        reading = {flow.op.place.node for flow in self._ready.live if not flow.is_stray}
        for entry in self._program.entries:
            if any(isinstance(fact, Ingress) for fact in entry.facts) and entry.node not in reading:
                self._rounds.launch(Flow(engine, engine.ops[entry], engine.args, Lineage()))

    def _open_outputs(self) -> None:
        self._outputs.recover()
        for path, layout in self._planned_outputs():
            try:
                self._outputs.open(path, layout)
            except Failure as failure:
                raise Refused(failure.message) from None

    def _replace_last_run(self) -> None:
        run, engine, last = self._run, self._engine, self._start.last
        run.schemas.keep_only({row.schema_id for row in run.schedules.carry(None, 0)})
        if last and not last.is_finished:
            # The rows that an abandoned run had committed belong in the files it leaves behind.
            with suppress(Refused):
                abandoned = run.outputs_of(last, with_stored=True)
                abandoned.recover()
                abandoned.publish()
            self._outputs.forget_plans()
            run.windows.carry()
        self._journal.next.forget_run = True
        engine.kept_pages.begin({place.node for place in self._program.places})
        run.windows.open_round(0, self._program.entries)
        for entry in self._program.entries:
            if not isinstance(entry.node.config, Listen | Pair):
                flow = Flow(engine, engine.ops[entry], engine.args, Lineage())
                flow.is_first = entry.node.graph.name == "start"
                self._rounds.enter(0)
                run.schedules.start(flow)

    async def _wind_up(self) -> None:
        journal = self._journal
        with trio.CancelScope(shield=True):
            await journal.checkpoint(then=self._outputs.publish)
            if self._status == "finished":
                self._config.state.begin_ending(self.token)
            # Only now: a run that says it is finished has nothing left to redo.
            self._record.is_finished = self._status == "finished"
            await journal.checkpoint()
        if self._status == "running":
            self._status = "stopped"

    def accept(self) -> tuple[list[str], bool]:
        """Publish what the run has held back. No flow moves."""
        given_up, dropped = self._run.carrier.given_up(), list[int]()

        def save() -> None:
            checkpoint = Checkpoint(ended=given_up, joined=given_up, outputs=self._outputs.cut())
            checkpoint.dropped_events = dropped
            checkpoint.named["facts", "run"] = self._record.to_json()
            self._store.stage(checkpoint)
            self._store.commit()

        self._open_outputs()
        save()
        self._outputs.publish()
        save()
        paths = [file.name for file in self._outputs.waiting()]
        self._run.verdicts.accept()
        dropped += self._run.conclusions.accept()
        save()
        ending = self._record.conclusions.get("0")
        return paths, bool(
            ending and ending["outcome"]["finished"] and not self._record.is_finished
        )

    def _summary(self) -> Summary:
        run, outputs, is_over = self._run, self._outputs, self._status != "running"
        counts, written = self._engine.all_counts(), outputs.written()
        failures = map(FailureRecord.from_json, self._store.failures()) if is_over else ()
        follows = by_name(counts, "follow")
        return Summary(
            status=self._status,
            resumed=self._start.is_resumed,
            seconds=round(monotonic() - self._started, 3),
            rows=sum(written.values()),
            failed=self._rounds.failed.total(),
            waiting=run.frontier.waiting + len(self._ready.live),
            links_left={why: counts[why] for why in _LINKS_LEFT if counts[why]},
            fruitless_follows=[name for name, each in follows.items() if "found" not in each],
            fields=by_name(counts, "field"),
            outputs=written,
            rejected_rows=outputs.rejected(),
            replaced=[str(path) for path in outputs.replaced] if is_over else [],
            failures=group_failures(failures),
            troubles=self._record.troubles,
            held_back=run.verdicts.held_back(self._status == "finished") if is_over else {},
            unavailable=self._unavailable,
            is_unmet=self._record.is_unmet,
            failed_in_finish=run.conclusions.failed,
            next_due=next_due(self._engine),
            workers=self._coordinator.statuses() if self._coordinator else [],
            **{name: counts[name] for name in _COUNTED},
        )


async def _cancel_when_set(event: trio.Event, scope: trio.CancelScope) -> None:
    await event.wait()
    scope.cancel()


def _is_only_cancellation(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return error.split(trio.Cancelled)[1] is None
    return isinstance(error, trio.Cancelled)
