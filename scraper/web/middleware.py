"""A plugin's function around each exchange, which it sees as httpx's request and response."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

import httpx
import trio

from scraper.values.failures import Failure
from scraper.values.page_memory import page_memory
from scraper.web.encodings import decoded
from scraper.web.headers import Field, Headers, outgoing
from scraper.web.wire import Exchange, Fault, Reply, Wire, too_large, too_slow

Send = Callable[[httpx.Request], Awaitable[httpx.Response]]
Middleware = Callable[[httpx.Request, Send], Awaitable[httpx.Response]]

_GRACE = 1.0  # seconds, so that the wire's own timeout comes first, with its better message


class WithMiddleware:
    """A wire below robots.txt, the limits and the retries, and above the address guard."""

    def __init__(self, wire: Wire, name: str, middleware: Middleware) -> None:
        self._wire, self._name, self._middleware = wire, name, middleware

    async def send(self, exchange: Exchange) -> Reply:
        call = _Call(self._wire, exchange, self._name)
        with trio.move_on_after(exchange.time_limit + _GRACE):
            try:
                return await call.reply_of(await self._middleware(call.request(), call.send))
            except Failure as failure:
                detail = "" if failure.message == failure.cause else failure.message
                raise Fault(failure.kind, failure.cause, detail=detail) from None
        raise too_slow()


class _Call:
    def __init__(self, wire: Wire, exchange: Exchange, name: str) -> None:
        self._wire, self._exchange, self._name = wire, exchange, name
        self._has_sent = False
        self._reply: Reply | None = None
        self._download: httpx.Response | None = None

    def request(self) -> httpx.Request:
        exchange = self._exchange
        try:
            self._url = httpx.URL(exchange.url)
        except httpx.InvalidURL as error:
            raise Fault("network", "the URL cannot be requested", detail=str(error)) from None
        return httpx.Request(
            exchange.method, self._url, headers=exchange.fields, content=exchange.body
        )

    async def send(self, request: httpx.Request) -> httpx.Response:
        """The host's turn and robots.txt's leave are for one request, to this very path."""
        exchange, url = self._exchange, request.url
        if self._has_sent:
            raise self._misuse("sent a request twice")
        self._has_sent = True
        if request.method != exchange.method or _target(url) != _target(self._url):
            raise self._misuse("changed the method, or more of the URL than its query")
        changed = replace(
            exchange,
            # httpx spells some URLs in its own way.
            url=exchange.url if url == self._url else str(url),
            fields=self._fields(request),
            body=await request.aread() or (exchange.body and b""),
        )
        reply = self._reply = await self._wire.send(changed)
        if exchange.sink:
            unread = httpx.AsyncByteStream()
            self._download = httpx.Response(
                reply.status, headers=reply.headers.fields(), stream=unread, request=request
            )
            return self._download
        headers = _without_encoding(reply.headers.fields())
        content = decoded(reply, exchange.max_size)
        return httpx.Response(reply.status, headers=headers, content=content, request=request)

    def _fields(self, request: httpx.Request) -> list[Field]:
        """The headers, checked as a spec's are, less the `Host` that httpx has added."""
        headers = {name.decode(): value.decode("latin-1") for name, value in request.headers.raw}
        try:
            names = outgoing(request.method, "", headers)
        except ValueError as error:
            raise self._misuse(f"made a request that cannot be sent: {error}") from None
        return [
            (name, value)
            for name, value in request.headers.raw
            if name.decode().lower() in names and (name, value) != (b"Host", self._url.netloc)
        ]

    async def reply_of(self, response: httpx.Response) -> Reply:
        if not isinstance(response, httpx.Response):
            raise self._misuse("returned no `httpx.Response`")
        exchange, fields, body = self._exchange, response.headers.raw, page_memory().buffer()
        if self._download and response is not self._download:
            raise self._misuse("replaced the response of a file, which is on disk by then")
        if not self._download:
            fields, content = _without_encoding(fields), await response.aread()
            if len(content) > exchange.max_size:
                raise too_large(exchange.max_size)
            (exchange.sink or body).write(content)
        # An answer that no server gave lifts no guard.
        public = self._reply.public if self._reply else exchange.public_only
        return Reply(response.status_code, Headers.of(fields), body, public)

    def _misuse(self, what: str) -> Fault:
        return Fault("http", f"the middleware `{self._name}` {what}")


def _target(url: httpx.URL) -> tuple[object, ...]:
    return url.scheme, url.netloc, url.raw_path.partition(b"?")[0]


def _without_encoding(fields: list[Field]) -> list[Field]:
    return [field for field in fields if field[0].lower() != b"content-encoding"]
