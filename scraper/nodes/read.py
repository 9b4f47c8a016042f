"""Reading rows from files."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, Any, Literal

from scraper.api import (
    JSON,
    STR,
    BadElement,
    Cursor,
    Expr,
    Failure,
    Flow,
    Form,
    MapOf,
    Record,
    Refused,
    Scope,
    Service,
    Shape,
    Source,
    Stream,
    Template,
    Wait,
    node,
    option,
)
from scraper.formats.layout import FORMATS
from scraper.formats.reading.inputs import Bookmark, Input, covers, matches
from scraper.formats.reading.reader import READERS, STDIN, Bad, Reading, format_to_read
from scraper.lang import syntax
from scraper.nodes.terms import literal_end
from scraper.nodes.waiting import awaited
from scraper.runtime.context import Batch
from scraper.runtime.facts import Destination
from scraper.typing.options import parsed
from scraper.values.types import NEVER, SCALARS, non_null

Format = Annotated[str, Form(" | ".join(READERS), {"enum": list(READERS)}, lambda t, _: t.value)]
Piece = tuple[Bookmark, list[Any] | Bad]

_TABLES = ("csv", "tsv", "xlsx")
_TEXTS = ("lines", "text")
_WITH_TEXT_CELLS = (*_TABLES, "jsonl", "json", *_TEXTS)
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
class Read(Stream):
    """Start a flow for each row of a file, of the files that a glob matches, or of `"-"`, stdin.

    The extension gives the format. A row that does not fit `as` fails alone, with its line.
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

    def source(self, scope: Scope) -> Source:
        path = scope.path(self.read)
        try:
            format = self.format or format_to_read(literal_end(scope, self.read))
        except Failure as failure:
            scope.error("bad-input", failure.message, self.read)
            return Source(NEVER, lambda flow: None, lambda *_: iter(()))
        shape = self._shape(scope, format)
        for name, formats in _FORMATS_WITH.items():
            if getattr(self, name) and format not in formats:
                scope.error("bad-input", f"{format} has no `{name}`", scope.option_span(name))
        if extra := format in FORMATS and FORMATS[format].extra:
            scope.needs(*extra, self.read)
        if path.is_static:
            scope.note(_InputPath(path))
            scope.note(_OverwriteGuard)
        parts = self.read.parts if isinstance(self.read, syntax.Text) else []
        # Data that happens to hold a `*`, or to be `-`, names a file like any other.
        is_pattern = path.is_static or any({*"*?["} & {*p} for p in parts if isinstance(p, str))

        def find(flow: Flow) -> dict[str, Any]:
            name = path(flow.map)
            return {"files": matches(name) if is_pattern else ["./-" if name == STDIN else name]}

        sheet = self.sheet and str(self.sheet)
        reading = Reading(
            format, shape, self.encoding, self.decimal, sheet, self.date_order, scope.zone
        )
        return Source(shape.type, find, partial(_elements, reading, bool(self.collect)))

    def _shape(self, scope: Scope, format: str) -> Shape:
        shape = self.as_
        if shape is None:
            return MapOf(STR) if format in _TABLES else STR if format in _TEXTS else JSON
        wanted = None
        if format in (*_TABLES, "parquet"):
            is_row = isinstance(shape, MapOf) or (isinstance(shape, Record) and shape.fields)
            wanted = None if is_row or shape is JSON else "a record or a map"
        elif format in _TEXTS and non_null(shape.type) not in SCALARS:
            wanted = "a text, number, bool or time"
        if wanted and shape is not NEVER:
            message = f"a row of {format} is {wanted}, not {shape}"
            scope.error("type-mismatch", message, scope.option_span("as"))
        return shape


@dataclass(frozen=True)
class _InputPath:
    path: Expr


class _OverwriteGuard(Service):
    """Refuses a run whose args already show that it would write to a file that it reads."""

    def __init__(self, run: Any) -> None:
        super().__init__(run)
        for read, target in product(run.program.facts(_InputPath), run.program.facts(Destination)):
            with suppress(Failure):
                if target.path.is_static and covers(
                    read.path(run.args), name := target.path(run.args)
                ):
                    problem = f"cannot read {name}: this run writes it too, at {target.span}"
                    raise Refused(f"{read.path.term.span}: {problem}; write to another path")


def _elements(
    reading: Reading, is_collected: bool, flow: Flow, opened: dict[str, Any], cursor: Cursor
) -> Iterator[Any]:
    """The rows of the files in `opened`. A retry's also has one `row`, or a `place` to begin at.

    The cursor's position is a file's index, a bookmark in that file, and the number of elements
    that had been taken when the bookmark was set.
    """
    files = opened["files"]
    first, marked, taken = cursor.position or (0, opened.get("place", ()), 0)
    place = Bookmark(*marked)
    place = place._replace(skip=place.skip + cursor.taken - taken)
    flow.run.state.outputs.keep_off(files[first:])

    def set_position(index: int, place: Bookmark) -> None:
        cursor.position = index, tuple(place), cursor.taken

    for index in range(first, len(files)):
        source, alone = Input(files[index], reading, flow.run.log), {"files": [files[index]]}
        pieces: Iterator[Piece | Wait]
        if "row" in opened:
            pieces = iter([] if place.skip else [(place, source.read_again(opened["row"]))])
        else:
            pieces = _in_thread(source.pieces(place)) if source.may_block else source.pieces(place)
        try:
            for piece in pieces:
                if isinstance(piece, Wait):
                    yield piece
                    continue
                place, rows = piece
                set_position(index, place)
                if not rows:
                    yield Wait(_let_others_run)
                elif isinstance(rows, Bad):
                    row = {"row": source.row_to_keep(rows)}
                    yield BadElement(source.failure_of(rows), alone | row)
                    place = place._replace(skip=place.skip + 1)
                else:
                    yield Batch(rows)
                    place = place._replace(skip=place.skip + len(rows))
        except Failure as failure:
            if is_collected or len(files) == 1:
                raise
            # The cursor will count the bad element, which must not skip a row of the next file.
            set_position(index + 1, Bookmark(skip=-1))
            yield BadElement(failure, alone | {"place": tuple(place)})
        set_position(index + 1, place := Bookmark())


async def _let_others_run() -> None:
    import trio

    await trio.lowlevel.checkpoint()


def _in_thread(pieces: Generator[Piece]) -> Iterator[Piece | Wait]:
    import trio

    advance = partial(trio.to_thread.run_sync, next, pieces, None, abandon_on_cancel=True)
    while piece := (yield from awaited(advance)):
        yield piece
