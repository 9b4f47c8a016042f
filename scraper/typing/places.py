"""Places: a node together with the calls that led to it, and what the checker found there.

Since a place holds its whole call path, a flow needs no stack to know where a call returns to.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from scraper.lang.diagnostics import Diagnostic
from scraper.typing.bindings import Bindings
from scraper.typing.outline import Body, Node
from scraper.typing.plans import BranchResult, Evaluation, Expr, Intake, Map, NodeStep, Source
from scraper.values.failures import Kind
from scraper.values.pruning import Fields, Path, pruned

_T = TypeVar("_T")

Role = Literal["call", "try", "branch", "element", "rest"]
# A fork or a stream has three places: where a flow arrives, where it waits for its children, and
# where it joins their results. `exit` is the end of a frame's body, or of the flow. The results
# of a window or a pair are read at its `wait` and begin at its `join`, and `other` is where a
# pair's second stream arrives.
Stage = Literal["node", "other", "wait", "join", "exit"]


@dataclass(frozen=True, eq=False)
class Frame:
    """One step of a call path: `opener` has entered `body`.

    `rest` is not a call. It marks a stream's element that ends with the stream's inline list.
    """

    role: Role
    opener: Node
    body: Body
    parent: Frame | None

    def outwards(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent


@dataclass(eq=False)
class Place:
    """One stage of a node, reached through one path of calls. The engine runs an op for each."""

    frame: Frame | None
    node: Node
    stage: Stage
    args: Bindings
    next: Place | None = None
    bodies: dict[Body, Place] = field(default_factory=dict)
    detached: Place | None = None  # of a stream without `do`: where a new flow reads its source
    elements: Place | None = None  # of a stream's `wait`: where each element's flow begins
    exits: dict[Body, Place] = field(default_factory=dict)  # of a join: where its children end
    feeds: list[Place] = field(default_factory=list)  # of an `emit`: where its events arrive
    is_in_finish: bool = False  # Only the flows of `finish` graphs get here.

    # What the checker finds.
    before: Bindings = field(default_factory=lambda: Bindings({}))
    ways: list[Way] = field(default_factory=list)
    reads: set[str] = field(default_factory=set)
    # What its templates read of those keys. A key that begins none of these paths is read whole.
    paths: set[Path] = field(default_factory=set)
    live: frozenset[str] = frozenset()  # the keys that may still be read, here or later
    live_paths: frozenset[Path] = frozenset()  # the same, down to the fields
    # The keys that are worth pruning, since only some of their fields are live.
    partly_live: Fields = field(default_factory=dict)
    fails: set[Kind] = field(default_factory=set)
    found: list[Diagnostic] = field(default_factory=list)
    facts: list[object] = field(default_factory=list)  # whatever the node gave to `scope.note`
    # Templates to evaluate in a thread before the step, by the key where it then finds them.
    slow: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    is_pure: bool = True  # its templates may be evaluated twice
    plan: Plan | None = None

    def plan_as(self, kind: type[_T]) -> _T:
        assert isinstance(self.plan, kind)
        return self.plan

    @property
    def is_schedule(self) -> bool:
        """Whether it begins rounds, as `every` does."""
        return isinstance(self.plan, Source) and bool(self.plan.rounds)

    def facts_of(self, kind: type[_T]) -> list[_T]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def prune(self, values: Map) -> Map:
        """A map without the large fields that no flow from here will read."""
        if not self.partly_live:
            return values
        return {key: pruned(value, self.partly_live.get(key)) for key, value in values.items()}

    def successors(self) -> list[Place]:
        found = [*self.bodies.values(), self.detached, self.elements, self.next]
        return [place for place in found if place]

    def downstream(self) -> list[Place]:
        return in_flow_order([self], Place.successors)

    def frames(self) -> list[Frame]:
        return list(self.frame.outwards()) if self.frame else []


@dataclass(frozen=True)
class Way:
    """An edge of the control-flow graph, with the keys that are set on it."""

    to: Place
    bindings: Bindings
    sets: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Route:
    """A way for a step to start flows: `flow.dispatch(route)` or `flow.visit(route, urls)`."""

    body: Body
    place: Place
    extras: dict[str, Expr]


@dataclass(frozen=True)
class Choice:
    """The plan of an `if` or a `switch`."""

    value: Expr
    cases: dict[object, Place]
    otherwise: Place | None


Plan = NodeStep | Choice | Route | Source | Intake | Evaluation | BranchResult


def in_flow_order(entries: list[Place], successors: Callable[[Place], list[Place]]) -> list[Place]:
    """Reverse postorder: except in loops, each place comes after all that lead to it."""
    order: list[Place] = []
    visited: set[Place] = set()
    for entry in entries:
        if entry in visited:
            continue
        visited.add(entry)
        stack = [(entry, successors(entry))]
        while stack:
            place, ahead = stack[-1]
            if not ahead:
                order.append(place)
                stack.pop()
            elif (following := ahead.pop()) not in visited:
                visited.add(following)
                stack.append((following, successors(following)))
    return order[::-1]
