"""Where to resume in a Kafka partition, given the journal's offset and the broker's log."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from scraper.values.failures import Failure

# librdkafka gives the offset at which a new leader's log diverges only in an error's text.
_DIVERGENCE = re.compile(r"broker end offset is (\d+)")


class Position(NamedTuple):
    """An offset, with the ids of the log that it belongs to. The journal stores it as a list."""

    offset: int | None = None
    """Of the next message. None until the partition's leader has said where to begin."""
    epoch: int | None = None
    """The leader epoch of the last message, by which the broker tells a truncation (KIP-320)."""
    cluster_id: str | None = None
    topic_id: str | None = None
    since_ms: int | None = None
    """Without an offset: the time before which messages are skipped."""

    @classmethod
    def load(cls, stored: Any) -> Position:
        """Journals of the first release have the bare offset."""
        return cls(stored) if isinstance(stored, int) else cls(*stored)


def differ(one_id: str | None, other_id: str | None) -> bool:
    """Old brokers and old journals have no ids, which is no sign of a change."""
    return bool(one_id and other_id and one_id != other_id)


def after_reset(at: Position, reason: str, first: int, end: int) -> tuple[Position, Failure | None]:
    """For a position that the broker refused. Its log runs from `first` to before `end`."""
    assert at.offset is not None
    divergence = _DIVERGENCE.search(reason)
    offset = max(first, min(int(divergence[1]) if divergence else at.offset, end))
    if offset > at.offset:
        cause = "the broker has dropped messages that were not read"
    elif divergence:
        cause = "the broker has lost messages that were already read"
    elif offset < at.offset or "truncation" in reason:
        cause = "the broker's log was cut back or replaced, and new messages may be skipped"
    else:
        return at, None
    return at._replace(offset=offset, epoch=None), loss(cause, offset)


def loss(cause: str, offset: int) -> Failure:
    return Failure("missing", f"{cause}; going on at offset {offset}", cause=cause)
