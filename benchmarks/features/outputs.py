"""What a case wrote, in a form that neither the order of rows nor their spelling changes."""

import csv
import json
import sqlite3
from collections import Counter
from collections.abc import Hashable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
import orjson
import pyarrow.parquet as pq


def rows_in(folder: Path) -> Counter[Hashable]:
    (output,) = (path for path in folder.glob("out.*") if "-" not in path.suffix)
    return Counter(map(_frozen, _rows(output)))


def _rows(path: Path) -> Iterable[Any]:
    match path.suffix:
        case ".csv":
            with path.open(newline="") as file:
                return list(csv.reader(file))
        case ".jsonl":
            return map(orjson.loads, path.read_bytes().splitlines())
        case ".json":
            return json.loads(path.read_bytes())
        case ".xlsx":
            return openpyxl.load_workbook(path).active.values
        case ".parquet":
            return pq.read_table(path).to_pylist()
        case ".db":
            with closing(sqlite3.connect(path)) as database:
                return database.execute("SELECT * FROM out").fetchall()
    return path.read_text().splitlines()


def _frozen(row: Any) -> Hashable:
    if isinstance(row, dict):
        return *row, *(tuple(value) if type(value) is list else value for value in row.values())
    return tuple(row) if isinstance(row, list) else row
