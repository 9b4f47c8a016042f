"""What can be done with remote files, whatever holds them."""

import errno
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import IO, Protocol

from scraper.remote.address import LIBRARIES, Address
from scraper.values.extras import how_to_install

_MAGIC = {*"*?["}


class Storage(Protocol):
    """A bucket or a server. Each method blocks, and may be called from any thread.

    They raise `OSError`: with EIO if no other path would fare better, and never with a credential.
    """

    def version(self, path: str) -> str | None:
        """A text that changes when the file does, or None if there is no file."""

    def get(self, path: str, file: IO[bytes]) -> None: ...

    def put(self, file: IO[bytes], path: str) -> None:
        """A reader sees the earlier file or the whole new one, even if this fails."""

    def names_in(self, folder: str) -> tuple[list[str], list[str]]:
        """Those of its folders, and those of its files."""


def storage_of(address: Address) -> Storage:
    return _storage(address._replace(path=""))


@cache
def _storage(root: Address) -> Storage:
    library, extra = LIBRARIES[root.scheme]
    if not find_spec(library):
        raise OSError(errno.EIO, how_to_install(extra))
    module, name = ("sftp", "Server") if root.scheme == "sftp" else ("buckets", "Bucket")
    storage: Storage = getattr(import_module(f"scraper.remote.{module}"), name)(root)
    return storage


def save(address: Address, path: str) -> None:
    """Copy a remote file to a local one, and sync that."""
    with open(path, "wb") as file:
        storage_of(address).get(address.path, file)
        file.flush()
        os.fsync(file.fileno())


def matches(pattern: Address) -> list[Address]:
    """The files that a glob matches, in order. As on a disk, it passes over hidden ones."""
    storage = storage_of(pattern)
    if not _MAGIC & {*pattern.path} or storage.version(pattern.path):
        return [pattern]

    def within(folder: str, part: str, *rest: str) -> Iterator[str]:
        if rest and not _MAGIC & {*part}:
            yield from within(f"{folder}{part}/", *rest)
            return
        folders, files = storage.names_in(folder)
        if part == "**":
            yield from within(folder, *(rest or ["*"]))
        for name in folders if rest or part == "**" else files:
            is_hidden = name.startswith((".", "~$")) and name[0] != part[0]
            if is_hidden or not (name == part or fnmatchcase(name, part)):
                continue
            if part == "**":
                yield from within(f"{folder}{name}/", part, *rest)
            else:
                yield from within(f"{folder}{name}/", *rest) if rest else [folder + name]

    return [pattern._replace(path=p) for p in sorted(set(within("", *pattern.path.split("/"))))]
