"""The `zone` parameter that the functions on times share."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Annotated

from scraper.api import Failure
from scraper.typing.signatures import Parsed
from scraper.values.zones import zone_named

ZoneArgument = Annotated[tzinfo, Parsed(zone_named, "bad-zone")]
UNSET = timezone(timedelta(), "the spec's zone")


def chosen_zone(given: tzinfo, spec_zone: tzinfo | None) -> tzinfo:
    return (spec_zone or UTC) if given is UNSET else given


def local_time(time: datetime, zone: tzinfo) -> datetime:
    try:
        return time.astimezone(zone)
    except OverflowError:
        raise Failure("convert", "the time is outside the years 1 to 9999 in that zone") from None
