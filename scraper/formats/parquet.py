"""Parquet, with a typed column for each field."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from scraper.formats.format import Dialect, Unusable
from scraper.formats.jsons import as_array
from scraper.formats.packed import Packed
from scraper.formats.reading.parquet import parquet_file
from scraper.formats.scalars import scalar_mapper
from scraper.values import types
from scraper.values.conversions import to_json
from scraper.values.stored import decoder
from scraper.values.types import DURATION, FLOAT, JSON, ListOf, MapOf, Record, Type, non_null

_GROUP_BYTES = 4_000_000
_SCALARS: dict[Type, Any] = {
    types.STR: pa.string(),
    types.INT: pa.int64(),
    types.FLOAT: pa.float64(),
    types.BOOL: pa.bool_(),
    types.TIME: pa.timestamp("us", "UTC"),
    types.DURATION: pa.float64(),
    types.NEVER: pa.null(),
}


class Parquet(Packed):
    def _schema(self) -> Any:
        fields = self.layout.fields
        return pa.schema({name: _column_type(fields[name]) for name in self.dialect.columns})

    def sniff(self, file: IO[bytes]) -> Dialect:
        with parquet_file(file) as source:
            found = source.schema_arrow
        for field in self._schema():
            if field.name in found.names and (theirs := found.field(field.name).type) != field.type:
                raise Unusable(
                    f"its column `{field.name}` is {theirs}, but the rows give {field.type}"
                )
        return self._dialect_with(found.names)

    def build(self, rows: Iterable[bytes], file: IO[bytes]) -> None:
        schema, fields = self._schema(), self.layout.fields
        with pq.ParquetWriter(file, schema) as writer:
            for lines in _groups(rows):
                records = decoder(ListOf(self.layout.row))(orjson.loads(as_array(lines)))
                columns = [
                    _column([record[name] for record in records], fields[name])
                    for name in schema.names
                ]
                writer.write_table(pa.table(columns, schema=schema))


def _groups(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    group, size = [], 0
    for line in lines:
        group.append(line)
        if (size := size + len(line)) > _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _column(values: list[Any], type_: Type) -> Any:
    arrow_type = _column_type(type_)
    if isinstance(arrow_type, pa.JsonType):
        values = [None if value is None else to_json(value) for value in values]
    elif type_.holds(FLOAT, DURATION) and set(map(type, values)) != {float}:
        # An int may stand for a float, and Arrow refuses one that it would have to round.
        values = list(
            map(scalar_mapper(type_, (FLOAT, DURATION), lambda *_: _float_or_null), values)
        )
    return pa.array(values, arrow_type)


def _float_or_null(value: float | None) -> float | None:
    return None if value is None else float(value)


def _column_type(type_: Type) -> Any:
    # Parquet has no type for a value of unknown shape, nor for a record without fields.
    return pa.json_() if type_.holds(JSON, Record({})) else _arrow_type(type_)


def _arrow_type(type_: Type) -> Any:
    if isinstance(type_ := non_null(type_), Record):
        return pa.struct({name: _arrow_type(field) for name, field in type_.fields.items()})
    if isinstance(type_, ListOf):
        return pa.list_(_arrow_type(type_.item))
    if isinstance(type_, MapOf):
        return pa.map_(pa.string(), _arrow_type(type_.item))
    return _SCALARS[type_]
