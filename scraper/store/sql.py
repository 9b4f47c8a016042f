"""The journal in SQL tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import chain

from scraper.store import tables
from scraper.store.connection import Connection
from scraper.store.interface import EVERY_ROUND, MAIN_ROUND_MASK, Checkpoint, FlowRow, Tally
from scraper.values.failures import Refused

_MAIN_ROUND = f"(round & {MAIN_ROUND_MASK})"
# PostgreSQL cannot index a text of more than about 2,700 bytes.
_LONGEST_KEY = 600
_FAILURES_AT_ONCE = 1_000


def refuse_newer(format: int, where: object) -> None:
    if format > tables.FORMAT:
        raise Refused(
            f"the journal {where} has format {format}, and this release of Scraper reads up to "
            f"format {tables.FORMAT}. Upgrade Scraper, or choose another `--state`"
        )


class SqlStore:
    def __init__(self, db: Connection, unlock: Callable[[], object] = lambda: None) -> None:
        self._db, self._unlock = db, unlock

    def stage(self, checkpoint: Checkpoint) -> None:
        db = self._db
        db.begin()
        if checkpoint.forget_run:
            for table in ("facts", "flows", "results", "places", "outputs"):
                db.all(f"DELETE FROM {table}")
            db.all("DELETE FROM marks WHERE round > ?", EVERY_ROUND)
        if checkpoint.revive_failures:
            db.all("UPDATE flows SET failure = NULL WHERE failure IS NOT NULL")
        for round in checkpoint.forgotten_rounds:
            of_round = f"FROM flows WHERE {_MAIN_ROUND} = ?"
            db.all(f"DELETE FROM results WHERE flow IN (SELECT id {of_round})", round)
            db.all(f"DELETE {of_round}", round)
            db.all(f"DELETE FROM marks WHERE round >= 0 AND {_MAIN_ROUND} = ?", round)
        db.delete("marks", "round", checkpoint.forgotten_events)
        db.put("places", checkpoint.places)
        db.put("names", checkpoint.names)
        db.delete("flows", "id", checkpoint.ended)
        db.delete("results", "flow", checkpoint.joined)
        db.put("flows", chain(*checkpoint.flows))
        db.many("UPDATE flows SET cursor = ? WHERE id = ?", checkpoint.cursors)
        db.put("results", checkpoint.results)
        for round, name, marks in checkpoint.marks:
            kept = ((round, name, _short(k), v) for k, v in marks.items() if v is not None)
            gone = ((round, name, _short(k)) for k, v in marks.items() if v is None)
            db.put("marks", kept)
            db.many("DELETE FROM marks WHERE round = ? AND name = ? AND key = ?", gone)
        db.put("outputs", checkpoint.outputs)
        db.put("facts", checkpoint.facts.items())

    def commit(self) -> None:
        self._db.all("COMMIT")

    def close(self) -> None:
        self._db.close()
        self._unlock()

    def facts(self) -> dict[str, bytes]:
        return dict(self._db.all("SELECT * FROM facts"))

    def places(self) -> dict[int, bytes]:
        return dict(self._db.all("SELECT * FROM places"))

    def names(self) -> dict[int, bytes]:
        return dict(self._db.all("SELECT * FROM names"))

    def outputs(self) -> list[tuple[str, bytes, bytes]]:
        return self._db.all("SELECT * FROM outputs")

    def census(self) -> list[Tally]:
        query = (
            "SELECT place, round, parent IS NOT NULL, failure IS NOT NULL, count(*) "
            "FROM flows GROUP BY 1, 2, 3, 4"
        )
        return [Tally(*row) for row in self._db.all(query)]

    def lanes(self) -> dict[str, int]:
        where = "lane IS NOT NULL AND failure IS NULL"
        return dict(self._db.all(f"SELECT lane, count(*) FROM flows WHERE {where} GROUP BY lane"))

    def waiting(self, lane: str, after: int, limit: int) -> list[FlowRow]:
        where = "lane = ? AND failure IS NULL AND id > ? ORDER BY id LIMIT ?"
        return self._flows(where, lane, after, limit)

    def under_way(self) -> list[FlowRow]:
        return self._flows("lane IS NULL AND parent IS NULL ORDER BY id")

    def children(self, parent: int) -> list[FlowRow]:
        return self._flows("lane IS NULL AND parent = ? ORDER BY id", parent)

    def results(self, flow: int) -> list[tuple[int, bytes]]:
        return self._db.all("SELECT slot, data FROM results WHERE flow = ?", flow)

    def failures(self) -> Iterator[bytes]:
        query = "SELECT id, failure FROM flows WHERE failure IS NOT NULL AND id > ? ORDER BY id"
        after = -1
        while rows := self._db.all(f"{query} LIMIT {_FAILURES_AT_ONCE}", after):
            yield from (failure for _, failure in rows)
            after = rows[-1][0]

    def undo_lists(self, round: int | None) -> list[bytes]:
        of_round = "" if round is None else f"AND {_MAIN_ROUND} = {round:d}"
        query = f"SELECT undo FROM flows WHERE undo IS NOT NULL {of_round} ORDER BY id DESC"
        return [undo for (undo,) in self._db.all(query)]

    def mark(self, round: int, name: int, key: str) -> bytes | None:
        query = "SELECT value FROM marks WHERE round = ? AND name = ? AND key = ?"
        return next((value for (value,) in self._db.all(query, round, name, _short(key))), None)

    def marks_of(self, name: int) -> dict[int, dict[str, bytes]]:
        marks: dict[int, dict[str, bytes]] = {}
        query = "SELECT round, key, value FROM marks WHERE round >= 0 AND name = ?"
        for round, key, value in self._db.all(query, name):
            marks.setdefault(round, {})[key] = value
        return marks

    def marks_in(self, round: int, name: int) -> dict[str, bytes]:
        query = "SELECT key, value FROM marks WHERE round = ? AND name = ?"
        return dict(self._db.all(query, round, name))

    def has_marks(self, round: int, name: int) -> bool:
        query = "SELECT 1 FROM marks WHERE round = ? AND name = ? LIMIT 1"
        return bool(self._db.all(query, round, name))

    def _flows(self, where: str, *parameters: object) -> list[FlowRow]:
        rows = self._db.all(f"SELECT * FROM flows WHERE {where}", *parameters)
        return [FlowRow(*row) for row in rows]


def _short(key: str) -> str:
    return key if len(key) <= _LONGEST_KEY else f"#{sha256(key.encode()).hexdigest()}"
