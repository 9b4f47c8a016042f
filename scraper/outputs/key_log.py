"""The keys that a run or a round has written, by which `missing` knows the other rows."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from scraper.formats.format import Unusable
from scraper.outputs import disk
from scraper.outputs.disk import Extent


class KeyLog:
    """A file in the spool folder, with a line for each row that has been applied.

    Like a spool, it takes each batch at the end of the last, so writing one again changes nothing.
    """

    def __init__(self, path: str, is_whole: bool, length: int = 0, crc: int = 0) -> None:
        self._path = path
        self.extent = Extent(length, crc)
        # False if an edit has added the output halfway through the run or round.
        self.is_whole = is_whole
        self._starts_anew = False

    def begin_round(self) -> None:
        """The keys stay until the next cut, since the journal has the last round until then."""
        self._starts_anew = True

    def cut(self) -> None:
        if self._starts_anew:
            self.extent, self.is_whole, self._starts_anew = Extent(), True, False

    def state(self) -> list[Any]:
        return [self.is_whole, *self.extent]

    def append(self, lines: bytes) -> Iterable[str]:
        """Gives the paths to sync."""
        folder, made = os.path.dirname(self._path), []
        if not self.extent.length:
            made = [*disk.make_folder(folder), folder]
            disk.remove(self._path)
        disk.write_at(self._path, self.extent.length, lines)
        self.extent = self.extent.plus(lines)
        return [self._path, *made]

    def verify(self) -> None:
        """With a key lost, its row would be taken for missing."""
        if disk.extent(self._path, self.extent.length) != self.extent:
            raise Unusable(f"the keys of its rows were in {self._path}, which was changed")

    def __iter__(self) -> Iterator[bytes]:
        self.verify()
        if self.extent.length:
            with open(self._path, "rb") as file:
                yield from file
