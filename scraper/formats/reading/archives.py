"""The files inside a zip archive."""

import os
import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from scraper.formats.reading.inputs import unreadable
from scraper.values.failures import Failure

MAX_RATIO = 500  # of the unpacked size to the archive's, once that is over `_SMALL`
_SMALL = 100_000_000
_BLOCK = 1 << 20
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
# What macOS and Office leave beside a file, and hidden files, which a glob passes over anywhere.
_LITTER = re.compile(r"(?:^|/)(?:__MACOSX/|\.|~\$)")


class Archive:
    """An open zip file. Nothing is ever written under a name that it gives."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._name = name
        self._size = os.fstat(file.fileno()).st_size
        self._members: dict[str, list[ZipInfo]] = {}
        with _failing(name):
            self._zip = ZipFile(file)
        for info in self._zip.infolist():
            if (member := _name_of(info)) and not member.endswith("/"):
                self._members.setdefault(member, []).append(info)

    def matches(self, pattern: str, is_glob: bool) -> list[str]:
        """The members' names, in order. If one has that very name, the pattern is no glob."""
        pattern = unicodedata.normalize("NFC", pattern)
        visible = sorted(name for name in self._members if not _LITTER.search(name))
        found = [pattern] if pattern in self._members else []
        if is_glob and not found:
            wanted = pattern.lower().split("/")
            found = [name for name in visible if _fits(name.lower().split("/"), wanted)]
        if not found:
            listed = ", ".join(visible[:5]) + ", …" * (len(visible) > 5) or "nothing"
            message = f"no file in {self._name} matches {pattern}; it has {listed[:300]!r}"
            raise Failure("io", message, cause="no file matches")
        size = sum(self._members[name][0].file_size for name in found)
        if size > max(_SMALL, MAX_RATIO * self._size):
            cause = f"it unpacks to over {MAX_RATIO} times its size"
            raise unreadable(self._name, "overrun", cause)
        return found

    def version(self, member: str) -> list[int]:
        info = self._members[member][0]
        return [info.file_size, info.CRC]

    def unpack(self, member: str, into: IO[bytes]) -> Iterator[None]:
        """Copy a member, a block at a time. Its checksum is known to be right only at the end."""
        name, (info, *others) = f"{self._name}/{member}", self._members[member]
        if others:
            raise unreadable(name, "io", "the archive has several files of that name")
        if info.flag_bits & _ENCRYPTED:
            raise unreadable(name, "io", "it has a password")
        # `zipfile` unpacks bzip2 and LZMA with no bound on memory.
        if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise unreadable(name, "io", "it is packed by a method other than Deflate")
        with _failing(name), self._zip.open(info) as packed:
            into.write(start := packed.read(2))
            # Real gzip does not shrink again. One that does would multiply the two ratios.
            if start == b"\x1f\x8b" and info.file_size > 10 * info.compress_size:
                raise unreadable(name, "overrun", "it is gzip that shrinks over tenfold again")
            while block := packed.read(_BLOCK):
                into.write(block)
                yield
            into.flush()


@contextmanager
def _failing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unreadable(name, "io", error.strerror or str(error)) from None
    except (BadZipFile, EOFError, ValueError, NotImplementedError, zlib.error) as error:
        raise unreadable(name, "io", f"it is not a whole zip archive ({error})") from None


def _name_of(info: ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", re.sub(r"^(\.?/)+", "", name.replace("\\", "/")))


def _fits(path: Sequence[str], pattern: Sequence[str]) -> bool:
    reached = {0}  # the numbers of the path's parts that the pattern so far can stand for
    for wanted in pattern:
        if wanted == "**":
            reached = set(range(min(reached, default=len(path) + 1), len(path) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(path) and fnmatchcase(path[at], wanted)}
    return len(path) in reached
