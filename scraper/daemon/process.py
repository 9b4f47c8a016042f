"""The daemon's end of a job's process."""

from __future__ import annotations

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
from scraper.daemon.protocol import Answer, Ending, Message, News, Rejected, Unavailable, refusal
from scraper.runtime.report import MAX_MESSAGE

STOP_WITHIN_SECONDS = 10
LEAST_TO_START_SECONDS = 60
MAX_PRINTED_AT_ONCE = 100

_MESSAGE = TypeAdapter(Message)


class Process:
    """It dies with the daemon, and so does whatever it has started."""

    def __init__(
        self,
        name: str,
        patience: float,
        on_news: Callable[[Process, News], None],
        on_printed: Callable[[str], None],
        on_end: Callable[[], None],
    ) -> None:
        self.pid = 0
        self.files_read: list[str] = []
        self.ending: Ending | None = None
        self.has_ended = trio.Event()
        self._name, self._patience = name, patience
        self._on_news, self._on_printed, self._on_end = on_news, on_printed, on_end
        self._askers: deque[trio.MemorySendChannel[Answer]] = deque()
        self._orders, self._unsent = trio.open_memory_channel[bytes](float("inf"))
        self._life = trio.CancelScope()

    async def live(self) -> None:
        try:
            with self._life:
                await self._live()
        except OSError as error:
            self.ending = Ending(error=f"its process cannot be started: {error}")
        finally:
            self.ending = self.ending or Ending()
            self.has_ended.set()
            for asker in self._askers:
                asker.close()
            self._on_end()

    async def _live(self) -> None:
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
                nursery.start_soon(self._hear, channel)
                nursery.start_soon(self._read_printed, child.stdout)
                status = await child.wait()
                # Whatever it has left behind would hold the pipes open.
                group.kill()
                self._orders.close()
                nursery.cancel_scope.relative_deadline = 1
            self.ending = self.ending or Ending(
                error=f"its process died ({_cause_of_death(status)})"
            )

    async def _send(self, channel: trio.SocketStream) -> None:
        with suppress(trio.BrokenResourceError):
            async for order in self._unsent:
                await channel.send_all(order)

    async def _hear(self, channel: trio.SocketStream) -> None:
        patience = max(self._patience, LEAST_TO_START_SECONDS)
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
            self._askers.popleft().send_nowait(message.answer)
        if message.news:
            self._on_news(self, message.news)
        self.ending = message.ending or self.ending

    async def _read_printed(self, pipe: trio.abc.ReceiveStream) -> None:
        async for lines in _lines(pipe, longest=MAX_MESSAGE):
            for line in lines[-MAX_PRINTED_AT_ONCE:]:
                self._on_printed(line[:MAX_MESSAGE].decode(errors="replace"))
            # A job that prints without end is slowed, rather than the daemon.
            await trio.sleep(0.001 * min(len(lines), MAX_PRINTED_AT_ONCE))

    def tell(self, **order: Any) -> None:
        try:
            line = orjson.dumps(order, option=orjson.OPT_APPEND_NEWLINE)
        except orjson.JSONEncodeError as error:
            raise Rejected(refusal(f"a value cannot be stored: {error}")) from None
        with suppress(trio.ClosedResourceError):
            self._orders.send_nowait(line)

    def ask(self, **question: Any) -> trio.MemoryReceiveChannel[Answer]:
        """Send a question at once. `answer` waits for what comes of it."""
        asker, answers = trio.open_memory_channel[Answer](1)
        self.tell(**question)
        self._askers.append(asker)
        if self.has_ended.is_set():
            asker.close()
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
        """Let it take a last checkpoint, if it is quick about it."""
        self.tell(stop=True)
        self._life.relative_deadline = STOP_WITHIN_SECONDS
        await self.has_ended.wait()

    def kill(self) -> None:
        self._life.cancel()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exit code {status}"
    names = {each.value: each.name for each in signal.Signals}
    return names.get(-status, f"signal {-status}")


async def _lines(
    stream: trio.abc.ReceiveStream, longest: int = sys.maxsize
) -> AsyncIterator[list[bytearray]]:
    begun = bytearray()
    async for data in stream:
        begun += data
        if b"\n" in data:
            *whole, begun = begun.split(b"\n")
            yield whole
        del begun[longest:]
