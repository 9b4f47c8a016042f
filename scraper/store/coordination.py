"""The tables through which a run's processes share out flows and hosts.

The coordinator posts batches of flows, and notices for all to read: the spec and the cookies.
Workers take batches and post reports. Each process does that in turns: short transactions, one at
a time, that begin by renewing its lease. So nothing is ever committed by a worker whose lease has
expired. The journal has all the state of the run, so losing these tables loses only time.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scraper.store.connection import Connection
from scraper.values.failures import StorageError

LEASE_SECONDS = 5.0


class Lapsed(StorageError):
    """This process's lease has expired, and its work has gone to others. It may join anew."""


class Share(NamedTuple):
    """One worker's part of a host's limit. A seat is the right to one request at a time."""

    worker: str
    host: str
    seats: int  # how many the worker may be using
    wanted: int  # how many the worker takes the host to have, or 0 if it wants none
    since: float  # when it last went from no seats to some, or back
    paused_until: float


class CoordinationTables:
    """One process's access to the tables. Batches, reports and shares are used inside a `turn`."""

    def __init__(self, db: Connection) -> None:
        self.id = os.urandom(8).hex()
        self.now = 0.0
        self._db = db
        self._reports = 0
        self._expires = 0.0

    def close(self) -> None:
        self._db.close()

    def join(self, name: str, notices: Iterable[tuple[str, str, bytes]] | None = None) -> None:
        """Take a lease. The coordinator passes `notices`, and clears what an earlier one left."""
        db = self._db
        with db.exclusive():
            if notices is not None:
                for table in ("batches", "batch_values", "reports", "notices"):
                    db.all(f"DELETE FROM {table}")
                db.all("UPDATE workers SET expires = 0 WHERE is_coordinator = 1")
                db.put("notices", notices)
            ((now,),) = db.all(f"SELECT {db.NOW}")
            self._expires = now + LEASE_SECONDS
            db.put("workers", [(self.id, name, int(notices is not None), self._expires)])

    def leave(self) -> None:
        with self._db.exclusive():
            self._db.all("UPDATE workers SET expires = 0 WHERE id = ?", self.id)
            self._sweep(1)

    @contextmanager
    def turn(self, at_once: bool = False) -> Iterator[dict[str, tuple[str, bool]]]:
        """Gives each member's name, and whether it coordinates. Raises `Lapsed` or `WouldWait`."""
        db = self._db
        with db.exclusive(at_once):
            rows = db.all(f"SELECT id, name, is_coordinator, expires, {db.NOW} FROM workers")
            members = {id: (name, bool(role)) for id, name, role, end, now in rows if end > now}
            if self.id not in members:
                raise Lapsed("this worker's lease has lapsed")
            # A crash of the server can undo the last turns, and a pooler can hide the crash.
            if any(id == self.id and end != self._expires for id, _, _, end, _ in rows):
                raise Lapsed("the database has lost this worker's last turn")
            self.now = rows[0][-1]
            self._expires = self.now + LEASE_SECONDS
            db.all("UPDATE workers SET expires = ? WHERE id = ?", self._expires, self.id)
            if len(members) < len(rows):
                self._sweep(self.now)
            yield members

    def _sweep(self, now: float) -> None:
        lapsed = "IN (SELECT id FROM workers WHERE expires <= ?)"
        self._db.all(f"DELETE FROM batches WHERE owner {lapsed}", now)
        self._db.all(f"DELETE FROM shares WHERE worker {lapsed}", now)
        self._db.all("DELETE FROM workers WHERE expires <= ?", now)

    def run_notice(self) -> tuple[str, bytes] | None:
        """The version and the data of the run that has a coordinator, if there is one."""
        db = self._db
        if db.has_table("batches"):  # Format 1 has none, and other columns in `workers`.
            live = f"SELECT 1 FROM workers WHERE is_coordinator = 1 AND expires > {db.NOW}"
            query = f"SELECT version, data FROM notices WHERE name = 'run' AND EXISTS ({live})"
            return next(iter(db.all(query)), None)
        return None

    def notices(self, known: dict[str, str]) -> dict[str, tuple[str, bytes]]:
        """The version and the data of each notice whose version is not the known one."""
        versions = self._db.all("SELECT name, version FROM notices")
        query = "SELECT version, data FROM notices WHERE name = ?"
        return {n: self._db.all(query, n)[0] for n, v in versions if known.get(n) != v}

    def post_notice(self, name: str, version: str, data: bytes) -> None:
        self._db.put("notices", [(name, version, data)])

    def post_batches(self, batches: dict[int, bytes]) -> None:
        self._db.put("batches", [(id, None, data) for id, data in batches.items()])

    def remove_batches(self, ids: list[int]) -> None:
        self._db.delete("batches", "id", ids)

    def change_values(self, new: dict[str, bytes], spent: Iterable[str]) -> None:
        self._db.put("batch_values", new.items())
        self._db.many("DELETE FROM batch_values WHERE name = ?", zip(spent))

    def values(self, names: Iterable[str]) -> dict[str, bytes]:
        """Of batches that this worker has taken. It needs no `turn`, and may raise `Lapsed`."""
        query = "SELECT data FROM batch_values WHERE name = ?"
        try:
            return {name: self._db.all(query, name)[0][0] for name in names}
        except IndexError:
            raise Lapsed("this worker's batches have gone to others") from None

    def owners(self) -> dict[int, str | None]:
        return dict(self._db.all("SELECT id, owner FROM batches"))

    def take_batches(self, workers: int, most: int) -> list[bytes]:
        """Take this worker's equal part of the batches that have no owner, up to `most`."""
        free = self._db.all("SELECT id FROM batches WHERE owner IS NULL ORDER BY id")
        if not (count := min(most, math.ceil(len(free) / workers))):
            return []
        query = "UPDATE batches SET owner = ? WHERE owner IS NULL AND id <= ? RETURNING id, data"
        return [data for _, data in sorted(self._db.all(query, self.id, free[count - 1][0]))]

    def post_report(self, data: bytes) -> None:
        self._reports += 1
        self._db.put("reports", [(self.id, self._reports, data)])

    def take_reports(self) -> list[tuple[str, bytes]]:
        rows = self._db.all("DELETE FROM reports RETURNING worker, number, data")
        return [(worker, data) for worker, _, data in sorted(rows)]

    def shares(self) -> list[Share]:
        return [Share(*row) for row in self._db.all("SELECT * FROM shares")]

    def change_shares(self, changed: list[Share], given_up: list[str]) -> None:
        self._db.put("shares", changed)
        query = "DELETE FROM shares WHERE worker = ? AND host = ?"
        self._db.many(query, [(self.id, host) for host in given_up])
