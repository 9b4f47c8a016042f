"""Storing the state of a window or a pair: one entry for all that a checkpoint has changed.

A row of the journal for each pane or event would cost more than gathering it does. The entries are
replaced by the state as it stands whenever they have grown to several times that.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Any

from scraper.runtime.windows.state import Record, State

RECORDS_PER_ENTRY = 10_000
GROWTH = 4
SPARE_BYTES = 1_000_000
_BYTES_PER_ROW = 200
# A time is stored as a record with this key. No text in a flow has a lone surrogate,
# so it cannot be data.
_TIME_TAG = "\ud800"

Entries = dict[str, bytes | None]


class Changelog:
    """Each entry is a list of records, under the key `+N`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._keys: list[str] = []
        self._last = 0
        self._bytes, self._most_bytes = 0, SPARE_BYTES

    def changes(self) -> Entries:
        state = self._state
        if self._bytes <= self._most_bytes and not state.is_empty:
            return self._append(state.take_changes())
        removed: Entries = dict.fromkeys(self._keys)
        self._keys, self._bytes = [], 0
        entries = self._append(state.take_all())
        self._most_bytes = GROWTH * self._bytes + SPARE_BYTES
        return removed | entries

    def restore(self, stored: dict[str, bytes]) -> None:
        self._keys, self._bytes = list(stored), sum(map(len, stored.values()))
        self._last = max(map(int, stored), default=0)
        self._state.restore(each for key in sorted(stored, key=int) for each in unpack(stored[key]))

    def rewrite(self) -> None:
        """Store the whole state with the next changes."""
        self._most_bytes = -1

    def _append(self, records: Iterable[Record]) -> Entries:
        entries: Entries = {}
        records = iter(records)
        while some := list(islice(records, RECORDS_PER_ENTRY)):
            self._last += 1
            data = entries[f"+{self._last}"] = pack(some)
            self._bytes += len(data) + _BYTES_PER_ROW
        self._keys += entries
        return entries


def pack(data: Any) -> bytes:
    """Not with orjson: a partial sum may be past 64 bits, or infinite."""
    return _encoder.encode(data).encode()


def unpack(data: bytes) -> Any:
    return json.loads(data, object_hook=_time_or_record)


def _time_or_record(fields: dict[str, Any]) -> Any:
    return datetime.fromisoformat(fields[_TIME_TAG]) if _TIME_TAG in fields else fields


_encoder = json.JSONEncoder(
    default=lambda time: {_TIME_TAG: time.isoformat()}, separators=(",", ":"), check_circular=False
)
