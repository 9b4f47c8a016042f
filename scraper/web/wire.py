"""The interface between the client and a transport: one request, its reply, and its errors."""

from dataclasses import dataclass, field
from typing import Protocol

from scraper.values.buffers import Buffer
from scraper.values.failures import Kind
from scraper.web.headers import Field, Headers

LONGEST_DOWNLOAD = 86_400.0


@dataclass(frozen=True, slots=True)
class Proxy:
    url: str
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    variable: str = ""
    """The environment variable that named it, if one did."""


class Sink(Protocol):
    """Where the body of a download goes, instead of into the reply."""

    def write(self, chunk: bytes) -> int:
        """Returns 0 if the chunk cannot be written, which ends the transfer."""

    def received(self) -> bytes: ...


@dataclass(slots=True)
class Exchange:
    """One HTTP request as it is sent: a single attempt at a single URL."""

    method: str
    url: str
    fields: list[Field]
    body: bytes | None
    timeout: float
    max_size: int
    public_only: bool
    repeatable: bool
    """Whether it may be sent again when a kept-alive connection dies under it."""
    sink: Sink | None
    proxy: Proxy | None
    lenient: bool
    """The server is known to send replies that are `Malformed`."""

    @property
    def time_limit(self) -> float:
        return LONGEST_DOWNLOAD if self.sink else self.timeout


@dataclass(slots=True)
class Reply:
    status: int
    headers: Headers
    body: Buffer
    """Still in its Content-Encoding."""
    public: bool
    """Whether it came from a public address."""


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


class ProxyDown(Fault):
    """The request never got past its proxy, so it is safe to send through another."""

    def __init__(self, proxy: Proxy, is_login: bool) -> None:
        cause = "the proxy wants other credentials" if is_login else "the proxy cannot be reached"
        detail = f"{proxy.url}, from {proxy.variable}" if proxy.variable else proxy.url
        super().__init__("network", cause, detail=detail, transient=not is_login)


class Malformed(Fault):
    """The reply is not valid HTTP, though the lenient parser may be able to read it."""


def not_http(detail: str = "") -> Fault:
    return Malformed("network", "the response is not valid HTTP", detail=detail)


def cut_short(detail: str = "") -> Fault:
    cause = "the connection closed before the response was complete"
    return Fault("network", cause, detail=detail, transient=True)


def headers_too_large() -> Fault:
    return Fault("overrun", "the response's headers are too large")


def too_large(max_size: int) -> Fault:
    return Fault("overrun", f"the response is larger than max_size, {max_size:,} bytes")


def too_slow() -> Fault:
    return Fault("overrun", "the response did not arrive within the timeout", transient=True)


def private_address() -> Fault:
    return Fault("network", "a public site may not lead to a private address")
