"""The clock behind a spec's `now()`, which tests can replace."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A timer does not notice that the clock was set, or that the machine slept. So whatever waits for
# a time of day looks at the clock this often.
CLOCK_CHECK_SECONDS = 10.0

# Set this to a function that gives an aware time in UTC, and every task started later has it too.
CLOCK: ContextVar[Callable[[], datetime]] = ContextVar("clock", default=lambda: datetime.now(UTC))


def now() -> datetime:
    return CLOCK.get()()
