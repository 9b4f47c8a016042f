"""The results of a window or a pair that have not been sent on yet."""

from __future__ import annotations

from typing import Any

from scraper.runtime.windows.packing import pack, unpack
from scraper.store.scratch import DiskQueue, ScratchSpace

Result = dict[str, Any]
BATCH_BYTES = 24_000_000


class Results:
    """Most are sent as soon as they are made. When many come at once, full batches wait on disk."""

    def __init__(self, space: ScratchSpace) -> None:
        self.backlog = DiskQueue(space)
        self.latest: list[Result] = []  # these follow the backlog
        self._size = 0

    def add(self, result: Result, size: int) -> None:
        """`size` is an estimate of its bytes in memory."""
        if self._size >= BATCH_BYTES:
            self.end_batch()
        self.latest.append(result)
        self._size += size

    def end_batch(self) -> None:
        if self.latest:
            self.backlog.append(pack(self._take_latest()))

    def take_batch(self) -> list[Result]:
        if not self.backlog:
            return self._take_latest()
        # Or else the last few would be left with no backlog to say that they are waiting.
        self.end_batch()
        batch: list[Result] = unpack(self.backlog.pop())
        return batch

    def _take_latest(self) -> list[Result]:
        latest, self.latest, self._size = self.latest, [], 0
        return latest
