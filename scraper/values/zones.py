"""Time zones as specs name them, and the instant that a local time stands for in one."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from scraper.values.failures import Failure

_OFFSET = re.compile(r"(?:UTC)?([-+])([01]?\d|2[0-3]):([0-5]\d)")


class ClockChange(ValueError):
    """A local time that the zone's clocks skip, or show twice."""


def zone_named(name: str) -> tzinfo:
    """`UTC`, a name in the IANA database, or an offset such as `+05:30`."""
    if name in ("UTC", "GMT"):
        return UTC
    if found := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3]))
        return timezone(-offset if found[1] == "-" else offset)
    from zoneinfo import ZoneInfo

    # The database has `EST` too, but as a fixed offset, which is an hour wrong all summer.
    if "/" in name:
        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            pass
    cause = "there is no such time zone"
    raise Failure("convert", f"there is no time zone `{name[:80]}`; {_advice(name)}", cause=cause)


def zone_choices() -> list[str]:
    from zoneinfo import available_timezones

    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


def _advice(name: str) -> str:
    from difflib import get_close_matches

    choices = zone_choices()
    spellings = {each.lower().rpartition("/")[2]: each for each in choices}
    spellings |= {each.lower(): each for each in choices}
    if close := get_close_matches(name[:80].lower().replace(" ", "_"), spellings, 1, 0.8):
        return f"did you mean `{spellings[close[0]]}`?"
    return "write a region such as `America/New_York`, an offset such as `+05:30`, or `UTC`"


def in_zone(local: datetime, zone: tzinfo) -> datetime:
    """The instant, in UTC, at which the zone's clocks show this time."""
    first = local.replace(tzinfo=zone)
    before, after = zone.utcoffset(first), zone.utcoffset(first.replace(fold=1))
    if before is not None and after is not None and before != after:
        how = "skip it" if before < after else "show it twice"
        raise ClockChange(f"the clocks of {zone} {how} when they change, so it needs an offset")
    return first.astimezone(UTC)


def start_of_day(day: date, zone: tzinfo) -> datetime:
    """The day's first instant, in UTC, even where the clocks change at midnight."""
    return datetime.combine(day, time(), zone).astimezone(UTC)
