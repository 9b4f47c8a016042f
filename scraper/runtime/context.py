"""What nodes keep open for the length of a run: a client, a server, a connection."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from scraper.runtime.run import Run


class Service:
    """A node asks for one with `scope.note(TheClass)`, and its step calls `TheClass.of(flow.run)`.

    A run has one instance of each. Making it touches nothing, and may raise `Refused`.
    """

    # Whether each worker can have one of its own.
    is_portable = False

    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def of(cls, run: Run) -> Self:
        return run.services[cls]  # type: ignore[return-value]

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        """Open it around the run. `stored` is the last that `changes` gave before a resume."""
        yield

    def changes(self) -> bytes | None:
        """Its state for a checkpoint, as JSON, or None if that is as it was."""
        return None

    def counts(self) -> Mapping[str, int]:
        """What it has counted since it was opened."""
        return {}
