"""Carrying unfinished flows forward into the next round or run.

`changed`, and `once` with `across_runs`, set a mark that is never taken back, so no later flow will
do the work of one that has passed there. If that flow fails or its run is given up, it therefore
goes on from its save point in the next round or run, as it would in a `retry`.
"""

from __future__ import annotations

from collections.abc import Iterator

from scraper.runtime.durability.codec import FlowCodec, as_carried
from scraper.runtime.durability.keyed_state import KeyedStates
from scraper.runtime.durability.maps import Misfit
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.report import FailureRecord
from scraper.store.interface import GIVEN_UP, MAIN_ROUND_MASK, FlowRow, Store, main_round


class Carrier:
    def __init__(
        self, store: Store, schemas: Schemas, codec: FlowCodec, keyed: KeyedStates
    ) -> None:
        self._store, self._schemas, self._codec, self._keyed = store, schemas, codec, keyed

    def carry(self, from_round: int | None, to_round: int) -> list[FlowRow]:
        """The rows to store for the flows of one round, or of a whole run, and for their children.

        A row with no parent is either to be queued, or has a failure.
        """
        families = {row.id: self._family(row) for row in self._store.behind_marks(from_round)}
        for family in list(families.values()):
            for child in family[1:]:
                families.pop(child.id, None)
        rows, sources = [], set()
        for family in families.values():
            rows += (moved := list(self._moved(family, to_round)))
            for old, new in zip(family, moved, strict=True) if not moved[0].failure else ():
                node = self._schemas[old.schema_id].place.node
                if old.cursor:
                    sources.add((node, main_round(old.round)))
                elif url := self._codec.url_to_fetch(old):
                    # The new round must not fetch it a second time.
                    self._keyed.sent_to(node, new.round).set(url, "")
        # A source such as `sitemap` keeps part of its position in its round's state.
        for node, round in sources:
            self._keyed.copy_stored(node, round, to_round)
        return rows

    def given_up(self) -> list[int]:
        """The ids of the flows that are carried no further, and of their children."""
        return [row.id for row in self._store.behind_marks(0) if row.carried == GIVEN_UP]

    def _family(self, row: FlowRow) -> list[FlowRow]:
        children = self._store.children(row.id) if row.cursor else []
        return [row, *(each for child in children for each in self._family(child))]

    def _moved(self, family: list[FlowRow], round: int) -> Iterator[FlowRow]:
        count, failure, why = min(max(row.carried or 0 for row in family) + 1, GIVEN_UP), None, ""
        try:
            for row in family:
                self._schemas.fit(row.schema_id)
        except Misfit as misfit:
            count, why = GIVEN_UP, f": {misfit}"
        if count == GIVEN_UP:
            round, failure = 0, family[0].failure or self._unfinished(family[0], why).to_json()
        # A queue of its own, since the frontier reads the others in the order of their ids.
        queue = f"{(family[0].queue or '').partition(' ')[0]} carried to {round}"
        for row in family:
            moved = row._replace(
                round=row.round & ~MAIN_ROUND_MASK | round, data=as_carried(row.data), carried=count
            )
            is_root = row is family[0]
            yield moved._replace(queue=queue, parent=None, failure=failure) if is_root else moved

    def _unfinished(self, row: FlowRow, why: str) -> FailureRecord:
        at = self._schemas.node_id(row.schema_id)
        cause = "its run was given up, and the flow cannot be carried forward"
        return FailureRecord("overrun", cause + why, cause, at.kind, f"{at.graph}:{at.line}")
