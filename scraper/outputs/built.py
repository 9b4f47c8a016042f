"""A file that is built whole: JSON, and any file with `unique`."""

import io
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain

from scraper.formats.format import Entry, Unusable
from scraper.formats.jsons import JsonArray
from scraper.formats.layout import MISSING_SINCE
from scraper.outputs import disk, paths
from scraper.outputs.disk import Extent
from scraper.outputs.files import File
from scraper.outputs.output import Output, State, Steps, changed_by_hand
from scraper.outputs.unique import key_maker, latest
from scraper.values.clock import now
from scraper.values.conversions import to_text

# A build takes longer as the file grows. One that was slow is not repeated after every round.
SLOW_BUILD_SECONDS = 0.25
PAUSE_IN_BUILDS = 9


class BuiltFile(File):
    """Rows collect in a spool. Publishing merges it with the file into a draft, and renames that.

    The journal learns of a rename only at the next checkpoint. Until then a marker file records
    it: it is written once the draft is whole, so a marker without a draft means it was renamed.
    """

    _spooled = Extent()
    _base: Extent | None = None  # the file whose rows the next build starts from
    _published = 0  # how many of this run's rows the file has

    def state(self) -> State:
        own = {"spooled": self._spooled, "base": self._base, "published": self._published}
        return super().state() | own

    def restore(self, state: State) -> None:
        super().restore(state)
        self._spooled, self._published = Extent(*state["spooled"]), state["published"]
        self._base = state["base"] and Extent(*state["base"])
        if not os.path.exists(self._marker):
            return
        with open(self._marker, "rb") as file:
            rows, built = json.load(file)
        if 0 < rows == self.committed and not os.path.exists(self._draft):
            if self._keys:
                self._keys.extent = self._keys.extent.plus(self._pending_keys())
            self._settle(Extent(*built))
            self.context.changed[self] = None

    def inspect(self, predecessor: Output | None) -> None:
        self._base = disk.extent(self.path) if self._adopt(predecessor) else None

    def _has_rows_at(self, path: str) -> bool:
        return self._base is not None and not disk.difference(path, self._base)

    def verify(self) -> None:
        super().verify()
        paths.require_writable(self.path, in_place=False)
        self._verify_base()
        how = self._spooled.length and disk.difference(self._spool, self._spooled, self.pending)
        if how:
            raise Unusable(f"its rows were waiting in {self._spool}, which was {how}")

    def _verify_base(self) -> None:
        if self._base is None:
            if self.layout.extends and not self._is_blank(self.path):
                raise changed_by_hand("written by something else")
        elif how := disk.difference(self.path, self._base):
            raise changed_by_hand(how)

    @property
    def _marker(self) -> str:
        return f"{self._spool}.receipt"

    def apply(self) -> Steps:
        folder = os.path.dirname(self._spool)
        made = []
        if not self._spooled.length:
            made = [*disk.make_folder(folder), folder]
            disk.remove(self._spool)
        disk.write_at(self._spool, self._spooled.length, self.pending)
        self._spooled = self._spooled.plus(self.pending)
        yield [self._spool, *made]

    def publish(self) -> Steps:
        yield from super().publish()
        if self._published != self.committed:
            yield from self._rebuild(is_swept=False)

    def _pending_keys(self) -> bytes:
        key_of, entries = key_maker(self.layout), self._format.spooled(io.BytesIO(self.pending))
        return "".join(f"{key_of(values)}\n" for values, _ in entries).encode()

    def sweep(self) -> Steps:
        """A build that was put off is part of this one: the marker can record only one."""
        if self._base or self.committed:
            yield from self._rebuild(is_swept=True)

    def _rebuild(self, is_swept: bool) -> Steps:
        self._verify_base()
        spools, unfinished = os.path.dirname(self._marker), f"{self._marker}.tmp"
        disk.remove(self._marker)
        yield [*disk.make_folder(spools), spools]
        began = time.thread_time()
        self._merge(is_swept)
        built = disk.extent(self._draft)
        if (seconds := time.thread_time() - began) > SLOW_BUILD_SECONDS and self.layout.extends:
            self.publish_after = time.monotonic() + PAUSE_IN_BUILDS * seconds
        with open(unfinished, "w", encoding="ascii") as file:
            json.dump([self.committed, built], file)
        kept = [] if self._published else self._keep(self.path)
        yield [self._draft, self.folder, unfinished, *kept]
        os.replace(unfinished, self._marker)
        yield [spools]
        os.replace(self._draft, self.path)
        yield [self.folder]
        self._settle(built)
        disk.remove(self._spool)

    def _merge(self, is_swept: bool) -> None:
        with ExitStack() as stack:
            spool = self._spool if self._spooled.length else os.devnull
            entries = self._format.spooled(stack.enter_context(open(spool, "rb")))
            layout, format = self.layout, self._format
            is_plain = self._published and not layout.unique and not layout.gzip
            if self._base:
                earlier = stack.enter_context(self._reading(self.path))
                if is_plain and isinstance(format, JsonArray):
                    # This run has built the file, so it can be copied without being parsed.
                    draft = stack.enter_context(self._drafting())
                    shutil.copyfileobj(earlier, draft)
                    format.extend((row for _, row in entries), draft)
                    return
                entries = chain(format.entries(earlier), entries)
            if is_swept:  # The spool too may have rows of earlier rounds, if a build was put off.
                entries = self._swept(entries)
            rows = latest(entries, layout) if layout.unique else (row for _, row in entries)
            self._draft_from(rows)

    def _swept(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        written, key_of, since = set(self._keys or ()), key_maker(self.layout), to_text(now())
        for values, row in entries:
            if f"{key_of(values)}\n".encode() in written:
                yield values, row
            elif self.layout.missing == "mark":
                yield values, self._format.fill(row, MISSING_SINCE, since)

    def _settle(self, built: Extent) -> None:
        self._base, self._published = built, self.committed
        self._spooled, self.pending = Extent(), b""
