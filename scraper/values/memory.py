"""The one budget for memory that a process has. docs/bounds.md says what counts against it."""

from __future__ import annotations

import os

from scraper.values.failures import Failure, Refused
from scraper.values.units import parse_size

DEFAULT_LIMIT = "400MB"
MIN_LIMIT = 10**6
# Daemon jobs and workers get their limit through this variable too.
LIMIT_VARIABLE = "SCRAPER_MEMORY"


def memory_limit(given: int | str | None = None) -> int:
    """In bytes: the size given, or else the one in the environment, or else the default."""
    name = "memory" if given is not None else LIMIT_VARIABLE
    size = given if given is not None else os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT
    try:
        limit = parse_size(str(size))
    except Failure as failure:
        raise Refused(f"{name}: {failure.message}") from None
    if limit < MIN_LIMIT:
        raise Refused(f"{name}: `{size}` is less than 1MB; give a unit, as in `{DEFAULT_LIMIT}`")
    return limit


class MemoryBudget:
    """Holders count their bytes here. It refuses nothing: they slow down or spill by themselves."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0

    def account(self, share: float) -> Account:
        """For a holder that can spill to disk, and may take up to this share of the limit."""
        return Account(self, int(self.limit * share))


class Account:
    """The bytes of one cache or other state that can spill."""

    def __init__(self, budget: MemoryBudget, most: int) -> None:
        self._budget, self._most = budget, most
        self.used = 0

    def add(self, size: int) -> None:
        """Count bytes, or give them back with a negative size."""
        self.used += size
        self._budget.used += size

    @property
    def excess(self) -> int:
        """How many bytes the holder must spill, or 0.

        When the whole budget is short it keeps a quarter of its share, so that it can still work.
        """
        left_by_others = self._budget.limit - (self._budget.used - self.used)
        allowed = min(self._most, max(left_by_others, self._most // 4))
        return max(self.used - allowed, 0)
