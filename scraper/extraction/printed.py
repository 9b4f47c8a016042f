"""From the text on a page to the value of a shape."""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import Any, TypeVar

from scraper.extraction.elements import resolved
from scraper.extraction.locales import Language
from scraper.extraction.number_fields import number_in
from scraper.extraction.printed_numbers import decimal_mark_of, plain_number, read_number
from scraper.extraction.selectors import Match
from scraper.values.conversions import converter, describe
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.page import Page
from scraper.values.types import BOOL, DATE, DURATION, FLOAT, INT, STR, TIME, URL, Type, non_null

T = TypeVar("T")
Reader = Callable[[str, Match, Page], Any]


def reader(shape: Type, format_: str | None = None, zone: tzinfo | None = None) -> Reader:
    """A function from a text, its match and its page to a value or a `convert` failure."""
    shape = non_null(shape)
    if shape in (INT, FLOAT):
        return _number_reader(shape, _decimal_mark(format_))
    if shape in (DATE, TIME, DURATION):
        read = text_reader(shape, format_, zone)
        return lambda text, _, page: read(text, lambda: page.language)
    if format_ is not None:
        raise Failure(
            "convert", "`format` goes with `as: int`, `float`, `date`, `time` or `duration`"
        )
    convert = converter(shape, zone)
    if shape in (STR, BOOL):
        return lambda text, match, page: convert(text, None)
    if shape is URL:
        return lambda text, match, page: resolved(text, match, page) or convert(text, page.base_url)
    has_urls, parse = shape.holds(URL), json_parser(shape)

    def read_data(text: str, match: Match, page: Page) -> Any:
        # A text, such as an attribute or a part of the page's source, may be a script's too.
        if isinstance(match, str) or match.tag == "script":
            from scraper.values.js_literals import parse_js

            value = parse_js(text, shape)
        else:
            value = parse(text)
        return convert(value, page.base_url if has_urls else None)

    return read_data


def _number_reader(shape: Type, mark: str | None) -> Reader:
    """Most numbers are plain, and need none of the evidence on their page."""
    read = _printed(shape, partial(number_in, mark))

    def read_int(text: str, match: Match, page: Page) -> Any:
        return int(text) if len(text) < 19 and text.isdecimal() else read(text, match, page)

    def read_float(text: str, match: Match, page: Page) -> Any:
        return float(plain) if (plain := plain_number(text)) else read(text, match, page)

    return read_int if shape is INT else read if mark == "," else read_float


def text_reader(
    shape: Type, format_: str | None, zone: tzinfo | None
) -> Callable[[str, Language], Any]:
    """Like `reader`, for a number, date, time or duration in a text that is on no page."""
    if shape in (INT, FLOAT):
        mark = _decimal_mark(format_)
        return _printed(shape, lambda text, language: read_number(text, mark, language))
    read: Callable[[str, str | None, Language], Any]
    if shape is DURATION:
        from scraper.extraction.printed_durations import check_duration_format, read_duration

        check, read = check_duration_format, read_duration
    else:
        from scraper.extraction.printed_dates import check_date_format, read_date, read_time

        check, read = (
            check_date_format,
            read_date if shape is DATE else partial(read_time, zone=zone),
        )
    _parsed_format(check, format_)
    return _printed(shape, lambda text, language: read(text, format_, language))


def clock_reader() -> Callable[[str, Language], Any]:
    from scraper.extraction.printed_dates import read_clock

    return _printed(STR, read_clock, "a time of day")


def _decimal_mark(format_: str | None) -> str | None:
    return _parsed_format(decimal_mark_of, format_)


def _parsed_format(parse: Callable[[str], T], format_: str | None) -> T | None:
    try:
        return None if format_ is None else parse(format_)
    except ValueError as error:
        raise Failure("convert", str(error)) from None


def _printed(shape: Type, read: Callable[..., Any], name: str = "") -> Callable[..., Any]:
    convert, name = converter(shape), name or str(shape)

    def read_printed(text: str, *context: Any) -> Any:
        try:
            plain = text.replace("\N{ZERO WIDTH SPACE}", "").strip()
            return convert(read(plain, *context), None)
        except (ValueError, OverflowError) as error:
            why = str(error)
        except Failure as failure:
            if failure.kind != "convert":
                raise
            why = failure.cause
        raise Failure(
            "convert",
            f"cannot read {describe(text)} as {name}: {why}",
            cause=f"cannot read the text as {name}: {why}",
        )

    return read_printed
