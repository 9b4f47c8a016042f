"""Text that holds the value of an environment variable, and must never be shown or stored."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any
from urllib.parse import quote, quote_plus

from scraper.values import digests
from scraper.values.escaped import EscapedValue
from scraper.values.failures import Failure
from scraper.values.recent_signatures import SHORTEST, RecentSignatures

MASK = "***"
MAX_DERIVATIONS = 32
# A shorter value, such as a user name of `admin`, can occur in ordinary text by chance.
SHORTEST_DISTINCT = 8
_MAX_TOKENS = 2000
_LETTER = "[A-Za-z]"
_WORD_START = rf"(?:(?<!{_LETTER})|(?<=%..)|(?<=%25..)|(?<=\\.))"  # also just after an escape
# What is left unescaped by our own templates, by most servers, and by each part of a WHATWG URL.
_UNESCAPED = ("", "/", "!$%&'()*+,", "!$%&'()*+,/:;=@[]|", "!$%&()*+,/:;=?@[\\]^`{|}")


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    percent_encodings: int = 0


@dataclass(frozen=True, slots=True)
class Derived:
    """A call of a function in `digests`, which is put off until its result is revealed."""

    name: str
    percent_encodings: int
    arguments: tuple[Secret, ...]

    @property
    def calls(self) -> int:
        parts = (part for argument in self.arguments for part in argument.parts)
        return 1 + sum(part.calls for part in parts if isinstance(part, Derived))


@dataclass(frozen=True, slots=True)
class Secret:
    """Literal text, the names of variables, and calls of functions on other secrets.

    The values are not in here, so a secret can go into the journal as it is.
    """

    parts: tuple[str | Variable | Derived, ...]

    def percent_encoded(self) -> Secret:
        return Secret(
            tuple(
                quote(part, safe="")
                if isinstance(part, str)
                else replace(part, percent_encodings=part.percent_encodings + 1)
                for part in self.parts
            )
        )

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else MASK for part in self.parts)


def derived(name: str, *arguments: str | Secret) -> Secret:
    call = Derived(name, 0, tuple(a if isinstance(a, Secret) else Secret((a,)) for a in arguments))
    if call.calls > MAX_DERIVATIONS:
        raise Failure("overrun", f"a secret is made by more than {MAX_DERIVATIONS} calls")
    return Secret((call,))


def spellings_of(value: str) -> tuple[str, ...]:
    """The value and its escaped forms, in a fixed order: the journal refers to them by index."""
    escaped = [quote_plus(value), *(quote(value, safe) for safe in _UNESCAPED)]
    escaped += [re.sub("%..", lambda found: found[0].lower(), each) for each in escaped]
    # A URL inside another's query, as in a redirect to a login page, is escaped once more.
    escaped += [quote(each, safe) for each in escaped for safe in ("", "/")]
    return value, html.escape(value), json.dumps(value)[1:-1], *escaped


class Vault:
    """The values of a run's secret variables. It reveals them for use, and masks them in text."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = dict(values)
        spellings = {each for value in values.values() if value for each in spellings_of(value)}
        self.spellings = sorted(spellings, key=lambda each: (-len(each), each))
        self.tokens: dict[str, str] = {}  # by each of their spellings
        self._signatures = RecentSignatures()
        self._escapable = [
            EscapedValue(value)
            for value in values.values()
            if len(value) >= SHORTEST_DISTINCT and not (value.isascii() and value.isalnum())
        ]
        # A name such as `ann` is left in "cannot", where the mask would only give it away.
        self._words = {
            each: re.compile(rf"{_WORD_START}{each}(?!{_LETTER})")
            for each in spellings
            if len(each) < SHORTEST_DISTINCT and each.isalpha()
        }

    def __bool__(self) -> bool:
        return bool(self.spellings or self.tokens)

    def learn(self, token: str) -> None:
        """Mask a token too from now on: it gives the same access as the password behind it."""
        if token not in self.tokens:
            self.tokens |= dict.fromkeys(spellings_of(token), token)
            while len(self.tokens) > _MAX_TOKENS:
                del self.tokens[next(iter(self.tokens))]

    def learn_signature(self, value: str) -> None:
        """Like `learn`, for a value that was computed from a secret. It displaces no token."""
        if len(value) < SHORTEST:
            self.learn(value)
        elif value not in self._signatures:
            self._signatures.add(value, (value,) if value.isalnum() else spellings_of(value))

    def signatures_in(self, text: str | bytes) -> dict[str, str]:
        """The signatures in a text, by their spellings there, the longest first."""
        if not self._signatures:
            return {}
        found = self._signatures.found_in(text if isinstance(text, str) else text.decode("latin-1"))
        return dict(sorted(found, key=lambda each: -len(each[0])))

    def other_spellings_in(self, text: str | bytes) -> set[str]:
        """The values as a text has them, where that is none of `spellings`."""
        if not self._escapable:
            return set()
        if isinstance(text, bytes):
            text = text.decode(errors="surrogateescape")
        found = {each for value in self._escapable for each in value.found_in(text)}
        return found.difference(self.spellings) if found else found

    def mask_within(self, value: Any) -> Any:
        """Mask secrets in all the texts of a value, except those short enough to be chance."""
        if isinstance(value, str):
            return self.mask(value, SHORTEST_DISTINCT)
        if isinstance(value, dict):
            return {self.mask_within(name): self.mask_within(part) for name, part in value.items()}
        return [self.mask_within(part) for part in value] if isinstance(value, list) else value

    def reveal(self, text: str | Secret) -> str:
        if isinstance(text, str):
            return text
        parts = [part if isinstance(part, str) else self._value(part) for part in text.parts]
        for before, after in pairwise(filter(None, parts)):
            if before[-1].isalpha() and after[0].isalpha():
                self._words = {}  # The spec joins a value to letters, so mask within words too.
        return "".join(parts)

    def mask(self, text: str, shortest: int = 0) -> str:
        """Hide each value, also where it is escaped."""
        spellings = self.spellings
        if others := self.other_spellings_in(text):
            spellings = sorted([*spellings, *others], key=len, reverse=True)
        for spelling in (*self.signatures_in(text), *self.tokens, *spellings):
            if len(spelling) >= shortest:
                word = self._words.get(spelling)
                text = word.sub(MASK, text) if word else text.replace(spelling, MASK)
        return text

    def _value(self, part: Variable | Derived) -> str:
        if isinstance(part, Variable):
            value = self.values[part.name]
        elif value := digests.BY_NAME[part.name](*map(self.reveal, part.arguments)):
            self.learn_signature(value)
        for _ in range(part.percent_encodings):
            value = quote(value, safe="")
        return value
