"""The service of `notify`. Checking a spec does not import Apprise."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scraper.runtime.context import FlowContext, Service
from scraper.typing.plans import Expr
from scraper.values.failures import Failure, Refused

if TYPE_CHECKING:
    from scraper.connectors.notifications import Recipient

LONGEST_PAUSE_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Addressee:
    """Where one `notify` sends."""

    name: str  # its `to`, as written
    urls: Expr
    retries: int


class Notifying(Service):
    """The URLs are read before any flow starts, so that a wrong one shows before it is needed."""

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        from scraper.connectors.notifications import recipients_at

        run, by_urls = self.run, dict[str, list["Recipient"]]()
        self._recipients: dict[Addressee, list[Recipient]] = {}
        for to in run.program.facts(Addressee):
            try:
                if (urls := run.vault.reveal(to.urls(run.args))) not in by_urls:
                    by_urls[urls] = recipients_at(urls)
            except Failure as failure:
                raise Refused(f"{to.urls.term.span}: {failure.message}") from None
            self._recipients[to] = by_urls[urls]
        yield

    async def send(self, flow: FlowContext, to: Addressee, title: str, text: str) -> None:
        """A recipient that fails keeps the message from no other, and only it is tried again."""
        left = dict.fromkeys(self._recipients[to], Failure("network", "not sent"))
        for attempt in range(to.retries + 1):
            if attempt:
                await flow.pause(min(2 ** (attempt - 1), LONGEST_PAUSE_SECONDS))
            for recipient in list(left):
                try:
                    await recipient.send(title, text)
                    del left[recipient]
                except Failure as failure:
                    left[recipient] = failure
            if not left:
                return
        raise next(iter(left.values()))
