"""What a caller asks of a run, and the interfaces through which it watches and feeds the run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from scraper.values.memory import memory_limit

if TYPE_CHECKING:
    import httpx

    from scraper.runtime.report import FailureRecord, Summary
    from scraper.store.location import Location
    from scraper.typing.outline import Node
    from scraper.values.page import Page
    from scraper.values.secrets import Vault
    from scraper.web.client import Client
    from scraper.web.wire import Exchange, Reply


class Sent(NamedTuple):
    """In a trial: what would have gone to a caller, a broker, a program or a person."""

    node: Literal["respond", "publish", "exec", "notify"]
    name: str  # the served path, the URL as written, the program, or `notify`
    value: Any


class NodeFlows(NamedTuple):
    """How many flows have come to a node, and how many it has ended without a failure."""

    node: Node
    arrived: int
    stopped: int
    is_partial: bool  # More flows may have come after counting was given up.


class Gauges(Protocol):
    """A view into a run while it goes. Nodes are named by their place, as in failures."""

    def arrived(self) -> dict[str, int]:
        """How many flows have come to each node."""

    def present(self) -> dict[str, int]:
        """The flows under way, by the node that they wait at."""

    @property
    def is_idle(self) -> bool:
        """Whether nothing is left but sources that wait for a tick or an event."""

    @property
    def is_finished(self) -> bool: ...

    @property
    def token(self) -> str:
        """What tells this run from all others, however often it is resumed."""

    def replaceable(self) -> list[str]:
        """The paths of the outputs that a new run would replace, and not add to."""

    @property
    def client(self) -> Client | None: ...


class Observer:
    """Hears from a run. The methods are called between steps, so they must be quick."""

    is_metered = False
    """Set this to have the flows counted at each node, which takes time."""

    is_traced = False
    """Set this to have `traced` called. The run is then much slower, and has no workers."""

    explains_no_rows = False
    """Set this to have `counting` called, unless the spec has no `write` or the run has workers."""

    reads_result = True
    """Unset this if the run's `result` is not read, to save storing it as the run ends."""

    def metered(self, gauges: Gauges) -> None:
        """It is called before `started`, if `is_metered` is set."""

    def counting(self, flows: Callable[[], list[NodeFlows]]) -> None:
        """`flows` gives the counts at each node. They stand still once a row is written."""

    def traced(self, entry: str) -> None:
        """A few lines on one request, or on one flow at one node, with secrets masked."""

    def started(self, summary: Callable[[], Summary]) -> None:
        """Call `summary` whenever you want to know how far the run has come."""

    def logged(self, message: str) -> None: ...

    def failed(self, failure: FailureRecord) -> None: ...

    def round_began(self, round: int, graph: str) -> None:
        """The `every` in this graph has begun a round, and dropped the failures of its last."""

    def round_ended(self, round: int, failed: int, troubles: list[str]) -> None:
        """It is told again after a resume or a retry, until the next round begins."""

    def emitted(self, stream: str, event: Any) -> None: ...

    def wrote(self, path: str, rows: list[Any]) -> None: ...

    def wrote_table(self, path: str, table: str, rows: list[Any]) -> None:
        """For a `write` with `table`. Override it to tell the tables of one database apart."""
        self.wrote(path, rows)

    def committing(self) -> None:
        """All that has been heard so far is going into a checkpoint."""

    def committed(self) -> None:
        """That checkpoint is durable, so no crash can take its rows and events back."""

    def sent(self, sent: Sent) -> None: ...

    def answered(self, exchange: Exchange, reply: Reply) -> None:
        """In a trial on the real network: a reply, with any secrets that it holds."""

    def rendered(self, url: str, page: Page) -> None:
        """Likewise: what the browser has built."""

    def browsed(self, method: str, url: str, answers: dict[bytes, Page]) -> None:
        """Likewise: what steps have built and captured, by the request body that replays each."""


class Inputs(Protocol):
    """What a run's `feed` is given. The streams count as open until the feed returns."""

    @property
    def vault(self) -> Vault: ...

    def push(self, stream: str, events: Iterable[Any]) -> None:
        """Convert JSON values to the stream's shape and send them all, or raise a `Failure`.

        In a trial, a served path or a subscribed URL can be named in place of a stream.
        """

    def close(self) -> None:
        """In a trial: let `serve` and `subscribe` end, once they have given what was pushed."""

    async def stored(self) -> None:
        """Wait until all that has been pushed would survive a crash."""

    def seconds_to_next_result(self) -> float:
        """Until a window that goes by the time of arrival closes. Infinite if none is open."""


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
    # A trial, as by `scraper test`, writes no output and reaches no program, port or broker.
    is_trial: bool = False
    workers: int | None = None
    cluster: str | None = None
    memory: int = field(default_factory=memory_limit)  # the budget of each process, in bytes
    # A reason to run only the `finish` graphs, as for a run that has stopped. It writes no output.
    alert: str | None = None

    @property
    def writes_outputs(self) -> bool:
        return not (self.is_trial or self.alert)

    @property
    def reopens(self) -> bool:
        """Whether it is about the last run, finished or not, with the args that that had."""
        return self.mode in ("retry", "accept")

    @property
    def has_workers(self) -> bool:
        """A budget of requests, a transport and a trace are this process's: no workers then."""
        is_asked_for = bool(self.state.url or (self.workers or 1) > 1)
        stays_here = self.transport or self.is_trial or self.observer.is_traced
        return is_asked_for and self.max_requests is None and not stays_here
