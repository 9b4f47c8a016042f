"""One run at a time for a journal in PostgreSQL.

A session's advisory lock does not hold behind a transaction pooler, and a transaction that stayed
open would take one of the pool's connections for the whole run. So a row in the table `lease`
names the run that may write. Each checkpoint begins by updating that row, which keeps it locked
until the commit and finds no row once another run has taken over. Safety rests on that alone.
The expiry time only tells a new run whether to take over or to be refused.
"""

import os
import socket
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from scraper.store import sqlite
from scraper.store.connection import Unavailable
from scraper.store.postgres import Locked, Postgres
from scraper.store.sql import SqlStore
from scraper.values.failures import Refused, StorageError

LEASE_SECONDS = 5.0
RENEW_SECONDS = 1.0
_RELEASE_SECONDS = 2.0
_SET_EXPIRY = f"UPDATE lease SET expires = {Postgres.NOW} + ?"


def for_run(url: str, name: str, folder: Path) -> SqlStore:
    with ExitStack() as on_close:
        on_close.callback(sqlite.take_lock(folder).close)
        db = _Leased(url, name)
        on_close.callback(db.close)
        db.acquire(_identity(folder))
        on_close.callback(_Heartbeat(url, name, db.token).stop)
        return SqlStore(db, on_close.pop_all().close)


def _identity(folder: Path) -> str:
    """Text that no other state folder has, not even a copy of this one."""
    lock = (folder / sqlite.LOCK).stat()
    return f"{socket.gethostname()}:{lock.st_dev}:{lock.st_ino}:{lock.st_mtime_ns}"


class _Leased(Postgres):
    """A connection that can begin a checkpoint only while it holds the lease."""

    def __init__(self, url: str, name: str) -> None:
        super().__init__(url, name)
        self.token = os.urandom(16).hex()
        self._checkpoints = 0

    def acquire(self, folder: str) -> None:
        """Watch another run's lease until it expires, or is renewed and so refuses this run."""
        with suppress(Locked):
            first = expires = self._try_to_acquire(folder)
            while expires is not None and expires == first:
                time.sleep(0.1)
                expires = self._try_to_acquire(folder)
            if expires is None:
                return
        raise Refused(f"another run is using the journal {self.where}; wait for it, or stop it")

    def _try_to_acquire(self, folder: str) -> float | None:
        """Returns None if the lease was taken, and else the time when the other run's expires."""
        super().begin()
        self.all("SELECT set_config('lock_timeout', ?, true)", f"{LEASE_SECONDS}s")
        self.ensure_journal()
        if not self.has_table("lease"):
            self.all(
                "CREATE TABLE lease "
                "(token text PRIMARY KEY, folder text, expires float8, checkpoints bigint)"
            )
        # We hold our folder's lock, so a run that took the lease from that folder has ended.
        # An expiry that is too far off means that the server's clock was set back.
        self.all(
            f"DELETE FROM lease WHERE folder = ? OR expires - {self.NOW} NOT BETWEEN 0 AND ?",
            folder,
            2 * LEASE_SECONDS,
        )
        if not (others := self.all("SELECT expires FROM lease")):
            query = f"INSERT INTO lease VALUES (?, ?, {self.NOW} + ?, 0)"
            self.all(query, self.token, folder, LEASE_SECONDS)
        self.all("COMMIT")
        return others[0][0] if others else None

    def begin(self) -> None:
        super().begin()
        self._checkpoints += 1
        query = (
            f"{_SET_EXPIRY}, checkpoints = checkpoints + 1 WHERE token = ? RETURNING checkpoints"
        )
        if not (stored := self.all(query, LEASE_SECONDS, self.token)):
            raise StorageError(f"another run has taken over the journal {self.where}")
        # A pooler can hide a failover to a standby that lacks the last checkpoints.
        if stored[0][0] != self._checkpoints:
            raise Unavailable(f"the journal {self.where} has lost its last checkpoints")


class _Heartbeat:
    """Renews a lease from a thread, since a run may go a long time without a checkpoint."""

    def __init__(self, url: str, name: str, token: str) -> None:
        self._url, self._name, self._token = url, name, token
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_renewing, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Release the lease. If the server does not answer, it expires instead."""
        self._stopping.set()
        self._thread.join(_RELEASE_SECONDS)

    def _keep_renewing(self) -> None:
        while True:
            with suppress(StorageError), closing(Postgres(self._url, self._name)) as db:
                while not self._stopping.wait(RENEW_SECONDS):
                    db.all(f"{_SET_EXPIRY} WHERE token = ?", LEASE_SECONDS, self._token)
                db.all("DELETE FROM lease WHERE token = ?", self._token)
            if self._stopping.wait(RENEW_SECONDS):
                return
