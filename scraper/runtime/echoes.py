"""Keeping a secret out of the journal and the outputs when a site repeats it, as in a next link.

By then it is ordinary text in a flow, and has to stay whole there for the link to work.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from orjson import dumps

from scraper.store.interface import EVERY_ROUND, Checkpoint, FlowRow, Store
from scraper.values.secrets import Vault

# A shorter value, such as a user name of `admin`, turns up in honest text by chance.
SHORTEST = 8


def masked(value: Any, vault: Vault) -> Any:
    if isinstance(value, str):
        return vault.mask(value, SHORTEST)
    if isinstance(value, dict):
        return {masked(name, vault): masked(part, vault) for name, part in value.items()}
    return [masked(part, vault) for part in value] if isinstance(value, list) else value


class StandIns:
    """Swaps each value for its variable's name and back, so a resume may have a newer value.

    The marker is random, since a site that could write a stand-in would be handed the secret.
    """

    def __init__(self, vault: Vault, marker: str) -> None:
        self._values: dict[bytes, bytes] = {}
        for name, spellings in vault.spellings_by_name().items():
            for number, spelling in enumerate(spellings):
                if len(spelling) >= SHORTEST:
                    stand_in = f"{marker}-{name.encode().hex()}-{number}~".encode()
                    self._values[stand_in] = dumps(spelling.encode(errors="replace").decode())[1:-1]
        self._stand_ins = {value: stand_in for stand_in, value in reversed(self._values.items())}
        self._find_value = _any_of(self._stand_ins).sub
        self._find_stand_in = _any_of(self._values).sub

    def __bool__(self) -> bool:
        return bool(self._values)

    def hide(self, data: Any) -> Any:
        return _swap(data, self._find_value, self._stand_ins)

    def show(self, data: Any) -> Any:
        return _swap(data, self._find_stand_in, self._values)


def _any_of(texts: Iterable[bytes]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or b"(?!)")


def _swap(data: Any, substitute: Any, table: dict[bytes, bytes]) -> Any:
    """In JSON, in keys, and in whatever a store takes or gives that is made of those."""
    if isinstance(data, bytes):
        return substitute(lambda found: table[found[0]], data)
    if isinstance(data, str):
        return _swap(data.encode(), substitute, table).decode()
    if isinstance(data, dict):
        return dict(_swap(entry, substitute, table) for entry in data.items())
    if isinstance(data, tuple | list | Iterator):
        parts = (_swap(part, substitute, table) for part in data)
        if isinstance(data, FlowRow):
            return FlowRow(*parts)
        return parts if isinstance(data, Iterator) else type(data)(parts)
    return data


class _Guarded:
    """A store that is given stand-ins only. Output rows are masked before they get this far."""

    _AS_THEY_ARE = ("commit", "close", "census", "outputs")

    def __init__(self, store: Store, stand_ins: StandIns, marker_mark: list[Any]) -> None:
        self._store, self._stand_ins, self._marker_mark = store, stand_ins, marker_mark

    def stage(self, checkpoint: Checkpoint) -> None:
        names = ("flows", "cursors", "results", "marks", "facts")
        hidden = {name: self._stand_ins.hide(getattr(checkpoint, name)) for name in names}
        hidden["marks"] += self._marker_mark
        self._marker_mark = []
        self._store.stage(replace(checkpoint, **hidden))

    def __getattr__(self, name: str) -> Any:
        method, stand_ins = getattr(self._store, name), self._stand_ins
        if name in self._AS_THEY_ARE:
            return method
        return lambda *arguments: stand_ins.show(method(*stand_ins.hide(arguments)))


def guarded(store: Store, vault: Vault) -> Store:
    if not StandIns(vault, ""):
        return store
    # A mark of no node's, since it has to last as long as any other.
    marker = store.mark(EVERY_ROUND, 0, "marker") or os.urandom(12).hex().encode()
    return _Guarded(store, StandIns(vault, marker.decode()), [(EVERY_ROUND, 0, {"marker": marker})])
