"""Soak the daemon with kills and edits, check every row, and measure it idle and under load.

python -m benchmarks.daemon_soak [--jobs 20] [--rounds 10000] [--only soak|idle|latency]

It needs nginx and psutil.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles
from string import Template
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import psutil

from benchmarks.measure import positive
from benchmarks.nginx import serve
from scraper.daemon.client import Client, DaemonError
from tests.support import until

HOST = "127.0.0.1"
PAGES_A_ROUND = 3
JOB = Template("""\
streams: {pushed: {id: int}}
graphs:
  start:
    - every: $every
      put: tick
    - fetch: $url
    - follow: a
      to: page
  page:
    - fetch: $${url}
    - extract: {page: {css: h1, as: int}}
    - write: $name-rows.jsonl
      from: {tick: "$${tick}", page: "$${item.page}", edition: $edition}
  hear:
    - listen: pushed
    - write: $name-events.jsonl
""")
CRAWL = Template("""\
http: {per_host: 32}
graphs:
  start:
    - every: 1ms
    - fetch: $url
    - follow: a
      to: page
  page:
    - fetch: $${url}
    - extract: {page: {css: h1, as: int}}
    - write: crawl-rows.jsonl
""")


class Daemon:
    """`scraper daemon`, as a process of its own that logs to `daemon.log` in its folder."""

    def __init__(self, folder: Path, *options: str) -> None:
        self.folder, self._options = folder, options

    def __enter__(self) -> Self:
        command = [sys.executable, "-m", "scraper", "daemon", self.folder, "--port=0"]
        with (self.folder / "daemon.log").open("ab") as log:
            self.process = subprocess.Popen(
                [*command, *self._options], stdout=subprocess.PIPE, stderr=log, text=True
            )
        assert self.process.stdout
        with self.process.stdout as output:
            if not (line := output.readline()):
                raise RuntimeError((self.folder / "daemon.log").read_text())
        self.link = line.split()[-1]
        self.client = Client(self.folder)
        return self

    def __exit__(self, *_: object) -> None:
        self.end(signal.SIGTERM)

    def end(self, how: signal.Signals) -> int:
        self.client.__exit__()
        self.process.send_signal(how)
        return self.process.wait()

    def restart(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.end(how)
        self.__enter__()


def write_sites(folder: Path, crawled: int) -> None:
    site = folder / HOST
    site.mkdir(parents=True)
    for page in range(max(crawled, PAGES_A_ROUND)):
        (site / f"{page}.html").write_text(f"<h1>{page}</h1>{'<p>Some text.</p>' * 100}")
    for name, pages in {"index": PAGES_A_ROUND, "all": crawled}.items():
        links = "".join(f'<a href="{page}.html">.</a>' for page in range(pages))
        (site / f"{name}.html").write_text(links)


class Sample(NamedTuple):
    rounds: int
    daemon_megabytes: float
    daemon_files: int
    job_megabytes: float
    job_files: float
    journal_kilobytes: float
    wal_kilobytes: float


class Soak:
    """Kills and edits hit everything in the first half, and every other job in the second.

    A leak only shows in a process that is left to live, so those that are spared are measured.
    """

    def __init__(self, folder: Path, url: str, jobs: int, rounds: int, every: str) -> None:
        self.mischief: Counter[str] = Counter()
        self.samples: list[Sample] = []
        self._folder, self._url, self._rounds, self._every = folder, url, rounds, every
        self._names = [f"job{number:02}" for number in range(jobs)]
        self._random = random.Random(7)
        self._editions: Counter[str] = Counter()
        self._stored: dict[str, set[int]] = {name: set() for name in self._names}
        self._sent = 0

    def run(self, troubles: int, daemon_kills: int) -> int:
        """Gives the number of rows, once it has checked them all."""
        for name in self._names:
            self._edit(name)
        kills = [self._rounds * (n + 1) // (2 * daemon_kills + 1) for n in range(daemon_kills)]
        with Daemon(self._folder) as self._daemon:
            done = 0
            while done < self._rounds:
                time.sleep(0.1)
                jobs = self._daemon.client.jobs()
                done = max(done, sum(job["summary"]["rounds"] for job in jobs if job["summary"]))
                if done >= (len(self.samples) + 1) * self._rounds / 10:
                    with suppress(psutil.NoSuchProcess):
                        self._sample(done, jobs[::2])
                self._push()
                if kills and done >= kills[0]:
                    del kills[0]
                    self.mischief["daemon killed"] += 1
                    self._daemon.restart()
                elif self.mischief.total() < troubles * done / self._rounds:
                    is_early = done < self._rounds / 2
                    self._make_trouble(self._random.choice(jobs if is_early else jobs[1::2]))
            return sum(map(self._verify, self._names))

    def _edit(self, name: str, fault: tuple[str, str] = ("", "")) -> None:
        self._editions[name] += 1
        text = JOB.substitute(
            name=name, url=self._url, every=self._every, edition=self._editions[name]
        )
        (self._folder / f"{name}.yaml").write_text(text.replace(*fault))

    def _make_trouble(self, job: dict[str, Any]) -> None:
        kinds = ["job killed", "good edit", "edit with an error", "edit that does not fit"]
        kind = kinds[sum(self.mischief[each] for each in kinds) % len(kinds)]
        if kind == "job killed":
            if not job["pid"]:
                return
            with suppress(psutil.NoSuchProcess):
                psutil.Process(job["pid"]).kill()
        elif kind == "good edit":
            self._edit(job["name"])
        elif kind == "edit with an error":
            self._edit(job["name"], ("item.page", "item.pgae"))
        else:
            # The file has rows of another shape already.
            self._edit(job["name"], ("edition:", "misfit: true, edition:"))
        self.mischief[kind] += 1

    def _push(self) -> None:
        name, self._sent = self._random.choice(self._names), self._sent + 1
        with suppress(DaemonError):
            self._daemon.client.push(name, "pushed", [{"id": self._sent}])
            self._stored[name].add(self._sent)

    def _sample(self, done: int, spared: list[dict[str, Any]]) -> None:
        jobs = [psutil.Process(job["pid"]) for job in spared if job["pid"]]
        if not jobs:
            return
        daemon = psutil.Process(self._daemon.process.pid)
        states = [self._folder / ".scraper" / job["name"] for job in spared]
        sample = Sample(
            done,
            daemon.memory_info().rss / 1e6,
            daemon.num_fds(),
            median(job.memory_info().rss for job in jobs) / 1e6,
            median(job.num_fds() for job in jobs),
            *(
                median(sum(file.stat().st_size for file in state.glob(name)) for state in states)
                / 1e3
                for name in ("journal.sqlite", "journal.sqlite-wal")
            ),
        )
        self.samples.append(sample)

    def _verify(self, name: str) -> int:
        client = self._daemon.client
        until(lambda: client.job(name)["pid"] and client.job(name)["status"] != "failed")
        summary = client.stop(name)["summary"]
        rows = _read(self._folder / f"{name}-rows.jsonl")
        pages_by_tick: dict[str, list[int]] = {}
        for row in rows:
            pages_by_tick.setdefault(row["tick"], []).append(row["page"])
        rounds = [sorted(pages) for pages in pages_by_tick.values()]
        whole = [*range(PAGES_A_ROUND)]
        # The stop may have come in the middle of the last round.
        if summary["waiting"] > 1 and len(rounds) == summary["rounds"] - 1:
            rounds.append([])
        events = [event["id"] for event in _read(self._folder / f"{name}-events.jsonl")]
        checks = {
            "no flow has failed": not summary["failed"],
            "no round is lost": len(rounds) == summary["rounds"],
            "each round has each page once": all(pages == whole for pages in rounds[:-1]),
            "the last round repeats no page": len(set(rounds[-1])) == len(rounds[-1]),
            "no misfit has run": not any("misfit" in row for row in rows),
            "no stored event is lost": self._stored[name] <= set(events),
            "no event is repeated": len(events) == len(set(events)),
        }
        if broken := [claim for claim, holds in checks.items() if not holds]:
            raise AssertionError(f"for {name} it is not true that {', '.join(broken)}")
        return len(rows) + len(events)


def _read(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def soak(folder: Path, url: str, options: argparse.Namespace) -> None:
    trial, began = Soak(folder, url, options.jobs, options.rounds, "250ms"), time.monotonic()
    rows = trial.run(troubles=options.rounds // 125, daemon_kills=3)
    print(
        f"{rows:,} rows, all right, in {time.monotonic() - began:.0f} s: {dict(trial.mischief)}\n"
    )
    print("| Rounds | Daemon MB | Daemon files | Job MB | Job files | Journal kB | Its log kB |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for sample in trial.samples:
        print("| {:,} | {:.1f} | {} | {:.1f} | {:.0f} | {:,.0f} | {:,.0f} |".format(*sample))


def idle(folder: Path, url: str, options: argparse.Namespace) -> None:
    for number in range(options.jobs):
        text = JOB.substitute(name=f"job{number}", url=url, every="1h", edition=1)
        (folder / f"job{number}.yaml").write_text(text)
    with Daemon(folder) as daemon:
        until(lambda: sum(bool(j["pid"]) for j in daemon.client.jobs("waiting")) == options.jobs)
        time.sleep(8)
        own = psutil.Process(daemon.process.pid)
        groups, seconds = {"the daemon": [own], "its jobs together": own.children()}, 60

        def spent() -> dict[str, float]:
            return {name: sum(sum(p.cpu_times()[:2]) for p in ps) for name, ps in groups.items()}

        before = spent()
        time.sleep(seconds)
        for name, cpu in spent().items():
            print(f"Idle, {name}: {(cpu - before[name]) / seconds:.2%} of a core")


def latency(folder: Path, url: str, options: argparse.Namespace) -> None:
    (folder / "crawl.yaml").write_text(CRAWL.substitute(url=f"{url}all.html"))
    with Daemon(folder) as daemon:
        client = daemon.client
        first = until(lambda: client.job("crawl")["summary"])
        parts = "graph", "failures", "logs", "throughput", "traffic", "rows"
        calls = [client.jobs, *(lambda part=part: client.get("crawl", part) for part in parts)]
        waits = []
        for call in calls * 100:
            began = time.perf_counter()
            call()
            waits.append((time.perf_counter() - began) * 1e3)
            time.sleep(0.02)
        last = client.job("crawl")["summary"]
    rate = (last["pages"] - first["pages"]) / (last["seconds"] - first["seconds"])
    print(
        f"{len(waits)} requests during a crawl at {rate:,.0f} pages/s: median {median(waits):.1f} "
        f"ms, 99th percentile {quantiles(waits, n=100)[98]:.1f} ms, longest {max(waits):.1f} ms"
    )


def main() -> None:
    parts = {"soak": soak, "idle": idle, "latency": latency}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=positive, default=20)
    parser.add_argument("--rounds", type=positive, default=10_000, help="of all jobs together")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    # `kill` too must unwind, or it would leave nginx and the daemon running.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with TemporaryDirectory(prefix="soak-") as scratch:
        write_sites(Path(scratch, "sites"), crawled=10_000)
        with serve(Path(scratch, "sites"), [HOST]) as (url,):
            for name in [options.only] if options.only else parts:
                (folder := Path(scratch, name)).mkdir()
                parts[name](folder, url, options)


if __name__ == "__main__":
    main()
