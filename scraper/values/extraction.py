"""Records from pages. The fields are prepared once, into one function of a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from scraper.values.conversions import converter, describe
from scraper.values.element_text import visible_text
from scraper.values.elements import markup, reference
from scraper.values.failures import Failure
from scraper.values.labels import Labelled
from scraper.values.number_fields import number_text
from scraper.values.page import Page
from scraper.values.patterns import Pattern
from scraper.values.printed import Reader, reader
from scraper.values.printed_numbers import decimal_mark_of
from scraper.values.selectors import Match, Query, Selector
from scraper.values.types import (
    FLOAT,
    INT,
    STR,
    URL,
    ListOf,
    Nullable,
    Record,
    Type,
    non_null,
    nullable,
)
from scraper.values.xpath import XPath

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

__all__ = ["NO_DEFAULT", "Field", "Labelled", "Query", "Selector", "Tally", "XPath", "extractor"]

NO_DEFAULT: Final[Any] = object()
_ABSENT: Final[Any] = object()

# The element that a field is relative to, or None for the whole page.
Row: TypeAlias = "LexborNode | None"
_Getter: TypeAlias = Callable[[Page, Row], Any]


class Tally:
    """How the fields of records have fared. A record with nothing amiss costs one addition."""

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


@dataclass(frozen=True)
class Field:
    selector: Query | None = None
    regex: Pattern | None = None
    shape: Type = STR
    format: str | None = None
    all: bool = False
    optional: bool = False
    default: Any = NO_DEFAULT
    fields: Mapping[str, Field] | None = None
    html: bool = False
    zone: tzinfo | None = None

    @property
    def type(self) -> Type:
        one = self.shape.type
        if self.fields is not None:
            one = Record({name: field.type for name, field in self.fields.items()})
        found = ListOf(one) if self.all else non_null(one)
        return nullable(found) if self.fallback is None else found

    @property
    def fallback(self) -> Any:
        """The value when nothing matches, or `NO_DEFAULT` if that is a failure."""
        if self.default is not NO_DEFAULT:
            return self.default
        if self.all:
            return []
        return None if self.optional or isinstance(self.shape, Nullable) else NO_DEFAULT


def extractor(
    fields: Mapping[str, Field],
    rows: Selector | XPath | None = None,
    rows_optional: bool = False,
    *,
    tallies: list[Tally] | None = None,
) -> Callable[[Page], dict[str, Any] | list[dict[str, Any]]]:
    """A function from a page to its record or, with `rows`, to a record for each row.

    Fields that cannot work raise a `convert` failure here, before any page is read. `tallies` gains
    one for the record, and one for each record nested in it.
    """
    record = _record(fields, "", [] if tallies is None else tallies)
    if rows is None:
        return lambda page: record(page, None)
    if not rows.gives_elements:
        raise Failure("convert", f"`rows` must select elements, and `{rows.text}` gives text")

    def records(page: Page) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        matches = rows.matches(page)
        if not matches and not rows_optional:
            raise Failure("missing", f"`rows`: nothing matches `{rows.text}`")
        try:
            for row in matches:
                found.append(record(page, _element(row)))
        except Failure as failure:
            message = f"row {len(found) + 1} of {len(matches)}: {failure.message}"
            raise Failure(failure.kind, message, cause=failure.cause) from None
        return found

    return records


def _record(
    fields: Mapping[str, Field], prefix: str, tallies: list[Tally]
) -> Callable[[Page, Row], dict[str, Any]]:
    tallies.append(tally := Tally([prefix + name for name in fields]))
    getters = [(name, _getter(f, prefix + name, tally, tallies)) for name, f in fields.items()]

    def record(page: Page, row: Row) -> dict[str, Any]:
        tally.records += 1
        values = {}
        failure = None
        # The fields after a failed one are read too, so that one run shows all that has changed.
        for name, get in getters:
            if failure and failure.kind == "overrun":
                tally.amiss[prefix + name, "unreadable"] += 1
                continue
            try:
                values[name] = get(page, row)
            except Failure as raised:
                failure = raised if not failure or raised.kind == "overrun" else failure
        if failure:
            raise failure
        return values

    return record


class _Nested(Failure):
    """A failure that names its field already."""


def _getter(field: Field, name: str, tally: Tally, tallies: list[Tally]) -> _Getter:
    label = f"field `{name}`" + (f" (`{field.selector.text}`)" if field.selector else "")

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
            find = _values(field)
        else:
            find = _records(field, _record(field.fields, f"{name}.", tallies))
    except Failure as failure:
        raise named(failure) from None

    def get(page: Page, row: Row) -> Any:
        try:
            value = find(page, row)
        except Failure as failure:
            if not isinstance(failure, _Nested):
                tally.amiss[name, "unreadable"] += 1
            raise named(failure) from None
        if value is not _ABSENT:
            return value
        if fallback is NO_DEFAULT:
            tally.amiss[name, "missing"] += 1
            raise named(_missing(field, page, row))
        tally.amiss[name, "default"] += 1
        return fallback

    return get


def _check(field: Field) -> None:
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


class _Here(Query):
    """Stands in for a field's selector where it has none: the row, or the page's source."""

    gives_elements = False

    def matches(self, page: Page, row: Row = None) -> list[Match]:
        return [page.text if row is None else row]


def _records(field: Field, record: _Getter) -> _Getter:
    query = field.selector
    if query is None:
        return record

    def first(page: Page, row: Row) -> Any:
        match = query.first(page, row)
        return _ABSENT if match is None else record(page, _element(match))

    def every(page: Page, row: Row) -> Any:
        return [record(page, _element(match)) for match in query.matches(page, row)] or _ABSENT

    return every if field.all else first


def _element(match: Match) -> LexborNode:
    if isinstance(match, str):
        cause = "the selector must give elements"
        raise Failure("convert", f"{cause}, and it gave {describe(match)}", cause=cause)
    return match


class _TracedInXml(Query):
    """For links, since only XML gives an element a base URL of its own."""

    def __init__(self, query: Query) -> None:
        self._query = query

    def matches(self, page: Page, row: Row = None) -> Sequence[Match]:
        return (self._query.traced if page.is_xml else self._query).matches(page, row)

    def first(self, page: Page, row: Row = None) -> Match | None:
        return (self._query.traced if page.is_xml else self._query).first(page, row)


def _query_of(field: Field) -> Query:
    """Numbers and links depend on where their text was found."""
    query, shape = field.selector or _Here(), non_null(field.shape)
    if shape in (INT, FLOAT):
        return query.traced
    return _TracedInXml(query) if shape is URL and not query.gives_elements else query


def _values(field: Field) -> _Getter:
    query, regex = _query_of(field), field.regex
    # What XPath has calculated is in nobody's local notation.
    calculated = isinstance(query, XPath) and query.gives_number and field.shape.holds(INT, FLOAT)
    read = reader(field.shape, "1,000.0" if calculated else field.format, field.zone)
    text_of = _text_of(field)
    if isinstance(non_null(field.shape), ListOf) and not field.all:
        read = _suggesting_all(read)
    keeps_blank = non_null(field.shape) is STR
    keeps_null = isinstance(field.shape, Nullable)

    def value(text: str | None, match: Match, page: Page) -> Any:
        if text is None or keeps_blank:
            return _ABSENT if text is None else text
        found = read(text, match, page) if text and not text.isspace() else None
        return _ABSENT if found is None else found

    def first(page: Page, row: Row) -> Any:
        match = query.first(page, row)
        return _ABSENT if match is None else value(text_of(match, page), match, page)

    def first_with_regex(page: Page, row: Row) -> Any:
        assert regex
        for match in query.matches(page, row):
            if (text := regex.find(text_of(match, page) or "")) is not None:
                return value(text, match, page)
        return _ABSENT

    def every(page: Page, row: Row) -> Any:
        texts = [(text_of(match, page), match) for match in query.matches(page, row)]
        if regex:
            texts = [(part, match) for text, match in texts for part in regex.find_all(text or "")]
        if keeps_blank:
            return [text for text, _ in texts] or _ABSENT
        values = [value(text, match, page) for text, match in texts]
        if keeps_null:
            return [None if each is _ABSENT else each for each in values] or _ABSENT
        return [each for each in values if each is not _ABSENT] or _ABSENT

    return every if field.all else first_with_regex if regex else first


def _suggesting_all(read: Reader) -> Reader:
    def read_list(text: str, match: Match, page: Page) -> Any:
        try:
            return read(text, match, page)
        except Failure as failure:
            if text.lstrip().startswith("["):
                raise
            cause = "a list in `as` reads one match as JSON; for a list of the matches, write "
            cause += "`all: true` and give `as` the shape of one"
            raise Failure(
                failure.kind, f"{describe(text)} is no list: {cause}", cause=cause
            ) from None

    return read_list


def _text_of(field: Field) -> Callable[[Match, Page], str | None]:
    shape = non_null(field.shape)
    read: Callable[[LexborNode, Page], str | None] = visible_text
    if field.html:
        read = markup
    elif shape is URL and not field.regex:
        read = reference
    elif shape in (INT, FLOAT):
        return partial(number_text, decimal_mark_of(field.format) if field.format else None)
    return lambda match, page: match if isinstance(match, str) else read(match, page)


def _missing(field: Field, page: Page, row: Row) -> Failure:
    match = (field.selector or _Here()).first(page, row)
    if match is None:
        return Failure("missing", "nothing matches")
    text = _text_of(field)(match, page)
    if text is None:
        return Failure("missing", "the match has no `href` or `src`")
    if field.regex and field.regex.find(text) is None:
        cause = f"the regex `{field.regex.text}` finds nothing"
        return Failure("missing", f"{cause} in {describe(text)}", cause=cause)
    return Failure("missing", f"the match is empty, where {field.shape} is wanted")
