"""Redaction that can be undone: a secret that a site repeats is stored as a placeholder.

Masking would not do, since a link has to work after a resume, and a user name of `admin` would
damage each cached page that has the word. Every placeholder begins with a marker that a site
cannot guess, because a site that could write a placeholder would be sent the secret.
"""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from binascii import unhexlify
from collections.abc import Callable, Container, Mapping
from functools import cache, cached_property, lru_cache, partial
from hashlib import blake2b, scrypt
from typing import TYPE_CHECKING

from orjson import dumps

from scraper.values.failures import Refused
from scraper.values.secrets import MASK, SHORTEST_DISTINCT, Vault, spellings_of

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_JSON_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"')
_JSON_ESCAPE = rb"|\\u....|\\."


class ValueChanged(Refused):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"`{name}` has another value than the run was begun with. That one was so short that "
            "it may be honest text in the stored flows, which cannot be read without it. Nothing "
            "was changed. Give the earlier value, or begin again with `--fresh`"
        )


class _Codec(ABC):
    """Replaces secrets and restores them. A subclass gives the notation of its placeholders."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    @property
    @abstractmethod
    def _marker(self) -> str:
        """What every placeholder begins with."""

    @cached_property
    def key(self) -> bytes:
        """Derived from all the values of `env`."""
        return _derive_key(self._vault)

    def hide(self, data: bytes, short_too: bool = True) -> bytes:
        placeholders = self._placeholders_for(data, short_too)
        return _replacer(placeholders)(data) if placeholders else data

    def hide_in_json(self, data: bytes, short_too: bool = True) -> bytes:
        """Changes only the insides of strings, and no part of an escape, so JSON stays valid."""
        if not (placeholders := self._placeholders_for(data, short_too)):
            return data
        replace = _replacer(placeholders, skipping=_JSON_ESCAPE)
        return _JSON_STRING.sub(lambda string: b'"%b"' % replace(string[1]), data)

    def show(self, data: bytes) -> bytes:
        return self._pattern.sub(self._original, data) if self._pattern else data

    @cached_property
    @abstractmethod
    def _pattern(self) -> re.Pattern[bytes] | None:
        """Matches a placeholder, if there can be any."""

    @abstractmethod
    def _placeholders_for(self, data: bytes, short_too: bool) -> dict[bytes, str]:
        """The placeholder for each secret that is in `data`."""

    @abstractmethod
    def _original(self, placeholder: re.Match[bytes]) -> bytes: ...

    def _for_token(self, spelling: str, token: str, is_signature: bool = False) -> str:
        number = 0 if spelling == token else spellings_of(token).index(spelling)
        return self._encrypted(token, number, *["signature"] * is_signature)

    def _for_other_spellings(self, data: bytes, listed: Container[bytes]) -> dict[bytes, str]:
        """These have no number, so their bytes are encrypted as they are."""
        others = self._vault.other_spellings_in(data)
        found = (each.encode(errors="surrogateescape") for each in others)
        return {s: self._encrypted(s.decode("latin-1"), None) for s in found if s not in listed}

    def _encrypted(self, *parts: str | int | None) -> str:
        return f"{self._marker}-{self._cipher.encrypt(json.dumps(parts).encode(), None).hex()}~"

    def _for_signatures(self, data: bytes) -> dict[bytes, str]:
        found = self._vault.signatures_in(data)
        return {each.encode(): self._for_token(each, found[each], True) for each in found}

    def _token(self, encrypted: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            token, number, *is_signature = json.loads(self._cipher.decrypt(encrypted, None))
        except InvalidTag:
            return MASK.encode()  # `env` has changed. Rows would have had the token masked anyway.
        if number is None:
            return str(token).encode("latin-1")
        (self._vault.learn_signature if is_signature else self._vault.learn)(token)
        return _in_json(spellings_of(token)[number])

    @cached_property
    def _cipher(self) -> AESSIV:
        """AES-SIV is deterministic, so a stored key that holds a token can be looked up again."""
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(self._salted(self.key))

    def _salted(self, key: bytes) -> bytes:
        return blake2b(self._marker.encode(), key=key).digest()


class PageCodec(_Codec):
    """For cached pages and cookies, which outlive a journal and are valid for one `env` only.

    The marker is derived from `env`, and a placeholder is the number of a spelling in the vault,
    or an encrypted signature or other spelling.
    """

    def __init__(self, vault: Vault) -> None:
        super().__init__(vault)
        self._spellings = [each.encode(errors="replace") for each in vault.spellings]

    def hide(self, data: bytes, short_too: bool = True) -> bytes:
        """A login's tokens are masked for good, since the next run has others."""
        for token in self._vault.tokens:
            data = data.replace(token.encode(errors="replace"), MASK.encode())
        return super().hide(data, short_too)

    @cached_property
    def _marker(self) -> str:
        return blake2b(self.key, digest_size=12).hexdigest()

    @cached_property
    def _pattern(self) -> re.Pattern[bytes] | None:
        return re.compile(rf"{self._marker}(?:(\d+)|-(\w+))~".encode()) if self._spellings else None

    def _placeholders_for(self, data: bytes, short_too: bool) -> dict[bytes, str]:
        values = {s: f"{self._marker}{n}~" for n, s in enumerate(self._spellings) if s in data}
        return values | self._for_signatures(data) | self._for_other_spellings(data, values)

    def _original(self, placeholder: re.Match[bytes]) -> bytes:
        number, encrypted = placeholder.groups()
        return self._spellings[int(number)] if number else self._token(unhexlify(encrypted))


class JournalCodec(_Codec):
    """For a run's JSON, which a resume may read with another `env`. The marker is random.

    - A long value is stored as its variable's name, so a resume gets the newer value.
    - A short value may be ordinary text, which a newer one would falsify. So it has a digest too,
      and `show` raises `ValueChanged` if that does not match.
    - A login's token is in no variable. It is encrypted with the key, as `env` could log in anyway.
      So is a signature, and a long value that a site has escaped in a way of its own.
    """

    def __init__(self, vault: Vault, marker: str) -> None:
        super().__init__(vault)
        self.short_digests: dict[str, str] = {}  # of the short values that were hidden, by name
        self._random_marker = marker
        self._forms = {name: _forms_of(value) for name, value in vault.values.items() if value}
        self._sources: dict[bytes, tuple[str, int]] = {}
        for name, forms in self._forms.items():
            for number, form in enumerate(() if _is_setting(vault.values[name]) else forms):
                self._sources.setdefault(form, (name, number))
        self._long = [form for form, (name, _) in self._sources.items() if not self._is_short(name)]
        self._digest = cache(
            lambda name: self._salted(_derive_key(Vault({name: vault.values[name]})))[:4].hex()
        )

    @property
    def _marker(self) -> str:
        return self._random_marker

    def verify(self, digests: Mapping[str, str]) -> None:
        for name, digest in digests.items():
            if name not in self._forms or digest != self._digest(name):
                raise ValueChanged(name)

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        return re.compile(rf"{self._marker}-(\w+)(?:-(\d+)(?:-(\w+))?)?~".encode())

    def _placeholders_for(self, data: bytes, short_too: bool) -> dict[bytes, str]:
        tokens, forms = self._vault.tokens, self._sources if short_too else self._long
        return (
            self._for_signatures(data)
            | self._for_other_spellings(data, self._sources)
            | {_in_json(t): self._for_token(t, tokens[t]) for t in tokens if _in_json(t) in data}
            | {form: self._for_value(*self._sources[form]) for form in forms if form in data}
        )

    def _is_short(self, name: str) -> bool:
        return len(self._vault.values[name]) < SHORTEST_DISTINCT

    def _for_value(self, name: str, number: int) -> str:
        named = f"{self._marker}-{name.encode().hex()}-{number}"
        if not self._is_short(name):
            return f"{named}~"
        self.short_digests[name] = self._digest(name)
        return f"{named}-{self._digest(name)}~"

    def _original(self, placeholder: re.Match[bytes]) -> bytes:
        in_hex, number, digest = placeholder.groups()
        content = bytes.fromhex(in_hex.decode())
        if number is None:
            return self._token(content)
        name = content.decode()
        if digest:
            self.verify({name: digest.decode()})
        return self._forms[name][int(number)] if name in self._forms else placeholder[0]


def _derive_key(vault: Vault) -> bytes:
    """scrypt is slow, so that what is stored gives no quick way to test guesses at a password."""
    secrets = "\0".join(vault.spellings).encode(errors="replace")
    return secrets and scrypt(secrets, salt=b"scraper", n=2**14, r=8, p=1)


def _replacer(placeholders: dict[bytes, str], skipping: bytes = b"") -> Callable[[bytes], bytes]:
    longest_first = b"|".join(map(re.escape, sorted(placeholders, key=len, reverse=True)))
    replace = re.compile(longest_first + skipping).sub
    return partial(replace, lambda found: placeholders.get(found[0], "").encode() or found[0])


def _is_setting(value: str) -> bool:
    """Such a value is so common in text that the words around a placeholder would give it away."""
    return len(value) <= 2 or value.lower() in ("true", "false")


def _forms_of(value: str) -> list[bytes]:
    """How a value may look in JSON, in a fixed order, since a placeholder holds the index.

    The last two are how a page's bytes and a window's events are stored.
    """
    in_page = value.encode(errors="replace").decode("latin-1")
    return [*map(_in_json, (*spellings_of(value), in_page)), json.dumps(value)[1:-1].encode()]


@lru_cache(maxsize=4096)
def _in_json(text: str) -> bytes:
    return dumps(text.encode(errors="replace").decode())[1:-1]
