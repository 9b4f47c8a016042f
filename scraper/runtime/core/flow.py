"""A flow as plain data: where it is, what it carries, and whom it waits for."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Final, NamedTuple
from zlib import crc32

from scraper.runtime.context import Keys, Lineage, Link, RunContext, Signal
from scraper.runtime.core.tasks import Waiting
from scraper.runtime.facts import Shortcut
from scraper.runtime.report import FailureRecord
from scraper.store.interface import main_round
from scraper.typing.forms import Fork, Stream, Try
from scraper.typing.outline import Node
from scraper.typing.places import Place, Route
from scraper.typing.plans import Cursor, Map
from scraper.values.page import Page

if TYPE_CHECKING:
    from scraper.web.limits import Host

# Only control forms return this: they have taken over the flow, or finished it.
PARKED: Final = Signal()

# A `Step`, which may also give the op to go to.
OpStep = Callable[["Flow"], Any]


class Op:
    """A place of the program, ready to run."""

    __slots__ = ("is_end", "is_plain", "next", "number", "place", "shortcut", "step")
    next: Op
    step: OpStep

    def __init__(self, place: Place, number: int) -> None:
        self.place = place
        self.number = number
        self.is_plain = False  # its step can run on a `Flow` that a stream uses for many elements
        self.is_end = False  # its step does nothing but finish the flow
        self.shortcut: Shortcut | None = None

    def taking(self, step: OpStep) -> Op:
        """This op with another step."""
        other = Op(self.place, self.number)
        other.step, other.next = step, getattr(self, "next", self)
        return other


Ops = dict[Place, Op]


class Ids:
    """The numbers of stored flows, of events and of readings. None is given twice."""

    def __init__(self, last: int = 0) -> None:
        self.last = last

    def reserve(self, count: int = 1) -> int:
        """Gives the first of so many numbers."""
        self.last += count
        return self.last - count + 1


class Attempt:
    """A `try` that a flow is inside."""

    __slots__ = ("before", "form", "op", "outer", "retries")

    def __init__(self, op: Op, before: Map, outer: Attempt | None, retries: int = 0) -> None:
        self.op = op
        self.form = op.place.node.config_as(Try)
        self.before = before
        self.outer = outer
        self.retries = retries

    def outwards(self) -> Iterator[Attempt]:
        attempt: Attempt | None = self
        while attempt:
            yield attempt
            attempt = attempt.outer


# Where a flow goes on after a crash or a retry: its op, its map and the `try` around it.
SavePoint = tuple[Op, Map, Attempt | None]


class Line:
    """The flows that have come to a request to one host. Those at the front are making it."""

    __slots__ = ("back", "front", "host", "is_slow")

    def __init__(self, host: Host) -> None:
        self.host = host
        # With each flow, whether it may be set aside.
        self.front: dict[Flow, bool] = {}
        self.back: OrderedDict[Flow, bool] = OrderedDict()
        self.is_slow = host.keeps_waiting


class Remainder(NamedTuple):
    """Marks a flow that retries the failed parts of a step. `remainders.py` says what it may do."""

    place: Place
    keys: frozenset[str] = frozenset()  # at that place, those that come from the retried parts
    parts: Any = None  # for the step at that place, if it is still to be run


class Limiter:
    """Counts the flows under way from one queue or stream, so that it can hold back the rest."""

    live = 0
    aside = 0  # of those, the ones that wait for a slow host
    is_strict = False  # and whether they count all the same
    host: Host | None = None  # to which the latest of them made its first request

    def waiter(self) -> Flow | None:
        """The flow that starts more when there is room, if it takes a flow to do so."""
        return None

    def begun(self) -> None:
        """A flow is past its first wait."""

    def release(self) -> Flow | None:
        """A flow has ended. Gives the flow that was waiting for that, if any."""
        self.live -= 1
        return self.waiter()


class Join(Limiter):
    """The record of a flow that waits for the branches of a `fork` or for a stream's elements."""

    def __init__(self, flow: Flow) -> None:
        form = flow.op.place.node.config
        self.flow = flow
        # Whether the waiting flow fails with a child, because it cannot do without the result.
        self.shares_failure = isinstance(form, Fork) or bool(
            (isinstance(form, Stream) and form.collect) or flow.lineage.is_subflow
        )
        self.is_strict = not isinstance(form, Stream) or flow.op.place.node.has("concurrency")
        self.children: dict[Flow, None] = {}
        self.in_line = 0  # how many of them are at a request
        self.results: dict[int, Any] = {}
        self.size = 0  # of the results that a stream has collected
        self.unstored_slots: list[int] = []
        self.cursor = Cursor()
        self.stored_cursor: bytes | None = None
        self.elements: Iterator[Any] | None = None
        # A `try` around a stream acts on its elements' failures once the other elements have ended.
        self.to_retry: dict[Flow, FailureRecord] = {}
        self.to_catch: FailureRecord | None = None
        # Children that are to run again, as soon as `concurrency` has room for them.
        self.queued: deque[Flow] = deque()

    @property
    def running(self) -> int:
        return self.live - len(self.to_retry) - len(self.queued) - self.aside

    @property
    def is_backed_up(self) -> bool:
        """Whether `concurrency` is used up by children that are past their request."""
        form = self.flow.op.place.node.config
        past = len(self.children) - len(self.to_retry) - len(self.queued) - self.in_line
        return isinstance(form, Stream) and past >= form.concurrency

    def adopt(self, child: Flow, slot: int) -> None:
        child.parent = child.limiter = self
        child.slot = slot
        child.fingerprint = slot << 20
        self.children[child] = None
        self.live += 1
        if child.lineage.is_marked:
            child.note_marked()

    def waiter(self) -> Flow | None:
        return self.flow if self.flow.join is self else None


class Flow:
    """`FlowContext` describes what steps may use. The rest is the engine's."""

    # Most flows are born and gone within microseconds, so only what differs is ever set.
    id = 0  # given when it is first stored
    stored: SavePoint | None = None  # the save point that the journal has
    attempt: Attempt | None = None
    parent: Join | None = None
    slot = 0  # its number among its parent's children
    join: Join | None = None
    limiter: Limiter | None = None
    waiting: Waiting | None = None
    fingerprint = 0  # tells it from most others after a crash, for finding a poison flow
    carried = 0  # how often it has been carried forward
    is_first = False  # its last map is the run's result
    is_stray = False  # reads one bad element of a source again, and then ends
    remainder: Remainder | None = None
    was_lost = False  # with a worker that it had been assigned to
    is_scheduled = False
    is_over = False
    is_starting = False  # counts among its queue's flows that are yet to fetch
    has_fetched = False
    host: Host | None = None  # of its first request
    line: Line | None = None
    is_aside = False
    claims: tuple[str, ...] = ()
    # Behind a lasting mark: the targets and URLs that it has sent since its save point.
    sent: frozenset[str] = frozenset()
    own_url: str | None = None
    url_in_catch: str | None = None

    def __init__(self, run: RunContext, op: Op, values: Map, lineage: Lineage) -> None:
        self.run = run
        self.op = op
        self.map = values.copy()
        self.saved: SavePoint = (op, values, None)
        self.lineage = lineage

    def save(self, op: Op) -> None:
        self.saved = (op, self.map.copy(), self.attempt)
        self.has_fetched = False
        if self.sent:
            self.sent = frozenset()
        if len(self.claims) > 1:
            # It will not make those requests again, and a paging loop would gather them for ever.
            self.claims = self.claims[:1]

    def rewind(self) -> None:
        self.op, values, self.attempt = self.saved
        self.map = values.copy()

    def begin_join(self, wait: Op) -> Join:
        self.op = wait
        self.join = Join(self)
        return self.join

    def family(self) -> Iterator[Flow]:
        """This flow and all that it waits for, each parent before its children."""
        yield self
        for child in self.join.children if self.join else ():
            yield from child.family()

    def failure(self, error: BaseException, place: Place) -> FailureRecord:
        page, url, name = self.map.get("page"), self.map.get("url"), place.node.name
        if isinstance(page, Page) and name != "fetch":
            # A request in `catch`, such as an alert, is to blame only if its answer is being read.
            is_read = name != "fail" and "page" in place.reads
            url = page.url if is_read or page.url != self.url_in_catch else self.own_url or url
        return FailureRecord.of(error, place.node, url, self.run.vault)

    def dispatch(self, route: Route) -> None:
        self.run.effects.dispatch(route.place, self._sent_by(route), self.lineage.detached())

    def visit(
        self, route: Route, urls: list[str], deeper: int = 0, link: Link | None = None
    ) -> None:
        if route.body.entry:
            lineage = self.lineage.detached(deeper, link)
            values = self._sent_by(route)
            self.run.effects.visit(route.place, values, lineage, self.unsent(route.place, urls))

    def unsent(self, target: Place, urls: list[str]) -> list[str]:
        """A carried flow is in a new round, which does not know what it has sent in the last."""
        if not self.lineage.is_marked:
            return urls
        graph = target.node.graph
        keys = {f"{graph.name} {graph.nodes.index(target.node)} {url}": url for url in urls}
        new = [url for key, url in keys.items() if key not in self.sent]
        self.sent, self.stored = self.sent.union(keys), None
        return new

    def _sent_by(self, route: Route) -> Map:
        values = self.map
        sent = {key: values[key] for key in route.place.live if key in values}
        for key, value in route.extras.items():
            sent[key] = value(values)
        return sent

    def claim(self, target: Node, url: str, *, or_end: bool = False) -> bool:
        # Claims are stored. After a crash, a flow would else end as a duplicate of itself.
        if url in self.claims:
            return True
        is_new = self.run.effects.mark_sent(self.lineage, target, url, or_end)
        if is_new and self.claims:
            self.claims += (url,)
            self.stored = None
        return is_new

    def parts_left(self, place: Place) -> Any:
        return self.remainder.parts if self.remainder and self.remainder.place is place else None

    def link_to(self, url: str) -> Link | None:
        return self.lineage.link if self.claims and self.claims[0] == url else None

    def note_page(self, host: str, is_public: bool) -> None:
        lineage = self.lineage
        if not lineage.home or is_public > lineage.is_public:
            home, is_public = lineage.home or host, is_public or lineage.is_public
            self.lineage = lineage._replace(home=home, is_public=is_public)
            if self.join:
                self.stored = None

    def marks(self, node: Node) -> Keys:
        return self.run.state.keys(node, main_round(self.lineage.round))

    def set_lasting_mark(self, node: Node, key: str, value: str) -> None:
        self.run.state.set_lasting_mark(node, key, value)
        self.note_marked()

    def note_marked(self) -> None:
        """The flows that cannot go on without this one are behind the mark too."""
        if not self.lineage.is_marked:
            self.lineage, self.stored = self.lineage._replace(is_marked=True), None
        if self.parent and self.parent.shares_failure:
            self.parent.flow.note_marked()

    async def pause(self, seconds: float) -> None:
        self.leave_starting()
        await self.run.pause(seconds, may_stop=not self.has_fetched)

    def share_limiter(self, starter: Flow) -> None:
        """Count against whatever holds back the starter, or it could pile up flows without end."""
        if starter.limiter:
            self.limiter = starter.limiter
            starter.limiter.live += 1

    def leave_starting(self) -> None:
        if self.is_starting and self.limiter:
            self.is_starting = False
            self.limiter.begun()


def fingerprint(values: Map) -> int:
    url = values.get("url")
    return crc32(url.encode()) << 20 if isinstance(url, str) else 0
