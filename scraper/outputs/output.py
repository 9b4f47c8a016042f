"""What every output does: rows wait in memory, then in the journal, and only then are written."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scraper.formats.format import Dialect, Unfit, format_for
from scraper.formats.layout import Layout
from scraper.outputs.paths import Target
from scraper.outputs.replaced import Replaced
from scraper.values.secrets import Vault

State = dict[str, Any]
# Work that pauses wherever some paths must be synced, so that many outputs can share each wait.
Steps = Iterable[Iterable[str]]


@dataclass
class Context:
    """What the outputs of a run share."""

    folder: Path
    token: str
    replaced: Replaced
    vault: Vault
    # Whether the rows for a path wait beside the file of an earlier run, or replace it at once.
    collects_beside: Callable[[str], bool]
    buffered: int = 0
    changed: dict[Output, None] = field(default_factory=dict)  # since the last cut


class Output:
    """A file, a table or a stream.

    `add` and `cut` run in the event loop. The steps that write run in a thread, never during a
    cut, and leave alone what `add` uses. Each can be repeated after a crash.
    """

    _encode: Callable[[Sequence[Any]], bytes | bytearray]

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

    def take(self, layout: Layout) -> bool:
        """Accept rows of another layout too, if they can share this output."""
        joined = self.layout.joined(layout)
        self.layout = joined or self.layout
        return joined is not None

    def state(self) -> State:
        """What `restore` needs. It describes the output without its pending bytes."""
        return {}

    def restore(self, state: State) -> None:
        """Carry on from a checkpoint. Touches nothing."""

    def inspect(self, forerunner: Output | None) -> None:
        """Begin with what is at the path now, or raise `Unfit`. Touches nothing.

        `forerunner` stood here earlier in the run and got no rows; what it made does not count.
        """

    def verify(self) -> None:
        """Raise `Unfit` if a restored output is not as the run left it. Touches nothing."""

    def retract(self) -> None:
        """Remove what this output made without having a row, such as a header."""

    def apply(self) -> Steps:
        """Write the pending bytes."""
        raise NotImplementedError

    def publish(self) -> Steps:
        """Bring the output into its finished form."""
        return ()

    @property
    def folder(self) -> str:
        return os.path.dirname(self.place.real)


class Formatted(Output):
    """An output whose bytes come from a `Format`."""

    def _use(self, dialect: Dialect | None) -> None:
        self._format = format_for(self.layout, dialect)
        self._encode = self._format.encode

    def state(self) -> State:
        return {"dialect": self._format.dialect}

    def restore(self, state: State) -> None:
        columns, *habits = state["dialect"]
        self._use(Dialect(tuple(columns), *habits))


def changed_by_hand(how: str) -> Unfit:
    return Unfit(f"it was {how} after this run began to use it")
