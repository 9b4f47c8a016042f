"""A job: its accepted version of a spec, and the process that runs that version.

Every change goes through the same steps. A new process checks the files while the old one runs on.
Only then is the old one stopped, and the new one opens the journal, which it leaves untouched if it
does not fit. If anything goes wrong, the accepted version is resumed from the job's record.
"""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import trio

from scraper.daemon.activity import Activity
from scraper.daemon.checking import contents
from scraper.daemon.history import History
from scraper.daemon.models import Change, JobStatus, JobView, Problem, Settings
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
from scraper.daemon.record import Record, store
from scraper.daemon.restarts import Restarts
from scraper.daemon.state_dir import StateDir
from scraper.runtime.report import FailureGroup
from scraper.values.failures import StorageError


class Job:
    def __init__(self, file: str, state_dir: StateDir, launcher: Launcher) -> None:
        """Raises `ValueError` if its record is damaged."""
        self.file, self.name = file, Path(file).stem
        self._state_dir, self._launcher = state_dir, launcher
        self.record = Record(file)
        with suppress(FileNotFoundError):
            self.record = replace(Record.load(self._state_dir.records / self.name), file=file)
        accepted = self.record.accepted
        self.history = History(state_dir.histories / self.name)
        self.progress = Progress(self.name)
        if accepted:
            self.progress.load(self._state_dir.reports / self.name)
        self.activity = Activity(self.name, self._tell_followed)
        self.problems: list[Problem] = accepted.warnings if accepted else []
        self.seen = accepted.sources.files if accepted else {}
        """The files as they were last checked."""
        self._process: Process | None = None
        self._lock, self._wake = trio.Lock(), trio.Event()
        self._is_edited = self._is_closed = False
        self._edit_awaits_finish = False  # The edit is valid, but does not fit the unfinished run.
        self._restarts = Restarts()
        self._since: tuple[JobStatus, float] = self.status, time.time()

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
        accepted, report = self.record.accepted, self.progress.report
        return JobView(
            self.name,
            self.file,
            *self._note_status(),
            accepted.digest if accepted else None,
            self.record.settings.without_password(),
            self.problems,
            self._restarts.error,
            self._restarts.next_at,
            self._restarts.count,
            self._process.pid if self._process else None,
            report.summary if report else None,
            self.activity.rates(),
        )

    async def failures(self) -> list[FailureGroup]:
        return await self.progress.failures(self.record.accepted) if self.record.accepted else []

    def notice_edit(self) -> None:
        self._is_edited = True
        self._wake.set()

    async def supervise(self) -> None:
        """The job's main loop: resume the run, restart it after a crash, and apply edits."""
        while not self._is_closed:
            self._wake = trio.Event()
            async with self._lock:
                if not self._is_closed:
                    await self._reconcile()
                self._note_status()
            with trio.move_on_at(self._restarts.deadline):
                await self._wake.wait()

    async def _reconcile(self) -> None:
        await self._take_ending()
        is_edited, self._is_edited = self._is_edited, False
        seen = {self.file: None} | self.seen
        if is_edited and any(contents(path) != text for path, text in seen.items()):
            with suppress(Rejected, StorageError):
                await self._revise(Change(), None)
        await self._resume()

    async def change(self, change: Change, mode: Mode | None = None) -> None:
        """Check and apply a change, and run the job if given a `mode`. Raises `Rejected`."""
        async with self._lock:
            await self._take_ending()
            try:
                await self._revise(change, mode)
            except Rejected:
                # A bad edit does not keep the accepted version from being started, except with
                # `fresh`: that would discard the unfinished run for an edit that cannot be run.
                if not mode or mode == "fresh" or change != Change() or not self.record.accepted:
                    raise
                if self._process is None or mode == "retry":
                    await self._begin_accepted(mode)
            finally:
                await self._resume()

    async def stop(self) -> None:
        async with self._lock:
            self.record.is_stopped = True
            self._restarts.cancel()
            await self._save()
            await self._halt()
            self.activity.log("daemon", "Stopped.")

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

    async def _revise(self, change: Change, mode: Mode | None) -> None:
        record, accepted = self.record, self.record.accepted
        given = {name: value for name, value in vars(change).items() if value is not None}
        text = given.pop("text", None)
        draft: dict[str, str | None] = {}
        if text is not None:
            draft[self.file] = text.encode(errors="surrogatepass").decode("latin-1")
        process, answer = await self._launch(Sources(draft), replace(record.settings, **given))
        try:
            if (version := answer.version) is None:
                raise Rejected(*answer.problems)
            is_new = not accepted or accepted.meaning != version.meaning
            is_same = self._process and version == accepted and mode in (None, "run")
            if is_same or (not mode and (record.is_stopped or (record.is_finished and not is_new))):
                process.kill()
                await self._adopt(version, text)
                record.accepted = accepted if is_new else version
                await self._save()
            else:
                mode = mode or ("run" if is_new else "resume")
                await self._begin(process, version, mode, partial(self._adopt, version, text))
        except Rejected as rejection:
            # Only the problems of the files on disk are kept. Those of a request go to its sender.
            if change == Change() and not (answer.version and version == accepted):
                self.problems, self.seen = rejection.problems, answer.seen
                self._edit_awaits_finish = answer.version is not None
                verdict = "The edit is not taken up" if accepted else "Rejected"
                self.activity.log("daemon", f"{verdict}:\n{rejection}")
            raise

    async def _adopt(self, version: Version, text: str | None) -> None:
        if text is not None:
            await store(Path(self.file), text.encode(), 0o666)
            self._state_dir.trust(Path(self.file))
        self.record.settings, self.seen = version.settings, version.sources.files
        self.problems, self._edit_awaits_finish = version.warnings, False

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
    ) -> None:
        """Stop the running process, and hand the run to one that has checked `version`."""
        record, was_finished = self.record, False
        try:
            await self._halt()
            if was_finished := record.is_finished:
                record.is_finished = False
                await self._save()
            await process.answer(process.ask(begin=mode))
            if adopt:
                await adopt()
            is_new_start = record.accepted != version or mode != "resume"
            if is_new_start or record.is_stopped:
                record.accepted, record.is_stopped = version, False
                await self._save()
        except BaseException as error:
            process.kill()
            record.is_finished = was_finished
            if isinstance(error, Unavailable):
                raise Rejected(refusal(str(error))) from None
            raise
        self._process = process
        self._restarts.note_beginning()
        self._tell_followed()
        self.activity.log("daemon", f"{'Started' if is_new_start else 'Resumed'} {version.digest}.")

    async def _resume(self) -> None:
        record = self.record
        is_due = record.accepted and not (record.is_stopped or record.is_finished)
        if is_due and not (self._process or self._restarts.is_pausing or self._is_closed):
            try:
                await self._begin_accepted("resume")
            except (Rejected, StorageError) as error:
                self._fail(str(error).removeprefix("error: "))

    async def _halt(self) -> None:
        if self._process:
            await self._process.stop()
            await self._take_ending(is_expected=True)

    async def _take_ending(self, is_expected: bool = False) -> None:
        process = self._process
        if not (process and process.has_ended.is_set() and process.ending):
            return
        self._process = None
        self._restarts.note_ending(process.ending.is_finished)
        if process.ending.is_finished:
            self.record.is_finished = True
            self.activity.log("daemon", "Finished.")
            with suppress(StorageError):  # The journal also records that the run finished.
                await self._save()
            if self._edit_awaits_finish:
                self.seen = dict.fromkeys(self.seen)
                self.notice_edit()
        elif not is_expected:
            self._fail(process.ending.error or "its run has stopped")

    def _fail(self, error: str) -> None:
        pause = self._restarts.plan(error)
        self.activity.log("daemon", f"Failed: {error}\nRestarting in {pause:g} s.")
        self._wake.set()

    def _take_update(self, process: Process, update: Update) -> None:
        self.activity.take(update, self.progress.take(process, update.report))
        self._note_status()

    def _note_status(self) -> tuple[JobStatus, float]:
        if self._since[0] != self.status:
            self._since = self.status, time.time()
        return self._since

    def _tell_followed(self) -> None:
        if self._process:
            self._process.tell(followed=[each.topic for each in self.activity.followers])

    async def _save(self) -> None:
        await self.record.save(self._state_dir.records / self.name)
