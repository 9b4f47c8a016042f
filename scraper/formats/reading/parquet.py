"""The rows of a Parquet file, a row group at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from scraper.formats.foreign import as_json
from scraper.formats.format import Unfit
from scraper.formats.reading.headers import columns_for
from scraper.formats.reading.reader import CHUNK_ROWS, Chunk, Reader
from scraper.values.conversions import parse_json
from scraper.values.types import Record


@contextmanager
def parquet_file(file: IO[bytes]) -> Iterator[Any]:
    try:
        # With a buffer, a column of a huge row group is not read whole.
        yield pq.ParquetFile(
            file, buffer_size=1 << 16, pre_buffer=False, arrow_extensions_enabled=True
        )
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise Unfit(f"it is not Parquet that can be read ({error})") from None


class Parquet(Reader):
    unit = "row"
    _aliases: dict[str, str] | None = None

    def chunks(self, file: IO[bytes], mark: Any) -> Iterator[Chunk]:
        with parquet_file(file) as source:
            self._find_aliases(source.schema_arrow.names)
            first, number = mark or (0, 1)
            for group in range(first, source.num_row_groups):
                mark = [group, number]
                for batch in source.iter_batches(CHUNK_ROWS, [group], use_threads=False):
                    names, columns = batch.schema.names, map(_values, batch.columns)
                    rows = [
                        dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)
                    ]
                    yield Chunk(mark, self.rows(enumerate(rows, number)))
                    mark, number = None, number + len(rows)

    def _find_aliases(self, names: list[str]) -> None:
        """Find the columns whose names are only nearly those of fields."""
        shape = self.reading.shape
        found = columns_for(names, shape) if isinstance(shape, Record) else {}
        self._aliases = {
            name: names[at] for name, at in found.items() if at is not None and names[at] != name
        }

    def row(self, raw: Any) -> Any:
        if self._aliases is None:
            self._find_aliases(list(raw))
        if self._aliases:
            raw = raw | {name: raw[column] for name, column in self._aliases.items()}
        return self.convert(raw, None)


def _values(column: Any) -> Any:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us", "UTC"), safe=False)
    values = column.to_pylist(maps_as_pydicts="strict" if "map<" in str(column.type) else None)
    if isinstance(column.type, pa.JsonType):
        return [value and parse_json(value) for value in values]
    return parse_json(as_json(values))
