"""The bounds of values, so that no expression can take all the memory or leave its type."""

from math import isfinite

from scraper.values.failures import Failure
from scraper.values.types import INT_MAX, INT_MIN

MAX_ITEMS = 10_000_000
MAX_TEXT = 256_000_000


def check_int(number: int) -> int:
    if INT_MIN <= number <= INT_MAX:
        return number
    raise Failure("arithmetic", "the result is too large for an int, which has 64 bits")


def check_float(number: float) -> float:
    if isfinite(number):
        return number
    raise Failure("arithmetic", "the result is too large for a float")


def check_items(count: int) -> None:
    """Call this before building a list of `count` items."""
    if count > MAX_ITEMS:
        raise Failure("overrun", f"the list would have more than {MAX_ITEMS:,} items")


def check_text(length: int) -> None:
    """Call this before building a text of `length` characters."""
    if length > MAX_TEXT:
        raise Failure("overrun", f"the text would have more than {MAX_TEXT:,} characters")
