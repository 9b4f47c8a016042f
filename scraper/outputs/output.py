"""What every output does: rows wait in memory, then in the journal, and only then are written."""

from __future__ import annotations

import gzip
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scraper.formats.format import Dialect, Unusable, format_for
from scraper.formats.layout import Layout
from scraper.outputs.key_log import KeyLog
from scraper.outputs.paths import Target
from scraper.outputs.replaced import Replaced
from scraper.values.secrets import Vault

GZIP_LEVEL = 6

State = dict[str, Any]
# A generator that yields the paths to sync before it may go on, so that outputs can share a sync.
Steps = Iterable[Iterable[str]]


@dataclass
class Context:
    """What the outputs of a run share."""

    folder: Path
    token: str  # identifies the run
    replaced: Replaced
    vault: Vault
    # Whether the rows for a path wait beside the file of an earlier run, or replace it at once.
    collects_beside: Callable[[str], bool]
    is_new: bool  # whether the run begins in this process
    buffered: int = 0
    changed: dict[Output, None] = field(default_factory=dict)  # since the last cut


class Output:
    """A file, a table or a stream.

    `add` buffers rows. At a checkpoint `cut` makes them `pending`, the journal commits them, and
    `apply` writes them. `add` and `cut` run in the event loop. The methods that write run in a
    thread, never during a cut, and leave alone what `add` uses. Each can be repeated after a crash.
    """

    _encode: Callable[[Sequence[Any]], bytes | bytearray]
    # The end of a round does not publish it before this time, by `time.monotonic`.
    publish_after = 0.0

    def __init__(self, context: Context, name: str, place: Target, layout: Layout) -> None:
        self.context = context
        self.name = name  # as the user wrote it
        self.place = place
        self.layout = layout
        self.key = hashlib.sha256(ascii((place.real, layout.table)).encode()).hexdigest()[:24]
        self.added = 0
        self.committed = 0
        self.rejected = 0
        self.pending = b""  # in the journal, and perhaps not yet written
        self._buffer = bytearray()
        self._keys = KeyLog(f"{self._spool}.keys", context.is_new) if layout.missing else None

    def add(self, rows: Sequence[Any]) -> None:
        """Buffer all the rows, or raise a `Failure` and buffer none."""
        data = self._encode(rows)
        context = self.context
        if not self._buffer:
            context.changed[self] = None
        self._buffer += data
        self.added += len(rows)
        context.buffered += len(data)

    def cut(self) -> None:
        self.pending += self._buffer
        self._buffer.clear()
        self.committed = self.added
        if self._keys:
            self._keys.cut()

    def take(self, layout: Layout) -> bool:
        """Accept rows of another layout too, if they can share this output."""
        joined = self.layout.joined(layout)
        self.layout = joined or self.layout
        return joined is not None

    def state(self) -> State:
        """What `restore` needs. It describes the output without its pending bytes."""
        return {"keys": self._keys.state()} if self._keys else {}

    def restore(self, state: State) -> None:
        """Carry on from a checkpoint. Touches nothing."""
        if self._keys:
            self._keys = KeyLog(f"{self._spool}.keys", *state["keys"])

    def inspect(self, predecessor: Output | None) -> None:
        """Begin with what is at the path now, or raise `Unusable`. Touches nothing.

        `predecessor` had this path before a resume and got no rows, so what it made is ignored.
        """

    def verify(self) -> None:
        """Raise `Unusable` if a restored output is not as the run left it. Touches nothing."""
        if self._keys:
            self._keys.verify()

    def add_columns(self) -> None:
        """Before the first row, give a file the optional columns that it lacks."""

    def retract(self) -> None:
        """Remove what this output made without having a row, such as a header."""

    def apply(self) -> Steps:
        """Write the pending bytes."""
        raise NotImplementedError

    def publish(self) -> Steps:
        """Bring the output into its finished form."""
        return ()

    def log_keys(self) -> Steps:
        """Call before `apply`."""
        return [self._keys.append(self._pending_keys())] if self._keys else ()

    def _pending_keys(self) -> bytes:
        """A line for each pending row, in the form that `sweep` needs."""
        raise NotImplementedError

    def begin_round(self) -> None:
        """From now on, a row is missing unless it is written again."""
        assert self._keys
        self._keys.begin_round()
        self.context.changed[self] = None

    def continue_keys(self, predecessors: Iterable[Output]) -> None:
        """Note if it was there before a resume, among these outputs that had no rows yet."""
        for other in predecessors if self._keys else ():
            is_same = (other.name, other.layout.table) == (self.name, self.layout.table)
            if is_same and self._keys and other._keys:
                self._keys.is_whole = other._keys.is_whole

    @property
    def can_sweep(self) -> bool:
        return bool(self._keys and self._keys.is_whole) and not self.place.is_stream

    def sweep(self) -> Steps:
        """Delete or mark the rows that the run or round has not written, as `missing` says."""
        raise NotImplementedError

    @property
    def _spool(self) -> str:
        return os.path.join(self.context.folder, "spool", self.context.token, self.key)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.place.real)


class Formatted(Output):
    """An output whose bytes come from a `Format`."""

    _prefix = ""  # still to be written before the first row: a header, or a missing line break

    def _batch(self) -> bytes:
        """What `apply` appends. It is the same each time, so a half-written batch is recognised."""
        data = self._prefix.encode() + self.pending
        return gzip.compress(data, GZIP_LEVEL, mtime=0) if self.layout.gzip and data else data

    def _use(self, dialect: Dialect | None) -> None:
        self._format = format_for(self.layout, dialect)
        self._encode = self._format.encode

    def state(self) -> State:
        return super().state() | {"dialect": self._format.dialect, "lead": self._prefix}

    def restore(self, state: State) -> None:
        super().restore(state)
        columns, *rest = state["dialect"]
        self._use(Dialect(tuple(columns), *rest))
        self._prefix = state.get("lead", "")


def changed_by_hand(how: str) -> Unusable:
    return Unusable(f"it was {how} after this run began to use it")
