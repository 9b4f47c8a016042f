"""Messages from and to Kafka and ZeroMQ."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from scraper.api import (
    BOOL,
    INT,
    JSON,
    SECRET,
    STR,
    BadElement,
    Cursor,
    Duration,
    Failure,
    Flow,
    Scope,
    Shape,
    Source,
    Step,
    Stream,
    Template,
    Wait,
    node,
    option,
)
from scraper.connectors.brokers import LIBRARIES, BrokerUrl, Channel, Message
from scraper.lang import syntax
from scraper.nodes.serve import ingress_of
from scraper.nodes.terms import as_written, static
from scraper.runtime.context import Event
from scraper.runtime.facts import Ingress
from scraper.runtime.services.endpoints import Topic
from scraper.runtime.services.messaging import Messaging
from scraper.values.json_numbers import json_parser
from scraper.values.types import non_null, nullable

MAX_MESSAGE_BYTES = 16_000_000

_SCHEME_OF = {
    "settings": "kafka",
    "since": "kafka",
    "key": "kafka",
    "pattern": "zmq",
    "bind": "zmq",
}


@dataclass(frozen=True, kw_only=True)
class _Connected:
    settings: dict[str, Template] | None = option(
        None, help="Kafka: librdkafka's properties, such as `sasl.password: ${env.PASSWORD}`."
    )
    pattern: Literal["pub-sub", "push-pull"] = option(
        "pub-sub", help="ZeroMQ: the kind of sockets."
    )
    bind: bool | None = option(
        None,
        help="ZeroMQ: listen at the address. By default `publish` does, and `subscribe` connects.",
    )

    def topic(self, scope: Scope, url: syntax.Syntax, sends: bool, **more: Any) -> Topic:
        scheme = as_written(url).partition("://")[0]
        if isinstance(url, syntax.Constant):
            try:
                BrokerUrl.parse(str(url.value))
            except Failure as failure:
                scope.error("bad-url", failure.message, url)
        if scheme in LIBRARIES:
            scope.needs(*LIBRARIES[scheme], url)
            for name, owner in _SCHEME_OF.items():
                if owner != scheme and (at := scope.option_span(name)) != scope.node.span:
                    scope.error("bad-value", f"`{name}` is only for `{owner}://`", at)
        settings = {
            str(name): static(scope, term, STR, SECRET, INT, BOOL)
            for name, term in (self.settings or {}).items()
        }
        binds = sends if self.bind is None else self.bind
        channel = Channel(sends, binds, self.pattern == "push-pull", **more)
        topic = Topic(as_written(url), static(scope, url, STR, SECRET), settings, channel)
        scope.note(topic)
        scope.note(Messaging)
        return topic


@node(
    opens=True,
    effect=True,
    fails={"convert", "missing", "overrun"},
    example="""
- subscribe: zmq://127.0.0.1:5556/readings
  as: {room: int, temp: float}
- log: room ${item.room} is at ${item.temp}""",
)
@dataclass(frozen=True)
class Subscribe(Stream, _Connected):
    """Start a flow for each message at `kafka://HOST:PORT/TOPIC` or `zmq://HOST:PORT[/TOPIC]`.

    Kafka's offsets are kept in the journal, so a crash loses and repeats no row. A message that
    does not fit `as` fails alone.
    """

    subscribe: Template
    as_: Shape = option(JSON, help="The shape of a message's JSON. `str` takes its text as it is.")
    since: Literal["earliest", "latest"] = option("earliest", help="Kafka: where a new run begins.")

    def source(self, scope: Scope) -> Source:
        topic = self.topic(scope, self.subscribe, sends=False, skips_old=self.since == "latest")
        ingress = ingress_of(scope, self, topic.name, self.as_)
        return Source(self.as_.type, lambda flow: None, partial(self._events, topic, ingress))

    def _events(
        self,
        topic: Topic,
        ingress: Ingress,
        flow: Flow,
        kept: dict[str, Any] | None,
        cursor: Cursor,
    ) -> Iterator[Any]:
        """In a retry, `kept` is the bad message that `_read` stored with its failure."""
        run, decode = flow.run, partial(self._read, ingress)
        if kept is None:
            elements = Messaging.of(run).subscribe(topic, ingress, cursor, decode)
        else:
            elements = map(decode, _again(kept, cursor))
        for each in elements:
            is_event = not isinstance(each, Wait | BadElement)
            yield Event(each, run.state.new_event(flow.lineage.round)) if is_event else each

    def _read(self, ingress: Ingress, message: Message) -> Any:
        payload, kept = message.payload, {}
        try:
            if isinstance(payload, Failure):
                raise payload
            if payload and len(payload) > MAX_MESSAGE_BYTES:
                raise Failure("overrun", f"the message is over {MAX_MESSAGE_BYTES:,} bytes")
            kept = {"origin": message.origin, "payload": payload}
            return ingress.convert(None if payload is None else self._parse(payload), None)
        except Failure as failure:
            if isinstance(payload, bytes) and kept:
                kept["payload"] = b64encode(payload).decode()
            text = f"{message.origin}: {failure.message}"
            return BadElement(Failure(failure.kind, text, cause=failure.cause), kept)

    def _parse(self, payload: bytes) -> Any:
        try:
            return payload.decode() if non_null(self.as_) is STR else json_parser(self.as_)(payload)
        except UnicodeDecodeError:
            raise Failure("convert", "the message is not UTF-8") from None


def _again(kept: dict[str, Any], cursor: Cursor) -> Iterator[Message]:
    if kept and not cursor.taken:
        payload = kept["payload"]
        yield Message(kept["origin"], None if payload is None else b64decode(payload))


@node(
    effect=True,
    fails={"network", "convert"},
    example="""
- try:
    - publish: zmq://127.0.0.1:5557/readings
      from: {room: 2, temp: 17.4}
      timeout: 100ms
  catch: [log: nobody is listening]""",
)
@dataclass(frozen=True)
class Publish(_Connected):
    """Send a message to `kafka://HOST:PORT/TOPIC` or `zmq://HOST:PORT[/TOPIC]`.

    The flow goes on when Kafka has the message, or when it is queued for a ZeroMQ peer. After a
    crash it may be sent again.
    """

    publish: Template
    from_: Template = option(written="${item}", help="What to send: text as it is, else JSON.")
    key: Template | None = option(None, help="Kafka: messages with one key keep their order.")
    timeout: Duration = option(written="30s", help="How long to try.")

    def check(self, scope: Scope) -> Step:
        topic = self.topic(scope, self.publish, sends=True, timeout=self.timeout)
        value = scope.data(self.from_)
        key = self.key and scope.expr(self.key, nullable(STR), nullable(INT))
        is_text = value.type is STR

        async def step(flow: Flow) -> None:
            sent, known_by = flow.run.masked([value(flow.map), key(flow.map) if key else None])
            await Messaging.of(flow.run).publish(topic, sent, is_text, known_by)

        return step
