"""Keeps pages within the memory budget.

Nothing waits for memory, so nothing can deadlock over it. A body for which there is no room goes to
disk. What is computed from a body, such as its tree, is dropped and computed again if it is needed.
"""

from __future__ import annotations

import sys
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

from scraper.values.buffers import Buffer, SpillFile
from scraper.values.memory import MemoryBudget

_BODIES_SHARE, _COMPUTED_SHARE = 0.15, 0.2


class Computing(Protocol):
    def drop_computed(self) -> None: ...


class PageMemory:
    def __init__(self, budget: MemoryBudget, folder: Path | None) -> None:
        self.budget, self.file = budget, SpillFile(folder)
        self._bodies = budget.account(_BODIES_SHARE)
        self._computed = budget.account(_COMPUTED_SHARE)
        self._sizes: OrderedDict[weakref.ref[Computing], int] = OrderedDict()  # oldest first

    def buffer(self, body: bytes = b"") -> Buffer:
        return Buffer(self._bodies, self.file, body)

    def make_room(self, page: Computing, size: int) -> None:
        """Count what a page is about to compute. It may do so even if that alone is too large."""
        key, sizes = weakref.ref(page, self._forget), self._sizes
        sizes[key] = sizes.pop(key, 0) + size
        self._computed.add(size)
        while len(sizes) > 1 and self._computed.excess:
            oldest, dropped = sizes.popitem(last=False)
            self._computed.add(-dropped)
            if other := oldest():
                other.drop_computed()

    def _forget(self, key: weakref.ref[Computing]) -> None:
        self._computed.add(-self._sizes.pop(key, 0))


# Pages come from the client, the cache, the journal, workers and plugins. This way all count.
_current = ContextVar("page_memory", default=PageMemory(MemoryBudget(sys.maxsize), None))  # noqa: B039
page_memory = _current.get


@contextmanager
def counting_pages(budget: MemoryBudget, folder: Path) -> Iterator[None]:
    """For this task and those that it starts. What does not fit goes into the folder."""
    token = _current.set(PageMemory(budget, folder))
    try:
        yield
    finally:
        _current.reset(token)
