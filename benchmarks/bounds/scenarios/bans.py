"""A site bans us, goes down for a minute, keeps a section private, or asks for a long pause."""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from benchmarks.bounds.bench import Bench, Row
from tests.support import Site, until

SPEC = """
http: {%s}
graphs:
  start:
    - fetch: %s/
    - follow: a
      to: item
  item:
    - fetch: ${url}
    - extract: {title: h1}
    - write: rows.jsonl
"""
GOOD_PAGES = 48
PAGE = "<h1>Title</h1>"


def shop(bench: Bench, pages: int, answer: Callable[[Any], object]) -> Site:
    site = bench.stack.enter_context(Site())
    site.pages["/"] = "".join(f'<a href="/p?{number}">a</a>' for number in range(pages))
    site.pages["/p"] = answer
    return site


class Trouble:
    """Refuses for some seconds, once it has served a few pages. It counts what it refuses."""

    def __init__(self, status: int, seconds: float, headers: dict[str, str] | None = None) -> None:
        self.refused = 0
        self._refusal, self._seconds = (status, headers or {}, ""), seconds
        self._served, self._began = count(), 0.0

    def __call__(self, request: object) -> object:
        if next(self._served) < GOOD_PAGES:
            return PAGE
        self._began = self._began or time.monotonic()
        if time.monotonic() > self._began + self._seconds:
            return PAGE
        self.refused += 1
        return self._refusal


def run(bench: Bench, site: Site, exit: int, http: str = "", *words: str) -> dict[str, Any]:
    bench.run(SPEC % (http, site.url), "--fresh", "--stats", "stats.json", *words, exits=(exit,))
    return json.loads((bench.folder / "stats.json").read_text())  # type: ignore[no-any-return]


def rows(bench: Bench, times: int) -> Iterator[Row]:
    pages = 5000 * times
    size = f"{pages:,} pages"
    for how, words in ("", ()), (" and 3 workers", ("--workers", "3")):
        site = shop(bench, pages, ban := Trouble(403, 3600))
        stats = run(bench, site, 1, "patience: 30s", *words)
        assert (stats["status"], stats["failed"]) == ("unavailable", 0)
        yield Row(f"A ban, with `patience: 30s`{how}", size, ban.refused, 100, "requests")

    stats = run(bench, shop(bench, pages, outage := Trouble(503, 60)), 0)
    yield Row("An outage of a minute", size, outage.refused, 100, "requests")
    yield Row("An outage of a minute: rows", size, stats["rows"], pages, "rows", at_least=True)

    private = range(100, 100 + 400 * times)
    site = shop(
        bench, pages, lambda asked: (403, {}, "") if int(asked.path[3:]) in private else PAGE
    )
    stats, size = run(bench, site, 1), f"{len(private):,} of {pages:,}"
    yield Row(
        "Private pages in a row: rows lost", size, pages - stats["rows"], len(private), "rows"
    )
    probes = len(site.paths) - pages - 1
    yield Row("Private pages in a row: probes", size, probes, len(private) / 10, "requests")

    site = shop(bench, pages, limit := Trouble(429, 600, {"Retry-After": "600"}))
    (bench.folder / "spec.yaml").write_text(SPEC % ("", site.url))
    run_until_killed(bench, lambda: limit.refused, "--fresh")
    before = len(site.requests)
    run_until_killed(bench, lambda: "is paused" in (bench.folder / "killed.log").read_text())
    work = "A restart after `kill -9` during `Retry-After: 600`"
    yield Row(work, f"{pages:,} pages", len(site.requests) - before, 0, "requests")


def run_until_killed(bench: Bench, has_begun: Callable[[], object], *words: str) -> None:
    command = [sys.executable, "-m", "scraper", "run", "spec.yaml", *words]
    with (
        (bench.folder / "killed.log").open("w") as log,
        subprocess.Popen(command, cwd=bench.folder, stderr=log) as process,
    ):
        try:
            until(has_begun)
            time.sleep(5)
        finally:
            process.send_signal(signal.SIGKILL)
