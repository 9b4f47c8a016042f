"""A job's runs, rounds and crashes, in a SQLite file that outlasts its journal's runs.

The job's process writes its runs and rounds itself, so that no kill of the daemon can lose one.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scraper.daemon.models import Entry, Outcome
from scraper.values.failures import StorageError

# Of each outcome, so that good rounds never push out the troubled ones.
KEPT = 500
RECENT = 20
ACCEPTED = "accepted: "

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT, round INTEGER, kind TEXT, schedule TEXT, outcome TEXT, ended REAL,
    entry TEXT, counts_before TEXT
);
CREATE INDEX IF NOT EXISTS by_outcome ON entries (outcome);
CREATE INDEX IF NOT EXISTS by_end ON entries (ended);
CREATE INDEX IF NOT EXISTS by_round ON entries (run, round);
CREATE TABLE IF NOT EXISTS next_due (id INTEGER PRIMARY KEY, time REAL);
"""
# The `+` has SQLite go by the index of `ended`, and not sort the whole history.
_LAST = "WHERE +outcome IN ('ok', 'troubled') ORDER BY ended DESC LIMIT 1"


@dataclass(frozen=True)
class Glance:
    """What the list of jobs needs of a history."""

    recent: list[Outcome] = field(default_factory=list)
    last: Entry | None = None
    last_ok: float | None = None
    under_way: Entry | None = None
    last_rounds: list[Entry] = field(default_factory=list)
    """Of each schedule in the latest run, the round that ended last."""
    crashes: list[Entry] = field(default_factory=list)
    next_due: float | None = None
    error: str | None = None
    """Why the history cannot be read."""

    @property
    def verdicts(self) -> list[Entry]:
        """What the latest run is judged by: its end, and the last round of each schedule."""
        last, under_way = self.last, self.under_way
        if last is None or last.kind == "round" or (under_way and under_way.number > last.number):
            return self.last_rounds
        return [last, *self.last_rounds]

    @property
    def changed(self) -> float:
        """When a run or a round last began or ended."""
        entries = filter(None, (self.under_way, self.last))
        return max((each.ended or each.began for each in entries), default=0)


class History:
    def __init__(self, path: Path) -> None:
        self._path = path.with_name(f"{path.name}.db")
        self._kept_open: sqlite3.Connection | None = None

    def keep_open(self) -> None:
        """Closing the file syncs it, which would slow a schedule with short rounds."""
        with self._explained():
            self._kept_open = self._kept_open or self._connect()

    def entries(self, last: int, before: int | None = None) -> list[Entry]:
        if not os.path.exists(self._path):
            return []
        with self._transaction() as db:
            clause = "WHERE ?1 IS NULL OR number < ?1 ORDER BY number DESC LIMIT ?2"
            return _select(db, clause, before, last)

    def glance(self) -> Glance:
        if not os.path.exists(self._path):
            return Glance()
        with self._transaction() as db:
            ended = "FROM entries WHERE ended IS NOT NULL"
            recent = db.execute(f"SELECT outcome {ended} ORDER BY ended DESC LIMIT {RECENT}")
            last = _select(db, _LAST)
            under_way = _select(db, "WHERE outcome = 'running' ORDER BY number DESC LIMIT 1")
            latest_run = "SELECT run FROM entries WHERE round = 0 ORDER BY number DESC LIMIT 1"
            rounds = f"SELECT max(number) {ended} AND round > 0 AND run = ({latest_run})"
            return Glance(
                [outcome for (outcome,) in recent][::-1],
                next(iter(last), None),
                db.execute(f"SELECT max(ended) {ended} AND +outcome = 'ok'").fetchone()[0],
                next(iter(under_way), None),
                _select(db, f"WHERE number IN ({rounds} GROUP BY schedule)"),
                _select(db, f"WHERE outcome = 'failed' ORDER BY number DESC LIMIT {RECENT}"),
                db.execute("SELECT max(time) FROM next_due").fetchone()[0],
            )

    def find(self, run: str, round: int) -> tuple[Entry, Any] | None:
        """The latest entry of a round, or of the run for round 0, and its `counts_before`."""
        with self._transaction() as db:
            row = db.execute(
                "SELECT number, entry, counts_before FROM entries WHERE run = ? AND round = ? "
                "ORDER BY number DESC LIMIT 1",
                (run, round),
            ).fetchone()
        return row and (_entry(*row[:2]), json.loads(row[2]))

    def put(
        self, entry: Entry, run: str = "", round: int | None = None, counts_before: Any = None
    ) -> None:
        """Add an entry, or replace the one with its number."""
        columns = entry.number or None, run, round, entry.kind, entry.schedule, entry.outcome
        with self._transaction() as db:
            db.execute(
                "REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*columns, entry.ended, json.dumps(vars(entry)), json.dumps(counts_before)),
            )
            db.execute(
                "DELETE FROM entries WHERE outcome = ?1 AND number <= (SELECT number FROM entries "
                "WHERE outcome = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)",
                (entry.outcome, KEPT),
            )

    def accept_last(self) -> None:
        """Each of the `Glance.verdicts` counts as ok, and keeps its troubles as notes."""
        verdicts = self.glance().verdicts
        with self._transaction() as db:
            for entry in verdicts:
                if entry.outcome == "troubled":
                    notes = [ACCEPTED + each for each in entry.troubles] or ["accepted"]
                    data = json.dumps(vars(entry) | {"outcome": "ok", "troubles": notes})
                    update = "UPDATE entries SET outcome = 'ok', entry = ? WHERE number = ?"
                    db.execute(update, (data, entry.number))

    def unfinished(self) -> list[tuple[str, int, Entry]]:
        """With the run and the round of each."""
        with self._transaction() as db:
            rows = db.execute(
                "SELECT run, round, number, entry FROM entries WHERE outcome = 'running'"
            )
            return [(run, round, _entry(*rest)) for run, round, *rest in rows]

    def set_next_due(self, time: float | None) -> None:
        with self._transaction() as db:
            db.execute("REPLACE INTO next_due VALUES (0, ?)", (time,))

    def remove(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path)
        db.executescript(_TABLES)
        return db

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            if self._kept_open:
                with self._kept_open as db:
                    yield db
            else:
                with closing(self._connect()) as db, db:
                    yield db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StorageError(f"cannot keep the history in {self._path}: {error}") from error


def _select(db: sqlite3.Connection, clause: str, *values: object) -> list[Entry]:
    rows = db.execute(f"SELECT number, entry FROM entries {clause}", values)
    return [_entry(*row) for row in rows]


def _entry(number: int, data: str) -> Entry:
    return Entry(**json.loads(data) | {"number": number})
