"""The functions that work on secrets too. The vault applies them when it reveals one."""

import binascii
from collections.abc import Callable

from scraper.values.limits import check_text

_TO_URL_SAFE = str.maketrans("+/", "-_", "=")
ALGORITHMS = ("sha256", "sha512", "sha384", "sha1", "md5")
ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "base64": lambda data: binascii.b2a_base64(data, newline=False).decode(),
    "base64url": lambda data: ENCODINGS["base64"](data).translate(_TO_URL_SAFE),
}


def base64(text: str) -> str:
    data = _bytes(text)
    check_text((len(data) + 2) // 3 * 4)
    return ENCODINGS["base64"](data)


def sha256(text: str) -> str:
    import hashlib

    return hashlib.sha256(_bytes(text)).hexdigest()


def hmac(key: str, message: str, algorithm: str, encoding: str) -> str:
    from hmac import digest

    return ENCODINGS[encoding](digest(_bytes(key), _bytes(message), algorithm))


def _bytes(text: str) -> bytes:
    # An environment variable may hold bytes that are not UTF-8.
    return text.encode(errors="surrogateescape")


BY_NAME: dict[str, Callable[..., str]] = {"base64": base64, "sha256": sha256, "hmac": hmac}
