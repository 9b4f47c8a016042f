"""An asyncio loop in a thread of its own, for Playwright, which does not run on trio."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import trio

T = TypeVar("T")


class SideLoop:
    def __init__(self) -> None:
        self._trio = trio.lowlevel.current_trio_token()
        self._loop = asyncio.new_event_loop()
        # After a crash, Playwright leaves futures behind whose errors asyncio would print.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._stopping = asyncio.Event()
        threading.Thread(target=self._run, name="playwright", daemon=True).start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def result(self, future: Future[T]) -> T:
        """Cancelling leaves the work running: Playwright would lose track of what it had opened."""
        done = trio.Event()
        future.add_done_callback(lambda _: self.in_trio(done.set))
        await done.wait()
        return future.result()

    def in_trio(self, function: Callable[..., object], *args: object) -> None:
        with suppress(trio.RunFinishedError):
            self._trio.run_sync_soon(function, *args)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stopping.wait())
