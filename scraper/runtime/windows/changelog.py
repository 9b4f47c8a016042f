"""Storing the state of a window or a pair: a few entries for all that a checkpoint has changed.

A row of the journal for each pane or event would cost more than gathering it does. The entries are
replaced by the state as it stands whenever they have grown to several times that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from scraper.runtime.windows.packing import unpack
from scraper.runtime.windows.state import State

GROWTH = 4
SPARE_BYTES = 1_000_000
_BYTES_PER_ROW = 200
# The key of an entry is one of these, and a number.
_RECORDS, _RESULTS = "+", ">"


class Changelog:
    """An entry is a list of the state's records, or a batch of results that is yet to be sent."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._keys: list[str] = []  # of the entries of records
        self._last = 0
        self._bytes, self._most_bytes = 0, SPARE_BYTES
        self._stored_batches = range(0)

    def changes(self) -> tuple[list[str], Iterator[tuple[str, bytes]]]:
        """The keys to remove, and the new entries, which must be read before the state changes."""
        state, backlog = self._state, self._state.results.backlog
        state.results.end_batch()
        stored, self._stored_batches = self._stored_batches, backlog.numbers
        removed = [f"{_RESULTS}{n}" for n in stored if n not in backlog.numbers]
        batches = ((f"{_RESULTS}{n}", backlog[n]) for n in backlog.numbers if n not in stored)
        if self._bytes <= self._most_bytes and not state.is_empty:
            entries = chain(state.spilled_changes.drain(), state.in_entries(state.take_changes()))
            return removed, chain(batches, self._append(entries))
        removed += self._keys
        return removed, chain(batches, self._replace())

    def restore(self, keys: list[str], read: Callable[[str], bytes]) -> None:
        def records() -> Iterator[list[object]]:
            for key in self._keys:
                self._bytes += len(data := read(key))
                yield from unpack(data)

        self._keys = sorted((key for key in keys if key[0] == _RECORDS), key=int)
        self._last = max(map(int, self._keys), default=0)
        self._state.restore(records())
        backlog = self._state.results.backlog
        numbers = sorted(int(key[1:]) for key in keys if key[0] == _RESULTS)
        backlog.clear(min(numbers, default=0))
        for number in numbers:
            backlog.append(read(f"{_RESULTS}{number}"))
        self._stored_batches = backlog.numbers

    def rewrite(self) -> None:
        """Store everything with the next changes, for a journal that is about to be emptied."""
        self._most_bytes, self._stored_batches = -1, range(0)

    def _replace(self) -> Iterator[tuple[str, bytes]]:
        self._keys, self._bytes = [], 0
        self._state.spilled_changes.clear()
        yield from self._append(self._state.in_entries(self._state.take_all()))
        self._most_bytes = GROWTH * self._bytes + SPARE_BYTES

    def _append(self, entries: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
        for data in entries:
            self._last += 1
            self._keys.append(f"{_RECORDS}{self._last}")
            self._bytes += len(data) + _BYTES_PER_ROW
            yield self._keys[-1], data
