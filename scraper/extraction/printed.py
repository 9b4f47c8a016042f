"""From the text on a page to the value of a shape."""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import Any

from scraper.extraction.elements import resolved
from scraper.extraction.number_fields import number_in
from scraper.extraction.printed_numbers import decimal_mark_of
from scraper.extraction.selectors import Match
from scraper.values.conversions import converter, describe
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.page import Page
from scraper.values.types import BOOL, DATE, DURATION, FLOAT, INT, STR, TIME, URL, Type, non_null

Reader = Callable[[str, Match, Page], Any]


def reader(shape: Type, format_: str | None = None, zone: tzinfo | None = None) -> Reader:
    """A function from a text, its match and its page to a value or a `convert` failure."""
    shape = non_null(shape)
    try:
        if shape in (INT, FLOAT):
            mark = None if format_ is None else decimal_mark_of(format_)
            return _printed(shape, partial(number_in, mark))
        if shape in (DATE, TIME):
            from scraper.extraction.printed_dates import check_date_format, read_date, read_time

            if format_ is not None:
                check_date_format(format_)
            read = read_date if shape is DATE else partial(read_time, zone=zone)
            return _printed(shape, lambda text, _, page: read(text, format_, lambda: page.language))
        if shape is DURATION:
            from scraper.extraction.printed_durations import check_duration_format, read_duration

            if format_ is not None:
                check_duration_format(format_)
            return _printed(
                shape, lambda text, _, page: read_duration(text, format_, lambda: page.language)
            )
    except ValueError as error:
        raise Failure("convert", str(error)) from None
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


def _printed(shape: Type, read: Reader) -> Reader:
    convert = converter(shape)

    def read_printed(text: str, match: Match, page: Page) -> Any:
        try:
            plain = text.replace("\N{ZERO WIDTH SPACE}", "").strip()
            return convert(read(plain, match, page), None)
        except (ValueError, OverflowError) as error:
            why = str(error)
        except Failure as failure:
            if failure.kind != "convert":
                raise
            why = failure.cause
        raise Failure(
            "convert",
            f"cannot read {describe(text)} as {shape}: {why}",
            cause=f"cannot read the text as {shape}: {why}",
        )

    return read_printed
