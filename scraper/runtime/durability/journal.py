"""Checkpoints: several times a second, all that has changed goes into one transaction.

A checkpoint is taken between two slices of the scheduler, when every flow's save point lies just
after its last effect. So the effects that it holds are exactly those that no flow will repeat.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import trio

from scraper.outputs.outputs import Outputs
from scraper.runtime.config import Observer
from scraper.store.interface import Checkpoint, Store

CHECKPOINT_SECONDS = 0.2
MAX_BUFFERED_BYTES = 8_000_000


class Participant(Protocol):
    """A part of a run that has state to store."""

    def add_to(self, checkpoint: Checkpoint) -> None:
        """Add what has changed since the last call."""


class Journal:
    """Asks its participants for their changes, commits them, and then has the rows written."""

    def __init__(self, store: Store, outputs: Outputs, observer: Observer, in_thread: bool) -> None:
        """A virtual clock takes a wait for a thread for idleness, so a trial is not `in_thread`."""
        self.participants: list[Participant] = []
        self.next = Checkpoint()  # for changes that no participant keeps
        self._store, self._outputs, self._observer = store, outputs, observer
        self._in_thread = in_thread
        self._one_at_a_time = trio.Lock()
        self._has_work = trio.Event()
        self._begun = 0
        self._error: Exception | None = None

    def notice_work(self) -> None:
        self._has_work.set()

    async def take_checkpoints(self) -> None:
        while True:
            with trio.move_on_after(self._outputs.seconds_until_due()):
                await self._has_work.wait()
            await trio.sleep(CHECKPOINT_SECONDS)
            if not self._outputs.seconds_until_due():
                await self.checkpoint(then=self._outputs.publish_due)
            await self.checkpoint()

    async def keep_up(self, is_behind: bool) -> None:
        """Let other tasks run, and hold the flows back if the disk or a pipe is falling behind."""
        if is_behind or self._outputs.buffered > MAX_BUFFERED_BYTES:
            await self.checkpoint()
        else:
            await trio.lowlevel.checkpoint()

    async def checkpoint(self, then: Callable[[], None] | None = None) -> None:
        """Make all that has happened so far durable. Callers that wait together share one."""

        def complete() -> None:
            self._store.commit()
            self._outputs.apply()
            if then:
                then()

        begun_before = self._begun
        async with self._one_at_a_time:
            # What a failed checkpoint held is gone from memory, so none may follow it.
            if self._error:
                raise self._error
            if self._begun > begun_before and not then:
                return None
            self._begun += 1
            self._has_work = trio.Event() if self._has_work.is_set() else self._has_work
            try:
                self._store.stage(self._changes())
                self._observer.committing()
                if not self._in_thread:
                    return complete()
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(complete)
                return self._observer.committed()
            except Exception as error:
                self._error = error
                raise

    def _changes(self) -> Checkpoint:
        checkpoint, self.next = self.next, Checkpoint()
        for participant in self.participants:
            participant.add_to(checkpoint)
        checkpoint.outputs = self._outputs.cut()
        return checkpoint
