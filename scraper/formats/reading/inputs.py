"""Walking the rows of some files from a place that the journal can keep."""

from __future__ import annotations

import glob
import io
import json
import os
import stat
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from scraper.formats.format import Unfit
from scraper.formats.reading.reader import STDIN, Bad, Chunk, Reading
from scraper.formats.reading.text import STRAY_BYTES
from scraper.values.failures import Failure, Refused


def matches(pattern: str) -> list[str]:
    """The files that a glob names, in order. A file with that very name is taken at its word."""
    if pattern == STDIN or os.path.lexists(pattern) or not glob.has_magic(pattern):
        return [pattern]
    found = [] if "\0" in pattern else glob.glob(pattern, recursive=True)
    if files := sorted(path for path in found if not os.path.isdir(path)):
        return files
    raise Failure("io", f"no file matches {pattern}", cause="no file matches")


def covers(pattern: str, path: str) -> bool:
    """Whether a glob takes in a file, or will once that is there."""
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
    """A place in a file: `skip` rows after a reader's mark, in the version with this stamp."""

    stamp: list[int] | None = None
    mark: Any = None
    skip: int = 0


class Input:
    """One file, or a pipe."""

    def __init__(self, path: str, reading: Reading, log: Callable[[str], None]) -> None:
        self.name = "standard input" if path == STDIN else path
        self._path = path
        self._encoding = reading.encoding or "utf-8"
        self._log: Callable[[str], None] = lambda message: log(f"{self.name}: {message}")
        self._reader = reading.reader(self._log)

    @property
    def may_block(self) -> bool:
        """Whether `pieces` has to be advanced in a thread."""
        path = "/dev/stdin" if self._path == STDIN else self._path
        return self._reader.is_slow or (os.path.exists(path) and not os.path.isfile(path))

    def pieces(self, start: Bookmark) -> Generator[tuple[Bookmark, list[Any] | Bad]]:
        """Lists of good rows, and bad rows, each with the place at which it begins."""
        try:
            with ExitStack() as stack:
                yield from self._pieces(stack, start)
        except (OSError, EOFError, zlib.error) as error:
            raise self._failure("io", getattr(error, "strerror", None) or str(error)) from None
        except (Unfit, UnicodeError, Failure) as error:
            raise self._failure("convert", str(error)) from None

    def _pieces(
        self, stack: ExitStack, start: Bookmark
    ) -> Iterator[tuple[Bookmark, list[Any] | Bad]]:
        is_begun = bool(start.mark or start.skip)
        if is_begun and start.stamp and self._path != STDIN and not os.path.exists(self._path):
            raise self._changed()
        if "\0" in self._path:
            raise OSError("that is not the name of a file")
        source = 0 if self._path == STDIN else self._path
        file = raw = stack.enter_context(open(source, "rb", closefd=source != 0))  # noqa: SIM115
        stamp = _stamp(raw)
        if is_begun and stamp != start.stamp:
            raise self._changed()
        if is_begun and not stamp:
            self._log("a pipe cannot be read again, so all that it gives now is taken as new")
            start = Bookmark()
        if file.peek(2).startswith(b"\x1f\x8b"):
            import gzip

            file = stack.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=raw)))
        mark, skip, passed = start.mark, start.skip, 0
        for chunk in self._reader.chunks(file, start.mark):
            if _stamp(raw) != stamp:
                raise self._changed()
            if chunk.mark:
                mark, passed = chunk.mark, 0
            for at, piece in _runs(chunk, skip):
                yield Bookmark(stamp, mark, passed + at), piece
            skip, passed = max(skip - len(chunk.rows), 0), passed + len(chunk.rows)
        if _stamp(raw) != stamp:
            raise self._changed()

    def row_to_keep(self, bad: Bad) -> list[Any]:
        """What `read_again` needs, as JSON: the row's bytes, in case `encoding` was wrong."""
        data = json.dumps(bad.raw, ensure_ascii=False).encode(self._encoding, STRAY_BYTES)
        return [bad.number, data.decode("latin-1")]

    def read_again(self, kept_row: list[Any]) -> list[Any] | Bad:
        number, data = kept_row
        raw = json.loads(data.encode("latin-1").decode(self._encoding, STRAY_BYTES))
        try:
            (row,) = self._reader.rows([(number, raw)])
        except Unfit as unfit:
            return Bad(Failure("convert", str(unfit)), number, raw)
        return row if isinstance(row, Bad) else [row]

    def failure_of(self, bad: Bad) -> Failure:
        message = f"{self.name}, {self._reader.unit} {bad.number}: {bad.failure.message}"
        return Failure(bad.failure.kind, _printable(message), cause=_printable(bad.failure.cause))

    def _failure(self, kind: Any, cause: str) -> Failure:
        cause = _printable(cause)
        return Failure(kind, f"cannot read {self.name}: {cause}", cause=f"cannot read: {cause}")

    def _changed(self) -> Refused:
        return Refused(
            f"{self.name} has changed since this run began to read it, so the rows that are left "
            "cannot be told from those that are done. Put it back as it was, with its time of "
            "modification, or begin again with `--fresh`"
        )


def _stamp(file: io.BufferedReader) -> list[int] | None:
    status = os.fstat(file.fileno())
    return [status.st_size, status.st_mtime_ns] if stat.S_ISREG(status.st_mode) else None


def _runs(chunk: Chunk, start: int) -> Iterator[tuple[int, list[Any] | Bad]]:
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
