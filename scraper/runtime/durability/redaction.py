"""Keeping a secret out of the journal when a site repeats it, as in a next link.

By then it is ordinary text in a flow, and has to stay whole there for the link to work.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial

from orjson import dumps, loads

from scraper.store.interface import (
    GIVEN_UP,
    Checkpoint,
    FlowCount,
    FlowRow,
    KeyedTable,
    NamedTable,
    Partition,
    Store,
)
from scraper.values.placeholders import JournalCodec, ValueChanged
from scraper.values.secrets import Vault

Swap = Callable[[bytes], bytes]
_SHORT_DIGESTS = "short secrets"


def redacting(store: Store, vault: Vault, logs_in: bool) -> Store:
    marker = store.named("lasting_facts").get("marker")
    if not (vault or logs_in or marker):
        return store
    return RedactingStore(store, vault, marker or os.urandom(12).hex().encode())


class RedactingStore:
    """Wraps a store, which gets placeholders for secrets. Rows and failures arrive here masked.

    Short values are not hidden in the run's own record or in the keys of lasting state, since a
    new run must read those with any `env`. A lasting value that it cannot restore counts as absent.
    """

    def __init__(self, store: Store, vault: Vault, marker: bytes) -> None:
        self._store, self._codec = store, JournalCodec(vault, marker.decode())
        self._marker = marker
        self._hide, self._show = self._codec.hide, self._codec.show
        self._hide_long = partial(self._hide, short_too=False)
        self._stored_queues: dict[str, int] = {}
        # Many flows name one large value, which is enough to try once.
        self._try_showing = lru_cache(maxsize=4096)(lambda name: bool(self.shared_value(name)))

    def stage(self, checkpoint: Checkpoint) -> None:
        in_json = self._codec.hide_in_json
        hidden = Checkpoint(
            carried=self._hidden(checkpoint.carried),
            forget_run=checkpoint.forget_run,
            revive_failures=checkpoint.revive_failures,
            forgotten_rounds=checkpoint.forgotten_rounds,
            forgotten_events=checkpoint.forgotten_events,
            dropped_events=checkpoint.dropped_events,
            node_ids=checkpoint.node_ids,
            ended=checkpoint.ended,
            joined=checkpoint.joined,
            flows=[self._hidden(rows) for rows in checkpoint.flows],
            schemas=checkpoint.schemas,
            shared_values=((name, in_json(data)) for name, data in checkpoint.shared_values),
            cursors=[(in_json(cursor), id) for cursor, id in checkpoint.cursors],
            results=[(id, slot, in_json(data)) for id, slot, data in checkpoint.results],
            keyed=[(at, self._hidden_values(at, values)) for at, values in checkpoint.keyed],
            streamed=[(at, self._hidden_entries(at, each)) for at, each in checkpoint.streamed],
            outputs=checkpoint.outputs,
            named={
                (table, name): in_json(data, table != "lasting_facts" and name != "run")
                for (table, name), data in checkpoint.named.items()
            },
        )
        hidden.named["lasting_facts", "marker"] = self._marker
        hidden.named["facts", _SHORT_DIGESTS] = dumps(self._codec.short_digests)
        self._store.stage(hidden)

    def commit(self) -> None:
        self._store.commit()

    def close(self) -> None:
        self._store.close()

    def named(self, table: NamedTable) -> dict[str, bytes]:
        shown = {n: _unless_changed(self._show, d) for n, d in self._store.named(table).items()}
        return {name: data for name, data in shown.items() if data is not None}

    def schemas(self) -> dict[int, bytes]:
        return self._store.schemas()

    def node_ids(self) -> dict[int, bytes]:
        return self._store.node_ids()

    def outputs(self) -> list[tuple[str, bytes, bytes]]:
        return self._store.outputs()

    def flow_counts(self) -> list[FlowCount]:
        """A resume calls this first, so it is refused here if a hidden short value has changed."""
        digests = loads(self._store.named("facts").get(_SHORT_DIGESTS, b"{}"))
        self._codec.verify(digests)
        self._codec.short_digests |= digests
        return self._store.flow_counts()

    def queues(self) -> dict[str, int]:
        """The names stay redacted, since with another `env` they might not be found again."""
        self._stored_queues = self._store.queues()
        return self._stored_queues

    def waiting(self, queue: str, after: int, limit: int) -> list[FlowRow]:
        return self._shown(self._store.waiting(self._queue(queue), after, limit))

    def under_way(self) -> list[FlowRow]:
        return self._shown(self._store.under_way())

    def children(self, parent: int) -> list[FlowRow]:
        return self._shown(self._store.children(parent))

    def behind_marks(self, round: int | None) -> list[FlowRow]:
        return self._shown(self._store.behind_marks(round))

    def shared_value(self, name: str) -> bytes:
        return self._show(self._store.shared_value(name))

    def lacking_values(self, names: list[str]) -> set[str]:
        return self._store.lacking_values(names)

    def results(self, flow: int) -> list[tuple[int, bytes]]:
        return [(slot, self._show(data)) for slot, data in self._store.results(flow)]

    def failures(self) -> Iterator[bytes]:
        return self._store.failures()

    def value(self, partition: Partition, key: str) -> bytes | None:
        # The key may have been stored before its text was known to be a secret.
        for each in dict.fromkeys((self._hidden_key(partition, key), key)):
            if (value := self._store.value(partition, each)) is not None:
                return _unless_changed(self._show, value)
        return None

    def has_keys(self, partition: Partition) -> bool:
        return self._store.has_keys(partition)

    def keys_by_round(self, table: KeyedTable, node: int) -> dict[int, list[str]]:
        stored = self._store.keys_by_round(table, node)
        return {round: [_text(self._show, key) for key in keys] for round, keys in stored.items()}

    def by_round(self, table: KeyedTable, node: int) -> dict[int, dict[str, bytes]]:
        return {
            round: {_text(self._show, key): self._show(value) for key, value in values.items()}
            for round, values in self._store.by_round(table, node).items()
        }

    def _queue(self, name: str) -> str:
        return name if name in self._stored_queues else _text(self._hide_long, name)

    def _hidden_key(self, partition: Partition, key: str) -> str:
        return _text(self._hide_long if partition.table == "lasting_state" else self._hide, key)

    def _hidden_values(
        self, partition: Partition, values: dict[str, bytes | None]
    ) -> dict[str, bytes | None]:
        return {self._hidden_key(partition, k): v and self._hide(v) for k, v in values.items()}

    def _hidden_entries(
        self, partition: Partition, entries: Iterable[tuple[str, bytes]]
    ) -> Iterator[tuple[str, bytes]]:
        return ((self._hidden_key(partition, key), self._hide(value)) for key, value in entries)

    def _hidden(self, rows: Iterable[FlowRow]) -> list[FlowRow]:
        hide = self._codec.hide_in_json
        return [_swapped(row, hide, row.queue and self._queue(row.queue)) for row in rows]

    def _shown(self, rows: Iterable[FlowRow]) -> list[FlowRow]:
        """A flow that cannot be restored is given up. Only a new run meets one, not a resume."""
        shown = []
        for row in rows:
            try:
                for name in loads(row.shared) if row.shared else ():
                    self._try_showing(name)
                shown.append(_swapped(row, self._show, row.queue))
            except ValueChanged:
                shown.append(row._replace(carried=GIVEN_UP))
        return shown


def _swapped(row: FlowRow, swap: Swap, queue: str | None) -> FlowRow:
    id, schema_id, round, _, parent, data, cursor, carried, failure, shared = row
    cursor = cursor and swap(cursor)
    return FlowRow(
        id, schema_id, round, queue, parent, swap(data), cursor, carried, failure, shared
    )


def _text(swap: Swap, text: str) -> str:
    return swap(text.encode()).decode()


def _unless_changed(swap: Swap, data: bytes) -> bytes | None:
    with suppress(ValueChanged):
        return swap(data)
    return None
