"""Temporary tables, for state that does not fit in memory.

They are never needed after a crash: the journal has the same state. Their files are unlinked as
soon as they are open, so nothing is left behind, not even by a kill.
"""

from __future__ import annotations

import os
import pickle
import sqlite3
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scraper.store.connection import Row
from scraper.values.failures import StorageError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

BYTES_AT_ONCE = 200_000
_SETTINGS = "PRAGMA journal_mode = OFF", "PRAGMA cache_size = -8000"
_NONCE_BYTES = 12


class ScratchSpace:
    """The folder for temporary tables, and the form that values have in them.

    A value may hold a secret that a site has repeated, so all are encrypted, with a key that ends
    with the process. That makes pickle safe too: nothing is read that this process did not write.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._error: StorageError | None = None
        self._nonces = count()

    @cached_property
    def _cipher(self) -> AESGCM:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        return AESGCM(AESGCM.generate_key(128))

    def encode(self, value: Any) -> bytes:
        nonce = next(self._nonces).to_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, pickle.dumps(value), None)

    def decode(self, data: bytes) -> Any:
        return pickle.loads(self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None))

    def note_error(self, cause: Exception) -> StorageError:
        self._error = self._error or StorageError(
            f"cannot write what does not fit in memory to {self.folder}: {cause}"
        )
        return self._error

    def check(self) -> None:
        """Raise if a table has ever failed: what was on its way there is lost from memory."""
        if self._error:
            raise self._error


class Scratch:
    """A database that is made when it is first written to.

    A forked copy of the process shares the file, so there it seems empty and ignores writes.
    """

    def __init__(self, space: ScratchSpace, *definitions: str) -> None:
        self._space, self._definitions = space, definitions
        self._db: sqlite3.Connection | None = None
        self._owner = os.getpid()

    def all(self, query: str, *parameters: object) -> list[Any]:
        return list(self._rows(query, parameters))

    def first(self, query: str, *parameters: object) -> list[Any]:
        """The first rows, until their last columns add up to `BYTES_AT_ONCE`."""
        rows, size = [], 0
        with closing(self._rows(query, parameters)) as found:
            for row in found:
                rows.append(row)
                if (size := size + len(row[-1])) >= BYTES_AT_ONCE:
                    break
        return rows

    def _rows(self, query: str, parameters: Row) -> Generator[Any]:
        if self._db and os.getpid() == self._owner:
            try:
                yield from self._db.execute(query, parameters)
            except sqlite3.Error as error:
                raise self._space.note_error(error) from error

    def many(self, query: str, rows: Iterable[Row]) -> None:
        if os.getpid() == self._owner:
            try:
                (self._db or self._open()).executemany(query, rows)
            except (OSError, sqlite3.Error) as error:
                raise self._space.note_error(error) from error

    def _open(self) -> sqlite3.Connection:
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile(dir=self._space.folder) as file:
            self._db = sqlite3.connect(file.name, isolation_level=None, check_same_thread=False)
            # Nothing is ever committed, so pages are written only when the cache is full.
            for statement in (*_SETTINGS, "BEGIN", *self._definitions):
                self._db.execute(statement)
        return self._db

    def clear(self) -> None:
        if self._db and os.getpid() == self._owner:
            self._db.close()
            self._db = None

    __del__ = clear


class DiskQueue:
    """Byte strings, first in, first out. They are numbered as they come."""

    def __init__(self, space: ScratchSpace) -> None:
        self.numbers = range(0)  # of those that are in the queue
        self._space = space
        self._scratch = Scratch(space, "CREATE TABLE queue (number INTEGER PRIMARY KEY, data)")

    def __bool__(self) -> bool:
        return bool(self.numbers)

    def __getitem__(self, number: int) -> bytes:
        ((encoded,),) = self._scratch.all("SELECT data FROM queue WHERE number = ?", number)
        data: bytes = self._space.decode(encoded)
        return data

    def append(self, data: bytes) -> None:
        row = self.numbers.stop, self._space.encode(data)
        self._scratch.many("INSERT INTO queue VALUES (?, ?)", [row])
        self.numbers = range(self.numbers.start, self.numbers.stop + 1)

    def pop(self) -> bytes:
        first, self.numbers = self.numbers[0], self.numbers[1:]
        data = self[first]
        self._scratch.all("DELETE FROM queue WHERE number = ?", first)
        if not self.numbers:
            self._scratch.clear()
        return data

    def drain(self) -> Iterator[bytes]:
        while self:
            yield self.pop()

    def clear(self, next_number: int = 0) -> None:
        self.numbers = range(next_number, next_number)
        self._scratch.clear()
