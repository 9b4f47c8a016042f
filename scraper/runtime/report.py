"""What a run has to tell: its failures, and how far it has come."""

from __future__ import annotations

import json
import traceback
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from scraper.values.failures import Failure

if TYPE_CHECKING:
    from scraper.typing.outline import Node
    from scraper.values.secrets import Vault

MAX_MESSAGE = 2_000
MAX_EXAMPLES = 3
MAX_GROUPS = 200


@dataclass(frozen=True)
class FailureRecord:
    kind: str
    message: str
    cause: str
    node: str
    place: str
    url: str | None = None
    traceback: str | None = None  # of an `internal` failure, which is a bug

    @classmethod
    def of(cls, error: BaseException, node: Node, url: object, vault: Vault) -> FailureRecord:
        def shown(text: str, limit: int = MAX_MESSAGE) -> str:
            return vault.mask(text)[:limit].encode(errors="replace").decode()

        page = shown(url) if isinstance(url, str) else getattr(error, "url", None)
        at = node.name, str(node.span), page
        if isinstance(error, Failure):
            return cls(error.kind, shown(error.message), shown(error.cause), *at)
        trace = shown("".join(traceback.format_exception(error)), 10 * MAX_MESSAGE)
        name = type(error).__name__
        return cls("internal", shown(f"{name}: {error}"), name, *at, trace)

    @classmethod
    def from_json(cls, data: bytes) -> FailureRecord:
        return cls(**json.loads(data.decode()))

    def to_json(self) -> bytes:
        return json.dumps(
            {name: value for name, value in vars(self).items() if value is not None}
        ).encode()

    @property
    def located_message(self) -> str:
        is_told = not self.url or self.url in self.message
        return self.message if is_told else f"{self.url}: {self.message}"

    def as_value(self) -> dict[str, str]:
        """What `catch` finds at `error`."""
        return {"kind": self.kind, "message": self.message, "place": self.place}


@dataclass
class FailureGroup:
    """The failures of one node that have one cause."""

    node: str
    place: str
    kind: str
    cause: str
    count: int = 0
    examples: list[FailureRecord] = field(default_factory=list)


def group_failures(
    failures: Iterable[FailureRecord],
    on_each: Callable[[FailureGroup, FailureRecord], None] | None = None,
) -> list[FailureGroup]:
    """The largest group comes first. Each keeps only a few examples."""
    groups: dict[tuple[str, str, str, str], FailureGroup] = {}
    for failure in failures:
        key = failure.node, failure.place, failure.kind, failure.cause
        if key not in groups and len(groups) >= MAX_GROUPS:
            key = failure.node, failure.place, failure.kind, "other causes"
        group = groups.get(key) or groups.setdefault(key, FailureGroup(*key))
        group.count += 1
        if len(group.examples) < MAX_EXAMPLES:
            group.examples.append(failure)
        if on_each:
            on_each(group, failure)
    return sorted(groups.values(), key=lambda group: -group.count)


Status = Literal["running", "finished", "limited", "unavailable", "stopped"]


@dataclass(frozen=True)
class WorkerStatus:
    """One of the processes of a run that has several."""

    name: str
    flows: int  # that it holds now
    done: int
    hosts: dict[str, int]  # its share of each host's requests at once


@dataclass(frozen=True)
class Summary:
    """A run so far. Counts cover the whole run, however often it was resumed; `seconds` do not.

    `limited` is a planned stop at `max_requests`, `unavailable` one for hosts that kept failing,
    and `stopped` any other. All can be resumed.
    """

    status: Status
    resumed: bool
    seconds: float
    pages: int
    rows: int
    failed: int
    waiting: int
    requests: int
    retries: int
    cached: int
    bytes: int
    skipped: int
    duplicates: int
    caught: int
    rounds: int
    failed_earlier: int  # in rounds before the last, which can no longer be retried
    unmatched: int  # events that a `pair` found no partner for
    # Links that `follow` left alone: `offsite`, `redirected_offsite`, `too_deep`, `invalid`.
    links_left: dict[str, int]
    # The selectors of each `follow` that has found no link on any page.
    fruitless_follows: list[str]
    # For each extracted field, how often it had each outcome.
    fields: dict[str, dict[str, int]]
    outputs: dict[str, int]
    rejected_rows: dict[str, int]
    replaced: list[str]
    failures: list[FailureGroup]
    workers: list[WorkerStatus] = field(default_factory=list)
    carried: int = 0  # flows behind a lasting mark that went on from an earlier round or run
    # Why a finished run, or the round that ended last, is troubled, apart from failures.
    troubles: list[str] = field(default_factory=list)
    # Each path that still has the file of an earlier run, and where the new rows are, if any.
    held_back: dict[str, str | None] = field(default_factory=dict)
    # Each origin that failed for longer than `patience`, and how.
    unavailable: dict[str, str] = field(default_factory=dict)
    is_unmet: bool = False  # One of the troubles is a `require`, which holds back every file.
    failed_in_finish: int = 0  # those of the failed flows that belong to `finish` graphs
    next_due: str | None = None  # the next tick of any `every`, in ISO 8601

    @property
    def ok(self) -> bool:
        """No flow failed, no row was rejected, and the run is not troubled in another way."""
        return not (self.failed or self.rejected_rows or self.troubles or self.unavailable)

    def to_data(self) -> dict[str, Any]:
        return asdict(self)
