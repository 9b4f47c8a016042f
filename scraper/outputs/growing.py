"""A file that takes rows at its end: CSV, JSON Lines, text."""

import gzip
import os
import zlib

from scraper.outputs import disk, paths
from scraper.outputs.disk import Extent
from scraper.outputs.files import File
from scraper.outputs.output import Output, State, Steps, changed_by_hand


class GrowingFile(File):
    """Each batch is written at the end of the last one, so writing it again changes nothing."""

    _written = Extent()
    _earlier: list[int] | None = None  # the size and time of the file to be replaced
    _redoing = False  # whether a crash may have left part of the pending batch in the file

    def state(self) -> State:
        return super().state() | {"written": self._written, "earlier": self._earlier}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._written, self._earlier = Extent(*state["written"]), state["earlier"]
        self._redoing = bool(self.pending)

    def inspect(self, predecessor: Output | None) -> None:
        if self._adopt(predecessor):
            self._written = disk.extent(self.path)
            self._prefix = self._missing_prefix()
        else:
            self._written, self._prefix = Extent(), self._format.dialect.head
            self._earlier = self._stamp()

    def _missing_prefix(self) -> str:
        dialect = self._format.dialect
        with self._reading(self.path) as file:
            length = file.seek(0, os.SEEK_END)
            file.seek(max(length - 1, 0))
            last = file.read()
            head = dialect.head.encode()
            if length < len(head):
                return head[length:].decode()
        return "" if last in b"\r\n" else dialect.newline

    def _stamp(self) -> list[int] | None:
        try:
            status = os.stat(self.path)
        except FileNotFoundError:
            return None
        return [status.st_size, status.st_mtime_ns]

    def _has_rows_at(self, path: str) -> bool:
        return self._written.length > 0 and not self._difference(path)

    def _difference(self, path: str) -> str | None:
        batch = self._batch()
        if self.layout.gzip and batch and (disk.size(path) or 0) > self._written.length:
            with open(path, "rb") as file:
                file.seek(self._written.length)
                tail = file.read(2 * len(batch) + 1024)
            # Another version of Python or zlib compresses the same rows to other bytes.
            batch = tail if _begins_the_same(tail, batch) else batch
        return disk.difference(path, self._written, batch)

    def verify(self) -> None:
        super().verify()
        paths.require_writable(self.path, in_place=True)
        if not self._written.length and (
            self._stamp() == self._earlier or self._is_blank(self.path)
        ):
            return
        if how := self._difference(self.path):
            raise changed_by_hand(how)

    def apply(self) -> Steps:
        path, start, batch = self.path, self._written.length, self._batch()
        if not start:
            is_ours = self._redoing and self._stamp() != self._earlier
            if not is_ours and self.layout.append and not self._is_blank(self.path):
                raise changed_by_hand("written by something else")
            yield [] if is_ours else self._keep(self.path)
            self._clear()
        elif not self._redoing and (size := disk.size(path)) != start:
            raise changed_by_hand("removed" if size is None else "edited")
        elif self._redoing and self.layout.gzip:
            os.truncate(path, start)  # What is there may be longer than the batch is now.
        disk.write_at(path, start, batch)
        self._written, self._prefix, self._redoing = self._written.plus(batch), "", False
        yield [path] if start else [path, self.folder]

    def _clear(self) -> None:
        if os.path.exists(self.path) and os.stat(self.path).st_nlink == 1 and not self.is_beside:
            os.truncate(self.path, 0)
        elif os.path.exists(self.path) or self.is_beside:
            # Truncating would also empty the backup, which is a hard link. So a new file takes
            # the place, with the permissions of the earlier one.
            with self._drafting():
                pass
            os.replace(self._draft, self.path)


def _begins_the_same(part: bytes, whole: bytes) -> bool:
    """Whether `part` is one gzip member, or the start of one, with the start of `whole`'s data."""
    data, stream = gzip.decompress(whole), zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
    try:
        return data.startswith(stream.decompress(part, len(data) + 1)) and not stream.unused_data
    except zlib.error:
        return False
