"""The test doubles that a trial has in place of the services that reach outside the process."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from scraper.connectors.brokers import Message
from scraper.runtime.config import RunConfig, Sent
from scraper.runtime.context import Event, FlowContext, Service, Wait
from scraper.runtime.facts import Ingress
from scraper.runtime.services.endpoints import Endpoint, Topic
from scraper.runtime.services.live import Command, Programs, Serving
from scraper.runtime.services.messaging import Messaging
from scraper.runtime.services.notifying import Addressee, Notifying
from scraper.runtime.services.trial import TrialEvents
from scraper.runtime.services.web import Web
from scraper.typing.outline import Node
from scraper.typing.plans import Cursor
from scraper.values.conversions import to_json
from scraper.values.page import Page
from scraper.web import replay
from scraper.web.settings import Request

if TYPE_CHECKING:
    from scraper.web.downloads import Download
    from scraper.web.middleware import Middleware
    from scraper.web.wire import Proxy


def doubles_for(config: RunConfig) -> dict[type[Service], type[Service]]:
    web = _RecordingWeb if config.transport is None else _ReplayingWeb
    return {
        Web: web,
        Serving: _Serving,
        Messaging: _Messaging,
        Programs: _Programs,
        Notifying: _Notifying,
    }


class _Serving(Serving):
    """Opens no port. Requests come from the test, and answers go to the run's observer."""

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        self._unanswered: dict[int, str] = {}  # the served path, by the request's round
        yield

    def events(self, endpoint: Endpoint, reader: FlowContext) -> Iterator[Event | Wait]:
        for each in TrialEvents.of(self.run).take(endpoint.ingress):
            if not isinstance(each, Wait):
                each = Event(each, self.run.state.new_event(reader.lineage.round))
                self._unanswered[each.round] = endpoint.ingress.name
            yield each

    def respond(self, flow: FlowContext, value: Any) -> None:
        run, round = self.run, flow.lineage.round
        if (path := self._unanswered.pop(round, None)) and not run.state.has_failed(round):
            to_json(value := run.masked(value))  # What a real run could not send fails here too.
            run.observer.sent(Sent("respond", path, value))


class _Messaging(Messaging):
    """Connects to no broker. Messages come from the test, and go to the run's observer."""

    running = Service.running

    async def publish(self, topic: Topic, value: Any, is_text: bool, key: str | int | None) -> None:
        self.run.observer.sent(Sent("publish", topic.name, value))

    def subscribe(
        self, topic: Topic, ingress: Ingress, cursor: Cursor, decode: Callable[[Message], Any]
    ) -> Iterator[Any]:
        return TrialEvents.of(self.run).take(ingress)


class _Programs(Programs):
    """Tells the run's observer of each command, which then succeeds and prints nothing."""

    async def execute(self, command: Command, node: Node, at_once: int) -> tuple[int, bytes, bytes]:
        sent = {"argv": command.argv, "stdin": command.stdin}
        self.run.observer.sent(Sent("exec", command.argv[0], sent))
        return 0, b"", b""


class _Notifying(Notifying):
    """Tells the run's observer of each notification. Its URL need not be a real one."""

    running = Service.running

    async def send(self, flow: FlowContext, to: Addressee, title: str, text: str) -> None:
        sent = {"to": to.name, **({"title": title} if title else {}), "text": text}
        self.run.observer.sent(Sent("notify", "notify", sent))


class _TrialWeb(Web):
    def download_to(self, path: str) -> Download:
        return super().download_to(str(self.run.folder / "download"))


class _RecordingWeb(_TrialWeb):
    """Uses the real network, and gives each reply and rendered page to the run's observer."""

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        async with super().running(stored):
            self.client.on_reply = self.run.observer.answered
            yield

    async def _render(self, request: Request, wait_for: str | None) -> Page:
        page = await super()._render(request, wait_for)
        if request.browsing:
            self.run.observer.browsed(request.method, request.url, replay.answers(request, page))
        else:
            self.run.observer.rendered(request.url, page)
        return page


class _ReplayingWeb(_TrialWeb):
    """Reads saved pages, which need no proxy, middleware or browser: those came before."""

    def _middleware(self) -> list[tuple[str, Middleware]]:
        return []

    def _read_proxies(self) -> list[Proxy]:
        return []

    async def _open_browser(self) -> None:
        pass

    async def _render(self, request: Request, wait_for: str | None) -> Page:
        if request.browsing:
            return await replay.page_for(request, self.client.fetch)
        return await self.client.fetch(request)
