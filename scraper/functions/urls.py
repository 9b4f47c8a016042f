"""Functions that build URLs and take them apart."""

from collections.abc import Sequence
from urllib import parse

from scraper.api import STR, Failure, ListOf, MapOf, Record, Type, function
from scraper.functions.generics import T, Text
from scraper.typing.signatures import Argument, Mismatch
from scraper.values import queries
from scraper.values.conversions import converter, describe
from scraper.values.limits import check_text
from scraper.values.types import NEVER, SCALARS, URL, non_null
from scraper.values.urls import absolute, host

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


@function(example="query_param('/search?q=red+wine', 'q') == 'red wine'", fails={"convert"})
def query_param(url: str, name: str) -> str | None:
    """The decoded value of the first query parameter with this name, or null."""
    return queries.query_param(url, name)


@function(example="quote('a/b c') == 'a%2Fb%20c'", fails={"overrun"})
def quote(text: Text) -> Text:
    """The text percent-encoded, as for a part of a path. A hole after a `?` is encoded already."""
    return quote_except(text, "") if isinstance(text, str) else text.percent_encoded()


@function(name="quote", example="quote('a/b c', '/') == 'a/b%20c'", fails={"overrun"})
def quote_except(text: str, keep: str) -> str:
    """The same, except for the characters of `keep`."""
    if keep.isascii():
        quoted = parse.quote(text, keep)
    else:  # `parse.quote` keeps no others.
        quoted = "".join(each if each in keep else parse.quote(each, "") for each in text)
    check_text(len(quoted))
    return quoted


@function(example="unquote('caf%C3%A9%20au+lait') == 'café au+lait'", fails={"convert"})
def unquote(text: str) -> str:
    """The text with its percent-encoded UTF-8 decoded. A `+` stays."""
    try:
        return parse.unquote(text, errors="strict")
    except UnicodeDecodeError:
        cause = "expected percent-encoded UTF-8"
        raise Failure("convert", f"{cause}, got {describe(text)}", cause=cause) from None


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
    return queries.with_query(url, parameters)
