"""Flows, rows and cookies as JSON, on their way between processes that have the same program."""

from __future__ import annotations

from functools import cache
from typing import Any

from scraper.runtime.context import Lineage, Link
from scraper.runtime.core.flow import Op, Ops
from scraper.runtime.durability.maps import MapCoder, pinned_args
from scraper.runtime.durability.shared_values import Encoded, References, SharedValues
from scraper.runtime.facts import Destination
from scraper.runtime.services.web import Web
from scraper.typing.checker import Program
from scraper.typing.places import Place
from scraper.typing.plans import Map
from scraper.values.placeholders import PageCodec
from scraper.values.stored import decoder, encoder
from scraper.web.cookies import Cookie, CookieKey, changes
from scraper.web.settings import DEFAULT_SESSION


class Packing:
    def __init__(self, program: Program, ops: Ops, args: Map, shared: SharedValues) -> None:
        self.shared = shared
        self._op_numbers = {place: op.number for place, op in ops.items()}
        self.ops = {op.number: op for op in ops.values()}
        self.op_at = {p.node: op for p, op in ops.items() if p.stage == "node"}
        self.destinations = program.facts(Destination)
        self._numbers = {id(each.layout): n for n, each in enumerate(self.destinations)}
        self._args = args
        pinned = pinned_args(program.places)
        self._coder = cache(lambda place: MapCoder.at(place, pinned=pinned))
        self._row_encoder = cache(lambda n: encoder(self.destinations[n].layout.row))
        self._row_decoder = cache(lambda n: decoder(self.destinations[n].layout.row))

    def pack(self, place: Place, values: Map, lineage: Lineage, used: Encoded) -> list[Any]:
        """Large values are only named, and added to `used`."""
        references = References(self.shared)
        data = self._coder(place).encode(place.prune(values), references)
        used |= references.used
        return [
            self._op_numbers[place],
            data,
            lineage.depth,
            lineage.home,
            lineage.is_public,
            lineage.is_marked,
            lineage.link and [*lineage.link],
        ]

    def unpack(self, packed: list[Any], base: Lineage, given: Encoded) -> tuple[Op, Map, Lineage]:
        """The rest of the lineage never leaves the coordinator, and comes from `base`."""
        number, data, depth, home, is_public, is_marked, link = packed
        op = self.ops[number]
        lineage = base._replace(
            depth=depth,
            home=home,
            is_public=is_public,
            is_marked=is_marked,
            is_subflow=False,
            link=link and Link(*link),
        )
        references = References(self.shared, lambda name: given[name]())
        return op, self._coder(op.place).decode(data, self._args, references), lineage

    def pack_rows(self, layout: object, rows: list[Any]) -> tuple[int, list[Any]]:
        number = self._numbers[id(layout)]
        return number, list(map(self._row_encoder(number), rows))

    def unpack_rows(self, number: int, rows: list[Any]) -> list[Any]:
        return list(map(self._row_decoder(number), rows))


class SharedJar:
    """Keeps the default session alike in all processes, by passing on what has changed."""

    def __init__(self, web: Web) -> None:
        self._sessions, self._codec = web.client.sessions, PageCodec(web.run.vault)
        self._known: dict[CookieKey, Cookie] = {}
        self._version: object = None

    def changes(self) -> list[Any]:
        """What this process has set or removed since the last call."""
        jar = self._sessions[DEFAULT_SESSION].jar
        if self._version == (jar, jar.version):
            return []
        before, self._known = self._known, {cookie.key: cookie for cookie in jar}
        self._version = jar, jar.version
        return self._packed(changes(before, self._known))

    def whole(self) -> list[Any]:
        return self._packed(list(self._known.values()))

    def take_changes(self, packed: list[Any]) -> None:
        for cookie in self._unpacked(packed):
            self._sessions[DEFAULT_SESSION].jar.store(cookie)

    def take_whole(self, packed: list[Any]) -> None:
        """Adopt the coordinator's jar, except where this one has changed since its last report."""
        jar, theirs = self._sessions[DEFAULT_SESSION].jar, self._unpacked(packed)
        ours, known = {cookie.key: cookie for cookie in jar}, self._known
        self._known = {cookie.key: cookie for cookie in theirs}
        for key in known.keys() | self._known.keys():
            if ours.get(key) == known.get(key):
                jar.store(self._known.get(key) or known[key]._replace(expires=0))

    def _packed(self, cookies: list[Cookie]) -> list[Any]:
        return [[*cookie.recoded(self._codec.hide)] for cookie in cookies]

    def _unpacked(self, packed: list[Any]) -> list[Cookie]:
        return [Cookie(*each).recoded(self._codec.show) for each in packed]
