"""A zone's calendar days, for windows that count in days of 24 hours from the epoch."""

from datetime import tzinfo

from scraper.runtime.windows.state import from_millis, to_millis
from scraper.typing.event_forms import DAY
from scraper.values.zones import start_of_day

# Every midnight of every zone in use is on a quarter of an hour in UTC.
QUARTER_HOUR = 900_000


class Calendar:
    """A day's nominal start is its midnight in UTC. All times are in milliseconds."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._start = self._end = self._nominal = 0  # of the day that was last asked for

    def nominal(self, time: int) -> int:
        """The nominal start of the day that holds an instant."""
        if not self._start <= time < self._end:
            # A zone is less than a day from UTC.
            nominal = (time // DAY + 1) * DAY
            while self.instant(nominal) > time:
                nominal -= DAY
            self._nominal = nominal
            self._start, self._end = self.instant(nominal), self.instant(nominal + DAY)
        return self._nominal

    def instant(self, nominal: int) -> int:
        """When the day with this nominal start begins in the zone."""
        try:
            return to_millis(start_of_day(from_millis(nominal), self._zone))
        except OverflowError:
            return nominal  # A window that reaches outside the years 1 to 9999 fails later.
