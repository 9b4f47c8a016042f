"""Looking into a run while it goes. A run whose observer has no meter pays nothing for this."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from scraper.runtime.core.flow import Flow, OpStep
from scraper.runtime.services.web import Web
from scraper.typing.event_forms import Listen

if TYPE_CHECKING:
    from scraper.runtime.run import Run
    from scraper.web.client import Client

_COUNTED = "node:"


class Meter:
    """Nodes are named by their place, as in failures."""

    def attach(self, run: Run) -> None:
        """Count the flows that arrive at each node, among the counts that outlast a resume."""
        self._run = run
        self._places: dict[str, str] = {}
        for place, op in run.ops.items():
            if place.stage in ("node", "other"):
                node, graph = place.node, place.node.graph
                # An event's flow begins at the node after its `listen`.
                if isinstance(node.config, Listen) and place.next:
                    op = op.next
                # Not by line, which any comment would change.
                key = f"{_COUNTED}{graph.name}:{graph.nodes.index(node)}:{node.name}"
                self._places[key] = str(node.span)
                op.step, op.shortcut = _counting(op.step, run.counts, key), None
        for key in [key for key in run.counts if key.startswith(_COUNTED)]:
            if key not in self._places:
                del run.counts[key]

    def arrived(self) -> dict[str, int]:
        return {place: self._run.counts[key] for key, place in self._places.items()}

    def present(self) -> dict[str, int]:
        """The flows under way, by the node that they wait at."""
        nodes = Counter(flow.op.place.node for flow in self._run.scheduler.live)
        return {str(node.span): count for node, count in nodes.items()}

    @property
    def is_idle(self) -> bool:
        """Whether nothing is left but sources that wait for a tick or an event."""
        run = self._run
        return not run.frontier.waiting and all(
            flow.op.place.stage == "wait" and not flow.is_scheduled for flow in run.scheduler.live
        )

    @property
    def is_finished(self) -> bool:
        return self._run.record.is_finished

    @property
    def client(self) -> Client | None:
        return Web.of(self._run).client if Web in self._run.services else None


def _counting(step: OpStep, counts: Counter[str], key: str) -> OpStep:
    def counted(flow: Flow) -> Any:
        counts[key] += 1
        return step(flow)

    return counted
