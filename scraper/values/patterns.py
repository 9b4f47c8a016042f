"""Regexes that cannot hang a run or fill its memory.

The `regex` package does the matching, because it can be given a timeout and `re` cannot.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from scraper.values.failures import Failure
from scraper.values.limits import MAX_ITEMS, MAX_TEXT, check_items, check_text
from scraper.values.regex_screening import screen

if TYPE_CHECKING:
    import regex

MAX_LENGTH = 50_000
_CHARACTERS_A_SECOND = 1_000_000
_RUNAWAY = (TimeoutError, MemoryError)
# `regex` reads `a{e}` as a fuzzy match, where Python reads plain braces.
_ESCAPE_OR_FUZZY_BRACE = re.compile(r"(\\[NpP]\{|\\.)|\{(?=[deis]|\d+[<deis])", re.DOTALL)
_DOLLAR_GROUP = re.compile(r"\$([1-9])")
_ESCAPE = re.compile(r"\\.", re.DOTALL)


class Pattern:
    """A compiled regex. Build it with `compile_regex`."""

    def __init__(self, text: str, compiled: regex.Pattern[str]) -> None:
        self.text = text
        self._compiled = compiled
        self._wanted_group = min(compiled.groups, 1)
        self.group_names = sorted(compiled.groupindex, key=compiled.groupindex.__getitem__)

    def matches(self, text: str) -> bool:
        """Whether the regex is found anywhere in the text."""
        return self._search(text) is not None

    def find(self, text: str) -> str | None:
        """The first match: its first group if the regex has groups, or else all of it."""
        match = self._search(text)
        return match[self._wanted_group] if match else None

    def find_all(self, text: str) -> list[str]:
        """Every match, as in `find`. A group that took no part gives empty text."""
        found: list[str] = []
        length = 0
        try:
            for match in self._compiled.finditer(text, timeout=_seconds_for(text)):
                found.append(match[self._wanted_group] or "")
                # Groups in a lookahead overlap, and may add up to far more than the text.
                length += len(found[-1])
                check_text(length)
                check_items(len(found))
        except _RUNAWAY:
            raise self._overrun() from None
        return found

    def find_groups(self, text: str) -> dict[str, str | None] | None:
        """The named groups of the first match."""
        match = self._search(text)
        return match.groupdict() if match else None

    def find_all_groups(self, text: str) -> list[dict[str, str | None]]:
        """The named groups of every match."""
        found: list[dict[str, str | None]] = []
        length = 0
        try:
            for match in self._compiled.finditer(text, timeout=_seconds_for(text)):
                found.append(groups := match.groupdict())
                for group in groups.values():
                    length += len(group or "")
                if length > MAX_TEXT or len(found) > MAX_ITEMS:
                    check_text(length)
                    check_items(len(found))
        except _RUNAWAY:
            raise self._overrun() from None
        return found

    def replace_all(self, text: str, replacement: str) -> str:
        r"""Replace every match. In the replacement, `\1` and `\g<name>` stand for groups."""
        references = replacement.count("\\")
        _check_replacement(replacement, self._compiled)
        length = len(text)
        # Each position can end one match and hold an empty one.
        at_most = length + (2 * length + 1) * (len(replacement) + references * length)
        expand = replacement if at_most <= MAX_TEXT else _within_limit(replacement, length)
        try:
            return self._compiled.sub(expand, text, 0, None, None, None, _seconds_for(text))
        except _RUNAWAY:
            raise self._overrun() from None

    def _search(self, text: str) -> regex.Match[str] | None:
        try:
            # The timeout goes by position, since a keyword takes as long as a short search.
            return self._compiled.search(text, None, None, None, False, _seconds_for(text))
        except _RUNAWAY:
            raise self._overrun() from None

    def _overrun(self) -> Failure:
        return Failure("overrun", f"the regex `{self.text[:80]}` backtracks too much on this text")


@lru_cache(maxsize=256)
def compile_regex(text: str) -> Pattern:
    """Compile a regex in Python's syntax, or raise a `convert` failure that says what is wrong."""
    import regex

    if len(text) > MAX_LENGTH:
        raise _bad_regex(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        screen(text)
        plain = _ESCAPE_OR_FUZZY_BRACE.sub(lambda found: found[1] or r"\{", text)
        return Pattern(text, regex.compile(plain, regex.VERSION0, cache_pattern=False))
    except RecursionError:
        raise _bad_regex("it is nested too deeply") from None
    except KeyError:
        raise _bad_regex("it cannot choose a version with `(?V1)`") from None
    except (regex.error, OverflowError, ValueError) as error:
        raise _bad_regex(str(error)) from None


def _bad_regex(why: str) -> Failure:
    return Failure("convert", f"not a valid regex: {why}", cause="not a valid regex")


@lru_cache(maxsize=256)
def _check_replacement(replacement: str, compiled: regex.Pattern[str]) -> None:
    cause = "not a valid replacement"
    # In YAML's double quotes, `\0` has already become the character U+0000.
    if "\0" in replacement or r"\0" in _ESCAPE.findall(replacement):
        raise Failure("convert", rf"{cause}: write `\g<0>` for the match, not `\0`", cause=cause)
    if "\\" not in replacement:
        if any(int(number) <= compiled.groups for number in _DOLLAR_GROUP.findall(replacement)):
            hint = r"a group is `\1`, not `$1`; if the `$` is meant, write the groups as `(?:…)`"
            raise Failure("convert", f"{cause}: {hint}", cause=cause)
        return
    # `regex` reads a replacement only once it has a match. `re` reads it at once, so it does the
    # check, with a pattern that has the same groups.
    names = {number: f"?P<{name}>" for name, number in compiled.groupindex.items()}
    same_groups = "".join(f"({names.get(n + 1, '')})" for n in range(compiled.groups))
    try:
        with warnings.catch_warnings(action="error"):
            re.sub(same_groups, replacement, "")
    except (re.error, IndexError, DeprecationWarning) as error:
        raise Failure("convert", f"{cause}: {error}", cause=cause) from None


def _seconds_for(text: str) -> float:
    return 1 + len(text) / _CHARACTERS_A_SECOND


def _within_limit(replacement: str, length: int) -> Callable[[regex.Match[str]], str]:
    """Expands a replacement for each match in a text of this length, until that grows too long."""
    references = replacement.count("\\")

    def expand(match: regex.Match[str]) -> str:
        nonlocal length
        check_text(references * max(end - start for start, end in match.regs))
        expanded = match.expand(replacement) if references else replacement
        length += len(expanded) - (match.end() - match.start())
        check_text(length)
        return expanded

    return expand
