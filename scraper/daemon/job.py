"""A job: its accepted version of a spec, and the process that runs that version.

Every change goes through the same steps. A new process checks the files while the old one runs on.
Only then is the old one stopped, and the new one opens the journal, which it leaves untouched if it
does not fit. If anything goes wrong, the accepted version is resumed from the job's record.

Only a request to start begins a new run of a job that has had one. An edit never does.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import trio

from scraper.daemon import attention
from scraper.daemon.activity import Activity
from scraper.daemon.alerts import Alerts
from scraper.daemon.checking import contents, digest_of
from scraper.daemon.history import History
from scraper.daemon.models import Change, JobStatus, JobView, Problem, Settings
from scraper.daemon.process import Launcher, Process
from scraper.daemon.progress import Progress
from scraper.daemon.protocol import (
    Answer,
    Conflict,
    Mode,
    Rejected,
    Sources,
    Unavailable,
    Update,
    Version,
    refusal,
)
from scraper.daemon.record import Edit, Record, store
from scraper.daemon.restarts import Restarts
from scraper.daemon.scanner import printable
from scraper.daemon.state_dir import StateDir
from scraper.runtime.report import FailureGroup
from scraper.values.failures import StorageError


class Job:
    def __init__(
        self, file: str, state_dir: StateDir, launcher: Launcher, objection: str | None = None
    ) -> None:
        """Raises `ValueError` if its record is damaged.

        With an `objection`, the file cannot be run. It is only listed, under its whole name.
        """
        self.file, self.objection = file, objection
        self.name = printable(file) if objection else Path(file).stem
        self._state_dir, self._launcher = state_dir, launcher
        self.record, self._saved_at = Record(file), 0.0
        if not objection and (path := state_dir.records / self.name).exists():
            self.record = replace(Record.load(path), file=file)
            self._saved_at = path.stat().st_mtime
        accepted, edit = self.record.accepted, self.record.edit
        self.history = History(state_dir.histories / self.name)
        self.progress = Progress(self.name, self.history)
        if accepted:
            self.progress.load(self._state_dir.reports / self.name)
        self.activity = Activity(self.name, self._tell_followed)
        self.problems: list[Problem] = accepted.warnings if accepted else []
        if edit:
            self.problems = edit.refusal or edit.warnings
        if objection:
            self.problems = [refusal(objection)]
        self.seen = accepted.sources.files if accepted and not edit else {}
        """The files as they were last checked."""
        self._process: Process | None = None
        self._lock, self._wake = trio.Lock(), trio.Event()
        self._is_edited = self._is_closed = False
        self._last_start: tuple[Change, Mode] | None = None
        self._restarts = Restarts()
        self._alerts = Alerts(self._launch, partial(self.activity.log, "daemon"))

    @property
    def status(self) -> JobStatus:
        record, report = self.record, self.progress.report
        if record.is_stopped:
            return "stopped"
        if not record.accepted:
            return "rejected" if self.problems else "waiting"
        if self._restarts.error:
            return "failed"
        if record.is_finished:
            return "finished"
        return "waiting" if report and report.is_idle else "running"

    def view(self) -> JobView:
        record, report, glance = self.record, self.progress.report, self.progress.glance
        accepted, summary = record.accepted, report.summary if report else None
        is_active = not (record.is_stopped or record.is_finished)
        due = glance.next_due if is_active and accepted and accepted.graphs_with("every") else None
        troubles = attention.troubles_of(
            accepted, self.problems, self._restarts.error, summary, glance
        )
        return JobView(
            name=self.name,
            file=printable(self.file),
            status=self.status,
            since=self._since(),
            version=accepted.digest if accepted else None,
            settings=record.settings.without_password(),
            problems=self.problems,
            error=self._restarts.error,
            restart_at=self._restarts.next_at,
            restarts=self._restarts.count,
            pid=self._process.pid if self._process else None,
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
                return Path(self.file).stat().st_mtime
        if self._restarts.error and glance.crashes:
            return glance.crashes[0].began
        return glance.changed or self._saved_at or time.time()

    async def failures(self) -> list[FailureGroup]:
        return await self.progress.failures(self.record.accepted) if self.record.accepted else []

    def notice_edit(self) -> None:
        self._is_edited = True
        self._wake.set()

    async def supervise(self) -> None:
        """The job's main loop: resume the run, restart it after a crash, and apply edits."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._alerts.send, self._note_alert)
            while not self._is_closed:
                self._wake = trio.Event()
                async with self._lock:
                    if not (self._is_closed or self.objection):
                        await self._reconcile()
                with trio.move_on_at(self._restarts.deadline):
                    await self._wake.wait()
            nursery.cancel_scope.cancel()

    async def _reconcile(self) -> None:
        await self._take_ending()
        is_edited, self._is_edited = self._is_edited, False
        seen = {self.file: None} | self.seen
        if is_edited and any(contents(path) != text for path, text in seen.items()):
            with suppress(Rejected, StorageError):
                await self._revise(Change(), None, insists=False)
        await self._resume()

    async def change(self, change: Change, mode: Mode | None = None) -> None:
        """Check and apply a change, and run the job if given a `mode`. Raises `Rejected`."""
        last_start, was_finished = self._last_start, self.record.is_finished
        async with self._request():
            record, asked = self.record, (change, mode) if mode else None
            is_repeated = self._last_start is not last_start and self._last_start == asked
            # A start means what it meant when it was sent, though the run may end meanwhile.
            ends_a_stop = record.is_stopped and change == Change()
            means_resume = not (was_finished and record.is_finished) or ends_a_stop
            if is_repeated or (mode == "run" and means_resume):
                mode = "resume"
            try:
                await self._revise_or_fall_back(change, mode)
                self._last_start = asked or self._last_start
            finally:
                await self._resume()

    async def _revise_or_fall_back(self, change: Change, mode: Mode | None) -> None:
        """A bad edit does not keep the accepted version from being started.

        But no run is given up for it, and none is begun by someone who expects it to be in force.
        """
        shown = self.problems
        try:
            await self._revise(change, mode, insists=mode not in ("resume", "retry"))
        except Rejected as rejection:
            is_known = rejection.problems == shown
            may = {"resume": True, "retry": is_known, "run": is_known and not self.record.edit}
            if not (mode and may.get(mode) and change == Change() and self.record.accepted):
                raise
            if self._process is None or mode == "retry":
                await self._begin_accepted(mode)

    async def stop(self) -> None:
        async with self._request():
            if self.record.is_stopped:
                return
            stopped = replace(self.record, is_stopped=True, stopped_at=time.time())
            await stopped.save(self._state_dir.records / self.name)
            self.record = stopped
            self._restarts.cancel()
            await self._halt()
            self.activity.log("daemon", "Stopped.")

    async def accept(self) -> None:
        """Publish what the run, or its last round, has held back. Raises `Rejected`."""
        async with self._request():
            accepted = self._require_verdict()
            process, answer = await self._launch(accepted.sources, accepted.settings)
            try:
                if not answer.version:
                    raise Rejected(*answer.problems)
                await self._halt()
                self._require_verdict()  # The next round may have begun meanwhile.
                if problems := (await process.answer(process.ask(begin="accept"))).problems:
                    raise Rejected(*problems)
                await self.progress.note_acceptance(accepted, self._state_dir.reports / self.name)
                self.activity.log("daemon", "The run is accepted.")
            finally:
                process.kill()
                await self._resume()

    def _require_verdict(self) -> Version:
        glance, accepted = self.progress.glance, self.record.accepted
        is_in_round = glance.under_way and glance.under_way.kind == "round"
        if not (accepted and (self.record.is_finished or (glance.last_rounds and not is_in_round))):
            raise Rejected(refusal("only a run or a round that has ended can be accepted"))
        return accepted

    @asynccontextmanager
    async def _request(self) -> AsyncIterator[None]:
        """Requests take turns, in the order in which they came."""
        async with self._lock:
            if self.objection:
                raise Rejected(*self.problems)
            if self._is_closed:
                raise Unavailable("the job has ended, so nothing was changed")
            await self._take_ending()
            yield

    async def close(self) -> None:
        async with self._lock:
            self._is_closed = True
            self._wake.set()
            await self._halt()
        for follower in self.activity.followers:
            follower.close()

    async def push(self, stream: str, events: str) -> None:
        """Returns once the events, a JSON array, are stored. It waits while the job changes."""
        async with self._lock:
            if (process := self._process) is None:
                raise Unavailable(f"the job is {self.status}, so nothing was stored")
            asked = process.ask(push=stream, events=events)
        if problems := (await process.answer(asked)).problems:
            raise Rejected(*problems)

    async def _revise(self, change: Change, mode: Mode | None, insists: bool) -> None:
        """Unless it `insists`, an edit that the run has refused is not offered to it again."""
        record, accepted = self.record, self.record.accepted
        given = {name: value for name, value in vars(change).items() if value is not None}
        text, _ = given.pop("text", None), given.pop("based_on", None)
        draft: dict[str, str | None] = {}
        if text is not None:
            draft[self.file] = text.encode(errors="surrogatepass").decode("latin-1")
        process, answer = await self._launch(Sources(draft), replace(record.settings, **given))
        try:
            self._require_unchanged(change)
            if (version := answer.version) is None:
                raise Rejected(*answer.problems)
            if record.edit and not insists and (refused := record.edit.refusal_of(version)):
                raise Rejected(*refused)
            if mode == "retry" and accepted and not record.keeps_run:
                raise Rejected(refusal("a retry cannot change the run's args or its state"))
            is_running = self._process and version == accepted and mode in (None, "resume")
            is_left = is_running or (record.is_stopped and not mode)
            adopt = partial(self._adopt, version, change)
            if is_left or not await self._begin(process, version, mode or "resume", adopt):
                process.kill()
                await self._keep(version, change)
        except Rejected as rejection:
            process.kill()
            # Only the problems of the files on disk are kept. Those of a request go to its sender.
            if change == Change() and not (answer.version and version == accepted):
                await self._note_rejection(rejection, answer)
            raise

    async def _keep(self, version: Version, change: Change) -> None:
        """Take a version without running it. If its meaning is new, it is a pending edit."""
        record, earlier = self.record, self.record.edit
        await self._adopt(version, change)
        if record.accepted and record.accepted.meaning == version.meaning:
            record.accepted = version
        elif record.accepted:
            record.edit = Edit.of(version)
        await self._save()
        if record.edit != earlier and (pending := record.pending_edit(False)):
            self.activity.log("daemon", f"The edit waits. {pending.reason}")

    async def _note_rejection(self, rejection: Rejected, answer: Answer) -> None:
        record, earlier = self.record, self.record.edit
        self.problems, self.seen, record.edit = rejection.problems, answer.seen, None
        if record.accepted and answer.version:
            record.edit = Edit.of(answer.version, *rejection.problems)
        verdict = "The edit is not taken up" if record.accepted else "Rejected"
        self.activity.log("daemon", f"{verdict}:\n{rejection}")
        if record.edit != earlier:
            await self._save()

    def _require_unchanged(self, change: Change) -> None:
        if change.based_on not in (None, digest_of(contents(self.file))):
            how = "has been changed since it was read" if change.based_on else "is there already"
            raise Conflict(refusal(f"{self.file} {how}, so nothing was saved"))

    async def _adopt(self, version: Version, change: Change) -> None:
        if change.text is not None:
            self._require_unchanged(change)  # Again, since stopping a run can take seconds.
            await store(Path(self.file), change.text.encode(), 0o666)
            self._state_dir.trust(Path(self.file))
        self.record.settings, self.seen = version.settings, version.sources.files
        self.problems, self.record.edit = version.warnings, None

    async def _launch(self, sources: Sources, settings: Settings) -> tuple[Process, Answer]:
        patience, printed = self._launcher.patience, partial(self.activity.log, "process")
        process = Process(self.name, patience, self._take_update, printed, lambda: self._wake.set())
        file = next(iter(sources.files), self.file)
        return process, await self._launcher.check(process, file, sources, settings)

    async def _begin_accepted(self, mode: Mode) -> None:
        accepted = self.record.accepted
        assert accepted
        process, answer = await self._launch(accepted.sources, accepted.settings)
        if not answer.version:
            raise Rejected(*answer.problems)
        await self._begin(process, answer.version, mode)

    async def _begin(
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
            await self._halt()
            if mode == "resume" and record.is_finished:
                await self._leave_finished(process)
                return False
            if was_finished := record.is_finished:
                record.is_finished = False
                await self._save()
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
                await self._save()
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
        self._process = process
        self._restarts.note_beginning()
        self._tell_followed()
        self.activity.log("daemon", f"{'Started' if is_new_start else 'Resumed'} {version.digest}.")
        return True

    async def _leave_finished(self, process: Process) -> None:
        process.kill()
        if self.record.is_stopped:
            self.record.is_stopped = False
            await self._save()

    async def _resume(self) -> None:
        record = self.record
        is_due = record.accepted and not (record.is_stopped or record.is_finished)
        if is_due and not (self._process or self._restarts.is_pausing or self._is_closed):
            try:
                await self._begin_accepted("resume")
            except (Rejected, StorageError) as error:
                await self._fail(str(error).removeprefix("error: "))

    async def _halt(self) -> None:
        if self._process:
            await self._process.stop()
            await self._take_ending(is_expected=True)

    async def _take_ending(self, is_expected: bool = False) -> None:
        process = self._process
        if not (process and process.has_ended.is_set() and process.ending):
            return
        self._process = None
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
            record.edit, self.problems = replace(record.edit, refusal=[]), record.edit.warnings
        self.activity.log("daemon", "Finished.")
        with suppress(StorageError):  # The journal also records that the run finished.
            await self._save()

    async def _fail(self, error: str, has_alerted: bool = False) -> None:
        accepted = self.record.accepted
        assert accepted
        pause = self._restarts.plan(error)
        self.activity.log("daemon", f"Failed: {error}\nRestarting in {pause:g} s.")
        self._wake.set()
        await self.progress.add_crash(accepted, error)
        if not has_alerted and (reason := attention.keeps_failing(self.progress.glance, accepted)):
            self._alerts.want(accepted, reason, self.record.alerted_at)

    async def _note_alert(self) -> None:
        with suppress(Unavailable, StorageError):
            async with self._request():
                self.record.alerted_at = time.time()
                await self._save()

    def _take_update(self, process: Process, update: Update) -> None:
        self.activity.take(update, self.progress.take(process, update))

    def _tell_followed(self) -> None:
        if self._process:
            self._process.tell(followed=[each.topic for each in self.activity.followers])

    async def _save(self) -> None:
        await self.record.save(self._state_dir.records / self.name)
