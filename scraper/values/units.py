"""Durations, sizes and rates, as specs write them."""

import re

from scraper.values.failures import Failure

_NUMBER = r"\d{1,12}(?:\.\d{1,9})?"
_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def parse_duration(text: str) -> float:
    """Seconds, from `500ms`, `1.5s` or `1h30m`."""
    part = rf"\s*({_NUMBER})\s*(ms|s|m|h|d)"
    if text != "0" and not re.fullmatch(rf"(?:{part})+\s*", text):
        raise _not_a("duration", text, "a number and one of ms, s, m, h or d, as in `2s`")
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))


def parse_size(text: str) -> int:
    """Bytes, from `64MB`, `512KiB` or `1000`."""
    found = re.fullmatch(rf"({_NUMBER})\s*([kmg]i?b|b)?", text.lower())
    if not found or float(found[1]) == 0:
        raise _not_a("size", text, "a number and one of B, KB, MB or GB, as in `64MB`")
    return int(float(found[1]) * _BYTES[found[2] or "b"])


def parse_rate(text: str) -> float:
    """The seconds between two events, from `5/s` or `100/15m`."""
    found = re.fullmatch(rf"({_NUMBER})\s*/\s*({_NUMBER})?\s*(ms|s|m|h|d)", text)
    if not found or float(found[1]) == 0 or float(found[2] or 1) == 0:
        raise _not_a("rate", text, "a count and a duration, as in `5/s` or `100/15m`")
    return float(found[2] or 1) * _SECONDS[found[3]] / float(found[1])


def _not_a(what: str, text: str, form: str) -> Failure:
    return Failure("convert", f"`{text}` is not a {what}: write {form}", cause=f"not a {what}")
