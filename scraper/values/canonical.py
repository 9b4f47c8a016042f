"""Canonical JSON: equal values give the same text, which can then serve as a key."""

import json
from typing import Any

from scraper.values.conversions import to_text

_encode = json.JSONEncoder(
    ensure_ascii=False, sort_keys=True, separators=(",", ":"), default=to_text
).encode


def canonical(value: Any) -> str:
    """JSON with its fields in order, and 1.0 as 1."""
    return str(value) if type(value) is int else _encode(_normal(value))


def _normal(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _normal(field) for name, field in value.items()}
    if isinstance(value, list):
        return [_normal(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if is_whole else value
