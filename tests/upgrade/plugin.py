"""A plugin written against the manual of commit 2b07c79. It has to keep working as it is."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypedDict

import trio
import trio.lowlevel

from scraper.api import (
    INT,
    STOP,
    STR,
    AtHome,
    BadElement,
    Duration,
    Failure,
    Flow,
    Key,
    Regex,
    Scope,
    Service,
    Shape,
    Size,
    Source,
    Step,
    Stream,
    Template,
    Wait,
    function,
    node,
    option,
)


class Measures(TypedDict):
    width: int
    height: int


@function(fails={"convert"}, thread=True)
def size(text: str) -> Measures:
    """The two numbers in a text such as `30x40`."""
    width, height = map(int, text.split("x"))
    return {"width": width, "height": height}


@node(example="- words: to be or not\n- log: ${count}")
@dataclass(frozen=True)
class Words:
    """Count a text's words, and end the flow if there are too few."""

    words: Template
    least: int = option(1, help="The fewest words to pass.")
    put: Key = option("count", help="The key for their number.")
    as_: Shape | None = option(None, help="Unused.")
    within: Duration | None = option(None, help="Unused.")
    most: Size | None = option(None, help="Unused.")
    match: Regex | None = option(None, help="Unused.")

    def check(self, scope: Scope) -> Step:
        text, put = scope.expr(self.words, STR), scope.bind(self.put, INT)
        scope.note(AtHome)
        if self.least < 1:
            scope.error("bad-value", "too few", self.words)

        async def step(flow: Flow):
            await trio.lowlevel.checkpoint()
            flow.map[put] = len(text(flow.map).split())
            return STOP if flow.map[put] < self.least else None

        return step


@node(effect=True, fails={"convert"})
@dataclass(frozen=True)
class Countdown(Stream):
    """Start a flow for each number from this one down to 1, and then fail on 0."""

    countdown: Template

    def source(self, scope: Scope) -> Source:
        start = scope.expr(self.countdown, INT)

        def elements(flow, opened, cursor):
            yield Wait(trio.lowlevel.checkpoint)
            for number in range(opened - cursor.taken, 0, -1):
                cursor.position = number
                yield number
            yield BadElement(Failure("convert", "0 is too few", cause="zero"), 0)

        return Source(INT, lambda flow: start(flow.map), elements)


class Counter(Service):
    is_portable = False

    @asynccontextmanager
    async def running(self, stored):
        self.last = int(stored or 0)
        yield

    def changes(self):
        return b"%d" % self.last


@node(effect=True)
@dataclass(frozen=True)
class Ticket:
    """Set a key to the run's next number."""

    ticket: Key

    def check(self, scope: Scope) -> Step:
        scope.note(Counter)
        put = scope.bind(self.ticket, INT)

        def step(flow):
            counter = Counter.of(flow.run)
            counter.last += 1
            flow.map[put] = counter.last

        return step
