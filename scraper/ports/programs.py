"""Running other programs, so that none outlives its flow or this process."""

from __future__ import annotations

import os
import signal
from collections.abc import AsyncIterator, Container, Mapping
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any

import trio

from scraper.values.failures import Failure

# It leads a program's process group, and reads a pipe that closes however this process dies.
WARDEN = ["/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -9 0"]


class Launcher:
    def __init__(self, hidden: Container[str]) -> None:
        self._inherited = {name: value for name, value in os.environ.items() if name not in hidden}
        self._turns: dict[object, trio.Semaphore] = {}

    def turn(self, owner: object, at_once: int) -> trio.Semaphore:
        return self._turns.setdefault(owner, trio.Semaphore(at_once))

    async def run(
        self, argv: list[str], stdin: bytes, env: Mapping[str, str], seconds: float, max_size: int
    ) -> tuple[int, bytes, bytes]:
        """The exit code, which is negative for a signal, then stdout and stderr."""
        stdout, stderr = bytearray(), bytearray()
        overrun = f"took more than {seconds:g}s"

        async def gather(stream: Any, output: bytearray) -> None:
            nonlocal overrun
            async for chunk in stream:
                output += chunk
                if len(stdout) + len(stderr) > max_size:
                    overrun = f"printed more than {max_size:,} bytes"
                    limits.cancel()

        async with _started(argv, {**self._inherited, **env}) as (process, group):
            with trio.move_on_after(seconds) as limits:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(_feed, process.stdin, stdin)
                    nursery.start_soon(gather, process.stdout, stdout)
                    nursery.start_soon(gather, process.stderr, stderr)
                    code = await process.wait()
                    _kill(group)  # What it left in the background would hold the pipes open.
        if limits.cancel_called:
            raise Failure("overrun", f"`{argv[0]}` {overrun}")
        return code, bytes(stdout), bytes(stderr)


@asynccontextmanager
async def _started(argv: list[str], env: dict[str, str]) -> AsyncIterator[tuple[trio.Process, int]]:
    spawn: Any = trio.lowlevel.open_process
    processes: list[trio.Process] = []
    try:
        try:
            processes.append(
                await spawn(
                    WARDEN, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, process_group=0
                )
            )
            group = processes[0].pid
            processes.append(
                await spawn(
                    argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env, process_group=group
                )
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise Failure("io", f"cannot run `{argv[0]}`: {cause}") from None
        yield processes[1], group
    finally:
        with trio.CancelScope(shield=True):
            if processes:
                _kill(processes[0].pid)
            for process in processes:
                process.kill()  # It may have left the group.
                await process.wait()
                for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                    await pipe.aclose()


def _kill(group: int) -> None:
    # macOS refuses a signal to a group that has only dead members.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


async def _feed(stream: Any, data: bytes) -> None:
    async with stream:
        with suppress(trio.BrokenResourceError):
            await stream.send_all(data)
