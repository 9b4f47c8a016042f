"""The `Link` header (RFC 8288), by which APIs name their next page."""

import re

from scraper.values.urls import absolute

# An escaped quote opens nothing. Trying each would take quadratic time in an unclosed text.
_QUOTED = r'(?<!\\)"(?:[^"\\]|\\.)*+"'
_LINK = re.compile(rf"<([^<>]*+)>((?:{_QUOTED}|[^,<])*+)")
_PARAMETER = re.compile(rf';\s*+([^\s=;"]++)\s*+=\s*+({_QUOTED}|[^;]*+)')


def links_in(header: str, base: str) -> dict[str, str]:
    """The first URL for each relation, whose name is in lower case."""
    links: dict[str, str] = {}
    for target, rest in _LINK.findall(header):
        # Of a parameter that is given twice, the first counts.
        given = {n.lower(): v.strip("\"' ") for n, v in reversed(_PARAMETER.findall(rest))}
        if given.get("anchor"):
            continue  # It is a link from some other resource.
        # What is no URL stays, so that fetching it fails and paging does not end in silence.
        url = absolute(target, base) or target
        for relation in given.get("rel", "").lower().split():
            links.setdefault(relation, url)
    return links
