"""Any httpx transport as the client's wire.

libcurl is not itself put behind this interface: importing httpx, and building its URL, Request and
Response for each page, would cost more than all the rest of a fetch.
"""

from collections.abc import Callable
from contextlib import suppress

import httpx
import trio

from scraper.values.page_memory import page_memory
from scraper.web.addresses import looks_public
from scraper.web.headers import Headers
from scraper.web.wire import Exchange, Fault, Reply, private_address, too_large, too_slow


class Transport:
    def __init__(
        self,
        transport: httpx.AsyncBaseTransport,
        is_public: Callable[[str], bool],
        looks_up_names: bool,
    ) -> None:
        self._transport = transport
        self._is_public = is_public
        self._looks_up_names = looks_up_names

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
        public = await self._is_public_host(request.url.raw_host.decode())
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
        return Reply(response.status_code, Headers.of(response.headers.raw), body, public)

    async def _is_public_host(self, host: str) -> bool:
        """A name that only the transport can resolve is judged by its looks."""
        is_public = looks_public(host, self._is_public)
        if is_public and self._looks_up_names:
            with suppress(OSError):
                found = await trio.socket.getaddrinfo(host, None, type=trio.socket.SOCK_STREAM)
                return all(self._is_public(str(address[0])) for *_, address in found)
        return is_public
