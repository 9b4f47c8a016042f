"""A job: the edits and requests that change it, one at a time.

Every change goes through the same steps. A new process checks the files while the old one runs on.
Only then is the old one stopped, and the new one opens the journal, which it leaves untouched if it
does not fit. If anything goes wrong, the accepted version is resumed from the job's record.

Only a request to start begins a new run of a job that has had one. An edit never does.
"""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import trio

from scraper.daemon.checking import contents, digest_of
from scraper.daemon.execution import Execution
from scraper.daemon.models import Change, JobStatus, JobView, Problem
from scraper.daemon.process import Launcher
from scraper.daemon.protocol import (
    Answer,
    Conflict,
    Mode,
    Rejected,
    Sources,
    Unavailable,
    Version,
    refusal,
)
from scraper.daemon.record import Edit, Record, store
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
        self.record, self._state_dir = Record(file), state_dir
        if not objection and (path := state_dir.records / self.name).exists():
            self.record = replace(Record.load(path), file=file)
        self._lock, self._wake = trio.Lock(), trio.Event()
        execution = Execution(self.name, self.record, state_dir, launcher, lambda: self._wake.set())
        self._execution, self.activity = execution, execution.activity
        self.history, self.progress = execution.history, execution.progress
        accepted = self.record.accepted
        self.seen = accepted.sources.files if accepted and not self.record.edit else {}
        """The files as they were last checked."""
        self._rejection = [refusal(objection)] if objection else []  # of files that are no `Edit`
        self._is_edited = False
        self._last_start: tuple[Change, Mode] | None = None

    @property
    def problems(self) -> list[Problem]:
        """Of the files as they were last checked."""
        if edit := self.record.edit:
            return edit.refusal or edit.warnings
        return self._rejection or (self.record.accepted.warnings if self.record.accepted else [])

    @property
    def status(self) -> JobStatus:
        return self._execution.status(self.problems)

    def view(self) -> JobView:
        return self._execution.view(self.problems)

    async def failures(self) -> list[FailureGroup]:
        return await self.progress.failures(self.record.accepted) if self.record.accepted else []

    def notice_edit(self) -> None:
        self._is_edited = True
        self._wake.set()

    async def supervise(self) -> None:
        """The job's main loop: resume the run, restart it after a crash, and apply edits."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._execution.send_alerts, self._note_alert)
            while not self._execution.is_closed:
                self._wake = trio.Event()
                async with self._lock:
                    if not (self._execution.is_closed or self.objection):
                        await self._reconcile()
                with trio.move_on_at(self._execution.restart_deadline):
                    await self._wake.wait()
            nursery.cancel_scope.cancel()

    async def _reconcile(self) -> None:
        await self._execution.take_ending()
        is_edited, self._is_edited = self._is_edited, False
        seen = {self.file: None} | self.seen
        if is_edited and any(contents(path) != text for path, text in seen.items()):
            with suppress(Rejected, StorageError):
                await self._revise(Change(), None, insists=False)
        await self._execution.resume()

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
                await self._execution.resume()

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
            if self._execution.process is None or mode == "retry":
                await self._execution.begin_accepted(mode)

    async def stop(self) -> None:
        async with self._request():
            await self._execution.stop()

    async def accept(self) -> None:
        """Publish what the run, or its last round, has held back. Raises `Rejected`."""
        async with self._request():
            accepted = self._require_verdict()
            process, answer = await self._execution.launch(accepted.sources, accepted.settings)
            try:
                if not answer.version:
                    raise Rejected(*answer.problems)
                await self._execution.halt()
                self._require_verdict()  # The next round may have begun meanwhile.
                answer = await process.answer(process.ask(begin="accept"))
                if answer.problems:
                    raise Rejected(*answer.problems)
                report, is_ok = self._state_dir.reports / self.name, not answer.has_failed_finish
                await self.progress.note_acceptance(accepted, report, is_ok)
                self.activity.log("daemon", "The run is accepted.")
            finally:
                process.kill()
                await self._execution.resume()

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
            if self._execution.is_closed:
                raise Unavailable("the job has ended, so nothing was changed")
            await self._execution.take_ending()
            yield

    async def close(self) -> None:
        async with self._lock:
            self._execution.is_closed = True
            self._wake.set()
            await self._execution.halt()
        for follower in self.activity.followers:
            follower.close()

    async def push(self, stream: str, events: str) -> None:
        """Returns once the events, a JSON array, are stored. It waits while the job changes."""
        async with self._lock:
            if (process := self._execution.process) is None:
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
        process, answer = await self._execution.launch(
            Sources(draft), replace(record.settings, **given)
        )
        try:
            self._require_unchanged(change)
            if (version := answer.version) is None:
                raise Rejected(*answer.problems)
            if record.edit and not insists and (refused := record.edit.refusal_of(version)):
                raise Rejected(*refused)
            if mode == "retry" and accepted and not record.keeps_run:
                raise Rejected(refusal("a retry cannot change the run's args or its state"))
            is_running = (
                self._execution.process and version == accepted and mode in (None, "resume")
            )
            is_left = is_running or (record.is_stopped and not mode)
            adopt = partial(self._adopt, version, change)
            if is_left or not await self._execution.begin(
                process, version, mode or "resume", adopt
            ):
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
        await self._execution.save()
        if record.edit != earlier and (pending := record.pending_edit(False)):
            self.activity.log("daemon", f"The edit waits. {pending.reason}")

    async def _note_rejection(self, rejection: Rejected, answer: Answer) -> None:
        record, earlier = self.record, self.record.edit
        self._rejection, self.seen, record.edit = rejection.problems, answer.seen, None
        if record.accepted and answer.version:
            self._rejection, record.edit = [], Edit.of(answer.version, *rejection.problems)
        verdict = "The edit is not taken up" if record.accepted else "Rejected"
        self.activity.log("daemon", f"{verdict}:\n{rejection}")
        if record.edit != earlier:
            await self._execution.save()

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
        self._rejection, self.record.edit = [], None

    async def _note_alert(self) -> None:
        with suppress(Unavailable, StorageError):
            async with self._request():
                self.record.alerted_at = time.time()
                await self._execution.save()
