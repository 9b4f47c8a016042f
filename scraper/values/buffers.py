"""Bytes that stay in memory while their account has room, and go to a temporary file otherwise."""

from __future__ import annotations

import os
import weakref
from functools import cached_property
from io import BytesIO
from itertools import count
from pathlib import Path

from scraper.values.failures import StorageError
from scraper.values.memory import Account

_BLOCK = 65_536


class SpillFile:
    """One file for all buffers, in blocks that are used again.

    It has no name, so it is gone when the process ends, even by `kill -9`.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder, self._process = folder, os.getpid()
        self._free: list[int] = []
        self._unused = count(0, _BLOCK)

    @cached_property
    def _descriptor(self) -> int:
        from tempfile import TemporaryFile

        file = TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file.fileno()

    def append(self, blocks: list[int], size: int, data: bytes) -> None:
        """Add to the `size` bytes in the blocks at these offsets, and add more blocks as needed."""
        rest = memoryview(data)
        try:
            while rest:
                if not (filled := size % _BLOCK):
                    blocks.append(self._free.pop() if self._free else next(self._unused))
                written = os.pwrite(self._descriptor, rest[: _BLOCK - filled], blocks[-1] + filled)
                size, rest = size + written, rest[written:]
        except OSError as error:
            cause = f"cannot write what does not fit in memory to {self._folder}"
            raise StorageError(f"{cause}: {error.strerror}") from None

    def read(self, blocks: list[int], size: int) -> bytes:
        whole = BytesIO()
        for offset in blocks:
            whole.write(os.pread(self._descriptor, min(_BLOCK, size - whole.tell()), offset))
        return whole.getvalue()

    def free(self, blocks: list[int]) -> None:
        # A forked process shares the file, and must not write over what its parent still reads.
        if os.getpid() == self._process:
            self._free += blocks


class Buffer:
    """It gives back its memory or its blocks when the last reference to it is gone."""

    __slots__ = ("_account", "_blocks", "_file", "_memory", "_size")

    def __init__(self, account: Account, file: SpillFile, data: bytes = b"") -> None:
        self._account, self._file = account, file
        self._memory: BytesIO | None = BytesIO(data)  # This does not copy the bytes.
        self._blocks: list[int] = []
        self._size = len(data)
        if data:
            self._memory.seek(self._size)
            self._count(self._size)

    def __len__(self) -> int:
        return self._size

    @property
    def is_in_memory(self) -> bool:
        return self._memory is not None

    def write(self, data: bytes) -> int:
        """Raises `StorageError` if the disk is full."""
        if self._memory is None:
            self._file.append(self._blocks, self._size, data)
            self._size += len(data)
        else:
            self._size += self._memory.write(data)
            self._count(len(data))
        return len(data)

    def read(self) -> bytes:
        if self._memory is None:
            return self._file.read(self._blocks, self._size)
        return self._memory.getvalue()

    def _count(self, more: int) -> None:
        self._account.add(more)
        if self._account.excess:
            self._file.append(self._blocks, 0, self.read())
            self._memory = None
            self._account.add(-self._size)

    def __del__(self) -> None:
        if self._memory is None:
            self._file.free(self._blocks)
        else:
            self._account.add(-self._size)
