"""The daemon's side of a job's process: starting it, exchanging messages with it, and ending it."""

from __future__ import annotations

import os
import signal
import socket
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

import orjson
import trio
from pydantic import TypeAdapter, ValidationError

from scraper.connectors.groups import process_group
from scraper.daemon.models import Settings
from scraper.daemon.protocol import (
    Answer,
    Ending,
    Message,
    Rejected,
    Sources,
    Unavailable,
    Update,
    refusal,
)
from scraper.runtime.report import MAX_MESSAGE

STOP_WITHIN_SECONDS = 10
MIN_STARTUP_SECONDS = 60
MAX_PRINTED_AT_ONCE = 100

_MESSAGE = TypeAdapter(Message)


class Process:
    """A job's process. It dies with the daemon, and so does whatever it has started."""

    def __init__(
        self,
        name: str,
        patience: float,
        on_update: Callable[[Process, Update], None],
        on_printed: Callable[[str], None],
        on_end: Callable[[], None],
    ) -> None:
        self.pid = 0
        self.files_read: list[str] = []
        self.ending: Ending | None = None
        self.has_ended = trio.Event()
        self._name, self._patience = name, patience
        self._on_update, self._on_printed, self._on_end = on_update, on_printed, on_end
        self._replies: deque[trio.MemorySendChannel[Answer]] = deque()
        self._commands, self._unsent = trio.open_memory_channel[bytes](float("inf"))
        self._scope = trio.CancelScope()

    async def run(self) -> None:
        try:
            with self._scope:
                await self._run()
        except OSError as error:
            self.ending = Ending(error=f"its process cannot be started: {error}")
        finally:
            self.ending = self.ending or Ending()
            self.has_ended.set()
            for reply in self._replies:
                reply.close()
            self._on_end()

    async def _run(self) -> None:
        async with process_group() as group:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                # -P: a `.py` file in the folder must not stand in for one of Python's.
                python = [sys.executable, "-P", "-u", "-m", "scraper.daemon.child"]
                child = await group.spawn(
                    [*python, str(theirs.fileno()), self._name],
                    stdin=DEVNULL,
                    stdout=PIPE,
                    stderr=STDOUT,
                    pass_fds=[theirs.fileno()],
                )
                channel = trio.SocketStream(trio.socket.from_stdlib_socket(ours.dup()))
            self.pid = child.pid
            assert child.stdout
            async with channel, trio.open_nursery() as nursery:
                nursery.start_soon(self._send, channel)
                nursery.start_soon(self._receive, channel)
                nursery.start_soon(self._read_printed, child.stdout)
                status = await child.wait()
                # Programs that the job has left running would hold the pipes open.
                group.kill()
                self._commands.close()
                nursery.cancel_scope.relative_deadline = 1
            self.ending = self.ending or Ending(
                error=f"its process died ({_cause_of_death(status)})"
            )

    async def _send(self, channel: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError):
            async for command in self._unsent:
                await channel.send_all(command)

    async def _receive(self, channel: trio.SocketStream) -> None:
        patience = max(self._patience, MIN_STARTUP_SECONDS)
        try:
            with trio.fail_after(patience) as silence, suppress(trio.BrokenResourceError):
                async for lines in _lines(channel):
                    for message in map(_MESSAGE.validate_json, lines):
                        self._take(message)
                        patience = self._patience if message.news else patience
                    silence.relative_deadline = patience
            return
        except trio.TooSlowError:
            error = f"its process was stuck for {patience:g} s, and was killed"
        except ValidationError:
            error = "its process is not understood; after an upgrade, restart the daemon"
        self.ending = self.ending or Ending(error=error)
        self.kill()

    def _take(self, message: Message) -> None:
        if message.reading:
            self.files_read.append(message.reading)
        if message.answer:
            self._replies.popleft().send_nowait(message.answer)
        if message.news:
            self._on_update(self, message.news)
        self.ending = message.ending or self.ending

    async def _read_printed(self, pipe: trio.abc.ReceiveStream) -> None:
        async for lines in _lines(pipe, longest=MAX_MESSAGE):
            for line in lines[-MAX_PRINTED_AT_ONCE:]:
                self._on_printed(line[:MAX_MESSAGE].decode(errors="replace"))
            # The pause fills the pipe, so endless printing slows the job and not the daemon.
            await trio.sleep(0.001 * min(len(lines), MAX_PRINTED_AT_ONCE))

    def tell(self, **command: Any) -> None:
        try:
            line = orjson.dumps(command, option=orjson.OPT_APPEND_NEWLINE)
        except orjson.JSONEncodeError as error:
            raise Rejected(refusal(f"a value cannot be stored: {error}")) from None
        with suppress(trio.ClosedResourceError):
            self._commands.send_nowait(line)

    def ask(self, **question: Any) -> trio.MemoryReceiveChannel[Answer]:
        """Send a request without waiting. Pass the result to `answer` to wait for the reply."""
        reply, answers = trio.open_memory_channel[Answer](1)
        self.tell(**question)
        self._replies.append(reply)
        if self.has_ended.is_set():
            reply.close()
        return answers

    async def answer(self, answers: trio.MemoryReceiveChannel[Answer]) -> Answer:
        try:
            answer = await answers.receive()
        except trio.EndOfChannel:
            assert self.ending
            raise Unavailable(self.ending.error or "its process has ended") from None
        if answer.error:
            raise Unavailable(answer.error)
        return answer

    async def stop(self) -> None:
        """Ask the process to take a last checkpoint and exit. It is killed if that takes long."""
        self.tell(stop=True)
        self._scope.relative_deadline = STOP_WITHIN_SECONDS
        await self.has_ended.wait()

    def kill(self) -> None:
        self._scope.cancel()


class Launcher:
    """Starts the processes of all jobs, a few at a time, since a start takes much CPU."""

    def __init__(self, nursery: trio.Nursery, patience: float) -> None:
        self.patience, self._nursery = patience, nursery
        self._limiter = trio.CapacityLimiter(2 * (os.cpu_count() or 1))

    async def check(
        self, process: Process, file: str, sources: Sources, settings: Settings
    ) -> Answer:
        """Start a process that checks a spec. It is killed unless the spec passes."""
        beat = self.patience / 4
        async with self._limiter:
            asked = process.ask(file=file, sources=sources, settings=settings, beat=beat)
            self._nursery.start_soon(process.run)
            try:
                answer = await process.answer(asked)
            except Unavailable as error:
                problem = refusal(f"the spec cannot be checked: {error}")
                answer = Answer([problem], seen=dict.fromkeys([file, *process.files_read]))
        if not answer.version:
            process.kill()
        return answer


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exit code {status}"
    names = {each.value: each.name for each in signal.Signals}
    return names.get(-status, f"signal {-status}")


async def _lines(
    stream: trio.abc.ReceiveStream, longest: int = sys.maxsize
) -> AsyncIterator[list[bytearray]]:
    buffer = bytearray()
    async for data in stream:
        buffer += data
        if b"\n" in data:
            *whole, buffer = buffer.split(b"\n")
            yield whole
        del buffer[longest:]
