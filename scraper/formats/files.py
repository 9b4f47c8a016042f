"""What outputs that are files have in common."""

from __future__ import annotations

import gzip
import io
import os
import shutil
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, cast

from scraper.formats import disk, paths
from scraper.formats.format import Unfit, format_for
from scraper.formats.output import Formatted, Output, Steps

_GZIP_LEVEL = 6
_LARGEST_BLANK = 1 << 16


def gzip_member(data: bytes) -> bytes:
    """The same data always gives the same bytes, so a half-written member can be recognised."""
    return gzip.compress(data, _GZIP_LEVEL, mtime=0)


class File(Formatted):
    """It leaves the path alone until it has a committed row, or is published without one."""

    def _adopt(self, forerunner: Output | None) -> bool:
        """Choose the dialect. Returns whether the rows will follow something that is there now."""
        self._use(None)
        extends = self.layout.extends and not self._is_blank()
        if not extends or (isinstance(forerunner, File) and forerunner._is_blank()):
            paths.require_writable(self.place.real, in_place=False)
            return False
        paths.require_writable(self.place.real, in_place=self.layout.grows)
        with self._reading() as file:
            self._use(self._format.sniff(file))
        with self._reading() as file:
            deque(self._format.entries(file), maxlen=0)
        return True

    def retract(self) -> None:
        if disk.size(self.place.real) and self._is_blank():
            os.unlink(self.place.real)

    def _is_blank(self) -> bool:
        """Whether the file is missing, empty, or just what a run without rows leaves."""
        size = disk.size(self.place.real)
        if not size or size > _LARGEST_BLANK:
            return not size
        blank = io.BytesIO()
        format_for(self.layout).build((), blank)
        try:
            with self._reading() as file:
                return file.read(blank.tell() + 1) in (b"", blank.getvalue())
        except Unfit:
            return False

    def _keep(self) -> list[str]:
        return [] if self._is_blank() else self.context.replaced.keep(self.place.real)

    def publish(self) -> Steps:
        """Without rows, a file is still made, or replaced."""
        size = disk.size(self.place.real)
        if self.committed or (size and (self.layout.extends or self._is_blank())):
            return
        self._draft_from(())
        yield [self._draft, *self._keep()]
        os.replace(self._draft, self.place.real)
        yield [self.folder]

    @contextmanager
    def _reading(self) -> Iterator[IO[bytes]]:
        try:
            with (gzip.open if self.layout.gzip else open)(self.place.real, "rb") as file:
                yield cast(IO[bytes], file)
        except UnicodeDecodeError:
            raise Unfit("it is not UTF-8 text; save it as UTF-8") from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Unfit(f"it is not a whole gzip file ({error})") from None

    @property
    def _draft(self) -> str:
        return os.path.join(self.folder, f".scraper-{self.key}.tmp")

    def _draft_from(self, rows: Iterable[bytes]) -> None:
        """Build the file under another name, beside its own."""
        with self._drafting() as file, ExitStack() as stack:
            if self.layout.gzip:
                packed = gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)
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
