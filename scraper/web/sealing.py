"""Keeping secrets out of what sites send us and we store: cookies, and cached pages."""

import hashlib
import re
from functools import cached_property

from scraper.values.secrets import MASK, Vault


class Seal:
    """Swaps the values of `env` for stand-ins, which only the same environment turns back.

    Masking would not do: a user name of `admin` would damage each page that has the word.
    """

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._spellings = [each.encode(errors="replace") for each in vault.spellings]
        self._any = re.compile(b"|".join(map(re.escape, self._spellings)))

    @cached_property
    def key(self) -> bytes:
        """Stands for the environment. It is slow to make, so it is no quick test of a password."""
        if not self._spellings:
            return b""
        return hashlib.scrypt(b"\0".join(self._spellings), salt=b"scraper", n=2**14, r=8, p=1)

    @cached_property
    def _marker(self) -> bytes:
        # A site that could write a stand-in would be handed the secret.
        return hashlib.blake2b(self.key, digest_size=12).hexdigest().encode()

    def close(self, data: bytes) -> bytes:
        """Tokens from a login are masked for good, as the next run has others."""
        for token in self._vault.tokens:
            data = data.replace(token.encode(errors="replace"), MASK.encode())
        if not self._spellings:
            return data
        number = self._spellings.index
        return self._any.sub(lambda found: b"%b%d~" % (self._marker, number(found[0])), data)

    def open(self, data: bytes) -> bytes:
        if not self._spellings:
            return data
        return re.sub(self._marker + rb"(\d+)~", lambda found: self._spellings[int(found[1])], data)
