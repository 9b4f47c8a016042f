"""A job's outputs as its journal names them, and reading their files from outside the run.

No path ever comes from a request. Whatever here touches the disk blocks, and belongs in a thread.
"""

from __future__ import annotations

import gzip
import json
import os
import sqlite3
import stat
import tempfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

import orjson

from scraper.daemon.models import Described
from scraper.formats.format import Unusable
from scraper.formats.layout import Layout
from scraper.formats.reading.reader import Bad, Reading
from scraper.outputs.files import path_beside
from scraper.outputs.paths import Target
from scraper.outputs.tables import quoted
from scraper.remote.address import is_remote
from scraper.values.failures import Failure
from scraper.values.stored import decoder
from scraper.values.types import JSON, SECRET

if TYPE_CHECKING:
    from scraper.daemon.postgres_tables import ServerTable

_LONGEST_LINE = 1 << 20
_UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    sqlite3.Error,
    orjson.JSONEncodeError,
    Unusable,
    Failure,
)

Effect = Literal["replaces", "appends", "updates", "prunes"]


@dataclass(frozen=True)
class FileView(Described):
    size: int
    modified: float


@dataclass(frozen=True)
class OutputView(Described):
    id: str
    path: str
    table: str | None
    format: str
    rows: int
    """That the last run has written."""
    new_run: Effect
    """What a new run does to the rows that are there. `prunes` is for `missing: delete`."""
    is_local: bool
    """False for a table on a server, or a pipe. A remote file is served from the job's own copy."""
    download_name: str
    file: FileView | None
    """What is at the path, if the daemon serves it. A table on a server is served without one."""
    new_file: FileView | None
    """The rows that collect beside the file of an earlier run, or that are held back."""


@dataclass(frozen=True)
class OutputList(Described):
    total: int
    outputs: list[OutputView]


@dataclass(frozen=True)
class RowPage(Described):
    start: int
    rows: list[Any]
    has_more: bool


class NotServed(Exception):
    """An output's file is not there, or is not the one that the job wrote."""


class StoredOutput:
    def __init__(self, key: str, state: bytes) -> None:
        data = json.loads(state)
        self.id, self.path, self._rows = key, str(data["name"]), int(data["rows"])
        self.table: str | None = data["layout"]["table"]
        self._stored_layout, self._target = data["layout"], Target(*data["place"])
        self._is_beside = bool(data.get("is_beside"))
        self._stored_url = data.get("url")
        self.download_name = (
            f"{self.table}.csv" if self._stored_url else os.path.basename(self.path)
        )

    @cached_property
    def _layout(self) -> Layout:
        return Layout.from_data(self._stored_layout)

    @property
    def _is_local(self) -> bool:
        return not (self._layout.is_remote or self._target.is_stream)

    def view(self) -> OutputView:
        layout = self._layout
        effect: Effect = "prunes" if layout.missing == "delete" else "updates"
        if not layout.unique:
            effect = "appends" if layout.append or layout.traits.tables else "replaces"
        about = self.id, self.path, self.table, layout.format, self._rows, effect, self._is_local
        return OutputView(*about, self.download_name, self._file_view(False), self._file_view(True))

    def _file_view(self, is_new: bool) -> FileView | None:
        try:
            path = self._locate(is_new)
            # SQLite keeps the latest rows in a log beside the database.
            log = [f"{path}-wal"] if self.table and os.path.exists(f"{path}-wal") else []
            found = [os.stat(each) for each in (path, *log)]
        except (NotServed, OSError):
            return None
        return FileView(found[0].st_size, max(each.st_mtime for each in found))

    def _locate(self, is_new: bool) -> str:
        """The path of the file, with no link in it."""
        if not self._is_local:
            raise NotServed(f"{self.path} is not a file on the daemon's machine")
        if is_new and not self._is_beside:
            raise NotServed(f"{self.path} has no new rows beside it")
        # The rows for a remote file are written to a copy of it in the state folder.
        real = os.path.realpath(self._target.real if is_remote(self.path) else self.path)
        if not self._is_own(real, is_new):
            raise NotServed(f"{self.path} leads to a file that this job has not written")
        path = path_beside(real, self.id) if is_new else real
        if not (os.path.lexists(path) and stat.S_ISREG(os.lstat(path).st_mode)):
            raise NotServed(f"there is no file {os.path.relpath(path)}")
        return path

    def _is_own(self, real: str, is_new: bool) -> bool:
        if is_remote(self.path):
            return real == self._target.real
        if Path(real).is_relative_to(os.path.realpath(".scraper")):
            return False
        if real == os.path.abspath(self.path) and Path(real).is_relative_to(Path.cwd()):
            return True
        # A link, or a path out of the folder, may lead to anyone's file until the job writes it.
        return self._rows > 0 and (is_new or not self._is_beside) and real == self._target.real

    def _open(self, is_new: bool) -> BufferedReader:
        # The flags hold even if a link or a pipe has taken the file's place since it was looked at.
        flags = os.O_NOFOLLOW | os.O_NONBLOCK
        return open(self._locate(is_new), "rb", opener=lambda path, f: os.open(path, f | flags))

    def _on_server(self, is_new: bool) -> ServerTable:
        if is_new:
            raise NotServed(f"{self.path} has no new rows beside it")
        from scraper.daemon.postgres_tables import ServerTable  # It needs the `postgres` extra.

        return ServerTable(decoder(SECRET)(self._stored_url), self.table or "")

    def download(self, is_new: bool, is_growing: bool) -> tuple[BufferedReader, int]:
        """An open file, and how many of its bytes to send. Of a database, a copy of the table."""
        with self._explained():
            if self._stored_url:
                file = self._csv_of_table(is_new)
            else:
                file = self._copy_of_table(is_new) if self.table else self._open(is_new)
            size = os.fstat(file.fileno()).st_size
            if is_growing and self._layout.grows and not self._layout.gzip:
                # The job may be in the middle of writing a row.
                start = max(0, size - _LONGEST_LINE)
                if end := os.pread(file.fileno(), size - start, start).rfind(b"\n") + 1:
                    size = start + end
            return file, size

    def _csv_of_table(self, is_new: bool) -> BufferedReader:
        """It goes by way of the disk, so that a slow reader holds no lock on the table."""
        with tempfile.NamedTemporaryFile() as copy:
            self._on_server(is_new).write_csv(copy)
            copy.flush()
            return open(copy.name, "rb")

    def _copy_of_table(self, is_new: bool) -> BufferedReader:
        """The database may hold others' tables, and its file lacks the rows that are in its log."""
        table = quoted(self.table or "")
        with tempfile.NamedTemporaryFile() as copy:
            with closing(sqlite3.connect(Path(copy.name).as_uri(), uri=True)) as db:
                db.execute("PRAGMA journal_mode = OFF")
                db.execute("ATTACH ? AS source", [self._read_only(is_new)])
                query = "SELECT sql FROM source.sqlite_master WHERE name = ? COLLATE NOCASE"
                for (definition,) in db.execute(f"{query} AND type = 'table'", [self.table]):
                    db.execute(definition)
                # Generated columns are not listed here, and take no values.
                listed = db.execute(f"PRAGMA main.table_info({table})")
                columns = ", ".join(quoted(column[1]) for column in listed) or "*"
                db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM source.{table}")
                db.commit()
            return open(copy.name, "rb")

    def _read_only(self, is_new: bool) -> str:
        return f"{Path(self._locate(is_new)).as_uri()}?mode=ro"

    def page(self, is_new: bool, start: int, count: int, check: Callable[[], None]) -> bytes:
        """A `RowPage` as JSON: the last one if `start` is negative. `check` may raise to end it."""
        with self._explained():
            if self._stored_url:
                start, rows = self._on_server(is_new).rows(start, count)
                page = RowPage(start, rows[:count], len(rows) > count)
            elif self.table:
                page = self._page_of_table(is_new, start, count)
            else:
                with self._open(is_new) as file:
                    page = _page_of(self._read(file, check), start, count)
            return orjson.dumps(page, default=str)  # A table that the user made may hold bytes.

    def _read(self, file: BufferedReader, check: Callable[[], None]) -> Iterator[Any]:
        layout = self._layout
        reading = Reading("lines" if layout.traits.scalars else layout.format, JSON)
        with ExitStack() as stack:
            if layout.gzip:
                file = cast(BufferedReader, stack.enter_context(gzip.open(file)))
            for chunk in reading.reader(lambda _: None).chunks(file, None):
                check()
                for row in chunk.rows:  # A file that was edited by hand may have bad ones.
                    yield {"unreadable": row.failure.message} if isinstance(row, Bad) else row

    def _page_of_table(self, is_new: bool, start: int, count: int) -> RowPage:
        table = quoted(self.table or "")
        with closing(sqlite3.connect(self._read_only(is_new), uri=True)) as db:
            if start < 0:
                start = max(0, db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] - count)
            found = db.execute(f"SELECT * FROM {table} LIMIT ? OFFSET ?", [count + 1, start])
            names = [column[0] for column in found.description]
            rows = [dict(zip(names, row, strict=True)) for row in found]
        return RowPage(start, rows[:count], len(rows) > count)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            reason = getattr(error, "strerror", None) or error
            raise NotServed(f"cannot read {self.path}: {reason}") from None


def _page_of(rows: Iterator[Any], start: int, count: int) -> RowPage:
    if start < 0:
        last = deque(enumerate(rows), count)
        return RowPage(last[0][0] if last else 0, [row for _, row in last], False)
    found = list(islice(rows, start, start + count + 1))
    return RowPage(start, found[:count], len(found) > count)
