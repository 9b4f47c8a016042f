"""A table as a grid of cells, by the table model of the HTML standard."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from scraper.extraction.element_text import is_displayed
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

MAX_SPANNED_SLOTS = 1_000_000
_MAX_COLSPAN, _MAX_ROWSPAN = 1_000, 65_534
_SPAN = re.compile(r"\s*\+?0*([0-9]{1,9})")


class GridRow(NamedTuple):
    element: LexborNode
    group: str  # `thead`, `tbody` or `tfoot`
    # A cell that spans is the same object in each of its slots. None is a slot that none covers.
    slots: list[LexborNode | None]
    own: list[LexborNode]  # the cells that begin in this row


class Grids:
    """Lays out the tables of one page, which share the limit on what spans may add."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._spare_slots = MAX_SPANNED_SLOTS

    def rows_of(self, table: LexborNode) -> list[GridRow]:
        """The table's own rows, without those of the tables inside it."""
        rows = self._group(table, "tbody")  # Only in XML can rows stand directly in a table.
        for child in table.iter():
            if child.tag in ("thead", "tbody", "tfoot"):
                rows += self._group(child, child.tag)
        return rows

    def _group(self, parent: LexborNode, group: str) -> list[GridRow]:
        rows = [GridRow(each, group, [], []) for each in parent.iter() if each.tag == "tr"]
        for y, (element, _, slots, own) in enumerate(rows):
            x = 0
            for cell in element.iter():
                if cell.tag not in ("td", "th"):
                    continue
                attributes = cell.attributes
                if attributes and not is_displayed(cell, self._page):
                    continue
                own.append(cell)
                while x < len(slots) and slots[x] is not None:
                    x += 1
                if "colspan" not in attributes and "rowspan" not in attributes:
                    slots[x : x + 1] = (cell,)
                    x += 1
                    continue
                width = _span(attributes.get("colspan"), _MAX_COLSPAN) or 1
                # A rowspan of 0 reaches the end of the row group, and no rowspan goes past that.
                height = _span(attributes.get("rowspan"), _MAX_ROWSPAN) or len(rows)
                self._spare_slots += 1
                for row in rows[y : y + height]:
                    self._cover(row.slots, x, width, cell)
                x += width
        return rows

    def _cover(self, slots: list[LexborNode | None], x: int, width: int, cell: LexborNode) -> None:
        self._spare_slots -= max(width, x + width - len(slots))
        if self._spare_slots < 0:
            limit = f"{MAX_SPANNED_SLOTS:,}"
            raise Failure("overrun", f"`colspan` and `rowspan` add more than {limit} cells")
        if x == len(slots):
            slots += [cell] * width
            return
        slots += [None] * (x + width - len(slots))
        slots[x : x + width] = [cell if each is None else each for each in slots[x : x + width]]


def _span(written: str | None, most: int) -> int:
    found = _SPAN.match(written or "")
    return min(int(found[1]), most) if found else 1
