"""The rows that a journal of format 1 had written behind a lasting mark which it then took back.

A flow will pass such a mark again, and its rows must not be written twice. Format 1 knew them by
their digests. A journal has these only if it was upgraded before that flow got to its rows.
"""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from hashlib import blake2b
from typing import Any

from orjson import OPT_PASSTHROUGH_DATETIME, dumps, loads

from scraper.formats.layout import Layout
from scraper.store.interface import Checkpoint
from scraper.values.clock import now


class Receipts:
    def __init__(self, stored: bytes) -> None:
        data = loads(stored)
        self._taken_back: dict[str, list[tuple[str, dict[str, int]]]] = data["taken_back"]
        self._values: list[str] = data["values"]  # of the marks that have been passed again
        self._rows = Counter[str](data["rows"])
        self._began = now()

    def passed(self, node_id: int, key: str, value: str) -> None:
        passages = self._taken_back.pop(mark := _digest([node_id, key]), [])
        if passages and passages[0][0] == _digest(value):
            self._values.append(value)
            self._rows.update(passages[0][1])
            self._taken_back[mark] = passages[1:]

    def unwritten(self, path: str, layout: Layout, rows: list[Any]) -> list[Any]:
        def unless_of_this_run(time: datetime) -> str | None:
            return None if self._began <= time <= now() else time.isoformat()

        new = []
        for row in rows:
            output = str(path), layout.table, True
            digests = (_digest([each, output, row], unless_of_this_run) for each in self._values)
            if known := next(filter(self._rows.get, digests), None):
                self._rows[known] -= 1
            else:
                new.append(row)
        self._values = self._values if self._rows.total() else []
        return new

    def add_to(self, checkpoint: Checkpoint) -> None:
        data = {"taken_back": self._taken_back, "values": self._values, "rows": +self._rows}
        checkpoint.named["lasting_facts", "receipts"] = dumps(data)


def _digest(data: Any, of_time: Any = None) -> str:
    return blake2b(dumps(data, of_time, OPT_PASSTHROUGH_DATETIME), digest_size=12).hexdigest()
