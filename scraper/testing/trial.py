"""Running an experiment's spec, and noting all that comes out of it and when."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from math import inf
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Unpack

import trio

from scraper.runtime.config import Inputs, Observer, Sent
from scraper.runtime.report import FailureRecord, Summary
from scraper.spec import RunOptions
from scraper.testing.experiment import Arrival, Experiment
from scraper.testing.pages import SavedPages
from scraper.testing.virtual_time import VirtualTime
from scraper.typing.events import listeners
from scraper.values.failures import Refused
from scraper.values.secrets import Vault

LOG = "log"
# How often the clock may move for a spec that has no `until`, no input left and no open window.
MAX_IDLE_MOVES = 20_000

# Delivers the input, and sets the event once there is no more.
Conduct = Callable[[Inputs, trio.Event], Awaitable[None]]


class Timed(NamedTuple):
    milliseconds: int
    row: Any


@dataclass
class Result:
    """`rows` are by the name of a path, a stream, a program or `log`."""

    rows: dict[str, list[Timed]] = field(default_factory=dict)
    # The names of what stays inside the spec. An expectation may leave them out.
    inner: set[str] = field(default_factory=set)
    failures: list[tuple[int, FailureRecord]] = field(default_factory=list)
    rejected: dict[str, int] = field(default_factory=dict)
    unsaved: list[str] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)

    @property
    def outputs(self) -> list[str]:
        """Those that had rows. For a spec that only logs, that is its log."""
        outer = [name for name in self.rows if name not in self.inner]
        return outer or [name for name in self.rows if name == LOG]


def perform(experiment: Experiment) -> Result:
    """Run on virtual time and saved pages. Raises `Refused` if the run cannot begin or end."""
    program, time = experiment.spec.program, VirtualTime(experiment.start)
    result = Result(inner={LOG, *listeners(program.places)})
    notes = _Notes(result, time.now)
    pages = SavedPages(experiment.pages, Vault(experiment.env), experiment.skips_unsaved)
    options: RunOptions = {"env": experiment.env, "observer": notes, "transport": pages}
    conduct = partial(_keep_time, experiment, time, notes)
    summary = time.run(partial(run_trial, experiment, conduct, **options))
    result.rejected, result.unsaved = summary.rejected_rows, list(pages.unsaved)
    result.troubles = summary.troubles
    return result


async def run_trial(
    experiment: Experiment, conduct: Conduct, **options: Unpack[RunOptions]
) -> Summary:
    """`conduct` runs beside the spec for as long as that does, and the spec stops if it returns."""
    stop, input_over = trio.Event(), trio.Event()

    async def conduct_and_stop(inputs: Inputs) -> None:
        await conduct(inputs, input_over)
        stop.set()

    async def feed(inputs: Inputs) -> None:
        nursery.start_soon(conduct_and_stop, inputs)
        await input_over.wait()
        inputs.close()

    # An experiment must give the same wherever it is run from, so data paths start at its folder.
    with TemporaryDirectory(prefix="scraper-trial-") as state, chdir(experiment.folder):
        options = {**options, "state": state, "is_trial": True, "feed": feed}
        try:
            async with trio.open_nursery() as nursery:
                outcome = await experiment.spec.run_async(experiment.args, stop=stop, **options)
                nursery.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            if group.subgroup(KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise group.exceptions[0] from None
    return outcome.summary


def deliver(arrival: Arrival, inputs: Inputs) -> None:
    inputs.push(arrival.inlet, arrival.events)


class _Notes(Observer):
    def __init__(self, result: Result, now: Callable[[], int]) -> None:
        self.is_input = False
        self._result, self._now = result, now

    def wrote(self, path: str, rows: list[Any]) -> None:
        for row in rows:
            self._result.rows.setdefault(str(path), []).append(Timed(self._now(), row))

    def emitted(self, stream: str, event: Any) -> None:
        if not self.is_input:
            self.wrote(stream, [event])

    def sent(self, sent: Sent) -> None:
        self.wrote(sent.name, [sent.value])

    def logged(self, message: str) -> None:
        self.wrote(LOG, [message])

    def failed(self, failure: FailureRecord) -> None:
        self._result.failures.append((self._now(), failure))


async def _keep_time(
    experiment: Experiment, time: VirtualTime, notes: _Notes, inputs: Inputs, input_over: trio.Event
) -> None:
    """Let the run come to rest, move the clock to the next thing due, and so on to the end."""
    arrivals, until, idle_moves = deque(experiment.arrivals), experiment.until, 0
    while True:
        due = await time.settle()
        if arrivals and arrivals[0].milliseconds < due:
            time.move_to(arrivals[0].milliseconds)
            notes.is_input = True
            deliver(arrivals.popleft(), inputs)
            notes.is_input = False
        elif due == inf and not input_over.is_set():
            input_over.set()
        elif due == inf or (until is not None and due > until):
            return
        else:
            time.move_to(due)
            idle_moves += until is None and not arrivals and inputs.seconds_to_next_result() == inf
            if idle_moves > MAX_IDLE_MOVES:
                raise Refused("the spec seems never to end; give the experiment an `until`")
