"""Reading from Kafka. Partitions are assigned by hand, as the journal has the offsets."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic, time
from typing import Any

import trio
from confluent_kafka import Consumer, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient

from scraper.connectors.brokers import BrokerUrl, Channel, Message
from scraper.connectors.kafka import POLL_SECONDS, Clients
from scraper.connectors.kafka_positions import Position, after_reset, differ, loss
from scraper.values.failures import Failure, Refused

BATCH = 1000
BATCH_SECONDS = 0.05
REQUEST_SECONDS = 2
RETRY_SECONDS = 1
DISCOVERY_SECONDS = 30

# After these errors librdkafka would skip the message, so they end the run instead.
_UNREADABLE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)


class KafkaReceiver:
    def __init__(self, url: BrokerUrl, channel: Channel, log: Callable[[str], None]) -> None:
        defaults = {
            "group.id": "scraper",
            "queued.max.messages.kbytes": 16_384,
            "fetch.queue.backoff.ms": 20,
            "allow.auto.create.topics": False,
        }
        needed = {
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "enable.partition.eof": False,
        }
        self._clients = Clients(
            url, log, settings=channel.settings, defaults=defaults, needed=needed
        )
        self._consumer: Consumer = self._clients.make(Consumer)
        self._topic, self._skips_old = url.topic, channel.skips_old
        self._ids = _Ids(self._clients, url.topic)
        self._assigned: dict[int, Position] = {}
        self._resets: dict[int, str] = {}  # why the broker refused a partition's position
        self._next_discovery = self._next_batch = 0.0

    async def receive(self, positions: dict[str, Any]) -> list[Message]:
        if permanent_error := self._clients.permanent_error:
            raise Refused(f"cannot read the Kafka topic {self._topic}: {permanent_error}")
        if monotonic() < self._next_discovery:
            return await trio.to_thread.run_sync(self._poll)
        # The journal may be saved while the thread runs, so the thread changes a copy.
        updated = positions.copy()
        losses = await trio.to_thread.run_sync(self._discover, updated)
        positions |= updated
        return losses

    def close(self) -> None:
        self._consumer.close()
        del self._ids  # An admin client has no `close`, and disconnects when it is freed.

    def _discover(self, positions: dict[str, Any]) -> list[Message]:
        """Assign the partitions that are not being read, and report what they have lost."""
        began = monotonic()
        try:
            leaders = self._leaders()
        except KafkaException as error:
            self._clients.note(error.args[0])
            self._next_discovery = monotonic() + RETRY_SECONDS
            return []
        losses = []
        # All offsets are looked up first: once fetching starts, each lookup waits behind a fetch.
        for number, (start, failure) in self._starts(leaders, positions).items():
            if not self._assign(number, start):
                continue
            key = f"{self._topic}/{number}"
            if failure:
                losses.append(Message(key, failure, key, list(start)))
            else:
                positions[key] = list(start)
        # A broker that is down must not take more than a fifth of the time from the others.
        retry = RETRY_SECONDS + 4 * (monotonic() - began)
        is_complete = leaders.keys() <= self._assigned.keys()
        self._next_discovery = monotonic() + (DISCOVERY_SECONDS if is_complete else retry)
        return losses

    def _leaders(self) -> dict[int, int]:
        """The broker that leads each partition, or -1."""
        cluster = self._consumer.list_topics(self._topic, REQUEST_SECONDS)
        topic = cluster.topics[self._topic]
        if topic.error:
            # A topic that is created later has nothing old in it.
            self._skips_old &= topic.error.code() != KafkaError.UNKNOWN_TOPIC_OR_PART
            raise KafkaException(topic.error)
        self._ids.cluster = cluster.cluster_id
        self._ids.has_controller = cluster.controller_id in cluster.brokers
        self._drop_if_replaced()
        return {number: each.leader for number, each in topic.partitions.items()}

    def _drop_if_replaced(self) -> bool:
        """Drops all assignments, and returns True, if the topic or the cluster has a new id."""
        ids = self._ids
        ids.refresh()
        if any(
            differ(each.topic_id, ids.topic) or differ(each.cluster_id, ids.cluster)
            for each in self._assigned.values()
        ):
            # The consumer remembers the old log's leader epochs, and would take new ones for stale.
            self._consumer.close()
            self._consumer = self._clients.make(Consumer)
            self._assigned.clear()
            self._next_discovery = 0
            return True
        for number, each in self._assigned.items():
            if ids.topic and not each.topic_id:
                self._assigned[number] = each._replace(topic_id=ids.topic)
        return False

    def _starts(
        self, leaders: dict[int, int], positions: dict[str, Any]
    ) -> dict[int, tuple[Position, Failure | None]]:
        """Where unassigned partitions start, if their leader answers. New ones join `positions`."""
        # A partition that is added later has nothing old in it.
        skips_old = self._skips_old and not any(k.startswith(f"{self._topic}/") for k in positions)
        new = Position(since_ms=round(time() * 1000) if skips_old else None)
        starts, unreachable = {}, {-1}
        for number in sorted(leaders.keys() - self._assigned.keys()):
            stored = Position.load(positions.setdefault(f"{self._topic}/{number}", list(new)))
            self._check_cluster(stored)
            if leaders[number] in unreachable:
                self._clients.note(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))
                continue
            try:
                starts[number] = self._start(number, stored, is_run_start=skips_old)
            except KafkaException as error:
                self._clients.note(error.args[0])
                if error.args[0].code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
                    unreachable.add(leaders[number])
        return starts

    def _check_cluster(self, stored: Position) -> None:
        if differ(stored.cluster_id, self._ids.cluster):
            raise Refused(
                f"the run has read the Kafka topic {self._topic} on the cluster"
                f" {stored.cluster_id}, and its offsets mean nothing on {self._ids.cluster}:"
                " name the first cluster's brokers, or begin a new run with --fresh"
            )

    def _start(
        self, number: int, stored: Position, is_run_start: bool
    ) -> tuple[Position, Failure | None]:
        at = stored._replace(
            cluster_id=self._ids.cluster or stored.cluster_id,
            topic_id=self._ids.topic or stored.topic_id,
            since_ms=None,
        )
        is_recreated = differ(stored.topic_id, at.topic_id)
        if at.offset is not None and not is_recreated and number not in self._resets:
            return at, None
        partition = TopicPartition(self._topic, number)
        first, end = self._consumer.get_watermark_offsets(partition, REQUEST_SECONDS)
        if is_recreated:
            cause = "the topic was deleted and created again, and unread messages may be gone"
            return at._replace(offset=first, epoch=None), loss(cause, first)
        if at.offset is not None:
            return after_reset(at, self._resets[number], first, end)
        if stored.since_ms and not is_run_start:
            # The partition had no leader when the run began, and may have got messages since.
            since = TopicPartition(self._topic, number, stored.since_ms)
            (found,) = self._consumer.offsets_for_times([since], REQUEST_SECONDS)
            if found.error:
                raise KafkaException(found.error)
            end = end if found.offset < 0 else found.offset
        return at._replace(offset=end if stored.since_ms else first), None

    def _assign(self, number: int, start: Position) -> bool:
        assert start.offset is not None
        epoch = -1 if start.epoch is None else start.epoch
        partition = TopicPartition(self._topic, number, start.offset, leader_epoch=epoch)
        self._consumer.incremental_assign([partition])
        if start.epoch is not None:
            try:
                self._consumer.seek(partition)  # Only a seek has the broker check the epoch.
            except KafkaException as error:
                self._clients.note(error.args[0])
                self._consumer.incremental_unassign([partition])
                return False
        self._assigned[number] = start
        self._resets.pop(number, None)
        return True

    def _poll(self) -> list[Message]:
        try:
            # `consume` alone would wait for a full batch.
            if (first := self._consumer.poll(POLL_SECONDS)) is None:
                return []
            batch = [first, *self._consumer.consume(BATCH, max(0, self._next_batch - monotonic()))]
        except KafkaException as fatal:
            self._clients.permanent_error = fatal.args[0].str()
            return []
        # librdkafka keeps its offsets when a topic is created again, so each batch costs a request
        # for the topic's id. Small batches are therefore spaced.
        self._next_batch = monotonic() + BATCH_SECONDS
        if self._drop_if_replaced():
            return []
        messages = []
        for each in batch:
            number, error = each.partition() or 0, each.error()
            if error and error.code() in _UNREADABLE:
                self._clients.permanent_error = f"partition {number}: {error.str()}"
                break
            if error and error.code() != KafkaError._AUTO_OFFSET_RESET:
                self._clients.note(error)
            elif not (at := self._assigned.get(number)):
                continue
            elif error:
                self._reset(number, error.str())
            else:
                key, offset = f"{self._topic}/{number}", each.offset() or 0
                position = [offset + 1, each.leader_epoch(), at.cluster_id, at.topic_id]
                messages.append(Message(f"{key}, offset {offset}", each.value(), key, position))
        return messages

    def _reset(self, number: int, reason: str) -> None:
        """Leave the partition to the next discovery, when the journal has its earlier messages."""
        self._consumer.incremental_unassign([TopicPartition(self._topic, number)])
        del self._assigned[number]
        self._resets[number] = reason
        self._next_discovery = min(self._next_discovery, monotonic() + RETRY_SECONDS)


class _Ids:
    """The ids of the cluster and the topic, as last seen. Only an admin client gets a topic's."""

    def __init__(self, clients: Clients, topic: str) -> None:
        self._admin: AdminClient = clients.make(AdminClient)
        self._name = topic
        self._quiet_until = 0.0
        self.has_controller = False
        self.cluster: str | None = None
        self.topic: str | None = None

    def refresh(self) -> None:
        """Without an answer, reading goes on: a change that is seen late loses no message."""
        self._admin.poll(0)
        if not self.has_controller or monotonic() < self._quiet_until:
            return
        names = TopicCollection([self._name])
        answers = self._admin.describe_topics(names, request_timeout=REQUEST_SECONDS)
        try:
            found = answers[self._name].result().topic_id
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TIMED_OUT:
                self._quiet_until = monotonic() + 4 * REQUEST_SECONDS
            return
        # Brokers before 2.8 give every topic the id 0.
        if found.get_most_significant_bits() or found.get_least_significant_bits():
            self.topic = str(found)
