"""Errors and warnings about a spec, and "did you mean" suggestions for them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from scraper.lang.source import Span

# What other tools call some of our nodes and options. Spelling alone would guess wrong.
_SYNONYMS = {
    "all": "multiple many",
    "append": "mode",
    "as": "type shape",
    "catch": "except rescue",
    "css": "selector select",
    "delay": "download_delay",
    "depth": "depth_limit max_depth",
    "each": "for foreach for_each loop map",
    "exec": "run shell command",
    "extract": "scrape select parse",
    "fetch": "get request http open",
    "form": "data",
    "goto": "while until repeat",
    "help": "description",
    "keep": "filter where",
    "let": "set assign",
    "log": "print echo",
    "match": "allow",
    "once": "dedupe distinct",
    "optional": "required nullable",
    "page": "response",
    "per_host": "concurrent_requests_per_domain",
    "proxies": "proxy",
    "query": "params",
    "regex": "re re_first",
    "retries": "retry_times",
    "robots": "robotstxt_obey",
    "sleep": "wait",
    "to": "callback",
    "with": "meta cb_kwargs",
    "write": "save output export store yield",
}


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
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    close = [name for name in by_folded if word.casefold() in _SYNONYMS.get(name, "").split()]
    close = close or get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    meant = closest(word, known)
    return meant and f"did you mean `{meant}`?"
