"""The tasks in which steps wait.

A new task with a cancel scope costs as much as all the rest of a request's scheduling. So each task
keeps its scope and serves one step after another, until a step is cancelled.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import copy_context

import trio
from trio.lowlevel import Abort, Task

MAX_SPARE_TASKS = 256


class Waiting:
    """One wait of one flow."""

    is_cancelled = False
    scope: trio.CancelScope | None = None  # only while a task serves it

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.scope:
            self.scope.cancel()


class TaskPool:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._unstarted: deque[tuple[Waiting, Callable[[], Awaitable[None]]]] = deque()
        self._spare: dict[Task, None] = {}

    def start(self, work: Callable[[], Awaitable[None]], waiting: Waiting) -> None:
        """Have a task await `work()`. It is called even if `waiting` is cancelled before that."""
        self._unstarted.append((waiting, work))
        if self._spare:
            task, _ = self._spare.popitem()
            task.context = copy_context()
            trio.lowlevel.reschedule(task)
        else:
            self._nursery.start_soon(self._serve)

    async def _serve(self) -> None:
        task = trio.lowlevel.current_task()

        def abort(_: object) -> Abort:
            del self._spare[task]
            return Abort.SUCCEEDED

        with trio.CancelScope() as scope:
            while True:
                # trio runs tasks in any order. Taking the oldest work keeps that of the flows.
                waiting, work = self._unstarted.popleft()
                waiting.scope = scope
                await work()
                waiting.scope = None
                del work  # or a spare task would keep a flow, and its page, in memory
                if scope.cancel_called or len(self._spare) >= MAX_SPARE_TASKS:
                    return
                self._spare[task] = None
                await trio.lowlevel.wait_task_rescheduled(abort)
