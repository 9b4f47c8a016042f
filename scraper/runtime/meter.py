"""Looking into a run while it goes. A run whose observer does not ask pays nothing for this."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from scraper.outputs.outputs import Outputs
from scraper.runtime.config import NodeFlows
from scraper.runtime.context import STOP
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow, Op
from scraper.runtime.core.linker import Action
from scraper.runtime.core.watching import when_done
from scraper.runtime.counts import CountKey, Counts
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.facts import Shortcut
from scraper.runtime.resume import RunRecord
from scraper.runtime.services.web import Web
from scraper.typing.event_forms import Listen
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.plans import NodeStep

if TYPE_CHECKING:
    from scraper.web.client import Client

# Counting makes the cheapest steps half again as slow, so a run with no row yet gives it up here.
MOST_COUNTED_STEPS = 100_000
_GIVEN_UP = "counting_given_up"


class NodeCounter:
    """Counts the flows that arrive and stop at each node, in counts that outlast a resume."""

    def __init__(self, places: list[Place], counts: Counts) -> None:
        self._counts = counts
        self._nodes: dict[CountKey, Node] = {}
        self._keys: dict[Place, list[CountKey]] = {}
        for place in (place for place in places if place.stage in ("node", "other")):
            node, graph = place.node, place.node.graph
            # Not by line, which any comment would change.
            key = CountKey("node", "arrived", f"{graph.name}:{graph.nodes.index(node)}:{node.name}")
            self._nodes[key] = node
            # An event's flow begins at the node after its `listen`.
            counted_at = (isinstance(node.config, Listen) and place.next) or place
            self._keys.setdefault(counted_at, []).append(key)
        current = {*self._nodes, *map(_stopped, self._nodes)}
        for stale in [key for key in counts if key[0] == "node" and key not in current]:
            del counts[stale]
        self._costless = self._total()  # arrivals that were counted by the chunk, or earlier

    def _total(self) -> int:
        return sum(self._counts[key] for key in self._nodes)

    def gives_up(self) -> bool:
        """Whether counting has cost enough. If so, the counts are partial from now on."""
        if self._total() - self._costless > MOST_COUNTED_STEPS:
            self._counts[_GIVEN_UP] = 1
        return _GIVEN_UP in self._counts

    def wrap(self, op: Op, action: Action) -> Action:
        keys, counts, step = self._keys.get(op.place), self._counts, action.step
        if not keys:
            return action

        stopped, may_wait = _stopped(keys[-1]), isinstance(op.place.plan, NodeStep)

        def note(signal: Any) -> None:
            if signal is STOP:
                counts[stopped] += 1

        def counted(flow: Flow) -> Any:
            for key in keys:
                counts[key] += 1
            signal = step(flow)
            if signal is STOP:
                counts[stopped] += 1
            elif signal is not None and may_wait:
                return when_done(signal, note)
            return signal

        return Action(
            counted, action.is_plain, action.shortcut and self._told(action.shortcut, keys)
        )

    def _told(self, shortcut: Shortcut, keys: list[CountKey]) -> Shortcut:
        """Elements that take a shortcut are counted by the chunk, which costs next to nothing."""
        counts, stopped_key = self._counts, _stopped(keys[-1])
        if shortcut.leads_to:
            keys = keys + self._keys.get(shortcut.leads_to, [])

        def count(arrived: int, stopped: int) -> None:
            counts.update({**dict.fromkeys(keys, arrived), stopped_key: stopped})
            self._costless += arrived * len(keys)

        return shortcut._replace(on_arrival=count)

    def flows(self) -> list[NodeFlows]:
        return [
            NodeFlows(
                node, self._counts[key], self._counts[_stopped(key)], _GIVEN_UP in self._counts
            )
            for key, node in self._nodes.items()
            if not (node.kind and node.kind.section)
        ]

    def arrived(self) -> dict[str, int]:
        return {str(node.span): self._counts[key] for key, node in self._nodes.items()}


def _stopped(arrived: CountKey) -> CountKey:
    return arrived._replace(outcome="stopped")


class Meter:
    """The `Gauges` of a run."""

    def __init__(
        self, engine: Engine, frontier: Frontier, record: RunRecord, outputs: Outputs
    ) -> None:
        self.counter = NodeCounter(engine.program.places, engine.counts)
        self._run, self._ready, self._frontier = engine, engine.ready, frontier
        self._record, self._outputs = record, outputs

    def arrived(self) -> dict[str, int]:
        return self.counter.arrived()

    def present(self) -> dict[str, int]:
        nodes = Counter(flow.op.place.node for flow in self._ready.live)
        return {str(node.span): count for node, count in nodes.items()}

    @property
    def is_idle(self) -> bool:
        return not self._frontier.waiting and all(
            flow.op.place.stage == "wait" and not flow.is_scheduled for flow in self._ready.live
        )

    @property
    def is_finished(self) -> bool:
        return self._record.is_finished

    @property
    def token(self) -> str:
        return self._record.token

    def replaceable(self) -> list[str]:
        return self._outputs.replaceable()

    @property
    def client(self) -> Client | None:
        return Web.of(self._run).client if Web in self._run.services else None
