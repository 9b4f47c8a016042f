"""The watermark: the event time before which no more events are expected.

Elements of a source run at once, and may reach a window out of order. So an event's time counts
only when its element, and all the earlier ones of its source, have finished. Sequence numbers tell
which elements are earlier.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any, NamedTuple

from scraper.runtime.context import SequenceNumber
from scraper.runtime.windows.state import NEVER_DUE

_PAST_ALL: Any = (NEVER_DUE,)


class Work(NamedTuple):
    """Something that may yet give events. A reader's elements from `taken` on are still to come."""

    sequence: SequenceNumber
    round: int = 0
    taken: float | None = None


@dataclass
class _Track:
    """The progress of one source."""

    passed: float = -NEVER_DUE  # the latest time among its finished elements
    # The times of events whose elements, or earlier ones, are not finished.
    pending: list[tuple[SequenceNumber, float]] = field(default_factory=list)


class Watermark:
    def __init__(self) -> None:
        # An event before this time cannot move the watermark, and so need not be noted.
        self.known_until = -NEVER_DUE
        self._tracks: dict[int, _Track] = {}
        self._unfinished: dict[int, SequenceNumber] | None = None

    @property
    def sources(self) -> Container[int]:
        return self._tracks

    def note(self, sequence: SequenceNumber, time: float) -> None:
        track = self._tracks.get(sequence[0]) or self._tracks.setdefault(sequence[0], _Track())
        if time > track.passed:
            heappush(track.pending, (sequence, time))
            self.known_until = -NEVER_DUE

    def survey(self, work: Iterable[Work], current: SequenceNumber = ()) -> None:
        """Find each source's first unfinished element, apart from the flow that is running."""
        unfinished = {current[0]: _PAST_ALL} if current else {}
        for sequence, _, taken in work:
            if not sequence:
                # It belongs to no source, so it could come up with any time at all.
                self._unfinished = None
                return
            first: Any = sequence
            if taken is not None:
                is_ahead = current[: len(sequence)] == sequence or taken == NEVER_DUE
                first = _PAST_ALL if is_ahead else (*sequence, taken)
            unfinished[sequence[0]] = min(first, unfinished.get(sequence[0], first))
        self._unfinished = unfinished

    def reached(self, step: int, current: SequenceNumber = ()) -> float:
        """The time that all unfinished sources have passed, as of the last survey."""
        if self._unfinished is None:
            return -NEVER_DUE
        if self._tracks.keys() != self._unfinished.keys():
            self._tracks = {n: self._tracks.get(n) or _Track() for n in self._unfinished}
        least, is_settled = NEVER_DUE, True
        for number, track in self._tracks.items():
            first, pending = self._unfinished[number], track.pending
            if current and current[0] == number and current < first:
                first = current
            while pending and pending[0][0] < first:
                track.passed = max(track.passed, heappop(pending)[1])
            least, is_settled = min(least, track.passed), is_settled and not pending
        if least == NEVER_DUE:
            return -NEVER_DUE
        self.known_until = least + step if is_settled else -NEVER_DUE
        return least

    def to_data(self) -> list[Any]:
        # One entry stands for all pending events. That can delay a result, but never changes one.
        return [
            [n, t.passed, t.pending and [max(t.pending)[0], max(time for _, time in t.pending)]]
            for n, t in self._tracks.items()
        ]

    def restore(self, data: list[Any]) -> None:
        for number, passed, pending in data:
            self._tracks[number] = _Track(
                passed, [(tuple(pending[0]), pending[1])] if pending else []
            )
