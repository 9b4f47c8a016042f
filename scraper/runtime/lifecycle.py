"""The course of a run: from opening its journal to its last checkpoint."""

from __future__ import annotations

import json
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from time import monotonic
from typing import TYPE_CHECKING

import trio

from scraper.formats.layout import Layout
from scraper.runtime.core.flow import Flow, Lineage
from scraper.runtime.core.linker import link
from scraper.runtime.core.scheduler import Scheduler
from scraper.runtime.durability.redaction import redacting
from scraper.runtime.durability.schemas import MapCoder
from scraper.runtime.facts import Destination, RunConfig
from scraper.runtime.report import FailureRecord, Status, Summary, group_failures
from scraper.runtime.resume import choose_run, open_vault
from scraper.runtime.run import Run
from scraper.runtime.services.trial import Inlet
from scraper.runtime.verdicts import held_back
from scraper.store.connection import Unavailable
from scraper.store.interface import Checkpoint, Store
from scraper.typing.args import bind_args
from scraper.typing.checker import Program
from scraper.typing.event_forms import Listen, Pair
from scraper.typing.scope import Map
from scraper.values.failures import Failure, Refused, alone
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
_FIELD_FAILURES = ("field:missing:", "field:unreadable:")
_LINKS_LEFT = ("offsite", "redirected_offsite", "too_deep", "invalid")


async def execute(
    program: Program, config: RunConfig, stop: trio.Event | None
) -> tuple[Summary, Map | None]:
    """Run to the end, or until `stop` is set. Gives the summary and the first flow's last map."""
    vault = open_vault(program, config)
    if config.mode != "retry":
        bind_args(program.args, config.args)  # Refuse bad args before making a state folder.
    store = config.state.for_run(replace_damaged=config.mode == "fresh")
    token = None
    while True:
        with closing(store), suppress(Unavailable), alone():
            course = Lifecycle(program, config, _redacting(store, program, vault), vault, token)
            token = course.run.record.token
            return await course.carry_out(stop), course.run.result
        # It is as if the process had died: the run goes on from what the database has.
        config.observer.logged("The database has gone away. Waiting for it to come back.")
        store = await _reopened(config)


def accept(program: Program, config: RunConfig) -> list[str]:
    vault = open_vault(program, config)
    with closing(config.state.for_run()) as store, alone():
        return Lifecycle(program, config, _redacting(store, program, vault), vault, None).accept()


def _redacting(store: Store, program: Program, vault: Vault) -> Store:
    return redacting(store, vault, bool(getattr(program.sections.get("http"), "login", None)))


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
        facts = store.named("facts")
        self._opening = choose_run(program, config, facts.get("run"), token)
        self._facts = facts if self._opening.is_resumed else {}
        self._services = store.named("services") if self._opening.is_resumed else {}
        self._coordinator: Coordinator | None = None
        self._status: Status = "running"
        self._started = monotonic()
        self.run = Run(program, config, store, vault, self._opening)
        if self._opening.is_resumed:
            self._take_stock()
        self.run.outputs.verify(self._planned_outputs())

    def _take_stock(self) -> None:
        """Count what the journal holds, and make sure that it fits the spec as it is now."""
        run, journal = self.run, self.run.journal
        needed: Counter[int] = Counter()
        retried = []
        for tally in journal.store.flow_counts():
            if tally.is_failed and run.config.mode != "retry":
                journal.failed_by_round[tally.round] += tally.flows
                continue
            needed[tally.schema_id] += tally.flows
            if tally.is_failed:
                retried.append(tally)
            if not tally.is_child:
                run.rounds.enter(tally.round, tally.flows)
        if retried:
            # Those that fail again will be counted again.
            for key in [key for key in run.counts if key.startswith(_FIELD_FAILURES)]:
                del run.counts[key]
        try:
            for number, flows in needed.items():
                journal.codec.fit(number, flows)
        except Refused as misfit:
            advice = "Nothing was changed. Undo that edit, or begin again with `--fresh`"
            raise Refused(f"{misfit}. {advice}") from None
        run.windows.restore(
            (journal.codec.place_of(each.schema_id), each.round) for each in retried
        )
        run.keyed.refuse_losses()
        if result := self._facts.get("result"):
            types, values = json.loads(result)
            run.result = MapCoder.from_data(types).decode(values, run.args)

    def _planned_outputs(self) -> list[tuple[str, Layout]]:
        planned = []
        for destination in self.run.program.facts(Destination):
            if destination.path.is_static and not self.run.config.is_trial:
                try:
                    planned.append((destination.path(self.run.args), destination.layout))
                except Failure as failure:
                    raise Refused(f"{destination.span}: {failure.message}") from None
        return planned

    async def carry_out(self, stop: trio.Event | None) -> Summary:
        async with AsyncExitStack() as stack:
            for service in self.run.services.values():
                stored = self._services.get(type(service).__name__)
                await stack.enter_async_context(service.running(stored))
            try:
                await self._move_flows(stop)
            except BaseException as error:
                if _is_only_cancellation(error):
                    await self._wind_up()
                raise
            await self._wind_up()
        return self.summary()

    async def _move_flows(self, stop: trio.Event | None) -> None:
        run = self.run
        async with trio.open_nursery() as nursery:
            run.scheduler = Scheduler(run, nursery)
            link(run)
            await self._begin()
            if not run.config.is_trial:
                nursery.start_soon(run.journal.tick)
            if run.config.has_workers:
                from scraper.runtime.cluster.coordinator import Coordinator

                self._coordinator = Coordinator(run)
                await nursery.start(self._coordinator.work)
            if stop is not None:
                nursery.start_soon(_cancel_when_set, stop, nursery.cancel_scope)
            nursery.start_soon(run.inputs.feed)
            run.observer.started(self.summary)
            await run.scheduler.drive()
            if run.scheduler.live:
                # A stop cancels the flows that wait, which must not pass for a spent budget.
                await trio.lowlevel.checkpoint_if_cancelled()
            self._status = "limited" if run.scheduler.live or run.frontier.waiting else "finished"
            nursery.cancel_scope.cancel()

    async def _begin(self) -> None:
        run, journal, is_resumed = self.run, self.run.journal, self._opening.is_resumed
        if is_resumed:
            journal.next.revive_failures = run.config.mode == "retry"
        else:
            self._replace_last_run()
        self._open_outputs()
        with trio.CancelScope(shield=True):
            await journal.checkpoint()
        if is_resumed:
            run.frontier.resume(journal.store.queues())
            for row in journal.store.under_way():
                run.scheduler.wake(journal.restore(row))
        run.scheduler.restack(json.loads(self._facts.get("stacks", b"[]")))
        # A run that serves is only ever resumed, so a path that an edit adds has to open now.
        reading = {flow.op.place.node for flow in run.scheduler.live if not flow.is_stray}
        for entry in run.program.entries:
            is_live = any(isinstance(fact, Inlet) for fact in entry.facts)
            if is_live and entry.node not in reading:
                run.launch(Flow(run, run.ops[entry], run.args, Lineage()))

    def _open_outputs(self) -> None:
        self.run.outputs.recover()
        for path, layout in self._planned_outputs():
            try:
                self.run.outputs.open(path, layout)
            except Failure as failure:
                raise Refused(failure.message) from None

    def accept(self) -> list[str]:
        """Publish what the run has held back, and give those paths. No flow moves."""
        run, store = self.run, self.run.journal.store
        given_up = run.carrier.given_up()

        def save() -> None:
            checkpoint = Checkpoint(ended=given_up, joined=given_up, outputs=run.outputs.cut())
            checkpoint.named["facts", "run"] = run.record.to_json()
            store.stage(checkpoint)
            store.commit()

        self._open_outputs()
        save()
        run.outputs.publish()
        save()
        paths = [file.name for file in run.outputs.waiting()]
        run.verdicts.accept(run.outputs)
        save()
        return paths

    def _replace_last_run(self) -> None:
        run, last = self.run, self._opening.last
        if last and not last.is_finished:
            # The rows that an abandoned run had committed belong in the files it leaves behind.
            with suppress(Refused):
                abandoned = run.outputs_of(last, with_stored=True)
                abandoned.recover()
                abandoned.publish()
            run.outputs = run.outputs_of(run.record, with_stored=False)
        run.journal.carry(None, 0)
        if last and not last.is_finished:
            run.windows.carry()
        run.journal.next.forget_run = True
        run.windows.open_round(0, run.program.entries)
        for entry in run.program.entries:
            if not isinstance(entry.node.config, Listen | Pair):
                flow = Flow(run, run.ops[entry], run.args, Lineage())
                flow.is_first = entry.node.graph.name == "start"
                run.rounds.enter(0)
                if not run.frontier.hold_for_carried(flow):
                    run.scheduler.wake(flow)

    async def _wind_up(self) -> None:
        run = self.run
        with trio.CancelScope(shield=True):
            await run.journal.checkpoint(then=run.outputs.publish)
            if self._status == "finished":
                failed = run.journal.failed_by_round.total()
                if replace := run.verdicts.end_run(failed, run.outputs):
                    await run.journal.checkpoint()
                    await run.journal.checkpoint(then=replace)
                run.config.state.begin_ending(run.record.token)
            # Only now: a run that says it is finished has nothing left to redo.
            run.record.is_finished = self._status == "finished"
            await run.journal.checkpoint()
        if self._status == "running":
            self._status = "stopped"

    def summary(self) -> Summary:
        run, is_over = self.run, self._status != "running"
        counts, written = run.all_counts(), run.outputs.written()
        failures = map(FailureRecord.from_json, run.journal.store.failures()) if is_over else ()
        return Summary(
            status=self._status,
            resumed=self._opening.is_resumed,
            seconds=round(monotonic() - self._started, 3),
            rows=sum(written.values()),
            failed=run.journal.failed_by_round.total(),
            waiting=run.frontier.waiting + len(run.scheduler.live),
            links_left={why: counts[why] for why in _LINKS_LEFT if counts[why]},
            fruitless_follows=[
                selector
                for selector, each in _outcomes(counts, "follow").items()
                if "found" not in each
            ],
            fields=_outcomes(counts, "field"),
            outputs=written,
            rejected_rows=run.outputs.rejected(),
            replaced=[str(path) for path in run.outputs.replaced] if is_over else [],
            failures=group_failures(failures),
            troubles=run.record.troubles,
            held_back=held_back(run.outputs, self._status == "finished") if is_over else {},
            workers=self._coordinator.statuses() if self._coordinator else [],
            **{name: counts[name] for name in _COUNTED},
        )


def _outcomes(counts: Counter[str], topic: str) -> dict[str, dict[str, int]]:
    """The counts named `topic:outcome:name`, by name and outcome."""
    found: dict[str, dict[str, int]] = {}
    for key, count in counts.items():
        if key.startswith(f"{topic}:"):
            _, outcome, name = key.split(":", 2)
            found.setdefault(name, {})[outcome] = count
    return found


async def _cancel_when_set(event: trio.Event, scope: trio.CancelScope) -> None:
    await event.wait()
    scope.cancel()


def _is_only_cancellation(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return error.split(trio.Cancelled)[1] is None
    return isinstance(error, trio.Cancelled)
