"""When another attempt is worth making, and how long to wait for it."""

import random

DEFAULT_RETRIES = 3
IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE", "QUERY"})
LONGEST_PAUSE = 3600.0
"""The most that a site can make us wait, by a rate limit or by Crawl-delay."""

_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 60.0


def is_transient(status: int) -> bool:
    return 500 <= status < 600 or status in (408, 429)


def back_off(retries_so_far: int) -> float:
    longest = min(_LONGEST_BACK_OFF, _FIRST_BACK_OFF * 2.0 ** min(retries_so_far, 30))
    return random.uniform(longest / 2, longest)
