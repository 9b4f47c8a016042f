"""Reading rows from files."""

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

from scraper.api import (
    JSON,
    STR,
    Duration,
    Failure,
    Form,
    MapOf,
    Record,
    Scope,
    Shape,
    Size,
    Source,
    Stream,
    Template,
    node,
    option,
)
from scraper.formats.layout import FORMATS
from scraper.formats.reading.reader import PDF_PAGE, READERS, Reading, format_to_read
from scraper.nodes.read_locations import Location, location_of
from scraper.nodes.read_walk import FileWalk
from scraper.nodes.requests import RequestOptions
from scraper.nodes.terms import literal_end
from scraper.typing.options import parsed
from scraper.values.types import NEVER, SCALARS, non_null

Format = Annotated[str, Form(" | ".join(READERS), {"enum": list(READERS)}, lambda t, _: t.value)]

_TABLES = ("csv", "tsv", "xlsx")
_TEXTS = ("lines", "text")
_WITH_TEXT_CELLS = (*_TABLES, "pdf", "jsonl", "json", *_TEXTS)
_FORMATS_WITH = {
    "encoding": ("csv", "tsv", "jsonl", "json", *_TEXTS),
    "decimal": _WITH_TEXT_CELLS,
    "sheet": ("xlsx",),
}


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise Failure("convert", f"`{name}` is not an encoding, as `windows-1252` is") from None
    return name


@node(
    effect=True,
    fails={"io", "convert", "overrun"},
    example="""
- try:
    - read: sales/*.csv
      as: {shop: str, amount: float}
      do: [log: "${item.shop} took ${item.amount}"]
  catch: [log: "${error.message}"]""",
)
@dataclass(frozen=True)
class Read(Stream, RequestOptions):
    """Start a flow for each row of a file, a glob, a URL, `data.zip/*.csv`, or `"-"`, stdin.

    The extension gives the format. A row that does not fit `as` fails alone, with its line. The
    options of a request are for a URL, which may also fail with `http` or `network`.
    """

    read: Template
    as_: Shape | None = option(
        None, help="A row's shape. Default: `map[str]` for a table, `str` for text, else `json`."
    )
    format: Format | None = option(None, help="The format, where the extension does not say it.")
    encoding: Annotated[str, parsed("encoding", _encoding, "utf-8")] | None = option(
        None, help="The encoding of a file that has no byte-order mark. Default: UTF-8."
    )
    decimal: Literal[",", "."] | None = option(
        None, help="The decimal mark, where the file's numbers leave that open."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = option(
        None, help="The order of day, month and year, where the file's dates leave that open."
    )
    sheet: str | None = option(
        None, help="The sheet of a workbook. Default: the first that has the columns."
    )
    header: bool = option(True, help="With `false`, the columns are the fields of `as`, in order.")
    _: KW_ONLY
    max_size: Size | None = option(None, help="Of a file at a URL. Default: `4GB`.")
    timeout: Duration | None = option(None, help="How long the transfer may stall. Default: `30s`.")
    render: bool = field(default=False, init=False)
    cache: None = field(default=None, init=False)

    default_policy: ClassVar[dict[str, Any]] = {"max_size": 4_000_000_000}

    def keeps_keys(self, scope: Scope) -> bool:
        return bool(self._location(scope).remote)

    def _location(self, scope: Scope) -> Location:
        return location_of(scope, self.read, self, is_page_wanted=self.format == "text")

    def source(self, scope: Scope) -> Source:
        location = self._location(scope)
        try:
            format = self.format or format_to_read(literal_end(scope, location.named))
        except Failure as failure:
            scope.error("bad-input", failure.message, self.read)
            return Source(NEVER, lambda flow: None, lambda *_: iter(()))
        shape = self._shape(scope, format)
        for name, formats in _FORMATS_WITH.items():
            if getattr(self, name) and format not in formats:
                scope.error("bad-input", f"{format} has no `{name}`", scope.option_span(name))
        if not self.header and (format not in _TABLES or not isinstance(shape, Record)):
            message = "`header: false` is for CSV, TSV and xlsx, with a record in `as`"
            if shape is not NEVER:
                scope.error("bad-input", message, scope.option_span("header"))
        if extra := format in FORMATS and FORMATS[format].extra:
            scope.needs(*extra, self.read)
        elif format == "pdf":
            scope.needs("pdfplumber", "pdf", self.read)
        sheet = self.sheet and str(self.sheet)
        reading = Reading(
            format,
            shape,
            self.encoding,
            self.decimal,
            sheet,
            self.date_order,
            scope.zone,
            has_header=self.header,
        )
        walk = partial(
            FileWalk, reading, bool(self.collect), location.remote, scope.place.is_in_finish
        )
        return Source(shape.type, location.find, lambda *given: iter(walk(*given)))

    def _shape(self, scope: Scope, format: str) -> Shape:
        shape = self.as_
        if shape is None and format == "pdf":
            return PDF_PAGE
        if shape is None:
            return MapOf(STR) if format in _TABLES else STR if format in _TEXTS else JSON
        wanted = None
        if format in (*_TABLES, "parquet", "pdf"):
            is_row = isinstance(shape, MapOf) or (isinstance(shape, Record) and shape.fields)
            wanted = None if is_row or shape is JSON else "a record or a map"
        elif format in _TEXTS and non_null(shape.type) not in SCALARS:
            wanted = "a text, number, bool or time"
        if wanted and shape is not NEVER:
            message = f"a row of {format} is {wanted}, not {shape}"
            scope.error("type-mismatch", message, scope.option_span("as"))
        return shape
