"""Any httpx transport as the client's wire.

libcurl is not itself put behind this interface: importing httpx, and building its URL, Request and
Response for each page, would cost more than all the rest of a fetch.
"""

from collections.abc import Callable

import httpx
import trio

from scraper.values.page_memory import page_memory
from scraper.web.addresses import looks_public
from scraper.web.headers import Headers
from scraper.web.wire import Exchange, Fault, Reply, private_address, too_large, too_slow


class Transport:
    def __init__(
        self, transport: httpx.AsyncBaseTransport, is_public: Callable[[str], bool]
    ) -> None:
        self._transport = transport
        self._is_public = is_public

    async def send(self, exchange: Exchange) -> Reply:
        try:
            with trio.move_on_after(exchange.time_limit):
                await trio.lowlevel.checkpoint()
                return await self._send(exchange)
        except httpx.InvalidURL as error:
            raise Fault("network", "the URL cannot be requested", detail=str(error)) from error
        except httpx.TransportError as error:
            cause = f"the transport raised {type(error).__name__}"
            raise Fault("network", cause, detail=str(error), transient=True) from error
        raise too_slow()

    async def _send(self, exchange: Exchange) -> Reply:
        request = httpx.Request(
            exchange.method, exchange.url, headers=exchange.fields, content=exchange.body
        )
        public = looks_public(request.url.host, self._is_public)
        if exchange.public_only and not public:
            raise private_address()
        response = await self._transport.handle_async_request(request)
        assert isinstance(response.stream, httpx.AsyncByteStream)
        body, size = page_memory().buffer(), 0
        write = exchange.sink.write if exchange.sink else body.write
        try:
            async for chunk in response.stream:
                if (size := size + len(chunk)) > exchange.max_size:
                    raise too_large(exchange.max_size)
                write(chunk)
        finally:
            await response.aclose()
        head = b"\n" + b"".join(b"%b: %b\n" % field for field in response.headers.raw)
        return Reply(response.status_code, Headers(head), body, public)
