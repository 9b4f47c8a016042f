"""Letting a command do its work whatever has become of its standard streams."""

from __future__ import annotations

import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def prepare_standard_streams() -> None:
    """Call this before any file is opened."""
    _reserve_closed_descriptors()
    if sys.stdout is None:
        sys.stdout = _lossy(1, "utf-8")
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stderr is sys.__stderr__:
        sys.stderr = _lossy(2, sys.stderr.encoding if sys.stderr else "utf-8")


def _reserve_closed_descriptors() -> None:
    """A file that is opened gets the lowest free number. As number 2, it would get log lines.

    Each is opened the wrong way round, so rows that are sent to it are an error and not lost.
    """
    for descriptor, mode in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_RDONLY)):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, mode), True)


def _lossy(descriptor: int, encoding: str) -> io.TextIOWrapper:
    buffer = io.BufferedWriter(_LossyFile(descriptor, "w", closefd=False))
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True)


class _LossyFile(io.FileIO):
    """Drops what cannot be written: a message is never worth ending a run for."""

    def write(self, data: ReadableBuffer, /) -> int:
        with suppress(OSError):
            return os.write(self.fileno(), data)
        return memoryview(data).nbytes
