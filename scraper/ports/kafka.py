"""Kafka, through librdkafka. Partitions are assigned by hand, as the journal has the offsets."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any

import trio
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from scraper.ports.brokers import BrokerUrl, Channel, Message
from scraper.values.failures import Failure, Refused

BATCH = 1000
POLL_SECONDS = 0.1
ASK_SECONDS = 2
SURVEY_SECONDS = 30
COMPLAINT_SECONDS = 60

_DENIALS = (
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
)
# librdkafka would print to stderr, past the masking of secrets. Its errors come to `_Client` too.
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)


class _Client:
    def __init__(self, url: BrokerUrl, log: Callable[[str], None]) -> None:
        self._url, self._log = url, log
        self._token = trio.lowlevel.current_trio_token()
        self._denial: str | None = None
        self._quiet_until = 0.0

    def _make(self, kind: Any, settings: dict[str, Any]) -> Any:
        ours = {"bootstrap.servers": self._url.servers, "error_cb": self._note, "logger": _SILENT}
        try:
            return kind(settings | ours)
        except KafkaException as error:
            raise Refused(f"Kafka's `settings` cannot be used: {error.args[0].str()}") from None

    def _note(self, error: KafkaError) -> None:
        """Called in a thread. librdkafka gets over most errors by trying again."""
        if error.fatal() or error.code() in _DENIALS:
            self._denial = error.str()
        elif monotonic() > self._quiet_until:
            self._quiet_until = monotonic() + COMPLAINT_SECONDS
            message = f"waiting for the Kafka topic {self._url.topic}: {error.str()}"
            self._token.run_sync_soon(self._log, message)


class KafkaReceiver(_Client):
    def __init__(self, url: BrokerUrl, channel: Channel, log: Callable[[str], None]) -> None:
        super().__init__(url, log)
        defaults = {
            "group.id": "scraper",
            "queued.max.messages.kbytes": 16_384,
            "fetch.queue.backoff.ms": 20,
        }
        needed = {"enable.auto.commit": False, "auto.offset.reset": "error"}
        self._consumer: Consumer = self._make(Consumer, {**defaults, **channel.settings, **needed})
        self._skips_old = channel.skips_old
        self._assigned: set[str] = set()
        self._next_survey = 0.0

    async def receive(self, offsets: dict[str, int]) -> list[Message]:
        if monotonic() > self._next_survey:
            offsets |= await trio.to_thread.run_sync(self._survey, offsets.copy())
        messages = await trio.to_thread.run_sync(self._poll)
        if self._denial and not messages:
            raise Refused(f"cannot read the Kafka topic {self._url.topic}: {self._denial}")
        return messages

    def close(self) -> None:
        self._consumer.close()

    def _survey(self, offsets: dict[str, int]) -> dict[str, int]:
        """Assign the partitions that are new to this process, and give their offsets."""
        topic, consumer = self._url.topic, self._consumer
        # A topic or a partition that is added later has nothing old in it.
        skips_old = self._skips_old and not any(key.startswith(f"{topic}/") for key in offsets)
        starts, new = {}, []
        try:
            found = consumer.list_topics(topic, ASK_SECONDS).topics[topic]
            if found.error:
                self._skips_old &= found.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART
                raise KafkaException(found.error)
            for number in found.partitions:
                if (key := f"{topic}/{number}") in self._assigned:
                    continue
                partition = TopicPartition(topic, number)
                first, end = consumer.get_watermark_offsets(partition, ASK_SECONDS)
                starts[key] = offsets.get(key, end if skips_old else first)
                new.append(TopicPartition(topic, number, starts[key]))
        except KafkaException as error:
            self._note(error.args[0])
            self._next_survey = monotonic() + 1
            return {}
        consumer.incremental_assign(new)
        self._assigned.update(starts)
        self._next_survey = monotonic() + SURVEY_SECONDS
        return starts

    def _poll(self) -> list[Message]:
        # `consume` alone would wait for a full batch.
        first = self._consumer.poll(POLL_SECONDS)
        messages = []
        for each in [] if first is None else [first, *self._consumer.consume(BATCH, 0)]:
            key, error = f"{self._url.topic}/{each.partition()}", each.error()
            if not error:
                offset = each.offset() or 0
                messages.append(Message(f"{key}, offset {offset}", each.value(), key, offset + 1))
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                messages += self._rewind(key, each.partition() or 0)
            else:
                self._note(error)
        return messages

    def _rewind(self, key: str, number: int) -> list[Message]:
        """Go on from the oldest message that is left, after the broker dropped unread ones."""
        partition = TopicPartition(self._url.topic, number)
        self._consumer.incremental_unassign([partition])
        self._assigned.remove(key)
        self._next_survey = 0
        try:
            first, _ = self._consumer.get_watermark_offsets(partition, ASK_SECONDS)
        except KafkaException as error:
            self._note(error.args[0])
            return []
        cause = "the broker has dropped messages that were not read"
        loss = Failure("missing", f"{cause}; going on at offset {first}", cause=cause)
        return [Message(key, loss, key, first)]


class KafkaSender(_Client):
    def __init__(self, url: BrokerUrl, channel: Channel, log: Callable[[str], None]) -> None:
        super().__init__(url, log)
        # The partitioner is Java's, so that a key has one partition whoever writes it.
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random", "linger.ms": 1}
        needed = {"acks": "all", "message.timeout.ms": max(2, round(channel.timeout * 1000))}
        self._producer: Producer = self._make(Producer, {**defaults, **channel.settings, **needed})
        self._is_open = True
        self._reporter = threading.Thread(target=self._report, daemon=True)
        self._reporter.start()

    async def send(self, payload: bytes, key: bytes | None, topic: str, seconds: float) -> None:
        """The producer has `seconds` among its settings already."""
        reported, errors = trio.Event(), []

        def on_delivery(error: KafkaError | None, message: object) -> None:
            errors.append(error)
            self._token.run_sync_soon(reported.set)

        while not errors:
            try:
                self._producer.produce(topic, payload, key, on_delivery=on_delivery)
                await reported.wait()
            except BufferError:
                await trio.sleep(POLL_SECONDS)
            except KafkaException as refusal:
                errors.append(refusal.args[0])
        if error := errors[0]:
            cause = self._denial or error.str()
            raise Failure("network", f"Kafka did not take the message for {topic}: {cause}")

    def close(self) -> None:
        self._is_open = False
        self._reporter.join()
        # No flow has passed `publish` with these, so they are sent after a resume.
        self._producer.purge()
        self._producer.flush(0)

    def _report(self) -> None:
        while self._is_open:
            self._producer.poll(POLL_SECONDS)
