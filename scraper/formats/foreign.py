"""Values that a database or Parquet gives, as JSON."""

from base64 import b64encode
from datetime import timedelta
from decimal import Decimal
from typing import Any

import orjson

from scraper.values.failures import Failure


def as_json(value: Any) -> bytes:
    """Times are ISO 8601, bytes base64, durations seconds, and a NaN or an infinity null."""
    try:
        return orjson.dumps(value, _plain, orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise Failure("convert", f"a value has no form in JSON: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        if not value.is_finite():
            return None
        if value == int(value) and abs(value) < 2**63:
            return int(value)
        if Decimal(repr(float(value))) == value:
            return float(value)
    return str(value)
