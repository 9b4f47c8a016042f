"""Telling a rate limit from other refusals, and reading how long the site asks us to wait."""

import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from http import HTTPStatus

from scraper.web.dates import timestamp
from scraper.web.retries import LONGEST_PAUSE

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(rf"({_NUMBER})(ms|s|m|h)")
# No wait is this long, so a larger number is a Unix time, in seconds or in milliseconds.
_UNIX_SECONDS, _UNIX_MILLISECONDS = 1e9, 1e12
# A suffix names one of several quotas, as in `x-ratelimit-reset-tokens`.
_RESET_HEADER = re.compile(r"((?:[\w-]+-)?rate-?limit(?:-[\w-]+)?)-reset(-after)?(-[\w-]+)?")
_PARAMETER = re.compile(rf"\b(\w+)=({_NUMBER})")
_LONGEST_VALUE = 200


def effective_status(status: int, headers: Mapping[str, str]) -> int:
    """429 for a 403 that announces a rate limit, as some APIs send. Any other status as it is."""
    if status == 403 and ("retry-after" in headers or any(True for _ in _resets(headers))):
        return HTTPStatus.TOO_MANY_REQUESTS
    return status


def requested_pause(status: int, headers: Mapping[str, str]) -> float:
    """The seconds that a response with this effective status asks us to wait, or 0."""
    seconds = _seconds(headers.get("retry-after", ""), headers)
    if seconds is None and status == HTTPStatus.TOO_MANY_REQUESTS:
        seconds = max(_resets(headers), default=None)
    return max(0.0, min(seconds or 0.0, LONGEST_PAUSE))


def _resets(headers: Mapping[str, str]) -> Iterator[float]:
    """The seconds until each quota is renewed, leaving out those that are not used up.

    APIs describe their quotas on every response, also on one that refuses for another reason.
    """
    for name in headers:
        if not (found := _RESET_HEADER.fullmatch(name[:_LONGEST_VALUE])):
            continue
        prefix, is_relative, quota = found.groups("")
        if not is_relative and f"{prefix}-reset-after{quota}" in headers:
            continue
        left = re.match(_NUMBER, headers.get(f"{prefix}-remaining{quota}", ""))
        seconds = _seconds(headers[name], headers)
        if seconds is not None and not (left and float(left[0]) >= 1):
            yield seconds
    # The IETF draft has `"name";r=0;t=30` for each quota, and had `remaining=0, reset=30` before.
    for quota in re.split(r",(?!\s*\w+=)", headers.get("ratelimit", "")[: 5 * _LONGEST_VALUE]):
        given = {name: float(value) for name, value in _PARAMETER.findall(quota)}
        seconds = given.get("t", given.get("reset"))
        if seconds is not None and given.get("r", given.get("remaining", 0)) < 1:
            yield seconds


def _seconds(text: str, headers: Mapping[str, str]) -> float | None:
    """Reads seconds, a duration such as `1m30s`, a Unix time or a date. None for anything else."""
    text = text[:_LONGEST_VALUE]
    if text and not _DURATION_PART.sub("", text):
        return sum(float(number) * _UNITS[unit] for number, unit in _DURATION_PART.findall(text))
    # A header that was sent twice has both values, with a comma between them.
    if found := re.fullmatch(rf"({_NUMBER})(?:,.*)?", text):
        number = float(found[1])
        if number < _UNIX_SECONDS:
            return number
        until: float | None = number if number < _UNIX_MILLISECONDS else number / 1000
    else:
        until = _date(text)
    # The server's own clock counts, since it may be far from ours.
    return until and until - (timestamp(headers.get("date", "")) or time.time())


def _date(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        until = timestamp(text)
        if until and (offset := re.search(r":\d\d (?:GMT)?([+-])(\d\d):?(\d\d)", text)):
            until -= int(f"{offset[1]}1") * (int(offset[2]) * 3600 + int(offset[3]) * 60)
        return until
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
