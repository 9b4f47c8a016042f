"""Writing to Kafka."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress

import trio
from confluent_kafka import KafkaError, KafkaException, Producer

from scraper.connectors.brokers import BrokerUrl, Channel
from scraper.connectors.kafka import POLL_SECONDS, Clients
from scraper.values.failures import Failure


class KafkaSender:
    def __init__(self, url: BrokerUrl, channel: Channel, log: Callable[[str], None]) -> None:
        # The partitioner is Java's, so that a key has one partition whoever writes it.
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random", "linger.ms": 1}
        needed = {
            "acks": "all",
            "message.timeout.ms": max(2, round(channel.timeout * 1000)),
            "delivery.report.only.error": False,
        }
        self._clients = Clients(
            url, log, settings=channel.settings, defaults=defaults, needed=needed
        )
        self._producer = _Producer(self._clients)

    async def send(self, payload: bytes, key: bytes | None, topic: str, seconds: float) -> None:
        """`seconds` is unused, since the producer's `message.timeout.ms` is set to it already."""
        if self._producer.fatal_error:
            self._producer = _Producer(self._clients)
        producer = self._producer
        if error := await producer.deliver(topic, payload, key):
            cause = producer.fatal_error or self._clients.permanent_error or error.str()
            raise Failure("network", f"Kafka did not take the message for {topic}: {cause}")
        self._clients.permanent_error = None

    def close(self) -> None:
        self._producer.close()


class _Producer:
    """A producer and the thread that takes its delivery reports. A fatal error ends both."""

    def __init__(self, clients: Clients) -> None:
        self._client: Producer = clients.make(Producer)
        self._token = trio.lowlevel.current_trio_token()
        self._is_open = True
        self.fatal_error: str | None = None
        self._reporter = threading.Thread(target=self._report, daemon=True)
        self._reporter.start()

    async def deliver(self, topic: str, payload: bytes, key: bytes | None) -> KafkaError | None:
        reported, errors = trio.Event(), []

        def on_delivery(error: KafkaError | None, message: object) -> None:
            errors.append(error)
            self._token.run_sync_soon(reported.set)

        while not errors:
            try:
                self._client.produce(topic, payload, key, on_delivery=on_delivery)
                await reported.wait()
            except BufferError:
                await trio.sleep(POLL_SECONDS)
            except KafkaException as refusal:
                errors.append(refusal.args[0])
        return errors[0]

    def close(self) -> None:
        self._is_open = False
        self._reporter.join()

    def _report(self) -> None:
        try:
            while self._is_open:
                self._client.poll(POLL_SECONDS)
        except KafkaException as error:
            self.fatal_error = error.args[0].str()
        # Each message that is left is reported as failed. At the end of a run no flow has passed
        # `publish` with it, so it is sent after a resume.
        while len(self._client):
            with suppress(KafkaException):
                self._client.purge()
                self._client.poll(POLL_SECONDS)
