"""What a reader of one format must do. The checker loads this module, so it imports no format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from importlib import import_module
from io import BufferedReader
from typing import Any, NamedTuple

from scraper.formats.layout import FORMATS, format_of
from scraper.formats.reading.conventions import CellContext, Conventions
from scraper.formats.reading.evidence import Evidence, Stage
from scraper.values.columns import column_converter
from scraper.values.conversions import converter, to_json
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.types import FLOAT, INT, STR, Record, Shape

STDIN = "-"
CHUNK_ROWS = 1000
MAX_ROW = 128_000_000  # characters
PDF_PAGE = Record({"page": INT, "text": STR})
# The end of a text such as `1.234`, whose point may be for thousands.
_DOUBTFUL_STRING = re.compile(r'\.\d{3} *"')

READERS = {
    "csv": "delimited:Csv",
    "tsv": "delimited:Tsv",
    "jsonl": "plain:JsonLines",
    "json": "plain:Json",
    "xlsx": "xlsx:Xlsx",
    "parquet": "parquet:Parquet",
    "pdf": "pdf:Pdf",
    "lines": "plain:Lines",
    "text": "plain:WholeText",
}


def format_to_read(path: str) -> str:
    if path in (STDIN, "/dev/stdin"):
        return "jsonl"
    if path.lower().endswith(".zip"):
        raise Failure("io", "name the files in the archive, as in `data.zip/*.csv`")
    if path.lower().removesuffix(".gz").endswith(".pdf"):
        return "pdf"
    format = format_of(os.path.basename(path), [name for name in FORMATS if name in READERS])
    return "lines" if format == "text" else format


def wants_pages(shape: Shape) -> bool:
    """Whether a shape is for the pages of a PDF, and not for the rows of its tables."""
    return isinstance(shape, Record) and shape.fields.keys() <= PDF_PAGE.fields.keys()


def require_plain(shape: Shape, values: list[Any]) -> None:
    """Raise a `Failure` if converting a column at once would differ from doing so row by row."""
    is_in_doubt = shape.holds(INT, FLOAT) and _DOUBTFUL_STRING.search(to_json(values))
    if is_in_doubt or json_parser(shape).loses_digits(values):
        raise Failure("convert", "the values have to be read one by one")


@dataclass(frozen=True)
class Reading:
    """How a spec wants its files read."""

    format: str
    shape: Shape
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    date_order: str | None = None
    zone: tzinfo | None = None
    is_plain: bool = False  # whether only ISO 8601 and plain numbers are taken
    has_header: bool = True

    def reader(self, log: Callable[[str], None], evidence: Evidence | None = None) -> Reader:
        module, name = READERS[self.format].split(":")
        kind: type[Reader] = getattr(import_module(f"{__package__}.{module}"), name)
        return kind(self, log, evidence or Evidence(Stage.SO_FAR))


class Bad(NamedTuple):
    """A row that gave no value. `raw` is JSON, from which `Reader.row` can try again."""

    failure: Failure
    number: int
    raw: Any


class Chunk(NamedTuple):
    """Some rows. A reader given `position` resumes at them, unless it is None."""

    position: Any
    rows: list[Any]
    is_clean: bool = False  # known to hold no `Bad`


class Reader:
    """Reads one file of one format, and converts its rows to a shape."""

    unit = "line"  # what a row's number counts
    is_slow = False  # whether a chunk may take so long that it belongs in a thread

    def __init__(self, reading: Reading, log: Callable[[str], None], evidence: Evidence) -> None:
        self.reading = reading
        self.log = log
        self.convert_all = column_converter(reading.shape, reading.zone, require_plain)
        self._convert = converter(reading.shape, reading.zone)
        self._evidence = evidence

    def cell_context(self, conventions: Conventions) -> CellContext:
        reading = self.reading
        if reading.decimal:
            conventions = conventions._replace(decimal=reading.decimal, is_stated=True)
        return CellContext(
            conventions, self._evidence, reading.date_order, reading.zone, reading.is_plain
        )

    def convert(self, value: Any) -> Any:
        """Unlike `convert_all`, it takes numbers and dates as spreadsheets show them."""
        return self._convert(self._normalize(value), None)

    @cached_property
    def _normalize(self) -> Callable[[Any], Any]:
        from scraper.formats.reading.loose import normalizer

        return normalizer(self.reading.shape, self.cell_context(Conventions()))

    def chunks(self, file: BufferedReader, position: Any) -> Iterator[Chunk]:
        """Raises `Unusable` where the file cannot be read any further."""
        raise NotImplementedError

    def row(self, raw: Any) -> Any:
        """The value of one row, or a `Failure`."""
        raise NotImplementedError

    def rows(self, numbered: Iterable[tuple[int, Any]]) -> list[Any]:
        rows = []
        for number, raw in numbered:
            try:
                rows.append(self.row(raw))
            except Failure as failure:
                rows.append(Bad(failure.with_traceback(None), number, raw))
        return rows
