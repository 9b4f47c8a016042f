"""Keeping a secret out of the journal and the outputs when a site repeats it, as in a next link.

By then it is ordinary text in a flow, and has to stay whole there for the link to work.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from orjson import dumps, loads

from scraper.runtime.flow import Undo
from scraper.runtime.marks import BUNDLES, HELD, MARKER, undo_text, undos_from
from scraper.runtime.stand_ins import StandIns, ValueChanged
from scraper.store.interface import EVERY_ROUND, Checkpoint, FlowRow, Store
from scraper.values.secrets import SHORTEST_DISTINCT, Vault

Swap = Callable[[bytes], bytes]
_SHORT_ONES = "short secrets"


def masked(value: Any, vault: Vault) -> Any:
    if isinstance(value, str):
        return vault.mask(value, SHORTEST_DISTINCT)
    if isinstance(value, dict):
        return {masked(name, vault): masked(part, vault) for name, part in value.items()}
    return [masked(part, vault) for part in value] if isinstance(value, list) else value


def guarded(store: Store, vault: Vault, logs_in: bool) -> Store:
    # A mark of no node's, since it has to last as long as any other.
    marker = store.mark(EVERY_ROUND, MARKER, "marker")
    if not (vault or logs_in or marker):
        return store
    return cast(Store, _Guarded(store, vault, marker or os.urandom(12).hex().encode()))


class _Guarded:
    """A store that is given stand-ins only. Rows and failures are masked before they get here.

    A short value is left in what a new run has to read whatever `env` is by then: the run's own
    record, and the keys of lasting marks. A lasting value that it cannot read counts as none.
    """

    def __init__(self, store: Store, vault: Vault, marker: bytes) -> None:
        self._store, self._stand_ins = store, StandIns(vault, marker.decode())
        self._hide, self._show = self._stand_ins.hide_anywhere, self._stand_ins.show
        self._hide_long = partial(self._hide, short_too=False)
        self._stored_lanes: dict[str, int] = {}
        self._unstored: list[Any] = [(EVERY_ROUND, MARKER, {"marker": marker})]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    def stage(self, checkpoint: Checkpoint) -> None:
        hide, hide_long, in_json = self._hide, self._hide_long, self._stand_ins.hide
        marks, self._unstored = self._unstored, []
        for round, name, values in checkpoint.marks:
            hide_key = self._key_hider(round, name)
            hidden = {
                _text(hide_key, key): value and _mark(name, value, hide, hide_long)
                for key, value in values.items()
            }
            marks.append((round, name, hidden))
        hidden_checkpoint = replace(
            checkpoint,
            flows=[
                [_row(row, in_json, hide, hide_long, self._lane) for row in rows]
                for rows in checkpoint.flows
            ],
            cursors=[(in_json(cursor), id) for cursor, id in checkpoint.cursors],
            results=[(id, slot, in_json(data)) for id, slot, data in checkpoint.results],
            marks=marks,
            facts={name: in_json(data, name != "run") for name, data in checkpoint.facts.items()},
        )
        hidden_checkpoint.facts[_SHORT_ONES] = dumps(self._stand_ins.short_ones_used)
        self._store.stage(hidden_checkpoint)

    def census(self) -> Any:
        """A resume begins with this, so here it is refused if it could not read its flows."""
        digests = loads(self._store.facts().get(_SHORT_ONES, b"{}"))
        self._stand_ins.verify(digests)
        self._stand_ins.short_ones_used |= digests
        return self._store.census()

    def facts(self) -> dict[str, bytes]:
        shown = {name: _unless_changed(self._show, d) for name, d in self._store.facts().items()}
        return {name: data for name, data in shown.items() if data is not None}

    def lanes(self) -> dict[str, int]:
        """Under their stored names, which another `env` might not lead back to."""
        self._stored_lanes = self._store.lanes()
        return self._stored_lanes

    def waiting(self, lane: str, after: int, limit: int) -> list[FlowRow]:
        return self._shown(self._store.waiting(self._lane(lane), after, limit))

    def under_way(self) -> list[FlowRow]:
        return self._shown(self._store.under_way())

    def children(self, parent: int) -> list[FlowRow]:
        return self._shown(self._store.children(parent))

    def results(self, flow: int) -> list[tuple[int, bytes]]:
        return [(slot, self._show(data)) for slot, data in self._store.results(flow)]

    def undo_lists(self, round: int | None) -> list[bytes]:
        return [_undos(each, self._show, self._show) for each in self._store.undo_lists(round)]

    def mark(self, round: int, name: int, key: str) -> bytes | None:
        # It may have been stored before its text was known for a secret.
        for each in dict.fromkeys((_text(self._key_hider(round, name), key), key)):
            if (value := self._store.mark(round, name, each)) is not None:
                return _unless_changed(partial(self._shown_mark, name), value)
        return None

    def marks_of(self, name: int) -> dict[int, dict[str, bytes]]:
        return {r: self._shown_marks(name, each) for r, each in self._store.marks_of(name).items()}

    def marks_in(self, round: int, name: int) -> dict[str, bytes]:
        return self._shown_marks(name, self._store.marks_in(round, name))

    def _lane(self, name: str) -> str:
        return name if name in self._stored_lanes else _text(self._hide_long, name)

    def _key_hider(self, round: int, name: int) -> Swap:
        return self._hide if round != EVERY_ROUND and name > MARKER else self._hide_long

    def _shown(self, rows: Iterable[FlowRow]) -> list[FlowRow]:
        return [_row(row, self._show, self._show, self._show, str) for row in rows]

    def _shown_marks(self, name: int, marks: dict[str, bytes]) -> dict[str, bytes]:
        return {_text(self._show, k): self._shown_mark(name, v) for k, v in marks.items()}

    def _shown_mark(self, name: int, value: bytes) -> bytes:
        return _mark(name, value, self._show, self._show)


def _row(
    row: FlowRow, in_json: Swap, swap: Swap, swap_long: Swap, rename: Callable[[str], str]
) -> FlowRow:
    id, place, round, lane, parent, data, cursor, undo, failure = row
    lane, undo = lane and rename(lane), undo and _undos(undo, swap, swap_long)
    data, cursor = in_json(data), cursor and in_json(cursor)
    return FlowRow(id, place, round, lane, parent, data, cursor, undo, failure)


def _mark(name: int, value: bytes, swap: Swap, swap_long: Swap) -> bytes:
    if name in (HELD, BUNDLES):
        return _undos(value, swap, swap_long)
    return swap(value) if name > MARKER else value


def _undos(data: bytes, swap: Swap, swap_long: Swap) -> bytes:
    """Each part as its mark has it."""

    def swapped(value: str | None) -> Any:
        readable = value and _unless_changed(swap, value.encode())
        return readable.decode() if isinstance(readable, bytes) else readable

    return undo_text(
        Undo(name, _text(swap_long, key), swapped(value), swapped(previous), passage)
        for name, key, value, previous, passage in undos_from(data)
    ).encode()


def _text(swap: Swap, text: str) -> str:
    return swap(text.encode()).decode()


def _unless_changed(swap: Swap, data: bytes) -> bytes | None:
    with suppress(ValueChanged):
        return swap(data)
    return None
