"""Connecting to a user's PostgreSQL database.

A pooler such as PgBouncer may give each transaction another server session. So no statement is
prepared, and every setting ends with its transaction.
"""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from scraper.formats.format import Unusable
from scraper.outputs.address import DatabaseUrl
from scraper.outputs.tables import LOCK_SECONDS
from scraper.values.secrets import MASK, Vault

Connection = psycopg.Connection[Any]

_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 30, "application_name": "scraper"}
_SETTINGS = {
    # Values come back the same, and whole, however the server is set up to print them.
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": 3,
    "bytea_output": "hex",
    # The journal forgets a change once it is committed, so a crash of the server must not undo it.
    "synchronous_commit": "on",
    "lock_timeout": f"{LOCK_SECONDS}s",
}
# Every transaction begins with these statements.
LOCAL_SETTINGS = "; ".join(f"SET LOCAL {name} = '{to}'" for name, to in _SETTINGS.items())


class Unreachable(Unusable):
    """The server cannot be reached, for now."""


def connect(address: DatabaseUrl, vault: Vault) -> Connection:
    """A connection that commits each statement, and takes parameters as `$1`."""
    try:
        given = conninfo_to_dict(vault.reveal(address.url))
    except KeyError as error:
        raise Unusable(f"its URL needs the variable {error}, which `env` no longer lists") from None
    except (psycopg.Error, ValueError):
        raise Unusable("that is not a URL such as postgresql://user:password@host/name") from None
    try:
        options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        return psycopg.connect(
            **options, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        )
    except (psycopg.Error, ValueError) as error:
        cause = str(error).partition("\n")[0]
        # libpq quotes parts of the URL, and those of a mistyped one may be parts of a password.
        if address.url.parts != (address,):
            cause = re.sub(
                r"\".*\"|'.*'|\(.*\)|(?<=port )\d+", MASK, cause.rpartition("failed: ")[2]
            )
        raise Unreachable(f"cannot connect: {vault.mask(cause)}") from None


def cause_of(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).partition("\n")[0]
