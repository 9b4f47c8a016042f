"""An HTTP/1.1 server that answers in JSON. h11 parses, and each connection has a task."""

from __future__ import annotations

import traceback
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any, NamedTuple

import h11
import trio

from scraper.values.conversions import to_json

MAX_CONNECTIONS = 512
MAX_HEAD_BYTES = 65_536
IDLE_SECONDS = 60
TRANSFER_SECONDS = 20

_STATUS_LINES = {status: f"HTTP/1.1 {status:d} {status.phrase}\r\n" for status in HTTPStatus}
_NOT_REUSABLE = (h11.IDLE, h11.SEND_BODY, h11.MUST_CLOSE, h11.ERROR)
_SECURITY_HEADERS = (
    "cache-control: no-store\r\n"
    "x-content-type-options: nosniff\r\n"
    "cross-origin-resource-policy: same-origin\r\n"
)


class Answer(NamedTuple):
    status: HTTPStatus
    json: str = ""
    header: str = ""

    def encode(self, is_last: bool, with_body: bool = True) -> bytes:
        body = self.json.encode()
        head = (
            _STATUS_LINES[self.status] + _SECURITY_HEADERS + (self.header and f"{self.header}\r\n")
        )
        if body:
            head += f"content-type: application/json\r\ncontent-length: {len(body)}\r\n"
        head += "connection: close\r\n\r\n" if is_last else "\r\n"
        return head.encode() + (body if with_body else b"")


class Rejection(Exception):
    def __init__(self, status: HTTPStatus, cause: str, header: str = "") -> None:
        super().__init__(cause)
        self.answer = Answer(status, to_json({"error": cause}), header)


class Request:
    """One request, of which only the head is read until `body` is called."""

    method = path = query = ""
    headers: dict[bytes, bytes]

    def __init__(self, stream: trio.SocketStream, received: bytes) -> None:
        self._stream = stream
        # Answers bypass h11, which halves its cost, so each request needs a new parser.
        self._parser = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        self._parser.receive_data(received)
        self._deadline = trio.current_time() + TRANSFER_SECONDS

    @property
    def leftover(self) -> bytes | None:
        """The bytes already read of the next request, or None if the connection must close."""
        is_reusable = self._parser.their_state not in _NOT_REUSABLE
        return self._parser.trailing_data[0] if is_reusable else None

    async def read_head(self) -> None:
        head = await self._next_event()
        self.method = head.method.decode()
        self.path, _, self.query = head.target.decode().partition("?")
        self.headers = dict(head.headers)

    async def body(self, limit: int) -> bytes:
        body = bytearray()
        if int(self.headers.get(b"content-length", 0)) <= limit:
            if self._parser.they_are_waiting_for_100_continue:
                await self._stream.send_all(b"HTTP/1.1 100 Continue\r\n\r\n")
            while len(body) <= limit:
                event = await self._next_event()
                if event.__class__ is h11.EndOfMessage:
                    return bytes(body)
                body += event.data
        raise Rejection(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"the body is over {limit:,} bytes")

    async def _next_event(self) -> Any:
        try:
            while (event := self._parser.next_event()) is h11.NEED_DATA:
                with trio.fail_at(self._deadline):
                    self._parser.receive_data(await self._stream.receive_some())
        except h11.RemoteProtocolError as error:
            raise Rejection(HTTPStatus(error.error_status_hint), f"bad HTTP: {error}") from None
        except trio.TooSlowError:
            cause = f"the request took more than {TRANSFER_SECONDS}s to arrive"
            raise Rejection(HTTPStatus.REQUEST_TIMEOUT, cause) from None
        return event


class Server:
    def __init__(
        self, handle: Callable[[Request], Awaitable[Answer]], log: Callable[[str], None]
    ) -> None:
        self._handle, self._log = handle, log
        self._connections = 0

    async def serve(self, stream: trio.SocketStream) -> None:
        has_room = self._connections < MAX_CONNECTIONS
        self._connections += has_room
        try:
            if has_room:
                await self._serve_requests(stream)
            else:
                cause = f"there are {MAX_CONNECTIONS} connections already"
                answer = Rejection(HTTPStatus.SERVICE_UNAVAILABLE, cause).answer
                await _send_last(stream, answer.encode(is_last=True))
        except (trio.BrokenResourceError, trio.TooSlowError):
            pass
        except Exception:  # A bug that one client runs into must not end the run.
            self._log(f"internal error in a connection:\n{traceback.format_exc()}")
        finally:
            self._connections -= has_room

    async def _serve_requests(self, stream: trio.SocketStream) -> None:
        with trio.fail_after(IDLE_SECONDS):
            received = await stream.receive_some()
        while received:
            request = Request(stream, received)
            try:
                await request.read_head()
                answer = await self._handle(request)
            except Rejection as rejection:
                answer = rejection.answer
            leftover = request.leftover
            data = answer.encode(leftover is None, with_body=request.method != "HEAD")
            if leftover is None:
                return await _send_last(stream, data)
            with trio.fail_after(IDLE_SECONDS):
                await stream.send_all(data)
                received = leftover or await stream.receive_some()
        return None


async def _send_last(stream: trio.SocketStream, data: bytes) -> None:
    with trio.fail_after(IDLE_SECONDS):
        await stream.send_all(data)
        await stream.send_eof()
    # Closing with input unread resets the connection, and the client may never see the answer.
    with trio.move_on_after(2):
        async for _ in stream:
            pass
