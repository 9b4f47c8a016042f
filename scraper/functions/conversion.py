"""Functions that turn a value into another type or encoding."""

import binascii
from datetime import datetime
from types import UnionType
from typing import TypeVar

from scraper.api import FLOAT, INT, Failure, Json, Seconds, function
from scraper.functions.generics import T
from scraper.values.conversions import converter, describe, parse_json, to_json, to_text
from scraper.values.limits import check_int, check_text
from scraper.values.sizes import within_size

# As one of a variable's choices, `Json` means `json` itself and not whatever fits it. So a list,
# or a value that may be null, is refused by the checker.
Printable = TypeVar("Printable", str, int, float, bool, datetime, Seconds, Json)
Numeric = TypeVar("Numeric", str, int, float, bool, Json)

_to_int, _to_float = converter(INT), converter(FLOAT)
# To Python a bool is an int too, so it comes first.
_JSON_TYPES: dict[str, type | UnionType] = {
    "object": dict,
    "array": list,
    "string": str,
    "boolean": bool,
    "number": int | float,
}
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


@function(example="str(12) == '12'", fails={"convert"})
def str_(value: Printable) -> str:
    """A scalar as text."""
    if value is None or isinstance(value, list | dict):
        cause = "expected a scalar"
        raise Failure("convert", f"{cause}, got {describe(value)}", cause=cause)
    return to_text(value)


@function(example="int('12') == 12 and int(2.9) == 2", fails={"convert", "arithmetic"})
def int_(value: Numeric) -> int:
    """The whole number in a plain text, or a number without its fraction."""
    if isinstance(value, int | float):
        return check_int(int(value))
    return int(_to_int(value, None))


@function(example="float('1.5') == 1.5", fails={"convert"})
def float_(value: Numeric) -> float:
    """The number in a plain text, with a point for decimals and nothing between thousands."""
    return float(value if isinstance(value, bool) else _to_float(value, None))


@function(example="to_json([1, null]) == '[1,null]'", fails={"convert", "overrun"})
def to_json_(value: T) -> str:
    """The value as compact JSON."""
    text = to_json(within_size(value))
    check_text(len(text))
    return text


@function(example="int(from_json('[4, 5]')[1]) == 5", fails={"convert", "overrun"})
def from_json(text: str) -> Json:
    """The value of a JSON text."""
    return parse_json(text)


@function(example="json_type(from_json('[4, 5]')) == 'array'")
def json_type(value: Json) -> str:
    """What a JSON value is: `object`, `array`, `string`, `number`, `boolean` or `null`."""
    return next((name for name, kind in _JSON_TYPES.items() if isinstance(value, kind)), "null")


@function(example="from_base64('Y2Fmw6k=') == 'café'", fails={"convert"})
def from_base64(text: str) -> str:
    """The UTF-8 text in Base64 of either alphabet, padded or not."""
    data = text.encode().translate(_FROM_URL_SAFE, delete=b" \t\r\n").rstrip(b"=")
    try:
        return binascii.a2b_base64(data + b"=" * (-len(data) % 4), strict_mode=True).decode()
    except ValueError:
        cause = "expected UTF-8 text in Base64"
        raise Failure("convert", f"{cause}, got {describe(text)}", cause=cause) from None
