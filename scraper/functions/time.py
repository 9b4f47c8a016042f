"""Functions that make times, and write them as numbers and text."""

import re
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache, partial
from typing import Annotated

from scraper.api import TIME, Failure, function
from scraper.functions.zones import UNSET, ZoneArgument, chosen_zone, local_time
from scraper.typing.signatures import Parsed
from scraper.values.clock import EPOCH, now
from scraper.values.conversions import converter, describe

MAX_FORMAT = 1_000

_DIRECTIVE = re.compile(r"%-?.?", re.DOTALL)
_READ = frozenset(f"%{letter}" for letter in "aAbBcdfGHIjmMpSuUVwWxXyYzZ%")
_UNPADDED = frozenset(f"%-{letter}" for letter in "dHIjmMS")
_WRITTEN = _READ | _UNPADDED | {f"%{letter}" for letter in "DeFRsT"}
_time_converter = lru_cache(maxsize=64)(partial(converter, TIME))


def _checked_format(format: str, known: frozenset[str]) -> str:
    # The C library would take more, but what it makes of them differs from system to system.
    if len(format) > MAX_FORMAT:
        raise Failure("convert", f"a time format has at most {MAX_FORMAT:,} characters")
    for directive in _DIRECTIVE.findall(format):
        if directive not in known:
            raise Failure(
                "convert",
                f"`{directive}` means nothing in this time format; use {' '.join(sorted(known))}",
                cause="not a valid time format",
            )
    return format


def _format_to_read(format: str) -> str:
    try:
        datetime.strptime("", _checked_format(format, _READ))
    except re.error:
        raise Failure("convert", "the time format names one part twice") from None
    except ValueError:
        pass  # The format is sound, and only the empty text does not match it.
    # `strptime` would fill in the year 1900, January or the first day.
    named = {directive[1] for directive in _DIRECTIVE.findall(format)}
    has_day = named & set("cxdj") or (named & set("UVW") and named & set("aAuw"))
    lacks = {
        "year": not named & set("cxYyG"),
        "month": "d" in named and not named & set("bBm"),
        "day": named & set("HIXUVW") and not has_day,
    }
    if lacks["year"] and lacks["day"] and named <= set("HIXMSfpzZ%"):
        raise Failure("convert", "the time format has no date; `read_clock` reads a time of day")
    if lacking := " and no ".join(part for part, is_lacking in lacks.items() if is_lacking):
        message = f"the time format has no {lacking}; add that to it and to the text"
        raise Failure("convert", message)
    return format


def _format_to_write(format: str) -> str:
    return _checked_format(format, _WRITTEN)


@function(example="now() > parse_time('1960-01-01')")
def now_() -> datetime:
    """The current time."""
    return now()


@function(example="from_millis(1500) == parse_time('1970-01-01T00:00:01.5Z')", fails={"arithmetic"})
def from_millis(milliseconds: float) -> datetime:
    """The time so many milliseconds after the start of 1970."""
    return _after_epoch(milliseconds, "milliseconds")


@function(example="from_seconds(86400) == parse_time('1970-01-02')", fails={"arithmetic"})
def from_seconds(seconds: float) -> datetime:
    """The time so many seconds after the start of 1970."""
    return _after_epoch(seconds, "seconds")


@function(example="to_millis(from_seconds(2)) == 2000")
def to_millis(time: datetime) -> int:
    """The whole milliseconds from the start of 1970 to a time."""
    return (time - EPOCH) // timedelta(milliseconds=1)


@function(
    name="parse_time",
    example="str(parse_time('2024-03-01T10:30+01:00')) == '2024-03-01T09:30:00Z'",
    fails={"convert"},
)
def parse_iso_time(text: str, *, spec_zone: tzinfo | None = None) -> datetime:
    """The time in an ISO 8601 text. Without an offset it is in the spec's `zone`, or else UTC."""
    time: datetime = _time_converter(spec_zone)(text, None)
    return time


@function(
    example="parse_time('1 March 2024 9:00', '%d %B %Y %H:%M', 'Europe/Paris') "
    "== parse_time('2024-03-01T08:00Z')",
    fails={"convert"},
)
def parse_time(
    text: str,
    format: Annotated[str, Parsed(_format_to_read, "bad-time-format")],
    zone: ZoneArgument = UNSET,
    *,
    spec_zone: tzinfo | None = None,
) -> datetime:
    """The time in a text with this `strptime` format, by default in this `zone` or the spec's."""
    from scraper.extraction.printed_dates import read_time  # Slow to load, and seldom needed.

    try:
        return read_time(text, format, zone=spec_zone if zone is UNSET else zone)
    except ValueError as error:
        cause = f"expected a time in the format {describe(format)}"
        why = "" if "does not fit" in str(error) else f": {error}"
        raise Failure("convert", f"{cause}, got {describe(text)}{why}", cause=cause + why) from None


@function(
    example="format_time(from_seconds(0), '%-d %b %Y %H:%M', 'Asia/Tokyo') == '1 Jan 1970 09:00'",
    fails={"convert"},
)
def format_time(
    time: datetime,
    format: Annotated[str, Parsed(_format_to_write, "bad-time-format")],
    zone: ZoneArgument = UNSET,
    *,
    spec_zone: tzinfo | None = None,
) -> str:
    """The time in this `strftime` format, in this `zone`, the spec's, or else UTC."""
    time = local_time(time, chosen_zone(zone, spec_zone))

    def part(found: re.Match[str]) -> str:
        directive = found[0]
        if directive == "%s":  # The C library would count from the local time zone's 1970.
            return str(to_millis(time) // 1000)
        if directive in _UNPADDED:
            return str(int(time.strftime(directive.replace("-", ""))))
        if directive in ("%Y", "%G", "%F"):  # Some C libraries write the year 1 as `1`.
            return time.strftime(directive).zfill(10 if directive == "%F" else 4)
        return time.strftime(directive)

    return _DIRECTIVE.sub(part, format)


def _after_epoch(count: float, unit: str) -> datetime:
    try:
        return EPOCH + timedelta(**{unit: count})
    except OverflowError:
        cause = f"{unit} from 1970 is outside the years 1 to 9999"
        raise Failure("arithmetic", f"{count} {cause}", cause=f"a count of {cause}") from None
