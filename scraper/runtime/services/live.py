"""The services of `serve` and `exec`. Checking a spec does not import their transports."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from scraper.runtime.context import Event, FlowContext, Service, Wait
from scraper.runtime.services.endpoints import Endpoint
from scraper.typing.outline import Node
from scraper.values.conversions import to_text
from scraper.values.secrets import Secret


class Serving(Service):
    """The run's HTTP servers."""

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.runtime.services.serving import Dispatcher

        self._dispatcher = Dispatcher(self.run)
        async with self._dispatcher.opened():
            yield

    def events(self, endpoint: Endpoint, reader: FlowContext) -> Iterator[Event | Wait]:
        return self._dispatcher.events(endpoint, reader)

    def respond(self, flow: FlowContext, value: Any) -> None:
        self._dispatcher.respond(flow, value)


class Command(NamedTuple):
    argv: list[str]
    stdin: Any  # as the spec gave it
    stdin_text: str
    env: dict[str, Any]
    timeout: float
    max_size: int


class Programs(Service):
    """Runs other programs, which do not inherit the variables that hold the spec's secrets."""

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.connectors.programs import Launcher

        secrets = {name for unit in self.run.program.unit.with_imports() for name in unit.env}
        self._launcher = Launcher(hidden=secrets)
        yield

    async def execute(self, command: Command, node: Node, at_once: int) -> tuple[int, bytes, bytes]:
        """The exit code, stdout and stderr. A node has at most `at_once` programs running."""
        argv, _, stdin, variables, timeout, max_size = command
        env = {
            name: self.run.vault.reveal(value) if isinstance(value, Secret) else to_text(value)
            for name, value in variables.items()
        }
        async with self._launcher.turn(node, at_once):
            return await self._launcher.run(argv, stdin.encode(), env, timeout, max_size)
