"""Nodes that remember the flows before them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from scraper.api import INT, STOP, AtHome, Expr, Flow, Key, Scope, Step, Template, node, option
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import Span
from scraper.runtime.facts import Destination, LastingMark
from scraper.typing.places import Place
from scraper.values.canonical import canonical
from scraper.values.conversions import to_json
from scraper.values.stored import decoder, type_from_data, type_to_data
from scraper.values.types import fits, nullable
from scraper.values.units import parse_rate

LONGEST_PLAIN_KEY = 200


def _as_key(value: Any) -> str:
    text = canonical(value)
    return text if len(text) <= LONGEST_PLAIN_KEY else f"#{sha256(text.encode()).hexdigest()}"


def _per_flow(scope: Scope, term: Template) -> Expr:
    """A value that is meant to tell flows apart."""
    if isinstance(term, syntax.Constant):
        hint = f"write `${{{term.value}}}` to read a key" if isinstance(term.value, str) else None
        scope.warn("constant-key", "this is a constant, the same for every flow", term, hint)
    return scope.data(term)


@dataclass(frozen=True)
class _AcrossRuns:
    place: Place
    span: Span


@node(effect=True, example="- each: [a, b, a]\n- once: ${item}\n- log: ${item}")
@dataclass(frozen=True)
class Once:
    """Pass only the round's first flow with this key."""

    once: Template
    across_runs: bool = option(
        False, help="Remember keys for good. A flow that then fails goes on in the next run."
    )

    def check(self, scope: Scope) -> Step:
        key, this = _per_flow(scope, self.once), scope.node
        if not self.across_runs:
            return lambda flow: None if flow.marks(this).add(_as_key(key(flow.map))) else STOP
        scope.note(LastingMark)
        scope.note(_AcrossRuns(scope.place, scope.option_span("across_runs")))

        def step(flow: Flow) -> Any:
            if flow.run.state.lasting_mark(this, slot := _as_key(key(flow.map))) is not None:
                return STOP
            return flow.set_lasting_mark(this, slot, "")

        return step

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        for once in (fact for fact in facts if isinstance(fact, _AcrossRuns)):
            for fact in (fact for place in once.place.downstream() for fact in place.facts):
                if isinstance(fact, Destination) and fact.is_replaced:
                    message = (
                        f"each run replaces the file written at line {fact.span.line}, so it will "
                        "hold only the rows that were new in the last run"
                    )
                    hint = "give that `write` the option `append: true`"
                    yield Diagnostic("replaced-output", message, once.span, hint, (), "warning")


@node(
    effect=True,
    example="""
- each: [10, 10, 12]
- changed: ${item}
- log: ${previous ?? 0} became ${item}""",
)
@dataclass(frozen=True)
class Changed:
    """Pass when a value differs from the last one seen, in any run.

    If the flow then fails, it goes on in the next run or round.
    """

    changed: Template
    key: Template | None = option(None, help="Remember one value for each such key.")
    put: Key = option("previous", help="The key for the last value, which is null at first.")

    def check(self, scope: Scope) -> Step:
        value, this = _per_flow(scope, self.changed), scope.node
        key = self.key and _per_flow(scope, self.key)
        put = scope.bind(self.put, nullable(value.type))
        scope.note(LastingMark)
        # The type is stored too: the spec that reads the mark may be a later one.
        type_data = type_to_data(value.type)

        def step(flow: Flow) -> Any:
            slot, current = _as_key(key(flow.map)) if key else "", value(flow.map)
            previous = None
            if mark := flow.run.state.lasting_mark(this, slot):
                last_type, last = json.loads(mark)
                if canonical(last) == canonical(current):
                    return STOP
                if fits(last_type := type_from_data(last_type), value.type):
                    previous = decoder(last_type)(last)
            flow.set_lasting_mark(this, slot, to_json([type_data, current]))
            flow.map[put] = previous
            return None

        return step


@node(effect=True, example="- each: ${range(100)}\n- limit: 2\n- log: ${item}")
@dataclass(frozen=True)
class Limit:
    """Pass only the round's first N flows."""

    limit: Template

    def check(self, scope: Scope) -> Step:
        most, this = scope.expr(self.limit, INT), scope.node

        def step(flow: Flow) -> Any:
            marks = flow.marks(this)
            passed = int(marks.get("") or 0)
            if passed >= most(flow.map):
                return STOP
            return marks.set("", str(passed + 1))

        return step


@node(example="- each: ${range(3)}\n- throttle: 500/s\n- log: ${item}")
@dataclass(frozen=True)
class Throttle:
    """Let flows pass evenly and in order, at no more than a rate such as `5/s` or `100/15m`."""

    throttle: Template

    def check(self, scope: Scope) -> Step:
        gap, this = scope.parsed(self.throttle, parse_rate, "bad-rate"), scope.node
        scope.note(AtHome)
        return lambda flow: flow.run.shared(this, _RateLimiter).wait(flow, gap(flow.map))


class _RateLimiter:
    """Flows queue at a lock rather than book times, so a cancelled or late one wastes no turn."""

    def __init__(self) -> None:
        import trio

        self._lock, self._clock = trio.StrictFIFOLock(), trio.current_time
        self._next_turn = self._clock()

    async def wait(self, flow: Flow, gap: float) -> None:
        flow.leave_starting()
        async with self._lock:
            await flow.pause(self._next_turn - self._clock())
            # Timers wake late. Making up for a little of that keeps a high rate true.
            now = self._clock()
            self._next_turn = (self._next_turn if now - self._next_turn < 0.005 else now) + gap
