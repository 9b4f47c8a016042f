"""One request and its reply: all that the client asks of whatever moves the bytes."""

from dataclasses import dataclass
from typing import Protocol

from scraper.values.failures import Kind
from scraper.web.headers import Field, Headers


@dataclass(slots=True)
class Exchange:
    method: str
    url: str
    fields: list[Field]
    body: bytes | None
    timeout: float
    max_size: int
    public_only: bool
    repeatable: bool
    """Whether it may be sent again when a kept-alive connection dies under it."""


@dataclass(slots=True)
class Reply:
    status: int
    headers: Headers
    body: bytes
    """Still in its Content-Encoding."""
    public: bool


class Wire(Protocol):
    async def send(self, exchange: Exchange) -> Reply:
        """Follows no redirect and keeps no cookie. Raises Fault."""


class Fault(Exception):
    """Why a request failed, without its URL. A transient one is worth another attempt."""

    def __init__(
        self, kind: Kind, cause: str, *, detail: str = "", transient: bool = False
    ) -> None:
        super().__init__(f"{cause} ({detail})" if detail else cause)
        self.kind: Kind = kind
        self.cause = cause
        self.detail = detail
        self.transient = transient


def too_large(max_size: int) -> Fault:
    return Fault("overrun", f"the response is larger than max_size, {max_size:,} bytes")


def too_slow() -> Fault:
    return Fault("overrun", "the response did not arrive within the timeout", transient=True)


def private_address() -> Fault:
    return Fault("network", "a public site may not lead to a private address")
