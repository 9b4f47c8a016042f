"""The body rows of tables, with the cells that stand under given headings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from scraper.extraction.dropping import without
from scraper.extraction.element_text import visible_text
from scraper.extraction.footnotes import footnote_marks
from scraper.extraction.selectors import Match, Query
from scraper.extraction.table_grid import GridRow, Grids
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

MAX_HEADER_ROWS = 20
_MAX_NAMED_COLUMNS = 30

# A column's headings, from the top down.
Headings: TypeAlias = tuple[str, ...]
# By the name of a field. None where the row is too short to have that cell.
Cells: TypeAlias = "Mapping[str, LexborNode | None]"


def written(headings: Headings) -> str:
    return headings[0] if len(headings) == 1 else f"[{', '.join(headings)}]"


class Table:
    """Finds the tables that a query selects, or that are inside what it selects."""

    def __init__(self, query: Query) -> None:
        self._query, self.text, self.gives_elements = query, query.text, query.gives_elements

    def rows(self, page: Page, wanted: Mapping[str, Headings]) -> list[tuple[LexborNode, Cells]]:
        """Each body row. A table with none of the columns is passed over, if another has them."""
        grids = Grids(page)
        tables = [_Parts(grids.rows_of(each), page, bool(wanted)) for each in self._elements(page)]
        tables = [table for table in tables if table.columns or table.body]
        fitting = [table for table in tables if any(map(table.find, wanted.values()))]
        return [row for table in fitting or tables for row in table.rows(wanted)]

    def columns(self, page: Page) -> list[Headings]:
        """The headings of the first table that has any."""
        grids = Grids(page)
        rows = map(grids.rows_of, self._elements(page))
        tables = (_Parts(each, page, needs_header=True).columns for each in rows)
        return [each.headings for each in next(filter(None, tables), []) if each.headings]

    def _elements(self, page: Page) -> list[LexborNode]:
        matches = (each for each in self._query.matches(page) if not isinstance(each, str))
        found = ([each] if each.tag == "table" else each.css("table") for each in matches)
        return [*{table.mem_id: table for tables in found for table in tables}.values()]


class CellLink(Query):
    """What `as: url` reads in a cell: its links or else its images, or else the cell."""

    text, gives_elements = "a", True

    def matches(self, page: Page, row: LexborNode | None = None) -> list[Match]:
        assert row
        marks = {a.mem_id for mark in footnote_marks(row, page) for a in mark.css("a")}
        links = [link for link in row.css("a[href]") if link.mem_id not in marks]
        return [*(links or row.css("img[src]") or [row])]


class _Column(NamedTuple):
    headings: Headings
    # For each heading, the names that it answers to.
    names: list[set[str]]


class _Parts:
    """One table, divided into its header and its body."""

    def __init__(self, rows: list[GridRow], page: Page, needs_header: bool) -> None:
        self._page = page
        # A title or a note often spans more columns than there are, so it does not set the width.
        width = max((len(row.slots) for row in rows if len(row.own) > 1), default=1)
        rows = [row for row in rows if row.group != "tfoot" and not self._is_filler(row, width)]
        header = [row for row in rows if row.group == "thead"]
        if not header and rows and (needs_header or self._is_headings(rows[0])):
            header = self._leading_header(rows)
        if len(header) > MAX_HEADER_ROWS:
            raise Failure("overrun", f"a table's header has more than {MAX_HEADER_ROWS} rows")
        self._header_texts = {self._texts(row) for row in header}
        in_header = {id(row) for row in header}
        self.body = [row for row in rows if id(row) not in in_header and not self._repeats(row)]
        self._headings: dict[int, tuple[str, set[str]]] = {}
        width = max((len(row.slots) for row in header), default=0)
        self.columns = [self._column(header, x) for x in range(width)]

    def _is_filler(self, row: GridRow, width: int) -> bool:
        """Whether a row is empty, or is one cell that lies across the table."""
        if not row.own:
            return True
        if 1 < width <= len(row.slots) and row.slots[0] is row.slots[-1]:
            return True
        has_text = row.own[0].text().strip() or any(cell.text().strip() for cell in row.own)
        return not has_text and row.element.css_first("img, a[href], input") is None

    def _leading_header(self, rows: list[GridRow]) -> list[GridRow]:
        """The first row, and the rows of headings just below it."""
        header = rows[:1]
        for row in rows[1:]:
            # Where every cell is a `th`, only a span shows that the header goes on.
            is_spanned = len(header[-1].own) < len(header[-1].slots)
            goes_on = self._is_headings(row) and (is_spanned or not self._is_headings(rows[-1]))
            is_under_heading = row.slots[0] is header[0].slots[0]
            if self._texts(row) == self._texts(header[0]) or not (goes_on or is_under_heading):
                break
            header.append(row)
        return header

    def _is_headings(self, row: GridRow) -> bool:
        """The corner above the rows' own headings may be an empty `td`."""
        tags = [cell.tag for cell in row.own]
        named = tags[tags.index("th") :] if "th" in tags else ["td"]
        corner = row.own[: len(tags) - len(named)]
        return "td" not in named and not any(visible_text(cell, self._page) for cell in corner)

    def _texts(self, row: GridRow) -> tuple[str, ...]:
        return tuple(self._plain_text(cell) for cell in row.own)

    def _plain_text(self, cell: LexborNode) -> str:
        return _plain(visible_text(without(cell, _raised, self._page), self._page))

    def _repeats(self, row: GridRow) -> bool:
        """Long tables repeat their header, and so do those that were made for print."""
        for texts in self._header_texts:
            # The first letters rule out nearly every row, and are much quicker to get.
            if len(texts) == len(row.own) and all(map(_has_first_letter, row.own, texts)):
                return self._texts(row) in self._header_texts
        return False

    def _column(self, header: list[GridRow], x: int) -> _Column:
        above = (row.slots[x] for row in header if x < len(row.slots))
        cells = {cell.mem_id: cell for cell in above if cell is not None}
        found = [heading for cell in cells.values() if (heading := self._heading(cell))[0]]
        return _Column(tuple(text for text, _ in found), [names for _, names in found])

    def _heading(self, cell: LexborNode) -> tuple[str, set[str]]:
        if cell.mem_id not in self._headings:
            text = visible_text(without(cell, footnote_marks, self._page), self._page)
            if not text and (image := cell.css_first("img[alt]")):
                text = image.attrs["alt"] or ""
            self._headings[cell.mem_id] = text, {_plain(text), self._plain_text(cell)}
        return self._headings[cell.mem_id]

    def find(self, headings: Headings) -> list[int]:
        """The columns that have just these headings, or else those that have them among others."""
        names = [_plain(each) for each in headings]
        among = [x for x, column in enumerate(self.columns) if _has_in_order(column, names)]
        return [x for x in among if len(self.columns[x].names) == len(names)] or among

    def rows(self, wanted: Mapping[str, Headings]) -> Iterator[tuple[LexborNode, Cells]]:
        places = [(name, self._place(name, headings)) for name, headings in wanted.items()]
        for element, _, slots, _ in self.body:
            yield element, {name: slots[x] if x < len(slots) else None for name, x in places}

    def _place(self, name: str, headings: Headings) -> int:
        found = self.find(headings)
        if found and (len(found) == 1 or self._are_one_column(found[0], found[-1])):
            return found[0]
        named = [f"`{written(each.headings)}`" for each in self.columns if each.headings]
        listed = ", ".join(named[:_MAX_NAMED_COLUMNS]) + ", …" * (len(named) > _MAX_NAMED_COLUMNS)
        count = f"{len(found)} columns match" if found else "there is no column"
        cause = f"field `{name}`: {count} `{written(headings)}`"
        message = f"{cause}; the table has {listed or 'no headings'}"
        raise Failure("convert" if found else "missing", message, cause=cause)

    def _are_one_column(self, first: int, last: int) -> bool:
        """Whether every cell of the body spans these columns, as their heading does."""
        spans = (row.slots[first : last + 1] for row in self.body)
        is_spanned = all(slots[0] is slots[-1] for slots in spans if slots)
        return is_spanned and self.columns[first] == self.columns[last]


def _has_in_order(column: _Column, names: list[str]) -> bool:
    rest = iter(column.names)
    return all(any(name in each for each in rest) for name in names)


def _has_first_letter(cell: LexborNode, text: str) -> bool:
    return text[:1] in cell.text().casefold()


def _raised(cell: LexborNode, page: Page) -> list[LexborNode]:
    return [*cell.css("sup"), *footnote_marks(cell, page)]


def _plain(text: str) -> str:
    """Without white space, since a heading is often broken over lines, and without sort arrows."""
    return "".join(text.split()).strip(":：▲▼▴▾↑↓↕⇅").casefold()
