"""Digests and encodings. Of plain text they give text, and of a secret a secret."""

from collections.abc import Collection
from functools import partial
from typing import Annotated, Any, TypeVar, cast

from scraper.api import SECRET, STR, Failure, Secret, function
from scraper.functions.generics import SecretText, Text
from scraper.typing.signatures import Parsed
from scraper.values import digests
from scraper.values.conversions import describe
from scraper.values.secrets import derived
from scraper.values.sizes import within_size


def _one_of(choices: Collection[str], name: str) -> str:
    if name not in choices:
        cause = f"expected one of {', '.join(choices)}"
        raise Failure("convert", f"{cause}, got {describe(name)}", cause=cause)
    return name


Algorithm = Annotated[str, Parsed(partial(_one_of, digests.ALGORITHMS), "bad-value")]
Encoding = Annotated[str, Parsed(partial(_one_of, digests.ENCODINGS), "bad-value")]
Key = TypeVar("Key", str, SecretText)


def _applied(name: str, *arguments: str | Secret) -> Any:
    if any(isinstance(each, Secret) for each in arguments):
        return within_size(derived(name, *arguments))
    return digests.BY_NAME[name](*arguments)


@function(example="base64('café') == 'Y2Fmw6k='", fails={"overrun"})
def base64(text: Text) -> Text:
    """The text's UTF-8 bytes in Base64. Of a secret, it is a secret."""
    return cast(Text, _applied("base64", text))


@function(example="sha256('abc').starts_with('ba7816bf')", fails={"overrun"})
def sha256(text: Text) -> Text:
    """The SHA-256 digest of the text's UTF-8 bytes, in hexadecimal. Of a secret, it is a secret."""
    return cast(Text, _applied("sha256", text))


@function(
    example="hmac('Jefe', 'what do ya want for nothing?', 'sha1', 'base64').starts_with('7/zf')",
    fails={"convert", "overrun"},
    result=lambda arguments: SECRET if any(each.type is SECRET for each in arguments) else STR,
)
def hmac(
    key: Key, message: Text, algorithm: Algorithm = "sha256", encoding: Encoding = "hex"
) -> Text:
    """The message's HMAC, by default with `sha256` and in `hex`. With a secret, it is a secret."""
    return cast(Text, _applied("hmac", key, message, algorithm, encoding))
