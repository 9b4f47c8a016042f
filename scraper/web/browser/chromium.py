"""A Chromium that is cut off from the network, and its tabs.

Tabs are driven by the DevTools protocol. Playwright's own `route` would not do: it misses the
hops of a redirect, and grants every cross-origin request that it answers.
"""

from __future__ import annotations

import asyncio
import math
import os
import shutil
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import trio

from scraper.values.failures import Failure, Refused
from scraper.web.browser.sideloop import SideLoop

if TYPE_CHECKING:
    from playwright.async_api import Browser, CDPSession

Message = dict[str, Any]

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_FLAGS = (
    # Every connection begins with the resolver, even one to an IP address...
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # ...except for WebRTC's datagrams. Chromium and its headless shell spell this differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-quic",
    "--disable-sync",
    "--no-pings",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=1024",
)
_SECONDS_TO_CLOSE = 10


class Crashed(Exception):
    """The tab is gone, or all of Chromium."""


class Declined(Exception):
    """A live tab refused a command, as it does when its document has just been replaced."""


class Tab:
    """A blank page with cookies and storage of its own."""

    _session: CDPSession

    def __init__(self, loop: SideLoop) -> None:
        self._loop = loop
        self._intercepted, self.requests = trio.open_memory_channel[Message](math.inf)
        """What the page asks for, each waiting for an answer. It ends if the tab crashes."""

    async def send(self, command: str, **parameters: Any) -> Message:
        return await self._loop.result(self._loop.start(self._send(command, parameters)))

    async def _send(self, command: str, parameters: Message) -> Message:
        try:
            return await self._session.send(command, parameters)
        except Exception as error:  # Playwright raises a bare one when its driver dies.
            raise (Declined if "Protocol error" in str(error) else Crashed)(error) from error

    async def open_in(self, browser: Browser, cleanup: AsyncExitStack) -> None:
        context = await browser.new_context(service_workers="block", accept_downloads=False)
        cleanup.push_async_callback(context.close)
        page = await context.new_page()
        self._session = await context.new_cdp_session(page)
        self._session.on("Fetch.requestPaused", partial(self._loop.in_trio, self._paused))
        page.on("crash", lambda _: self._loop.in_trio(self._intercepted.close))
        page.on("close", lambda _: self._loop.in_trio(self._intercepted.close))
        await self._session.send("Fetch.enable")

    def _paused(self, request: Message) -> None:
        with suppress(trio.ClosedResourceError):
            self._intercepted.send_nowait(request)


def _locate(executable: str | None) -> str:
    names = (executable,) if executable else _NAMES
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    raise Refused(
        f"`render` needs Chromium, and there is no program `{names[0]}`: install it (on Debian: "
        "apt-get install chromium), or give its path as `browser` under `http`"
    )


class Chromium:
    """`tab` and `close` run on trio, and the other coroutines on the side loop.

    Playwright's driver and Chromium each end when the pipe from their parent closes, so not even
    `kill -9` leaves them behind.
    """

    def __init__(self, executable: str | None) -> None:
        self._executable = _locate(executable)
        self._browser: Browser | None = None
        self._processes = AsyncExitStack()
        self._starting = asyncio.Lock()

    @cached_property
    def _loop(self) -> SideLoop:
        return SideLoop()

    @asynccontextmanager
    async def tab(self) -> AsyncIterator[Tab]:
        tab, cleanup = Tab(self._loop), AsyncExitStack()
        opening = self._loop.start(self._open(tab, cleanup))
        try:
            await self._loop.result(opening)
            yield tab
        finally:
            self._loop.start(_close_after(opening, cleanup))

    async def close(self) -> None:
        if "_loop" in vars(self):
            with trio.move_on_after(_SECONDS_TO_CLOSE, shield=True):
                await self._loop.result(self._loop.start(self._stop()))
            self._loop.stop()

    async def _open(self, tab: Tab, cleanup: AsyncExitStack) -> None:
        # If no tab opens, Chromium or Playwright's driver has died, and is started again once.
        dead = None
        for _ in range(2):
            browser = await self._browser_other_than(dead)
            with suppress(Exception):
                return await tab.open_in(browser, cleanup)
            dead = browser
        raise Crashed

    async def _browser_other_than(self, dead: Browser | None) -> Browser:
        async with self._starting:
            if self._browser is None or self._browser is dead:
                await _close(self._processes)
                self._browser = await self._launch()
            return self._browser

    async def _launch(self) -> Browser:
        from playwright.async_api import Error, async_playwright

        playwright = await self._processes.enter_async_context(async_playwright())
        try:
            return await playwright.chromium.launch(
                executable_path=self._executable,
                args=_FLAGS,
                ignore_default_args=["--disable-popup-blocking"],
                chromium_sandbox=os.geteuid() != 0,  # It refuses to start as root with one.
                handle_sigint=False,
            )
        except Error as error:
            cause = f"{self._executable} did not start"
            raise Failure("network", f"{cause}: {error.message[:2000]}", cause=cause) from None

    async def _stop(self) -> None:
        async with self._starting:
            await _close(self._processes)


async def _close_after(opening: Future[None], cleanup: AsyncExitStack) -> None:
    await asyncio.gather(asyncio.wrap_future(opening), return_exceptions=True)
    await _close(cleanup)


async def _close(opened: AsyncExitStack) -> None:
    with suppress(Exception):  # What has crashed cannot be closed, and need not be.
        await opened.aclose()
