"""Parsing proxies and lists of proxies, in the notations that people and vendors use."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from scraper.values import lazy
from scraper.values.failures import Refused
from scraper.web.wire import Proxy

# With `h` and `a`, it is the proxy that looks names up.
_SCHEMES = {"socks5": "socks5h", "socks": "socks5h", "socks4": "socks4a"}
_SCHEMES |= {name: name for name in ("http", "https", *_SCHEMES.values())}
_PORTS = {"http": 80, "https": 443}
_HOST = r"(?P<host>\[[0-9a-fA-F:.]+\]|[\w.-]+)"
_AS_URL = re.compile(rf"(?:(?P<login>.*)@)?{_HOST}(?::(?P<port>[0-9]{{1,5}}))?/?")
_AS_VENDOR_LIST = re.compile(rf"{_HOST}:(?P<port>[0-9]{{1,5}}):(?P<login>[^:]*:.*)")
_FORMS = "`http://user:password@host:port`, `socks5://host:port` or `host:port:user:password`"
_MAX_FILE_SIZE = 10_000_000


def proxies_in(text: str, place: str, is_secret: bool) -> list[Proxy]:
    """One entry of `proxies`: a file, or proxies with white space or commas between them."""
    if not (is_secret or re.search(r"://|:[0-9]", text)):
        return _read_file(text) if text else []
    words = re.split(r"\s*,?\s+|,(?=\w+://|[\w.-]+:[0-9]+(?:[,:]|$))", text)
    return [parse_proxy(word, f"{place}: this") for word in words if word]


def parse_proxy(text: str, place: str) -> Proxy:
    """The text may hold a password, so a refusal names only its place."""
    named = re.match(r"(\w+)://", text)
    scheme = _SCHEMES.get(named[1].lower()) if named else "http"
    rest = text[named.end() :] if named else text
    found = _AS_VENDOR_LIST.fullmatch(rest) or _AS_URL.fullmatch(rest)
    if not (scheme and found and text.isprintable() and (named or found["port"])):
        raise Refused(f"{place} is not a proxy: write {_FORMS}")
    port = int(found["port"] or _PORTS.get(scheme, 1080))
    if not 0 < port < 65536:
        raise Refused(f"{place} is not a proxy: there is no port {port}")
    login = found["login"] or ""
    user, _, password = (unquote(login) if found.re is _AS_URL else login).partition(":")
    return Proxy(f"{scheme}://{found['host']}:{port}", user, password)


def _read_file(path: str) -> list[Proxy]:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MAX_FILE_SIZE + 1)
    except OSError as error:
        raise Refused(f"the proxies in {path} cannot be read: {error.strerror}") from None
    if len(data) > _MAX_FILE_SIZE:
        raise Refused(f"{path} is too large for a list of proxies, at over 10 MB")
    lines = lazy.encoding.html_to_unicode("text/plain; charset=utf-8", data)[1].splitlines()
    return [
        parse_proxy(text, f"line {number} of {path}")
        for number, line in enumerate(lines, 1)
        if (text := re.split(r"(?:^|\s)#", line)[0].strip().strip('"'))
    ]


def with_login(proxies: list[Proxy], user: str, password: str) -> list[Proxy]:
    return [each if each.user else replace(each, user=user, password=password) for each in proxies]
