"""Unfolding graphs into linked places. Addresses are literal, so this needs no types."""

from scraper.lang.diagnostics import Diagnostic
from scraper.typing.bindings import Bindings
from scraper.typing.event_forms import Gatherer
from scraper.typing.forms import Call, Fork, Goto, If, Stream, Switch, Try
from scraper.typing.outline import Body, Node
from scraper.typing.places import Frame, Place, Role, Stage

MAX_PLACES = 50_000
MAX_CALL_DEPTH = 100


class TooManyPlaces(Exception):
    pass


class Places:
    """All the places that can be reached from the entries given to `enter`."""

    def __init__(self, args: Bindings, found: list[Diagnostic]) -> None:
        self._args = args
        self.all: dict[tuple[Frame | None, Node, Stage], Place] = {}
        self._frames: dict[tuple[Frame | None, Node, Body], Frame] = {}
        self._unlinked: list[Place] = []
        self._found = found

    def enter(self, node: Node, stage: Stage = "node") -> Place:
        entry = self._at(None, node, stage)
        while self._unlinked:
            self._link(self._unlinked.pop())
        return entry

    def _at(self, frame: Frame | None, node: Node, stage: Stage = "node") -> Place:
        place = self.all.get((frame, node, stage))
        if place is None:
            if len(self.all) >= MAX_PLACES:
                message = f"the calls in this spec unfold into more than {MAX_PLACES:,} places"
                hint = "each call is checked apart; `dispatch` the graphs that need not return"
                self._found.append(Diagnostic("too-large", message, node.span, hint))
                raise TooManyPlaces
            place = self.all[frame, node, stage] = Place(frame, node, stage, self._args)
            self._unlinked.append(place)
        return place

    def _link(self, place: Place) -> None:
        frame, node, config = place.frame, place.node, place.node.config
        if place.stage == "exit":
            self._link_exit(place)
        elif place.stage == "wait":
            self._link_children(place)
        elif place.stage == "join":
            place.next = self._after(frame, node)
        elif isinstance(config, Goto):
            if entry := config.goto.entry:
                place.next = self._at(_without_rest(frame), entry)
        elif isinstance(config, Call):
            place.next = self._open("call", frame, config.call)
        elif isinstance(config, If | Switch | Try):
            for body in node.bodies:
                is_tried = isinstance(config, Try) and body is config.try_
                place.bodies[body] = (
                    self._open("try", frame, body) if is_tried else self._arm(frame, body)
                )
            lacks_then = isinstance(config, If) and not config.then
            if not isinstance(config, Try) and (lacks_then or not config.else_):
                place.next = self._after(frame, node)
        elif isinstance(config, Gatherer):
            place.detached = self._at(None, node, "wait")
        elif isinstance(config, Stream) and not config.do:
            place.detached = self._at(None, node, "wait")
            place.next = self._leave(frame, node)
        elif isinstance(config, Fork | Stream):
            place.next = self._at(frame, node, "wait")
        else:
            for body in node.bodies:
                place.bodies[body] = self._first(None, body)
            if not (node.kind and node.kind.ends):
                place.next = self._after(frame, node)

    def _link_exit(self, place: Place) -> None:
        if frame := place.frame:
            if frame.role in ("branch", "element"):
                self._at(frame.parent, frame.opener, "join").exits[frame.body] = place
            else:
                place.next = self._after(frame.parent, frame.opener)

    def _link_children(self, place: Place) -> None:
        frame, node, config = place.frame, place.node, place.node.config
        if isinstance(config, Fork):
            place.bodies = {body: self._open("branch", frame, body) for body in config.fork}
        elif isinstance(config, Stream) and config.do:
            place.elements = self._open("element", frame, config.do)
        else:
            rest = self._frame("rest", None, node, node.within) if node.within else None
            is_gathered = isinstance(config, Gatherer)
            place.elements = (
                self._at(rest, node, "join") if is_gathered else self._after(rest, node)
            )
            return
        place.next = self._at(frame, node, "join")

    def _after(self, frame: Frame | None, node: Node) -> Place:
        if node.index + 1 < len(node.siblings):
            return self._at(frame, node.siblings[node.index + 1])
        return self._leave(frame, node)

    def _leave(self, frame: Frame | None, node: Node) -> Place:
        """Where a flow goes from the end of the list that holds `node`."""
        body = node.within
        if body and _is_arm(body) and not (frame and frame.role == "rest" and frame.body is body):
            return self._after(frame, body.owner)
        return self._exit(frame, node)

    def _exit(self, frame: Frame | None, last: Node) -> Place:
        frame = _without_rest(frame)
        # Each list has an exit of its own, so that the types of unrelated flows are never merged.
        return self._at(frame, frame.opener if frame else last.siblings[-1], "exit")

    def _first(self, frame: Frame | None, body: Body) -> Place:
        return self._at(frame, body.entry) if body.entry else self._exit(frame, body.owner)

    def _arm(self, frame: Frame | None, body: Body) -> Place:
        if not body.is_inline:
            return self._open("call", frame, body)
        return self._at(frame, body.entry) if body.entry else self._after(frame, body.owner)

    def _open(self, role: Role, parent: Frame | None, body: Body) -> Place:
        path = list(parent.outwards()) if parent else []
        frame = self._frame(role, parent, body.owner, body)
        if any(outer.body is body and outer.role != "rest" for outer in path):
            message = f"this `{body.owner.name}` can lead back to itself, ever deeper"
            hint = "loop with `goto`, or start a new flow with `dispatch`"
            self._found.append(Diagnostic("recursion", message, body.owner.span, hint))
        elif len(path) >= MAX_CALL_DEPTH:
            message = f"calls are nested more than {MAX_CALL_DEPTH} deep"
            self._found.append(Diagnostic("too-large", message, body.owner.span))
        else:
            return self._first(frame, body)
        body.owner.damaged = True
        return self._exit(frame, body.owner)

    def _frame(self, role: Role, parent: Frame | None, opener: Node, body: Body) -> Frame:
        return self._frames.setdefault((parent, opener, body), Frame(role, opener, body, parent))


def _without_rest(frame: Frame | None) -> Frame | None:
    return None if frame and frame.role == "rest" else frame


def _is_arm(body: Body) -> bool:
    """Whether an inline list is part of the list around it."""
    config = body.owner.config
    return isinstance(config, If | Switch) or (isinstance(config, Try) and body is config.catch)
