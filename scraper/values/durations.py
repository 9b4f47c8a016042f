"""Durations: reading the forms that programs write, and arithmetic with times.

At run time a duration is its count of seconds, rounded to a microsecond, and an `int` if that is
whole. So outputs, queries and the journal need no conversion.
"""

import re
from datetime import datetime, timedelta
from typing import Annotated

from scraper.values.failures import Failure
from scraper.values.types import DURATION
from scraper.values.units import parse_duration

Seconds = Annotated[float, DURATION]

MAX_SECONDS = 10_000 * 366 * 86_400
NO_FIXED_LENGTH = "months and years have no fixed length"

_COUNT = r"(\d{1,20}(?:[.,]\d{1,20})?)"
_ISO = re.compile(
    rf"([-+]?)P(?=T?\d)(?:{_COUNT}Y)?(?:{_COUNT}M)?(?:{_COUNT}W)?(?:{_COUNT}D)?"
    rf"(?:T(?:{_COUNT}H)?(?:{_COUNT}M)?(?:{_COUNT}S)?)?",
    re.ASCII | re.IGNORECASE,
)
_ISO_UNITS = (604_800, 86_400, 3_600, 60, 1)


def duration_of(seconds: float) -> float:
    if not -MAX_SECONDS <= seconds <= MAX_SECONDS:
        raise Failure("arithmetic", "a duration is at most 10,000 years")
    if seconds % 1 and (seconds := round(seconds, 6)) % 1:
        return seconds
    return int(seconds)


def iso_seconds(text: str) -> float | None:
    """The seconds in `PT1H30M`, or None for a text of another form."""
    if not (found := _ISO.fullmatch(text)):
        return None
    years, months, *counts = (float(n.replace(",", ".")) if n else 0 for n in found.groups()[1:])
    if years or months:
        raise ValueError(f"{NO_FIXED_LENGTH}, and minutes follow a `T`, as in `PT30M`")
    seconds = sum(count * unit for count, unit in zip(counts, _ISO_UNITS, strict=True))
    return -seconds if found[1] == "-" else seconds


def plain_seconds(text: str) -> float:
    """The seconds in ISO 8601, or in a duration as specs write it."""
    seconds = iso_seconds(text)
    return parse_duration(text) if seconds is None else seconds


def between(later: datetime, earlier: datetime) -> float:
    return duration_of((later - earlier).total_seconds())


def shifted(time: datetime, seconds: float) -> datetime:
    try:
        return time + timedelta(0, seconds)
    except OverflowError:
        raise outside_calendar() from None


def outside_calendar() -> Failure:
    return Failure("arithmetic", "the time would be outside the years 1 to 9999")


def microseconds(seconds: float) -> int:
    """For exact division: as floats, 0.3 s holds 0.1 s only twice."""
    return round(seconds * 1_000_000)
