"""Scrapy's dialect of CSS, translated to what lexbor runs.

lexbor knows neither `::text`, `::attr()` and `:scope` nor a search that stays within an element.
For the last two, the element searched from carries the attribute `ROW` while a query runs.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from scraper.values import lazy
from scraper.values.failures import Failure

ROW = "scraper-row"
MAX_LENGTH = 10_000
MAX_NESTING = 32

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_TOKEN = re.compile(rf"{_STRING}|\\[0-9a-fA-F]{{1,6}}\s?|\\.|.", re.DOTALL)
_ENDING = re.compile(r"""::(?:(text)|attr\(\s*(["']?)([^\s"'()]+)\2\s*\))\Z""")
_CONTAINS = re.compile(rf"{_STRING}|:contains\(\s*(?:({_STRING})|([^\"'()]+?))\s*\)")
_PREFIXED_NAME = re.compile(rf"{_STRING}|(?<=\w)\|(?=\w)")
_LOOKS_LIKE_XPATH = re.compile(r"^[(.]*/|\[@|/@|/text\(\)|^@|^[\w-]+\([(.]*/")
_CLOSERS = {"(": ")", "[": "]"}


@dataclass(frozen=True)
class Alternative:
    """One of the selectors that commas separate."""

    on_page: str
    # Empty if it names the row itself.
    in_row: str
    reads: Literal["element", "text", "attribute"]
    attribute: str
    # How many of the siblings after a row it can reach. None is all of them.
    siblings: int | None


def translate(text: str) -> list[Alternative]:
    """Raises a `convert` failure that says what is wrong with the selector."""
    try:
        if len(text) > MAX_LENGTH:
            raise ValueError(f"it is longer than {MAX_LENGTH:,} characters")
        commas = [at for at, token in _outermost(text) if token == ","]
        bounds = zip([-1, *commas], [*commas, len(text)], strict=True)
        return [_alternative(text[start + 1 : end].strip()) for start, end in bounds]
    except ValueError as error:
        why = str(error)
    if looks_like_xpath(text):
        why = "it looks like XPath, which is written `{xpath: …}`"
    raise Failure("convert", f"`{text[:200]}` is not a CSS selector: {why}")


def looks_like_xpath(text: str) -> bool:
    return _LOOKS_LIKE_XPATH.search(text.strip()) is not None


def descents(css: str) -> list[str]:
    """A selector cut at each descendant combinator: `a > b c` gives `a > b` and `c`."""
    gaps = {at for at, token in _outermost(css) if token.isspace()}
    cuts = [gap for gap in re.finditer(r"(?<![\s>+~])\s++(?![>+~])", css) if gap.start() in gaps]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(css)]
    return [css[start:end] for start, end in zip(starts, ends, strict=True)]


def _outermost(text: str) -> Iterator[tuple[int, str]]:
    """The tokens outside all brackets, with their offsets."""
    closers: list[str] = []
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token in ("'", '"'):
            raise ValueError("a quote is not closed")
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
            if len(closers) > MAX_NESTING:
                raise ValueError(f"it nests more than {MAX_NESTING} brackets")
        elif token in (")", "]"):
            if not closers or closers.pop() != token:
                raise ValueError(f"`{token}` closes nothing")
        elif not closers:
            yield found.start(), token
    if closers:
        raise ValueError(f"`{closers[-1]}` is missing")


def _alternative(text: str) -> Alternative:
    if not text:
        raise ValueError("it is empty, or has a comma too many")
    reads: Literal["element", "text", "attribute"] = "element"
    attribute = ""
    if ending := _ENDING.search(text):
        text = text[: ending.start()]
        reads, attribute = ("text", "") if ending[1] else ("attribute", ending[3])
        if text.rstrip().endswith((">", "+", "~")) or (text[-1:].isspace() and attribute):
            text += "*"
        elif text[-1:].isspace():
            # `p ::text` is how Scrapy asks for all the text under an element.
            text, reads = text.rstrip(), "element"
    if text in ("", ":scope"):
        return Alternative("*" if attribute and not text else ":root", "", reads, attribute, 0)
    text = _PREFIXED_NAME.sub(lambda found: r"\:" if found[0] == "|" else found[0], text)
    text = _CONTAINS.sub(_contains, text)
    if text.startswith((">", "+", "~")):
        text = f":scope {text}"
    combinators = [(at, token) for at, token in _outermost(text) if token in " \t\r\n>+~"]
    if text.startswith(":scope"):
        rest = text.removeprefix(":scope")
        on_page, in_row = f":root{rest}", f"[{ROW}]{rest}"
    elif combinators:
        at = combinators[0][0]
        on_page, in_row = text, f"{text[:at]}:is([{ROW}], [{ROW}] *){text[at:]}"
    else:
        on_page = in_row = text
    _validate(on_page)
    siblings = _siblings(text, [token for _, token in combinators])
    return Alternative(on_page, in_row, reads, attribute.replace("\\", ""), siblings)


def _contains(found: re.Match[str]) -> str:
    if not (found[1] or found[2]):
        return found[0]
    # lexbor's own test looks only at the text directly in an element.
    own = f""":lexbor-contains({found[1] or f'"{found[2]}"'})"""
    return f":is({own}, :has({own}))"


def _siblings(text: str, combinators: list[str]) -> int | None:
    if not text.startswith(":scope"):
        return 0
    return None if "~" in combinators else combinators.count("+")


def _validate(css: str) -> None:
    try:
        lazy.lexbor.LexborHTMLParser(b"").css(css)
    except (lazy.lexbor.SelectolaxError, UnicodeError):
        raise ValueError(_hint(css)) from None


def _hint(css: str) -> str:
    if "::" in css:
        return "it may end in `::text` or `::attr(name)`, and has no other `::`"
    if re.search(r"""=\s*(?![a-zA-Z_][\w-]*\s*]|["'\s])""", css):
        return 'put the value in quotes, as in `[href="/a"]`'
    if re.search(r"[.#]\d", css):
        return 'a class or id cannot begin with a digit; write `[id="1a"]` or `[class~="1a"]`'
    if re.search(r":[\w-]", css):
        return r"look for an unknown `:pseudo-class`; a colon in a name is written `dc\:creator`"
    return "look for a stray or missing character"
