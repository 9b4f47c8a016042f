"""In a job's process: collecting rows, logs and counts for the daemon, in bounded memory."""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import orjson
import trio

from scraper.daemon.history_writer import HistoryWriter
from scraper.daemon.models import HostView, ProxyView, Traffic
from scraper.daemon.protocol import Report, Rows, Update
from scraper.outputs.disk import replace_file
from scraper.runtime.config import Gauges, Observer
from scraper.runtime.report import MAX_MESSAGE, FailureRecord, Summary

if TYPE_CHECKING:
    from scraper.web.client import Client

LATEST_ROWS, FOLLOWED_ROWS = 50, 10_000
MAX_TOPICS = 50
MAX_UPDATE_BYTES = 4_000_000
MAX_LOGS = 200
MAX_LISTED = 100

Topic = tuple[Literal["output", "stream"], str]
# The tables of a database are followed together, but each has its own latest rows.
Source = tuple[Topic, str | None]


class Batch:
    """The latest rows of up to `MAX_TOPICS` outputs and streams, and how many each has had."""

    def __init__(self) -> None:
        self.rows: dict[Source, deque[Any]] = {}
        self.counts: Counter[Source] = Counter()

    def add(self, source: Source, rows: Sequence[Any], count: int, limit: int) -> None:
        kept = self.rows.get(source)
        if kept is None and len(self.rows) == MAX_TOPICS:
            oldest = next(iter(self.rows))
            del self.rows[oldest], self.counts[oldest]
        if kept is None or kept.maxlen != limit:
            kept = self.rows[source] = deque(kept or (), limit)
        kept.extend(rows)
        self.counts[source] += count

    def encoded(self) -> list[Rows]:
        encoded = []
        for source, rows in self.rows.items():
            lines, room = [], MAX_UPDATE_BYTES // len(self.rows)
            for row in reversed(rows):
                line = orjson.dumps(row, default=str, option=orjson.OPT_UTC_Z)
                if (room := room - len(line)) < 0:
                    break
                lines.append(line)
            text = b"\n".join(reversed(lines)).decode()
            encoded.append(Rows(*source[0], text, self.counts[source] - len(lines), source[1]))
        return encoded


class Reporter(Observer):
    """Observes the run. Rows are passed on only once their checkpoint is committed."""

    is_metered = True
    reads_result = False

    def __init__(
        self, last_report: Path, history: HistoryWriter, on_start: Callable[[], None]
    ) -> None:
        self.followed: set[Topic] = set()
        self.has_update = trio.Event()
        self.has_started = trio.Event()
        self._last_report, self._history, self._on_start = last_report, history, on_start
        self._uncommitted, self._committing, self._committed = Batch(), Batch(), Batch()
        self._logs: deque[tuple[Literal["spec", "failure"], str]] = deque(maxlen=MAX_LOGS)
        self._logged = self._failures = 0
        self._rates = _RequestRates()

    def metered(self, gauges: Gauges) -> None:
        self._gauges = gauges

    def started(self, summary: Callable[[], Summary]) -> None:
        self._summary = summary
        # After an outage of its database, a run starts again from its last checkpoint.
        self._uncommitted, self._committing = Batch(), Batch()
        self._history.run_began(self._gauges.token, summary)
        if not self.has_started.is_set():
            self._on_start()
            self.has_started.set()

    def ended(self, summary: Summary) -> None:
        self._summary = lambda: summary
        self._history.run_ended(summary, summary.status == "finished")
        for trouble in summary.troubles if summary.status == "finished" else ():
            self._log("failure", f"The run is troubled: {trouble}")
        for path in islice(summary.held_back, MAX_LISTED):
            self._log("spec", f"{path} still has the rows of an earlier run")

    def round_began(self, round: int, graph: str) -> None:
        self._history.round_began(round, graph)

    def round_ended(self, round: int, failed: int, troubles: list[str]) -> None:
        self._history.round_ended(round, failed, troubles)
        self.has_update.set()

    def logged(self, message: str) -> None:
        self._log("spec", message)

    def failed(self, failure: FailureRecord) -> None:
        self._failures += 1
        self._log("failure", f"{failure.place}: failure[{failure.kind}]: {failure.located_message}")

    def _log(self, source: Literal["spec", "failure"], message: str) -> None:
        self._logged += 1
        self._logs.append((source, message[:MAX_MESSAGE].encode(errors="replace").decode()))

    def emitted(self, stream: str, event: Any) -> None:
        self._add(self._uncommitted, (("stream", stream), None), (event,), 1)

    def wrote(self, path: str, rows: list[Any]) -> None:
        self._add(self._uncommitted, (("output", str(path)), None), rows, len(rows))

    def wrote_table(self, path: str, table: str, rows: list[Any]) -> None:
        self._add(self._uncommitted, (("output", str(path)), table), rows, len(rows))

    def _add(self, batch: Batch, source: Source, rows: Sequence[Any], count: int) -> None:
        batch.add(source, rows, count, FOLLOWED_ROWS if source[0] in self.followed else LATEST_ROWS)

    def committing(self) -> None:
        self._committing, self._uncommitted = self._uncommitted, Batch()
        # After this commit the run never opens again, so a kill would lose its figures for good.
        if self._gauges.is_finished:
            self.save_report()
            self._history.run_ended(self._summary(), is_finished=True)

    def committed(self) -> None:
        for source, rows in self._committing.rows.items():
            self._add(self._committed, source, rows, self._committing.counts[source])
        self._committing = Batch()
        self.has_update.set()

    def save_report(self) -> None:
        replace_file(self._last_report, orjson.dumps(self._report()))

    def update(self) -> Update:
        self.has_update = trio.Event()
        rows, self._committed = self._committed.encoded(), Batch()
        logs = list(self._logs)
        if dropped := self._logged - len(logs):
            logs.insert(0, ("spec", f"({dropped:,} lines are left out here)"))
        self._logs.clear()
        self._logged = 0
        report = self._report()
        if due := report.summary.next_due:
            self._history.note_next_due(datetime.fromisoformat(due).timestamp())
        has_history, self._history.has_written = self._history.has_written, False
        return Update(report, rows, logs, has_history)

    def _report(self) -> Report:
        summary, meter = self._summary(), self._gauges
        outputs = dict(islice(summary.outputs.items(), MAX_LISTED))
        held_back = dict(islice(summary.held_back.items(), MAX_LISTED))
        replaced = summary.replaced[:MAX_LISTED]
        return Report(
            replace(summary, outputs=outputs, held_back=held_back, replaced=replaced, failures=[]),
            meter.is_idle,
            self._failures,
            meter.arrived(),
            meter.present() if summary.status == "running" else {},
            self._rates.traffic(meter.client) if meter.client else Traffic(),
            meter.replaceable()[:MAX_LISTED],
        )


class _RequestRates:
    """Works out the request rates of hosts and proxies over the last few seconds."""

    def __init__(self) -> None:
        self._earlier: deque[tuple[float, dict[object, int]]] = deque(maxlen=10)

    def traffic(self, client: Client) -> Traffic:
        now, hosts = trio.current_time(), client.limits.hosts
        members = client.proxies.members if client.proxies else []
        counts: dict[object, int] = {host: host.requests for host in hosts.values()}
        counts |= {member: member.requests for member in members}
        while len(self._earlier) > 1 and now - self._earlier[0][0] > 5:
            self._earlier.popleft()
        then, before = self._earlier[0] if self._earlier else (now, counts)
        self._earlier.append((now, counts))

        def rate(of: object) -> float:
            return round((counts[of] - before.get(of, 0)) / max(now - then, 0.1), 2)

        def rank(of: object) -> tuple[int, int]:
            return counts[of] - before.get(of, 0), counts[of]

        busiest = heapq.nlargest(MAX_LISTED, hosts.items(), key=lambda each: rank(each[1]))
        return Traffic(
            [
                HostView(
                    name,
                    host.requests,
                    host.errors,
                    rate(host),
                    host.active,
                    len(host.waiting),
                    int(host.allowance),
                    round(host.latency, 4),
                    host.last_delay,
                    round(max(0.0, host.paused_until - now), 1),
                )
                for name, host in busiest
            ],
            [
                ProxyView(m.proxy.url, m.requests, m.errors, rate(m), m.score, m.is_resting)
                for m in heapq.nlargest(MAX_LISTED, members, key=rank)
            ],
        )
