"""The forms for the end of a run or a round: what it must meet, and what runs after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from scraper.lang.diagnostics import Diagnostic
from scraper.typing.bindings import Binding
from scraper.typing.event_forms import Emit, Gatherer
from scraper.typing.options import Template
from scraper.typing.places import Place
from scraper.typing.plans import Expr
from scraper.typing.registry import node, section
from scraper.typing.scope import Scope
from scraper.values.types import BOOL, FLOAT, INT, STR, ListOf, MapOf, Record

OUTCOME = Record(
    {
        "ok": BOOL,
        "finished": BOOL,
        "pages": INT,
        "rows": INT,
        "failed": INT,
        "outputs": MapOf(INT),
        "fields": MapOf(FLOAT),
        "held_back": ListOf(STR),
        "troubles": ListOf(STR),
        "summary": STR,
    }
)

When = Literal["ok", "any", "troubled"]


def outcome_at(place: Place) -> dict[str, Binding]:
    """The key that a flow has on arriving at a `finish`, beside the args."""
    is_finish = isinstance(place.node.config, Finish)
    return {"outcome": Binding(OUTCOME, place.node.span)} if is_finish else {}


class Opening(NamedTuple):
    """The fact of a `finish`, from which a review can tell what runs after the end."""

    place: Place


@node(
    opens=True,
    example="""
graphs:
  start:
    - each: [{name: tea, price: 3}]
    - write: drinks.csv
  report:
    - finish: any
    - log: ${outcome.summary}""",
)
@dataclass(frozen=True)
class Finish:
    """Open a graph that runs once for each run or round, when its outputs are whole and published.

    Its flow has the args and `outcome`. The graphs for `ok` go first, then those for `any`, then
    those for `troubled`, and a failure in one makes the run troubled for the later ones.
    """

    finish: When

    def check(self, scope: Scope) -> Callable[[Any], None]:
        scope.note(Opening(scope.place))
        return lambda flow: None

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        for first in (fact.place for fact in facts if isinstance(fact, Opening)):
            for place in first.downstream():
                if place.is_schedule or isinstance(place.node.config, Emit | Gatherer):
                    message = f"`{place.node.name}` cannot run once the run or round has ended"
                    note = f"it is reached from the `finish` at {first.node.span}"
                    yield Diagnostic("misplaced", message, place.node.span, None, (note,))


class Requirement(NamedTuple):
    test: Expr
    reads: list[str]  # the fields of `outcome`, whose values a message shows


@section
@dataclass(frozen=True)
class Require:
    """Conditions on `outcome` and the args, for each run or round.

    If one is not met, the run is troubled and the files of the last good run stay.
    """

    require: list[Template]

    def check(self, scope: Scope) -> None:
        before = scope.place.before.bind({"outcome": scope.binding("outcome", OUTCOME)})
        for term in self.require:
            place = replace(scope.place, before=before, reads=set(), paths=set(), slow={})
            test = Scope(place).condition(term)
            if place.slow:
                scope.error("bad-value", "`require` cannot call a function in a thread", term)
            fields = {path[1] for path in place.paths if path[0] == "outcome" and path[1:]}
            scope.note(Requirement(test, sorted(fields)))
