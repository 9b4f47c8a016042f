"""How far a job has come: the last report of its process, its history and its failed flows."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import orjson
import trio
from pydantic import TypeAdapter

from scraper.daemon import journals
from scraper.daemon.history import Glance, History
from scraper.daemon.models import Entry
from scraper.daemon.process import Process
from scraper.daemon.protocol import Report, Update, Version
from scraper.daemon.record import store
from scraper.runtime.report import FailureGroup
from scraper.values.failures import StorageError

_REPORT = TypeAdapter(Report)


class Progress:
    def __init__(self, job: str, history: History) -> None:
        self.report: Report | None = None
        self._history = history
        self._glance: Glance | None = None
        self._job = job
        self._reported_by: Process | None = None
        self._failures: tuple[object, list[FailureGroup]] = None, []

    def load(self, path: Path) -> None:
        with suppress(OSError, ValueError):
            self.report = _REPORT.validate_json(path.read_bytes())

    @property
    def glance(self) -> Glance:
        """The history is read only after it has changed, so that listing many jobs is quick."""
        try:
            self._glance = self._glance or self._history.glance()
        except StorageError as error:
            return Glance(error=str(error))
        return self._glance

    def note_history(self) -> None:
        self._glance = None

    async def add_crash(self, version: Version, error: str) -> None:
        now = time.time()
        crash = Entry("crash", "failed", version.digest, now, now, troubles=[error])
        with suppress(StorageError):  # A full disk may be the very cause.
            await trio.to_thread.run_sync(self._history.put, crash)
        self.note_history()

    async def note_acceptance(self, version: Version, path: Path, is_ok: bool) -> None:
        """No process reports on a run that is accepted, so its last report is amended.

        It is not ok if a `finish` graph has then failed, since nobody has accepted that.
        """
        if is_ok:
            await trio.to_thread.run_sync(self._history.accept_last)
        self.note_history()
        if report := self.report:
            groups = await trio.to_thread.run_sync(journals.failures_of, self._job, version)
            failed = sum(group.count for group in groups)
            summary = replace(report.summary, failed=failed, troubles=[], held_back={})
            self.report, self._failures = replace(report, summary=summary), (None, [])
            await store(path, orjson.dumps(self.report), 0o600)

    def take(self, process: Process, update: Update) -> Report | None:
        """Store its report, and return the previous one if the same process sent it."""
        if update.has_history:
            self.note_history()
        earlier = self.report if self._reported_by is process else None
        self.report, self._reported_by = update.report, process
        return earlier

    async def failures(self, version: Version) -> list[FailureGroup]:
        if not ((report := self.report) and report.summary.failed):
            return []
        as_of = self._reported_by, report.failures, report.summary.failed
        if self._failures[0] != as_of:
            groups = await trio.to_thread.run_sync(journals.failures_of, self._job, version)
            # The latest failures may not be in the journal yet, and then nothing is cached.
            is_whole = sum(group.count for group in groups) >= report.summary.failed
            self._failures = as_of if is_whole else None, groups
        return self._failures[1]
