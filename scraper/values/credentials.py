"""Telling a credential that is not from `env` by its name or its looks. It errs towards yes."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These are distinct enough to count inside a word, as in `csrfmiddlewaretoken` and `PHPSESSID`.
_STEMS = re.compile(
    "token|secret|passw|passphrase|passcode|cookie|session|sessid|sesskey|csrf|xsrf|signature"
    "|credential|authoriz|authent|apikey|accesskey|authkey|appkey|privatekey|bearer|nonce|hmac|jwt"
)
_WORDS = {"key", "auth", "oauth", "sig", "sign", "sid", "pass", "pwd", "pw", "pin", "otp", "totp"}
_WORDS |= {"appid", "ticket", "crumb", "sess", "dtsg"}
# As in `pageToken` and `sort_key`.
_HARMLESS = {"page", "next", "continuation", "pagination", "sort"}
_NAMED = re.compile(r"""(?<![\w.-])([\w.-]+)\\?["']?\s*[=:>]""")
_FORM_PART = re.compile(r"""\bname=["']([^"']{1,100})""")

TOKEN = re.compile(r"(?<![\w-])eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*|(?<=\bBearer )[\w.~+/=-]{8,}")
"""A JSON Web Token, or what follows `Bearer`."""


@lru_cache(maxsize=1024)
def names_credential(name: str) -> bool:
    """Whether a header, a parameter or a field of this name is likely to hold one."""
    words = [word.lower() for word in _WORD.findall(name)]
    if words[1:] and words[0] in _HARMLESS and words[-1] in ("token", "key") and not words[2:]:
        return False
    return bool(_STEMS.search("".join(words)) or _WORDS.intersection(words))


def holds_credential(text: str) -> bool:
    """Whether a text has a token, or has such a name in JSON, XML, a query or a form."""
    names = _NAMED.findall(text) + _FORM_PART.findall(text)
    return bool(TOKEN.search(text)) or any(map(names_credential, names))
