"""Running other programs, so that none outlives its flow or this process."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from contextlib import AsyncExitStack, suppress
from subprocess import PIPE
from typing import Any

import trio

from scraper.connectors.groups import process_group
from scraper.values.failures import Failure
from scraper.values.open_files import files_for, stop_if_out_of_files

# Its three pipes, its watchdog's, and a handle to wait for each. Starting it takes a few more.
_FILES_FOR_A_PROGRAM = 8
_SHARE_OF_FILES = 0.25


class Launcher:
    def __init__(self, hidden: Container[str]) -> None:
        self._inherited = {name: value for name, value in os.environ.items() if name not in hidden}
        self._turns: dict[object, trio.Semaphore] = {}
        self._wanted = 0
        self._in_all = trio.CapacityLimiter(1)

    def turn(self, owner: object, at_once: int) -> trio.Semaphore:
        if owner not in self._turns:
            self._turns[owner] = trio.Semaphore(at_once)
            self._wanted += at_once
            files = files_for(_FILES_FOR_A_PROGRAM * self._wanted, _SHARE_OF_FILES)
            self._in_all.total_tokens = max(1, files // _FILES_FOR_A_PROGRAM)
        return self._turns[owner]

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

        async with self._in_all, AsyncExitStack() as stack:
            try:
                group = await stack.enter_async_context(process_group())
                process = await group.spawn(
                    argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, env={**self._inherited, **env}
                )
            except (OSError, ValueError) as error:
                stop_if_out_of_files(error)
                cause = getattr(error, "strerror", None) or error
                raise Failure("io", f"cannot run `{argv[0]}`: {cause}") from None
            with trio.move_on_after(seconds) as limits:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(_feed, process.stdin, stdin)
                    nursery.start_soon(gather, process.stdout, stdout)
                    nursery.start_soon(gather, process.stderr, stderr)
                    code = await process.wait()
                    group.kill()  # What it left in the background would hold the pipes open.
        if limits.cancel_called:
            raise Failure("overrun", f"`{argv[0]}` {overrun}")
        return code, bytes(stdout), bytes(stderr)


async def _feed(stream: Any, data: bytes) -> None:
    async with stream:
        with suppress(trio.BrokenResourceError):
            await stream.send_all(data)
