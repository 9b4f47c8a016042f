"""What `serve`, `subscribe` and `publish` ask a run to open."""

from collections.abc import Mapping
from dataclasses import dataclass

from scraper.connectors.brokers import Channel
from scraper.runtime.facts import Ingress
from scraper.typing.plans import Expr
from scraper.values.types import Type


@dataclass(frozen=True, eq=False)
class Endpoint:
    """A path that `serve` takes HTTP requests at."""

    ingress: Ingress
    shape: Type
    methods: tuple[str, ...]
    host: Expr
    port: Expr
    hosts: frozenset[str]
    token: Expr | None
    max_size: int
    timeout: float


@dataclass(frozen=True, eq=False)
class Topic:
    """What `subscribe` reads or `publish` sends to. `settings` go into the channel once known."""

    name: str  # the URL as written
    url: Expr
    settings: Mapping[str, Expr]
    channel: Channel
