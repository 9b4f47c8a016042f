"""The proxies that `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy` ask for."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from ipaddress import ip_address, ip_network

from scraper.values import urls
from scraper.web.proxy_lists import parse_proxy
from scraper.web.wire import Proxy


class ProxyVariables:
    """Reads the environment once. Raises `Refused` for a value that is not a proxy."""

    def __init__(self) -> None:
        self._by_scheme = {scheme: _proxy_for(scheme) for scheme in ("http", "https")}
        self._exceptions = tuple(re.findall(r"[^,\s]+", _variable("no_proxy")[1].lower()))

    def __bool__(self) -> bool:
        return any(self._by_scheme.values())

    def proxy_for(self, origin: str) -> Proxy | None:
        if _is_exempt(origin, self._exceptions):
            return None
        return self._by_scheme[origin.partition(":")[0]]


def _variable(name: str) -> tuple[str, str]:
    """The name as it is set, and the value. Lower case wins, even if it is empty."""
    name = name if name in os.environ else name.upper()
    return name, os.environ.get(name, "").strip()


def _proxy_for(scheme: str) -> Proxy | None:
    for name, value in map(_variable, (f"{scheme}_proxy", "all_proxy")):
        if value:
            return replace(parse_proxy(value, f"the variable {name}"), variable=name)
    return None


@lru_cache(maxsize=1024)
def _is_exempt(origin: str, exceptions: tuple[str, ...]) -> bool:
    host = urls.host(origin)
    port = origin.rpartition(host)[2][1:] or ("443" if origin.startswith("https:") else "80")
    return any(_covers(entry, host.strip("[]").rstrip("."), port) for entry in exceptions)


def _covers(entry: str, host: str, port: str) -> bool:
    """Whether one entry of `no_proxy` takes in a host and port."""
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry):
        if with_port[2] != port:
            return False
        entry = with_port[1]
    if entry == "*":
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.lstrip("*").strip(".")
    return bool(domain) and f".{host}".endswith(f".{domain}")
