"""A job's recent logs, rows and throughput, which the daemon holds in bounded memory."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Literal

import orjson
import trio

from scraper.daemon.models import LatestRows, LogLine, Rates, Sample
from scraper.daemon.protocol import Report, Rows, Update
from scraper.daemon.reporter import LATEST_ROWS, MAX_TOPICS, Source, Topic

MAX_LOG_LINES = 1_000
MAX_LATEST_BYTES = 200_000
MAX_BEHIND_BYTES = 8_000_000
# Throughput is sampled in steps of so many seconds: 300 cover ten minutes, five hours, three days.
STEPS, SAMPLES = (2, 60, 900), 300

logger = logging.getLogger("scraper.daemon")


class Follower:
    """Holds lines of JSON for one reader, and counts those that it is too slow for."""

    def __init__(self, topic: Topic) -> None:
        self.topic = topic
        self._is_closed = False
        self._unread = bytearray()
        self._missed = 0
        self._has_more = trio.Event()

    def add(self, lines: list[bytes], missed: int = 0) -> None:
        self._missed += missed
        if len(self._unread) > MAX_BEHIND_BYTES:
            self._missed += len(lines)
            return
        self._tell_missed()
        self._unread += b"".join(b'{"value":%b}\n' % line for line in lines)
        self._has_more.set()

    def close(self) -> None:
        self._is_closed = True
        self._has_more.set()

    @property
    def is_over(self) -> bool:
        return self._is_closed and not self._has_more.is_set()

    async def wait(self) -> None:
        await self._has_more.wait()

    def take(self) -> bytes:
        self._tell_missed()
        unread, self._unread, self._has_more = bytes(self._unread), bytearray(), trio.Event()
        return unread

    def _tell_missed(self) -> None:
        if self._missed:
            self._unread += b'{"missed":%d}\n' % self._missed
            self._missed = 0


class Activity:
    def __init__(self, job: str, on_followers: Callable[[], None]) -> None:
        self.logs: deque[LogLine] = deque(maxlen=MAX_LOG_LINES)
        self.totals: Counter[str] = Counter()
        self.followers: set[Follower] = set()
        self._job, self._on_followers = job, on_followers
        self._numbers = count(1)
        self._latest: dict[Source, deque[bytes]] = {}
        self._history: dict[int, dict[int, Counter[str]]] = {step: {} for step in STEPS}

    def log(self, source: Literal["spec", "failure", "process", "daemon"], message: str) -> None:
        self.logs.append(LogLine(next(self._numbers), time.time(), source, message))
        level = logging.WARNING if source == "failure" else logging.INFO
        logger.log(level, message, extra={"job": self._job, "source": source})

    def take(self, update: Update, earlier: Report | None) -> None:
        """`earlier` is the last report of the same process."""
        for source, message in update.logs:
            self.log(source, message)
        if not (earlier or update.report.summary.resumed):
            self._latest.clear()
        for rows in update.rows:
            self._add_rows(rows)
        if earlier and (done := _counts(update.report) - _counts(earlier)):
            self.totals += done
            now = int(time.time())
            for step, samples in self._history.items():
                samples.setdefault(now - now % step, Counter()).update(done)
                if len(samples) > SAMPLES:
                    del samples[next(iter(samples))]

    def _add_rows(self, rows: Rows) -> None:
        topic, lines = (rows.kind, rows.name), rows.lines.encode().splitlines()
        for follower in self.followers:
            if follower.topic == topic:
                follower.add(lines, rows.missed)
        source = topic, rows.table
        latest = self._latest[source] = self._latest.pop(source, deque(maxlen=LATEST_ROWS))
        latest.extend(lines[-LATEST_ROWS:])
        while len(latest) > 1 and sum(map(len, latest)) > MAX_LATEST_BYTES:
            latest.popleft()
        if len(self._latest) > MAX_TOPICS:
            del self._latest[next(iter(self._latest))]

    def latest(self) -> list[LatestRows]:
        return [
            LatestRows(*topic, table, list(map(orjson.loads, self._latest[topic, table])))
            for topic, table in sorted(self._latest, key=lambda each: (each[0], each[1] or ""))
        ]

    @contextmanager
    def followed(self, topic: Topic, last: int) -> Iterator[Follower]:
        follower = Follower(topic)
        latest = [line for (of, _), lines in self._latest.items() if of == topic for line in lines]
        follower.add(latest[-last:] if last else [])
        self.followers.add(follower)
        self._on_followers()
        try:
            yield follower
        finally:
            self.followers.remove(follower)
            self._on_followers()

    def history(self, step: int, steps: int = SAMPLES) -> list[Sample]:
        """The latest samples, oldest first. The last one is still being counted."""
        now, samples = int(time.time()), self._history[step]
        times = range(now - now % step - (steps - 1) * step, now + 1, step)
        return [Sample(each, **samples.get(each, Counter())) for each in times]

    def rates(self) -> Rates:
        samples = self.history(STEPS[0], 6)[:-1]
        seconds = STEPS[0] * len(samples)
        return Rates(
            sum(each.pages for each in samples) / seconds,
            sum(each.rows for each in samples) / seconds,
        )


def _counts(report: Report) -> Counter[str]:
    names = "pages", "rows", "requests", "bytes", "rounds"
    counts = {name: getattr(report.summary, name) for name in names}
    return Counter(counts | {"failures": report.failures})
