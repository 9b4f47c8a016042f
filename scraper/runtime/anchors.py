"""Finding a node again in a spec that may have been edited: by name or by text, never by index."""

from __future__ import annotations

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from scraper.lang.tree import Mapping, Sequence, Tree
from scraper.typing.outline import Body, Graph, Node, Unit


class Anchor(NamedTuple):
    graph: str
    kind: str
    label: str | None
    text: str  # a digest of the node without its inline bodies
    position: str  # "" for the start of its graph, else a digest of what it comes after
    line: int  # for messages only


class Anchors:
    def __init__(self, unit: Unit) -> None:
        self._graphs = {g.name: g for each in unit.with_imports() for g in each.graphs.values()}
        self._anchors: dict[Node, Anchor] = {}

    def of(self, node: Node) -> Anchor:
        if node not in self._anchors:
            self._anchor_all(node.graph)
        return self._anchors[node]

    def same_node(self, anchor: Anchor) -> Node | None:
        """The node itself or, if it was edited, the one of its kind that stands where it stood."""
        itself, in_its_place = self._candidates(anchor)
        return itself or (
            in_its_place if in_its_place and in_its_place.name == anchor.kind else None
        )

    def same_spot(self, anchor: Anchor) -> Node | None:
        """Where a flow goes on that was about to run the node."""
        itself, in_its_place = self._candidates(anchor)
        if not itself or not in_its_place or not anchor.position:
            return in_its_place or itself
        if anchor.label:
            return itself
        # New nodes in front of it are run. If it has moved, either choice could repeat or skip one.
        is_ahead = itself.siblings is in_its_place.siblings and itself.index >= in_its_place.index
        return in_its_place if is_ahead else None

    def _candidates(self, anchor: Anchor) -> tuple[Node | None, Node | None]:
        graph = self._graphs.get(anchor.graph)
        if graph is None:
            return None, None
        itself = graph.labels.get(anchor.label or "")
        in_its_place = None
        for node in graph.nodes:
            found = self.of(node)
            if found.text == anchor.text:
                itself = itself or node
            if found.position == anchor.position:
                in_its_place = node
        return itself, in_its_place

    def _anchor_all(self, graph: Graph) -> None:
        texts = {node: _digest(_shallow(node.tree, node)) for node in graph.nodes}
        counts: dict[str, int] = {}
        for text in texts.values():
            counts[text] = counts.get(text, 0) + 1
        # Nodes are listed after their owners and their elder siblings.
        for node, text in texts.items():
            position = self._position(node)
            if counts[text] > 1:
                text = _digest([text, position])
            self._anchors[node] = Anchor(
                graph.name, node.name, node.label, text, position, node.span.line
            )

    def _position(self, node: Node) -> str:
        if node.index:
            neighbour, relation = self._anchors[node.siblings[node.index - 1]], "after"
        elif node.within:
            neighbour, relation = self._anchors[node.within.owner], body_name(node.within)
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


class Names:
    """The numbers under which nodes and targets keep their marks, from one spec to the next."""

    def __init__(self, anchors: Anchors, stored: dict[int, bytes]) -> None:
        self._anchors = anchors
        self._last = max(stored, default=0)
        self._numbers: dict[tuple[str, Node], int] = {}
        self._unstored: list[tuple[int, bytes]] = []
        known = [
            (number, json.loads(data)) for number, data in sorted(stored.items(), reverse=True)
        ]
        self.stored_nodes = {n: Anchor(*written) for n, (role, *written) in known if role == "node"}
        # An unchanged node keeps its own marks, even where it now stands in another's place.
        for must_be_unchanged in (True, False):
            for number, (role, *written) in known:
                anchor = Anchor(*written)
                node = (anchors.same_spot if role == "target" else anchors.same_node)(anchor)
                if not node or (role, node) in self._numbers or number in self._numbers.values():
                    continue
                if not must_be_unchanged or anchors.of(node).text == anchor.text:
                    self._assign(role, node, number)

    def of_target(self, node: Node) -> int:
        return self._numbers.get(("target", node)) or self._new("target", node)

    def of_node(self, node: Node) -> int:
        return self._numbers.get(("node", node)) or self._new("node", node)

    def take_unstored(self) -> list[tuple[int, bytes]]:
        taken, self._unstored = self._unstored, []
        return taken

    def _new(self, role: str, node: Node) -> int:
        self._last += 1
        self._assign(role, node, self._last)
        return self._last

    def _assign(self, role: str, node: Node, number: int) -> None:
        self._numbers[role, node] = number
        self._unstored.append((number, json.dumps([role, *self._anchors.of(node)]).encode()))
