"""Finding input files, and reading each from a bookmark that the journal can store."""

from __future__ import annotations

import glob
import gzip
import io
import json
import os
import stat
import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from scraper.formats.format import Unusable
from scraper.formats.reading.evidence import Evidence, NeedsSurvey, Stage
from scraper.formats.reading.reader import STDIN, Bad, Chunk, Reader, Reading
from scraper.formats.reading.text import STRAY_BYTES
from scraper.values.failures import Failure, Kind, Refused

# What surveys have found, so that retrying many rows of a file surveys it once.
_surveyed: dict[object, Evidence] = {}


def matches(pattern: str) -> list[str]:
    """The files that a glob names, in order. If a file has that very name, it is no glob."""
    if pattern == STDIN or os.path.lexists(pattern) or not glob.has_magic(pattern):
        return [pattern]
    found = [] if "\0" in pattern else glob.glob(pattern, recursive=True)
    if files := sorted(path for path in found if not os.path.isdir(path)):
        return files
    raise Failure("io", f"no file matches {pattern}", cause="no file matches")


def covers(pattern: str, path: str) -> bool:
    """Whether a glob matches a file, or will once the file exists."""
    if STDIN in (pattern, path) or "\0" in pattern + path:
        return False
    real = os.path.realpath(path)
    if not os.path.exists(real):
        # `match` takes `**` for exactly one folder.
        whole, depths = os.path.realpath(pattern), range(real.count(os.sep))
        spellings = (whole.replace("/**/", "/" + "*/" * depth) for depth in depths)
        return glob.has_magic(pattern) and any(map(Path(real).match, spellings))
    return os.path.isfile(real) and real in map(os.path.realpath, matches(pattern))


class Bookmark(NamedTuple):
    """A place in a file: `skip` rows after a reader's position, in the version with this stamp."""

    stamp: list[Any] | None = None
    position: Any = None
    skip: int = 0


Piece = tuple[Bookmark, list[Any] | Bad]


class Copy(NamedTuple):
    """An open file that stands for one elsewhere, and the stamp that tells its versions apart."""

    file: IO[bytes]
    stamp: list[Any] | None


class Input:
    """One file, or a pipe. Given a `copy`, it reads that, and the path is only a name."""

    def __init__(
        self, path: str, reading: Reading, log: Callable[[str], None], copy: Copy | None = None
    ) -> None:
        self.name = "standard input" if path == STDIN else path
        self._path, self._copy = path, copy
        self._encoding = reading.encoding or "utf-8"
        # Each message is logged once, although the header is read again after a survey.
        self._log = cache(lambda message: log(f"{self.name}: {message}"))
        self._reading = reading
        self._stamp: list[Any] | None = None
        can_reread = copy or (path != STDIN and os.path.isfile(path))
        self._use(Evidence(Stage.UNSURVEYED if can_reread else Stage.SO_FAR))

    def _use(self, evidence: Evidence) -> None:
        self._reader = self._reading.reader(self._log, evidence)

    @property
    def may_block(self) -> bool:
        """Whether `pieces` has to be advanced in a thread."""
        path = "/dev/stdin" if self._path == STDIN else self._path
        return self._reader.is_slow or (os.path.exists(path) and not os.path.isfile(path))

    def pieces(self, start: Bookmark) -> Generator[Piece]:
        """Lists of good rows, and bad rows, each with the place at which it begins.

        An empty list is a chance for other work to run, while the file is surveyed.
        """
        try:
            try:
                for place, piece in self._pieces(self._reader, start):
                    yield place, piece
                    count = 1 if isinstance(piece, Bad) else len(piece)
                    start = place._replace(skip=place.skip + count)
            except NeedsSurvey:
                yield from ((start, []) for _ in self._survey())
                yield from self._pieces(self._reader, start)
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise unreadable(self.name, "io", cause) from None
        except (Unusable, UnicodeError, Failure) as error:
            raise unreadable(self.name, "convert", str(error)) from None

    def _survey(self) -> Iterator[None]:
        """Read the whole file for what its columns show, and go on with a reader that knows it."""
        key = os.path.realpath(self._path), str(self._stamp), self._reading
        if (evidence := _surveyed.get(key)) is None:
            evidence = Evidence(Stage.SURVEYING)
            surveyor = self._reading.reader(lambda _: None, evidence)
            # A file that breaks off fails when the reading gets there.
            with suppress(Unusable, UnicodeError, EOFError, zlib.error):
                yield from (None for _ in self._pieces(surveyor, Bookmark()))
            evidence.stage = Stage.SURVEYED
            _surveyed.clear()
            _surveyed[key] = evidence
        self._use(evidence)

    def _pieces(self, reader: Reader, start: Bookmark) -> Iterator[Piece]:
        is_begun = bool(start.position or start.skip)
        with self._open(is_expected=is_begun and bool(start.stamp)) as file:
            stamp = self._stamp = self._stamp_of(file.fileno())
            if is_begun and stamp != start.stamp:
                raise self._changed()
            if is_begun and not stamp:
                self._log("a pipe cannot be read again, so all that it gives now is taken as new")
                start = Bookmark()
            position, skip, passed = start.position, start.skip, 0
            if file.peek(4).startswith(b"PK\3\4") and self._reading.format != "xlsx":
                raise Unusable("it is a zip archive; name the files in it, as in `data.zip/*.csv`")
            for chunk in reader.chunks(_decompressed(file), start.position):
                if self._stamp_of(file.fileno()) != stamp:
                    raise self._changed()
                if chunk.position:
                    position, passed = chunk.position, 0
                for at, piece in _runs(chunk, skip):
                    yield Bookmark(stamp, position, passed + at), piece
                skip, passed = max(skip - len(chunk.rows), 0), passed + len(chunk.rows)
            if self._stamp_of(file.fileno()) != stamp:
                raise self._changed()

    def _open(self, is_expected: bool) -> io.BufferedReader:
        if self._copy:
            # A thread that is still reading when its flow is cancelled needs a handle of its own.
            os.lseek(self._copy.file.fileno(), 0, os.SEEK_SET)
            return open(os.dup(self._copy.file.fileno()), "rb")
        if self._path == STDIN:
            return open(0, "rb", closefd=False)
        if is_expected and not os.path.exists(self._path):
            raise self._changed()
        if "\0" in self._path:
            raise OSError("that is not the name of a file")
        return open(self._path, "rb")

    def _stamp_of(self, file: int | str) -> list[Any] | None:
        return self._copy.stamp if self._copy else stamp_of(file)

    def row_to_keep(self, bad: Bad) -> list[Any]:
        """What `read_again` needs, as JSON: the row's bytes, in case `encoding` was wrong."""
        data = json.dumps(bad.raw, ensure_ascii=False).encode(self._encoding, STRAY_BYTES)
        return [bad.number, data.decode("latin-1"), self._stamp]

    def _raw(self, data: str) -> Any:
        return json.loads(data.encode("latin-1").decode(self._encoding, STRAY_BYTES))

    def needs_file_for(self, kept_row: list[Any]) -> bool:
        """Whether the row has a number or a date that only the rest of the file can settle."""
        reader = self._reading.reader(self._log, Evidence(Stage.UNSURVEYED))
        try:
            with suppress(Unusable):
                reader.rows([(0, self._raw(kept_row[1]))])
        except NeedsSurvey:
            return True
        return False

    def read_again(self, kept_row: list[Any]) -> list[Any] | Bad:
        number, data, *stamp = kept_row
        raw = self._raw(data)
        try:
            try:
                (row,) = self._reader.rows([(number, raw)])
            except NeedsSurvey:
                # Another version of the file says nothing about this row.
                self._stamp = self._stamp_of(self._path)
                if stamp == [self._stamp]:
                    deque(self._survey(), maxlen=0)
                else:
                    self._use(Evidence(Stage.SO_FAR))
                (row,) = self._reader.rows([(number, raw)])
        except Unusable as error:
            return Bad(Failure("convert", str(error)), number, raw)
        return row if isinstance(row, Bad) else [row]

    def failure_of(self, bad: Bad) -> Failure:
        message = f"{self.name}, {self._reader.unit} {bad.number}: {bad.failure.message}"
        return Failure(bad.failure.kind, _printable(message), cause=_printable(bad.failure.cause))

    def _changed(self) -> Refused:
        return Refused(
            f"{self.name} has changed since this run began to read it, so the rows that are left "
            "cannot be told from those that are done. Put it back as it was, with its time of "
            "modification, or begin again with `--fresh`"
        )


def unreadable(name: str, kind: Kind, cause: str) -> Failure:
    cause = _printable(cause)
    return Failure(kind, f"cannot read {name}: {cause}", cause=f"cannot read: {cause}")


def _decompressed(file: io.BufferedReader) -> io.BufferedReader:
    is_gzip = file.peek(2).startswith(b"\x1f\x8b")
    return io.BufferedReader(gzip.GzipFile(fileobj=file)) if is_gzip else file


def stamp_of(file: int | str) -> list[int] | None:
    """A file's size and time of modification, which tell its versions apart. None for a pipe."""
    status = os.stat(file)
    return [status.st_size, status.st_mtime_ns] if stat.S_ISREG(status.st_mode) else None


def _runs(chunk: Chunk, start: int) -> Iterator[tuple[int, list[Any] | Bad]]:
    """Each stretch of good rows and each bad row from `start` on, with its index."""
    rows = chunk.rows
    for at in () if chunk.is_clean else range(start, len(rows)):
        if rows[at].__class__ is Bad:
            if start < at:
                yield start, rows[start:at]
            yield at, rows[at]
            start = at + 1
    if start < len(rows):
        yield start, rows[start:]


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
