"""A field of `extract`, and how its value is read from a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING, Any, Final, TypeAlias

from scraper.extraction.dropping import without
from scraper.extraction.element_text import visible_text
from scraper.extraction.elements import markup, reference
from scraper.extraction.footnotes import footnote_marks
from scraper.extraction.main_content import main_content
from scraper.extraction.number_fields import number_text
from scraper.extraction.printed import Reader, reader
from scraper.extraction.printed_numbers import decimal_mark_of
from scraper.extraction.regex_groups import fills_record, groups_reader
from scraper.extraction.rows import as_element
from scraper.extraction.selectors import Match, Query, Selector
from scraper.extraction.tables import CellLink, Headings
from scraper.extraction.xpath import XPath
from scraper.values.conversions import describe
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.values.patterns import Pattern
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

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.extraction.schema_org.search import ItemSearch

NO_DEFAULT: Final[Any] = object()
ABSENT: Final[Any] = object()

# The element that a field is relative to, or None for the whole page.
Row: TypeAlias = "LexborNode | None"
Getter: TypeAlias = Callable[[Page, Row], Any]


@dataclass(frozen=True)
class Field:
    """The options of one field, as `extract` documents them."""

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
    schema: str | None = None
    column: Headings | None = None
    main: bool = False
    drop: Query | None = None
    markdown: bool = False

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


class _Here(Query):
    """Stands in for a field's selector where it has none: the row, or the page's source."""

    gives_elements = False

    def matches(self, page: Page, row: Row = None) -> list[Match]:
        return [self.first(page, row)]

    def first(self, page: Page, row: Row = None) -> Match:
        return page.text if row is None else row


def _query_of(field: Field) -> Query:
    if field.selector:
        return field.selector
    if field.column and non_null(field.shape) is URL and not field.regex:
        return CellLink()
    if field.main:
        return Selector("body")
    return Selector(":scope") if field.markdown or field.drop else _Here()


def value_getter(field: Field) -> Getter:
    query, shape = _query_of(field), non_null(field.shape)
    if field.schema is not None:
        find = _item_search(field.schema).getter(field.shape, field.zone, field.all)
        return lambda page, row: ABSENT if (found := find(page, row)) is None else found
    if field.regex and isinstance(shape, Record) and fills_record(field.regex, shape):
        return _groups_getter(field, query.traced, field.regex, shape)
    # A number depends on where its text was found, and so does a link under `xml:base`.
    if shape in (INT, FLOAT):
        return _getter(field, query.traced)
    get = _getter(field, query)
    if shape is not URL or query.gives_elements:
        return get
    in_xml = _getter(field, query.traced)
    return lambda page, row: in_xml(page, row) if page.is_xml else get(page, row)


def _getter(field: Field, query: Query) -> Getter:
    regex = field.regex
    # A number that XPath has calculated has a decimal point, whatever the page's language.
    calculated = isinstance(query, XPath) and query.gives_number and field.shape.holds(INT, FLOAT)
    read = reader(field.shape, "1,000.0" if calculated else field.format, field.zone)
    text_of = _text_of(field)
    if isinstance(non_null(field.shape), ListOf) and not field.all:
        read = _suggesting_all(read)
    keeps_blank = non_null(field.shape) is STR
    keeps_null = isinstance(field.shape, Nullable)

    def value(text: str | None, match: Match, page: Page) -> Any:
        if text is None or keeps_blank:
            return ABSENT if text is None else text
        found = read(text, match, page) if text and not text.isspace() else None
        return ABSENT if found is None else found

    def first(page: Page, row: Row) -> Any:
        match = query.first(page, row)
        return ABSENT if match is None else value(text_of(match, page), match, page)

    def first_with_regex(page: Page, row: Row) -> Any:
        assert regex
        for match in query.matches(page, row):
            if (text := regex.find(text_of(match, page) or "")) is not None:
                return value(text, match, page)
        return ABSENT

    def every(page: Page, row: Row) -> Any:
        texts = [(text_of(match, page), match) for match in query.matches(page, row)]
        if regex:
            texts = [(part, match) for text, match in texts for part in regex.find_all(text or "")]
        if keeps_blank:
            return [text for text, _ in texts] or ABSENT
        values = [value(text, match, page) for text, match in texts]
        if keeps_null:
            return [None if each is ABSENT else each for each in values] or ABSENT
        return [each for each in values if each is not ABSENT] or ABSENT

    return every if field.all else first_with_regex if regex else first


def _item_search(type_: str) -> ItemSearch:
    from scraper.extraction.schema_org.search import ItemSearch

    return ItemSearch(type_)


def _groups_getter(field: Field, query: Query, regex: Pattern, shape: Record) -> Getter:
    read, text_of = groups_reader(regex, shape, field.format, field.zone), _text_of(field)

    def first(page: Page, row: Row) -> Any:
        for match in query.matches(page, row):
            if groups := regex.find_groups(text_of(match, page) or ""):
                return read(groups, match, page)
        return ABSENT

    def every(page: Page, row: Row) -> Any:
        return [
            read(groups, match, page)
            for match in query.matches(page, row)
            for groups in regex.find_all_groups(text_of(match, page) or "")
        ] or ABSENT

    return every if field.all else first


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
    whole, drop = _whole_text_of(field), field.drop
    drops_marks = field.column is not None and not field.html
    if not drop and not drops_marks:
        return whole

    def unwanted(element: LexborNode, page: Page) -> list[LexborNode]:
        dropped = [as_element(each) for each in drop.matches(page, element)] if drop else []
        return dropped + footnote_marks(element, page) if drops_marks else dropped

    def text_of(match: Match, page: Page) -> str | None:
        if not isinstance(match, str):
            return whole(without(match, unwanted, page), page)
        if drop:
            raise Failure("convert", "`drop` needs an element, and the match is a part of a line")
        return whole(match, page)

    return text_of


def _whole_text_of(field: Field) -> Callable[[Match, Page], str | None]:
    shape = non_null(field.shape)
    read: Callable[[LexborNode, Page], str | None] = visible_text
    if field.html:
        read = markup
    elif field.markdown:
        read = _markdown
    elif shape is URL and not field.regex:
        read = reference
    elif shape in (INT, FLOAT):
        return partial(number_text, decimal_mark_of(field.format) if field.format else None)
    elif _has_numbers_in_groups(field):
        sample = None if "%" in (field.format or "") else field.format
        return partial(number_text, decimal_mark_of(sample) if sample else None)
    return lambda match, page: match if isinstance(match, str) else read(match, page)


def _has_numbers_in_groups(field: Field) -> bool:
    shape = non_null(field.shape)
    is_filled = field.regex and isinstance(shape, Record) and fills_record(field.regex, shape)
    return bool(is_filled) and any(non_null(each) in (INT, FLOAT) for each in shape.parts)


def _markdown(element: LexborNode, page: Page) -> str:
    from scraper.extraction.markdown import markdown  # It needs an extra.

    return markdown(element, page)


def why_missing(field: Field, page: Page, row: Row) -> Failure:
    if field.schema is not None:
        return _item_search(field.schema).why_missing(page, row)
    if field.column and row is None:
        return Failure("missing", "the row has no cell in that column")
    match = _query_of(field).first(main_content(page) if field.main else page, row)
    if match is None:
        return Failure("missing", "nothing matches")
    text = _text_of(field)(match, page)
    if text is None:
        return Failure("missing", "the match has no `href` or `src`")
    if field.regex and field.regex.find(text) is None:
        cause = f"the regex `{field.regex.text}` finds nothing"
        return Failure("missing", f"{cause} in {describe(text)}", cause=cause)
    return Failure("missing", f"the match is empty, where {field.shape} is wanted")
