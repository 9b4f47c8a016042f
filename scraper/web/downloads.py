"""Writing a response's body to a file, which is replaced only when the body is whole and synced."""

import errno
import fcntl
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from hashlib import file_digest
from io import BufferedRandom, BytesIO
from typing import IO, Self
from zlib import crc32

import trio

from scraper.values.urls import URL_START
from scraper.web.encodings import layers_of, pieces
from scraper.web.headers import Headers

_PREVIEW_BYTES = 256 * 1024
_LONGEST_ERROR_PAGE = 1024 * 1024


class Download:
    """A sink for one request. Raises OSError.

    The body goes to a hidden part file beside the target. Its name is derived from the target's, so
    the next attempt reuses the file that a killed process has left behind. With `send`, the whole
    body is given to that function, and no file is kept.
    """

    def __init__(self, path: str, send: Callable[[IO[bytes]], None] | None = None) -> None:
        if "\0" in path:
            raise OSError(errno.EINVAL, "its name holds a NUL")
        if URL_START.match(path):
            raise OSError(errno.EINVAL, "that is a URL, not the path of a local file")
        if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise OSError(errno.EISDIR, "the path is of a folder or a device")
        self.size = 0
        self._send = send
        self._error: OSError | None = None
        self._path = os.path.realpath(path)
        self._folder = os.path.dirname(self._path)
        self._part: BufferedRandom | BytesIO = BytesIO()
        self._permits: trio.Semaphore | None = None

    async def open(self, permits: trio.Semaphore) -> None:
        """Call this before each exchange, in its turn, so that a queued request holds no file.

        Files may arrive faster than they are synced, so each that is open takes a permit.
        """
        if not self._permits:
            await permits.acquire()
            self._permits = permits
            self._part = self._locked_part()
        self._restart()

    async def fill(self, content: bytes) -> None:
        """Takes a body that is already at hand, in place of an exchange."""
        await self.open(trio.Semaphore(1))
        self.write(content)
        self.end_exchange(is_file=True)

    def end_exchange(self, is_file: bool) -> None:
        """Any other answer is moved to memory, since the next exchange may be a long way off."""
        if self._error:
            raise self._error
        if not is_file:
            self._part.seek(0)
            answer = self._part.read(_LONGEST_ERROR_PAGE)
            self.discard()
            self._part = BytesIO(answer)

    def _restart(self) -> None:
        self._part.seek(0)
        self._part.truncate()
        self.size = 0

    def write(self, chunk: bytes) -> int:
        try:
            self.size += self._part.write(chunk)
        except OSError as error:
            self._error = error
            return 0
        return len(chunk)

    def received(self) -> bytes:
        self._part.seek(0)
        return self._part.read()

    async def decode(self, headers: Headers, max_size: int) -> bytes:
        """Undoes the Content-Encoding in the file, and returns the start of the body."""
        for layer in layers_of(headers) if self.size else ():
            await trio.to_thread.run_sync(self._decode_layer, layer, max_size)
        self._part.seek(0)
        return self._part.read(_PREVIEW_BYTES)

    async def digest(self) -> str:
        self._part.seek(0)
        return (await trio.to_thread.run_sync(file_digest, self._part, "sha256")).hexdigest()

    async def keep(self) -> None:
        if self._send:
            self._part.seek(0)
            await trio.to_thread.run_sync(self._send, self._part)
        else:
            await trio.to_thread.run_sync(self._rename)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def discard(self) -> None:
        """Call this before waiting to ask again, or the downloads that need its permit would hang.

        They hold their slots meanwhile, which a probe, a login or the retry itself may need.
        """
        part, self._part = self._part, BytesIO()
        if isinstance(part, BufferedRandom) and not part.closed:
            with suppress(OSError):
                os.unlink(part.name)
            with suppress(OSError):
                part.close()
        if self._permits:
            self._permits.release()
            self._permits = None

    def _locked_part(self) -> BufferedRandom:
        os.makedirs(self._folder, exist_ok=True)
        stem = os.path.join(self._folder, f".{crc32(os.fsencode(self._path)):08x}")
        numbers = itertools.count()
        while True:
            part = open(f"{stem}-{next(numbers)}.part", "a+b", opener=_open_no_symlink)  # noqa: SIM115
            with suppress(BlockingIOError, FileNotFoundError):
                fcntl.flock(part, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # Its last owner may have renamed it into place since we opened it.
                if os.path.samestat(os.fstat(part.fileno()), os.stat(part.name)):
                    return part
            part.close()

    def _decode_layer(self, layer: bytes, max_size: int) -> None:
        with tempfile.TemporaryFile(dir=self._folder) as encoded:
            self._part.seek(0)
            shutil.copyfileobj(self._part, encoded)
            encoded.seek(0)
            self._restart()
            for piece in pieces(encoded, layer, max_size):
                trio.from_thread.check_cancelled()
                self.size += self._part.write(piece)

    def _rename(self) -> None:
        self._part.flush()
        os.fsync(self._part.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(self._path, self._part.name)
        os.replace(self._part.name, self._path)
        self._part.close()
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _open_no_symlink(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)
