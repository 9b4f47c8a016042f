"""Telling a job's `finish` graphs that its process keeps failing, which its run cannot do."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from scraper.daemon.models import Settings
from scraper.daemon.process import Process
from scraper.daemon.protocol import Answer, Sources, Unavailable, Version

REPEAT_AFTER_SECONDS = 6 * 3_600

Launch = Callable[[Sources, Settings], Awaitable[tuple[Process, Answer]]]


class Alerts:
    """Sends one at a time, in a process of its own. The job does not wait for it."""

    def __init__(self, launch: Launch, log: Callable[[str], None]) -> None:
        self._launch, self._log = launch, log
        self._wanted, self._queue = trio.open_memory_channel[tuple[Version, str]](0)

    def want(self, version: Version, reason: str, last_sent: float) -> None:
        if version.graphs_with("finish") and abs(time.time() - last_sent) > REPEAT_AFTER_SECONDS:
            with suppress(trio.WouldBlock):  # One is being sent.
                self._wanted.send_nowait((version, reason))

    async def send(self, on_sent: Callable[[], Awaitable[None]]) -> None:
        async for version, reason in self._queue:
            if error := await self._error_of_sending(version, reason):
                self._log(f"The alert has failed, and is sent again at the next failure: {error}")
            else:
                await on_sent()
                self._log("An alert is sent to the `finish` graphs.")

    async def _error_of_sending(self, version: Version, reason: str) -> str | None:
        process, answer = await self._launch(version.sources, version.settings)
        try:
            if not answer.version:
                return answer.problems[0].message
            await process.answer(process.ask(alert=reason))
        except Unavailable as error:
            return str(error)
        finally:
            process.kill()
        return None
