"""Taking a request's steps in its tab, each when a person could."""

from base64 import b64decode
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Protocol

import trio

from scraper.values.failures import Failure, Kind
from scraper.values.page import Page
from scraper.web.browser import scripts
from scraper.web.browser.activity import POLL_SECONDS, QUIET_SECONDS, RESTLESS_SECONDS, Activity
from scraper.web.browser.devtools import Declined, Message
from scraper.web.browser.loading import Loader
from scraper.web.browser.tab import Tab
from scraper.web.browser.traffic import Traffic
from scraper.web.failures import BadStatus, RequestFailure
from scraper.web.settings import Request
from scraper.web.steps import KEYS, BrowserStep, Browsing, StepFailure

# How long an optional step waits for an element that is there but cannot be used yet.
_OPTIONAL_SECONDS = 1.0
_LAST_WAIT_SECONDS = 1.5
_LAST_WAITS_IF_DISABLED = 4
_EVIDENCE_SECONDS = 10.0
_TALLEST_SCREENSHOT = 16_000
_NO_MATCH = {"problem": "nothing matches", "isGone": True}


class View(Protocol):
    """The page that is being rendered."""

    async def snapshot(self, *ready_states: str, numbering: str = "") -> Page | None: ...

    def restart_clock(self) -> None: ...

    def seconds_used(self) -> float: ...


class _Absent(Exception):
    """The element of a step that may do without is not there."""


class Driver:
    def __init__(
        self, tab: Tab, view: View, loader: Loader, request: Request, browsing: Browsing
    ) -> None:
        self.has_begun = False
        self._step: BrowserStep | None = None
        self._tab, self._view, self._loader = tab, view, loader
        self._request, self._browsing = request, browsing
        self._traffic = loader.traffic = Traffic(request, browsing)
        self._activity = Activity(tab, self._traffic)
        self._problem: str | None = None
        self._is_followed_by_wait = False

    async def prepare(self) -> None:
        """Call this before the page is opened."""
        await self._activity.install()

    async def drive(self) -> Page:
        """The page after all the steps. Raises `StepFailure`."""
        steps, self.has_begun = self._browsing.steps, True
        self._view.restart_clock()
        self._loader.lost = None
        # A button may be shown well before the script that makes it work has come.
        await self._settle(is_needed=not steps)
        for step, following in zip(steps, [*steps[1:], None], strict=False):
            self._step = step
            self._is_followed_by_wait = bool(following and following.action == "wait")
            with suppress(_Absent):
                await (self._repeat(step) if step.repeat else self._take(step, step.is_optional))
        page = await self._page()
        page.captured = self._traffic.captured
        return page

    def late(self) -> StepFailure:
        """Why the step has run out of time."""
        if self._problem:
            return self._failure("missing", f"{self._problem} at the timeout")
        cause = "the page was still busy at the timeout; if it never rests, add a `wait` step"
        return self._failure("overrun", cause)

    async def explained(self, failure: Failure) -> Failure:
        """A step's failure with the step's name, and with what the browser shows."""
        # The breaker and the login have to see a ban or a logout as it came.
        is_logout = (
            isinstance(failure, BadStatus) and failure.page.status == HTTPStatus.UNAUTHORIZED
        )
        is_ban = isinstance(failure, RequestFailure) and failure.is_refusal
        if is_logout or is_ban or not self.has_begun:
            return failure
        if not isinstance(failure, StepFailure):
            reached = failure.reached if isinstance(failure, RequestFailure) else ""
            failure = self._failure(failure.kind, failure.cause, reached)
        with trio.move_on_after(_EVIDENCE_SECONDS), suppress(Declined):
            failure.page = await self._view.snapshot("loading", "interactive", "complete")
            failure.screenshot = await self._screenshot(is_whole=False)
        return failure

    def _failure(self, kind: Kind, what: str, detail: str = "") -> StepFailure:
        cause = f"{self._step.name}: {what}" if self._step else what
        message = f"{self._request.url}: {cause}" + (detail and f" ({detail})")
        return StepFailure(kind, message, cause=cause)

    async def _repeat(self, step: BrowserStep) -> None:
        seen: set[int] = set()
        page = await self._page()
        for done in range(step.repeat or 0):
            seen.add(_content_of(page))
            size = _size_of(page)
            await self._take(step, may_be_absent=step.is_optional and not done)
            page = await self._page()
            if await self._has_more(step, page, size, seen):
                continue
            await self._wait_for_latecomers(step)
            page = await self._page()
            if not await self._has_more(step, page, size, seen):
                why = self._traffic.why_incomplete(has_grown=_size_of(page) > size)
                if why and not step.may_be_partial:
                    raise self._failure("http", "more did not arrive", why)
                return
        if not step.may_be_partial:
            self._browsing.unfinished.add(step.name)

    async def _has_more(self, step: BrowserStep, page: Page, size: int, seen: set[int]) -> bool:
        if step.action == "scroll":
            return _size_of(page) > size or "hasMore" in await self._look(step, "hasMore")
        return _content_of(page) not in seen and "isGone" not in await self._look(step, "point")

    async def _wait_for_latecomers(self, step: BrowserStep) -> None:
        """Ending a `repeat` too soon would lose rows, so it gets a longer wait first.

        Some pages look for work only now and then, and many disable a button while they work.
        """
        for _ in range(_LAST_WAITS_IF_DISABLED):
            self._view.restart_clock()
            await self._settle(not self._is_followed_by_wait, _LAST_WAIT_SECONDS)
            if step.action == "scroll" or "isDisabled" not in await self._look(step, "point"):
                return

    async def _take(self, step: BrowserStep, may_be_absent: bool) -> None:
        self._restart()
        self._traffic.forget_outcomes()

        async def when_ready(action: str, value: object = None) -> Message:
            return await self._when_ready(step, action, value, may_be_absent)

        text = str(step.value)
        try:
            match step.action:
                case "wait":
                    await when_ready("shown")
                case "screenshot":
                    await self._browsing.save(step, text, await self._screenshot(is_whole=True))
                    return
                case "click":
                    await self._click(await self._hover(when_ready))
                case "hover":
                    await self._hover(when_ready)
                case "check":
                    await self._check(step, when_ready)
                case "fill":
                    is_secret = self._browsing.vault.mask(text) != text
                    field = await when_ready("focus", {"text": text, "isSecret": is_secret})
                    if not field.get("isSet"):
                        await self._type(text)
                case "select":
                    await when_ready(
                        "select", step.value if isinstance(step.value, list) else [text]
                    )
                case "press":
                    await self._press(text)
                case "scroll":
                    await when_ready("findAreas")
                    await self._scroll()
                case "script":
                    await self._run(text)
        except Declined as error:
            raise self._failure("missing", "Chromium refused it", str(error)[:200]) from None
        await self._settle(is_needed=not self._is_followed_by_wait and step.action != "wait")
        if step.download:
            await self._browsing.save(step, step.download, await self._file())

    def _restart(self) -> None:
        self._view.restart_clock()
        self._loader.restart_count()
        self._traffic.begin_step()

    async def _settle(self, is_needed: bool, seconds: float = QUIET_SECONDS) -> None:
        """Unless it `is_needed`, a request that stays open, as a long poll does, is given up on."""
        async with trio.open_nursery() as nursery:
            if not is_needed:
                nursery.start_soon(self._cancel_in_time, nursery.cancel_scope)
            await self._activity.settle(seconds)
            nursery.cancel_scope.cancel()
        if lost := self._loader.lost:
            raise self._failure(lost.kind, "data did not arrive", lost.message)
        if self._traffic.captured_bytes > (most := self._request.policy.max_size):
            raise self._failure("overrun", f"more than max_size, {most:,} bytes, was captured")

    async def _cancel_in_time(self, scope: trio.CancelScope) -> None:
        most = min(3 * RESTLESS_SECONDS, self._request.policy.timeout / 2)
        self._view.restart_clock()
        while self._view.seconds_used() < most:  # noqa: ASYNC110 - that clock may stop
            await trio.sleep(POLL_SECONDS)
        scope.cancel()

    async def _page(self, numbering: str = "") -> Page:
        while True:
            if page := await self._view.snapshot("interactive", "complete", numbering=numbering):
                return page
            await trio.sleep(POLL_SECONDS)

    async def _look(self, step: BrowserStep, action: str, value: object = None) -> Message:
        """Does an action of actions.js to what the step's selector matches, if it can be done.

        Our own engine does the matching, so that a selector means the same as in `extract`.
        """
        while True:
            numbers = []
            if step.target:
                matches = step.target.matches(await self._page(scripts.NUMBER))
                numbers = _numbers_of([each for each in matches if not isinstance(each, str)])
                if not numbers:
                    return _NO_MATCH
            with suppress(Declined):  # The document has been replaced since the snapshot.
                result: Message = await self._act(action, numbers, value)
                return result
            await trio.sleep(POLL_SECONDS)

    async def _act(self, action: str, numbers: Sequence[int] = (), value: object = None) -> Any:
        return await scripts.call(self._tab, self._loader.frame, "actions", action, numbers, value)

    async def _when_ready(
        self, step: BrowserStep, action: str, value: object, may_be_absent: bool
    ) -> Message:
        while True:
            started = trio.current_time()
            result = await self._look(step, action, value)
            if mistake := result.get("mistake"):
                raise self._failure("missing", mistake)
            self._problem = result.get("problem")
            if not self._problem:
                return result
            is_absent = result is _NO_MATCH or self._view.seconds_used() > _OPTIONAL_SECONDS
            if may_be_absent and result.get("isGone") and is_absent:
                self._problem = None
                raise _Absent
            # Each look reads the whole page, so they become rarer as the wait goes on.
            pause = min(1.0, POLL_SECONDS + self._view.seconds_used() / 4)
            await trio.sleep(max(pause, trio.current_time() - started))

    async def _hover(self, when_ready: Callable[[str], Awaitable[Message]]) -> Message:
        """Follows the element until it holds still under the pointer."""
        point = await when_ready("point")
        while True:
            await self._tab.send("Input.dispatchMouseEvent", type="mouseMoved", **point)
            await self._activity.is_busy()
            before, point = point, await when_ready("point")
            if all(abs(point[axis] - before[axis]) < 2 for axis in "xy"):
                return point
            self._problem = "it is still moving"

    async def _click(self, point: Message) -> None:
        for event in ("mousePressed", "mouseReleased"):
            await self._tab.send(
                "Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **point
            )

    async def _check(
        self, step: BrowserStep, when_ready: Callable[[str], Awaitable[Message]]
    ) -> None:
        if (await when_ready("check"))["isOn"] != step.value:
            await self._click(await self._hover(when_ready))
            await self._settle(is_needed=not self._is_followed_by_wait)
            if (await self._look(step, "check")).get("isOn", step.value) != step.value:
                raise self._failure("missing", "a click did not change it")

    async def _type(self, text: str) -> None:
        """The last character is a real key press, for the scripts that listen only to keys."""
        if not text:
            await self._press("Delete")
            return
        start, last = (text[:-1], text[-1]) if " " <= text[-1] <= "~" else (text, "")
        if start:
            await self._tab.send("Input.insertText", text=start)
        if last:
            await self._key(last, key=last)
        else:
            await self._key("", key="Unidentified")

    async def _press(self, name: str) -> None:
        text = {"Enter": "\r", "Space": " "}.get(name, "")
        key = " " if name == "Space" else name
        await self._key(text, key=key, code=name, windowsVirtualKeyCode=KEYS[name])

    async def _key(self, text: str, **key: object) -> None:
        await self._tab.send("Input.dispatchKeyEvent", type="keyDown", text=text, **key)
        await self._tab.send("Input.dispatchKeyEvent", type="keyUp", **key)

    async def _scroll(self) -> None:
        while await self._act("scrollOn"):
            self._view.restart_clock()
            if await self._activity.is_busy():
                await self._settle(is_needed=not self._is_followed_by_wait)
                self._restart()

    async def _run(self, script: str) -> None:
        try:
            answer = await self._tab.send(
                "Runtime.evaluate",
                expression=f"(async () => {{{script}\n}})().then(() => {{}})",
                awaitPromise=True,
                userGesture=True,
            )
        except Declined:
            return  # The script has gone to another page.
        if details := answer.get("exceptionDetails"):
            error = details.get("exception", {})
            said = str(error.get("description") or error.get("value") or details["text"])
            raise self._failure("user", "the script failed", said.partition("\n")[0][:200])

    async def _file(self) -> bytes:
        self._problem = "no file had come"
        while not (file := self._traffic.file):
            if (made := await self._activity.made_file()) is not None:
                self._problem = None
                return b64decode(made)
            await trio.sleep(POLL_SECONDS)
        self._problem = None
        return file.body

    async def _screenshot(self, is_whole: bool) -> bytes:
        if vault := self._browsing.vault:
            elements = (await self._page(scripts.NUMBER)).tree.css("*")
            texts = ((e, f"{e.text(deep=False)} {e.attrs.get('value')}") for e in elements)
            await self._act("conceal", _numbers_of([e for e, t in texts if vault.mask(t) != t]))
        area = {}
        if is_whole:
            size = (await self._tab.send("Page.getLayoutMetrics"))["cssContentSize"]
            sides = {side: min(size[side], _TALLEST_SCREENSHOT) for side in ("width", "height")}
            area = {"clip": {"x": 0, "y": 0, "scale": 1, **sides}, "captureBeyondViewport": True}
        return b64decode((await self._tab.send("Page.captureScreenshot", **area))["data"])


def _numbers_of(elements: Sequence[Any]) -> list[int]:
    """Those that the parser has made up, such as a `tbody`, have none."""
    numbers = (element.attrs.get(scripts.NUMBER) for element in elements)
    return [int(number) for number in numbers if number and number.isdecimal()]


def _content_of(page: Page) -> int:
    return hash((_size_of(page), page.root.text()))


def _size_of(page: Page) -> int:
    return page.body.count(b"<")
