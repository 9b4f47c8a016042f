"""Telling an observer of each request, and of what each node has read and set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from scraper.runtime.context import STOP
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow, Op
from scraper.runtime.core.linker import Action
from scraper.runtime.core.watching import when_done
from scraper.runtime.services.web import Web
from scraper.typing.places import Choice, Place
from scraper.typing.plans import Intake, Map, NodeStep
from scraper.values.conversions import parse_json
from scraper.values.credentials import names_credential
from scraper.values.failures import Failure
from scraper.values.previews import Previews
from scraper.web.wire import Exchange, Fault, Reply, Wire

_ALWAYS_SENT = (b"user-agent", b"accept-encoding")
_ANSWER_HEADERS = (b"content-type", b"location", b"retry-after", b"set-cookie")


class Tracer:
    """Each entry is whole in itself, since those of many flows are mixed."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._previews = engine, Previews(engine.vault)
        if Web in engine.services:
            Web.of(engine).client.wrap_wire(lambda wire: _TracedWire(wire, self._previews, engine))

    def wrap(self, op: Op, action: Action) -> Action:
        """The action has no shortcut, so that every element of a stream is seen."""
        place = op.place
        if place.stage in ("wait", "exit"):
            return action

        def traced(flow: Flow) -> Any:
            tell = partial(self._tell, place, flow, flow.map.copy())
            try:
                signal = action.step(flow)
            except Exception as error:
                tell(error)
                raise
            return when_done(signal, tell)

        return Action(traced, action.is_plain)

    def _tell(self, place: Place, flow: Flow, before: Map, ending: Any) -> None:
        # A login's tokens may have any name, and are known as such only when it is over.
        is_private = flow.lineage.is_subflow
        shown = partial(self._previews.value, is_private=is_private)
        results = {} if isinstance(ending, Exception) else _results(place, before, flow.map)
        # The results are looked at first, since they may reveal an input to be a credential.
        after = [f"  out {key} = {shown(value, key)}" for key, value in results.items()]
        lines = [f"{place.node.span}: {place.node.name}{', joined' * (place.stage == 'join')}"]
        lines += [f"  in  {key} = {shown(value, key)}" for key, value in _inputs(place, before)]
        lines += after
        if isinstance(ending, Failure):
            why = ending.cause if is_private else ending.message
            lines.append(f"  fails [{ending.kind}]: {self._previews.text(why)}")
        elif isinstance(ending, Exception):
            lines.append(f"  is interrupted by {type(ending).__name__}")
        elif ending is STOP:
            lines.append("  takes it in" if isinstance(place.plan, Intake) else "  ends the flow")
        elif isinstance(place.plan, Choice):
            to = ending.place if isinstance(ending, Op) else None
            lines.append(f"  goes to {to.node.span}" if to else "  takes no branch")
        self._engine.observer.traced("\n".join(lines))


def _inputs(place: Place, values: Map) -> Iterator[tuple[str, Any]]:
    """Just the fields that are read, which a long record would otherwise push out of sight."""
    found = {}
    for key in sorted(place.reads & values.keys()):
        for path in sorted(path for path in place.paths if path[0] == key) or [(key,)]:
            name, value = key, values[key]
            for field in path[1:]:
                if not isinstance(value, Mapping) or field not in value:
                    break
                name, value = f"{name}.{field}", value[field]
            found[name] = value
    return ((name, value) for name, value in found.items() if not _is_internal(name))


def _results(place: Place, before: Map, after: Map) -> Map:
    ways = place.ways if isinstance(place.plan, NodeStep) or place.stage == "join" else ()
    promised = {key for way in ways if way.to is place.next for key in way.sets}
    return {
        key: value
        for key, value in after.items()
        if (key in promised or before.get(key, ...) is not value) and not _is_internal(key)
    }


def _is_internal(key: str) -> bool:
    return key.startswith("(")


class _TracedWire:
    """It sees every attempt: robots.txt, each hop of a redirect, retries and a browser's own."""

    def __init__(self, wire: Wire, previews: Previews, engine: Engine) -> None:
        self._wire, self._previews, self._engine = wire, previews, engine

    async def send(self, exchange: Exchange) -> Reply:
        began = monotonic()
        try:
            reply = await self._wire.send(exchange)
        except Fault as fault:
            self._tell(exchange, began, f"no answer: {self._previews.text(str(fault))}", [])
            raise
        headers = [
            f"  < {self._header(name, value)}"
            for name in _ANSWER_HEADERS
            for value in reply.headers.raw(name)
        ]
        size = "a file" if exchange.sink else f"{len(reply.body):,} bytes"
        self._tell(exchange, began, f"{reply.status}, {size}", headers)
        return reply

    def _tell(self, exchange: Exchange, began: float, outcome: str, answer: list[str]) -> None:
        sent = [
            f"  > {self._header(name, value)}"
            for name, value in exchange.fields
            if name.lower() not in _ALWAYS_SENT and (name, value) != (b"Accept", b"*/*")
        ]
        if exchange.body:
            sent.append(f"  > {self._body(exchange, exchange.body)}")
        first = f"{exchange.method} {self._previews.text(exchange.url)}"
        took = f"{outcome}, {(monotonic() - began) * 1000:,.0f} ms"
        self._engine.observer.traced("\n".join([first, *sent, f"  < {took}", *answer]))

    def _header(self, raw_name: bytes, raw_value: bytes) -> str:
        name, value = raw_name.decode(), raw_value.decode(errors="replace")
        hide = self._previews.hide
        if name.lower() in ("cookie", "set-cookie"):
            cookies = value.split(";") if name.lower() == "cookie" else value.split(";")[:1]
            pairs = (each.strip().partition("=") for each in cookies)
            value = "; ".join(f"{n}={hide(v)}" if equals else hide(n) for n, equals, v in pairs)
        elif names_credential(name):
            value = hide(value.rpartition(" ")[2])
        return f"{name}: {self._previews.text(value)}"

    def _body(self, exchange: Exchange, body: bytes) -> str:
        """Only JSON and forms have names by which to tell their credentials."""
        kind = b"".join(value for name, value in exchange.fields if name.lower() == b"content-type")
        if b"x-www-form-urlencoded" in kind:
            return self._previews.text(body.decode(errors="replace"))
        with suppress(Failure):
            return self._previews.value(parse_json(body))
        return f"a body of {len(body):,} bytes"
