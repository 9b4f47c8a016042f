"""One of Chromium's tabs, with cookies and storage of its own."""

import math
from contextlib import suppress
from typing import Any

import trio

from scraper.web.browser.devtools import Channel, Connection, Crashed, Declined, Message

_SCREEN = {"width": 1280, "height": 720, "screenWidth": 1280, "screenHeight": 720}
# A service worker could not be loaded, and a page that awaits its own would stop at the error.
_NO_SERVICE_WORKER = "try { navigator.serviceWorker.register = async () => {} } catch {}"
# Chromium's own command for clearing data misses these.
_FORGET = 'sessionStorage.clear(); localStorage.clear(); name = ""'
_BLANK = "about:blank"
_SECONDS_TO_CLEAR = 3


class Tab:
    def __init__(self, browser: Channel, channel: Channel, context: str, frame: str) -> None:
        self.frame = frame
        """The id of its main frame."""
        self.pages = 0
        """How many pages it has been cleared of."""
        self._browser, self._channel, self._context = browser, channel, context
        self._origins: set[str] = set()
        self._scripts: list[str] = []
        self._is_blank = trio.Event()
        self._intercepted, self.requests = trio.open_memory_channel[Message](math.inf)
        """What the page asks for, each waiting for an answer. It ends if the tab crashes."""
        channel.on_event = self._on_event
        channel.on_close = lambda: self._intercepted.close()

    @property
    def is_open(self) -> bool:
        return self._channel.is_open

    async def send(self, command: str, /, **parameters: Any) -> Message:
        return await self._channel.send(command, **parameters)

    async def add_script(self, source: str) -> None:
        """Runs it in each new document, before the document's own, until the tab is cleared."""
        added = await self.send("Page.addScriptToEvaluateOnNewDocument", source=source)
        self._scripts.append(added["identifier"])

    async def clear(self) -> bool:
        """Ends the page and removes all that it has stored. False if that could not be done."""
        with trio.move_on_after(_SECONDS_TO_CLEAR), suppress(Declined, Crashed):
            await self._leave_page()
            if len(self._origins) == 1 and await self._forget(*self._origins):
                self._intercepted, self.requests = trio.open_memory_channel[Message](math.inf)
                self.pages += 1
                return self.is_open
        return False

    def close(self) -> None:
        self._browser.tell("Target.disposeBrowserContext", browserContextId=self._context)

    async def _leave_page(self) -> None:
        while self._scripts:
            script = self._scripts.pop()
            self._channel.tell("Page.removeScriptToEvaluateOnNewDocument", identifier=script)
        self._intercepted.close()
        self._is_blank = trio.Event()
        # When a script goes there, the blank page has the same origin and can reach its storage.
        self._channel.tell("Runtime.evaluate", expression=f'location.replace("{_BLANK}")')
        await self._is_blank.wait()

    async def _forget(self, origin: str) -> bool:
        if "exceptionDetails" in await self.send("Runtime.evaluate", expression=_FORGET):
            return False
        await self.send("Page.resetNavigationHistory")
        await self.send("Network.clearBrowserCookies")
        await self.send("Storage.clearDataForOrigin", origin=origin, storageTypes="all")
        return True

    def _on_event(self, name: str, event: Message) -> None:
        if name == "Fetch.requestPaused":
            try:
                self._intercepted.send_nowait(event)
            except trio.ClosedResourceError:
                request = event["requestId"]
                self._channel.tell("Fetch.failRequest", requestId=request, errorReason="Aborted")
        elif name == "Page.frameNavigated" and event["frame"]["id"] == self.frame:
            if event["frame"]["url"] == _BLANK:
                self._is_blank.set()
            else:
                self._origins.add(event["frame"]["securityOrigin"])
        elif name == "Page.javascriptDialogOpening":
            self._channel.tell(
                "Page.handleJavaScriptDialog", accept=event["type"] == "beforeunload"
            )
        elif name == "Inspector.targetCrashed":
            self._channel.close()


async def open_tab(connection: Connection) -> Tab:
    browser = connection.browser
    context = await browser.send("Target.createBrowserContext")
    browser.tell("Browser.setDownloadBehavior", behavior="deny", **context)
    target = (await browser.send("Target.createTarget", url=_BLANK, **context))["targetId"]
    channel = await connection.attach(target)
    tab = Tab(browser, channel, context["browserContextId"], target)
    channel.tell("Inspector.enable")
    channel.tell("Page.enable")
    channel.tell("Page.addScriptToEvaluateOnNewDocument", source=_NO_SERVICE_WORKER)
    channel.tell("Emulation.setFocusEmulationEnabled", enabled=True)
    channel.tell("Emulation.setDeviceMetricsOverride", **_SCREEN, deviceScaleFactor=1, mobile=False)
    await channel.send("Fetch.enable")
    return tab
