"""The journal and the coordination tables as SQLite files in a state folder."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from scraper.store import migrations, tables
from scraper.store.connection import Connection, Row, WouldWait
from scraper.store.interface import Damaged
from scraper.store.sql import SqlStore, refuse_newer
from scraper.values.failures import Refused, StorageError

JOURNAL, COORDINATION, LOCK = "journal.sqlite", "board.sqlite", "lock"
_APPLICATION = int.from_bytes(b"Scrp")
# Checked on opening. Flows are checked only when they are read, since there may be millions.
_JSON_COLUMNS = {"facts": "data", "schemas": "data", "node_ids": "data", "outputs": "state"}
_BUSY_SECONDS = 5
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class Sqlite(Connection):
    NOW = "(julianday('now') - 2440587.5) * 86400"
    JSON_ITEMS = "json_each({})"
    TYPES = {"int": "INTEGER", "float": "REAL", "text": "TEXT", "bytes": "BLOB"}  # noqa: RUF012

    def __init__(self, path: Path | str) -> None:
        self.path = path
        with self._translating():
            self._db = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )

    def all(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._translated(error) from error

    def many(self, query: str, rows: Iterable[Row]) -> None:
        with self._translating():
            self._db.executemany(query, rows)

    def put(self, table: str, rows: Iterable[Row]) -> None:
        placeholders = ",".join("?" * len(tables.ALL[table].columns))
        self.many(f"REPLACE INTO {table} VALUES ({placeholders})", rows)

    def delete(self, table: str, column: str, numbers: list[int]) -> None:
        self.many(f"DELETE FROM {table} WHERE {column} = ?", zip(numbers))

    def has_table(self, name: str) -> bool:
        return bool(self.all("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def begin(self) -> None:
        self.all("BEGIN IMMEDIATE")

    begin_exclusive = begin

    def begin_nowait(self) -> None:
        self.all("PRAGMA busy_timeout = 0")
        try:
            self.begin()
        except StorageError as error:
            raise WouldWait from error  # Any other cause shows when the caller does wait.
        finally:
            self.all(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def close(self) -> None:
        # All that counts is committed. Closing only tidies up, which a full disk may prevent.
        with suppress(sqlite3.Error):
            self._db.close()

    def _definition(self, table: tables.Table) -> str:
        return super()._definition(table) + " WITHOUT ROWID" * (len(table.key) > 1)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._translated(error) from error

    def _translated(self, error: sqlite3.Error) -> Exception:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(_DAMAGE):
            return Damaged(self.path, error)
        hint = " (the disk may be full, or over a quota)" if code.startswith("SQLITE_IOERR") else ""
        return StorageError(f"cannot use the journal {self.path}: {error}{hint}")


def for_reading(folder: Path) -> SqlStore | None:
    if not (folder / JOURNAL).is_file():
        return None
    with ExitStack() as on_the_way_out:
        db = Sqlite(folder / JOURNAL)
        on_the_way_out.callback(db.close)
        if not _format_of(db):
            return None
        on_the_way_out.pop_all()
    return SqlStore(db)


def for_run(folder: Path, *, replace_damaged: bool = False) -> SqlStore:
    """The journal in a folder, made if there is none, and locked until it is closed."""
    with ExitStack() as on_error:
        lock = take_lock(folder)
        on_error.callback(lock.close)
        try:
            db = _open(folder / JOURNAL)
        except Damaged:
            if not replace_damaged:
                raise
            _set_aside(folder / JOURNAL)
            db = _open(folder / JOURNAL)
        on_error.pop_all()
    return SqlStore(db, lock.close)


def for_coordination(folder: Path, *, anew: bool) -> Sqlite:
    path = folder / COORDINATION
    with _writing(path):
        if anew:
            for suffix in ("", "-wal", "-shm"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            _create_private(path)
        path.stat()
    db = Sqlite(path)
    db.all("PRAGMA synchronous = OFF")
    if anew:
        db.all("PRAGMA journal_mode = WAL")
        db.create(tables.COORDINATION)
    return db


def _open(path: Path) -> Sqlite:
    """Open a journal for writing: check it, and make or upgrade its tables."""
    with _writing(path):
        _create_private(path)
    with ExitStack() as on_error:
        db = Sqlite(path)
        on_error.callback(db.close)
        format = _format_of(db)
        if (verdict := db.all("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise Damaged(path, verdict.splitlines()[-1])
        db.all("PRAGMA journal_mode = WAL")
        # Rows reach their files after the commit, and must not outlive it in a power cut.
        db.all("PRAGMA synchronous = FULL")
        db.all("PRAGMA journal_size_limit = 16000000")
        db.all("PRAGMA cache_size = -8000")
        if format < tables.FORMAT:
            with db.exclusive():
                if format:
                    _migrate(db, path)
                else:
                    db.all(f"PRAGMA application_id = {_APPLICATION}")
                    db.create(tables.JOURNAL)
                db.all(f"PRAGMA user_version = {tables.FORMAT}")
        for table, column in _JSON_COLUMNS.items():
            if db.all(f"SELECT 1 FROM {table} WHERE NOT json_valid(CAST({column} AS TEXT))"):
                raise Damaged(path, f"its table `{table}` cannot be read")
        on_error.pop_all()
    return db


def _migrate(db: Sqlite, path: Path) -> None:
    try:
        migrations.from_format_1(db)
    except (ValueError, LookupError, TypeError) as error:
        raise Damaged(path, "it cannot be upgraded from format 1") from error


def _format_of(db: Sqlite) -> int:
    """0 for a database that has no tables yet."""
    ((application, format, table_count),) = db.all(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    )
    if table_count and application != _APPLICATION:
        raise Damaged(db.path, "it is some other database")
    refuse_newer(format, db.path)
    return int(table_count and format)


def take_lock(folder: Path) -> sqlite3.Connection:
    """Lock a state folder until the connection is closed.

    SQLite's own lock is used because it works on every system, between threads too, and ends with
    the process.
    """
    with _writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        # A folder with other things in it is the user's, and keeps the mode that they gave it.
        if folder.stat().st_mode & 0o077 and not any(folder.iterdir()):
            folder.chmod(0o700)
        _create_private(folder / LOCK)
        lock = sqlite3.connect(
            folder / LOCK, timeout=0.5, isolation_level=None, check_same_thread=False
        )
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
