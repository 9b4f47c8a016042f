"""URLs as browsers read them (the WHATWG URL Standard).

`absolute` gives a URL's normal form, its href. The other functions take hrefs, which are regular
enough to be cut up without a second parse.
"""

import re
from functools import lru_cache

from scraper.values import lazy

URL_START = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
REMOTE_FILE = re.compile(r"(s3|gs|az|sftp)://([^/]*/)?")  # the scheme, and the bucket or server
# A path and query that the standard leaves as they are: no `.` segment, nothing to encode.
_PLAIN_PATH = re.compile(r"(?!//)(?:/(?!\.)[\w.~,=+-]*+)++(?:\?[\w.~,=+&%/-]*+)?+", re.ASCII)
_PLAIN_SITE = re.compile(r"https?://[\w.:-]{1,260}+(?=/)", re.ASCII)


def absolute(reference: str, base: str | None = None) -> str | None:
    """The href that `reference` means on a page at `base`, or None if it is no URL."""
    # Most links are plain paths, and a crawl's few sites need parsing only once.
    if base and _PLAIN_PATH.fullmatch(reference) and (root := _site_of(base)):
        return root + reference
    if (site := _PLAIN_SITE.match(reference)) and _PLAIN_PATH.fullmatch(reference, site.end()):
        return (root := _site(site[0])) and root + reference[site.end() :]
    return _parsed(reference, base)


@lru_cache(maxsize=1)
def _site_of(base: str) -> str | None:
    site = _PLAIN_SITE.match(base)
    return _site(site[0]) if site else None


@lru_cache(maxsize=4096)
def _site(written: str) -> str | None:
    href = _parsed(written, None)
    return href and href.removesuffix("/")


def _parsed(reference: str, base: str | None) -> str | None:
    try:
        if base is None:
            return lazy.ada_url.URL(reference).href
        return lazy.ada_url.join_url(base, reference)
    except ValueError:
        return None


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def without_anchor(url: str) -> str:
    """Drops a fragment, unless it is a script's route to a page, as `#/item/7` and `#!7` are."""
    base, _, fragment = url.partition("#")
    return url if fragment.startswith(("/", "!")) and fragment.strip("/!") else base


def is_web(url: str) -> bool:
    return url.startswith(("https://", "http://"))


def origin(url: str) -> str:
    """The scheme, host and port, as in `https://example.com:8443`."""
    return f"{url.partition(':')[0]}://{_host_and_port(url)}"


def host(url: str) -> str:
    """The host without its port, empty if there is none. An IPv6 address keeps its brackets."""
    both = _host_and_port(url)
    return both.rpartition(":")[0] if ":" in both and both[-1] != "]" else both


def same_site(a: str, b: str) -> bool:
    """Whether two URLs have one host, `www.` aside."""
    if a.startswith(b[: b.find("/", 8) + 1] or b) and is_web(b):
        return True
    return host(a).removeprefix("www.") == host(b).removeprefix("www.")


def _host_and_port(url: str) -> str:
    if is_web(url):
        return url.split("/", 3)[2].rpartition("@")[2]
    return lazy.ada_url.URL(url).host
