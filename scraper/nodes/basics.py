"""Nodes that set keys, end flows, and report."""

from dataclasses import dataclass
from typing import Any

from scraper.api import DURATION, STOP, STR, Failure, Flow, Key, Map, Scope, Step, Template, node
from scraper.lang import syntax
from scraper.runtime.facts import Shortcut
from scraper.values.conversions import to_json, to_text
from scraper.values.units import parse_duration


def _shown(value: Any) -> str:
    return to_json(value) if value is None or isinstance(value, list | dict) else to_text(value)


@node(example="- let: {price: 12, label: on sale}\n- log: ${label} at ${price}")
@dataclass(frozen=True)
class Let:
    """Set keys. All the values are worked out first, from the map as it was."""

    let: dict[Key, Template]

    def check(self, scope: Scope) -> Step:
        values = [
            (scope.bind(key, value.type, is_fixed=value.is_fixed), value)
            for key, value in scope.assignments(self.let).items()
        ]

        def assign(before: Map) -> bool:
            before.update([(key, value(before)) for key, value in values])
            return True

        scope.note(Shortcut(assign))
        return lambda flow: None if assign(flow.map) else STOP


@node(example="- each: [5, 25]\n- keep: ${item < 20}\n- log: ${item}")
@dataclass(frozen=True)
class Keep:
    """End the flow unless a condition holds."""

    keep: Template

    def check(self, scope: Scope) -> Step:
        holds = scope.condition(self.keep)
        scope.assume(holds)
        scope.note(Shortcut(holds))
        return lambda flow: None if holds(flow.map) else STOP


@node(ends=True, example="- stop: nothing to do")
@dataclass(frozen=True)
class Stop:
    """End the flow, without a failure. The reason is for those who read the spec."""

    stop: Template

    def check(self, scope: Scope) -> Step:
        scope.data(self.stop)
        return lambda flow: STOP


@node(ends=True, fails={"user"}, example="- try: [fail: no price]\n  catch: []")
@dataclass(frozen=True)
class Fail:
    """End the flow with a failure of the kind `user`."""

    fail: Template

    def check(self, scope: Scope) -> Step:
        message = scope.data(self.fail)
        cause = None if isinstance(self.fail, syntax.Constant) else self.fail.span.text

        def step(flow: Flow) -> None:
            raise Failure("user", _shown(message(flow.map)), cause=cause)

        return step


@node(example="- log: {answer: 42}")
@dataclass(frozen=True)
class Log:
    """Show a value on standard error. After a crash it may be shown again."""

    log: Template

    def check(self, scope: Scope) -> Step:
        value = scope.data(self.log)
        return lambda flow: flow.run.log(_shown(value(flow.map)))


@node(example="- sleep: 1ms")
@dataclass(frozen=True)
class Sleep:
    """Wait for a duration, such as `2s` or `${due - now()}`. Other flows go on meanwhile."""

    sleep: Template

    def check(self, scope: Scope) -> Step:
        is_literal = isinstance(self.sleep, syntax.Constant)
        if is_literal or (seconds := scope.expr(self.sleep, DURATION, STR)).type is STR:
            seconds = scope.parsed(self.sleep, parse_duration, "bad-duration")
        return lambda flow: flow.pause(max(seconds(flow.map), 0))
