"""What nodes tell the engine before a run, through `scope.note`, and what a caller asks of it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from scraper.formats.layout import STDOUT, Layout
from scraper.lang.source import Span
from scraper.runtime.report import FailureRecord, Summary
from scraper.typing.scope import Expr

if TYPE_CHECKING:
    import httpx

    from scraper.runtime.inputs import Inputs
    from scraper.runtime.trial import Sent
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


class Queries:
    """A node reads databases, so that even a trial has to fill their tables."""


class Observer:
    """Hears from a run. The methods are called between steps, so they must be quick."""

    def started(self, summary: Callable[[], Summary]) -> None:
        """Call `summary` whenever you want to know how far the run has come."""

    def logged(self, message: str) -> None: ...

    def failed(self, failure: FailureRecord) -> None: ...

    def emitted(self, stream: str, event: Any) -> None: ...

    def wrote(self, path: str, rows: list[Any]) -> None: ...

    def sent(self, sent: Sent) -> None:
        """In a trial: what would have gone to a caller, a broker or a program."""

    def answered(self, exchange: Exchange, reply: Reply) -> None:
        """In a trial on the real network: a reply, with any secrets that it holds."""

    def rendered(self, url: str, page: Page) -> None:
        """Likewise: what the browser has built."""


@dataclass(frozen=True)
class Orders:
    spec_path: Path
    state: Path
    args: Mapping[str, Any] = field(default_factory=dict)
    mode: Literal["run", "fresh", "retry"] = "run"
    max_requests: int | None = None
    environment: Mapping[str, str] | None = None
    transport: httpx.AsyncBaseTransport | None = None
    observer: Observer = field(default_factory=Observer)
    feed: Callable[[Inputs], Awaitable[None]] | None = None
    is_trial: bool = False
