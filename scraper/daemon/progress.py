"""How far a job's run has come: the last report of its process, and its failed flows."""

from contextlib import suppress
from pathlib import Path

import trio
from pydantic import TypeAdapter

from scraper.daemon import journals
from scraper.daemon.process import Process
from scraper.daemon.protocol import Report, Version
from scraper.runtime.report import FailureGroup

_REPORT = TypeAdapter(Report)


class Progress:
    def __init__(self, job: str) -> None:
        self.report: Report | None = None
        self._job = job
        self._reported_by: Process | None = None
        self._failures: tuple[object, list[FailureGroup]] = None, []

    def load(self, path: Path) -> None:
        with suppress(OSError, ValueError):
            self.report = _REPORT.validate_json(path.read_bytes())

    def take(self, process: Process, report: Report) -> Report | None:
        """Store a report, and return the previous one if the same process sent it."""
        earlier = self.report if self._reported_by is process else None
        self.report, self._reported_by = report, process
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
