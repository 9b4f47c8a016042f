"""What the states of windows and pairs have in common, and how they are stored."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from scraper.typing.events import Intake
from scraper.values.canonical import canonical
from scraper.values.clock import EPOCH
from scraper.values.types import SCALARS, non_null

NEVER_DUE = float("inf")
_MILLISECOND = timedelta(milliseconds=1)
# No text in a flow has a lone surrogate, so this key cannot be data.
_TIME_TAG = "\ud800"

Result = dict[str, Any]
Entries = dict[str, bytes | None]


def to_millis(time: datetime) -> int:
    return (time - EPOCH) // _MILLISECOND


def from_millis(millis: int) -> datetime:
    return EPOCH + millis * _MILLISECOND


def pack(data: Any) -> bytes:
    """Not with orjson: a partial sum may be past 64 bits, or infinite."""
    return _encoder.encode(data).encode()


def unpack(data: bytes) -> Any:
    return json.loads(data, object_hook=_time_or_record)


def _time_or_record(fields: dict[str, Any]) -> Any:
    return datetime.fromisoformat(fields[_TIME_TAG]) if _TIME_TAG in fields else fields


_encoder = json.JSONEncoder(default=lambda t: {_TIME_TAG: t.isoformat()}, separators=(",", ":"))


def hasher(*intakes: Intake) -> Callable[[Any], Any] | None:
    """What makes a key hashable, if it is not as it comes."""
    parts = [non_null(part) for intake in intakes for part in intake.key.parts]
    return None if all(part in SCALARS for part in parts) else lambda key: canonical(list(key))


class State:
    """Times are in milliseconds. `clock` is the time before which no more events are expected."""

    # The clock matters only in steps of `step`, and trails the events by `late`.
    step = 1
    late = 0

    def __init__(self) -> None:
        self.clock = -NEVER_DUE
        self.next_due = NEVER_DUE
        self.results: list[Result] = []
        self.has_closed = False

    def advance(self, clock: float) -> None:
        """Close all that ends by then."""
        raise NotImplementedError

    def flush(self) -> None:
        """Close everything: the input has ended."""
        raise NotImplementedError

    def changes(self) -> Entries:
        raise NotImplementedError

    def restore(self, entries: dict[str, Any]) -> None:
        raise NotImplementedError
