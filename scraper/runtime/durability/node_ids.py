"""Finding a node again in a spec that may have been edited: by name or by text, never by index."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from scraper.lang.tree import Mapping, Sequence, Tree
from scraper.typing.outline import Body, Graph, Node, Unit


class NodeId(NamedTuple):
    """Several ways to know a node, of which an edit is likely to leave some."""

    graph: str
    kind: str
    label: str | None
    text: str  # a digest of the node without its inline bodies
    position: str  # "" for the start of its graph, else a digest of what it comes after
    line: int  # for messages only
    follower: str  # the label or a digest of the next node in its list


class NodeIds:
    def __init__(self, unit: Unit) -> None:
        self._graphs = {g.name: g for each in unit.with_imports() for g in each.graphs.values()}
        self._node_ids: dict[Node, NodeId] = {}

    def of(self, node: Node) -> NodeId:
        if node not in self._node_ids:
            self._identify_all(node.graph)
        return self._node_ids[node]

    def same_node(self, node_id: NodeId) -> Node | None:
        """The node itself or, if it was edited, the only one of its kind with an old neighbour."""
        itself, in_its_place = self._candidates(node_id)
        if itself or node_id.graph not in self._graphs:
            return itself
        # What is inserted in front of a node takes its place, and leaves it its follower.
        nodes = self._graphs[node_id.graph].nodes
        alike = [
            node
            for node in (in_its_place.siblings[in_its_place.index :] if in_its_place else nodes)
            if node.name == node_id.kind
            and (node is in_its_place or "" != node_id.follower == self.of(node).follower)
        ]
        return alike[0] if len(alike) == 1 else None

    def of_kind(self, kind: str) -> list[Node]:
        return [
            node for graph in self._graphs.values() for node in graph.nodes if node.name == kind
        ]

    def same_spot(self, node_id: NodeId) -> Node | None:
        """Where a flow goes on that was about to run the node."""
        itself, in_its_place = self._candidates(node_id)
        if not itself or not in_its_place or not node_id.position:
            return in_its_place or itself
        if node_id.label:
            return itself
        # New nodes in front of it are run. If it has moved, either choice could repeat or skip one.
        is_ahead = itself.siblings is in_its_place.siblings and itself.index >= in_its_place.index
        return in_its_place if is_ahead else None

    def _candidates(self, node_id: NodeId) -> tuple[Node | None, Node | None]:
        graph = self._graphs.get(node_id.graph)
        if graph is None:
            return None, None
        itself = graph.labels.get(node_id.label or "")
        in_its_place = None
        for node in graph.nodes:
            found = self.of(node)
            if found.text == node_id.text:
                itself = itself or node
            if found.position == node_id.position:
                in_its_place = node
        return itself, in_its_place

    def _identify_all(self, graph: Graph) -> None:
        texts = {node: _digest(_shallow(node.tree, node)) for node in graph.nodes}
        counts = Counter(texts.values())
        # Nodes are listed after their owners and after the nodes before them in their list.
        for node, text in texts.items():
            position = self._position(node)
            if counts[text] > 1:
                text = _digest([text, position])
            following = node.siblings[node.index + 1 : node.index + 2]
            follower = "".join(each.label or texts[each] for each in following)
            self._node_ids[node] = NodeId(
                graph.name, node.name, node.label, text, position, node.span.line, follower
            )

    def _position(self, node: Node) -> str:
        if node.index:
            neighbour, relation = self._node_ids[node.siblings[node.index - 1]], "after"
        elif node.within:
            neighbour, relation = self._node_ids[node.within.owner], body_name(node.within)
        else:
            return ""
        return _digest([neighbour.label or neighbour.text, relation])


def body_name(body: Body) -> str:
    """The option that holds a body, such as `then` or `cases/red`."""

    def paths(tree: Tree) -> Iterator[list[str]]:
        if tree is body.tree:
            yield []
        elif isinstance(tree, Mapping | Sequence):
            parts = tree.values.items() if isinstance(tree, Mapping) else enumerate(tree.items)
            yield from ([str(name), *rest] for name, part in parts for rest in paths(part))

    return "/".join(next(paths(body.owner.tree)))


def _shallow(tree: Tree, node: Node) -> Any:
    if any(tree is body.tree and body.is_inline for body in node.bodies):
        return []
    if isinstance(tree, Mapping):
        parts = tree.values.items()
        return {k: _shallow(v, node) for k, v in parts if k != "label" or tree is not node.tree}
    if isinstance(tree, Sequence):
        return [_shallow(item, node) for item in tree.items]
    return tree.value


def _digest(data: Any) -> str:
    return sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


class NodeNumbers:
    """The numbers under which nodes and targets keep their state, from one spec to the next."""

    def __init__(self, node_ids: NodeIds, stored: dict[int, bytes]) -> None:
        self._node_ids = node_ids
        self._last = max(stored, default=0)
        self._numbers: dict[tuple[str, Node], int] = {}
        self._unstored: list[tuple[int, bytes]] = []
        known = [
            (number, json.loads(data)) for number, data in sorted(stored.items(), reverse=True)
        ]
        self._stored_nodes = {
            n: NodeId(*written) for n, (role, *written) in known if role == "node"
        }
        # An unchanged node keeps its own state, even where it now stands in another's place.
        for must_be_unchanged in (True, False):
            for number, (role, *written) in known:
                node_id = NodeId(*written)
                node = (node_ids.same_spot if role == "target" else node_ids.same_node)(node_id)
                if not node or (role, node) in self._numbers or number in self._numbers.values():
                    continue
                if not must_be_unchanged or node_ids.of(node).text == node_id.text:
                    self._assign(role, node, number)

    @property
    def lost(self) -> dict[int, NodeId]:
        """Where the nodes were that the spec does not have any more."""
        return {n: at for n, at in self._stored_nodes.items() if n not in self._numbers.values()}

    def newcomer(self, kind: str) -> Node | None:
        """A node that was not in the spec when the last of its kind was given a number."""
        nodes = self._node_ids.of_kind(kind)
        return next((node for node in nodes if ("node", node) not in self._numbers), None)

    def of_target(self, node: Node) -> int:
        return self._numbers.get(("target", node)) or self._new("target", node)

    def of_node(self, node: Node) -> int:
        if ("node", node) not in self._numbers:
            # All of its kind, so that one which no flow has reached is not taken for a new one.
            for each in (node, *self._node_ids.of_kind(node.name)):
                if ("node", each) not in self._numbers:
                    self._new("node", each)
        return self._numbers["node", node]

    def take_unstored(self) -> list[tuple[int, bytes]]:
        taken, self._unstored = self._unstored, []
        return taken

    def _new(self, role: str, node: Node) -> int:
        self._last += 1
        self._assign(role, node, self._last)
        return self._last

    def _assign(self, role: str, node: Node, number: int) -> None:
        self._numbers[role, node] = number
        self._unstored.append((number, json.dumps([role, *self._node_ids.of(node)]).encode()))
