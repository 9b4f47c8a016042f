"""What Kafka's receiver and sender share: librdkafka's clients, and the errors that they report."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

import trio
from confluent_kafka import KafkaError, KafkaException

from scraper.connectors.brokers import BrokerUrl
from scraper.values.failures import Refused

POLL_SECONDS = 0.1
LOG_EVERY_SECONDS = 60

_ACCESS_ERRORS = (
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
)
# A connection lost in the SASL handshake has the code of a wrong password. Only the text differs.
_LOST_CONNECTION = re.compile("Local: (Broker transport failure|Timed out|Broker handle destroyed)")
# librdkafka would print to stderr, past the masking of secrets. Its errors come to `note` too.
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)


class Clients:
    """Makes clients with the spec's `settings`, which override `defaults` but not `needed`."""

    def __init__(
        self,
        url: BrokerUrl,
        log: Callable[[str], None],
        *,
        settings: Mapping[str, str],
        defaults: Mapping[str, Any],
        needed: Mapping[str, Any],
    ) -> None:
        self._topic, self._log = url.topic, log
        self._token = trio.lowlevel.current_trio_token()
        self._quiet_until = 0.0
        needed = {**needed, "bootstrap.servers": url.servers}
        self._settings = {**defaults, **settings, **needed}
        for name in settings:
            if name in needed and settings[name] != str(needed[name]).lower():
                log(f"Kafka's setting `{name}` has no effect: it is always `{needed[name]}` here")
        self.permanent_error: str | None = None
        """The text of an error that no retry can fix."""

    def make(self, kind: Any) -> Any:
        try:
            return kind(self._settings | {"error_cb": self.note, "logger": _SILENT})
        except KafkaException as error:
            raise Refused(f"Kafka's `settings` cannot be used: {error.args[0].str()}") from None

    def note(self, error: KafkaError) -> None:
        """Called in a thread. librdkafka recovers from most errors by retrying."""
        if error.fatal() or (
            error.code() in _ACCESS_ERRORS and not _LOST_CONNECTION.search(error.str())
        ):
            self.permanent_error = error.str()
        elif monotonic() > self._quiet_until:
            self._quiet_until = monotonic() + LOG_EVERY_SECONDS
            message = f"waiting for the Kafka topic {self._topic}: {error.str()}"
            self._token.run_sync_soon(self._log, message)
