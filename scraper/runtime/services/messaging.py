"""Resumption the connections of `subscribe` and `publish`, before any flow starts."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import trio

from scraper.connectors.brokers import LIBRARIES, BrokerUrl, Channel, Receiver
from scraper.runtime.services.endpoints import Link
from scraper.values.conversions import to_text
from scraper.values.extras import require_extra
from scraper.values.failures import Failure, Refused
from scraper.values.secrets import Secret

if TYPE_CHECKING:
    from scraper.runtime.context import RunContext
    from scraper.typing.plans import Expr

Send = Callable[[bytes, bytes | None], Awaitable[None]]  # takes a payload and a key


@asynccontextmanager
async def connected(
    run: RunContext,
) -> AsyncIterator[tuple[dict[Link, Receiver], dict[Link, Send]]]:
    receivers: dict[Link, Receiver] = {}
    senders: dict[Link, Send] = {}
    clients: dict[object, Any] = {}
    try:
        for link in () if run.config.is_trial else run.program.facts(Link):
            try:
                url, channel = _resolve(run, link)
                key = _sender_key(url, channel) if channel.sends else link
                client = clients[key] = clients.get(key) or _open(url, channel, run.log)
            except (Failure, Refused) as error:
                raise Refused(run.vault.mask(f"{link.url.term.span}: {error}")) from None
            if channel.sends:
                senders[link] = partial(client.send, topic=url.topic, seconds=channel.timeout)
            else:
                receivers[link] = client
        yield receivers, senders
    finally:
        with trio.CancelScope(shield=True):
            for client in clients.values():
                await trio.to_thread.run_sync(client.close)


def _resolve(run: RunContext, link: Link) -> tuple[BrokerUrl, Channel]:
    def text(template: Expr) -> str:
        value = template(run.args)
        return run.vault.reveal(value) if isinstance(value, Secret) else to_text(value)

    settings = {name: text(template) for name, template in link.settings.items()}
    return BrokerUrl.parse(text(link.url)), replace(link.channel, settings=settings)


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
