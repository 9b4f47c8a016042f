"""Streams over lists and over time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial

from scraper.api import (
    JSON,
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
from scraper.typing.options import Zone
from scraper.values.clock import now
from scraper.values.types import NEVER
from scraper.values.units import parse_duration

MAX_INTERVAL = timedelta(days=3660)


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
            if items.type is JSON:
                hint = "make it a list first: a `decode` node with `as: [json]`"
            elif isinstance(items.type, Nullable):
                hint = "give a default: `?? []`"
            elif isinstance(items.type, Record | MapOf):
                hint = "use `keys()`, `values()` or `entries()`"
            scope.error("type-mismatch", f"`each` takes a list, not {items.type}", self.each, hint)
        return Source(element, lambda flow: items(flow.map), listed, is_list=True)


@node(effect=True, example="- every: 15m\n- log: It is ${item}")
@dataclass(frozen=True)
class Every(Stream):
    """Start a round at once, and then at an interval or by a cron schedule.

    The element is the time of the tick. No round starts while the last one runs, and however many
    ticks are missed, one is made up for.
    """

    every: Template
    zone: Zone | None = option(None, help="That of a cron schedule. Default: the spec's, or UTC.")

    def source(self, scope: Scope) -> Source:
        read = partial(_Schedule, zone=self.zone or scope.zone or UTC)
        schedule = scope.parsed(self.every, read, "bad-schedule")
        if not schedule.is_static:
            scope.error("bad-schedule", "a schedule can only depend on the args", self.every)
        if self.collect:
            scope.error("bad-value", "`every` never ends, so it cannot `collect`", self.collect)
        # Read anew after a resume, so that an edit of the schedule takes effect.
        ticks = partial(_ticks, lambda flow: schedule(flow.run.args))
        return Source(TIME, lambda flow: schedule(flow.run.args).text, ticks, rounds=True)


class _Schedule:
    def __init__(self, text: str, zone: tzinfo) -> None:
        self.text, self._zone = text, zone
        self._interval = None
        if len(text.split()) < 5:
            self._interval = timedelta(seconds=min(parse_duration(text), 1e10))
            if not timedelta() < self._interval <= MAX_INTERVAL:
                raise Failure("convert", "an interval is above zero and at most ten years")
        self.after(now())

    def after(self, tick: datetime) -> datetime:
        if self._interval:
            return tick + self._interval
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
    schedule_of: Callable[[Flow], _Schedule], flow: Flow, text: str, cursor: Cursor
) -> Iterator[datetime | Wait]:
    schedule = schedule_of(flow)
    while True:
        tick = now()
        if cursor.position is not None:
            due = schedule.after(datetime.fromtimestamp(cursor.position, UTC))
            if due > tick:
                yield Wait(partial(flow.pause, (due - tick).total_seconds()))
                tick = due
        cursor.position = tick.timestamp()
        yield tick
