"""The jobs of a folder, kept in step with its files."""

import os
import time
from contextlib import suppress
from pathlib import Path

import trio

from scraper.daemon.activity import logger
from scraper.daemon.history import History
from scraper.daemon.job import Job
from scraper.daemon.models import Change
from scraper.daemon.process import Launcher
from scraper.daemon.protocol import Rejected, refusal
from scraper.daemon.record import Record
from scraper.daemon.scanner import NAME_RULE, Scanner, Stamp, is_name, printable, stamp_of
from scraper.daemon.state_dir import StateDir

# A file counts as edited once two scans find it unchanged, so a half-saved file is never loaded.
SCAN_SECONDS, SETTLE_SECONDS = 1.0, 0.2


class Supervisor:
    def __init__(self, state_dir: StateDir, nursery: trio.Nursery, patience: float) -> None:
        self.state_dir, self.started = state_dir, time.time()
        self.jobs: dict[str, Job] = {}
        self._nursery, self._launcher = nursery, Launcher(nursery, patience)
        self._scanner = Scanner(state_dir, self._warn)
        self._lock = trio.Lock()  # held while jobs are added or removed
        self._stamps: dict[Job, dict[str, Stamp]] = {}
        self._noticed: dict[Job, dict[str, Stamp]] = {}
        self._warned: set[str] = set()

    async def watch(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        # A job with a record is resumed even if its file was broken while the daemon was down.
        for path in sorted(self.state_dir.records.glob("[!.]*")):
            with suppress(OSError, ValueError):
                if (file := Record.load(path).file) and stamp_of(file):
                    await self._add(file)
        await self._scan()
        await trio.sleep(SETTLE_SECONDS)
        await self._scan()
        task_status.started()
        while True:
            is_unchanged = await self._scan()
            await trio.sleep(SCAN_SECONDS if is_unchanged else SETTLE_SECONDS)

    async def _scan(self) -> bool:
        """Add, drop and notify jobs. Returns whether no file has changed since the last scan."""
        async with self._lock:
            before = self._scanner.files
            specs = await trio.to_thread.run_sync(self._scanner.scan)
            files = self._scanner.files
            for job in list(self.jobs.values()):
                if not (job.file in files or job.file in before or stamp_of(job.file)):
                    job.activity.log("daemon", f"{printable(job.file)} is gone, so the job ends.")
                    await self._drop(job)
            for file in specs:
                await self._add(file)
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

    async def _add(self, file: str) -> None:
        """A spec that cannot be a job is listed all the same, as rejected."""
        name, shown = Path(file).stem, printable(file)
        if (other := self.jobs.get(name)) and other.file == file:
            return
        job = objection = None
        if other:
            objection = f"`{printable(other.file)}` is the job `{name}` already. Rename one of them"
        elif not is_name(name):
            objection = f"{NAME_RULE}. Rename the file"
        else:
            try:
                job = Job(file, self.state_dir, self._launcher)
            except (OSError, ValueError):
                objection = f"{self.state_dir.records / name} cannot be read. Remove that file"
        if (listed := self.jobs.get(shown)) and listed.file == file:
            if listed.objection == objection:
                return
            await self._drop(listed)
        if objection:
            self._warn(f"{shown} is not run: {objection}.")
        job = job or Job(file, self.state_dir, self._launcher, objection)
        if job.name not in self.jobs:
            job.notice_edit()
            self._start(job)

    def _start(self, job: Job) -> None:
        self.jobs[job.name] = job
        job.view()  # This reads its history, which would otherwise hold up the first list of jobs.
        self._nursery.start_soon(job.supervise)

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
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
            job = Job(file, self.state_dir, self._launcher)
            await job.change(change)
            self._start(job)
        return job

    async def remove(self, job: Job) -> None:
        """End a job and move its spec aside. Its journal and its outputs stay."""
        async with self._lock:
            await self._drop(job)
            with suppress(FileNotFoundError):
                os.replace(job.file, self.state_dir.removed / job.file)
            if not job.objection:
                self._forget(job.name)
        job.activity.log("daemon", f"Removed. Its spec is kept in {self.state_dir.removed}.")

    def _forget(self, name: str) -> None:
        for folder in (self.state_dir.records, self.state_dir.reports):
            (folder / name).unlink(missing_ok=True)
        History(self.state_dir.histories / name).remove()

    async def close(self) -> None:
        await self._lock.acquire()  # Never released, so that no job can be added.
        async with trio.open_nursery() as nursery:
            for job in self.jobs.values():
                nursery.start_soon(job.close)
