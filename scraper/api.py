"""All that a node or a function may import, whether it is built in or in a plugin."""

from typing import Annotated

from scraper.lang.diagnostics import did_you_mean
from scraper.typing.signatures import Argument, Json, Mismatch, Parsed, function
from scraper.values.clock import now
from scraper.values.conversions import converter, describe, parse_json, to_json, to_text
from scraper.values.failures import Failure
from scraper.values.limits import MAX_ITEMS, check_float, check_int, check_items, check_text
from scraper.values.page import Page
from scraper.values.patterns import Pattern, compile_regex
from scraper.values.types import (
    BOOL,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NEVER,
    SCALARS,
    STR,
    TIME,
    URL,
    ListOf,
    MapOf,
    Record,
    Type,
    non_null,
)
from scraper.values.urls import absolute, host

__all__ = [
    "BOOL",
    "FLOAT",
    "INT",
    "INT_MAX",
    "INT_MIN",
    "JSON",
    "MAX_ITEMS",
    "NEVER",
    "SCALARS",
    "STR",
    "TIME",
    "URL",
    "Argument",
    "Failure",
    "Json",
    "ListOf",
    "MapOf",
    "Mismatch",
    "Page",
    "Parsed",
    "Pattern",
    "Record",
    "RegexArgument",
    "Type",
    "absolute",
    "check_float",
    "check_int",
    "check_items",
    "check_text",
    "compile_regex",
    "converter",
    "describe",
    "did_you_mean",
    "function",
    "host",
    "non_null",
    "now",
    "parse_json",
    "to_json",
    "to_text",
]

# A parameter that specs give as a regex. The checker compiles a literal one, and reports it if bad.
RegexArgument = Annotated[Pattern, Parsed(compile_regex, "bad-regex")]
