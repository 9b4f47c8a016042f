"""The jobs of a folder, kept in step with its files."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

import trio

from scraper.daemon.activity import logger
from scraper.daemon.home import Home
from scraper.daemon.job import Job
from scraper.daemon.models import Change
from scraper.daemon.protocol import Rejected, refusal
from scraper.daemon.record import Record
from scraper.daemon.survey import NAME_RULE, Stamp, Survey, is_name, stamp_of
from scraper.daemon.workshop import Workshop

# A file counts once it is the same at two looks, so that half of a save is never taken for an edit.
LOOK_SECONDS, SETTLE_SECONDS = 1.0, 0.2


class Supervisor:
    def __init__(self, home: Home, nursery: trio.Nursery, patience: float) -> None:
        self.home, self.started = home, time.time()
        self.jobs: dict[str, Job] = {}
        launches = trio.CapacityLimiter(2 * (os.cpu_count() or 1))
        self._workshop = Workshop(home, nursery, launches, patience)
        self._survey = Survey(home, self._complain)
        self._lock = trio.Lock()  # over which jobs there are
        self._stamps: dict[Job, dict[str, Stamp]] = {}
        self._noticed: dict[Job, dict[str, Stamp]] = {}
        self._complaints: set[str] = set()

    async def watch(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        # A job stays one, however badly its file was broken while the daemon was down.
        for path in sorted(self.home.records.glob("[!.]*")):
            with suppress(OSError, ValueError):
                if (file := Record.load(path).file) and stamp_of(file):
                    self._admit(file)
        await self._look()
        await trio.sleep(SETTLE_SECONDS)
        await self._look()
        task_status.started()
        while True:
            is_still = await self._look()
            await trio.sleep(LOOK_SECONDS if is_still else SETTLE_SECONDS)

    async def _look(self) -> bool:
        """Says whether all is as at the last look."""
        async with self._lock:
            before = self._survey.files
            specs = await trio.to_thread.run_sync(self._survey.look)
            files = self._survey.files
            for job in list(self.jobs.values()):
                if not (job.file in files or job.file in before or stamp_of(job.file)):
                    job.activity.log("daemon", f"{job.file} is gone, so the job ends.")
                    await self._drop(job)
            for file in specs:
                self._admit(file)
        earlier = self._stamps
        self._stamps = {
            job: {path: stamp_of(path) for path in (job.file, *job.seen)}
            for job in self.jobs.values()
        }
        for job, stamps in self._stamps.items():
            if stamps == earlier.get(job) and stamps != self._noticed.get(job) and stamps[job.file]:
                self._noticed[job] = stamps
                job.notice_edit()
        return earlier == self._stamps and before.keys() == files.keys()

    def _admit(self, file: str) -> None:
        name = Path(file).stem
        if other := self.jobs.get(name):
            if other.file != file:
                self._complain(f"{file} is no job, since {other.file} has its name.")
            return
        try:
            job = Job(file, self._workshop)
        except (OSError, ValueError):
            record = self.home.records / name
            self._complain(f"{file} is not run, since {record} cannot be read. Remove that file.")
            return
        job.notice_edit()
        self._enlist(job)

    def _enlist(self, job: Job) -> None:
        self.jobs[job.name] = job
        self._workshop.nursery.start_soon(job.keep)

    def _complain(self, message: str) -> None:
        if message not in self._complaints:
            self._complaints.add(message)
            logger.warning(message)

    async def _drop(self, job: Job) -> None:
        await job.close()
        self.jobs.pop(job.name, None)
        self._noticed.pop(job, None)

    async def submit(self, name: str, change: Change) -> Job:
        """Change a job, or make one. Raises `Rejected`, and then nothing has changed."""
        if job := self.jobs.get(name):
            await job.change(change)
            return job
        if not is_name(name):
            raise Rejected(refusal(NAME_RULE))
        if change.text is None:
            raise Rejected(refusal(f"there is no job `{name}` yet, so give its `text`"))
        async with self._lock:
            file = self.jobs[name].file if name in self.jobs else f"{name}.yaml"
            if name in self.jobs or stamp_of(file):
                raise Rejected(refusal(f"there is a file {file} already; choose another name"))
            self._forget(name)
            job = Job(file, self._workshop)
            await job.change(change)
            self._enlist(job)
        return job

    async def remove(self, job: Job) -> None:
        """Its file is set aside. Its journal and its outputs stay."""
        async with self._lock:
            await self._drop(job)
            with suppress(FileNotFoundError):
                os.replace(job.file, self.home.removed / job.file)
            self._forget(job.name)
        job.activity.log("daemon", f"Removed. Its spec is kept in {self.home.removed}.")

    def _forget(self, name: str) -> None:
        for folder in (self.home.records, self.home.reports):
            (folder / name).unlink(missing_ok=True)

    async def close(self) -> None:
        await self._lock.acquire()  # For good: no job may be added now.
        async with trio.open_nursery() as nursery:
            for job in self.jobs.values():
                nursery.start_soon(job.close)
