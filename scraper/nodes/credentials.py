"""Secrets on their way into a request, and out of the URL of its page."""

import re
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from scraper.api import SECRET, STR, Map, Scope, Secret, Template
from scraper.values.secrets import Vault

_LONG_SECRET = 12


@dataclass(frozen=True)
class Auth:
    user: Template | None = None
    password: Template | None = None
    bearer: Template | None = None


def masked_url(url: str, vault: Vault, wholly: bool) -> str:
    if wholly:
        return vault.mask(url)
    # In the path, only secrets too long to be there by chance are masked. A short one, such as a
    # user name, may well be a part of it, and masking that would break the page's relative links.
    before, *after = re.split("(?=[?#])", url, maxsplit=1)
    path = before.index("/", len("https://"))
    return before[:path] + vault.mask(before[path:], _LONG_SECRET) + vault.mask("".join(after))


def is_credential(name: str, value: Any) -> bool:
    return isinstance(value, Secret) or name.lower() in ("authorization", "cookie")


def authorization(scope: Scope, auth: Auth) -> Callable[[Map, Vault], str]:
    given = {
        each.name: scope.expr(term, STR, SECRET)
        for each in fields(auth)
        if (term := getattr(auth, each.name))
    }
    if given.keys() not in ({"user", "password"}, {"user"}, {"bearer"}):
        message = "`auth` takes `user` and `password`, or `bearer`"
        scope.error("bad-value", message, scope.option_span("auth"))

    def header(values: Map, vault: Vault) -> str:
        texts = {name: vault.reveal(value(values)) for name, value in given.items()}
        if "bearer" in texts:
            return f"Bearer {texts['bearer']}"
        pair = f"{texts['user']}:{texts.get('password', '')}"
        encoded = b64encode(pair.encode()).decode()
        if any(value.type is SECRET for value in given.values()):
            vault.learn(encoded)
        return f"Basic {encoded}"

    return header


def revealed(value: Any, vault: Vault) -> Any:
    if isinstance(value, dict):
        return {name: revealed(part, vault) for name, part in value.items()}
    if isinstance(value, list):
        return [revealed(part, vault) for part in value]
    return vault.reveal(value) if isinstance(value, Secret) else value
