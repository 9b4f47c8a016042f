"""Keeping a job's accepted version running: its process, its restarts, and how it is doing."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from scraper.daemon import attention
from scraper.daemon.activity import Activity
from scraper.daemon.alerts import Alerts
from scraper.daemon.history import History
from scraper.daemon.models import JobStatus, JobView, Problem, Settings
from scraper.daemon.process import Launcher, Process
from scraper.daemon.progress import Progress
from scraper.daemon.protocol import (
    Answer,
    Mode,
    Rejected,
    Sources,
    Unavailable,
    Update,
    Version,
    refusal,
)
from scraper.daemon.record import Record
from scraper.daemon.restarts import Restarts
from scraper.daemon.scanner import printable
from scraper.daemon.state_dir import StateDir
from scraper.values.failures import StorageError


class Execution:
    """Its async methods are called one at a time. `wake` asks for `take_ending` and `resume`."""

    def __init__(
        self,
        name: str,
        record: Record,
        state_dir: StateDir,
        launcher: Launcher,
        wake: Callable[[], None],
    ) -> None:
        self.record, self.is_closed = record, False
        self.process: Process | None = None
        self._restarts = Restarts()
        self.activity = Activity(name, self._tell_followed)
        self._alerts = Alerts(self.launch, partial(self.activity.log, "daemon"))
        self.history = History(state_dir.histories / name)
        self.progress = Progress(name, self.history)
        self._name, self._file, self._launcher, self._wake = name, record.file, launcher, wake
        self._record_path, self._saved_at = state_dir.records / name, 0.0
        if record.accepted:
            self.progress.load(state_dir.reports / name)
        with suppress(OSError):
            self._saved_at = self._record_path.stat().st_mtime

    @property
    def restart_deadline(self) -> float:
        return self._restarts.deadline

    def status(self, problems: list[Problem]) -> JobStatus:
        record, report = self.record, self.progress.report
        if record.is_stopped:
            return "stopped"
        if not record.accepted:
            return "rejected" if problems else "waiting"
        if self._restarts.error:
            return "failed"
        if record.is_finished:
            return "finished"
        return "waiting" if report and report.is_idle else "running"

    def view(self, problems: list[Problem]) -> JobView:
        record, report, glance = self.record, self.progress.report, self.progress.glance
        accepted, summary = record.accepted, report.summary if report else None
        is_active = not (record.is_stopped or record.is_finished)
        due = glance.next_due if is_active and accepted and accepted.graphs_with("every") else None
        troubles = attention.troubles_of(accepted, problems, self._restarts.error, summary, glance)
        return JobView(
            name=self._name,
            file=printable(self._file),
            status=self.status(problems),
            since=self._since(),
            version=accepted.digest if accepted else None,
            settings=record.settings.without_password(),
            problems=problems,
            error=self._restarts.error,
            restart_at=self._restarts.next_at,
            restarts=self._restarts.count,
            pid=self.process.pid if self.process else None,
            summary=summary,
            rates=self.activity.rates(),
            troubles=troubles,
            next_due=due,
            is_overdue=attention.is_overdue(due, glance.last),
            last=glance.last,
            last_ok=glance.last_ok,
            recent=glance.recent,
            pending_edit=record.pending_edit(bool(summary and summary.failed)),
            replaces=report.replaceable if report else [],
        )

    def _since(self) -> float:
        """Only from what is on the disk, so that a restart does not make old data look fresh."""
        record, glance = self.record, self.progress.glance
        if record.is_stopped:
            return record.stopped_at or self._saved_at
        if not record.accepted:
            with suppress(OSError):
                return Path(self._file).stat().st_mtime
        if self._restarts.error and glance.crashes:
            return glance.crashes[0].began
        return glance.changed or self._saved_at or time.time()

    async def launch(self, sources: Sources, settings: Settings) -> tuple[Process, Answer]:
        patience, printed = self._launcher.patience, partial(self.activity.log, "process")
        process = Process(self._name, patience, self._take_update, printed, self._wake)
        file = next(iter(sources.files), self._file)
        return process, await self._launcher.check(process, file, sources, settings)

    async def begin_accepted(self, mode: Mode) -> None:
        accepted = self.record.accepted
        assert accepted
        process, answer = await self.launch(accepted.sources, accepted.settings)
        if not answer.version:
            raise Rejected(*answer.problems)
        await self.begin(process, answer.version, mode)

    async def begin(
        self,
        process: Process,
        version: Version,
        mode: Mode,
        adopt: Callable[[], Awaitable[None]] | None = None,
    ) -> bool:
        """Stop the running process, and hand the run to one that has checked `version`.

        Returns False if the run was to be resumed, and has finished.
        """
        record, was_finished = self.record, False
        earlier = replace(record)
        try:
            await self.halt()
            if mode == "resume" and record.is_finished:
                await self._leave_finished(process)
                return False
            if was_finished := record.is_finished:
                record.is_finished = False
                await self.save()
            # What has finished in a journal that is new to the job is not the job's own run.
            is_own = record.accepted and record.accepted.settings.state == version.settings.state
            await process.answer(process.ask(begin=mode if is_own or mode != "resume" else "run"))
            if adopt:
                await adopt()
            is_new_start = record.accepted != version or mode != "resume"
            record.accepted, record.is_stopped = version, False
            if is_new_start:
                record.alerted_at = 0
            if is_new_start or record != earlier:
                await self.save()
        except BaseException as error:
            process.kill()
            record.is_finished |= was_finished
            if not isinstance(error, Unavailable):
                raise
            if not (process.ending and process.ending.is_finished):
                raise Rejected(refusal(str(error))) from None
            await self._note_finish()
            await self._leave_finished(process)
            return False
        self.process = process
        self._restarts.note_beginning()
        self._tell_followed()
        self.activity.log("daemon", f"{'Started' if is_new_start else 'Resumed'} {version.digest}.")
        return True

    async def _leave_finished(self, process: Process) -> None:
        process.kill()
        if self.record.is_stopped:
            self.record.is_stopped = False
            await self.save()

    async def resume(self) -> None:
        record = self.record
        is_due = record.accepted and not (record.is_stopped or record.is_finished)
        if is_due and not (self.process or self._restarts.is_pausing or self.is_closed):
            try:
                await self.begin_accepted("resume")
            except (Rejected, StorageError) as error:
                await self._fail(str(error).removeprefix("error: "))

    async def stop(self) -> None:
        if self.record.is_stopped:
            return
        now = time.time()
        await replace(self.record, is_stopped=True, stopped_at=now).save(self._record_path)
        self.record.is_stopped, self.record.stopped_at = True, now
        self._restarts.cancel()
        await self.halt()
        self.activity.log("daemon", "Stopped.")

    async def halt(self) -> None:
        if self.process:
            await self.process.stop()
            await self.take_ending(is_expected=True)

    async def take_ending(self, is_expected: bool = False) -> None:
        process = self.process
        if not (process and process.has_ended.is_set() and process.ending):
            return
        self.process = None
        self.progress.note_history()
        self._restarts.note_ending(process.ending.is_finished)
        if process.ending.is_finished:
            await self._note_finish()
        elif not is_expected:
            await self._fail(
                process.ending.error or "its run has stopped", process.ending.has_alerted
            )

    async def _note_finish(self) -> None:
        record = self.record
        record.is_finished = True
        self._restarts.cancel()
        if record.edit:  # What the unfinished run has refused may well suit a retry or a new run.
            record.edit = replace(record.edit, refusal=[])
        self.activity.log("daemon", "Finished.")
        with suppress(StorageError):  # The journal also records that the run finished.
            await self.save()

    async def _fail(self, error: str, has_alerted: bool = False) -> None:
        accepted = self.record.accepted
        assert accepted
        pause = self._restarts.plan(error)
        self.activity.log("daemon", f"Failed: {error}\nRestarting in {pause:g} s.")
        self._wake()
        await self.progress.add_crash(accepted, error)
        if not has_alerted and (reason := attention.keeps_failing(self.progress.glance, accepted)):
            self._alerts.want(accepted, reason, self.record.alerted_at)

    async def send_alerts(self, on_sent: Callable[[], Awaitable[None]]) -> None:
        """This one runs beside the others, for as long as the job lasts."""
        await self._alerts.send(on_sent)

    def _take_update(self, process: Process, update: Update) -> None:
        self.activity.take(update, self.progress.take(process, update))

    def _tell_followed(self) -> None:
        if self.process:
            self.process.tell(followed=[each.topic for each in self.activity.followers])

    async def save(self) -> None:
        await self.record.save(self._record_path)
