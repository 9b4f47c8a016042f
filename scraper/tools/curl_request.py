"""The request that a curl command would make."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from scraper.lang.limits import MAX_SIZE
from scraper.tools.curl_words import words_of
from scraper.values.failures import Refused
from scraper.values.urls import absolute, is_web

_SHORT = {
    "H": "header",
    "b": "cookie",
    "d": "data",
    "X": "request",
    "u": "user",
    "A": "user-agent",
    "e": "referer",
    "G": "get",
    "I": "head",
    "g": "globoff",
    "k": "insecure",
    "L": "location",
    "s": "silent",
    "S": "show-error",
    "i": "include",
    "v": "verbose",
    "f": "fail",
}
_AS_HEADER = {"cookie": "Cookie", "user-agent": "User-Agent", "referer": "Referer"}
_DATA = {"data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json"}
_WITH_VALUE = {"header", "request", "user", "url", *_AS_HEADER, *_DATA}
_FLAGS = {*_SHORT.values(), "compressed", "path-as-is", "http1.1", "http2"} - _WITH_VALUE


@dataclass
class CurlRequest:
    url: str = ""
    method: str = ""  # empty if the command leaves it to curl
    headers: dict[str, str] = field(default_factory=dict)
    body: str | None = None
    login: str | None = None  # `user:password`
    is_insecure: bool = False

    def header(self, name: str) -> str:
        return next((v for n, v in self.headers.items() if n.lower() == name.lower()), "")

    def add_header(self, name: str, value: str) -> None:
        name = next((each for each in self.headers if each.lower() == name.lower()), name)
        joint = "; " if name.lower() == "cookie" else ", "
        self.headers[name] = joint.join(filter(None, (self.headers.get(name), value)))


def request_of(command: str) -> CurlRequest:
    """No message repeats a value, which may be a credential."""
    if len(command) > MAX_SIZE:
        raise Refused(f"the command is longer than a spec can be, {MAX_SIZE / 1e6:g} MB")
    if not re.match(r"\s*(\$ )?curl(\.exe)?\s", command):
        raise Refused("the command has to begin with `curl`: choose Copy as cURL in the browser")
    options, request = _options(words_of(command)[1:]), CurlRequest()
    given = dict(options)
    for name, value in options:
        if name == "header":
            _add_header(request, value)
        elif name == "cookie" and value and "=" not in value:
            raise Refused("`--cookie` names a file; give the cookies themselves")
        elif name in _AS_HEADER:
            request.add_header(_AS_HEADER[name], value)
    if data := [_data(name, value) for name, value in options if name in _DATA]:
        request.body = "&".join(data)
    request.url = _url([value for name, value in options if name == "url"], "globoff" in given)
    if "get" in given and request.body is not None:
        request.url += f"{'&' if '?' in request.url else '?'}{request.body}"
        request.body = None
    if request.body and not request.header("Content-Type"):
        kind = "json" if "json" in given else "x-www-form-urlencoded"
        request.add_header("Content-Type", f"application/{kind}")
    request.method = given.get("request", "HEAD" if "head" in given else "").upper()
    request.login, request.is_insecure = given.get("user"), "insecure" in given
    return request


def _options(words: list[str]) -> list[tuple[str, str]]:
    options, rest = [], words[::-1]
    while rest:
        word = rest.pop()
        if not word.startswith("-"):
            options.append(("url", word))
            continue
        is_long = word.startswith("--")
        name = word[2:] if is_long else _SHORT.get(word[1:2])
        if not is_long and word[2:]:  # as in `-XPOST` and `-sL`
            rest.append(word[2:] if name in _WITH_VALUE else f"-{word[2:]}")
        shown = word.partition("=")[0] if is_long else word[:2]
        if name not in _WITH_VALUE | _FLAGS:
            raise Refused(f"a spec cannot be made from curl's option `{shown}`; take it out")
        if name in _WITH_VALUE and not rest:
            raise Refused(f"curl's option `{shown}` needs a value")
        options.append((str(name), rest.pop() if name in _WITH_VALUE else ""))
    return options


def _add_header(request: CurlRequest, line: str) -> None:
    if not (found := re.fullmatch(r"(:?[\w!#$%&'*+.^`|~-]+)(?::(.*)|;)", line, re.ASCII)):
        raise Refused("a header has to be `Name: value`, on one line")
    value = (found[2] or "").strip()
    # To curl, `Name:` leaves a header out and `Name;` sends it empty. `:path` is HTTP/2's own.
    if (value or found[2] is None) and not line.startswith(":"):
        request.add_header(found[1], value)


def _data(option: str, value: str) -> str:
    is_encoded = option == "data-urlencode"
    if option != "data-raw" and re.match("[^=]*@" if is_encoded else "@", value):
        raise Refused(f"`--{option}` names a file; give the data itself, with `--data-raw`")
    if not is_encoded:
        return value
    name, _, text = value.partition("=") if "=" in value else ("", "", value)
    return f"{name}{'=' * bool(name)}{quote(text, safe='')}"


def _url(written: list[str], is_literal: bool) -> str:
    if len(written) != 1:
        raise Refused(f"the command has to have one URL, and has {len(written)}")
    # Browsers escape the brackets that curl would take for a range.
    text = written[0] if is_literal else re.sub(r"\\([\[\]{}])", r"\1", written[0])
    url = absolute(text.partition("#")[0])
    if not (url and is_web(url)):
        raise Refused("the command's URL has to begin with `http://` or `https://`")
    return url
