"""The journal in one SQLite file."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from scraper.store.interface import (
    EVERY_ROUND,
    MAIN_ROUND_MASK,
    Checkpoint,
    Damaged,
    FlowRow,
    Tally,
)
from scraper.values.failures import Refused, StorageError

FORMAT = 1
JOURNAL = "journal.sqlite"
_APPLICATION = int.from_bytes(b"Scrp")
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE places (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE names (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE outputs (key TEXT PRIMARY KEY, state BLOB NOT NULL, pending BLOB NOT NULL);
CREATE TABLE flows (
    id INTEGER PRIMARY KEY, place INTEGER NOT NULL, round INTEGER NOT NULL, lane TEXT,
    parent INTEGER, data BLOB NOT NULL, cursor BLOB, undo BLOB, failure BLOB
);
CREATE INDEX waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL;
CREATE INDEX active ON flows (parent) WHERE lane IS NULL;
CREATE INDEX failed ON flows (id) WHERE failure IS NOT NULL;
CREATE TABLE results (
    flow INTEGER, slot INTEGER, data BLOB NOT NULL, PRIMARY KEY (flow, slot)
) WITHOUT ROWID;
CREATE TABLE marks (
    round INTEGER, name INTEGER, key TEXT, value BLOB NOT NULL, PRIMARY KEY (round, name, key)
) WITHOUT ROWID;
COMMIT;
"""
_MAIN_ROUND = f"(round & {MAIN_ROUND_MASK})"
# Flows are checked when they are read, since there may be millions.
_JSON_COLUMNS = {"facts": "data", "places": "data", "names": "data", "outputs": "state"}
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class SqliteStore:
    """Open it with `for_run` or `for_reading`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock: sqlite3.Connection | None = None
        with self._translating():
            self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)

    @classmethod
    def for_reading(cls, folder: Path) -> SqliteStore | None:
        if not (folder / JOURNAL).is_file():
            return None
        store = cls(folder / JOURNAL)
        with store._closing_on_error(), store._translating():
            if store._has_tables():
                return store
        store.close()
        return None

    @classmethod
    def for_run(cls, folder: Path, *, replace_damaged: bool = False) -> SqliteStore:
        """The journal in a folder, made if there is none, and locked until it is closed."""
        lock = _take_lock(folder)
        try:
            try:
                store = cls._open(folder / JOURNAL)
            except Damaged:
                if not replace_damaged:
                    raise
                _set_aside(folder / JOURNAL)
                store = cls._open(folder / JOURNAL)
        except BaseException:
            lock.close()
            raise
        store._lock = lock
        return store

    @classmethod
    def _open(cls, path: Path) -> SqliteStore:
        with _writing(path):
            _create_private(path)
        store = cls(path)
        with store._closing_on_error(), store._translating():
            is_new = not store._has_tables()
            if (verdict := store._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise Damaged(path, verdict.splitlines()[-1])
            # FULL: rows reach their files after the commit, and must not outlive it in a power cut.
            store._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
                "PRAGMA journal_size_limit = 16000000; PRAGMA cache_size = -8000;"
            )
            if is_new:
                store._db.executescript(_SCHEMA)
            for table, column in _JSON_COLUMNS.items():
                if store._all(
                    f"SELECT 1 FROM {table} WHERE NOT json_valid(CAST({column} AS TEXT))"
                ):
                    raise Damaged(path, f"its table `{table}` cannot be read")
        return store

    def _has_tables(self) -> bool:
        application, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION:
            raise Damaged(self._path, "it is some other database")
        if version > FORMAT:
            raise Refused(
                f"the journal {self._path} has format {version}, and this release of Scraper reads "
                f"up to format {FORMAT}. Upgrade Scraper, or choose another `--state`"
            )
        return bool(tables)

    def stage(self, checkpoint: Checkpoint) -> None:
        run, many = self._db.execute, self._db.executemany
        with self._translating():
            run("BEGIN IMMEDIATE")
            if checkpoint.forget_run:
                for table in ("facts", "flows", "results", "places", "outputs"):
                    run(f"DELETE FROM {table}")
                run("DELETE FROM marks WHERE round > ?", (EVERY_ROUND,))
            if checkpoint.revive_failures:
                run("UPDATE flows SET failure = NULL WHERE failure IS NOT NULL")
            for round in checkpoint.forgotten_rounds:
                of_round = f"FROM flows WHERE {_MAIN_ROUND} = ?"
                run(f"DELETE FROM results WHERE flow IN (SELECT id {of_round})", (round,))
                run(f"DELETE {of_round}", (round,))
                run(f"DELETE FROM marks WHERE round >= 0 AND {_MAIN_ROUND} = ?", (round,))
            many("DELETE FROM marks WHERE round = ?", zip(checkpoint.forgotten_events))
            many("REPLACE INTO places VALUES (?, ?)", checkpoint.places)
            many("REPLACE INTO names VALUES (?, ?)", checkpoint.names)
            many("DELETE FROM flows WHERE id = ?", zip(checkpoint.ended))
            many("DELETE FROM results WHERE flow = ?", zip(checkpoint.joined))
            many("REPLACE INTO flows VALUES (?,?,?,?,?,?,?,?,?)", chain(*checkpoint.flows))
            many("UPDATE flows SET cursor = ? WHERE id = ?", checkpoint.cursors)
            many("REPLACE INTO results VALUES (?, ?, ?)", checkpoint.results)
            for round, name, marks in checkpoint.marks:
                many(
                    f"REPLACE INTO marks VALUES ({round:d}, {name:d}, ?, ?)",
                    (mark for mark in marks.items() if mark[1] is not None),
                )
                many(
                    f"DELETE FROM marks WHERE round = {round:d} AND name = {name:d} AND key = ?",
                    ((key,) for key, value in marks.items() if value is None),
                )
            many("REPLACE INTO outputs VALUES (?, ?, ?)", checkpoint.outputs)
            many("REPLACE INTO facts VALUES (?, ?)", checkpoint.facts.items())

    def commit(self) -> None:
        with self._translating():
            self._db.execute("COMMIT")

    def close(self) -> None:
        # All that counts is committed. Closing only tidies up, which a full disk may prevent.
        with suppress(sqlite3.Error):
            self._db.close()
        if self._lock:
            self._lock.close()

    def facts(self) -> dict[str, bytes]:
        return dict(self._all("SELECT * FROM facts"))

    def places(self) -> dict[int, bytes]:
        return dict(self._all("SELECT * FROM places"))

    def names(self) -> dict[int, bytes]:
        return dict(self._all("SELECT * FROM names"))

    def outputs(self) -> list[tuple[str, bytes, bytes]]:
        return self._all("SELECT * FROM outputs")

    def census(self) -> list[Tally]:
        query = (
            "SELECT place, round, parent IS NOT NULL, failure IS NOT NULL, count(*) "
            "FROM flows GROUP BY 1, 2, 3, 4"
        )
        return [Tally(*row) for row in self._all(query)]

    def lanes(self) -> dict[str, int]:
        where = "lane IS NOT NULL AND failure IS NULL"
        return dict(self._all(f"SELECT lane, count(*) FROM flows WHERE {where} GROUP BY lane"))

    def waiting(self, lane: str, after: int, limit: int) -> list[FlowRow]:
        where = "lane = ? AND failure IS NULL AND id > ? ORDER BY id LIMIT ?"
        return self._flows(where, lane, after, limit)

    def under_way(self) -> list[FlowRow]:
        return self._flows("lane IS NULL AND parent IS NULL ORDER BY id")

    def children(self, parent: int) -> list[FlowRow]:
        return self._flows("lane IS NULL AND parent = ? ORDER BY id", parent)

    def results(self, flow: int) -> list[tuple[int, bytes]]:
        return self._all("SELECT slot, data FROM results WHERE flow = ?", flow)

    def failures(self) -> Iterator[bytes]:
        with self._translating():
            query = "SELECT failure FROM flows WHERE failure IS NOT NULL ORDER BY id"
            yield from (failure for (failure,) in self._db.execute(query))

    def undo_lists(self, round: int | None) -> list[bytes]:
        query = f"SELECT undo FROM flows WHERE undo IS NOT NULL AND coalesce({_MAIN_ROUND} = ?, 1)"
        return [undo for (undo,) in self._all(f"{query} ORDER BY id DESC", round)]

    def mark(self, round: int, name: int, key: str) -> bytes | None:
        query = "SELECT value FROM marks WHERE round = ? AND name = ? AND key = ?"
        return next((value for (value,) in self._all(query, round, name, key)), None)

    def marks_of(self, name: int) -> dict[int, dict[str, bytes]]:
        marks: dict[int, dict[str, bytes]] = {}
        query = "SELECT round, key, value FROM marks WHERE round >= 0 AND name = ?"
        for round, key, value in self._all(query, name):
            marks.setdefault(round, {})[key] = value
        return marks

    def has_marks(self, round: int, name: int) -> bool:
        query = "SELECT 1 FROM marks WHERE round = ? AND name = ? LIMIT 1"
        return bool(self._all(query, round, name))

    def _flows(self, where: str, *parameters: object) -> list[FlowRow]:
        return [
            FlowRow(*row) for row in self._all(f"SELECT * FROM flows WHERE {where}", *parameters)
        ]

    def _all(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._translated(error) from error

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._translated(error) from error

    def _translated(self, error: sqlite3.Error) -> Exception:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            return Damaged(self._path, error)
        return StorageError(f"cannot use the journal {self._path}: {_explained(error)}")

    @contextmanager
    def _closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise


def _explained(error: sqlite3.Error) -> str:
    is_vague = getattr(error, "sqlite_errorname", "").startswith("SQLITE_IOERR")
    return f"{error} (the disk may be full, or over a quota)" if is_vague else str(error)


def _take_lock(folder: Path) -> sqlite3.Connection:
    """SQLite's own lock works on every system, between threads too, and dies with the process."""
    with _writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # A folder with other things in it is the user's, and keeps the mode that they gave it.
        if folder.stat().st_mode & 0o077 and not any(folder.iterdir()):
            folder.chmod(0o700)
        _create_private(folder / "lock")
        lock = sqlite3.connect(folder / "lock", timeout=0.5, isolation_level=None)
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            lock.close()
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            advice = "wait for it, stop it, or choose another `--state`"
            raise Refused(f"another run is using {folder}; {advice}") from None
    return lock


def _create_private(path: Path) -> None:
    # Never opened if it exists: closing any descriptor of a file drops this process's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def _set_aside(path: Path) -> None:
    kept = next(p for n in count(1) if not (p := path.with_name(f"damaged-{n}.sqlite")).exists())
    with _writing(path):
        for suffix in ("-shm", "-wal", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{path}{suffix}", f"{kept}{suffix}")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        advice = "choose another place with `--state`"
        raise StorageError(f"cannot keep the journal in {path}: {cause}; {advice}") from error
