"""Which addresses belong to the internet, and which to the machine or its network."""

from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

_NAT64 = IPv6Network("64:ff9b::/96")
_LOCAL_DOMAINS = ("localhost", "localdomain", "local", "internal")


@lru_cache(maxsize=4096)
def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return False
        # These forms reach the IPv4 address inside them.
        ip = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def looks_public(host: str, judge: Callable[[str], bool]) -> bool:
    """Judges by the host alone, for when a proxy or a transport does the DNS lookup."""
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] not in _LOCAL_DOMAINS
    return judge(str(address))
