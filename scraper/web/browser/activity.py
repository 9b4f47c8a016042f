"""Telling when a page has done what a step set off."""

from contextlib import suppress
from typing import Any

import trio

from scraper.web.browser.devtools import Declined
from scraper.web.browser.scripts import source
from scraper.web.browser.tab import Tab
from scraper.web.browser.traffic import Traffic

POLL_SECONDS = 0.04
QUIET_SECONDS = 0.3
# Looks are counted as well as seconds, since on a busy machine the page gets little of a second.
_QUIET_LOOKS = 3
# A page that polls or animates is never quiet. It gets so long with no request in flight.
RESTLESS_SECONDS = 3.0
_STATE = 'window[Symbol.for("scraper")]'


class Activity:
    """Watches the page's requests, and with watch.js its short timers and new elements."""

    def __init__(self, tab: Tab, traffic: Traffic) -> None:
        self._tab, self._traffic = tab, traffic

    async def install(self) -> None:
        await self._tab.add_script(source("watch"))

    async def is_busy(self) -> bool:
        """Whether, once it has drawn what was just done, the page is loading or may be about to."""
        has_timers, _ = await self._look()
        return has_timers or self._traffic.is_loading

    async def settle(self, wanted: float) -> None:
        """Returns when the page has been quiet for the `wanted` seconds."""
        quiet = restless = 0.0
        looks, last, then = 0, None, trio.current_time()
        while looks < _QUIET_LOOKS or quiet < wanted:
            has_timers, changes = await self._look()
            seconds, then = trio.current_time() - then, trio.current_time()
            state = changes, self._traffic.made
            if self._traffic.is_loading or changes is None:
                quiet, looks, last = 0.0, 0, None
            elif has_timers or state != last:
                quiet, looks, last = 0.0, 0, state
                restless += min(seconds, QUIET_SECONDS)
                if restless > RESTLESS_SECONDS:
                    return
            else:
                quiet, looks = quiet + seconds, looks + 1
            await trio.sleep(max(POLL_SECONDS, wanted / 4))

    async def made_file(self) -> str | None:
        """In Base64, a file that the page has made itself and offered as a download."""
        made: str | None = await self._evaluate(f"{_STATE}.files.splice(0).pop()")
        return made

    async def _look(self) -> tuple[bool, str | None]:
        """Whether timers are pending, and what changes with the DOM: None until that is parsed."""
        seen = await self._evaluate(f"{_STATE}.activity()")
        has_timers, changes, ready_state = seen or (True, None, "loading")
        return has_timers, None if ready_state == "loading" else changes

    async def _evaluate(self, code: str) -> Any:
        with suppress(Declined):  # The document is being replaced.
            answer = await self._tab.send(
                "Runtime.evaluate", expression=code, awaitPromise=True, returnByValue=True
            )
            return None if "exceptionDetails" in answer else answer["result"].get("value")
        return None
