"""The control forms for events: named streams, windows and pairs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple

from scraper.typing.options import Key, Template, Zone, option, parsed
from scraper.typing.registry import node
from scraper.values.failures import Failure
from scraper.values.units import parse_duration

# The key of a window's or pair's raw result. Its flow's first step makes the spec's keys from it.
RESULT = "(result)"
DAY = 86_400_000
MAX_MILLISECONDS = 100 * 366 * DAY


class Length(NamedTuple):
    unit: Literal["ms", "events", "all"]
    amount: int


def _parse_milliseconds(text: str) -> int:
    exact = parse_duration(text) * 1000
    if abs(exact - round(exact)) > 1e-3 or exact > MAX_MILLISECONDS:
        raise Failure("convert", f"`{text}` must be whole milliseconds, and at most 100 years")
    return round(exact)


def _parse_length(text: str) -> Length:
    if text == "all":
        return Length("all", 1)
    is_count = text.isascii() and text.isdecimal()
    length = (
        Length("events", int(text[:18])) if is_count else Length("ms", _parse_milliseconds(text))
    )
    if not length.amount:
        raise Failure("convert", "a length is a duration or a count above zero, or `all`")
    return length


Milliseconds = Annotated[int, parsed("duration", _parse_milliseconds, "0")]
WindowLength = Annotated[Length, parsed("duration", _parse_length, "1s")]


_EMIT_AND_LISTEN = """
streams:
  prices: {euros: float}
graphs:
  start:
    - each: [{euros: 3.5}]
    - emit: prices
  show:
    - listen: prices
    - log: ${item.euros}"""


@node(effect=True, fails={"convert"}, example=_EMIT_AND_LISTEN)
@dataclass(frozen=True)
class Emit:
    """Send an event to every graph that listens to a stream, or pairs it."""

    emit: Key
    from_: Template = option(written="${item}", help="The event. It must fit the stream's shape.")


@node(opens=True, example=_EMIT_AND_LISTEN)
@dataclass(frozen=True)
class Listen:
    """Open a graph that runs once for each event of a stream, with the args and the event."""

    listen: Key
    put: Key = option("item", help="The key at which each flow finds its event.")


class Gatherer:
    """The base of `window` and `pair`. Their results are read like a stream with these options."""

    put: ClassVar[str] = RESULT
    do: ClassVar[None] = None
    collect: ClassVar[None] = None
    concurrency: ClassVar[int] = 256
    also: ClassVar[dict[str, str]] = {}


@node(
    effect=True,
    fails={"late"},
    example="""
- each: [{shop: a, amount: 2}, {shop: a, amount: 3}]
- window: all
  by: {shop: "${item.shop}"}
  aggregate: {total: "${sum(item.amount)}", sales: "${count()}"}
- log: ${item.shop} sold ${item.total}""",
)
@dataclass(frozen=True)
class Window(Gatherer):
    """Consume flows, and start one for each result: over a duration, a count of events, or `all`.

    A result's flow has the args and `item`: `start`, `end`, the `by` keys and the aggregates. The
    aggregators are `count sum min max avg first last list top`.
    """

    window: WindowLength
    slide: WindowLength | None = option(None, help="From one window's start to the next one's.")
    time: Template | None = option(None, help="Each event's time. Default: when it arrives.")
    by: dict[Key, Template] | None = option(None, help="Keep separate windows for these values.")
    late: Milliseconds = option(0, help="How long past its end a window stays open.")
    aggregate: dict[Key, Template] | None = option(None, help="The values of a result.")
    results: Literal["closed", "running", "intervals"] = option(
        "closed", help="One for each window, for each event, or for each stretch with no change."
    )
    zone: Zone | None = option(None, help="Whose days to follow. Default: the spec's, or UTC's.")

    @property
    def is_in_days(self) -> bool:
        """Whether its windows begin and end at midnight."""
        lengths = filter(None, (self.window, self.slide))
        is_whole = all(unit == "ms" and amount % DAY == 0 for unit, amount in lengths)
        return is_whole and self.results != "intervals"


@node(
    opens=True,
    effect=True,
    fails={"late"},
    example="""
streams:
  orders: {id: int, total: float}
  payments: {order: int}
graphs:
  start:
    - {emit: orders, from: {id: 7, total: 9.5}}
    - {emit: payments, from: {order: 7}}
  paid:
    - pair: [orders, payments]
      on: {orders: "${orders.id}", payments: "${payments.order}"}
    - log: ${orders.total} was paid""",
)
@dataclass(frozen=True)
class Pair(Gatherer):
    """Open a graph that runs for every two events, one from each stream, with equal keys.

    Each event is at the key of its stream's name, in the templates here too.
    """

    pair: tuple[Key, ...]
    on: dict[Key, Template] = option(help="For each stream, the key of an event.")
    time: dict[Key, Template] | None = option(
        None, help="For each stream, the time of an event. Default: when it arrives."
    )
    within: Milliseconds | None = option(
        None, help="Pair only events at most this far apart. Default: keep them all."
    )
    late: Milliseconds | None = option(
        None, help="How far out of order an event may come. Default: as much as `within`."
    )
