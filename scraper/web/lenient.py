"""HTTP/1.1 for servers whose replies browsers accept and libcurl refuses.

libcurl only connects, so TLS, proxies and the address guard work as usual. This module repairs
the head of the reply, and h11 reads the body.
"""

import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote_to_bytes, urlsplit

import h11
import pycurl
import trio

from scraper.web.headers import Headers
from scraper.web.wire import (
    Exchange,
    Fault,
    cut_short,
    headers_too_large,
    not_http,
    too_large,
    too_slow,
)

_MAX_HEAD = 300_000
_MAX_JUNK = 1024
_STATUS_LINE = re.compile(rb"HTTP(?:/[\d.]*)? +([1-9]\d\d)\b", re.IGNORECASE)
_BLANK_LINE = re.compile(rb"\n\r?\n")


async def send_and_receive(
    easy: pycurl.Curl, exchange: Exchange, write: Callable[[bytes], object]
) -> tuple[int, Headers]:
    """One exchange on a handle that is connected. The body goes to `write`."""
    connection = _Connection(easy, exchange.timeout)
    parser = h11.Connection(h11.CLIENT)
    parser.send(h11.Request(method=exchange.method, target="/", headers=[("Host", "")]))
    try:
        await connection.send(_request(exchange))
        status, headers, rest = await _head(connection)
        parser.receive_data(b"HTTP/1.1 %d X\r\n%b\r\n%b" % (status, _framing(headers), rest))
        size = 0
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                parser.receive_data(await connection.receive())
            elif isinstance(event, h11.Data):
                if (size := size + len(event.data)) > exchange.max_size:
                    raise too_large(exchange.max_size)
                if write(bytes(event.data)) == 0:
                    raise Fault("io", "the body cannot be written")
    except (h11.RemoteProtocolError, pycurl.error):
        raise cut_short() from None
    return status, headers


class _Connection:
    def __init__(self, easy: pycurl.Curl, longest_stall: float) -> None:
        self._easy = easy
        self._longest_stall = longest_stall
        self._socket: int = easy.getinfo(pycurl.ACTIVESOCKET)

    async def send(self, data: bytes) -> None:
        while data:
            await trio.lowlevel.wait_writable(self._socket)
            with suppress(BlockingIOError):
                data = data[self._easy.send(data) :]

    async def receive(self) -> bytes:
        # TLS may hold bytes that the socket no longer shows, so read before waiting.
        await trio.lowlevel.checkpoint()
        with trio.move_on_after(self._longest_stall):
            while True:
                with suppress(BlockingIOError):
                    return self._easy.recv(65536)
                await trio.lowlevel.wait_readable(self._socket)
        raise too_slow()


def _request(exchange: Exchange) -> bytes:
    login, _, host = urlsplit(exchange.url).netloc.rpartition("@")
    target = "/" + exchange.url.partition("#")[0].split("/", 3)[3]
    fields = {b"host": host.encode()}
    if login:
        pair = unquote_to_bytes(login if ":" in login else login + ":")
        fields[b"authorization"] = b"Basic " + b64encode(pair)
    fields |= {name.lower(): value for name, value in exchange.fields}
    fields[b"connection"] = b"close"
    if exchange.body is not None or not exchange.repeatable:
        fields[b"content-length"] = b"%d" % len(exchange.body or b"")
    lines = b"".join(b"%b: %b\r\n" % (name.title(), value) for name, value in fields.items())
    return (
        f"{exchange.method} {target} HTTP/1.1\r\n".encode()
        + lines
        + b"\r\n"
        + (exchange.body or b"")
    )


async def _head(connection: _Connection) -> tuple[int, Headers, bytes]:
    """The status and fields of the final response, and what has arrived of its body."""
    data, start = b"", 0
    while True:
        status = _STATUS_LINE.search(data, start, start + _MAX_JUNK)
        if status and (end := _BLANK_LINE.search(data, status.start())):
            if int(status[1]) >= 200:
                return (
                    int(status[1]),
                    _repaired(data[status.start() : end.end()]),
                    data[end.end() :],
                )
            start = end.end()
        elif len(data) > _MAX_HEAD:
            raise headers_too_large()
        elif (status or len(data) < start + _MAX_JUNK) and (more := await connection.receive()):
            data += more
        else:
            raise cut_short() if status or not data else not_http()


def _repaired(head: bytes) -> Headers:
    unfolded = re.sub(rb"[\r\n]+[ \t]+", b" ", head)
    fields = (line.partition(b":") for line in unfolded.splitlines()[1:])
    lines = (b"%b:%b\n" % (name.strip(), value) for name, colon, value in fields if colon)
    headers = Headers(b"\n" + b"".join(lines))
    # These mean that the reply may be two spliced together, and browsers refuse them too.
    if b"\0" in head or len(set(headers.raw(b"location"))) > 1 or len(_lengths(headers)) > 1:
        raise not_http()
    return headers


def _lengths(headers: Headers) -> set[bytes]:
    return {each.strip() for each in b",".join(headers.raw(b"content-length")).split(b",")}


def _framing(headers: Headers) -> bytes:
    if "chunked" in headers.get("transfer-encoding", "").lower():
        return b"Transfer-Encoding: chunked\r\n"
    [length] = _lengths(headers)
    return b"Content-Length: %b\r\n" % length if length.isdigit() and len(length) < 19 else b""
