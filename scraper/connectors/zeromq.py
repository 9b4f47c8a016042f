"""ZeroMQ over TCP. There is no broker, so a message is as safe as its peer's memory."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import trio
import zmq

from scraper.connectors.brokers import BrokerUrl, Channel, Message
from scraper.values.failures import Failure, Refused

BATCH = 1000
RETRY_SECONDS = 0.005


class _Socket:
    def __init__(
        self, kind: int, url: BrokerUrl, channel: Channel, options: dict[int, int]
    ) -> None:
        self._url, self._channel = url, channel
        self._socket = socket = zmq.Context().socket(kind)
        for name, value in (options | {zmq.IPV6: "[" in url.servers}).items():
            socket.set(name, value)
        try:
            if channel.binds:  # `bind` takes an IP address, not a host name
                socket.bind(f"tcp://{url.servers}".replace("//localhost:", "//127.0.0.1:"))
            else:
                socket.connect(f"tcp://{url.servers}")
        except zmq.ZMQError as error:
            self.close()
            cause = zmq.strerror(error.errno or 0).lower()
            raise Refused(f"cannot open zmq://{url.servers}: {cause}") from None

    def close(self) -> None:
        self._socket.context.destroy()


class ZeroReceiver(_Socket):
    def __init__(self, url: BrokerUrl, channel: Channel) -> None:
        super().__init__(
            zmq.PULL if channel.is_pipeline else zmq.SUB, url, channel, {zmq.LINGER: 0}
        )
        self._topic = url.topic.encode()
        # Topics match by prefix, so the one in a lone frame may be longer than ours.
        rest = b"" if self._topic.endswith(b" ") else rb"(?:[\w./:\x80-\xff-]* )?"
        self._prefix = re.compile(re.escape(self._topic) + rest)
        if not channel.is_pipeline:
            self._socket.subscribe(self._topic)

    async def receive(self, positions: dict[str, Any]) -> list[Message]:
        messages: list[Message] = []
        with suppress(zmq.Again):
            while len(messages) < BATCH:
                *envelope, payload = self._socket.recv_multipart(zmq.NOBLOCK)
                if self._topic and not envelope and (prefix := self._prefix.match(payload)):
                    payload = payload[prefix.end() :]
                messages.append(Message(f"a message at {self._url.servers}", payload))
        # ZeroMQ's descriptor is edge-triggered, so wait on it only when the socket is drained.
        if not messages and not self._socket.poll(0):
            await trio.lowlevel.wait_readable(self._socket.fileno())
        return messages


class ZeroSender(_Socket):
    """Waits for a peer that has room, where a plain PUB socket would drop the message."""

    def __init__(self, url: BrokerUrl, channel: Channel) -> None:
        kind, no_drop = (
            (zmq.PUSH, zmq.IMMEDIATE) if channel.is_pipeline else (zmq.XPUB, zmq.XPUB_NODROP)
        )
        super().__init__(kind, url, channel, {no_drop: 1, zmq.LINGER: int(channel.timeout * 1000)})
        self._subscriptions: set[bytes] = set()
        self._in_order = trio.StrictFIFOLock()

    async def send(self, payload: bytes, key: bytes | None, topic: str, seconds: float) -> None:
        frames = [topic.encode(), payload] if topic else [payload]
        with trio.move_on_after(seconds):
            async with self._in_order:
                while not self._offer(frames):  # noqa: ASYNC110 (XPUB does not signal room)
                    await trio.sleep(RETRY_SECONDS)
            return
        cause = f"no peer of zmq://{self._url.servers} took the message"
        raise Failure("network", f"{cause} within {seconds:g}s")

    def _offer(self, frames: list[bytes]) -> bool:
        if not self._channel.is_pipeline:
            while self._socket.poll(0):
                notice = self._socket.recv()
                change = set.add if notice[:1] == b"\1" else set.discard
                change(self._subscriptions, notice[1:])
            if not frames[0].startswith(tuple(self._subscriptions)):
                return False
        try:
            self._socket.send_multipart(frames, zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True
