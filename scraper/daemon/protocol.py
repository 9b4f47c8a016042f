"""What passes between the daemon and a job's process, as lines of JSON over a socket pair.

The daemon sends requests, and the process answers them in order: the first with the checked
`version`, `begin` once the run's first checkpoint is stored, and `push` once the events are. Any
answer may have `problems`. In between, the process sends updates, and last of all its `ending`.
Asked to resume a run that has finished, it ends without an answer. In place of `begin`, it may
be sent an `alert`, which it answers once the `finish` graphs have run.
"""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Literal

from scraper.daemon.models import Problem, Settings, StreamView, Traffic
from scraper.runtime.report import Summary
from scraper.tools.graph import Diagram

# `resume` never begins a second run, where `run` does if the last one has finished.
Mode = Literal["resume", "run", "fresh", "retry"]


@dataclass(frozen=True)
class Sources:
    """A spec, its imports and its plugins."""

    files: dict[str, str | None] = field(default_factory=dict)
    """By path, their bytes as Latin-1. None where a file was looked for and is not there."""
    modules: dict[str, str] = field(default_factory=dict)
    """The paths of the modules that plugins import from beside them, by name."""


@dataclass(frozen=True)
class Version:
    """A spec that has passed the check, with all that it takes to run it again."""

    sources: Sources
    settings: Settings
    meaning: str
    """A digest that comments and layout do not change."""
    warnings: list[Problem]
    diagram: Diagram
    streams: list[StreamView]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.sources.files).encode()).hexdigest()[:12]

    def graphs_with(self, kind: str) -> set[str]:
        return {node.graph for node in self.diagram.nodes if node.kind == kind}


@dataclass(frozen=True)
class Report:
    summary: Summary
    is_idle: bool
    failures: int
    """How many flows have failed in this process. The summary leaves out earlier rounds."""
    arrived: dict[str, int]
    present: dict[str, int]
    traffic: Traffic
    replaceable: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Rows:
    kind: Literal["output", "stream"]
    name: str
    lines: str
    """JSON, one row a line. The daemon passes them on unread."""
    missed: int
    table: str | None = None


@dataclass(frozen=True)
class Update:
    report: Report
    rows: list[Rows]
    logs: list[tuple[Literal["spec", "failure"], str]]
    has_history: bool = False
    """Whether the process has written to the job's history since its last update."""


@dataclass(frozen=True)
class Ending:
    is_finished: bool = False
    error: str | None = None
    has_alerted: bool = False
    """Whether the run has told its `finish` graphs of the error itself."""


@dataclass(frozen=True)
class Answer:
    problems: list[Problem] = field(default_factory=list)
    version: Version | None = None
    error: str | None = None
    """Set if the storage failed, as opposed to the request being wrong."""
    seen: dict[str, str | None] = field(default_factory=dict)
    """The files that a check looked at, as in `Sources`."""
    has_failed_finish: bool = False
    """A run is accepted, and a `finish` graph has then failed."""


@dataclass(frozen=True)
class Message:
    reading: str | None = None
    """The file that the check reads next. If that kills the process, the file is still watched."""
    answer: Answer | None = None
    news: Update | None = None
    ending: Ending | None = None


def refusal(message: str) -> Problem:
    return Problem(message, f"error: {message}")


class Rejected(Exception):
    """A change cannot be made, and the job is as it was."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(each.text for each in problems if each.severity == "error"))
        self.problems = list(problems)


class Conflict(Rejected):
    """The job's file is not the one that an edit began from."""


class Unavailable(Exception):
    """The job's process is not there, or has died, so it is unknown what became of a request."""
