"""What nodes tell the engine before a run, through `scope.note`, and what a caller asks of it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from scraper.formats.layout import STDOUT, Layout
from scraper.lang.source import Span
from scraper.typing.outline import Node
from scraper.typing.scope import Expr, Map

if TYPE_CHECKING:
    import httpx

    from scraper.runtime.core.events import Inputs
    from scraper.runtime.core.flow import Flow
    from scraper.runtime.meter import Meter
    from scraper.runtime.report import FailureRecord, Summary
    from scraper.runtime.services.trial import Sent
    from scraper.store.location import Location
    from scraper.values.page import Page
    from scraper.web.wire import Exchange, Reply


@dataclass(eq=False)
class Destination:
    """Where a node writes. A path that the args alone decide is opened before any flow starts."""

    path: Expr
    layout: Layout
    span: Span

    @property
    def is_replaced(self) -> bool:
        """Whether a new run starts the output afresh."""
        is_stream = getattr(self.path.term, "value", None) == STDOUT
        keeps_rows = self.layout.extends or self.layout.traits.tables
        return self.path.is_static and not (is_stream or keeps_rows)


@dataclass(frozen=True)
class Requests:
    """A node or a section makes requests, and may allow this many at once."""

    per_host: int | None = None
    in_all: int | None = None
    renders: bool = False
    target: Node | None = (
        None  # of `follow` or `visit`, if it asks for the URLs that are sent there
    )


@dataclass(frozen=True)
class Expectation:
    """Something that a node looks for on each page. A run that never finds it may be troubled.

    The node adds one to the run's count of `met` or of `unmet` for each page.
    """

    of: Literal["links", "permission", "site", "field"]
    key: str  # tells it from the others, and outlasts edits of a selector
    name: str  # for messages
    min_pages: float = 1  # Missing it on fewer pages than these is no trouble.

    @classmethod
    def at(
        cls, node: Node, of: Literal["links", "permission", "site"], name: str, min_pages: float = 1
    ) -> Expectation:
        alike = [each for each in node.graph.nodes if each.name == node.name]
        return cls(of, f"{node.graph.name} {node.name} {alike.index(node)} {of}", name, min_pages)

    @cached_property
    def met(self) -> str:
        return f"met {self.key}"

    @cached_property
    def unmet(self) -> str:
        return f"unmet {self.key}"


class Queries:
    """A node reads databases, so that even a trial has to fill their tables."""


class Shortcut(NamedTuple):
    """A node's step as a function of the map alone, for the elements of a stream.

    `take` is pure, and says whether the element goes on. For a node with an effect it gives a
    value instead. `drain` then acts on such values one by one, and not at all on one for which it
    raises; or `conclude` acts on a list of them, wholly or not at all. Both are given the flow
    that reads the stream.
    """

    take: Callable[[Map], Any]
    conclude: Callable[[Flow, list[Any]], None] | None = None
    drain: Callable[[Flow, Iterator[Any]], None] | None = None


class LastingMark:
    """A node sets marks that outlast the run."""


class AtHome:
    """A node needs the memory or the files of the process that leads the run, so no worker runs it.

    That goes without saying for one with an effect or a service of its own.
    """


class Observer:
    """Hears from a run. The methods are called between steps, so they must be quick."""

    meter: Meter | None = None
    """Set one to have the flows counted at each node."""

    def started(self, summary: Callable[[], Summary]) -> None:
        """Call `summary` whenever you want to know how far the run has come."""

    def logged(self, message: str) -> None: ...

    def failed(self, failure: FailureRecord) -> None: ...

    def ticked(self) -> None:
        """An `every` has begun a round, and dropped the failures of its last."""

    def emitted(self, stream: str, event: Any) -> None: ...

    def wrote(self, path: str, rows: list[Any]) -> None: ...

    def committing(self) -> None:
        """All that has been heard so far is going into a checkpoint."""

    def committed(self) -> None:
        """That checkpoint is durable, so no crash can take its rows and events back."""

    def sent(self, sent: Sent) -> None:
        """In a trial: what would have gone to a caller, a broker or a program."""

    def answered(self, exchange: Exchange, reply: Reply) -> None:
        """In a trial on the real windows: a reply, with any secrets that it holds."""

    def rendered(self, url: str, page: Page) -> None:
        """Likewise: what the browser has built."""


@dataclass(frozen=True)
class RunConfig:
    spec_path: Path
    state: Location
    args: Mapping[str, Any] = field(default_factory=dict)
    mode: Literal["run", "fresh", "retry", "accept"] = "run"
    max_requests: int | None = None
    environment: Mapping[str, str] | None = None
    transport: httpx.AsyncBaseTransport | None = None
    observer: Observer = field(default_factory=Observer)
    feed: Callable[[Inputs], Awaitable[None]] | None = None
    is_trial: bool = False
    workers: int | None = None
    cluster: str | None = None

    @property
    def reopens(self) -> bool:
        """Whether it is about the last run, finished or not, with the args that that had."""
        return self.mode in ("retry", "accept")

    @property
    def has_workers(self) -> bool:
        """A budget of requests, and a transport, exist in this process only."""
        is_asked_for = bool(self.state.url or (self.workers or 1) > 1)
        return is_asked_for and self.max_requests is None and not (self.transport or self.is_trial)
