"""Functions on the calendar. Each works in the zone that it is given, the spec's, or else UTC."""

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated

from scraper.api import Failure, function
from scraper.functions.zones import UNSET, ZoneArgument, chosen_zone, local_time
from scraper.typing.signatures import Parsed
from scraper.values.conversions import converter, describe
from scraper.values.durations import outside_calendar
from scraper.values.sizes import list_of
from scraper.values.types import DATE
from scraper.values.zones import start_of_day

_FIRST_DAY: dict[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(day.weekday()),
    "month": lambda day: day.replace(day=1),
    "year": lambda day: day.replace(month=1, day=1),
}
# From a period's first day, this many days always lead into the next period.
_MOST_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
MAX_RANGE = 100_000

_to_date = converter(DATE)


def _period(name: str) -> str:
    if name not in _FIRST_DAY:
        cause = "a period is 'day', 'week', 'month' or 'year'"
        raise Failure("convert", f"{cause}, not {describe(name)}", cause=cause)
    return name


Period = Annotated[str, Parsed(_period, "bad-value")]


def _part(
    name: str, summary: str, sample: int, read: Callable[[datetime], int]
) -> Callable[..., int]:
    def part(time: datetime, zone: ZoneArgument = UNSET, *, spec_zone: tzinfo | None = None) -> int:
        return read(local_time(time, chosen_zone(zone, spec_zone)))

    part.__doc__ = summary
    example = f"{name}(parse_time('2024-03-15T09:30:45Z')) == {sample}"
    return function(name=name, example=example, fails={"convert"})(part)


year = _part("year", "A time's year.", 2024, lambda time: time.year)
month = _part("month", "A time's month, from 1 to 12.", 3, lambda time: time.month)
day = _part("day", "A time's day of the month.", 15, lambda time: time.day)
hour = _part("hour", "A time's hour, from 0 to 23.", 9, lambda time: time.hour)
minute = _part("minute", "A time's minute.", 30, lambda time: time.minute)
second = _part("second", "A time's second, without its fraction.", 45, lambda time: time.second)
weekday = _part("weekday", "1 for a time on a Monday, to 7 for a Sunday.", 5, datetime.isoweekday)


@function(example="date(from_seconds(0), 'America/Lima') == '1969-12-31'", fails={"convert"})
def date_(time: datetime, zone: ZoneArgument = UNSET, *, spec_zone: tzinfo | None = None) -> str:
    """A time's day, as the shape `date` writes it."""
    return local_time(time, chosen_zone(zone, spec_zone)).date().isoformat()


@function(
    example="start_of(parse_time('2024-03-15T09:30'), 'month') == parse_time('2024-03-01')",
    fails={"convert", "arithmetic"},
)
def start_of(
    time: datetime, period: Period, zone: ZoneArgument = UNSET, *, spec_zone: tzinfo | None = None
) -> datetime:
    """The first instant of a time's `'day'`, `'week'` (from Monday), `'month'` or `'year'`."""
    zone = chosen_zone(zone, spec_zone)
    return _first_instant(_FIRST_DAY[period](local_time(time, zone).date()), zone)


@function(
    example="add_days(parse_time('2024-03-30T12:00Z'), 1, 'Europe/London') "
    "== parse_time('2024-03-31T11:00Z')",
    fails={"convert", "arithmetic"},
)
def add_days(
    time: datetime, days: int, zone: ZoneArgument = UNSET, *, spec_zone: tzinfo | None = None
) -> datetime:
    """The same time of day, so many days later, also where the clocks change in between."""
    return _moved(time, chosen_zone(zone, spec_zone), lambda day: day + timedelta(days))


@function(
    example="add_months(parse_time('2024-01-31'), 1) == parse_time('2024-02-29')",
    fails={"convert", "arithmetic"},
)
def add_months(
    time: datetime, months: int, zone: ZoneArgument = UNSET, *, spec_zone: tzinfo | None = None
) -> datetime:
    """The same day and time of day, so many months later; in a month too short, its last day."""
    from calendar import monthrange

    def later(day: date) -> date:
        years, index = divmod(day.month - 1 + months, 12)
        first = date(day.year + years, index + 1, 1)
        return first.replace(day=min(day.day, monthrange(first.year, first.month)[1]))

    return _moved(time, chosen_zone(zone, spec_zone), later)


@function(
    example="len(date_range(now() - 2d, now())) == 3", fails={"convert", "arithmetic", "overrun"}
)
def date_range(
    first: datetime,
    last: datetime,
    period: Period = "day",
    zone: ZoneArgument = UNSET,
    *,
    spec_zone: tzinfo | None = None,
) -> list[datetime]:
    """The start of each day, or other period, from that of `first` to that of `last`."""
    if last < first:
        return []
    zone = chosen_zone(zone, spec_zone)
    days = _first_days(local_time(first, zone).date(), local_time(last, zone).date(), period)
    # A day that a zone left out, as Samoa did in 2011, begins at the same instant as the next.
    return list_of(dict.fromkeys(_first_instant(each, zone) for each in days))


@function(
    name="date_range",
    example="date_range('2024-01-15', '2024-02-03', 'month') == ['2024-01-01', '2024-02-01']",
    fails={"convert", "overrun"},
)
def range_of_dates(first: str, last: str, period: Period = "day") -> list[str]:
    """The same for dates: each from `first` to `last`, or the first day of each period."""
    start, end = (date.fromisoformat(_to_date(each, None)) for each in (first, last))
    return list_of(map(date.isoformat, _first_days(start, end, period)))


def _first_days(first: date, last: date, period: str) -> Iterator[date]:
    if last < first:
        return
    first_day, step = _FIRST_DAY[period], timedelta(_MOST_DAYS[period])
    current, last = first_day(first), first_day(last)
    for _ in range(MAX_RANGE):
        yield current
        if current == last:
            return
        current = first_day(current + step) if last - current > step else last
    raise Failure("overrun", f"the range would have more than {MAX_RANGE:,} dates")


def _first_instant(day: date, zone: tzinfo) -> datetime:
    try:
        return start_of_day(day, zone)
    except OverflowError:
        raise outside_calendar() from None


def _moved(time: datetime, zone: tzinfo, move: Callable[[date], date]) -> datetime:
    """A time of day that the clocks skip moves on by the gap. Of one shown twice, the first."""
    local = local_time(time, zone)
    try:
        if (target := move(local.date())) == local.date():
            return time
        return datetime.combine(target, local.time().replace(fold=0), zone).astimezone(UTC)
    except (OverflowError, ValueError):
        raise outside_calendar() from None
