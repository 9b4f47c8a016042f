"""The fast path for a straight run of nodes after a stream, which makes no flow for an element.

Where that run is pure up to its last node, an element needs no save point: if anything is unusual
about it, it can simply start over as a real flow. That makes the usual one several times cheaper.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import length_hint
from time import monotonic
from typing import Any, Final

from scraper.runtime.core.flow import Flow, Op
from scraper.runtime.facts import Shortcut
from scraper.typing.plans import Cursor, Map
from scraper.values.failures import Failure

# Yielded between two chunks of elements, to let the scheduler look at the time.
END_OF_CHUNK: Final = type("Breath", (), {})()
CHUNK_SECONDS = 0.002
FIRST_CHUNK, LONGEST_CHUNK = 16, 2048


def shortcuts_from(op: Op) -> list[Shortcut] | None:
    """Those of every op from here to where the flow ends or is consumed, if each has one."""
    found: list[Shortcut] = []
    while not op.is_end:
        if not (op.shortcut and op.place.is_pure) or (found and found[-1].act_on_all):
            return None
        found.append(op.shortcut)
        if not op.place.next:
            break
        op = op.next
    return found


class ShortcutRunner:
    """Takes the elements of one reader in chunks, which grow while they are quick."""

    def __init__(
        self, shortcuts: list[Shortcut], reader: Flow, cursor: Cursor, shared: Map, put: str
    ) -> None:
        *filters, self._last = shortcuts
        self._filters = [each.take for each in filters]
        self._counted = shortcuts if any(each.on_arrival for each in shortcuts) else []
        self._reader, self._cursor, self._shared, self._put = reader, cursor, shared, put
        self._length = FIRST_CHUNK

    def run(self, elements: Iterable[Any]) -> Iterator[Any]:
        """See to the elements that can take the shortcuts, and yield the others."""
        elements = iter(elements)
        while chunk := list(islice(elements, self._length)):
            began = monotonic()
            yield from self._run_chunk(chunk)
            if monotonic() - began > CHUNK_SECONDS:
                self._length = len(chunk) // 2 + 1
            elif len(chunk) == self._length:
                self._length = min(2 * self._length, LONGEST_CHUNK)
            yield END_OF_CHUNK

    def _run_chunk(self, chunk: list[Any]) -> Iterator[Any]:
        last, rest = self._last, iter(chunk)
        while (start := len(chunk) - length_hint(rest)) < len(chunk):
            taken_values: list[Any] = []
            stops: list[object] = []
            unusual = 0
            try:
                if last.act_on_each:
                    last.act_on_each(self._reader, self._taken(rest, stops))
                else:
                    taken_values.extend(self._taken(rest, stops))
            except Exception:
                unusual = 1  # It is run again as a real flow, which can fail properly.
            end = len(chunk) - length_hint(rest)
            first_left = end - unusual
            try:
                if last.act_on_all and taken_values:
                    last.act_on_all(self._reader, taken_values)
                self._cursor.taken += first_left - start
                self._count(first_left - start, stops)
            except Failure:
                first_left = start
            if last.act_on_each and unusual:
                yield END_OF_CHUNK  # The flows that it has started go first.
            yield from chunk[first_left:end]

    def _count(self, arrived: int, stops: list[object]) -> None:
        for shortcut in self._counted:
            stopped = stops.count(shortcut.take)
            if shortcut.on_arrival:
                shortcut.on_arrival(arrived, stopped)
            arrived -= stopped

    def _taken(self, elements: Iterator[Any], stops: list[object]) -> Iterator[Any]:
        """It reads no element ahead, so an exception belongs to the last one that was read.

        Each time that a filter stops an element, the filter is added to `stops`.
        """
        filters, take, shared, put = self._filters, self._last.take, self._shared, self._put
        # One map serves all: the checker lets no node read a key that only an earlier element set.
        values: Map = {}
        for element in elements:
            if shared:  # A `let` may have rebound one of them.
                values |= shared
            values[put] = element
            for goes_on in filters:
                if not goes_on(values):
                    stops.append(goes_on)
                    break
            else:
                yield take(values)
