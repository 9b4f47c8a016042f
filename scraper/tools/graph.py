"""A program as a diagram: a box for each node, and an arrow for each way that a flow can take."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from scraper.lang.diagnostics import shorten
from scraper.lang.tree import Mapping, Scalar
from scraper.outputs.address import SCHEMES, DatabaseUrl
from scraper.typing.checker import Program
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Call, Fork, Goto, If, Switch, Try
from scraper.typing.outline import Body, Node
from scraper.typing.places import Place

Role = Literal["step", "choice", "dispatch", "fork", "stream", "join"]
Way = Literal["next", "goto", "call", "return", "dispatch", "element", "event", "fork", "join"]


@dataclass(frozen=True)
class Box:
    id: str
    graph: str
    kind: str
    role: Role
    text: str
    label: str | None
    place: str  # as in failures. A join has that of its `fork` or stream.
    is_entry: bool


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    kind: Way
    label: str | None


@dataclass(frozen=True)
class Diagram:
    name: str
    nodes: list[Box]
    edges: list[Arrow]

    def by_graph(self) -> dict[str, list[Box]]:
        graphs = defaultdict(list)
        for box in self.nodes:
            graphs[box.graph].append(box)
        return graphs


def diagram_of(program: Program) -> Diagram:
    """The nodes that flows can reach, in the order written. A graph is drawn once for all calls."""
    drawn = [place for place in program.places if _is_drawn(place)]
    sources = (source for unit in program.unit.with_imports() for source in reversed(unit.sources))
    files = {source: index for index, source in enumerate(sources)}
    drawn.sort(key=lambda p: (files[p.node.span.source], p.node.span.start, p.stage == "join"))
    entries = {place.node for place in program.entries + program.finishes}
    boxes: dict[tuple[Node, str], Box] = {}
    for place in drawn:
        if (place.node, place.stage) not in boxes:
            boxes[place.node, place.stage] = _box(f"n{len(boxes)}", place, place.node in entries)
    arrows = (
        Arrow(boxes[place.node, place.stage].id, boxes[target].id, kind, label)
        for place in drawn
        for to, kind, label in _ways(place)
        if (target := (to.node, "join" if to.stage == "join" else "node")) in boxes
    )
    return Diagram(program.name, list(boxes.values()), list(dict.fromkeys(arrows)))


def _is_drawn(place: Place) -> bool:
    kind = place.node.kind
    if place.stage == "join":
        return not isinstance(place.node.config, Gatherer)
    # A section is worth a box only where it starts a flow, as `http` does for `login`.
    return place.stage == "node" and not (kind and kind.section and not place.bodies)


def _box(id: str, place: Place, is_entry: bool) -> Box:
    node = place.node
    if place.stage == "join":
        keys = ", ".join(node.config.join) if isinstance(node.config, Fork) else ""
        text = f"join: {keys}" if keys else "join"
        return Box(id, node.graph.name, "join", "join", text, None, str(node.span), False)
    text, role = caption(node), _role(place)
    return Box(id, node.graph.name, node.name, role, text, node.label, str(node.span), is_entry)


def caption(node: Node) -> str:
    """A node's kind and the gist of its main input, on one line."""
    main = node.tree.values.get(node.name) if isinstance(node.tree, Mapping) else None
    gist = ""
    if isinstance(main, Mapping):
        gist = ", ".join(main.values)
    elif isinstance(main, Scalar) and isinstance(main.value, str):
        gist = DatabaseUrl(main.value) if main.value.startswith(SCHEMES) else main.value
    elif main and not any(
        main.span.start <= b.tree.span.start < main.span.end for b in node.bodies
    ):
        gist = main.span.text
    return shorten(" ".join(f"{node.name}: {gist}".split())) if gist else node.name


def _role(place: Place) -> Role:
    if isinstance(place.node.config, If | Switch | Try):
        return "choice"
    if isinstance(place.node.config, Fork):
        return "fork"
    if any(to.stage == "wait" for to in place.successors()):
        return "stream"
    return "dispatch" if place.bodies else "step"


def _ways(place: Place) -> Iterator[tuple[Place, Way, str | None]]:
    config, is_choice = place.node.config, _role(place) == "choice"
    for body, to in place.bodies.items():
        if is_choice:
            yield from _arrive(to, "next" if body.is_inline else "call", _option_holding(body))
        else:
            yield from _arrive(to, "dispatch")
    yield from ((listener, "event", None) for listener in place.feeds)
    for following in filter(None, (place.detached, place.next)):
        if following.stage == "wait":
            for branch in following.bodies.values():
                yield from _arrive(branch, "fork")
            first = following.elements
            yield from _arrive(
                first and first.next if isinstance(config, Gatherer) else first, "element"
            )
        elif isinstance(config, Call | Goto):
            yield from _arrive(following, "call" if isinstance(config, Call) else "goto")
        else:
            other = "then" if isinstance(config, If) and not config.then else "else"
            yield from _arrive(following, "next", other if is_choice else None)


def _arrive(
    place: Place | None, kind: Way, label: str | None = None
) -> Iterator[tuple[Place, Way, str | None]]:
    """The target of an arrow, skipping the exits of bodies. There is none if the flow ends."""
    while place and place.stage == "exit":
        if place.frame and place.frame.role in ("branch", "element"):
            yield replace(place, stage="join"), "join", label
            return
        if place.frame and not place.frame.body.is_inline:
            kind = "return"
        place = place.next
    if place:
        yield place, kind, label


def _option_holding(body: Body) -> str | None:
    config, tree = body.owner.config, body.owner.tree
    if isinstance(config, Switch):
        return next((str(case) for case, each in config.cases.items() if each is body), "else")
    options = tree.values if isinstance(tree, Mapping) else {}
    return next((name for name, value in options.items() if value is body.tree), None)
