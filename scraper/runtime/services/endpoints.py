"""What `serve`, `subscribe` and `publish` ask a run to open."""

from collections.abc import Mapping
from dataclasses import dataclass

from scraper.connectors.brokers import Channel
from scraper.runtime.facts import Inlet
from scraper.typing.plans import Expr
from scraper.values.types import Type


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A served path."""

    inlet: Inlet
    shape: Type
    methods: tuple[str, ...]
    host: Expr
    port: Expr
    hosts: frozenset[str]
    token: Expr | None
    max_size: int
    timeout: float


@dataclass(frozen=True, eq=False)
class Link:
    """A node's tie to a broker. The templates give the channel its settings."""

    url: Expr
    settings: Mapping[str, Expr]
    channel: Channel
