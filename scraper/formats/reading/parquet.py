"""The rows of a Parquet file, a row group at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from scraper.formats.foreign import as_json
from scraper.formats.format import Unusable
from scraper.formats.reading.headers import columns_for, remark_on_nulls
from scraper.formats.reading.reader import CHUNK_ROWS, Chunk, Reader, require_plain
from scraper.values.columns import column_converter, record_maker
from scraper.values.conversions import parse_json
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.types import JSON, STR, MapOf, Record, Shape, non_null

_AS_IN_JSON = (pa.string(), pa.large_string(), pa.int64(), pa.int32(), pa.bool_())


@contextmanager
def parquet_file(file: IO[bytes]) -> Iterator[Any]:
    try:
        # With a buffer, a column of a huge row group is not read whole.
        yield pq.ParquetFile(
            file,
            buffer_size=1 << 16,
            pre_buffer=False,
            arrow_extensions_enabled=True,
            # In nanoseconds, the default, a time after the year 2262 wraps round.
            coerce_int96_timestamp_unit="us",
        )
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise Unusable(f"it is not Parquet that can be read ({error})") from None


class Parquet(Reader):
    unit = "row"
    _aliases: dict[str, str] | None = None

    def chunks(self, file: IO[bytes], position: Any) -> Iterator[Chunk]:
        with parquet_file(file) as source:
            self._find_columns(names := source.schema_arrow.names)
            if not position and (remark := remark_on_nulls(names, self.reading.shape)):
                self.log(remark)
            # Spark and Hive store instants in this type, which cannot say that they are in UTC.
            self._in_utc = {each.path for each in source.schema if each.physical_type == "INT96"}
            first, number = position or (0, 1)
            for group in range(first, source.num_row_groups):
                position = [group, number]
                for batch in source.iter_batches(CHUNK_ROWS, [group], use_threads=False):
                    if rows := self._all_good(batch):
                        yield Chunk(position, rows, is_clean=True)
                    else:
                        yield Chunk(position, self.rows(enumerate(self._records(batch), number)))
                    position, number = None, number + len(batch)

    def _all_good(self, batch: Any) -> list[Any] | None:
        """The fast path, which leaves alone the columns that the shape does not name."""
        shape = self.reading.shape
        with suppress(Failure):
            if not isinstance(shape, Record):
                return self.convert_all(self._records(batch))
            columns = (
                column_converter(shape.fields[name], self.reading.zone, require_plain)(
                    [None] * len(batch) if at is None else self._values(batch, at)
                )
                for name, at in self._columns.items()
            )
            return record_maker(shape.fields)(*columns)
        return None

    def _find_columns(self, names: list[str]) -> None:
        """An alias is a column whose name is only nearly that of its field."""
        shape = self.reading.shape
        found = self._columns = columns_for(names, shape) if isinstance(shape, Record) else {}
        self._aliases = {
            name: names[at] for name, at in found.items() if at is not None and names[at] != name
        }

    def row(self, raw: Any) -> Any:
        if self._aliases is None:
            self._find_columns(list(raw))
        if self._aliases:
            raw = raw | {name: raw[column] for name, column in self._aliases.items()}
        return self.convert(raw)

    def _records(self, batch: Any) -> list[Any]:
        columns = (self._values(batch, at) for at in range(batch.num_columns))
        return record_maker(batch.schema.names)(*columns)

    def _shape_at(self, at: int) -> Shape:
        shape = self.reading.shape
        if isinstance(shape, Record):
            return next((shape.fields[n] for n, each in self._columns.items() if each == at), JSON)
        return shape.item if isinstance(shape, MapOf) else JSON

    def _values(self, batch: Any, at: int) -> Any:
        column, shape = batch.column(at), self._shape_at(at)
        if pa.types.is_timestamp(column.type):
            is_instant = column.type.tz or batch.schema.names[at] in self._in_utc
            column = column.cast(pa.timestamp("us", "UTC" if is_instant else None), safe=False)
        values = column.to_pylist(maps_as_pydicts="strict" if "map<" in str(column.type) else None)
        if isinstance(column.type, pa.JsonType):
            parse = json_parser(shape)
            return [value and parse(value) for value in values]
        if pa.types.is_decimal(column.type) and non_null(shape) is STR:
            return [None if value is None else format(value, "f") for value in values]
        return values if column.type in _AS_IN_JSON else parse_json(as_json(values))
