"""Parses and writes JSON, and converts parsed data to the values that a shape describes."""

from __future__ import annotations

import gc
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, tzinfo
from math import isfinite
from typing import Any

from scraper.values import lazy
from scraper.values.durations import duration_of, plain_seconds
from scraper.values.failures import Failure
from scraper.values.types import (
    BOOL,
    DATE,
    DURATION,
    FLOAT,
    INT,
    INT_MAX,
    INT_MIN,
    JSON,
    NEVER,
    STR,
    TIME,
    URL,
    ListOf,
    MapOf,
    Nullable,
    Record,
    Type,
)
from scraper.values.urls import absolute
from scraper.values.zones import ClockChange, in_zone, start_of_day

# Deep enough for any real document, and shallow enough for every recursive reader and writer.
MAX_JSON_DEPTH = 200

Converter = Callable[[Any, str | None], Any]

_DECIMAL = re.compile(r"\s*[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?\s*")
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
# Maps every digit to 0 and `{` to `[`, so that plain searches find long numbers and count brackets.
_OUTLINE = bytes.maketrans(b"123456789{", b"000000000[")
_LONG_NUMBER = b"0" * 19


def to_text(scalar: Any) -> str:
    """A scalar as a template's hole prints it."""
    if isinstance(scalar, bool):
        return "true" if scalar else "false"
    if isinstance(scalar, datetime):
        return scalar.isoformat().replace("+00:00", "Z")
    return str(scalar)


def to_json(value: Any) -> str:
    """Compact JSON, with times in ISO 8601."""
    orjson = lazy.orjson
    try:
        return orjson.dumps(value, option=orjson.OPT_UTC_Z).decode()
    except TypeError as error:
        raise Failure("convert", f"cannot be written as JSON: {error}") from None


def parse_json(text: str | bytes) -> Any:
    """The value of a JSON text. An integer too long for 64 bits comes as text, with every digit."""
    orjson = lazy.orjson
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    data = data.removeprefix(b"\xef\xbb\xbf")
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg:
            raise _too_deep() from None
        if (mended := well_formed(data)) != data:
            return parse_json(mended)
        near = describe(data.decode(errors="replace")[max(error.pos - 20, 0) : error.pos + 40])
        where = f"at line {error.lineno}, column {error.colno}"
        message = f"not JSON {where}: {error.msg}, near {near}"
        raise Failure("convert", message, cause="not JSON") from None
    outline = data.translate(_OUTLINE)
    if outline.count(b"[") > MAX_JSON_DEPTH:
        check_depth(value)
    if _LONG_NUMBER in outline:
        # orjson rounds such an integer to a float, and has no hook for it.
        import json

        return json.loads(data, parse_int=int_or_digits)
    return value


def well_formed(text: str | bytes) -> bytes:
    """JSON with U+FFFD for each lone surrogate, which a site leaves when it cuts an emoji."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def parse_json_lines(lines: list[str]) -> list[Any] | None:
    """The value of each line, or None if any line needs the slower `parse_json`."""
    orjson = lazy.orjson
    try:
        values = list(map(orjson.loads, lines))
        check_depth(values)
    except (orjson.JSONDecodeError, Failure):
        return None
    return None if _LONG_NUMBER in "".join(lines).encode().translate(_OUTLINE) else values


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        # The members of all the lists and objects, in one call. Scalars have none.
        if not (level := gc.get_referents(*level)):
            return
    if not {dict, list}.isdisjoint(map(type, level)):
        raise _too_deep()


def _too_deep() -> Failure:
    return Failure("overrun", f"the JSON is nested more than {MAX_JSON_DEPTH} deep")


def int_or_digits(digits: str) -> int | str:
    return int(digits) if len(digits) <= 20 and INT_MIN <= int(digits) <= INT_MAX else digits


def describe(value: Any) -> str:
    """A value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if not isinstance(value, str):
        return "null" if value is None else to_text(value)
    shown = repr(value[:80])
    return shown if len(value) <= 80 else f"{shown}…"


class _Misfit(Exception):
    """A value that its shape refuses. Each container on the way out adds its step to the path."""

    def __init__(self, wanted: object, found: str) -> None:
        self.wanted = wanted
        self.found = found
        self.steps: list[tuple[str, str]] = []

    def within(self, step: str, any_step: str) -> _Misfit:
        self.steps.insert(0, (step, any_step))
        return self

    def failure(self) -> Failure:
        path = "".join(step for step, _ in self.steps).removeprefix(".")
        any_path = "".join(any_step for _, any_step in self.steps).removeprefix(".")
        wanted = f"expected {self.wanted}"
        return Failure(
            "convert",
            f"`{path}`: {wanted}, got {self.found}" if path else f"{wanted}, got {self.found}",
            cause=f"`{any_path}`: {wanted}" if path else wanted,
        )


def converter(shape: Type, zone: tzinfo | None = None) -> Converter:
    """A function from parsed JSON or plain text, and the base of its URLs, to the shape's value.

    A time without an offset is read in `zone`, or else in UTC.
    """
    convert = _converter(shape, zone or UTC)

    def checked(value: Any, base: str | None = None) -> Any:
        try:
            return convert(value, base)
        except _Misfit as misfit:
            raise misfit.failure() from None

    return checked


def _converter(shape: Type, zone: tzinfo) -> Converter:
    if isinstance(shape, Nullable):
        return _nullable(shape, zone)
    if isinstance(shape, ListOf):
        return _list(shape, zone)
    if isinstance(shape, MapOf):
        return _map(shape, zone)
    if isinstance(shape, Record):
        return _record(shape, zone)
    if shape is TIME:
        return _time(zone)
    if shape not in _SCALARS:
        raise Failure("convert", f"data cannot be converted to `{shape}`")
    return _SCALARS[shape]


def _nullable(shape: Nullable, zone: tzinfo) -> Converter:
    convert = _converter(shape.item, zone)
    # Empty text is how a form, a cell or a command line leaves out a number or a date.
    absent = (None,) if shape.item is STR else (None, "")
    return lambda value, base: None if value in absent else convert(value, base)


def _list(shape: ListOf, zone: tzinfo) -> Converter:
    convert = _converter(shape.item, zone)

    def to_list(value: Any, base: str | None) -> list[Any]:
        if not isinstance(value, list):
            raise _Misfit("a list", describe(value))
        items: list[Any] = []
        try:
            for item in value:
                items.append(convert(item, base))
        except _Misfit as misfit:
            raise misfit.within(f"[{len(items)}]", "[*]") from None
        return items

    return to_list


def _map(shape: MapOf, zone: tzinfo) -> Converter:
    convert = _converter(shape.item, zone)

    def to_map(value: Any, base: str | None) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _Misfit("an object", describe(value))
        entries = {}
        try:
            for key, item in value.items():
                entries[key] = convert(item, base)
        except _Misfit as misfit:
            raise misfit.within(f"[{describe(key)}]", "[*]") from None
        return entries

    return to_map


def _record(shape: Record, zone: tzinfo) -> Converter:
    fields = [(name, _converter(field, zone)) for name, field in shape.fields.items()]

    def to_record(value: Any, base: str | None) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _Misfit("an object", describe(value))
        record = {}
        try:
            for name, convert in fields:
                record[name] = convert(value.get(name), base)
        except _Misfit as misfit:
            if name not in value:
                misfit.found = "no such field"
            raise misfit.within(f".{name}", f".{name}") from None
        return record

    return to_record


def _str(value: Any, base: str | None) -> str:
    if isinstance(value, str):
        return value
    if type(value) in (int, float):
        return str(value)
    raise _Misfit(STR, describe(value))


def _int(value: Any, base: str | None) -> int:
    if type(value) is int and INT_MIN <= value <= INT_MAX:
        return value
    number = value
    if isinstance(value, str):
        if len(value) < 19 and value.isdecimal():
            return int(value)
        if _DECIMAL.fullmatch(value):
            # Exact, where a float would round the last digits of an id.
            number = lazy.decimal.Decimal(value)
    if type(number) not in (int, float, lazy.decimal.Decimal):
        raise _Misfit(INT, describe(value))
    if not INT_MIN <= number <= INT_MAX:
        raise _Misfit("an int of at most 64 bits", describe(value))
    # Past 2**53 a float has lost its last digits, though it looks whole.
    if number != (whole := int(number)) or (type(number) is float and abs(number) > 2**53):
        raise _Misfit(INT, describe(value))
    return whole


def _float(value: Any, base: str | None) -> float:
    if type(value) in (str, float, int):
        try:
            number = float(value)
        except (ValueError, OverflowError):
            pass
        else:
            # Python's `float` would also read `1_000`, `nan` and `inf` as numbers.
            if isfinite(number) and not (isinstance(value, str) and "_" in value):
                return number
    raise _Misfit(FLOAT, describe(value))


def _bool(value: Any, base: str | None) -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and (word := value.strip().lower()) in ("true", "false"):
        return word == "true"
    raise _Misfit("true or false", describe(value))


def _time(zone: tzinfo) -> Converter:
    def to_time(value: Any, base: str | None) -> datetime:
        try:
            time = value if isinstance(value, datetime) else _from_iso(value)
            if time.tzinfo:
                return time.astimezone(UTC)
            if zone is UTC:
                return time.replace(tzinfo=UTC)
            is_day = isinstance(value, str) and len(value.strip()) <= len("2024-03-01")
            return start_of_day(time, zone) if is_day else in_zone(time, zone)
        except ClockChange as change:
            raise _Misfit(f"one instant ({change})", describe(value)) from None
        except (ValueError, OverflowError):
            raise _Misfit("a time such as 2024-03-01T09:30:00Z", describe(value)) from None

    return to_time


def _duration(value: Any, base: str | None) -> float:
    wanted = "a duration such as PT1H30M or 90m"
    try:
        if isinstance(value, str):
            return duration_of(plain_seconds(value.strip()))
        if type(value) in (int, float):
            return duration_of(value)
    except ValueError as error:
        wanted = f"a duration ({error})"
    except Failure as failure:
        wanted = "a duration of at most 10,000 years" if failure.kind == "arithmetic" else wanted
    raise _Misfit(wanted, describe(value))


def _date(value: Any, base: str | None) -> str:
    # The day is the one written, whatever day that instant falls on in UTC.
    try:
        return date.isoformat(value if isinstance(value, date) else _from_iso(value))
    except ValueError:
        raise _Misfit("a date such as 2024-03-01", describe(value)) from None


def _from_iso(value: Any) -> datetime:
    # `fromisoformat` would read some runs of digits, such as Unix times, as dates.
    if not isinstance(value, str) or (len(text := value.strip()) != 8 and text.isdigit()):
        raise ValueError
    return datetime.fromisoformat(text.upper())


def _url(value: Any, base: str | None) -> str:
    if isinstance(value, str) and value.strip() and (url := absolute(value, base)):
        return url
    raise _Misfit("a URL" if base else "an absolute URL", describe(value))


def _nothing(value: Any, base: str | None) -> Any:
    raise _Misfit("no value", describe(value))


_SCALARS: dict[Type, Converter] = {
    STR: _str,
    INT: _int,
    FLOAT: _float,
    BOOL: _bool,
    DATE: _date,
    DURATION: _duration,
    URL: _url,
    JSON: lambda value, base: value,
    # A shape with a mistake in it. The checker goes on to make steps, which will never run.
    NEVER: _nothing,
}
