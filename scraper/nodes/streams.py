"""Streams over lists and over time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from math import inf

from scraper.api import (
    DURATION,
    TIME,
    Cursor,
    Failure,
    Flow,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Scope,
    Source,
    Stream,
    Template,
    Wait,
    node,
    option,
)
from scraper.lang import syntax
from scraper.runtime.context import listed
from scraper.runtime.facts import due_times
from scraper.typing.options import Zone
from scraper.values.clock import CLOCK_CHECK_SECONDS, now
from scraper.values.types import NEVER
from scraper.values.units import parse_duration

MAX_INTERVAL = timedelta(days=3660)
_CLOSE_ENOUGH = 1e-5  # seconds
_TIMER_ERROR = timedelta(seconds=5)


@node(
    effect=True,
    example="""
- each: ${range(1, 4)}
  do: [let: {square: "${item * item}"}]
  collect: ${square}
- log: ${sum(items)}""",
)
@dataclass(frozen=True)
class Each(Stream):
    """Start a flow for each item of a list. A `range(…)` is walked without being built.

    Without `do`, each flow runs the rest of this list on its own, and the arriving flow leaves the
    list. With `do`, each runs that body, and the arriving flow goes on when all have ended.
    """

    each: Template

    def source(self, scope: Scope) -> Source:
        items = scope.sequence(self.each)
        element = items.type.item if isinstance(items.type, ListOf) else NEVER
        if not isinstance(items.type, ListOf) and items.type is not NEVER:
            hint = (
                "an expression goes inside `${…}`"
                if isinstance(self.each, syntax.Constant)
                else None
            )
            if isinstance(items.type, Nullable):
                hint = "give a default: `?? []`"
            elif isinstance(items.type, Record | MapOf):
                hint = "use `keys()`, `values()` or `entries()`"
            scope.error("type-mismatch", f"`each` takes a list, not {items.type}", self.each, hint)
        return Source(element, lambda flow: items(flow.map), listed, is_list=True)


@node(effect=True, example="- every: 15m\n- log: It is ${item}")
@dataclass(frozen=True)
class Every(Stream):
    """Start rounds at an interval or by a cron schedule, the first at once.

    The element is the time of the tick. No round starts while the last one runs, and however many
    ticks are missed, one is made up for.
    """

    every: Template
    zone: Zone | None = option(None, help="That of a cron schedule. Default: the spec's, or UTC.")
    at_once: bool = option(True, help="With `false`, the first round waits until it is due.")

    def source(self, scope: Scope) -> Source:
        read = partial(_Schedule, zone=self.zone or scope.zone or UTC)
        written = self.every
        if not isinstance(written, syntax.Constant) and scope.expr(written).type is DURATION:
            written = syntax.Text(written.span, [written, "s"])
        schedule = scope.parsed(written, read, "bad-schedule")
        if not schedule.is_static:
            scope.error("bad-schedule", "a schedule can only depend on the args", self.every)
        if self.collect:
            scope.error("bad-value", "`every` never ends, so it cannot `collect`", self.collect)
        # Read anew after a resume, so that an edit of the schedule takes effect.
        ticks = partial(_ticks, lambda flow: schedule(flow.run.args), self.at_once)
        return Source(TIME, lambda flow: schedule(flow.run.args).text, ticks, rounds=True)


class _Schedule:
    def __init__(self, text: str, zone: tzinfo) -> None:
        self.text, self._zone = text, zone
        self.interval = None
        if len(text.split()) < 5:
            self.interval = timedelta(seconds=min(parse_duration(text), 1e10))
            if not timedelta() < self.interval <= MAX_INTERVAL:
                raise Failure("convert", "an interval is above zero and at most ten years")
        self.after(now())

    def after(self, tick: datetime) -> datetime:
        if self.interval:
            return tick + self.interval
        from cronsim import CronSim, CronSimError

        try:
            ticks = (
                each.astimezone(UTC) for each in CronSim(self.text, tick.astimezone(self._zone))
            )
            # In an hour that the clocks show twice, the first answer may be in its first pass.
            return next(each for each in ticks if each > tick)
        except (CronSimError, StopIteration) as error:
            problem = str(error).lower() or "it never comes round"
            raise Failure("convert", f"`{self.text}` is not a cron schedule: {problem}") from None


def _ticks(
    schedule_of: Callable[[Flow], _Schedule], at_once: bool, flow: Flow, text: str, cursor: Cursor
) -> Iterator[datetime | Wait]:
    timer = _Timer(schedule_of(flow), flow)
    if cursor.position is None and not at_once:
        # It is stored like a tick, so the first is made up for if the process is down by then.
        cursor.position = now().timestamp()
    if cursor.position is not None:
        timer.follow(datetime.fromtimestamp(cursor.position, UTC))
    while True:
        if cursor.position is not None and timer.seconds_left() > 0:
            yield Wait(timer.wait)
        tick = timer.tick()
        cursor.position = tick.timestamp()
        timer.follow(tick)
        yield tick


class _Timer:
    """Waits for the next tick of a schedule, on a wall clock that may be set meanwhile."""

    def __init__(self, schedule: _Schedule, flow: Flow) -> None:
        import trio

        self._schedule, self._flow, self._elapsed = schedule, flow, trio.current_time
        self._last = self._due = now()
        self._ticked_at, self._has_waited = self._elapsed(), False

    def follow(self, last: datetime) -> None:
        self._last, self._due = last, self._schedule.after(last)
        due_times(self._flow.run)[self] = self._due

    def seconds_left(self) -> float:
        time, interval = now(), self._schedule.interval
        if interval:
            # However far the clock is set back, an interval is over when that much time has passed.
            passed = self._elapsed() - self._ticked_at
            return min((self._due - time).total_seconds(), interval.total_seconds() - passed)
        # A cron schedule waits for a clock that is set back a little, so as not to repeat a tick.
        # It follows one that is set back by more than the time between its ticks.
        if self._last - time > self._due - self._last:
            self.follow(time)
        return (self._due - time).total_seconds()

    async def wait(self) -> None:
        longest = inf if self._flow.run.config.is_trial else CLOCK_CHECK_SECONDS
        while (seconds := self.seconds_left()) > _CLOSE_ENOUGH:
            await self._flow.pause(min(seconds, longest))
        self._has_waited = True

    def tick(self) -> datetime:
        """The time that was due, if a timer has just woken for it, so that ticks do not drift."""
        time = now()
        is_on_time = self._has_waited and abs(time - self._due) < _TIMER_ERROR
        tick = self._due if is_on_time else time
        self._ticked_at, self._has_waited = self._elapsed() - (time - tick).total_seconds(), False
        return tick
