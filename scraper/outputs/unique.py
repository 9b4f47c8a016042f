"""Telling rows apart by their `unique` columns, and keeping the last of each."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from scraper.formats.format import Entry
from scraper.formats.layout import Layout
from scraper.values.conversions import converter
from scraper.values.failures import Failure
from scraper.values.types import BOOL, DURATION, FLOAT, INT, SCALARS, TIME, non_null

MEMORY_BYTES = 64_000_000
_OVERHEAD_BYTES = 140  # of a key and a row in a dict


def key_maker(layout: Layout) -> Callable[[list[Any]], str]:
    """Gives text that is the same for equal keys, however a file spells them: `1` and `1.0`."""
    types = [non_null(layout.fields[name]) for name in layout.unique]
    types = [FLOAT if type_ is DURATION else type_ for type_ in types]
    converters = [(at, converter(t)) for at, t in enumerate(types) if t in (INT, FLOAT, BOOL, TIME)]
    is_flat = all(type_ in SCALARS for type_ in types)
    spell = repr if is_flat else json.JSONEncoder(sort_keys=True, default=str).encode

    def key_of(values: list[Any]) -> str:
        for at, convert in converters:
            try:
                values[at] = convert(values[at], None)
            except Failure:
                continue
        return spell(values)

    return key_of


def latest(entries: Iterator[Entry], layout: Layout) -> Iterable[bytes]:
    """The last row with each key, in the order in which the keys first occur."""
    key_of, rows, room = key_maker(layout), {}, MEMORY_BYTES
    for values, row in entries:
        rows[key := key_of(values)] = row
        if (room := room - len(key) - len(row) - _OVERHEAD_BYTES) < 0:
            rest = ((key_of(values), row) for values, row in entries)
            return _latest_on_disk(chain(rows.items(), rest))
    return rows.values()


def _latest_on_disk(keyed: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    # A nameless database is a temporary file.
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE latest (key TEXT UNIQUE, row BLOB)")
        scratch.executemany(
            "INSERT INTO latest VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET row = excluded.row",
            keyed,
        )
        for (row,) in scratch.execute("SELECT row FROM latest ORDER BY rowid"):
            yield row
