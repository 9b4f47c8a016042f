"""Turning HTTP requests into flows. A request is answered once its flow's effects are stored."""

from __future__ import annotations

import errno
import hmac
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import trio

from scraper.connectors.contents import content_of
from scraper.connectors.forgery import forgery_reason
from scraper.connectors.http import Answer, Rejection, Request, Server
from scraper.runtime.context import Event, FlowContext, Wait
from scraper.runtime.report import FailureRecord
from scraper.runtime.services.endpoints import Endpoint
from scraper.values.conversions import to_json
from scraper.values.failures import Failure, Refused

if TYPE_CHECKING:
    from scraper.runtime.context import RunContext

Routes = dict[str, dict[str, Endpoint]]  # by path, then method

_DONE = Answer(HTTPStatus.NO_CONTENT)
_FAILED = Rejection(HTTPStatus.INTERNAL_SERVER_ERROR, "the request's flow failed").answer


class _PendingRequest:
    """A request that has been accepted, and waits for its answer."""

    round = 0  # given when its flow starts
    answer = _DONE

    def __init__(self, endpoint: Endpoint, element: Any) -> None:
        self.endpoint, self.element = endpoint, element
        self.answered = trio.Event()


class Dispatcher:
    """Listens on the served ports, and queues each request for the `serve` node of its path."""

    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._queues: defaultdict[Endpoint, deque[_PendingRequest]] = defaultdict(deque)
        self._readers: defaultdict[Endpoint, trio.Event] = defaultdict(trio.Event)
        self._under_way: dict[int, _PendingRequest] = {}  # by round
        self._unstored: list[_PendingRequest] = []
        self._has_unstored = trio.Event()
        self._tokens: dict[Endpoint, bytes] = {}
        self._forgery_reasons: set[str] = set()

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            servers = [
                (
                    Server(partial(self._handle, routes), self._run.log),
                    await self._listen(stack, *address, routes),
                )
                for address, routes in self._routes().items()
            ]
            async with trio.open_nursery() as nursery:
                for server, listeners in servers:
                    nursery.start_soon(trio.serve_listeners, server.serve, listeners)
                nursery.start_soon(self._acknowledge)
                yield
                nursery.cancel_scope.cancel()

    def events(self, endpoint: Endpoint, reader: FlowContext) -> Iterator[Event | Wait]:
        queue = self._queues[endpoint]
        while True:
            if not queue:
                yield Wait(self._readers[endpoint].wait)
                continue
            pending = queue.popleft()
            pending.round = self._run.state.new_event(
                reader.lineage.round, partial(self._end, pending)
            )
            self._under_way[pending.round] = pending
            yield Event(pending.element, pending.round)

    def respond(self, flow: FlowContext, value: Any) -> None:
        """Does nothing if the request has its answer already, or came before a crash."""
        run, round = self._run, flow.lineage.round
        if pending := self._under_way.get(round):
            has_failed = run.state.has_failed(round)
            answer = _FAILED if has_failed else Answer(HTTPStatus.OK, to_json(run.masked(value)))
            self._set_answer(pending, answer)

    def _routes(self) -> dict[tuple[str, int], Routes]:
        run = self._run
        ports: dict[tuple[str, int], Routes] = {}
        for endpoint in run.program.facts(Endpoint):
            path, at = endpoint.ingress.name, endpoint.port.term.span
            try:
                address = endpoint.host(run.args), endpoint.port(run.args)
                token = endpoint.token and run.vault.reveal(endpoint.token(run.args))
            except Failure as failure:
                raise Refused(f"{at}: {failure.message}") from None
            if not address[0] or not 0 <= address[1] <= 65535:
                raise Refused(f"{at}: `{address[0]}:{address[1]}` is not a host and a port")
            if token == "":
                raise Refused(f"the `token` of {path} is empty")
            if token:
                self._tokens[endpoint] = token.encode()
            methods = ports.setdefault(address, {}).setdefault(unquote(path), {})
            if methods.keys() & endpoint.methods:
                raise Refused(f"{path} is served twice on port {address[1]}")
            methods |= dict.fromkeys(endpoint.methods, endpoint)
        return ports

    async def _listen(
        self, stack: AsyncExitStack, host: str, port: int, routes: Routes
    ) -> list[trio.SocketListener]:
        try:
            listeners = await trio.open_tcp_listeners(port, host=host)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            if getattr(error, "errno", None) == errno.EADDRINUSE:
                cause = "the port is in use. Stop the program that has it, or set another `port`"
            raise Refused(f"cannot serve on {host}:{port}: {cause}") from None
        for listener in listeners:
            await stack.enter_async_context(listener)
            host, port = listener.socket.getsockname()[:2]
            for path in routes:
                self._run.log(f"serving http://{f'[{host}]' if ':' in host else host}:{port}{path}")
        return listeners

    async def _handle(self, routes: Routes, request: Request) -> Answer:
        methods = routes.get(unquote(request.path))
        if not methods:
            raise Rejection(HTTPStatus.NOT_FOUND, "nothing is served at this path")
        endpoint = methods.get(request.method)
        if not endpoint:
            cause, allow = f"this path takes {' or '.join(methods)}", ", ".join(methods)
            raise Rejection(HTTPStatus.METHOD_NOT_ALLOWED, cause, f"allow: {allow}")
        self._admit(endpoint, request)
        body = await request.body(endpoint.max_size)
        try:
            element = endpoint.ingress.convert(content_of(request, body, endpoint.shape), None)
        except Failure as failure:
            raise Rejection(HTTPStatus.BAD_REQUEST, failure.message) from None
        return await self._answer_to(_PendingRequest(endpoint, element))

    def _admit(self, endpoint: Endpoint, request: Request) -> None:
        if token := self._tokens.get(endpoint):
            scheme, _, given = request.headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given, token):
                cause = "this path needs its token, as `Authorization: Bearer TOKEN`"
                raise Rejection(HTTPStatus.UNAUTHORIZED, cause, "www-authenticate: Bearer")
        elif reason := forgery_reason(request.headers, endpoint.hosts):
            cause = f"refused a request for {endpoint.ingress.name}: {reason}"
            if cause not in self._forgery_reasons:
                self._forgery_reasons.add(cause)
                self._run.log(cause)
            raise Rejection(HTTPStatus.FORBIDDEN, cause)

    async def _answer_to(self, pending: _PendingRequest) -> Answer:
        endpoint = pending.endpoint
        self._queues[endpoint].append(pending)
        if endpoint in self._readers:
            self._readers.pop(endpoint).set()
        with trio.move_on_after(endpoint.timeout):
            await pending.answered.wait()
            return pending.answer
        if pending.round:
            cause = f"there is no answer after {endpoint.timeout:g}s; the request's flow goes on"
            raise Rejection(HTTPStatus.GATEWAY_TIMEOUT, cause)
        self._queues[endpoint].remove(pending)
        cause = "too many requests are under way; this one has had no effect"
        raise Rejection(HTTPStatus.SERVICE_UNAVAILABLE, cause, "retry-after: 1")

    def _end(self, pending: _PendingRequest, failure: FailureRecord | None) -> None:
        if pending.round in self._under_way:
            self._set_answer(pending, _FAILED if failure else _DONE)

    def _set_answer(self, pending: _PendingRequest, answer: Answer) -> None:
        del self._under_way[pending.round]
        pending.answer = answer
        self._unstored.append(pending)
        self._has_unstored.set()

    async def _acknowledge(self) -> None:
        """Release answers in batches, each after one checkpoint that began when they were ready."""
        while True:
            await self._has_unstored.wait()
            ready, self._unstored, self._has_unstored = self._unstored, [], trio.Event()
            await self._run.state.checkpoint()
            for pending in ready:
                pending.answered.set()
