"""Judging a scenario: is there an order of the reference's steps that does what the engine did?"""

import json
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from tests.semantics import internals, reference_windows
from tests.semantics.harness import Harness, Unsound
from tests.semantics.reference import (
    END,
    Ended,
    Flow,
    World,
    after,
    is_carried,
    restarted,
    sent_key,
    steps,
)
from tests.semantics.reference_expressions import DEFINED, TYPES_OF, Frozen, Undecided, freeze
from tests.semantics.rewriting import rewritten

# How many steps the search may try.
MAX_STEPS = 2_000


class Configuration(NamedTuple):
    flows: tuple
    # The marks and the windows' events. A key begins with how long it is kept.
    memory: frozenset = frozenset()
    hour: int = 0
    written: int = 0
    failed: tuple = ()  # the kinds of this hour's failures
    carried: tuple = ()  # the failed flows that go on in the next hour
    has_finished: bool = False  # whether this hour's `finish` graphs have begun


def verdict(scenario, tally=None):
    """`rejected`, `agreed`, or `undecided` where only the rows could not be judged."""
    spec, types_of = internals.check(scenario.text)
    if spec.errors:
        return "rejected"
    to_run = rewritten(scenario.text) if scenario.is_rewritten else spec
    if to_run.errors:
        raise Unsound(f"once rewritten, it is refused: {to_run.errors[0].message}")
    harness = Harness(to_run, scenario)
    harness.play()
    if tally is not None:
        tally.update(killed=bool(harness.kills), rows=sum(map(len, harness.rows)))
    TYPES_OF.set(types_of)
    try:
        if Search(spec, scenario, harness).finds_an_order():
            return "agreed"
    except Undecided:
        return "undecided"
    failures = [dict(each) for each in harness.failures]
    raise Unsound(f"no order of steps gives the rows {harness.rows} and the failures {failures}")


class Search:
    def __init__(self, spec, scenario, harness):
        entries, reachable, args = internals.outline(spec)
        DEFINED.set((spec.program.unit.functions, args))
        self.world = World(Frozen(args), entries, {}, 0, internals.targets_behind_marks(spec))
        self.gatherers = [node for node in reachable if node.name in ("window", "pair")]
        self.finishes = internals.finishes(spec)
        self.steps_tried = 0
        self.repeat, self.failures = scenario.repeat, harness.failures
        self.rows = [[freeze(json.loads(row)) for row in rows] for rows in harness.rows]
        starts = [node for node in entries if node.name not in ("listen", "pair")]
        self.first_flows = tuple(Flow(node, self.world.args) for node in starts)

    def finds_an_order(self):
        seen, stack = set(), [Configuration(self.first_flows)]
        while stack:
            configuration = stack.pop()
            if configuration.hour == len(self.rows):
                return True
            following = self.successors(configuration)
            if len(following) > 1:
                if (identity := unordered(configuration)) in seen:
                    continue
                seen.add(identity)
            if self.steps_tried > MAX_STEPS:
                raise Undecided("there are too many orders to try")
            stack += reversed(following)
        return False

    def successors(self, now):
        """The likeliest come first."""
        world = self.world._replace(memory=dict(now.memory), hour=now.hour)
        writing, others = [], []
        for index, flow in enumerate(now.flows):
            for outcome, effect in steps(flow, world):
                self.steps_tried += 1
                new = (outcome,)
                if isinstance(outcome, Ended):
                    new = ()
                    if outcome.is_failure:
                        effect = effect._replace(failures=(*effect.failures, outcome))
                flows = (*now.flows[:index], *effect.spawns, *new, *now.flows[index + 1 :])
                following = self.after(now, flows, effect, world)
                # A step that no other can affect may as well be taken first.
                if not effect.is_contested:
                    return [following] if following else []
                if following:
                    (others if effect.row is None else writing).append(following)
        closings = [reference_windows.close(node, world) for node in self.gatherers]
        for effect in filter(None, map(world.results_of, self.gatherers, closings)):
            others.append(self.after(now, (*effect.spawns, *now.flows), effect, world))
        return [*self.next_hour(now, world), *self.finish(now, world), *writing, *others]

    def after(self, now, flows, effect, world):
        """The next configuration, unless it disagrees with what the engine did."""
        _, memory, hour, written, failed, carried, has_finished = now
        if effect.row is not None:
            if [effect.row] != self.rows[hour][written : written + 1]:
                return None
            written += 1
        for failure in effect.failures:
            failed = tuple(sorted((*failed, failure.how)))
            if failed.count(failure.how) > self.failures[hour][failure.how]:
                return None
            if self.repeat == "retry" or is_carried(failure.again):
                carried += (failure.again,)
        if effect.marks:
            memory = frozenset((world.memory | effect.marks).items())
        return Configuration(flows, memory, hour, written, failed, carried, has_finished)

    def finish(self, now, world):
        """FINISH. A window that spans rounds may give a result after a round has ended."""
        if now.flows or now.has_finished or not self.finishes:
            return []
        gatherers = () if self.repeat == "round" else self.gatherers
        if any(reference_windows.is_due(node, world, False) for node in gatherers):
            return []
        keys = Frozen({**world.args, "outcome": Frozen(failed=len(now.failed))})
        flows = tuple(after(Flow(END, keys), node) for node in self.finishes)
        return [now._replace(flows=flows, has_finished=True)]

    def next_hour(self, now, world):
        """AGAIN: a new run, a new round or a retry, once this one has done all that it has to."""
        is_endless = self.repeat == "round"
        if (
            now.flows
            or (self.finishes and not now.has_finished)
            or now.written < len(self.rows[now.hour])
            or Counter(now.failed) != self.failures[now.hour]
            or any(reference_windows.is_due(node, world, is_endless) for node in self.gatherers)
        ):
            return []
        flows = tuple(replace(restarted(flow), carries=flow.carries + 1) for flow in now.carried)
        if self.repeat == "retry":
            return [Configuration(flows, now.memory, now.hour + 1)]
        kept = ("lasting", "run") if is_endless else ("lasting",)
        memory = frozenset(mark for mark in now.memory if mark[0][0] in kept)
        # The new round does not send a URL that a carried flow is about to fetch.
        memory |= {(sent_key(flow, *flow.sent), True) for flow in flows if flow.sent}
        return [Configuration((*flows, *self.first_flows), memory, now.hour + 1)]


def unordered(configuration):
    flows, carried = (
        frozenset(Counter(each).items()) for each in (configuration.flows, configuration.carried)
    )
    return configuration._replace(flows=flows, carried=carried)
