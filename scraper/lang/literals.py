"""The rules for numbers, text and keys that JSON, YAML and expressions share."""

import math
import re

from scraper.lang.diagnostics import Diagnostic, shorten
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Tree
from scraper.values.types import INT_MAX, INT_MIN

CONSTANTS = {"true": True, "false": False, "null": None}
_SURROGATE = re.compile("[\ud800-\udfff]")


def integer(digits: str, span: Span, found: list[Diagnostic], base: int = 10) -> int:
    try:
        value = int(digits, base)
    except ValueError:  # Python refuses to convert thousands of digits.
        value = INT_MAX + 1
    if INT_MIN <= value <= INT_MAX:
        return value
    message = f"`{shorten(digits)}` does not fit in an int, which has 64 bits"
    found.append(Diagnostic("bad-value", message, span, "quote it to keep it as text"))
    return 0


def finite(value: float, span: Span, found: list[Diagnostic]) -> float:
    if math.isfinite(value):
        return value
    message = f"`{shorten(span.text)}` is not a finite number"
    found.append(Diagnostic("bad-value", message, span, "quote it to keep it as text"))
    return 0.0


def valid_text(value: str, span: Span, found: list[Diagnostic]) -> str:
    """Text that can be written as UTF-8, which a lone surrogate cannot."""
    if value.isascii() or not (half := _SURROGATE.search(value)):
        return value
    message = f"U+{ord(half[0]):04X} is half of a surrogate pair, and no character"
    found.append(Diagnostic("bad-value", message, span, "write the character itself"))
    return _SURROGATE.sub("\ufffd", value)


def add_entry(mapping: Mapping, key: str, span: Span, value: Tree, found: list[Diagnostic]) -> None:
    if key in mapping.values:
        found.append(duplicate_key(key, span, mapping.key_spans[key]))
    else:
        mapping.values[key] = value
        mapping.key_spans[key] = span


def duplicate_key(key: str, span: Span, first: Span) -> Diagnostic:
    message = f"the key `{shorten(key)}` is written twice"
    return Diagnostic("duplicate-key", message, span, f"the first is at line {first.line}")
