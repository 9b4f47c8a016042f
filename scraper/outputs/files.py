"""What outputs that are files have in common."""

import gzip
import io
import os
import shutil
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from typing import IO, cast

from scraper.formats.format import Unusable, format_for
from scraper.formats.reading.reader import Reading
from scraper.outputs import disk, paths
from scraper.outputs.output import GZIP_LEVEL, Formatted, Output, State, Steps
from scraper.values.types import JSON

_LARGEST_BLANK = 1 << 16
_LONGEST_NAME = 255
NEW = ".new"


def path_beside(real: str, key: str) -> str:
    """Where the new rows of the output with this key collect."""
    fits = len(os.fsencode(os.path.basename(real) + NEW)) <= _LONGEST_NAME
    return real + NEW if fits else os.path.join(os.path.dirname(real), key + NEW)


class File(Formatted):
    """An output file. Its path is untouched until a row is committed, or it is published.

    Where the path has the rows of an earlier run, the new rows collect beside it, and
    `replace_earlier` gives them its name.
    """

    is_beside = False

    @property
    def path(self) -> str:
        """Where the rows are written for now."""
        return path_beside(self.place.real, self.key) if self.is_beside else self.place.real

    @property
    def is_waiting(self) -> bool:
        """Whether the file of an earlier run is still in this one's place."""
        if self.committed:
            return self.is_beside
        return not self.layout.extends and not self._is_blank(self.place.real)

    def state(self) -> State:
        return super().state() | {"is_beside": self.is_beside}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.is_beside = state.get("is_beside", False)

    def verify(self) -> None:
        super().verify()
        # The journal learns of a rename only at the next checkpoint.
        if self.is_beside and not os.path.exists(self.path) and self._has_rows_at(self.place.real):
            self.is_beside = False

    def _has_rows_at(self, path: str) -> bool:
        """Whether this output has written rows, and the file at a path is just what it wrote."""
        raise NotImplementedError

    def _adopt(self, predecessor: Output | None) -> bool:
        """Choose the dialect. Returns whether the rows will follow something that is there now."""
        self._use(None)
        real = self.place.real
        is_blank = self._is_blank(real) or (
            isinstance(predecessor, File) and predecessor._is_blank(real)
        )
        if is_blank or not self.layout.extends:
            paths.require_writable(real, in_place=False)
            self.is_beside = not is_blank and self.context.collects_beside(self.name)
            return False
        with self._reading(real) as file:
            self._use(self._format.sniff(file))
        paths.require_writable(real, in_place=self.layout.grows and not self._format.lacking)
        with self._reading(real) as file:
            deque(self._format.entries(file), maxlen=0)
        return True

    def add_columns(self) -> None:
        """The rows stay the same, so the journal need not know whether this was done."""
        narrow, real = self._format, self.place.real
        if self.committed or not narrow.lacking:
            return
        self._use(narrow.widened())
        try:
            with self._reading(real) as file:
                self._draft_from(narrow.widen(row) for _, row in narrow.entries(file))
            disk.sync([self._draft, *self._keep(real)])
            os.replace(self._draft, real)
            disk.sync([self.folder])
        finally:
            self.inspect(None)

    def retract(self) -> None:
        if disk.size(self.place.real) and self._is_blank(self.place.real):
            os.unlink(self.place.real)

    def _is_blank(self, path: str) -> bool:
        """Whether a file is missing, empty, or just what a run without rows leaves."""
        size = disk.size(path)
        if not size or size > _LARGEST_BLANK:
            return not size
        blank = io.BytesIO()
        format_for(self.layout).build((), blank)
        try:
            with self._reading(path) as file:
                return file.read(blank.tell() + 1) in (b"", blank.getvalue())
        except Unusable:
            return False

    def _keep(self, path: str) -> list[str]:
        """Back up a file that is about to be replaced. Returns the folders to sync."""
        return [] if self._is_blank(path) else self.context.replaced.keep(path)

    def publish(self) -> Steps:
        """Without rows, a file is still made."""
        if not self.committed and not disk.size(self.place.real):
            yield from self._make_blank()

    def _make_blank(self) -> Steps:
        self._draft_from(())
        yield [self._draft, *self._keep(self.place.real)]
        os.replace(self._draft, self.place.real)
        yield [self.folder]

    def replace_earlier(self) -> Steps:
        if not self.committed:
            yield from self._make_blank()
        elif self._has_rows_at(self.path):
            yield self._keep(self.place.real)
            os.replace(self.path, self.place.real)
            yield [self.folder]
        else:
            return
        self.is_beside = False

    def has_half_the_earlier_rows(self) -> bool:
        """An earlier file that cannot be counted may hold any number of rows."""
        try:
            most = 2 * self._count_rows(self.path) if self.committed else 0
            return self._count_rows(self.place.real, up_to=most) <= most
        except (Unusable, OSError):
            return False

    def _count_rows(self, path: str, up_to: float = inf) -> int:
        """Count by reading the file as an input, since another spec may have written it."""
        format = "lines" if self.layout.traits.scalars else self.layout.format
        count = 0
        with self._reading(path) as file:
            reader = Reading(format, JSON).reader(lambda _: None)
            for chunk in reader.chunks(cast(io.BufferedReader, file), None):
                if (count := count + len(chunk.rows)) > up_to:
                    break
        return count

    @contextmanager
    def _reading(self, path: str) -> Iterator[IO[bytes]]:
        try:
            with (gzip.open if self.layout.gzip else open)(path, "rb") as file:
                yield cast(IO[bytes], file)
        except UnicodeDecodeError:
            raise Unusable("it is not UTF-8 text; save it as UTF-8") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Unusable(f"it is not a whole gzip file ({error})") from None

    @property
    def _draft(self) -> str:
        return os.path.join(self.folder, f".scraper-{self.key}.tmp")

    def _draft_from(self, rows: Iterable[bytes]) -> None:
        """Build the file under another name, beside its own."""
        with self._drafting() as file, ExitStack() as stack:
            if self.layout.gzip:
                packed = gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0)
                file = stack.enter_context(io.BufferedWriter(packed))
            self._format.build(rows, file)

    @contextmanager
    def _drafting(self) -> Iterator[IO[bytes]]:
        try:
            with open(self._draft, "wb") as file:
                if os.path.exists(self.place.real):
                    shutil.copymode(self.place.real, self._draft)
                yield file
        except BaseException:
            disk.remove(self._draft)
            raise
