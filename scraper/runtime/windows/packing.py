"""The records and results of windows and pairs as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

import orjson

ENTRY_BYTES = 1_000_000
RECORDS_AT_ONCE = 128
# A time is stored as a record with this key. No text in a flow has a lone surrogate,
# so it cannot be data.
_TIME_TAG = "\ud800"


def pack(data: Any) -> bytes:
    """For data with no infinite number, which orjson would turn into null."""
    try:
        return orjson.dumps(data, _packed_time, orjson.OPT_PASSTHROUGH_DATETIME)
    except TypeError:  # A partial sum is past 64 bits, or the nesting is very deep.
        return pack_any(data)


def pack_any(data: Any) -> bytes:
    return _encoder.encode(data).encode()


def _packed_time(time: datetime) -> orjson.Fragment:
    return orjson.Fragment(f'{{"\\ud800":"{time.isoformat()}"}}')


def pack_in_entries(records: Iterable[Any], pack: Callable[[Any], bytes]) -> Iterator[bytes]:
    """JSON lists of about `ENTRY_BYTES` each. Small records are packed many at once."""
    records, parts, size, count = iter(records), [], 0, 4
    while True:
        if some := list(islice(records, count)):
            parts.append(pack(some)[1:-1])
            size += (gain := len(parts[-1]))
            count = min(2 * count, RECORDS_AT_ONCE) if gain < ENTRY_BYTES // 16 else 4
        if size >= ENTRY_BYTES or (parts and not some):
            yield b"[%b]" % b",".join(parts)
            parts, size = [], 0
        if not some:
            return


def unpack(data: bytes) -> Any:
    return json.loads(data, object_hook=_time_or_record)


def _time_or_record(fields: dict[str, Any]) -> Any:
    return datetime.fromisoformat(fields[_TIME_TAG]) if _TIME_TAG in fields else fields


_encoder = json.JSONEncoder(
    default=lambda time: {_TIME_TAG: time.isoformat()}, separators=(",", ":"), check_circular=False
)
