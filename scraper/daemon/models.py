"""What the API takes and gives. The docstrings of fields become its OpenAPI description."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from scraper.outputs.address import DatabaseUrl
from scraper.runtime.report import Summary
from scraper.tools.graph import Arrow, Box

JobStatus = Literal["rejected", "running", "waiting", "stopped", "finished", "failed"]
Outcome = Literal["running", "ok", "troubled", "given_up", "failed"]
Choice = Literal["retry", "run", "resume", "apply", "fresh"]


class Described:
    __pydantic_config__: ClassVar[Any] = {"use_attribute_docstrings": True, "extra": "forbid"}


@dataclass(frozen=True)
class Settings(Described):
    args: dict[str, Any] = field(default_factory=dict)
    workers: int | None = None
    """The processes that share the run."""
    state: str | None = None
    """Where the journal is, as for `--state`. Default: `.scraper/NAME`. No password is shown."""

    def without_password(self) -> Settings:
        return replace(self, state=self.state and str(DatabaseUrl(self.state)))


@dataclass(frozen=True)
class Change(Described):
    """What is left out stays as it is."""

    text: str | None = None
    """The spec, as YAML or JSON."""
    args: dict[str, Any] | None = None
    """All the job's args. Those that it had before are dropped."""
    workers: int | None = field(default=None, metadata={"ge": 1})
    state: str | None = None
    based_on: str | None = None
    """The `digest` of the file that `text` is to replace, or "" for a new job. Else a 409."""


@dataclass(frozen=True)
class Problem(Described):
    """A diagnostic, or the reason why a run refused to begin."""

    message: str
    text: str
    """As a terminal shows it, with the line and a hint."""
    code: str = "refused"
    severity: Literal["error", "warning"] = "error"
    place: str | None = None


@dataclass(frozen=True)
class Rates(Described):
    """A second, over the last ten."""

    pages: float
    rows: float


@dataclass(frozen=True)
class Entry(Described):
    """One line of a job's history. A retry has the counts of the whole run."""

    kind: Literal["run", "retry", "round", "crash"]
    outcome: Outcome
    """`running` is until it ends, also while the job is stopped. `failed` is for a crash."""
    version: str
    began: float
    ended: float | None = None
    number: int = 0
    schedule: str | None = None
    """For a round: the graph that has the `every`."""
    pages: int = 0
    rows: int = 0
    requests: int = 0
    failed: int = 0
    troubles: list[str] = field(default_factory=list)
    fields: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each extracted field, how often it had each outcome."""


@dataclass(frozen=True)
class PendingEdit(Described):
    """An edit that passes the check, and waits for someone to choose what to do with it."""

    version: str
    reason: str
    choices: list[Choice]
    """Each is a POST to the path of its name, but `run` is `start`, and `fresh` its option."""


@dataclass(frozen=True)
class JobView(Described):
    name: str
    file: str
    status: JobStatus
    """`waiting` is for a tick or an event. `failed` is of the process; failed flows are counted."""
    since: float
    """When it last began or ended work, failed or was stopped. Times are seconds since 1970."""
    version: str | None
    """A digest of the accepted spec with its imports and plugins."""
    settings: Settings
    problems: list[Problem]
    """Of the files as they are now. With an error among them, the accepted version stays."""
    error: str | None
    """Why a job has failed."""
    restart_at: float | None
    restarts: int
    """After failures, since the daemon started."""
    pid: int | None
    summary: Summary | None
    """Of the last run. Its failures have a path of their own, and are left out here."""
    rates: Rates
    troubles: list[str] = field(default_factory=list)
    """Every reason why the job needs a look, apart from being overdue."""
    next_due: float | None = None
    """When its next round is due."""
    is_overdue: bool = False
    last: Entry | None = None
    """The run or round that ended last."""
    last_ok: float | None = None
    """When the last good run or round ended."""
    recent: list[Outcome] = field(default_factory=list)
    """Of the latest entries of its history that have ended, oldest first."""
    pending_edit: PendingEdit | None = None
    replaces: list[str] = field(default_factory=list)
    """The files of the last run that a new run replaces."""


@dataclass(frozen=True)
class NodeView(Box):
    arrived: int
    """The flows that have come here in this run. A join has no counts of its own."""
    present: int
    """The flows that are here now."""
    failed: int


@dataclass(frozen=True)
class GraphView(Described):
    nodes: list[NodeView]
    edges: list[Arrow]


@dataclass(frozen=True)
class HostView(Described):
    name: str
    requests: int
    errors: int
    """Signs of overload: timeouts, broken connections, 429 and 5xx."""
    rate: float
    """Requests a second."""
    active: int
    queued: int
    allowance: int
    """The requests that it is trusted with at once, unless the spec sets `per_host`."""
    latency: float
    delay: float
    """The seconds kept between two requests."""
    paused_for: float


@dataclass(frozen=True)
class ProxyView(Described):
    name: str
    requests: int
    errors: int
    rate: float
    score: float
    """Its share of turns, up to 1."""
    is_resting: bool


@dataclass(frozen=True)
class Traffic(Described):
    """The busiest of each, counted since the job's process started."""

    hosts: list[HostView] = field(default_factory=list)
    proxies: list[ProxyView] = field(default_factory=list)


@dataclass(frozen=True)
class Sample(Described):
    """What was done in one step of time."""

    time: int
    pages: int = 0
    rows: int = 0
    requests: int = 0
    bytes: int = 0
    failures: int = 0
    rounds: int = 0


@dataclass(frozen=True)
class LogLine(Described):
    number: int
    time: float
    source: Literal["spec", "failure", "process", "daemon"]
    """A `log` node, a failed flow, what the process printed, or what became of the job."""
    message: str


@dataclass(frozen=True)
class StreamView(Described):
    name: str
    shape: str
    is_open: bool
    """Whether events can be pushed into it."""


@dataclass(frozen=True)
class LatestRows(Described):
    """This run's last committed rows of an output, or events of a stream, oldest first."""

    kind: Literal["output", "stream"]
    name: str
    table: str | None
    rows: list[Any]


@dataclass(frozen=True)
class Pushed(Described):
    stored: int


@dataclass(frozen=True)
class Health(Described):
    folder: str
    started: float
    jobs: dict[JobStatus, int]


@dataclass(frozen=True)
class Trouble(Described):
    detail: str
    problems: list[Problem] = field(default_factory=list)
