"""Functions that build URLs and take them apart."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote_plus

from scraper.api import (
    NEVER,
    SCALARS,
    STR,
    URL,
    Argument,
    Failure,
    ListOf,
    MapOf,
    Mismatch,
    Record,
    Type,
    absolute,
    check_text,
    converter,
    describe,
    function,
    host,
    non_null,
    to_text,
)
from scraper.functions.generics import T

_to_url = converter(URL)


@function(
    example="join_url('https://example.com/a/b', '../c') == 'https://example.com/c'",
    fails={"convert", "overrun"},
)
def join_url(base: str, reference: str) -> str:
    """The absolute URL that a link leads to from a page at `base`."""
    url = absolute(reference, base)
    if url is None:
        raise Failure(
            "convert",
            f"{describe(reference)} leads to no URL from {describe(base)}",
            cause="a link leads to no URL",
        )
    check_text(len(url))
    return url


@function(example="host('https://Example.com:8080/a') == 'example.com'", fails={"convert"})
def host_(url: str) -> str:
    """The host of an absolute URL, in lower case and without the port."""
    return host(_to_url(url, None))


@function(example="path('https://example.com/a/b?c=1') == '/a/b'", fails={"convert"})
def path(url: str) -> str:
    """The path of an absolute URL, percent-encoded."""
    import ada_url

    return ada_url.URL(_to_url(url, None)).pathname


@function(example="query_param('/search?q=red+wine', 'q') == 'red wine'")
def query_param(url: str, name: str) -> str | None:
    """The decoded value of the first query parameter with this name, or null."""
    for pair in _split_query(url)[1]:
        if _name_of(pair) == name:
            return unquote_plus(pair.partition("=")[2])
    return None


def _url_with_parameters(arguments: Sequence[Argument]) -> Type:
    given = arguments[1].type
    if given is not NEVER and not isinstance(given, Record | MapOf):
        raise Mismatch(f"`with_query` takes parameters such as {{page: 2}}, and this is {given}")
    for part in map(non_null, given.parts):
        if (part.item if isinstance(part, ListOf) else part) not in (*SCALARS, NEVER):
            raise Mismatch(f"a parameter is a scalar, a list of scalars or null, and not {part}")
    return STR


@function(
    example="with_query('/list?page=1&q=tea', {page: 2}) == '/list?page=2&q=tea'",
    fails={"overrun"},
    result=_url_with_parameters,
)
def with_query(url: str, parameters: T) -> str:
    """The URL with these query parameters set; a list repeats one, and null removes it."""
    assert isinstance(parameters, dict)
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
