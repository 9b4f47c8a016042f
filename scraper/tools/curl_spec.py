"""A spec that makes the request of a curl command, with its credentials moved to `env`."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_plus, urlsplit

import yaml

from scraper.spec import Spec
from scraper.tools.curl_request import CurlRequest, request_of
from scraper.values.credentials import TOKEN, holds_credential, names_credential
from scraper.values.failures import Refused
from scraper.values.secrets import SHORTEST_DISTINCT

# The crawler does not pass for a browser.
_OF_BROWSER = re.compile(
    r"user-agent|sec-.*|dnt|priority|upgrade-insecure-requests|x-client-data|x-browser-.*", re.I
)
# The client sets these itself, or they would get an empty answer that only a browser's cache fills.
_OF_CONNECTION = re.compile(
    r"host|connection|keep-alive|te|accept-encoding|content-length|transfer-encoding|alt-used"
    r"|proxy-.*|pragma|cache-control|if-none-match|if-modified-since",
    re.I,
)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.:-]{20,}")
_PLAIN = re.compile(r"[A-Za-z$].*")


@dataclass(frozen=True)
class Begun:
    data: dict[str, Any]
    env: dict[str, str]
    notes: list[str]


def spec_from_curl(command: str) -> Begun:
    request = request_of(command)
    # A body is laid out as fields where the language can say it so, and is else sent as it is.
    for as_fields in (True, False):
        fetch = (writer := _Writer(request)).fetch(as_fields)
        row = {"status": "${page.status}", "text": "${page.text}"}
        data: dict[str, Any] = {"env": [*writer.env]} if writer.env else {}
        data["graphs"] = {"start": [fetch, {"write": "-", "from": row}]}
        if not (errors := Spec.parse(as_yaml(data)).errors):
            return Begun(data, writer.env, [*_notes(request)])
    raise Refused(f"this request cannot be written as a spec: {errors[0].message}")


def _notes(request: CurlRequest) -> Iterator[str]:
    if own := [name for name in request.headers if _OF_BROWSER.fullmatch(name)]:
        yield f"Left out, since the crawler does not pass for a browser: {', '.join(own)}."
    if request.is_insecure:
        yield "`--insecure` is left out: certificates are always checked."


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Texts such as `1e3` are quoted too, which versions of YAML read differently."""
        style = None if _PLAIN.fullmatch(text) and text.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


class _NotAsFields(Exception):
    """The body would not be the same if it were sent from fields."""


class _Writer:
    def __init__(self, request: CurlRequest) -> None:
        self.env: dict[str, str] = {}
        self._request = request
        # Sites repeat a cookie or a token in other places, under any name.
        cookies = [each.partition("=")[2] for each in request.header("Cookie").split(";")]
        tokens = [v.rpartition(" ")[2] for n, v in request.headers.items() if names_credential(n)]
        repeated = {unquote(each.strip('"')) for each in cookies} | {*cookies, *tokens}
        self._known = {each for each in repeated if len(each) >= SHORTEST_DISTINCT}

    def fetch(self, as_fields: bool) -> dict[str, Any]:
        request, parts = self._request, urlsplit(self._request.url)
        node: dict[str, Any] = {"fetch": self._url(request.url)}
        body = self._body(request.body, as_fields) if request.body else {}
        method = request.method or ("GET" if request.body is None else "POST")
        if method != ("POST" if body else "GET"):
            node["method"] = method
        headers = {
            name: self._header(name, value)
            for name, value in request.headers.items()
            if not (_OF_BROWSER.fullmatch(name) or _OF_CONNECTION.fullmatch(name))
            and (name.lower(), value) not in _implied(body)
        }
        login = request.login or unquote(parts.netloc.rpartition("@")[0])
        if login and not request.header("Authorization"):
            user, _, password = login.partition(":")
            node["auth"] = {"user": self._moved("LOGIN", user)}
            node["auth"] |= {"password": self._moved("PASSWORD", password)} if password else {}
        return node | ({"headers": headers} if headers else {}) | body

    def _moved(self, name: str, value: str) -> str:
        """The prefix keeps a name such as `PWD` from replacing a variable of the shell's."""
        words = re.findall("[A-Za-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name))
        stem = variable = "_".join(["SITE", *(words or ["SECRET"])]).upper()
        count = 1
        while self.env.setdefault(variable, value) != value:
            count += 1
            variable = f"{stem}_{count}"
        return f"${{env.{variable}}}"

    def _is_credential(self, name: str, value: str) -> bool:
        is_repeated = any(each in value for each in self._known)
        return bool(value) and (names_credential(name) or holds_credential(value) or is_repeated)

    def _text(self, name: str, value: str) -> str:
        return self._moved(name, value) if self._is_credential(name, value) else _literal(value)

    def _header(self, name: str, value: str) -> str:
        if name.lower() == "authorization" and (scheme := re.fullmatch(r"(\w+) (\S+)", value)):
            return f"{scheme[1]} {self._moved('TOKEN', scheme[2])}"
        if name.lower() in ("origin", "content-type", "accept", "accept-language"):
            return _literal(value)
        is_opaque = name.lower() != "referer" and _OPAQUE.fullmatch(value)
        is_secret = is_opaque or self._is_credential(name, unquote(value))
        return self._moved(name, value) if is_secret else _literal(value)

    def _url(self, url: str) -> str:
        """The values are decoded, since a hole in a URL is percent-encoded when it is filled."""
        parts = urlsplit(url)
        path = re.sub(r"(?<=[/;])(?:([^/;=]*)=)?([^/;]+)", self._in_path, _literal(parts.path))
        query = "&".join(map(self._in_query, parts.query.split("&")))
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}{'?' * bool(query)}{query}"

    def _in_path(self, found: re.Match[str]) -> str:
        name, value = found[1] or "", unquote(found[2])
        if not (names_credential(name) or TOKEN.search(value) or value in self._known):
            return found[0]
        return f"{name}{'=' * bool(name)}{self._moved(name, value)}"

    def _in_query(self, pair: str) -> str:
        name, equals, value = pair.partition("=") if "=" in pair else ("", "", pair)
        if not self._is_credential(unquote_plus(name), unquote_plus(value)):
            return _literal(pair)
        return f"{_literal(name)}{equals}{self._moved(unquote_plus(name), unquote_plus(value))}"

    def _body(self, body: str, as_fields: bool) -> dict[str, Any]:
        kind, before = self._request.header("Content-Type").lower(), self.env.copy()
        with suppress(ValueError, RecursionError, _NotAsFields):
            if as_fields and "json" in kind and body.lstrip()[:1] in ("{", "["):
                return {"json": self._json("", json.loads(body, parse_float=_exact))}
            if as_fields and "x-www-form-urlencoded" in kind and body[0] not in "{[<":
                return {"form": self._form(body)}
        self.env = before
        is_secret = self._is_credential("", body) or self._is_credential("", unquote_plus(body))
        return {"body": self._moved("BODY", body) if is_secret else _literal(body)}

    def _form(self, body: str) -> dict[str, Any]:
        fields: dict[str, list[str]] = {}
        for name, value in parse_qsl(body, True, strict_parsing=True, errors="strict"):
            if name in fields and name != next(reversed(fields)):
                raise _NotAsFields  # The order may tell which values belong together.
            fields.setdefault(_key(name), []).append(self._text(name, value))
        return {name: values if values[1:] else values[0] for name, values in fields.items()}

    def _json(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            # All that is under `auth` is secret, and so is the `value` beside `"name": "token"`.
            label = value.get("name") if isinstance(value.get("name"), str) else ""
            outer = name if names_credential(name) else ""
            return {
                _key(key): self._json(f"{outer} {label if key == 'value' else ''} {key}", part)
                for key, part in value.items()
            }
        if isinstance(value, list):
            return [self._json(name, part) for part in value]
        if isinstance(value, str):
            return self._text(name, value)
        if type(value) in (int, float) and names_credential(name):
            raise _NotAsFields  # A value from `env` is text.
        return value


def _implied(body: dict[str, Any]) -> set[tuple[str, str]]:
    kinds = {"json": "application/json", "form": "application/x-www-form-urlencoded"}
    return {("accept", "*/*"), *(("content-type", kinds[key]) for key in body.keys() & kinds)}


def _literal(text: str) -> str:
    return text.replace("${", "$${")


def _key(name: str) -> str:
    if "${" in name or name == "<<" or holds_credential(name):
        raise _NotAsFields
    return name


def _exact(number: str) -> float:
    if repr(float(number)) != number or "e" in number:
        raise _NotAsFields
    return float(number)
