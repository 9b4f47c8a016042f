"""Running an experiment's spec, and noting all that comes out of it and when."""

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
from scraper.testing.experiment import Experiment
from scraper.testing.pages import SavedPages
from scraper.testing.virtual_time import VirtualTime
from scraper.typing.events import listeners
from scraper.values.failures import Refused
from scraper.values.secrets import Vault

LOG = "log"
# How often the clock may move for a spec that has no `until`, no input left and no open window.
MAX_IDLE_MOVES = 20_000

# A driver delivers the input, and sets the event once there is no more.
Driver = Callable[[Inputs, trio.Event], Awaitable[None]]


class Timed(NamedTuple):
    milliseconds: int
    row: Any


@dataclass
class Result:
    """`rows` are by the name of a path, a stream, a program, a request, `notify` or `log`."""

    rows: dict[str, list[Timed]] = field(default_factory=dict)
    # The log and the streams that the spec itself reads. `expect` may leave these out.
    inner: set[str] = field(default_factory=set)
    failures: list[tuple[int, FailureRecord]] = field(default_factory=list)
    rejected: dict[str, int] = field(default_factory=dict)
    unsaved: list[str] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)

    @property
    def outputs(self) -> list[str]:
        """The outputs that had rows. For a spec that only logs, that is its log."""
        outer = [name for name in self.rows if name not in self.inner]
        return outer or [name for name in self.rows if name == LOG]


def perform(experiment: Experiment) -> Result:
    """Run on virtual time and saved pages. Raises `Refused` if the run cannot begin or end."""
    program, time = experiment.spec.program, VirtualTime(experiment.start)
    result = Result(inner={LOG, *listeners(program.places)})
    collector = _Collector(result, time.now)
    pages = SavedPages(experiment.pages, Vault(experiment.env), experiment.skips_unsaved)
    for name in filter(None, experiment.expected or ()):
        pages.watch(name, partial(collector.note, name))
    options: RunOptions = {"env": experiment.env, "observer": collector, "transport": pages}
    drive = partial(_drive_clock, experiment, time, collector)
    summary = time.run(partial(run_trial, experiment, drive, **options))
    result.rejected, result.unsaved = summary.rejected_rows, list(pages.unsaved)
    result.troubles = summary.troubles
    return result


async def run_trial(
    experiment: Experiment, drive: Driver, **options: Unpack[RunOptions]
) -> Summary:
    """`drive` runs beside the spec for as long as that does, and the spec stops if it returns."""
    stop, input_over = trio.Event(), trio.Event()

    async def drive_and_stop(inputs: Inputs) -> None:
        await drive(inputs, input_over)
        stop.set()

    async def feed(inputs: Inputs) -> None:
        nursery.start_soon(drive_and_stop, inputs)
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


class _Collector(Observer):
    def __init__(self, result: Result, now: Callable[[], int]) -> None:
        self.is_input = False
        self._result, self._now = result, now

    def wrote(self, path: str, rows: list[Any]) -> None:
        for row in rows:
            self.note(str(path), row)

    def note(self, name: str, row: Any) -> None:
        self._result.rows.setdefault(name, []).append(Timed(self._now(), row))

    def emitted(self, stream: str, event: Any) -> None:
        if not self.is_input:
            self.wrote(stream, [event])

    def sent(self, sent: Sent) -> None:
        self.wrote(sent.name, [sent.value])

    def logged(self, message: str) -> None:
        self.wrote(LOG, [message])

    def failed(self, failure: FailureRecord) -> None:
        self._result.failures.append((self._now(), failure))


async def _drive_clock(
    experiment: Experiment,
    time: VirtualTime,
    collector: _Collector,
    inputs: Inputs,
    input_over: trio.Event,
) -> None:
    """Whenever the run is idle, move the clock to the next input or timer, until the end."""
    arrivals, until, idle_moves = deque(experiment.arrivals), experiment.until, 0
    while True:
        due = await time.settle()
        if arrivals and arrivals[0].milliseconds < due:
            arrival = arrivals.popleft()
            time.move_to(arrival.milliseconds)
            collector.is_input = True
            inputs.push(arrival.inlet, arrival.events)
            collector.is_input = False
        elif due == inf and not input_over.is_set():
            input_over.set()
        elif due == inf or (until is not None and due > until):
            return
        else:
            time.move_to(due)
            idle_moves += until is None and not arrivals and inputs.seconds_to_next_result() == inf
            if idle_moves > MAX_IDLE_MOVES:
                raise Refused("the spec seems never to end; give the experiment an `until`")
