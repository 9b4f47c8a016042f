"""A Chromium that is cut off from the network, and the tabs that it keeps for later pages."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio

from scraper.values.failures import Refused
from scraper.web.browser.devtools import Connection, Crashed, Declined, launch
from scraper.web.browser.tab import Tab, open_tab

TABS = 8
# A tab's process holds on to memory from earlier pages.
PAGES_PER_TAB = 100
_SECONDS_TO_OPEN = 60

# The headless shell has no window to draw around a page, and takes half the time.
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_NAMES = (*_SHELLS, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_NO_NETWORK = (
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
)
_UNATTENDED = (
    "--headless",
    "--no-startup-window",
    "--no-first-run",
    "--block-new-web-contents",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--log-level=3",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-dev-shm-usage",  # It is small in a container.
    "--js-flags=--max-old-space-size=1024",
)
# Each page runs as in the front window of a desktop with a mouse, and WebGL needs no GPU.
_AS_ON_A_DESKTOP = (
    "--allow-pre-commit-input",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,"
    "primaryPointerType=4,availablePointerTypes=4",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-ipc-flooding-protection",
    "--disable-renderer-backgrounding",
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--hide-scrollbars",
)
_FEATURES_OFF = (
    # These would change the address that is asked for.
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    # These spend time on each new document.
    "RenderDocument",
    "PaintHolding",
    "ProactivelySwapBrowsingInstance",
    "OptimizationHints",
    "Translate",
    "MediaRouter",
)
_FLAGS = (
    *_NO_NETWORK,
    *_UNATTENDED,
    *_AS_ON_A_DESKTOP,
    f"--disable-features={','.join(_FEATURES_OFF)}",
    "--disable-back-forward-cache",
    "--enable-features=NetworkServiceInProcess2",
)


def _locate(executable: str | None) -> str:
    if path := next(filter(None, map(shutil.which, [executable] if executable else _NAMES)), None):
        return path
    raise Refused(
        f"`render` needs Chromium, and there is no program `{executable or 'chromium'}`: "
        "install it (on Debian: apt-get install chromium-headless-shell), or give its path as "
        "`browser` under `http`"
    )


class Chromium:
    """Opening a tab costs several times as much as a page, so tabs are cleared and used again."""

    def __init__(self, executable: str | None) -> None:
        self._executable = _locate(executable)
        self._connection: Connection | None = None
        self._starting = trio.Lock()
        self._turns = trio.Semaphore(TABS)
        self._idle: dict[Tab, object] = {}

    @asynccontextmanager
    async def tab(self, visitor: object) -> AsyncIterator[Tab]:
        """A blank tab with empty storage.

        It may have cached the scripts and styles of earlier pages of an equal `visitor`. With
        None it is new, and is closed afterwards.
        """
        async with self._turns:
            tab = self._take_idle(visitor) or await self._open()
            try:
                yield tab
                if visitor is not None and tab.pages < PAGES_PER_TAB and await tab.clear():
                    self._idle[tab] = visitor
            finally:
                if tab not in self._idle:
                    tab.close()

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    def _take_idle(self, visitor: object) -> Tab | None:
        """If none will do and there is no room for another, the longest idle one is closed."""
        for tab in reversed(self._idle):
            if tab.is_open and self._idle[tab] == visitor:
                del self._idle[tab]
                return tab
        while len(self._idle) > self._turns.value:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            oldest.close()
        return None

    async def _open(self) -> Tab:
        # If no tab opens, Chromium has died or hangs, and is started again once.
        dead = None
        for _ in range(2):
            connection = await self._connection_other_than(dead)
            # It is not cancelled halfway, which would leave a tab that nobody closes.
            with trio.move_on_after(_SECONDS_TO_OPEN, shield=True), suppress(Crashed, Declined):
                return await open_tab(connection)
            dead = connection
        raise Crashed

    async def _connection_other_than(self, dead: Connection | None) -> Connection:
        async with self._starting:
            if self._connection is None or self._connection is dead:
                await self.close()
                # Chromium refuses to start as root with its sandbox.
                sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
                self._connection = await launch(self._executable, [*_FLAGS, *sandbox])
            return self._connection
