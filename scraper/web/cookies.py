"""A cookie jar that behaves as a browser's (RFC 6265), and that the journal can save.

The standard library's takes longer over one request than a whole fetch may, knows no public
suffixes, and cannot tell whether it has changed. Text here is Latin-1, so bytes go back unchanged.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from scraper.values import urls
from scraper.web.dates import timestamp

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

MAX_COOKIE_SIZE = 4096
MAX_PER_DOMAIN = 180
MAX_DOMAINS = 3000

_has_control = re.compile(r"[\0-\x08\n-\x1f\x7f]").search
_is_seconds = re.compile(r"-?[0-9]+").fullmatch
_LONGEST_LIFE = 400 * 86_400

CookieKey = tuple[str, str, str]


class Cookie(NamedTuple):
    name: str
    value: str
    domain: str
    subdomains: bool
    path: str
    secure: bool
    expires: float | None
    http_only: bool = False

    @property
    def key(self) -> CookieKey:
        return self.domain, self.name, self.path

    def as_text(self) -> dict[str, str]:
        """As specs and Chromium show a cookie. A dot before the domain takes in its subdomains."""
        return {
            "name": self.name.encode("latin-1").decode(errors="replace"),
            "value": self.value.encode("latin-1").decode(errors="replace"),
            "domain": "." * self.subdomains + self.domain,
            "path": self.path,
        }

    @classmethod
    def from_text(cls, shown: Mapping[str, str]) -> "Cookie":
        name, value = (shown[key].encode().decode("latin-1") for key in ("name", "value"))
        domain, path = shown["domain"], shown.get("path") or "/"
        return cls(name, value, domain.removeprefix("."), domain.startswith("."), path, False, None)

    def recoded(self, recode: Callable[[bytes], bytes]) -> "Cookie":
        return self._replace(value=recode(self.value.encode("latin-1")).decode("latin-1"))


class Jar:
    """The cookies of one session. `version` goes up with each change."""

    def __init__(self) -> None:
        # Domains are in order of last use; a domain's cookies, by name and path, oldest first.
        self._domains: dict[str, dict[tuple[str, str], Cookie]] = {}
        self.version = 0

    def __iter__(self) -> Iterator[Cookie]:
        return (cookie for cookies in self._domains.values() for cookie in cookies.values())

    def matching(self, url: str, host: str) -> list[Cookie]:
        """The cookies to send to a URL, longest path first."""
        if not self._domains:
            return []
        found = []
        path, secure, now = _path(url), _is_secure(url, host), time.time()
        for domain in _domains_of(host):
            if cookies := self._domains.pop(domain, None):
                self._domains[domain] = cookies
                found += [
                    cookie
                    for cookie in cookies.values()
                    if (cookie.subdomains or domain == host)
                    and (secure or not cookie.secure)
                    and (cookie.expires is None or cookie.expires > now)
                    and (cookie.path == "/" or _is_within(path, cookie.path))
                ]
        return sorted(found, key=lambda cookie: -len(cookie.path))

    def receive(self, line: bytes, url: str) -> Cookie | None:
        """Takes the value of one Set-Cookie field, and returns the cookie unless it is refused."""
        cookie = _parse(line.decode("latin-1"), url)
        if cookie:
            self.store(cookie)
        return cookie

    def of_host(self, host: str) -> list[Cookie]:
        """The cookies of a host and the domains above it, whatever their path or age."""
        return [each for name in _domains_of(host) for each in self._domains.get(name, {}).values()]

    def store(self, cookie: Cookie) -> None:
        """An expired cookie removes the stored one with its name, domain and path."""
        if cookie.expires is None or cookie.expires > time.time():
            self._put(cookie)
        elif self._domains.get(cookie.domain, {}).pop((cookie.name, cookie.path), None):
            self.version += 1

    def _put(self, cookie: Cookie) -> None:
        cookies = self._domains.setdefault(cookie.domain, {})
        if cookies.get((cookie.name, cookie.path)) == cookie:
            return
        cookies[cookie.name, cookie.path] = cookie
        self.version += 1
        if len(cookies) > MAX_PER_DOMAIN:
            # Whatever expires soonest goes first, so a flood of trackers spares a login.
            del cookies[min(cookies, key=lambda key: cookies[key].expires or float("inf"))]
        if len(self._domains) > MAX_DOMAINS:
            del self._domains[next(iter(self._domains))]


def changes(before: Mapping[CookieKey, Cookie], after: Mapping[CookieKey, Cookie]) -> list[Cookie]:
    """The cookies that are new or different, and those that are gone, as expired ones."""
    gone = [cookie._replace(expires=1) for key, cookie in before.items() if key not in after]
    return gone + [cookie for key, cookie in after.items() if before.get(key) != cookie]


def site_of(url: str) -> str:
    """The widest domain that can share cookies with a URL's host."""
    host = urls.host(url)
    return (len(_domains_of(host)) > 1 and _suffixes().privatesuffix(host)) or host


def _parse(line: str, url: str) -> Cookie | None:
    pair, *rest = line.split(";")
    if len(pair) > MAX_COOKIE_SIZE or _has_control(line):
        return None
    name, value = _split(pair) if "=" in pair else ("", pair.strip(" \t"))
    attributes = {key.lower(): text for key, text in map(_split, rest) if len(text) <= 1024}
    host = urls.host(url)
    secure = "secure" in attributes
    if not (name or value) or (secure and not _is_secure(url, host)):
        return None
    domain = attributes.get("domain", "").lower().removeprefix(".")
    if domain and domain not in _domains_of(host):
        return None
    subdomains = bool(domain) and _suffixes().is_private(domain)
    if domain and not subdomains and domain != host:
        return None
    path = attributes.get("path", "")
    if not path.startswith("/"):
        path = _path(url).rpartition("/")[0] or "/"
    expires, http_only = _expiry(attributes), "httponly" in attributes
    return Cookie(name, value, domain or host, subdomains, path, secure, expires, http_only)


def _split(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(" \t"), value.strip(" \t")


def _expiry(attributes: dict[str, str]) -> float | None:
    if _is_seconds(seconds := attributes.get("max-age", "")):
        return time.time() + max(-1, min(int(seconds), _LONGEST_LIFE))
    return timestamp(attributes["expires"]) if "expires" in attributes else None


def _path(url: str) -> str:
    return url[url.find("/", len("https://")) :].partition("#")[0].partition("?")[0]


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder[-1] == "/" else folder + "/")


def _is_secure(url: str, host: str) -> bool:
    """Browsers send Secure cookies to loopback too, without TLS."""
    return url.startswith("https:") or host in ("localhost", "127.0.0.1", "[::1]")


@lru_cache(maxsize=1024)
def _domains_of(host: str) -> tuple[str, ...]:
    """The host and each domain above it. An IP address has none above it."""
    labels = host.split(".")
    if labels[-1].isdigit():
        return (host,)
    return tuple(".".join(labels[start:]) for start in range(len(labels)))


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
