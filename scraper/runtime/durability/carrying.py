"""Carrying unfinished flows forward into the next round or run.

`changed`, and `once` with `across_runs`, set a mark that is never taken back, so no later flow will
do the work of one that has passed there. If that flow fails or its run is given up, it therefore
goes on from its save point in the next round or run, as it would in a `retry`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from orjson import dumps, loads

from scraper.runtime.report import FailureRecord
from scraper.store.interface import MAIN_ROUND_MASK, FlowRow, Store, main_round
from scraper.typing.outline import Node
from scraper.values.failures import Refused

if TYPE_CHECKING:
    from scraper.runtime.durability.codec import FlowCodec
    from scraper.runtime.durability.keyed_state import KeyedStates

MAX_CARRIES = 10
# The count of a flow that is carried no further. It stays as a failure, in round 0.
GIVEN_UP = MAX_CARRIES + 1


class Carrier:
    def __init__(self, store: Store, codec: FlowCodec, keyed: KeyedStates) -> None:
        self._store, self._book, self._keyed = store, codec, keyed

    def carry(self, from_round: int | None, to_round: int) -> list[FlowRow]:
        """The rows to store for the flows of one round, or of a whole run, and for their children.

        A row with no parent is either to be queued, or has a failure.
        """
        rows = self._store.behind_marks(from_round)
        families = {row.id: self._family(row) for row in rows}
        for family in list(families.values()):
            for child in family[1:]:
                families.pop(child.id, None)
        self._copied: set[tuple[Node, int]] = set()
        return [row for family in families.values() for row in self._moved(family, to_round)]

    def given_up(self) -> list[int]:
        """The ids of the flows that are carried no further, and of their children."""
        return [row.id for row in self._store.behind_marks(0) if row.carried == GIVEN_UP]

    def _family(self, row: FlowRow) -> list[FlowRow]:
        children = self._store.children(row.id) if row.cursor else []
        return [row, *(each for child in children for each in self._family(child))]

    def _moved(self, family: list[FlowRow], round: int) -> Iterator[FlowRow]:
        root, *children = family
        count, failure = min(max(row.carried or 0 for row in family) + 1, GIVEN_UP), None
        if misfit := self._misfit(family):
            count = GIVEN_UP
        if count == GIVEN_UP:
            round, failure = 0, root.failure or self._unfinished(root, misfit).to_json()
        else:
            self._keep_state(family, round)
        # Its own queue, since the frontier reads the others in the order of their ids.
        queue = f"{(root.queue or '').partition(' ')[0]} carried to {round}"
        yield _in_round(root, round, count)._replace(queue=queue, parent=None, failure=failure)
        yield from (_in_round(child, round, count) for child in children)

    def _misfit(self, family: list[FlowRow]) -> str | None:
        try:
            for row in family:
                self._book.fit(row.schema_id)
        except Refused as refusal:
            return str(refusal)
        return None

    def _unfinished(self, row: FlowRow, misfit: str | None) -> FailureRecord:
        at = self._book.node_id_of(row.schema_id)
        cause = "its run was given up, and the flow cannot be carried forward"
        message = f"{cause}: {misfit}" if misfit else cause
        return FailureRecord("overrun", message, cause, at.kind, f"{at.graph}:{at.line}")

    def _keep_state(self, family: list[FlowRow], round: int) -> None:
        for row in family:
            place = self._book.place_of(row.schema_id)
            if row.cursor and (source := (place.node, main_round(row.round))) not in self._copied:
                # A source such as `sitemap` keeps part of its position in its round's state.
                self._copied.add(source)
                self._keyed.copy_stored(*source, round)
            elif url := self._book.url_to_fetch(row):
                # The new round must not fetch it a second time.
                self._keyed.sent_to(place.node, _moved_round(row.round, round)).set(url, "")


def _moved_round(old: int, main: int) -> int:
    return old & ~MAIN_ROUND_MASK | main


def _in_round(row: FlowRow, round: int, count: int) -> FlowRow:
    data = loads(row.data)
    data.pop("is_first", None)
    del data["from"][3:]  # Its sequence number is of a source that has ended.
    return row._replace(round=_moved_round(row.round, round), data=dumps(data), carried=count)
