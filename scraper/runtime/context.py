"""What a node's step is given and may give back. It sees the engine only through these."""

from __future__ import annotations

from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
)
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Protocol, Self

from scraper.runtime.counts import CountKey, Counts

if TYPE_CHECKING:
    from scraper.formats.layout import Layout
    from scraper.outputs.outputs import Outputs
    from scraper.runtime.config import Observer, RunConfig
    from scraper.runtime.kept_pages import KeptPages
    from scraper.runtime.report import FailureRecord
    from scraper.typing.checker import Program
    from scraper.typing.outline import Node
    from scraper.typing.places import Place, Route
    from scraper.typing.plans import Cursor, Map
    from scraper.values.failures import Failure
    from scraper.values.memory import MemoryBudget
    from scraper.values.secrets import Vault
    from scraper.web.limits import Host
    from scraper.web.settings import Request


class Signal:
    """What a step returns when its flow is not simply to go on."""

    __slots__ = ()


STOP: Final = Signal()


@dataclass(slots=True)
class Turn(Signal):
    """A step returns this to have `send(flow, request)` awaited, in the flow's turn at the host."""

    host: Host
    send: Callable[[Any, Request], Coroutine[Any, Any, Any]]
    request: Request
    is_host_fixed: bool  # All flows go to this host, so starting more would reach no other.

    def __call__(self, flow: object) -> Turn:
        """It is also the step with which a flow goes on when its turn has come."""
        return self


Step = Callable[["FlowContext"], Signal | Awaitable[Signal | None] | None]
# Where an element comes in its source: the number of the reading and the element's index, and so
# on for each stream inside that. They sort as the elements would run one by one.
SequenceNumber = tuple[int, ...]
OnEventEnd = Callable[["FailureRecord | None"], None]


@dataclass(frozen=True)
class Wait:
    """A source yields this to have `until()` awaited before it is asked for more."""

    until: Callable[[], Coroutine[Any, Any, object]]


@dataclass(frozen=True)
class Batch:
    """A source yields this for many elements at once. `cursor.taken` counts each as it starts."""

    elements: Iterable[Any]


@dataclass(frozen=True)
class Event:
    """A source yields this for an element with a round of its own, from `RunState.new_event`."""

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


def listed(flow: FlowContext, items: Any, cursor: Cursor) -> Iterator[Any]:
    """The elements of a source that is a list or a range."""
    is_range = isinstance(items, range)
    yield Batch(items[cursor.taken :] if is_range else islice(items, cursor.taken, None))


class Link(NamedTuple):
    """The link for which `follow` has started a flow."""

    page: str  # the URL of the page that has it
    stays_on_site: bool  # so that a redirect to another site ends the flow


class Lineage(NamedTuple):
    """What a flow hands down to the flows that it starts."""

    round: int = 0
    depth: int = 0  # the links followed to get here
    home: str | None = None  # the host of the first page that it or an ancestor fetched
    is_public: bool = False  # a page from a public address may have chosen where it goes
    is_marked: bool = False  # it has passed a lasting mark, so it is carried forward if it fails
    is_subflow: bool = False  # a step waits for it, as for a login, and it is never stored
    link: Link | None = None
    sequence: SequenceNumber = ()  # only where a window needs to know

    def detached(self, deeper: int = 0, link: Link | None = None) -> Lineage:
        round, depth, home, is_public, is_marked, _, _, sequence = self
        return Lineage(round, depth + deeper, home, is_public, is_marked, False, link, sequence)


class Keys(Protocol):
    """Text keys with text values, which are stored together with the flows."""

    def add(self, key: str) -> bool:
        """Set a key, and say whether it is new."""

    def get(self, key: str) -> str | None: ...

    def set(self, key: str, value: str | None) -> None: ...


class Effects(Protocol):
    """What a step does beyond its own flow.

    A run carries these out, a trial leaves out the rows, and a worker reports them to its run.
    """

    def write(self, lineage: Lineage, path: str, layout: Layout, rows: list[Any]) -> None: ...

    def log(self, message: str) -> None: ...

    def dispatch(self, place: Place, values: Map, lineage: Lineage) -> None: ...

    def visit(self, place: Place, values: Map, lineage: Lineage, urls: list[str]) -> None: ...

    def mark_sent(self, lineage: Lineage, target: Node, url: str, or_end: bool) -> bool: ...


class RunState(Protocol):
    """What only a run's own process has. A node that uses it is never run by a worker."""

    @property
    def outputs(self) -> Outputs: ...

    def keys(self, node: Node, round: int) -> Keys: ...

    def lasting_mark(self, node: Node, key: str) -> str | None: ...

    def set_lasting_mark(self, node: Node, key: str, value: str) -> None: ...

    async def checkpoint(self) -> None:
        """Wait until all that has happened is stored, and its rows are written."""

    def new_event(self, round: int, on_end: OnEventEnd | None = None) -> int:
        """A round for one event, inside another. `on_end` is told its first failure, if any."""

    def has_failed(self, round: int) -> bool: ...

    def database_at(self, name: str, opens_other_files: bool = False) -> str:
        """The database itself. A trial gives a copy, or fails if the query opens other files."""


class RunContext(Protocol):
    """What all the flows of a process share."""

    program: Program
    config: RunConfig
    observer: Observer
    args: Map
    vault: Vault
    folder: Path  # the state folder
    kept_pages: KeptPages
    counts: Counts
    memory: MemoryBudget
    services: dict[type[Service], Service]
    effects: Effects
    state: RunState
    is_cut_short: bool  # The `finish` graphs run for a stop, so the outputs are not whole.

    def log(self, message: str) -> None: ...

    def masked(self, value: Any) -> Any:
        """Data that leaves the run, without the secrets that a site has echoed into it."""

    def shared(self, owner: object, make: Callable[[], Any]) -> Any:
        """Something that a node keeps in memory for the length of this process's run."""

    def page_of(self, target: Node | None) -> Callable[[str], str]:
        """Cuts a URL down to what names a page. A route does so only for a target that renders."""

    async def run_subflow(self, route: Route, round: int, **keys: Any) -> Map | None:
        """Run a body on the args, in a flow that is never stored, and raise what it fails with.

        Gives its last map, or None if it stopped.
        """

    async def pause(self, seconds: float, may_stop: bool) -> None: ...


class FlowContext(Protocol):
    """A flow, as its steps see it."""

    map: Map
    run: RunContext
    lineage: Lineage
    # Of a flow that `follow` or `visit` started: the URLs that it alone has marked as sent.
    claims: tuple[str, ...]
    has_fetched: bool  # since its save point
    # For failures to name the right page: the last that it asked for outside any `catch`, and the
    # last that it got inside one.
    own_url: str | None
    url_in_catch: str | None

    def dispatch(self, route: Route) -> None:
        """Start an independent flow. The node has to be declared with `effect=True`."""

    def visit(
        self, route: Route, urls: list[str], deeper: int = 0, link: Link | None = None
    ) -> None:
        """Start a flow for each URL that the route's target has not been sent in this round."""

    def claim(self, target: Node, url: str, *, or_end: bool = False) -> bool:
        """Mark a URL as sent, and say whether it is this flow's. `or_end`: if not, it will end."""

    def parts_left(self, place: Place) -> Any:
        """The `parts` of a `PartialFailure` at this place, if the flow is their retry."""

    def link_to(self, url: str) -> Link | None:
        """The link that started this flow, if it leads to this URL."""

    def note_page(self, host: str, is_public: bool) -> None:
        """From now on, a page from this host may choose where the flow goes."""

    def marks(self, node: Node) -> Keys:
        """A node's memory of this round."""

    def set_lasting_mark(self, node: Node, key: str, value: str) -> None:
        """Set a mark that outlasts the run. If this flow then fails, it is carried forward."""

    async def pause(self, seconds: float) -> None:
        """Wait without holding up other flows, or a planned stop."""

    def leave_starting(self) -> None:
        """Call this before a long wait that is no request, to let the host's next flow start."""


class Service:
    """What nodes keep open for the length of a run: a client, a server, a connection.

    A node asks for one with `scope.note(TheClass)`, and its step calls `TheClass.of(flow.run)`.
    A run has one instance of each. Making it touches nothing, and may raise `Refused`.
    """

    # Whether each worker can have one of its own.
    is_portable = False

    def __init__(self, run: RunContext) -> None:
        self.run = run

    @classmethod
    def of(cls, run: RunContext) -> Self:
        return run.services[cls]  # type: ignore[return-value]

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        """Open it around the run. `stored` is the last that `changes` gave before a resume."""
        yield

    def changes(self) -> bytes | None:
        """Its state for a checkpoint, as JSON, or None if that is as it was."""
        return None

    def counts(self) -> Mapping[str, int] | Mapping[CountKey, int]:
        """What it has counted since it was opened."""
        return {}
