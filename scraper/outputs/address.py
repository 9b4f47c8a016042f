"""Where a PostgreSQL database is."""

from __future__ import annotations

import re

from scraper.values.secrets import Secret, Variable

SCHEMES = ("postgresql://", "postgres://")
# A password may hold any character, even `@`. But `host:5432/name?user=a@b` has none.
_PASSWORD = re.compile(r"(?<=://)([^:/@]*):(?!\d+/[^?@]*\?).*(?=@)|(password\s*=)[^&]*", re.DOTALL)


class DatabaseUrl(str):
    """A URL whose text is safe to show: it has no password, and names any secret's variable."""

    url: Secret

    def __new__(cls, url: str | Secret) -> DatabaseUrl:
        url = url if isinstance(url, Secret) else Secret((url,))
        text = "".join(
            f"${{env.{p.name}}}" if isinstance(p, Variable) else str(Secret((p,)))
            for p in url.parts
        )
        address = super().__new__(cls, _PASSWORD.sub(r"\1\2", text))
        address.url = url
        return address
