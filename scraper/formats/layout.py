"""How an output holds its rows. The checker loads this module, so it imports no format."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, NamedTuple

from scraper.values import types
from scraper.values.failures import Failure
from scraper.values.stored import type_from_data, type_to_data
from scraper.values.types import NEVER, TIME, Record, Type

STDOUT = "-"
DISCARD = "/dev/null"
OWN_TABLES = "_scraper_"
MISSING_SINCE = "missing_since"
NO_REMOTE_DATABASE = "an SQLite database has to be a local file"
_STREAMS = (STDOUT, DISCARD, "/dev/stdout", "/dev/stderr")
_SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")


class Traits(NamedTuple):
    """What the checker has to know about a format."""

    extensions: tuple[str, ...]
    code: str  # `package.module:Class`, imported when a run first needs it
    records: bool = False  # whether a row must be a record
    scalars: bool = False  # whether a row must be a scalar
    grows: bool = False  # whether rows can be added to the end of a finished file
    tables: bool = False  # whether it is a database
    extra: tuple[str, str] | None = None  # modules that it needs, and the extra that has them


FORMATS = {
    "csv": Traits((".csv",), "formats.delimited:Csv", records=True, grows=True),
    "tsv": Traits((".tsv",), "formats.delimited:Tsv", records=True, grows=True),
    "jsonl": Traits((".jsonl", ".ndjson"), "formats.jsons:JsonLines", grows=True),
    "json": Traits((".json",), "formats.jsons:JsonArray"),
    "text": Traits((".txt",), "formats.text:Text", scalars=True, grows=True),
    "lines": Traits((), "formats.text:Lines", scalars=True, grows=True),
    "xlsx": Traits(
        (".xlsx",), "formats.xlsx:Xlsx", records=True, extra=("openpyxl xlsxwriter", "xlsx")
    ),
    "parquet": Traits(
        (".parquet",), "formats.parquet:Parquet", records=True, extra=("pyarrow", "parquet")
    ),
    "sqlite": Traits(
        (".db", ".sqlite", ".sqlite3"), "outputs.sqlite:Table", records=True, tables=True
    ),
    "postgres": Traits(
        (), "outputs.postgres:Table", records=True, tables=True, extra=("psycopg", "postgres")
    ),
}


@dataclass(frozen=True)
class Layout:
    """An output's format, its type of row, and the options of its `write`."""

    format: str
    gzip: bool
    row: Type
    append: bool
    table: str | None
    unique: tuple[str, ...]
    zone: str | None = None  # in which a workbook's cells, which have no offset, show times
    missing: str | None = None  # `delete` or `mark`, for the rows that an ok run has not written

    @property
    def traits(self) -> Traits:
        return FORMATS[self.format]

    @property
    def fields(self) -> dict[str, Type]:
        return dict(self.row.fields) if isinstance(self.row, Record) else {}

    @property
    def is_remote(self) -> bool:
        return self.format == "postgres"

    @property
    def extends(self) -> bool:
        """Whether the rows that a file held before the run stay in it."""
        return self.append or bool(self.unique)

    @property
    def grows(self) -> bool:
        """Whether a row, once written, is final and can be followed by another."""
        return self.traits.grows and not self.unique

    def may_add(self, name: str) -> bool:
        """Whether a column can be added for a field, to be null in the rows that are there."""
        type_ = self.fields[name]
        return types.nullable(type_) == type_ and name not in self.unique

    def joined(self, other: Layout) -> Layout | None:
        """The layout of one output that takes the rows of both, or None if there is none."""
        row = types.join(self.row, other.row)
        if row is None or self._options() != other._options():
            return None
        return replace(self, row=row)

    def _options(self) -> object:
        keeps_rows = self.extends or self.traits.tables
        return self.format, self.gzip, keeps_rows, set(self.unique), self.missing

    def __str__(self) -> str:
        text = f"{'gzipped ' * self.gzip}{self.format} rows of {self.row}"
        if self.unique:
            missing = f", with `missing: {self.missing}`" if self.missing else ""
            return f"{text}, unique by {', '.join(self.unique)}{missing}"
        return f"{text}, appended" if self.append else text

    def to_data(self) -> dict[str, Any]:
        return {**vars(self), "row": type_to_data(self.row.type)}

    @staticmethod
    def from_data(data: dict[str, Any]) -> Layout:
        row, unique = type_from_data(data["row"]), tuple(data["unique"])
        return Layout(**{**data, "row": row, "unique": unique})


def layout_for(
    suffix_or_path: str,
    row: Type,
    *,
    format: str | None = None,
    append: bool = False,
    table: str | None = None,
    unique: Sequence[str] = (),
    zone: tzinfo | None = None,
    missing: str | None = None,
) -> Layout:
    """The layout that a `write` asks for, or a `Failure` that says why it cannot have it."""
    name = os.path.basename(suffix_or_path).lower()
    if format is None:
        format = "jsonl" if suffix_or_path in _STREAMS else format_of(name, FORMATS)
    elif format not in FORMATS:
        raise Failure("io", f"`{format}` is not a format; use one of {', '.join(FORMATS)}")
    layout = Layout(format, name.endswith(".gz"), row, append, table, tuple(dict.fromkeys(unique)))
    if zone and format == "xlsx":
        layout = replace(layout, zone=str(zone))
    if missing:
        layout = _with_missing(layout, missing)
    problem = _option_problem(layout) or _row_problem(layout)
    if not problem and suffix_or_path in _STREAMS and suffix_or_path != DISCARD:
        problem = stream_problem(layout)
    if problem:
        raise Failure("io", problem)
    return layout


def _with_missing(layout: Layout, missing: str) -> Layout:
    if not layout.unique:
        raise Failure("io", "`missing` needs `unique`, to tell which rows were not written")
    if missing == "mark" and MISSING_SINCE in layout.fields:
        raise Failure("io", f"`missing: mark` adds the column `{MISSING_SINCE}`; rename that field")
    if missing == "mark" and layout.fields:
        layout = replace(layout, row=Record(layout.fields | {MISSING_SINCE: types.nullable(TIME)}))
    return replace(layout, missing=missing)


def stream_problem(layout: Layout) -> str | None:
    if layout.grows:
        return None
    if not layout.traits.grows:
        return f"a stream takes rows one by one, which {layout.format} cannot do; use jsonl"
    return "a stream cannot take back a row, so `unique` needs a file; `once` drops repeats"


def table_problem(table: str) -> str | None:
    if not table or "\0" in table or table.lower().startswith(("sqlite_", OWN_TABLES)):
        return f"{table!r} cannot be the name of a table; choose another with `table`"
    return None


def format_of(name: str, among: Collection[str]) -> str:
    name = name.lower().removesuffix(".gz")
    for format in among:
        if name.endswith(FORMATS[format].extensions):
            return format
    known = ", ".join(extension for format in among for extension in FORMATS[format].extensions)
    _, dot, extension = name.rpartition(".")
    found = f"`.{extension}` names no format" if dot else "the path has no extension"
    raise Failure("io", f"{found}; end the path with one of {known}, or set `format`")


def _option_problem(layout: Layout) -> str | None:
    if layout.gzip and layout.format in ("xlsx", "parquet"):
        return f"{layout.format} is compressed already, so it cannot be gzipped"
    if layout.is_remote:
        if layout.table is None:
            return "a PostgreSQL output needs a `table`"
        for name in (*layout.table.split("."), *layout.fields):
            if not 0 < len(name.encode()) < 64 or "\0" in name:
                return f"a name in PostgreSQL has 1 to 63 bytes, unlike {name!r}"
        for name in layout.fields:
            if name in _SYSTEM_COLUMNS:
                return f"PostgreSQL keeps the name `{name}` for a system column; rename the field"
    if not layout.traits.tables:
        return None if layout.table is None else f"`table` is for databases, not {layout.format}"
    if layout.gzip:
        return "a database cannot be gzipped"
    return None if layout.table is None else table_problem(layout.table)


def _row_problem(layout: Layout) -> str | None:
    row, fields, traits = layout.row, layout.fields, layout.traits
    if row is NEVER:
        return None
    if not types.is_data(row):
        return f"a page or a secret cannot be written, and a row here is {row}"
    if traits.records and not fields:
        return f"{layout.format} needs a record with a field for each column, but a row is {row}"
    if traits.scalars and types.non_null(row) not in types.SCALARS:
        return f"{layout.format} holds one text, number, bool or time a line, but a row is {row}"
    if traits.tables and len({name.encode().lower() for name in fields}) < len(fields):
        return f"the columns of a table must differ in more than letter case, but a row is {row}"
    for name in layout.unique:
        if name not in fields:
            return f"`unique` names `{name}`, which is not a column: a row is {row}"
    return None
