"""Query strings and form bodies. What a change does not touch stays as it is written."""

from typing import Any
from urllib.parse import quote, unquote_plus

from scraper.values.conversions import to_text
from scraper.values.failures import Failure
from scraper.values.limits import check_text


def query_param(url: str, name: str) -> str | None:
    for pair in _split_query(url)[1]:
        if _name_of(pair) == name:
            try:
                return unquote_plus(pair.partition("=")[2], errors="strict")
            except UnicodeDecodeError:
                cause = "a query parameter is not UTF-8"
                raise Failure("convert", f"{cause}: `{pair[:80]}`", cause=cause) from None
    return None


def with_query(url: str, parameters: dict[str, Any]) -> str:
    """Set parameters: a list repeats one, and None removes it."""
    before, old_pairs, fragment = _split_query(url)
    unplaced = _encode(parameters, len(url))
    pairs: list[str] = []
    for pair in old_pairs:
        name = _name_of(pair)
        pairs += unplaced.pop(name, []) if name in parameters else [pair]
    for added in unplaced.values():
        pairs += added
    if pairs == old_pairs:
        return url
    return f"{before}{'?' if pairs else ''}{'&'.join(pairs)}{fragment}"


def form_body(fields: dict[str, Any]) -> bytes:
    return "&".join(pair for pairs in _encode(fields, 0).values() for pair in pairs).encode()


def _encode(parameters: dict[str, Any], length: int) -> dict[str, list[str]]:
    """The `name=value` pairs of each parameter, which are to be added to a text of this length."""
    encoded: dict[str, list[str]] = {}
    for name, given in parameters.items():
        pairs = encoded[name] = []
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                pairs.append(f"{quote(name, safe='')}={quote(to_text(value), safe='')}")
                length += 1 + len(pairs[-1])
                check_text(length)
    return encoded


def _split_query(url: str) -> tuple[str, list[str], str]:
    """What precedes the query, its pairs as they are written, and the fragment with its `#`."""
    rest, mark, fragment = url.partition("#")
    before, _, query = rest.partition("?")
    return before, query.split("&") if query else [], mark + fragment


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])
