"""A record for each row of a page. A row that fails does not take the others with it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from scraper.extraction.elements import outwards
from scraper.extraction.selectors import Query
from scraper.extraction.tables import Cells, Headings, Table
from scraper.values.conversions import describe
from scraper.values.failures import Failure, PartialFailure

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.extraction.selectors import Match
    from scraper.values.page import Page

# The rows that were `done` and those that `failed`, each by its number among the page's elements.
# Unlike a row's own number, that stays the same when the selector is mended.
Progress: TypeAlias = dict[str, list[int]]
# A row's cells, and the record that was read from them.
RowRead: TypeAlias = "tuple[Cells, dict[str, Any]]"
_NO_CELLS: Cells = {}


def rows_reader(
    rows: Query | Table,
    columns: Mapping[str, Headings],
    record: Callable[[Page, LexborNode, Cells, RowRead | None], dict[str, Any]],
    is_optional: bool,
) -> Callable[..., list[dict[str, Any]]]:
    """A function of a page, and of the `Progress` of an earlier reading if it is to go on."""
    option = "table" if isinstance(rows, Table) else "rows"
    if not rows.gives_elements:
        raise Failure("convert", f"`{option}` must select elements, and `{rows.text}` gives text")

    def find(page: Page) -> Sequence[tuple[LexborNode, Cells]]:
        if isinstance(rows, Table):
            return rows.rows(page, columns)
        return [(as_element(match), _NO_CELLS) for match in rows.matches(page)]

    def read(page: Page, earlier: Progress | None = None) -> list[dict[str, Any]]:
        found = find(page)
        if not found and not is_optional:
            what = "no table with body rows" if option == "table" else "nothing"
            raise Failure("missing", f"`{option}`: {what} matches `{rows.text}`")
        wanted = _not_done(page, found, earlier) if earlier else range(len(found))
        records, failures = [], {}
        above: RowRead | None = None
        for index in wanted:
            row, cells = found[index]
            try:
                records.append(values := record(page, row, cells, above))
                above = cells, values
            except Failure as failure:
                message = f"row {index + 1} of {len(found)}: {failure.message}"
                failures[index] = Failure(failure.kind, message, cause=failure.cause)
                if failure.kind == "overrun":  # Each further row might take as long again.
                    raise failures[index] from None
        if not failures:
            return records
        if not records and not earlier:
            # Then it is the page that is wrong, and a retry had better fetch it again.
            raise next(iter(failures.values()))
        numbers = {each.mem_id: number for number, each in enumerate(page.root.css("*"))}
        done = [numbers[found[index][0].mem_id] for index in wanted if index not in failures]
        progress = {
            "done": earlier["done"] + done if earlier else done,
            "failed": [numbers[found[index][0].mem_id] for index in failures],
        }
        raise PartialFailure(list(failures.values()), records, progress)

    return read


def _not_done(
    page: Page, rows: Sequence[tuple[LexborNode, Cells]], earlier: Progress
) -> Sequence[int]:
    """A mended selector may match in or around the old rows, so what overlaps them is done too."""
    elements = page.root.css("*")
    failed = {elements[number].mem_id for number in earlier["failed"]}
    done = {elements[number].mem_id for number in earlier["done"]}
    around_done = {each for number in earlier["done"] for each in outwards(elements[number])}

    def is_wanted(row: LexborNode) -> bool:
        nearest = next((each for each in outwards(row) if each in failed or each in done), None)
        return row.mem_id in failed or not (row.mem_id in around_done or nearest in done)

    return [index for index, (row, _) in enumerate(rows) if is_wanted(row)]


def as_element(match: Match) -> LexborNode:
    if isinstance(match, str):
        cause = "the selector must give elements"
        raise Failure("convert", f"{cause}, and it gave {describe(match)}", cause=cause)
    return match
