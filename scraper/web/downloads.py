"""A body on its way to a file, which it replaces only when it is whole and durable."""

import errno
import fcntl
import itertools
import os
import shutil
import tempfile
from contextlib import suppress
from hashlib import file_digest
from typing import Any, BinaryIO, Self
from zlib import crc32

import trio

from scraper.values.urls import URL_START
from scraper.web.encodings import layers_of, pieces
from scraper.web.headers import Headers

_PREVIEW_BYTES = 256 * 1024


class Download:
    """A sink for one request. Raises OSError.

    The bytes gather in a hidden file beside the target. Its name follows from the target's, so the
    next attempt takes over what a killed process has left.
    """

    def __init__(self, path: str) -> None:
        if "\0" in path:
            raise OSError(errno.EINVAL, "its name holds a NUL")
        if URL_START.match(path):
            raise OSError(errno.EINVAL, "that is a URL, not the path of a local file")
        if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise OSError(errno.EISDIR, "the path is of a folder or a device")
        self.size = 0
        self.error: OSError | None = None
        self._path = os.path.realpath(path)
        self._folder = os.path.dirname(self._path)
        self._part: BinaryIO | None = None

    def restart(self) -> None:
        # Opened this late so that a request in a queue holds no descriptor.
        self._part = self._part or self._claim_part()
        self._part.seek(0)
        self._part.truncate()
        self.size = 0

    def write(self, chunk: bytes) -> int:
        assert self._part
        try:
            self.size += self._part.write(chunk)
        except OSError as error:
            self.error = error
            return 0
        return len(chunk)

    def received(self) -> bytes:
        assert self._part
        self._part.seek(0)
        return self._part.read()

    async def settle(self, headers: Headers, max_size: int) -> bytes:
        assert self._part
        for layer in layers_of(headers) if self.size else ():
            await trio.to_thread.run_sync(self._decode, self._part, layer, max_size)
        self._part.seek(0)
        return self._part.read(_PREVIEW_BYTES)

    async def digest(self) -> str:
        assert self._part
        self._part.seek(0)
        part: Any = self._part  # `BinaryIO` does not declare `readinto`.
        return await trio.to_thread.run_sync(lambda: file_digest(part, "sha256").hexdigest())

    async def keep(self) -> None:
        await trio.to_thread.run_sync(self._rename)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if part := self._part:
            with suppress(OSError):
                os.unlink(part.name)
            with suppress(OSError):
                part.close()

    def _claim_part(self) -> BinaryIO:
        os.makedirs(self._folder, exist_ok=True)
        stem = os.path.join(self._folder, f".{crc32(os.fsencode(self._path)):08x}")
        numbers = itertools.count()
        while True:
            part = open(f"{stem}-{next(numbers)}.part", "a+b", opener=_never_a_link)  # noqa: SIM115
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(part, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Its last owner may have renamed it into place since we opened it.
                if os.path.samestat(os.fstat(part.fileno()), os.stat(part.name)):
                    return part
            part.close()

    def _decode(self, part: BinaryIO, layer: bytes, max_size: int) -> None:
        with tempfile.TemporaryFile(dir=self._folder) as encoded:
            part.seek(0)
            shutil.copyfileobj(part, encoded)
            encoded.seek(0)
            self.restart()
            for piece in pieces(encoded, layer, max_size):
                trio.from_thread.check_cancelled()
                self.size += part.write(piece)

    def _rename(self) -> None:
        assert self._part
        self._part.flush()
        os.fsync(self._part.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(self._path, self._part.name)
        os.replace(self._part.name, self._path)
        self._part.close()
        self._part = None
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _never_a_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)
