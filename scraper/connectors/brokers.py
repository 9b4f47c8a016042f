"""What Kafka and ZeroMQ have in common."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from scraper.values.failures import Failure

# The module that each scheme needs, and the extra that has it.
LIBRARIES = {"kafka": ("confluent_kafka", "kafka"), "zmq": ("zmq", "zeromq")}

_SERVER = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])"
_URLS = {
    "kafka": rf"kafka://({_SERVER}(?::\d+)?(?:,{_SERVER}(?::\d+)?)*)/([\w.-]+)",
    "zmq": rf"zmq://({_SERVER}:\d+)(?:/(.*))?",
}


class BrokerUrl(NamedTuple):
    scheme: str
    servers: str
    topic: str

    @classmethod
    def parse(cls, url: str) -> BrokerUrl:
        for scheme, pattern in _URLS.items():
            if found := re.fullmatch(pattern, url, re.ASCII):
                return cls(scheme, found[1], found[2] or "")
        message = "this is neither `kafka://HOST:PORT/TOPIC` nor `zmq://HOST:PORT[/TOPIC]`"
        raise Failure("convert", message)


@dataclass(frozen=True)
class Channel:
    """How a node uses its URL."""

    sends: bool
    binds: bool
    is_pipeline: bool
    skips_old: bool = False
    timeout: float = 30
    settings: Mapping[str, str] = field(default_factory=dict)


class Message(NamedTuple):
    """`payload` is None for a tombstone, and a `Failure` for a message that cannot be had."""

    origin: str
    payload: bytes | Failure | None
    partition: str | None = None
    position: Any = None
    """The position in its partition after this message, in the form that the journal stores."""


class Receiver(Protocol):
    async def receive(self, positions: dict[str, Any]) -> list[Message]:
        """The next messages, if any. The caller keeps `positions`, which this may update too."""
