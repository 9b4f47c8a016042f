"""Large values, stored apart from the flows that hold them, so that all those flows share one.

A flow's row has only the value's name. Values never change, so an object that has been encoded once
keeps its name, and a name that has been decoded once gives the same object again.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, NamedTuple

from orjson import dumps, loads

from scraper.values.sizes import LARGE, is_larger
from scraper.values.stored import Coder, decoder, encoder, type_to_data
from scraper.values.types import Record, Type, non_null

# What gives the JSON of each shared value, by its name. The JSON is made only when it is needed,
# since it would be a copy of every page, outside the memory budget.
Encoded = dict[str, Callable[[], bytes]]


def as_encoded(values: Iterable[tuple[str, bytes]]) -> Encoded:
    return {name: partial(bytes, data) for name, data in values}


class ValueCoder(NamedTuple):
    """Turns the values of one type into data for JSON, and back."""

    encode: Coder
    decode: Coder
    # Equal JSON may stand for different values, as it does for a time and a text.
    type_id: bytes
    # For a large record, whose large fields are shared values of their own.
    fields: FieldsCoder | None = None


def value_coder(type_: Type) -> ValueCoder:
    present, fields = non_null(type_), None
    if isinstance(present, Record):
        fields = FieldsCoder({name: value_coder(field) for name, field in present.fields.items()})
    return ValueCoder(encoder(type_), decoder(type_), id_of(type_to_data(present)), fields)


def id_of(type_as_data: Any) -> bytes:
    return blake2b(dumps(type_as_data), digest_size=16).digest()


class FieldsCoder(NamedTuple):
    """For a record or a flow's map. If it has shared values, the data is `[fields, names]`."""

    coders: dict[str, ValueCoder]

    def encode(self, fields: Mapping[str, Any], references: References | None) -> Any:
        data, names = dict[str, Any](), {}
        for field, value in fields.items():
            if coder := self.coders.get(field):
                if references and is_larger(value, LARGE):
                    data[field], names[field] = None, references.name_of(value, coder)
                else:
                    data[field] = coder.encode(value)
        return [data, names] if names else data

    def decode(self, data: Any, references: References | None) -> dict[str, Any]:
        data, names = data if isinstance(data, list) else (data, {})
        fields = {}
        for field, value in data.items():
            if coder := self.coders.get(field):
                if references and field in names:
                    fields[field] = references.value_of(names[field], coder)
                else:
                    fields[field] = coder.decode(value)
        return fields


@dataclass(slots=True)
class _Entry:
    value: Any
    name: str
    encode: Coder
    parts: Encoded  # the shared values among its fields
    was_read: bool = False

    def to_json(self) -> bytes:
        return dumps(self.encode(self.value))


class SharedValues:
    """The shared values that one process has in memory."""

    def __init__(self) -> None:
        self._to_store: Encoded = {}
        # Without a secret key, a name would be a quick way to test guesses at a redacted password.
        self._key = os.urandom(16)
        self._by_object: dict[tuple[int, bytes], _Entry] = {}
        self._by_name: dict[str, _Entry] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def keep_for_row(self, used: Encoded) -> str | None:
        """Note that a row needs these values. Gives that row's `shared`."""
        self._to_store |= used
        return dumps([*used]).decode() if used else None

    def take_kept(self) -> Encoded:
        """What the rows that were made since the last call need."""
        kept, self._to_store = self._to_store, {}
        return kept

    def encode(self, value: Any, coder: ValueCoder) -> _Entry:
        if entry := self._by_object.get((id(value), coder.type_id)):
            return entry
        inner = References(self)
        plain = coder.fields.encode(value, inner) if coder.fields else coder.encode(value)
        digest = blake2b(dumps(plain), digest_size=12, key=self._key, salt=coder.type_id)
        return self._add(value, digest.hexdigest(), coder, plain, inner.used)

    def decode(self, name: str, coder: ValueCoder, read: Callable[[str], bytes]) -> _Entry:
        if not (entry := self._by_name.get(name)):
            plain, inner = loads(read(name)), References(self, read)
            value = coder.fields.decode(plain, inner) if coder.fields else coder.decode(plain)
            entry = self._add(value, name, coder, plain, inner.used)
        entry.was_read = True
        return entry

    def _add(self, value: Any, name: str, coder: ValueCoder, plain: Any, parts: Encoded) -> _Entry:
        # A record's data is kept, since it is small and has to go on naming the same parts.
        entry = _Entry(value, name, (lambda _: plain) if coder.fields else coder.encode, parts)
        self._by_object[id(value), coder.type_id] = self._by_name[name] = entry
        return entry

    def forget_unused(self) -> None:
        """Forget each value that nothing else holds, unless it was read since the last call."""
        # Lists and dicts allow no weak references, so the references to them are counted instead.
        alone = _reference_count(_Entry([], "", list, {}))
        entries_of = Counter(id for id, _ in self._by_object)
        self._by_object = {
            key: entry
            for key, entry in self._by_object.items()
            if entry.was_read or _reference_count(entry) >= alone + entries_of[key[0]]
        }
        self._by_name = {entry.name: entry for entry in self._by_object.values()}
        for entry in self._by_object.values():
            entry.was_read = False


def _reference_count(entry: _Entry) -> int:
    return sys.getrefcount(entry.value)


class References:
    """The shared values that one row or message names. `read` gives those not yet in memory."""

    def __init__(self, shared: SharedValues, read: Callable[[str], bytes] | None = None) -> None:
        self.used: Encoded = {}
        self._shared, self._read = shared, read

    def name_of(self, value: Any, coder: ValueCoder) -> str:
        return self._use(self._shared.encode(value, coder)).name

    def value_of(self, name: str, coder: ValueCoder) -> Any:
        assert self._read
        return self._use(self._shared.decode(name, coder, self._read)).value

    def _use(self, entry: _Entry) -> _Entry:
        self.used |= entry.parts
        self.used[entry.name] = entry.to_json
        return entry
