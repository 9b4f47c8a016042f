"""Reading a served request's query and body into one value, to be converted to a shape."""

from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl

from scraper.connectors.http import Rejection, Request
from scraper.values.conversions import describe
from scraper.values.failures import Failure
from scraper.values.json_numbers import json_parser
from scraper.values.types import JSON, STR, ListOf, MapOf, Record, Type, non_null

MAX_FIELDS = 10_000
_FORM = b"application/x-www-form-urlencoded"


def content_of(request: Request, body: bytes, shape: Type) -> Any:
    """Raises `Failure` for what cannot be read, and `Rejection` for an unknown media type."""
    media = request.headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if request.headers.get(b"content-encoding", b"identity") != b"identity":
        raise Rejection(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the body must not be compressed")
    try:
        if shape is STR and not media.endswith(b"json"):
            return body.decode()
        # `curl -d` labels JSON as a form.
        if not body or (media == _FORM and body.lstrip()[:1] not in b"{["):
            return _fields(f"{request.query}&{body.decode()}", shape)
        query = {
            name: value for name, value in _fields(request.query, shape).items() if value != []
        }
    except UnicodeDecodeError:
        raise Failure("convert", "the request's text is not UTF-8") from None
    if media not in (b"", _FORM, b"text/plain") and not media.endswith(b"json"):
        cause = "the body must be JSON, or a URL-encoded form"
        raise Rejection(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, cause)
    value = json_parser(shape)(body)
    if not isinstance(value, dict):
        return value
    if twice := query.keys() & value.keys():
        raise _given_twice(min(twice))
    return query | value


def _fields(encoded: str, shape: Type) -> dict[str, Any]:
    if encoded.count("&") > MAX_FIELDS:
        raise Failure("overrun", f"there are more than {MAX_FIELDS:,} fields")
    given: dict[str, list[str]] = {}
    for name, value in parse_qsl(encoded, keep_blank_values=True, errors="strict"):
        given.setdefault(name, []).append(value)
    if isinstance(shape, Record):
        wanted = shape.fields
    else:
        wanted = dict.fromkeys(given, shape.item if isinstance(shape, MapOf) else JSON)
    fields: dict[str, Any] = {}
    for name, type_ in wanted.items():
        values = given.get(name)
        if values is None:
            if isinstance(type_, ListOf):  # A form has no other way to send an empty list.
                fields[name] = []
        elif isinstance(non_null(type_), ListOf) or (type_ is JSON and len(values) > 1):
            fields[name] = values
        elif len(values) > 1:
            raise _given_twice(name)
        else:
            fields[name] = values[0]
    return fields


def _given_twice(name: str) -> Failure:
    return Failure("convert", f"the field {describe(name)} is given more than once")
