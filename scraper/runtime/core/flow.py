"""A flow: where it is, what it carries, and what a step can do with it."""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from scraper.store.interface import main_round
from scraper.typing.forms import Cursor, Try
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.scope import Map, Route
from scraper.values.failures import Failure

if TYPE_CHECKING:
    import trio

    from scraper.runtime.core.tasks import Waiting
    from scraper.runtime.durability.keyed_state import KeyedState
    from scraper.runtime.facts import Shortcut
    from scraper.runtime.report import FailureRecord
    from scraper.runtime.run import Run


class Signal:
    """What a step returns when its flow is not simply to go on."""


STOP: Final = Signal()
# Only control forms return this: they have taken over the flow, or finished it.
PARKED: Final = Signal()

Step = Callable[["Flow"], Signal | Awaitable[Signal | None] | None]

OpStep = Callable[["Flow"], Any]
SequenceNumber = tuple[int, ...]


class Op:
    """A place, ready to run. Its step is a `Step`, which may also give the op to go to."""

    __slots__ = ("is_end", "is_plain", "next", "number", "place", "shortcut", "step")
    next: Op
    step: OpStep

    def __init__(self, place: Place, number: int) -> None:
        self.place = place
        self.number = number
        self.is_plain = False  # its step does not care whether the scheduler knows the flow
        self.is_end = False  # its step does nothing but finish the flow
        self.shortcut: Shortcut | None = None

    def taking(self, step: OpStep) -> Op:
        """This op with another step."""
        other = Op(self.place, self.number)
        other.step, other.next = step, getattr(self, "next", self)
        return other


@dataclass(frozen=True)
class Wait:
    """A source yields this to have `until()` awaited before it is asked for more."""

    until: Callable[[], Coroutine[Any, Any, object]]


@dataclass(frozen=True)
class Batch:
    """A source yields this for many elements at once. `cursor.taken` counts each as it starts."""

    elements: Iterable[Any]


def listed(flow: Flow, items: Any, cursor: Cursor) -> Iterator[Any]:
    """The elements of a source that is a list or a range."""
    is_range = isinstance(items, range)
    yield Batch(items[cursor.taken :] if is_range else islice(items, cursor.taken, None))


@dataclass(frozen=True)
class Event:
    """A source yields this for an element with a round of its own, from `rounds.new_event`."""

    element: Any
    round: int


@dataclass(frozen=True)
class BadElement:
    """A source yields this for an element that it cannot make, and goes on with the next.

    A retry reads `opened` in place of what `open` gave, so that should stand for this one element.
    It counts towards `cursor.taken`.
    """

    failure: Failure
    opened: Any


@dataclass(eq=False)
class SubFlow:
    """Ties a flow that is never stored, and its children, to the step that waits for it."""

    done: trio.Event
    flow: Flow | None = None
    outcome: Map | BaseException | None = None


class Link(NamedTuple):
    """The link for which `follow` has started a flow."""

    page: str  # the URL of the page that has it
    stays_on_site: bool  # so that a redirect to another site ends the flow


class Lineage(NamedTuple):
    """What a flow hands down to the flows that it starts."""

    round: int = 0
    depth: int = 0  # the links followed to get here
    home: str | None = None  # the host of the first page that it, or a forebear, fetched
    is_public: bool = False  # a page from a public address has had a say in where it goes
    is_marked: bool = False  # it has passed a lasting mark, so it is carried forward if it fails
    subflow: SubFlow | None = None
    link: Link | None = None
    sequence: SequenceNumber = ()  # its place in its source's order, where a window needs to know

    def detached(self, deeper: int = 0, link: Link | None = None) -> Lineage:
        round, depth, home, is_public, is_marked, _, _, sequence = self
        return Lineage(round, depth + deeper, home, is_public, is_marked, None, link, sequence)


class Attempt:
    """A `try` that a flow is inside."""

    __slots__ = ("before", "form", "op", "outer", "retries")

    def __init__(self, op: Op, before: Map, outer: Attempt | None, retries: int = 0) -> None:
        self.op = op
        self.form: Try = op.place.node.config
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


class Limiter:
    """Counts the flows under way from one queue or stream, so that it can hold back the rest."""

    live = 0

    def begun(self) -> None:
        """A flow is past its first wait."""

    def release(self) -> None:
        self.live -= 1


class Join(Limiter):
    """The record of a flow that waits for branches or for a stream's elements."""

    def __init__(self, flow: Flow, shares_failure: bool) -> None:
        self.flow = flow
        self.shares_failure = shares_failure
        self.children: dict[Flow, None] = {}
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
        return self.live - len(self.to_retry) - len(self.queued)

    def release(self) -> None:
        self.live -= 1
        if self.flow.join is self:
            self.flow.run.scheduler.wake(self.flow)


class Flow:
    """Steps use `map`, `run` and the methods here. The other attributes are the engine's."""

    # Most flows are born and gone within microseconds, so only what differs is ever set.
    id = 0  # given when it is first stored
    stored: SavePoint | None = None
    attempt: Attempt | None = None
    parent: Join | None = None
    slot = 0
    join: Join | None = None
    limiter: Limiter | None = None
    waiting: Waiting | None = None
    fingerprint = 0
    carried = 0  # how often it has been carried forward
    is_first = False
    is_stray = False  # reads one bad element of a source again, and then ends
    was_lost = False  # with a worker that it had been lent to
    is_scheduled = False
    is_over = False
    is_starting = False  # holds one of its queue's places for flows that are yet to fetch
    has_fetched = False  # since its save point
    # Of a flow that `follow` or `visit` started: the URLs that it alone has marked as sent.
    claims: tuple[str, ...] = ()
    # For failures to name the right page: the last that it asked for outside any `catch`, and the
    # last that it got inside one.
    own_url: str | None = None
    url_in_catch: str | None = None

    def __init__(self, run: Run, op: Op, values: Map, lineage: Lineage) -> None:
        self.run = run
        self.op = op
        self.map = values.copy()
        self.saved: SavePoint = (op, values, None)
        self.lineage = lineage

    def save(self, op: Op) -> None:
        self.saved = (op, self.map.copy(), self.attempt)
        self.has_fetched = False
        if len(self.claims) > 1:
            # It will not make those requests again, and a paging loop would gather them for ever.
            self.claims = self.claims[:1]

    def rewind(self) -> None:
        self.op, values, self.attempt = self.saved
        self.map = values.copy()

    def dispatch(self, route: Route) -> None:
        """Start an independent flow. The node has to be declared with `effect=True`."""
        self.run.dispatch(self.run.ops[route.place], self._sent_by(route), self.lineage.detached())

    def visit(
        self, route: Route, urls: list[str], deeper: int = 0, link: Link | None = None
    ) -> None:
        """Start a flow for each URL that the route's target has not been sent in this round."""
        if route.body.entry:
            run, lineage = self.run, self.lineage.detached(deeper, link)
            run.visit(run.ops[route.place], self._sent_by(route), lineage, urls)

    def _sent_by(self, route: Route) -> Map:
        values = self.map
        sent = {key: values[key] for key in route.place.live if key in values}
        for key, value in route.extras.items():
            sent[key] = value(values)
        return sent

    def claim(self, target: Node, url: str, *, or_end: bool = False) -> bool:
        """Mark a URL as sent, and say whether it is this flow's. `or_end`: if not, the flow ends.

        A flow that was sent a URL stores its claims. After a crash it would otherwise find its own
        mark, and end as a duplicate of itself.
        """
        if url in self.claims:
            return True
        is_new = self.run.mark_sent(self.lineage, target, url, or_end)
        if is_new and self.claims:
            self.claims += (url,)
            self.stored = None
        return is_new

    def link_to(self, url: str) -> Link | None:
        """The link that started this flow, if it leads to this URL."""
        return self.lineage.link if self.claims and self.claims[0] == url else None

    def note_page(self, host: str, is_public: bool) -> None:
        """Note that from now on, a page from this host may have a say in where the flow goes."""
        lineage = self.lineage
        if not lineage.home or is_public > lineage.is_public:
            home, is_public = lineage.home or host, is_public or lineage.is_public
            self.lineage = lineage._replace(home=home, is_public=is_public)
            if self.join:
                self.stored = None

    def marks(self, node: Node) -> KeyedState:
        """A node's memory of this round."""
        return self.run.keyed.of(node, main_round(self.lineage.round))

    def lasting_mark(self, node: Node, key: str) -> str | None:
        return self.run.keyed.lasting(node).get(key)

    def set_lasting_mark(self, node: Node, key: str, value: str) -> None:
        """Set a mark that outlasts the run. If this flow then fails, it is carried forward."""
        marks = self.run.keyed.lasting(node)
        marks.set(key, value)
        if self.run.receipts:
            self.run.receipts.passed(marks.partition.node, key, value)
        self.note_marked()

    def note_marked(self) -> None:
        """The flows that cannot go on without this one are behind the mark too."""
        if not self.lineage.is_marked:
            self.lineage, self.stored = self.lineage._replace(is_marked=True), None
        if self.parent and self.parent.shares_failure:
            self.parent.flow.note_marked()

    async def pause(self, seconds: float) -> None:
        """Wait without holding up other flows, or a planned stop."""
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
