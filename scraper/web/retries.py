"""When another attempt is worth making, and how long to wait for it."""

import random
import time

from scraper.web.dates import timestamp
from scraper.web.headers import Headers

DEFAULT_RETRIES = 3
IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE", "QUERY"})
LONGEST_PAUSE = 3600.0
"""The most that a site can make us wait, by Retry-After or by Crawl-delay."""

_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 60.0


def is_transient(status: int) -> bool:
    return 500 <= status < 600 or status in (408, 429)


def back_off(retries_so_far: int) -> float:
    longest = min(_LONGEST_BACK_OFF, _FIRST_BACK_OFF * 2.0 ** min(retries_so_far, 30))
    return random.uniform(longest / 2, longest)


def retry_after(headers: Headers) -> float | None:
    """The seconds that a response asks us to wait."""
    values = headers.raw(b"retry-after")
    if not values:
        return None
    if values[0].replace(b".", b"", 1).isdigit():
        return min(float(values[0]), LONGEST_PAUSE)
    until = timestamp(values[0].decode("latin-1"))
    if until is None:
        return None
    # By the server's own clock, which may be far from ours.
    now = timestamp(headers.get("date", "")) or time.time()
    return max(0.0, min(until - now, LONGEST_PAUSE))
