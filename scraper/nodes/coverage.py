"""Counting the pages on which `extract` finds the fields that may be absent without a failure."""

from collections.abc import Iterator, Mapping

from scraper.extraction import records as extraction
from scraper.runtime.counts import Counts
from scraper.runtime.facts import Expectation

# An optional field, such as a sale price, may well be absent from every page of a small run.
MIN_PAGES_FOR_OPTIONAL = 20
_ROWS = ""


def expected_fields(
    graph: str, fields: Mapping[str, extraction.Field], optional_rows: str | None
) -> dict[str, Expectation]:
    """What to expect of each field that may be absent, by its dotted name in the tallies."""
    expected = {
        name: Expectation("field", f"{graph} field {name}", f"field `{name}`", min_pages)
        for name, min_pages in _lenient(fields, "")
    }
    if optional_rows:
        name = f"`rows: {optional_rows}`"
        expected[_ROWS] = Expectation("field", f"{graph} rows", name, MIN_PAGES_FOR_OPTIONAL)
    return expected


def _lenient(fields: Mapping[str, extraction.Field], prefix: str) -> Iterator[tuple[str, int]]:
    for name, field in fields.items():
        if field.fallback is not extraction.NO_DEFAULT:
            is_optional = field.optional or field.default is not extraction.NO_DEFAULT
            yield prefix + name, 1 if field.all and not is_optional else MIN_PAGES_FOR_OPTIONAL
        yield from _lenient(field.fields or {}, f"{prefix}{name}.")


class Coverage:
    """Tallies count records, of which a page may have many. This turns them into pages."""

    def __init__(self, expected: dict[str, Expectation], tallies: list[extraction.Tally]) -> None:
        self._top, self._rows = tallies[0], expected.get(_ROWS)
        self._rows_before = 0
        self._fields = [
            (tally, (name, "default"), expected[name], [0, 0])
            for tally in tallies
            for name in tally.names
            if name in expected
        ]

    def count_page(self, counts: Counts) -> None:
        for tally, absence, expectation, before in self._fields:
            records, absent = tally.records, tally.amiss.get(absence, 0)
            if records > before[0]:
                is_found = records - before[0] > absent - before[1]
                counts[expectation.met if is_found else expectation.unmet] += 1
                before[:] = records, absent
        if rows := self._rows:
            counts[rows.met if self._top.records > self._rows_before else rows.unmet] += 1
            self._rows_before = self._top.records
