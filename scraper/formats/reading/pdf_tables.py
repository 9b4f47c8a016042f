"""Finding a shape's table on the pages of a PDF, by its ruled cells or by its aligned words."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pdfplumber.page import Page
from pdfplumber.table import Table
from pdfplumber.utils.clustering import cluster_objects

from scraper.formats.format import Unusable
from scraper.formats.reading.headers import best_match, candidates, is_optional, width
from scraper.values.types import Record, Shape

Box = dict[str, Any]  # some text, with its `x0`, `x1`, `top` and `bottom`

_TOLERANCE = 3  # points
_NEXT_LINE = 1.2  # the most space between a row and a line that belongs to it, in heights of text
_MARGIN = 0.08  # of a page's height, where running heads and page numbers are
# The library's own fixed gap joins the words of tightly set text.
SPACING: dict[str, Any] = {"x_tolerance_ratio": 0.15}
_COLUMN_GAP = 0.6  # the least space between two columns, likewise


class Row(NamedTuple):
    header: list[str]
    cells: list[str]
    problem: str | None = None


class TableFinder:
    """Gives the rows of each page in turn. A table may go on without repeating its header."""

    def __init__(self, shape: Shape, log: Callable[[str], None]) -> None:
        self._shape, self._log = shape, log
        self._header: list[str] = []
        self._other_headers: list[str] = []
        self._left_out: list[str] = []  # those of the current page
        self._edges: list[float] = []  # of the columns of a ruled table that ended the last page
        self._has_filled_page = False  # whether that table reached the page's foot
        self._columns: list[Box] = []  # the header of a table without rules

    def rows(self, page: Page) -> list[Row]:
        self._left_out = []
        rows = [] if self._columns else list(self._ruled(page))
        if self._columns or not self._header:
            rows = list(self._aligned(page))
        for names in () if self._columns else self._left_out:
            self._log(f"left out a table on page {page.page_number}, which begins {names[:60]!r}")
        return rows

    def require_table(self) -> None:
        if not self._header:
            names = "; ".join(self._other_headers[:3])[:300]
            raise Unusable(
                f"no table has the columns of `as`; some begin {names!r}"
                if names
                else "no table with the columns of `as` was found; leave `as` out to get the text"
            )

    def _is_header(self, cells: list[str]) -> bool:
        if not isinstance(shape := self._shape, Record):
            return width(cells) > 1
        found = candidates(cells, shape)
        needed = (found[name] or is_optional(field) for name, field in shape.fields.items())
        return any(found.values()) and all(needed)

    def _ruled(self, page: Page) -> Iterator[Row]:
        edges, self._edges = self._edges, []
        for table in page.find_tables():
            rows = [row for row in _cells_of(table) if width(row)]
            own = sorted({cell[0] - table.bbox[0] for cell in table.cells})
            if not rows or len(own) == 1:  # A box around some text is no table.
                continue
            may_continue = len(edges) == len(own) and ", ".join(rows[0]) not in self._other_headers
            is_continued = may_continue and all(
                abs(a - b) < _TOLERANCE for a, b in zip(edges, own, strict=True)
            )
            at = next((at for at, row in enumerate(rows) if self._is_header(row)), None)
            if at is not None and not self._header and _has_unruled_rows(table, len(rows) - at):
                return
            if at is not None and (isinstance(self._shape, Record) or not is_continued):
                self._header, rows = rows[at], rows[at + 1 :]
            elif not is_continued:
                has_figures = any(cell[:1].isdigit() for cell in rows[0])
                if (may_continue and self._has_filled_page) or (
                    has_figures and len(rows[0]) == len(self._header)
                ):
                    problem = "a table without the header may continue the one before it"
                    yield Row(self._header, rows[0], problem)
                self._left_out.append(", ".join(rows[best_match(rows, self._shape)[1]]))
                self._other_headers.append(self._left_out[-1])
                edges = self._edges = []
                continue
            edges, self._edges = [], own
            self._has_filled_page = table.bbox[3] > 0.75 * page.height
            yield from (Row(self._header, row) for row in rows if row != self._header)

    def _aligned(self, page: Page) -> Iterator[Row]:
        """A line of several cells is a row. A lone one is prose, unless it clings to a row."""
        if not isinstance(self._shape, Record):
            return
        lines = _lines_of(page)
        texts = [[phrase["text"] for phrase in line] for line in lines]
        is_header = [len(cells) > 1 and self._is_header(cells) for cells in texts]
        first, bottom = is_header.index(True) if any(is_header) else 0, None
        for at, line in enumerate(lines[first:], first):
            height = line[0]["bottom"] - line[0]["top"]
            is_close = bottom is not None and line[0]["top"] - bottom < _NEXT_LINE * height
            if is_header[at]:
                self._header, self._columns = texts[at], line
            elif self._columns and (len(line) > 1 or is_close):
                row = self._row_of(line, self._shape)
                is_in_margin = not _MARGIN < line[0]["top"] / page.height < 1 - _MARGIN
                if row.problem and is_in_margin and not is_close:
                    continue
                yield row
            else:
                continue
            bottom = line[0]["bottom"]

    def _row_of(self, line: list[Box], shape: Record) -> Row:
        columns, cells = self._columns, [""] * len(self._columns)
        for phrase in line:
            gaps = [max(c["x0"] - phrase["x1"], phrase["x0"] - c["x1"]) for c in columns]
            at = gaps.index(min(gaps))
            if cells[at] or sum(gap < 0 for gap in gaps) > 1:
                texts = [each["text"] for each in line]
                return Row(self._header, texts, "the line does not keep to the table's columns")
            cells[at] = phrase["text"]
        found = candidates(self._header, shape)
        needed = (found[name][0] for name, field in shape.fields.items() if not is_optional(field))
        if len(line) == 1 or not all(cells[at] for at in needed):
            return Row(self._header, cells, "the line is no whole row, and may continue a cell")
        return Row(self._header, cells)


def _cells_of(table: Table) -> list[list[str]]:
    """Each cell's text on one line. A cell that spans rows is in each of them."""
    rows: list[list[str]] = []
    above: dict[int, tuple[float, str]] = {}  # the bottom and the text of a column's last cell
    for boxes, texts in zip(table.rows, table.extract(**SPACING), strict=True):
        rows.append(row := [])
        for at, (box, text) in enumerate(zip(boxes.cells, texts, strict=True)):
            if box:
                above[at] = box[3], " ".join((text or "").split())
            bottom, value = above.get(at, (0, ""))
            row.append(value if box or bottom > boxes.bbox[1] + 1 else "")
    return rows


def _has_unruled_rows(table: Table, count: int) -> bool:
    """Whether a table of so many rows is only a header's box, a first stripe or tall columns."""
    if count > 2:
        return False
    if all((cell or "").count("\n") > 1 for cell in table.extract()[-1]):
        return True
    bottom = table.bbox[3]
    below = next((line for line in _lines_of(table.page) if line[0]["bottom"] > bottom + 1), [])
    return len(below) > 1 and below[0]["top"] - bottom < 2 * below[0]["height"]


def _lines_of(page: Page) -> list[list[Box]]:
    return list(map(_phrases, cluster_objects(page.extract_words(**SPACING), "bottom", _TOLERANCE)))


def _phrases(words: Sequence[Box]) -> list[Box]:
    """A line's words, joined where only a space is between them."""
    words = sorted(words, key=lambda word: word["x0"])
    phrases = [dict(words[0])]
    for before, word in pairwise(words):
        if word["x0"] - before["x1"] < _COLUMN_GAP * (word["bottom"] - word["top"]):
            phrases[-1] |= {"text": f"{phrases[-1]['text']} {word['text']}", "x1": word["x1"]}
        else:
            phrases.append(dict(word))
    return phrases
