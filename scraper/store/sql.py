"""The journal in SQL tables."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain

from scraper.store import tables
from scraper.store.connection import Connection
from scraper.store.interface import (
    MAIN_ROUND_MASK,
    Checkpoint,
    Damaged,
    FlowCount,
    FlowRow,
    KeyedTable,
    NamedTable,
    Partition,
)
from scraper.values.failures import Refused

_MAIN_ROUND = f"(round & {MAIN_ROUND_MASK})"
# PostgreSQL cannot index a text of more than about 2,700 bytes.
_LONGEST_KEY = 600
_OF_ROUNDS = ("sent_urls", "round_state", "window_state")
_FAILURES_AT_ONCE = 1_000
_NAMES_AT_ONCE = 500
_BYTES_AT_ONCE = 1_000_000
MIN_BYTES_BETWEEN_SWEEPS = 1_000_000
_SWEEP_BYTES_PER_FLOW = 100


def refuse_newer(format: int, where: object) -> None:
    if format > tables.FORMAT:
        raise Refused(
            f"the journal {where} has format {format}, and this release of Scraper reads up to "
            f"format {tables.FORMAT}. Upgrade Scraper, or choose another `--state`"
        )


def _few_at_a_time(values: Iterable[tuple[str, bytes]]) -> Iterator[list[tuple[str, bytes]]]:
    """The values of one checkpoint may be larger than the memory."""
    batch, size = [], 0
    for name, data in values:
        batch.append((name, data))
        if (size := size + len(data)) > _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class SqlStore:
    """The `Store` on either database."""

    def __init__(self, db: Connection, unlock: Callable[[], object] = lambda: None) -> None:
        self._db, self._unlock = db, unlock
        self._bytes_until_sweep = 0

    def stage(self, checkpoint: Checkpoint) -> None:
        db = self._db
        db.begin()
        db.put("flows", checkpoint.carried)
        if checkpoint.forget_run:
            for table in ("facts", "services", "outputs", *_OF_ROUNDS):
                db.all(f"DELETE FROM {table}")
            db.all("DELETE FROM flows WHERE carried IS NULL")
            db.all("DELETE FROM results WHERE flow NOT IN (SELECT id FROM flows)")
            db.all("DELETE FROM schemas WHERE id NOT IN (SELECT schema_id FROM flows)")
        if checkpoint.revive_failures:
            db.all("UPDATE flows SET failure = NULL WHERE failure IS NOT NULL")
        dropped = [(_MAIN_ROUND, round) for round in checkpoint.forgotten_rounds]
        for column, round in dropped + [("round", round) for round in checkpoint.dropped_events]:
            of_round = f"WHERE {column} = ?"
            db.all(f"DELETE FROM results WHERE flow IN (SELECT id FROM flows {of_round})", round)
            for table in ("flows", *_OF_ROUNDS):
                db.all(f"DELETE FROM {table} {of_round}", round)
        db.delete("sent_urls", "round", checkpoint.forgotten_events)
        db.put("node_ids", checkpoint.node_ids)
        db.delete("flows", "id", checkpoint.ended)
        db.delete("results", "flow", checkpoint.joined)
        db.put("flows", chain(*checkpoint.flows))
        db.put("schemas", checkpoint.schemas)
        self._add_shared_values(checkpoint.shared_values)
        db.many("UPDATE flows SET cursor = ? WHERE id = ?", checkpoint.cursors)
        db.put("results", checkpoint.results)
        for (table, round, node), values in checkpoint.keyed:
            db.put(table, ((round, node, _short(k), v) for k, v in values.items() if v is not None))
            gone = ((round, node, _short(k)) for k, v in values.items() if v is None)
            db.many(f"DELETE FROM {table} WHERE round = ? AND node = ? AND key = ?", gone)
        for (table, round, node), entries in checkpoint.streamed:
            for key, value in entries:
                db.put(table, [(round, node, key, value)])
        db.put("outputs", checkpoint.outputs)
        for (table, name), data in checkpoint.named.items():
            db.put(table, [(name, data)])

    def _add_shared_values(self, values: Iterable[tuple[str, bytes]]) -> None:
        """Also delete those that no flow names: at first, and when their bytes have doubled.

        That reads every flow, so it waits for more bytes the more flows there are.
        """
        db = self._db
        for batch in _few_at_a_time(values):
            db.put("shared_values", batch)
            self._bytes_until_sweep -= sum(len(data) for _, data in batch)
        if self._bytes_until_sweep > 0:
            return
        self._bytes_until_sweep = MIN_BYTES_BETWEEN_SWEEPS
        if not db.all("SELECT 1 FROM shared_values LIMIT 1"):
            return
        named = (
            f"SELECT value FROM flows, {db.JSON_ITEMS.format('shared')} WHERE shared IS NOT NULL"
        )
        unnamed = f"SELECT name FROM shared_values EXCEPT {named}"
        db.all(f"DELETE FROM shared_values WHERE name IN ({unnamed})")
        ((kept, flows),) = db.all(
            "SELECT sum(length(data)), (SELECT count(*) FROM flows) FROM shared_values"
        )
        self._bytes_until_sweep += (kept or 0) + flows * _SWEEP_BYTES_PER_FLOW

    def commit(self) -> None:
        self._db.all("COMMIT")

    def close(self) -> None:
        self._db.close()
        self._unlock()

    def named(self, table: NamedTable) -> dict[str, bytes]:
        return dict(self._db.all(f"SELECT * FROM {table}"))

    def schemas(self) -> dict[int, bytes]:
        return dict(self._db.all("SELECT * FROM schemas"))

    def node_ids(self) -> dict[int, bytes]:
        return dict(self._db.all("SELECT * FROM node_ids"))

    def outputs(self) -> list[tuple[str, bytes, bytes]]:
        return self._db.all("SELECT * FROM outputs")

    def flow_counts(self) -> list[FlowCount]:
        query = (
            "SELECT schema_id, round, parent IS NOT NULL, failure IS NOT NULL, count(*) "
            "FROM flows GROUP BY 1, 2, 3, 4"
        )
        return [FlowCount(*row) for row in self._db.all(query)]

    def queues(self) -> dict[str, int]:
        where = "queue IS NOT NULL AND failure IS NULL"
        return dict(self._db.all(f"SELECT queue, count(*) FROM flows WHERE {where} GROUP BY queue"))

    def waiting(self, queue: str, after: int, limit: int) -> list[FlowRow]:
        where = "queue = ? AND failure IS NULL AND id > ? ORDER BY id LIMIT ?"
        return self._flows(where, queue, after, limit)

    def under_way(self) -> list[FlowRow]:
        return self._flows("queue IS NULL AND parent IS NULL ORDER BY id")

    def children(self, parent: int) -> list[FlowRow]:
        return self._flows("queue IS NULL AND parent = ? ORDER BY id", parent)

    def shared_value(self, name: str) -> bytes:
        if not (found := self._db.all("SELECT data FROM shared_values WHERE name = ?", name)):
            raise Damaged("of this run", f"the value {name}, which a flow needs, is gone")
        return bytes(found[0][0])

    def lacking_values(self, names: list[str]) -> set[str]:
        lacking = set(names)
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            query = f"SELECT name FROM shared_values WHERE name IN ({','.join('?' * len(some))})"
            lacking.difference_update(name for (name,) in self._db.all(query, *some))
        return lacking

    def results(self, flow: int) -> list[tuple[int, bytes]]:
        return self._db.all("SELECT slot, data FROM results WHERE flow = ?", flow)

    def failures(self) -> Iterator[bytes]:
        query = "SELECT id, failure FROM flows WHERE failure IS NOT NULL AND id > ? ORDER BY id"
        after = -1
        while rows := self._db.all(f"{query} LIMIT {_FAILURES_AT_ONCE}", after):
            yield from (failure for _, failure in rows)
            after = rows[-1][0]

    def behind_marks(self, round: int | None) -> list[FlowRow]:
        of_round = "" if round is None else f"AND {_MAIN_ROUND} = {round:d}"
        return self._flows(f"carried IS NOT NULL {of_round} ORDER BY id")

    def value(self, partition: Partition, key: str) -> bytes | None:
        table, round, node = partition
        query = f"SELECT value FROM {table} WHERE round = ? AND node = ? AND key = ?"
        return next((value for (value,) in self._db.all(query, round, node, _short(key))), None)

    def has_keys(self, partition: Partition) -> bool:
        table, round, node = partition
        query = f"SELECT 1 FROM {table} WHERE round = ? AND node = ? LIMIT 1"
        return bool(self._db.all(query, round, node))

    def keys_by_round(self, table: KeyedTable, node: int) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for round, key in self._db.all(f"SELECT round, key FROM {table} WHERE node = ?", node):
            found.setdefault(round, []).append(key)
        return found

    def by_round(self, table: KeyedTable, node: int) -> dict[int, dict[str, bytes]]:
        found: dict[int, dict[str, bytes]] = {}
        query = f"SELECT round, key, value FROM {table} WHERE node = ?"
        for round, key, value in self._db.all(query, node):
            found.setdefault(round, {})[key] = value
        return found

    def _flows(self, where: str, *parameters: object) -> list[FlowRow]:
        rows = self._db.all(f"SELECT * FROM flows WHERE {where}", *parameters)
        return [FlowRow(*row) for row in rows]


def _short(key: str) -> str:
    """The key, or its hash if it is too long to index."""
    return key if len(key) <= _LONGEST_KEY else f"#{sha256(key.encode()).hexdigest()}"
