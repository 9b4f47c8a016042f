"""Errors and warnings about a spec, and "did you mean" suggestions for them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from scraper.lang.source import Span

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W_][^\W_A-Z]*")
# Another letter in a shorter word makes another word too often: `min` and `sin`, `date` and `rate`.
_SHORTEST_MISSPELT = 5


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    span: Span
    hint: str | None = None
    notes: tuple[str, ...] = ()
    severity: Literal["error", "warning"] = "error"


class ParseError(Exception):
    """A mistake after which the rest of a file, an expression or a shape cannot be parsed."""

    def __init__(self, code: str, message: str, span: Span, hint: str | None = None) -> None:
        self.diagnostic = Diagnostic(code, message, span, hint)


def shorten(text: str) -> str:
    """A user's text, cut to fit in a message."""
    return text if len(text) <= 60 else text[:59] + "…"


def closest(word: str, known: Iterable[str]) -> str | None:
    """The name that the word is a slip for. A looser likeness would suggest other meanings."""
    words = _words(word)
    slips = [(slip, name) for name in known if (slip := _slip(words, _words(name))) is not None]
    return min(slips, key=lambda each: each[0])[1] if slips else None


def did_you_mean(word: str, known: Iterable[str], *foreign: Mapping[str, str]) -> str | None:
    """A hint for an unknown name. `foreign` are tables from `foreign_names`, which come first."""
    known, letters = list(known), _letters(word)
    for ours, theirs in (entry for table in foreign for entry in table.items()):
        if letters in map(_letters, theirs.split()):
            if not ours.isidentifier():
                return ours
            if ours in known:
                return f"did you mean `{ours}`?"
    meant = closest(word, known)
    return meant and f"did you mean `{meant}`?"


def _letters(name: str) -> str:
    return name.replace("_", "").replace("-", "").casefold()


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def _slip(written: list[str], meant: list[str]) -> int | None:
    """How unlikely a slip it takes to get from one name's words to the other's, if one does."""
    if "".join(written) == "".join(meant) or sorted(written) == sorted(meant):
        return 0
    if meant in (["is", *written], ["has", *written]):
        return 2
    a, b = "".join(written), "".join(meant)
    if len(written) == len(meant):
        pairs = [pair for pair in zip(written, meant, strict=True) if pair[0] != pair[1]]
        a, b = pairs[0] if len(pairs) == 1 else (a, b)
    shorter, longer = sorted((a, b), key=len)
    if len(longer) < 3 or len(longer) - len(shorter) > 2:
        return None
    if longer in (f"{shorter[:-1]}ies", f"{shorter}es"):
        return 1
    same = next((n for n, letter in enumerate(shorter) if letter != longer[n]), len(shorter))
    shorter, longer = shorter[same:], longer[same:]
    if len(shorter) != len(longer):
        return 2 if shorter == longer[1:] else None
    if shorter == longer[1::-1] + longer[2:]:
        return 1
    is_misspelt = len(a) >= _SHORTEST_MISSPELT and not (shorter[0] + longer[0]).isdigit()
    return 3 if is_misspelt and shorter[1:] == longer[1:] else None


def in_order(found: list[Diagnostic], first_file: str) -> list[Diagnostic]:
    """By place, each once: a node is checked for each way in which it is called."""
    distinct = {(each.span, each.code, each.message): each for each in reversed(found)}
    return sorted(
        distinct.values(),
        key=lambda d: (d.span.source.name != first_file, d.span.source.name, d.span.start),
    )
