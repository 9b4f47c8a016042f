"""What is stored in place of a secret that a site has repeated, and how it is turned back.

A stand-in begins with a random marker, since a site that could write one would be handed the
secret. There are three kinds:

- A long value from `env` is stored as its variable's name, so a resume may have a newer value.
- A short one may be honest text, which a newer value would falsify. So it has a digest too.
- A login's token is in no variable. It is encrypted with a key made from `env`, which could log in.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache, partial
from hashlib import blake2b
from typing import TYPE_CHECKING

from orjson import dumps

from scraper.values.failures import Refused
from scraper.values.secrets import MASK, SHORTEST_DISTINCT, Vault, spellings_of

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"')


class ValueChanged(Refused):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"`{name}` has another value than the run was begun with. That one was so short that "
            "it may be honest text in the stored flows, which cannot be read without it. Nothing "
            "was changed. Give the earlier value, or begin again with `--fresh`"
        )


class Placeholders:
    def __init__(self, vault: Vault, marker: str) -> None:
        self.short_ones_used: dict[str, str] = {}  # the digest of each, by name
        self._vault, self._marker = vault, marker
        self._forms = {name: _forms_of(value) for name, value in vault.values.items() if value}
        self._sources: dict[bytes, tuple[str, int]] = {}
        for name, forms in self._forms.items():
            for number, form in enumerate(() if _is_setting(vault.values[name]) else forms):
                self._sources.setdefault(form, (name, number))
        self._long = [form for form, (name, _) in self._sources.items() if not self._is_short(name)]
        self._placeholder = re.compile(rf"{marker}-(\w+)(?:-(\d+)(?:-(\w+))?)?~".encode())
        self._digest = cache(self._slow_digest)

    def hide(self, data: bytes, short_too: bool = True) -> bytes:
        """In the strings of JSON, which stays valid."""
        placeholders = self._placeholders_for(data, short_too)
        if not placeholders:
            return data
        swap = _swapper(placeholders, passing=rb"|\\u....|\\.")
        return _STRING.sub(lambda string: b'"%b"' % swap(string[1]), data)

    def hide_anywhere(self, data: bytes, short_too: bool = True) -> bytes:
        placeholders = self._placeholders_for(data, short_too)
        return _swapper(placeholders)(data) if placeholders else data

    def _placeholders_for(self, data: bytes, short_too: bool) -> dict[bytes, str]:
        tokens, forms = self._vault.tokens, self._sources if short_too else self._long
        return {_in_json(t): self._for_token(t) for t in tokens if _in_json(t) in data} | {
            form: self._for_value(*self._sources[form]) for form in forms if form in data
        }

    def show(self, data: bytes) -> bytes:
        """Raises `ValueChanged`."""
        return self._placeholder.sub(self._original, data)

    def verify(self, digests: Mapping[str, str]) -> None:
        for name, digest in digests.items():
            if name not in self._forms or digest != self._digest(name):
                raise ValueChanged(name)

    def _is_short(self, name: str) -> bool:
        return len(self._vault.values[name]) < SHORTEST_DISTINCT

    def _for_value(self, name: str, number: int) -> str:
        named = f"{self._marker}-{name.encode().hex()}-{number}"
        if not self._is_short(name):
            return f"{named}~"
        self.short_ones_used[name] = self._digest(name)
        return f"{named}-{self._digest(name)}~"

    def _for_token(self, spelling: str) -> str:
        token = self._vault.tokens[spelling]
        plain = json.dumps([token, spellings_of(token).index(spelling)]).encode()
        return f"{self._marker}-{self._cipher.encrypt(plain, None).hex()}~"

    def _original(self, placeholder: re.Match[bytes]) -> bytes:
        content, number, digest = (
            bytes.fromhex(placeholder[1].decode()),
            placeholder[2],
            placeholder[3],
        )
        if number is None:
            return self._token(content)
        name = content.decode()
        if digest:
            self.verify({name: digest.decode()})
        return self._forms[name][int(number)] if name in self._forms else placeholder[0]

    def _token(self, encrypted: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            token, number = json.loads(self._cipher.decrypt(encrypted, None))
        except InvalidTag:
            return MASK.encode()  # `env` has changed. Rows would have had it masked anyway.
        self._vault.learn(token)
        return _in_json(spellings_of(token)[number])

    @cached_property
    def _cipher(self) -> AESSIV:
        """It takes no nonce, so a key that holds a token can be looked up again."""
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self._key(self._vault))

    def _slow_digest(self, name: str) -> str:
        return self._key(Vault({name: self._vault.values[name]}))[:4].hex()

    def _key(self, vault: Vault) -> bytes:
        from scraper.web.sealing import Seal

        return blake2b(self._marker.encode(), key=Seal(vault).key).digest()


def _is_setting(value: str) -> bool:
    """It is all over honest text, where the words around a stand-in would give it away."""
    return len(value) <= 2 or value.lower() in ("true", "false")


def _swapper(placeholders: dict[bytes, str], passing: bytes = b"") -> Callable[[bytes], bytes]:
    longest_first = b"|".join(map(re.escape, sorted(placeholders, key=len, reverse=True)))
    swap = re.compile(longest_first + passing).sub
    return partial(swap, lambda found: placeholders.get(found[0], "").encode() or found[0])


def _forms_of(value: str) -> list[bytes]:
    """In a fixed order. The last two are as a page's bytes and a window's events are stored."""
    in_page = value.encode(errors="replace").decode("latin-1")
    return [*map(_in_json, (*spellings_of(value), in_page)), json.dumps(value)[1:-1].encode()]


@lru_cache(maxsize=4096)
def _in_json(text: str) -> bytes:
    return dumps(text.encode(errors="replace").decode())[1:-1]
