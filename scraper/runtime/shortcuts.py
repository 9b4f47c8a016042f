"""The straight run of nodes after a stream, taken without any flow.

Where that run is pure up to its last node, an element needs no save point: if anything is unusual
about it, it can simply start over as a real flow. That makes the usual one several times cheaper.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import length_hint
from time import monotonic
from typing import Any, Final

from scraper.runtime.flow import BadElement, Flow, Op
from scraper.runtime.plans import Shortcut
from scraper.typing.forms import Cursor
from scraper.typing.scope import Map
from scraper.values.failures import Failure

# Yielded between two chunks of elements, to let the scheduler look at the time.
BREATH: Final = type("Breath", (), {})()
CHUNK_SECONDS = 0.002


def shortcuts_from(op: Op) -> list[Shortcut] | None:
    """Those of every op from here to where the flow ends or is consumed, if each has one."""
    found: list[Shortcut] = []
    while not op.is_end:
        if not (op.shortcut and op.place.is_pure) or (found and found[-1].conclude):
            return None
        found.append(op.shortcut)
        if not op.place.next:
            break
        op = op.next
    return found


def skim(
    elements: Iterable[Any],
    shortcuts: list[Shortcut],
    reader: Flow,
    cursor: Cursor,
    shared: Map,
    put: str,
) -> Iterator[Any]:
    """See to the elements that can take the shortcuts, and yield the others."""
    *filters, last = shortcuts
    elements, length = iter(elements), 16
    while chunk := list(islice(elements, length)):
        began, rest = monotonic(), iter(chunk)
        if BadElement in map(type, chunk):
            yield from rest
        while (start := len(chunk) - length_hint(rest)) < len(chunk):
            # Each stage draws on the one before, so an exception is that of the last element drawn.
            maps: Iterator[Map] = (
                ({**shared, put: each} for each in rest)
                if shared
                else ({put: each} for each in rest)
            )
            for each in filters:
                maps = filter(each.take, maps)
            gathered: list[Any] = []
            unusual = 0
            try:
                (last.drain or gathered.extend)(map(last.take, maps))
            except Exception:
                unusual = 1  # As a flow it will meet the same again, and be dealt with properly.
            end = len(chunk) - length_hint(rest)
            first_left = end - unusual
            try:
                if last.conclude and gathered:
                    last.conclude(reader, gathered)
                cursor.taken += first_left - start
            except Failure:
                first_left = start
            yield from chunk[first_left:end]
        length = min(2 * length, 2048) if monotonic() - began < CHUNK_SECONDS else length // 2 + 1
        yield BREATH
