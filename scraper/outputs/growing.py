"""A file that takes rows at its end: CSV, JSON Lines, text."""

from __future__ import annotations

import os

from scraper.outputs import disk, paths
from scraper.outputs.disk import Extent
from scraper.outputs.files import File, gzip_member
from scraper.outputs.output import Output, State, Steps, changed_by_hand


class GrowingFile(File):
    """Each batch is written at the end of the last one, so writing it again changes nothing."""

    _written = Extent()
    _lead = ""  # precedes the first row: a header, or the line break that the file lacks
    _earlier: list[int] | None = None  # the stamp of the file to be replaced
    _redoing = False

    def state(self) -> State:
        return super().state() | {
            "written": self._written,
            "lead": self._lead,
            "earlier": self._earlier,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._written = Extent(*state["written"])
        self._lead, self._earlier = state["lead"], state["earlier"]
        self._redoing = bool(self.pending)

    def inspect(self, forerunner: Output | None) -> None:
        if self._adopt(forerunner):
            self._written = disk.extent(self.path)
            self._lead = self._missing_lead()
        else:
            self._lead = self._format.dialect.head
            self._earlier = self._stamp()

    def _missing_lead(self) -> str:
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

    def _batch(self) -> bytes:
        data = self._lead.encode() + self.pending
        return gzip_member(data) if self.layout.gzip and data else data

    def _has_rows_at(self, path: str) -> bool:
        return bool(self._written.length) and not disk.difference(
            path, self._written, self._batch()
        )

    def verify(self) -> None:
        super().verify()
        paths.require_writable(self.path, in_place=True)
        if not self._written.length and (
            self._stamp() == self._earlier or self._is_blank(self.path)
        ):
            return
        if how := disk.difference(self.path, self._written, self._batch()):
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
        disk.write_at(path, start, batch)
        self._written, self._lead, self._redoing = self._written.plus(batch), "", False
        yield [path] if start else [path, self.folder]

    def _clear(self) -> None:
        if os.path.exists(self.path) and os.stat(self.path).st_nlink == 1 and not self.is_beside:
            os.truncate(self.path, 0)
        elif os.path.exists(self.path) or self.is_beside:
            # A new file leaves the kept one whole, and gets the permissions of the earlier one.
            with self._drafting():
                pass
            os.replace(self._draft, self.path)
