"""Records from pages. The fields are prepared once, into one function of a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from scraper.extraction.fields import (
    ABSENT,
    NO_DEFAULT,
    Field,
    Getter,
    Row,
    value_getter,
    why_missing,
)
from scraper.extraction.labels import Labelled
from scraper.extraction.main_content import main_content
from scraper.extraction.rows import RowRead, as_element, rows_reader
from scraper.extraction.selectors import Query, Selector
from scraper.extraction.tables import Cells, Table, written
from scraper.extraction.xpath import XPath
from scraper.values.conversions import converter
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.types import STR

__all__ = ["NO_DEFAULT", "Field", "Labelled", "Query", "Selector", "Tally", "XPath", "extractor"]


class Tally:
    """Counts each field's outcomes. For speed, `amiss` has only those other than `found`."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.records = 0
        self.amiss: Counter[tuple[str, str]] = Counter()

    def outcomes(self) -> Counter[tuple[str, str]]:
        """By field and outcome: `found`, `default`, `missing` or `unreadable`."""
        found = Counter({(name, "found"): self.records for name in self.names})
        for (name, _), count in self.amiss.items():
            found[name, "found"] -= count
        return found + self.amiss


def extractor(
    fields: Mapping[str, Field],
    rows: Query | Table | None = None,
    rows_optional: bool = False,
    *,
    tallies: list[Tally] | None = None,
) -> Callable[..., dict[str, Any] | list[dict[str, Any]]]:
    """A function from a page to its record or, with `rows`, to a record for each row.

    Fields that cannot work raise a `convert` failure here, before any page is read. `tallies` gains
    one for the record, and one for each record nested in it.
    """
    record = _record(fields, "", [] if tallies is None else tallies)
    columns = {name: field.column for name, field in fields.items() if field.column}
    if rows is None:
        return lambda page: record(page, None)
    return rows_reader(rows, columns, record, rows_optional)


def _record(
    fields: Mapping[str, Field], prefix: str, tallies: list[Tally]
) -> Callable[..., dict[str, Any]]:
    tallies.append(tally := Tally([prefix + name for name in fields]))
    getters = [(name, _getter(f, prefix + name, tally, tallies)) for name, f in fields.items()]

    # A cell that spans rows is read once. One that may be missing must be counted in each row.
    required = {name for name, f in fields.items() if f.column and f.fallback is NO_DEFAULT}

    def record(
        page: Page, row: Row, cells: Cells | None = None, above: RowRead | None = None
    ) -> dict[str, Any]:
        tally.records += 1
        values = {}
        failure = None
        # The fields after a failed one are read too, so that one run shows all that has changed.
        for name, get in getters:
            if failure and failure.kind == "overrun":
                tally.amiss[prefix + name, "unreadable"] += 1
                continue
            try:
                if not cells:
                    values[name] = get(page, row)
                elif above and name in required and cells[name] is above[0][name]:
                    values[name] = above[1][name]
                else:
                    values[name] = get(page, cells.get(name, row))
            except Failure as raised:
                failure = raised if not failure or raised.kind == "overrun" else failure
        if failure:
            raise failure
        return values

    return record


class _Nested(Failure):
    """A failure that names its field already."""


def _getter(field: Field, name: str, tally: Tally, tallies: list[Tally]) -> Getter:
    """Reads a field or gives its fallback, counts the outcome, and names it in failures."""
    label = f"field `{name}`" + (f" (`{field.selector.text}`)" if field.selector else "")
    label += f" (`{field.schema}`)" if field.schema else ""
    if field.column:
        label += f" in column `{written(field.column)}`"

    def named(failure: Failure) -> Failure:
        if isinstance(failure, _Nested):
            return failure
        message, cause = f"{label}: {failure.message}", f"{label}: {failure.cause}"
        return _Nested(failure.kind, message, cause=cause)

    try:
        _check(field)
        fallback = field.fallback
        if fallback is not NO_DEFAULT:
            fallback = _checked_default(fallback, field)
        if field.fields is None:
            find = value_getter(field)
        else:
            find = _records(field, _record(field.fields, f"{name}.", tallies))
        find = _in_its_part(field, find)
    except Failure as failure:
        raise named(failure) from None

    def get(page: Page, row: Row) -> Any:
        try:
            value = find(page, row)
        except Failure as failure:
            if not isinstance(failure, _Nested):
                tally.amiss[name, "unreadable"] += 1
            raise named(failure) from None
        if value is not ABSENT:
            return value
        if fallback is NO_DEFAULT:
            tally.amiss[name, "missing"] += 1
            raise named(why_missing(field, page, row))
        tally.amiss[name, "default"] += 1
        return fallback

    return get


def _in_its_part(field: Field, find: Getter) -> Getter:
    if field.main:
        return lambda page, row: find(main_content(page), None)
    if field.column:
        return lambda page, cell: ABSENT if cell is None else find(page, cell)
    return find


def _check_parts(field: Field) -> None:
    nested = (field.fields or {}).values()
    if any(each.column or each.main for each in nested):
        raise Failure("convert", "`column` and `main` do not go under `fields`")
    if field.markdown and field.html:
        raise Failure("convert", "give one of `html` and `as: markdown`")
    if field.drop and not field.drop.gives_elements:
        raise Failure("convert", f"`drop` must select elements, and `{field.drop.text}` gives text")
    if field.drop or field.markdown:
        option = "drop" if field.drop else "as: markdown"
        if field.fields is not None:
            raise Failure("convert", f"`{option}` does not go with `fields`; give it to each one")
        if field.selector and not field.selector.gives_elements:
            raise Failure("convert", f"`{option}` needs elements, and this selector gives text")


def _check(field: Field) -> None:
    others: list[object] = [field.selector, field.regex, field.format, field.html, field.fields]
    others += field.column, field.main, field.drop, field.markdown
    if field.schema is not None and any(others):
        raise Failure(
            "convert", "`schema` goes only with `as`, `zone`, `all`, `optional` and `default`"
        )
    _check_parts(field)
    gives_text = field.selector is not None and not field.selector.gives_elements
    if field.fields is not None:
        if field.regex or field.format or field.html or field.shape is not STR:
            raise Failure("convert", "`fields` does not go with `regex`, `as`, `format` or `html`")
        if field.all and field.selector is None:
            raise Failure("convert", "`fields` with `all` needs a selector")
    if gives_text and (field.html or field.fields is not None):
        option = "html" if field.html else "fields"
        raise Failure("convert", f"`{option}` needs elements, and this selector gives text")


def _checked_default(default: Any, field: Field) -> Any:
    try:
        return converter(field.type, field.zone)(default, None)
    except Failure as failure:
        raise Failure("convert", f"its `default` does not fit: {failure.message}") from None


def _records(field: Field, record: Getter) -> Getter:
    query = field.selector
    if query is None:
        return record

    def first(page: Page, row: Row) -> Any:
        match = query.first(page, row)
        return ABSENT if match is None else record(page, as_element(match))

    def every(page: Page, row: Row) -> Any:
        return [record(page, as_element(match)) for match in query.matches(page, row)] or ABSENT

    return every if field.all else first
