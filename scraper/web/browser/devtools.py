"""A Chromium process, and the DevTools protocol over its pipe.

Messages are JSON, each ended by a zero byte. Those of a tab carry the id of its session. Chromium
ends when the pipe closes, so not even `kill -9` leaves it behind.
"""

import json
import math
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

import trio

from scraper.values.failures import Failure

Message = dict[str, Any]

# Chromium reads descriptor 3 and writes 4, and `subprocess` cannot give those numbers.
_WITH_PIPE = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh")
_SECONDS_TO_START = 180
_BYTES_AT_ONCE = 1 << 16


class Crashed(Exception):
    """The tab is gone, or all of Chromium."""


class Declined(Exception):
    """A live tab refused a command, as it does when its document has just been replaced."""


@dataclass(slots=True)
class _Reply:
    has_come: trio.Event = field(default_factory=trio.Event)
    message: Message | None = None


class Channel:
    """The commands and events of one tab, or of the browser itself. They keep their order."""

    def __init__(self, write: Callable[[Message], int], address: Message) -> None:
        self.is_open = True
        self.on_event: Callable[[str, Message], None] = lambda name, parameters: None
        self.on_close: Callable[[], None] = lambda: None
        self._write, self._address = write, address
        self._awaited: dict[int, _Reply] = {}

    def tell(self, command: str, /, **parameters: Any) -> int:
        """Sends a command whose result does not matter, and gives its number."""
        return self._write({"method": command, "params": parameters, **self._address})

    async def send(self, command: str, /, **parameters: Any) -> Message:
        await trio.lowlevel.checkpoint_if_cancelled()
        if not self.is_open:
            raise Crashed
        number = self.tell(command, **parameters)
        reply = self._awaited[number] = _Reply()
        try:
            await reply.has_come.wait()
        finally:
            del self._awaited[number]
        if reply.message is None or not self.is_open:
            raise Crashed
        if "error" in reply.message:
            raise Declined(f"{command}: {reply.message['error']['message']}")
        result: Message = reply.message["result"]
        return result

    def receive(self, message: Message) -> None:
        if "method" in message:
            self.on_event(message["method"], message.get("params", {}))
        elif reply := self._awaited.get(message.get("id", 0)):
            reply.message = message
            reply.has_come.set()

    def close(self) -> None:
        self.is_open = False
        for reply in self._awaited.values():
            reply.has_come.set()
        self.on_close()


class Connection:
    def __init__(self, process: trio.Process, profile: TemporaryDirectory[str]) -> None:
        self._process, self._profile = process, profile
        self._numbers = count(1)
        # A task of its own writes, so that a cancelled command is never left half sent.
        self._outbox, self._unsent = trio.open_memory_channel[bytes](math.inf)
        self.browser = Channel(self._write, {})
        self.browser.on_event = self._on_event
        self._channels: dict[str | None, Channel] = {None: self.browser}
        trio.lowlevel.spawn_system_task(self._exchange)

    async def attach(self, target: str) -> Channel:
        attached = await self.browser.send("Target.attachToTarget", targetId=target, flatten=True)
        channel = self._channels[attached["sessionId"]] = Channel(self._write, attached)
        return channel

    async def close(self) -> None:
        """Nothing in the profile is wanted, so Chromium is given no time to save it."""
        with trio.CancelScope(shield=True):
            if self._process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            await self._process.wait()
            await trio.to_thread.run_sync(self._profile.cleanup)

    def _write(self, message: Message) -> int:
        number = message["id"] = next(self._numbers)
        if self.browser.is_open:
            self._outbox.send_nowait(json.dumps(message).encode() + b"\0")
        return number

    def _on_event(self, name: str, parameters: Message) -> None:
        if name == "Target.detachedFromTarget" and parameters["sessionId"] in self._channels:
            self._channels.pop(parameters["sessionId"]).close()

    async def _exchange(self) -> None:
        commands, answers = self._process.stdin, self._process.stdout
        assert commands and answers
        async with commands, answers, trio.open_nursery() as nursery:
            nursery.start_soon(self._write_all, commands)
            await self._read_all(answers)
            nursery.cancel_scope.cancel()
            for channel in self._channels.values():
                channel.close()

    async def _write_all(self, commands: trio.abc.SendStream) -> None:
        with suppress(trio.BrokenResourceError):
            async for command in self._unsent:
                await commands.send_all(command)

    async def _read_all(self, answers: trio.abc.ReceiveStream) -> None:
        begun = bytearray()
        while received := await answers.receive_some(_BYTES_AT_ONCE):
            *ends, rest = received.split(b"\0")
            for end in ends:
                # Not orjson, which refuses the lone surrogates that a page's text may have.
                message = json.loads((begun + end).decode(errors="replace"))
                begun.clear()
                if channel := self._channels.get(message.get("sessionId")):
                    channel.receive(message)
            begun += rest


async def launch(executable: str, flags: Sequence[str]) -> Connection:
    profile = TemporaryDirectory(prefix="scraper-chromium-", ignore_cleanup_errors=True)
    command = executable, *flags, "--remote-debugging-pipe", f"--user-data-dir={profile.name}"
    log = trio.Path(profile.name, "stderr")
    async with await log.open("wb") as stderr:
        # In a session of its own it does not get Ctrl-C, after which open pages are finished.
        process = await trio.lowlevel.open_process(
            [*_WITH_PIPE, *command], stdin=PIPE, stdout=PIPE, stderr=stderr, start_new_session=True
        )
    connection = Connection(process, profile)
    try:
        with trio.move_on_after(_SECONDS_TO_START), suppress(Crashed):
            await connection.browser.send("Browser.getVersion")
            return connection
        cause = f"{executable} did not start"
        said = (await log.read_text(errors="replace"))[-2000:].strip()
        raise Failure("network", f"{cause}: {said}" if said else cause, cause=cause)
    except BaseException:
        await connection.close()
        raise
