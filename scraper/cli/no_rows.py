"""Where the flows of a run went, if it has written no row."""

from collections import Counter
from collections.abc import Iterator

from scraper.runtime.config import NodeFlows
from scraper.runtime.report import Summary
from scraper.tools.graph import caption
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Stream
from scraper.typing.outline import Node


def describe_flows(flows: list[NodeFlows], summary: Summary) -> str:
    failed: Counter[str] = Counter()
    for group in summary.failures:
        failed[group.place] += group.count
    by_node = {each.node: each for each in flows}
    graphs = dict.fromkeys(node.graph for node in by_node)
    ordered = [by_node[node] for graph in graphs for node in graph.nodes if node in by_node]
    at = max(len(str(each.node.span)) for each in flows)
    count = max(len(f"{each.arrived:,}") for each in flows)
    when = ", early in the run" if flows[0].is_partial else ""
    lines = [f"No row was written. The flows that came to each node{when}:"]
    for each in ordered:
        place = str(each.node.span)
        endings = ", ".join(_endings(each, failed[place], by_node))
        line = f"  {place:{at}}  {each.arrived:{count},}  {caption(each.node)}"
        lines.append(f"{line}  <- {endings}" if endings else line)
    return "\n".join([*lines, "`--trace` shows what each node reads and sets.", ""])


def _endings(flows: NodeFlows, failed: int, by_node: dict[Node, NodeFlows]) -> Iterator[str]:
    # A window or a pair ends every flow that it takes in, and none of those is lost.
    if flows.stopped and not isinstance(flows.node.config, Gatherer):
        yield f"{flows.stopped:,} ended here"
    if failed:
        yield f"{failed:,} failed"
    if not flows.arrived or flows.stopped or failed or flows.is_partial:
        return
    node = flows.node
    led_to = [body.entry for body in node.bodies]
    if isinstance(node.config, Stream):
        first = next(iter(led_to or node.siblings[node.index + 1 :]), None)
        if first in by_node and not by_node[first].arrived:
            yield "it had no element"
    elif node.name == "write":
        yield "it was given no row"
    elif any(body.receives_urls for body in node.bodies) and not any(
        by_node[entry].arrived for entry in led_to if entry in by_node
    ):
        yield "it sent no URL"
