"""Local copies of the remote files that a run is reading, so that a resume finds the same rows."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from hashlib import file_digest
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

import trio

from scraper.runtime.context import FlowContext, RunContext, Service


class Remote(Protocol):
    """Files that are somewhere else. Both methods raise a `Failure` for what goes wrong there."""

    async def find(self, flow: FlowContext) -> list[str]:
        """The files' names, in order. They are stored and shown, so they hold no secret."""

    async def copy(self, flow: FlowContext, name: str, path: str) -> bool:
        """Save a file at the path, and sync it. False means that it is to be passed over."""


class RemoteFiles(Service):
    """Keeps each copy in the state folder, until a checkpoint has stored that it was read."""

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._folder = run.folder / "remote-files"
        self._digests: dict[str, str] = {}  # of the whole copies, by key
        self._readers: Counter[str] = Counter()
        self._locks: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()
        self._released: set[str] = set()  # since the last checkpoint
        self._unwanted: set[str] = set()  # before it
        self._stored = b"{}"

    @asynccontextmanager
    async def running(self, stored: bytes | None) -> AsyncIterator[None]:
        self._stored = stored or self._stored
        known = json.loads(self._stored)
        for path in self._folder.glob("*"):
            if path.name in known:
                self._digests[path.name] = known[path.name]
            else:
                path.unlink()
        try:
            yield
        finally:
            self._delete(self._unwanted)

    def changes(self) -> bytes | None:
        self._delete(self._unwanted)
        self._unwanted, self._released = self._released, set()
        kept = {key: each for key, each in self._digests.items() if key not in self._unwanted}
        before, self._stored = self._stored, json.dumps(kept).encode()
        return None if self._stored == before else self._stored

    @contextmanager
    def holding(self, key: str) -> Iterator[Path]:
        """The path of a copy, which is not deleted meanwhile."""
        self._readers[key] += 1
        self._released.discard(key)
        self._unwanted.discard(key)
        try:
            yield self._folder / key
        finally:
            self._readers[key] -= 1
            if not self._readers[key]:
                del self._readers[key]
                self._released.add(key)

    async def digest(self, key: str, copy: Callable[[str], Awaitable[bool]]) -> str | None:
        """The digest of a held copy, which is made first if need be. None if none was made."""
        async with self._locks.setdefault(key, trio.Lock()):
            if key not in self._digests:
                self._folder.mkdir(parents=True, exist_ok=True)
                if not await copy(str(path := self._folder / key)):
                    return None
                self._digests[key] = await trio.to_thread.run_sync(_digest_of, path)
            return self._digests[key]

    def _delete(self, keys: set[str]) -> None:
        for key in keys:
            self._digests.pop(key, None)
            with suppress(OSError):
                (self._folder / key).unlink()


def _digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]
