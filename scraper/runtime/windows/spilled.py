"""Keyed state that has been moved out of memory.

Keys are found by Python's `hash`, and then compared, so that they are equal just when they are in
a dict. Hashes differ between processes, but no table outlasts its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeVar

from scraper.runtime.windows.state import NEVER_DUE
from scraper.store.scratch import Scratch, ScratchSpace

# An event of a pair is kept as its record: `(id, [side, time, key, value, is_matched])`.
Event = tuple[int, list[Any]]
SIDE, TIME, KEY, VALUE, IS_MATCHED = range(5)


class Keyed(Protocol):
    """What a state keeps for one key. Ids are above 0, and `due` is the time of its next timer."""

    id: int
    key: Any
    due: int | None

    def to_data(self) -> Any: ...


K = TypeVar("K", bound=Keyed)


class SpilledByKey(Generic[K]):
    """Each is either here or in memory: taking one removes it."""

    def __init__(self, space: ScratchSpace, from_data: Callable[[Any], K]) -> None:
        self.count = 0
        self._space, self._from_data = space, from_data
        self._db = Scratch(
            space,
            "CREATE TABLE keyed (id INTEGER PRIMARY KEY, hash, due, data)",
            "CREATE INDEX by_hash ON keyed (hash)",
            "CREATE INDEX by_due ON keyed (due) WHERE due IS NOT NULL",
        )

    def put(self, spilled: list[K]) -> None:
        encode = self._space.encode
        rows = ((each.id, hash(each.key), each.due, encode(each.to_data())) for each in spilled)
        self._db.many("INSERT INTO keyed VALUES (?, ?, ?, ?)", rows)
        self.count += len(spilled)

    def take(self, key: Any) -> K | None:
        for (data,) in self._db.all("SELECT data FROM keyed WHERE hash = ?", hash(key)):
            if (found := self._from_data(self._space.decode(data))).key == key:
                self._db.all("DELETE FROM keyed WHERE id = ?", found.id)
                self.count -= 1
                return found
        return None

    def take_by_id(self, id: int) -> list[K]:
        return self._take("id = ?", id)

    def take_after(self, id: int) -> list[K]:
        """The next few in the order of their ids."""
        return self._take("id > ?", id)

    def take_due(self, due: int) -> list[K]:
        """The first few of those that are due at this time."""
        return self._take("due = ?", due)

    def _take(self, where: str, value: int) -> list[K]:
        found = self._read(where, value) if self.count else []
        if found:
            self._db.all(f"DELETE FROM keyed WHERE {where} AND id <= ?", value, found[-1].id)
            self.count -= len(found)
        return found

    def _read(self, where: str, value: int) -> list[K]:
        rows = self._db.first(f"SELECT data FROM keyed WHERE {where} ORDER BY id", value)
        return [self._from_data(self._space.decode(data)) for (data,) in rows]

    def copies(self) -> Iterator[K]:
        after = 0
        while found := self._read("id > ?", after):
            after = found[-1].id
            yield from found

    def first_due(self) -> int | None:
        query = "SELECT due FROM keyed WHERE due IS NOT NULL ORDER BY due LIMIT 1"
        return next((due for (due,) in self._db.all(query)), None)


class SpilledLists:
    """A list for each id, which can be added to without being read."""

    def __init__(self, space: ScratchSpace) -> None:
        self._space = space
        self._db = Scratch(
            space, "CREATE TABLE items (id, data)", "CREATE INDEX by_id ON items (id)"
        )

    def append_each(self, items: Iterable[tuple[int, Any]]) -> None:
        rows = ((id, self._space.encode(item)) for id, item in items)
        self._db.many("INSERT INTO items VALUES (?, ?)", rows)

    def read(self, id: int) -> list[Any]:
        query = "SELECT data FROM items WHERE id = ? ORDER BY rowid"
        return [self._space.decode(data) for (data,) in self._db.all(query, id)]

    def remove(self, id: int) -> None:
        self._db.all("DELETE FROM items WHERE id = ?", id)


class SpilledEvents:
    """The events of a pair. They stay on disk until they expire."""

    def __init__(self, space: ScratchSpace) -> None:
        self.first_time = NEVER_DUE
        self._space = space
        self._db = Scratch(
            space,
            "CREATE TABLE events (id INTEGER PRIMARY KEY, side, time, hash, is_matched, data)",
            "CREATE INDEX by_key ON events (hash, side, time)",
            "CREATE INDEX by_time ON events (time)",
        )

    def __bool__(self) -> bool:
        return self.first_time < NEVER_DUE

    def put(self, events: Iterable[tuple[Event, Any]]) -> None:
        """Each comes with its hashable key, and replaces any that has its id."""
        encode = self._space.encode
        rows = (
            (id, data[SIDE], data[TIME], hash(key), data[IS_MATCHED], encode((key, data)))
            for (id, data), key in events
        )
        self._db.many("REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._note_first()

    def matching(self, side: int, key: Any, start: float, end: float) -> list[Event]:
        where = "hash = ? AND side = ? AND time BETWEEN ? AND ? ORDER BY time, id"
        query = f"SELECT id, is_matched, data FROM events INDEXED BY by_key WHERE {where}"
        found = map(self._with_key, self._db.all(query, hash(key), side, start, end))
        return [event for event, its_key in found if its_key == key]

    def note_matched(self, id: int) -> None:
        self._db.all("UPDATE events SET is_matched = 1 WHERE id = ?", id)

    def expire(self, until: float) -> Iterator[tuple[int, bool]]:
        """Remove those up to a time, and give the id of each and whether it was matched."""
        query = "SELECT id, is_matched FROM events WHERE time <= ? LIMIT 1000"
        while rows := self._db.all(query, until):
            self._db.many("DELETE FROM events WHERE id = ?", (row[:1] for row in rows))
            yield from rows
        self._note_first()

    def remove(self, id: int) -> None:
        """It leaves `first_time` as it is, until the next `put`."""
        self._db.all("DELETE FROM events WHERE id = ?", id)

    def remove_matched_and(self, side: int) -> None:
        self._db.all("DELETE FROM events WHERE is_matched OR side = ?", side)
        self._note_first()

    def copies(self) -> Iterator[Event]:
        query = "SELECT id, is_matched, data FROM events WHERE id > ? ORDER BY id"
        after = 0
        while rows := self._db.first(query, after):
            yield from (self._with_key(row)[0] for row in rows)
            after = rows[-1][0]

    def _note_first(self) -> None:
        rows = self._db.all("SELECT time FROM events ORDER BY time LIMIT 1")
        self.first_time = rows[0][0] if rows else NEVER_DUE

    def _with_key(self, row: tuple[int, int, bytes]) -> tuple[Event, Any]:
        key, data = self._space.decode(row[2])
        data[IS_MATCHED] = bool(row[1])
        return (row[0], data), key
