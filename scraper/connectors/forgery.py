"""Detecting cross-site request forgery: requests that a web page makes through a browser."""

from collections.abc import Container, Mapping
from functools import lru_cache
from ipaddress import ip_address


def forgery_reason(headers: Mapping[bytes, bytes], hosts: Container[str]) -> str | None:
    """Why the request may be forged, or None if it is the user's own."""
    # DNS rebinding: a page whose name points at this machine is same-origin to the browser.
    name, is_address = _host(headers.get(b"host", b"localhost"))
    if not (is_address or name == "localhost" or name in hosts):
        return "its `Host` is neither an address, nor `localhost`, nor listed in `hosts`"
    if b"sec-purpose" in headers:
        return "a browser is only prefetching it"
    site = headers.get(b"sec-fetch-site")
    if site in (b"none", b"same-origin"):
        return None
    if site or b"origin" in headers:
        return "it comes from a web page"
    # Over plain HTTP, browsers say where a request comes from only if it goes to loopback.
    if headers.get(b"user-agent", b"").startswith(b"Mozilla/") and b"accept-language" in headers:
        return "it comes from a browser that does not say whether a web page made it"
    return None


@lru_cache(maxsize=16)
def _host(header: bytes) -> tuple[str, bool]:
    text = header.decode("latin-1").lower()
    name = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
    try:
        ip_address(name)
    except ValueError:
        return name, False
    return name, True
