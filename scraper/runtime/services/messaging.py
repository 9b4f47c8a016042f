"""The connections of `subscribe` and `publish`, which are opened before any flow starts."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from scraper.connectors.brokers import LIBRARIES, BrokerUrl, Channel, Message, Receiver
from scraper.runtime.context import RunContext, Service, Wait
from scraper.runtime.facts import Ingress
from scraper.runtime.services.endpoints import Topic
from scraper.typing.plans import Cursor, Expr
from scraper.values.conversions import to_json, to_text
from scraper.values.extras import require_extra
from scraper.values.failures import Failure, Refused
from scraper.values.secrets import Secret


class Messaging(Service):
    """The run's clients of Kafka and ZeroMQ."""

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        import trio

        run = self.run
        self._clients: dict[Topic, tuple[Any, BrokerUrl]] = {}
        clients: dict[object, Any] = {}
        try:
            for topic in run.program.facts(Topic):
                try:
                    url, channel = _resolve(run, topic)
                    key = _sender_key(url, channel) if channel.sends else topic
                    clients[key] = clients.get(key) or _open(url, channel, run.log)
                except (Failure, Refused) as error:
                    raise Refused(run.vault.mask(f"{topic.url.term.span}: {error}")) from None
                self._clients[topic] = clients[key], url
            yield
        finally:
            with trio.CancelScope(shield=True):
                for client in clients.values():
                    await trio.to_thread.run_sync(client.close)

    async def publish(self, topic: Topic, value: Any, is_text: bool, key: str | int | None) -> None:
        client, url = self._clients[topic]
        payload = (value if is_text else to_json(value)).encode()
        key_bytes = None if key is None else to_text(key).encode()
        await client.send(payload, key_bytes, topic=url.topic, seconds=topic.channel.timeout)

    def subscribe(
        self, topic: Topic, ingress: Ingress, cursor: Cursor, decode: Callable[[Message], Any]
    ) -> Iterator[Any]:
        """Each message, decoded, or a `Wait`. The cursor has the position in each partition."""
        positions = cursor.position = cursor.position or {}
        receiver: Receiver = self._clients[topic][0]
        batch: list[Message] = []

        async def receive() -> None:
            known = positions.copy()
            while not batch and positions == known:
                try:
                    batch.extend(await receiver.receive(positions))
                except Refused as refusal:
                    raise Refused(self.run.vault.mask(str(refusal))) from None

        while True:
            yield Wait(receive)
            for message in batch:
                if message.partition:
                    positions[message.partition] = message.position
                yield decode(message)
            batch.clear()


def _resolve(run: RunContext, topic: Topic) -> tuple[BrokerUrl, Channel]:
    def text(template: Expr) -> str:
        value = template(run.args)
        return run.vault.reveal(value) if isinstance(value, Secret) else to_text(value)

    settings = {name: text(template) for name, template in topic.settings.items()}
    return BrokerUrl.parse(text(topic.url)), replace(topic.channel, settings=settings)


def _sender_key(url: BrokerUrl, channel: Channel) -> object:
    """Senders share a client where they can, as two sockets could not bind one port."""
    if url.scheme == "zmq":
        channel = replace(channel, timeout=0)
    return url.scheme, url.servers, repr(channel)


def _open(url: BrokerUrl, channel: Channel, log: Callable[[str], None]) -> Any:
    module, extra = LIBRARIES[url.scheme]
    require_extra(f"{url.scheme}://", extra, module)
    if url.scheme == "kafka":
        from scraper.connectors.kafka_receiver import KafkaReceiver
        from scraper.connectors.kafka_sender import KafkaSender

        return (KafkaSender if channel.sends else KafkaReceiver)(url, channel, log)
    from scraper.connectors.zeromq import ZeroReceiver, ZeroSender

    return (ZeroSender if channel.sends else ZeroReceiver)(url, channel)
