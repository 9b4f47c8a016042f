"""The tokenizer of expressions and shapes."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from scraper.lang.diagnostics import ParseError, shorten
from scraper.lang.source import Span
from scraper.lang.tree import Scalar

CLOSERS = {"(": ")", "[": "]", "{": "}"}

_STRING = r""" "(?:[^"\\]++|\\.)*" | '(?:[^'\\]++|\\.)*' """
_DIGITS = r"[0-9](?:_?[0-9])*"
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<STRING>[rR]?(?:{_STRING}))
      | (?P<NUMBER>(?:[0-9]++(?:\.[0-9]++)?(?:ms|[smhd]))++(?!\w)
          | 0[xX][0-9a-fA-F]++ | 0[oO][0-7]++ | 0[bB][01]++
          | (?:{_DIGITS}(?:\.{_DIGITS}|\.(?![^\W\d]))? | \.{_DIGITS}) (?:[eE][-+]?{_DIGITS})?)
      | (?P<NAME>(?:\w|[^\x00-\x7f\s])+)
      | (?P<symbol>\*\*|//|\?\?|\?\.|=>|[=!]==|[=!<>]=|&&|\|\||\$\{{|.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_BRACKET = re.compile(rf"""{_STRING}|["'\[\]{{}}]""", re.VERBOSE | re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:[\\'"nrt]|u.{0,4})""")


class Token(NamedTuple):
    type: str  # NAME, STRING, NUMBER (also a duration) or, for a symbol, its text
    text: str
    span: Span


def tokenize(scalar: Scalar, start: int, end: int) -> Iterator[Token]:
    text = str(scalar.value)
    while match := _TOKEN.match(text, start, end):
        kind = str(match.lastgroup)
        word, start = match[kind], match.end()
        if kind == "NAME" and not word.isidentifier():
            # The name stops at its first odd character; the rest is a symbol that nothing accepts.
            odd = next((i for i, c in enumerate(word) if not f"_{c}".isidentifier()), 0)
            word = word[: odd or None]
            start = match.start(kind) + len(word)
            kind = "NAME" if word.isidentifier() else "symbol"
        yield Token(
            word if kind == "symbol" else kind, word, scalar.locate(start - len(word), start)
        )


def find_closer(text: str, opener: int, end: int) -> int:
    """Where the `[` or `{` at `opener` is closed; failing that, an unclosed quote, or `end`."""
    steps = {"[": 1, "]": -1} if text[opener] == "[" else {"{": 1, "}": -1}
    depth = 0
    for mark in _BRACKET.finditer(text, opener, end):
        depth += steps.get(mark[0], 0)
        if depth == 0 or mark[0] in ("'", '"'):
            return mark.start()
    return end


def string_value(token: Token, code: str) -> str:
    """The text of a STRING. A backslash that starts no escape stays, as a regex needs."""
    if token.text[0] in "rR":
        return token.text[2:-1]

    def unescape(escape: re.Match[str]) -> str:
        try:
            return escape[0].encode().decode("unicode_escape")
        except UnicodeDecodeError:
            message = f"`{shorten(escape[0])}` is not a valid escape"
            hint = r"write a backslash as `\\`, or put `r` before the string"
            raise ParseError(code, message, token.span, hint) from None

    return _ESCAPE.sub(unescape, token.text[1:-1])


def character_hint(character: str) -> str | None:
    """What to do about a character that word processors and web pages put in for a plain one."""
    if character.isascii():
        return None
    if character in "“”„‘’":
        return "this is a curly quote; use a straight one"
    name = unicodedata.name(character, "control character").lower()
    if "space" in name:
        return f"this is a special space ({name}); use an ordinary one"
    return None if character.isalnum() else f"this is U+{ord(character):04X}, {name}"
