"""Child processes that cannot outlive this one, however it dies."""

from __future__ import annotations

import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any

import trio

# The watchdog leads the group, and kills it when its stdin, a pipe from this process, closes.
_WATCHDOG = ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -9 0"]


class ProcessGroup:
    def __init__(self, watchdog: trio.Process) -> None:
        self._members = [watchdog]
        # Until the watchdog is waited for, its process id cannot be reused.
        self._id = watchdog.pid

    async def spawn(self, argv: Sequence[str], **options: Any) -> trio.Process:
        process = await trio.lowlevel.open_process(argv, process_group=self._id, **options)
        self._members.append(process)
        return process

    def kill(self) -> None:
        # macOS refuses a signal to a group that has only dead members.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._id, signal.SIGKILL)

    async def aclose(self) -> None:
        self.kill()
        with trio.CancelScope(shield=True):
            for process in reversed(self._members):
                process.kill()  # It may have left the group.
                await process.wait()
                for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                    await pipe.aclose()


@asynccontextmanager
async def process_group() -> AsyncIterator[ProcessGroup]:
    """All that is spawned in it, and all that they start, is killed at the end of the block."""
    watchdog = await trio.lowlevel.open_process(
        _WATCHDOG, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0
    )
    group = ProcessGroup(watchdog)
    try:
        yield group
    finally:
        await group.aclose()
