"""Playing a scenario on the engine, on a virtual clock and with kills, and noting what it does."""

import json
import os
import shutil
import tempfile
from collections import Counter
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from datetime import datetime
from math import isfinite
from pathlib import Path
from random import Random
from unittest.mock import patch

import trio
import trio.testing

from scraper import Observer
from scraper.api import ListOf, MapOf, Nullable, Page, Record
from tests.semantics import internals
from tests.semantics.site import HOUR, Transport, hour_now

OUTPUT = Path("rows.jsonl")
# Far more than any generated spec needs. Past this many, each step fails.
MAX_STEPS = 20_000
MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


@dataclass(frozen=True)
class Scenario:
    text: str
    # What each hour after the first brings: a new `run`, a `retry`, or a `round` of `every`.
    repeat: str = "run"
    hours: int = 1
    has_shortcuts: bool = True
    # The share of the scheduler's moves that a checkpoint follows.
    checkpoints: float = 0
    # Each is `kill` or `stop`, and the number of the checkpoint since the last at which it comes.
    interruptions: tuple = ()
    spills: bool = False
    # Whether the engine gets the spec on a base, and with args for its literals.
    is_rewritten: bool = False

    def __str__(self):
        settings = {name: value for name, value in vars(self).items() if name != "text"}
        return f"{settings}\n{self.text}"


class Unsound(AssertionError):
    """The checker accepted a spec, and the run broke a promise."""


class Killed(Exception):
    pass


class Harness(Observer):
    """After `play`, `rows` and `failures` have what was committed in each hour."""

    def __init__(self, spec, scenario):
        self.rows = [[] for _ in range(scenario.hours)]
        self.failures = [Counter() for _ in range(scenario.hours)]
        self.kills = 0
        self._spec, self._scenario = spec, scenario
        self._random = Random(scenario.text)
        self._interruptions = list(scenario.interruptions)
        self._checkpoints, self._steps, self._broken = 0, 0, []
        self._probe = internals.Probe(
            self._check_types,
            self._check_failure,
            scenario.has_shortcuts,
            self._wants_checkpoint if scenario.checkpoints else None,
        )

    def play(self):
        with (
            tempfile.TemporaryDirectory(dir=MEMORY) as scratch,
            chdir(scratch),
            self._probe.installed(),
            internals.always_spilling() if self._scenario.spills else nullcontext(),
            patch.object(trio.to_thread, "run_sync", _without_thread),
        ):
            os.mkdir("0")
            os.chdir("0")
            try:
                trio.run(self._hours, clock=trio.testing.MockClock(autojump_threshold=0))
            except Exception as error:
                raise Unsound(f"the run crashed with {error!r}") from error
        if self._broken:
            raise Unsound(self._broken[0])

    async def _hours(self):
        internals.use_trio_clock()
        repeat, hours = self._scenario.repeat, self._scenario.hours
        for hour in [hours - 1] if repeat == "round" else range(hours):
            if repeat != "round":
                await trio.sleep_until(hour * HOUR)
            mode = "retry" if hour and repeat == "retry" else "run"
            summary = await self._command(mode, deadline=(hour + 1) * HOUR - 60)
            self._check_end(summary, hour)

    async def _command(self, mode, deadline):
        """Give the command again until it gets through, and return its summary."""
        self._has_committed = False
        while True:
            # Once a retry has begun, it is an unfinished run like any other.
            mode = "run" if self._has_committed else mode
            self._stop, self._heard, self._staged = trio.Event(), [], []
            self._size_before_last_batch, self._is_killed = None, False
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._stop_at, deadline)
                    options = {"observer": self, "transport": Transport(), "state": "state"}
                    outcome = await self._spec.run_async(stop=self._stop, mode=mode, **options)
                    summary = outcome.summary
                    nursery.cancel_scope.cancel()
            except* Killed:
                pass
            if self._is_killed:
                os.chdir(f"../{self.kills}")
            elif summary.status != "stopped" or trio.current_time() >= deadline:
                return summary

    async def _stop_at(self, deadline):
        await trio.sleep_until(max(deadline, trio.current_time() + 1))
        self._stop.set()

    def _wants_checkpoint(self):
        return self._interruptions and self._random.random() < self._scenario.checkpoints

    def started(self, summary):
        self._probe.attach()

    def wrote(self, path, rows):
        self._heard += [(hour_now(), row, None) for row in rows]

    def failed(self, failure):
        self._heard.append((hour_now(), None, failure.kind))

    def committing(self):
        if self._is_killed:
            raise Killed
        self._checkpoints += 1
        if self._interruptions and self._interruptions[0][1] == self._checkpoints:
            (how, _), self._checkpoints = self._interruptions.pop(0), 0
            self._kill() if how == "kill" else self._stop.set()
        self._staged, self._heard = self._heard, []
        self._size_before_last_batch = OUTPUT.stat().st_size if OUTPUT.exists() else None

    def committed(self):
        self._has_committed = True
        for hour, row, kind in self._staged:
            self.failures[hour].update([kind]) if kind else self.rows[hour].append(row)

    def _kill(self):
        """Go on in a copy of the folder, which is what a kill would leave at this moment."""
        self.kills += 1
        copy = Path(f"../{self.kills}")
        shutil.copytree(".", copy, ignore=shutil.ignore_patterns("lock", "running", "*-shm"))
        # Rows reach their file after their commit, so the last batch may be there only in part.
        if (size := self._size_before_last_batch) is not None:
            os.truncate(copy / OUTPUT, self._random.randint(size, OUTPUT.stat().st_size))
        self._is_killed = True
        self._stop.set()
        raise Killed

    def _check_end(self, summary, hour):
        is_endless = self._scenario.repeat == "round"
        if summary.status != ("stopped" if is_endless else "finished"):
            self._broken.append(f"the run is {summary.status}")
        if is_endless and summary.rounds != self._scenario.hours:
            self._broken.append(f"there were {summary.rounds} rounds")
        in_file = [*map(json.loads, OUTPUT.read_bytes().splitlines())] if OUTPUT.exists() else []
        if in_file != (committed := [row for rows in self.rows for row in rows]):
            self._broken.append(f"the file has {in_file}, but {committed} were committed")
        listed = Counter(group.kind for group in summary.failures for _ in range(group.count))
        if listed != self.failures[hour] or summary.failed != listed.total():
            self._broken.append(f"{summary.failed} failures, {listed}, for {self.failures[hour]}")

    def _check_types(self, node, values, types, needed):
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise Unsound("the run does not end")
        for key, type_ in types.items():
            # A flow need not carry a key that nothing will read.
            if not (has(values[key], type_) if key in values else key not in needed):
                value = values.get(key, "not set")
                self._broken.append(f"at {node.span}, `{key}`: {type_} is {value!r}")

    def _check_failure(self, node, error, declared):
        if getattr(error, "kind", "internal") not in declared and not self._is_killed:
            self._broken.append(f"{node.span} did not declare {error!r}")


async def _without_thread(function, *arguments, **options):
    """A virtual clock would jump ahead while a real thread worked."""
    await trio.lowlevel.checkpoint()
    result = function(*arguments)
    await trio.lowlevel.cancel_shielded_checkpoint()
    return result


def has(value, type_):
    match type_, value:
        case Nullable(item), _:
            return value is None or has(value, item)
        case ListOf(item), list():
            return all(has(each, item) for each in value)
        case MapOf(item), dict():
            return all(type(key) is str and has(each, item) for key, each in value.items())
        case Record(fields), dict():
            return value.keys() == fields.keys() and all(has(value[k], fields[k]) for k in fields)
        case _, list() | dict():
            parts = value.values() if isinstance(value, dict) else value
            return str(type_) == "json" and all(has(part, type_) for part in parts)
        case _, bool():
            return str(type_) in ("bool", "json")
        case _, int():
            return str(type_) in ("int", "float", "duration", "json") and -(2**63) <= value < 2**63
        case _, float():
            if str(type_) == "duration":
                return value == round(value, 6) != int(value)
            return str(type_) in ("float", "json") and isfinite(value)
        case _, str():
            return str(type_) in ("str", "json")
        case _, datetime():
            return str(type_) == "time"
        case _, Page():
            return str(type_) == "page"
    return value is None and str(type_) == "json"
