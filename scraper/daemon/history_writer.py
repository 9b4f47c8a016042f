"""In a job's process: writing its run and its rounds into the job's history.

A resumed run may tell again what it told before a kill, so telling anything twice changes nothing.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

from scraper.daemon.history import History
from scraper.daemon.models import Entry, Outcome
from scraper.runtime.report import Summary
from scraper.values.failures import StorageError

_WHOLE_RUN = 0  # in place of a round's number
_TOTALS = ("pages", "rows", "requests")


class HistoryWriter:
    def __init__(self, history: History, version: str, is_retry: bool) -> None:
        self.has_written = False
        self._history, self._version, self._is_retry = history, version, is_retry
        self._next_due: float | None = None

    def run_began(self, run: str, summary: Callable[[], Summary]) -> None:
        self._run, self._summary = run, summary
        with self._writing() as history:
            history.keep_open()
            for other, round, entry in history.unfinished():
                if other != run:
                    history.put(replace(entry, outcome="given_up", ended=time.time()), other, round)
            earlier, _ = history.find(run, _WHOLE_RUN) or (None, None)
            if not earlier:
                history.set_next_due(None)
            if not earlier or (self._is_retry and earlier.ended):
                kind: Literal["retry", "run"] = "retry" if self._is_retry and earlier else "run"
                history.put(Entry(kind, "running", self._version, time.time()), run, _WHOLE_RUN)
        self._is_retry = False

    def run_ended(self, summary: Summary, is_finished: bool) -> None:
        """A run that is only stopped gets its counts so far."""
        with self._writing() as history:
            if found := history.find(self._run, _WHOLE_RUN):
                entry = _counted(found[0], summary, {}, summary.failed, summary.troubles)
                history.put(_ended(entry) if is_finished else entry, self._run, _WHOLE_RUN)

    def round_began(self, round: int, graph: str) -> None:
        with self._writing() as history:
            # There is one already if a kill came before the checkpoint that had its beginning.
            earlier, _ = history.find(self._run, round) or (None, None)
            number = earlier.number if earlier else 0
            entry = Entry("round", "running", self._version, time.time(), None, number, graph)
            history.put(entry, self._run, round, _counts(self._summary()))

    def round_ended(self, round: int, failed: int, troubles: list[str]) -> None:
        with self._writing() as history:
            if found := history.find(self._run, round):
                earlier, before = found
                entry = _ended(_counted(earlier, self._summary(), before, failed, troubles))
                is_same = (earlier.failed, earlier.troubles) == (entry.failed, entry.troubles)
                is_accepted = earlier.outcome == "ok" and earlier.troubles
                if not (earlier.ended and (is_same or is_accepted)):
                    history.put(entry, self._run, round, before)

    def note_next_due(self, due: float) -> None:
        if due != self._next_due:
            self._next_due = due
            with self._writing() as history:
                history.set_next_due(due)

    @contextmanager
    def _writing(self) -> Iterator[History]:
        """A damaged history must not stop the job. What a process prints goes to the job's log."""
        self.has_written = True
        try:
            yield self._history
        except StorageError as error:
            print(error)


def _counts(summary: Summary) -> dict[str, Any]:
    return {name: getattr(summary, name) for name in (*_TOTALS, "fields", "rejected_rows")}


def _counted(
    entry: Entry, summary: Summary, before: dict[str, Any], failed: int, troubles: list[str]
) -> Entry:
    """With what the run has counted since `before`."""
    pages, rows, requests = (max(0, getattr(summary, n) - before.get(n, 0)) for n in _TOTALS)
    fields = {
        name: dict(since)
        for name, outcomes in summary.fields.items()
        if (since := Counter(outcomes) - Counter(before.get("fields", {}).get(name)))
    }
    rejecting = Counter(summary.rejected_rows) - Counter(before.get("rejected_rows"))
    troubles = [*troubles, *(f"{path} rejected rows" for path in rejecting)]
    counted = replace(entry, pages=pages, rows=rows, requests=requests, fields=fields)
    return replace(counted, failed=failed, troubles=troubles)


def _ended(entry: Entry) -> Entry:
    outcome: Outcome = "troubled" if entry.failed or entry.troubles else "ok"
    return replace(entry, outcome=outcome, ended=entry.ended or time.time())
