"""What nodes tell the engine before a run, through `scope.note`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from scraper.formats.layout import STDOUT, Layout
from scraper.lang.source import Span
from scraper.runtime.context import FlowContext, RunContext
from scraper.runtime.counts import CountKey
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.plans import Expr, Map
from scraper.values.conversions import Converter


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
    # Of `follow` or `visit`, if the node asks for the URLs that are sent there.
    target: Node | None = None


@dataclass(frozen=True)
class Expectation:
    """Something that a node looks for on each page. A run that never finds it may be troubled.

    The node adds one to the run's count of `met` or of `unmet` for each page.
    """

    of: Literal["links", "permission", "site", "field", "browser"]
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
    def met(self) -> CountKey:
        return CountKey("expectation", "met", self.key)

    @cached_property
    def unmet(self) -> CountKey:
        return CountKey("expectation", "unmet", self.key)


@dataclass(frozen=True)
class Shortfall(Expectation):
    """What the browser was to get from a page. The page's rows are kept, but may be too few."""

    advice: str = ""
    only_if_always: bool = False  # Falling short is no trouble unless all pages do.

    @classmethod
    def of_node(
        cls, node: Node, key: str, what: str, advice: str, only_if_always: bool
    ) -> Shortfall:
        key = f"{Expectation.at(node, 'site', what).key} {key}"
        return cls("browser", key, what, 1, advice, only_if_always)


def due_times(run: RunContext) -> dict[object, datetime]:
    """Where each schedule notes the time of its next tick."""
    return run.shared(due_times, dict)  # type: ignore[no-any-return]


def next_due(run: RunContext) -> str | None:
    times = due_times(run).values()
    return min(times).isoformat() if times else None


class DepthLimit:
    """A node stops following links at some depth."""


class Queries:
    """A node reads databases, so that even a trial has to fill their tables."""


class Shortcut(NamedTuple):
    """A node's step as a function of the map alone, for the elements of a stream.

    `take` is pure, and says whether the element goes on. For a node with an effect it gives a
    value instead. `act_on_each` then acts on such values one by one, and not at all on one for
    which it raises; or `act_on_all` acts on a list of them, wholly or not at all. Both are given
    the flow that reads the stream.
    """

    take: Callable[[Map], Any]
    act_on_all: Callable[[FlowContext, list[Any]], None] | None = None
    act_on_each: Callable[[FlowContext, Iterator[Any]], None] | None = None
    leads_to: Place | None = None  # another place, whose work it does as well
    # It is told how many elements came this way, and how many of them were stopped.
    on_arrival: Callable[[int, int], None] | None = None


class NeedsFlow(Exception):
    """A shortcut raises this for an element that has to be run as a real flow."""


class Ingress(NamedTuple):
    """A node takes events from outside."""

    name: str  # the served path or the subscribed URL, as written
    convert: Converter


class LastingMark:
    """A node sets marks that outlast the run."""


class AtHome:
    """A node needs the memory or the files of the run's own process, so no worker runs it.

    That goes without saying for one with an effect or a service of its own.
    """
