"""Outputs that cannot be read back: standard output, pipes and devices."""

import os
import weakref
from collections.abc import Sequence
from typing import Any

from scraper.formats.format import Unusable
from scraper.formats.layout import Layout, stream_problem
from scraper.outputs import disk, paths
from scraper.outputs.output import Formatted, Output, Steps


class Stream(Formatted):
    """Rows arrive at least once: a resumed run sends its last batch again."""

    _descriptor: int | None = None

    def take(self, layout: Layout) -> bool:
        # Lines that have no header need not be alike, so any number of nodes can print.
        mine = self.layout
        headless = (layout.format, layout.gzip) == (mine.format, mine.gzip)
        return (headless and not layout.traits.records) or super().take(layout)

    def inspect(self, predecessor: Output | None) -> None:
        if problem := stream_problem(self.layout):
            raise Unusable(problem)
        if self.place.descriptor is None:
            paths.require_writable(self.place.real, in_place=True)
        self._use(None)
        self._prefix = self._format.dialect.head
        if isinstance(predecessor, Stream) and predecessor._format.dialect == self._format.dialect:
            self._prefix = predecessor._prefix

    def apply(self) -> Steps:
        disk.write_all(self._open(), self._batch())
        self._prefix = ""
        return ()

    def publish(self) -> Steps:
        return self.apply() if self._prefix else ()

    def _open(self) -> int:
        if self.place.descriptor is not None:
            return self.place.descriptor
        if self._descriptor is None:
            # It stays open, because the reader of a named pipe takes a close for the end.
            self._descriptor = os.open(self.place.real, os.O_WRONLY)
            weakref.finalize(self, os.close, self._descriptor)
        return self._descriptor


class Discard(Output):
    """`/dev/null`: rows of any layout are counted, and that is all."""

    def take(self, layout: Layout) -> bool:
        return True

    def add(self, rows: Sequence[Any]) -> None:
        if rows:
            self.added += len(rows)
            self.context.changed[self] = None
