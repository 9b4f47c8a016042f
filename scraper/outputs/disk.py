"""Writing, syncing and comparing files, so that their state after a power cut is known."""

import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_CHUNK = 1 << 20
# Each fsync waits for the disk, so beyond this many, syncing the file system is quicker.
_MOST_FSYNCS = 200


class Extent(NamedTuple):
    """The start of a file, known by its length and checksum."""

    length: int = 0
    crc: int = 0

    def plus(self, data: bytes) -> "Extent":
        return Extent(self.length + len(data), zlib.crc32(data, self.crc))


def size(path: str) -> int | None:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return None


def extent(path: str, length: int | None = None) -> Extent:
    """The extent of a file, or of its first `length` bytes. A missing file is an empty one."""
    found = Extent()
    with suppress(FileNotFoundError), open(path, "rb") as file:
        while data := file.read(_CHUNK if length is None else min(_CHUNK, length - found.length)):
            found = found.plus(data)
    return found


def difference(path: str, known: Extent, pending: bytes = b"") -> str | None:
    """What has been done to a file that held `known` and was being given `pending`, if anything."""
    length = size(path)
    if length is None:
        return "removed" if known.length else None
    if length < known.length:
        return "cut short"
    if length > known.length + len(pending) or extent(path, known.length) != known:
        return "edited"
    with open(path, "rb") as file:
        file.seek(known.length)
        tail = file.read()
    # After a power cut, any of the blocks that were not synced may read as zeros.
    if pending.startswith(tail) or all(a in (0, b) for a, b in zip(tail, pending, strict=False)):
        return None
    return "edited"


def write_at(path: str, offset: int, data: bytes) -> None:
    """Put data at an offset, or else cut the file back so that it does not end in half a row."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        os.lseek(descriptor, offset, os.SEEK_SET)
        write_all(descriptor, data)
    except OSError:
        os.ftruncate(descriptor, offset)
        raise
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def make_folder(path: str) -> list[str]:
    """Make a folder and its parents. Returns the folders whose entries changed."""
    if os.path.isdir(path):
        return []
    parent = os.path.dirname(path)
    changed = make_folder(parent)
    os.makedirs(path, exist_ok=True)
    return [*changed, parent]


def sync(paths: Iterable[str]) -> None:
    """Make files, and the entries of folders, durable."""
    distinct = set(paths)
    flush: Callable[[int], None] = os.fsync
    if len(distinct) > _MOST_FSYNCS and sys.platform == "linux":
        distinct = set({os.stat(path).st_dev: path for path in distinct}.values())
        flush = _sync_file_system
    for path in distinct:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush(descriptor)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from None
        finally:
            os.close(descriptor)


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file, so that a crash leaves the old one or the new. `mode` is for a new one."""
    draft = path.with_name(f".{path.name}.new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        file.write(data)
    sync([str(draft)])
    draft.replace(path)
    sync([str(path.parent)])


def _sync_file_system(descriptor: int) -> None:
    import ctypes

    if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
