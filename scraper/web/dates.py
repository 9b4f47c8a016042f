"""Dates in headers, read as leniently as browsers read those of cookies (RFC 6265, 5.1.1)."""

import re
from datetime import UTC, datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile("|".join(_MONTHS))
_CLOCK = re.compile(r"\b(\d\d?):(\d\d?):(\d\d?)", re.ASCII)
_NUMBER = re.compile(r"\b\d{1,4}(?!\d)", re.ASCII)


def timestamp(text: str) -> float | None:
    """Seconds since the epoch, or None if `text` is no date."""
    month, clock = _MONTH.search(text.lower()), _CLOCK.search(text)
    numbers = [int(number) for number in _NUMBER.findall(_CLOCK.sub(" ", text))]
    if not (month and clock and len(numbers) >= 2):
        return None
    day, year = numbers[:2] if numbers[0] <= 31 else numbers[1::-1]
    if year < 100:
        year += 2000 if year < 70 else 1900
    hour, minute, second = map(int, clock.groups())
    try:
        moment = datetime(year, _MONTHS.index(month[0]) + 1, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return moment.timestamp()
