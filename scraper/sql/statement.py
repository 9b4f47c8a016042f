"""A statement and its parameters. The checker loads this module, so it imports no driver."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scraper.values.failures import Failure
from scraper.values.types import Shape

_TOKEN = re.compile(
    r"""(?P<remark>--[^\n]*|/\*.*?\*/)
    | \b[eE]'(?:[^'\\]|\\.)*' | '[^']*' | "[^"]*" | `[^`]*` | \$(?P<tag>\w*)\$.*?\$(?P=tag)\$
    | :: | (?<![\w\]]):(?P<name>[^\W\d]\w*) | (?P<mark>\?) | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Statement:
    text: str
    is_positional: bool  # whether `?` stands for a parameter; if not, `:name` does
    shape: Shape
    seconds: float
    max_size: int
    _spellings: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _tokens(self) -> list[re.Match[str]]:
        return [token for token in _TOKEN.finditer(self.text) if not token["remark"]]

    @cached_property
    def words(self) -> list[str]:
        return [token[0].upper() for token in self._tokens]

    @cached_property
    def _holes(self) -> list[re.Match[str]]:
        return [token for token in self._tokens if token["mark" if self.is_positional else "name"]]

    @property
    def parameters(self) -> list[str | int]:
        """For each placeholder in turn, its name or its index."""
        return [at if self.is_positional else hole["name"] for at, hole in enumerate(self._holes)]

    @property
    def is_transactional(self) -> bool:
        first = self.words[0]
        is_concurrent = "CONCURRENTLY" in self.words and first != "REFRESH"
        return first not in ("VACUUM", "PRAGMA") and not is_concurrent

    def spelled(self, sign: str) -> str:
        """The text with numbered placeholders: `$1` or `?1`."""
        if sign not in self._spellings:
            numbers = range(1, len(set(self.parameters)) + 1)
            self._spellings[sign] = self.spelled_as([f"{sign}{number}" for number in numbers])
        return self._spellings[sign]

    def spelled_as(self, placeholders: Sequence[str]) -> str:
        """The text with these placeholders, one for each different parameter in turn."""
        by_key = dict(zip(dict.fromkeys(self.parameters), placeholders, strict=True))
        text, start = "", 0
        for hole, key in zip(self._holes, self.parameters, strict=True):
            text += self.text[start : hole.start()] + by_key[key]
            start = hole.end()
        return text + self.text[start:]

    def too_slow(self) -> Failure:
        return Failure("overrun", f"the query took more than its `timeout` of {self.seconds:g} s")

    def too_large(self) -> Failure:
        cause = f"the rows exceed the `max_size` of {self.max_size:,} bytes"
        return Failure("overrun", cause)


class NoSuchTable(Failure):
    """A `write` may be about to make it."""


class Session:
    """A way to one database, for one thread at a time."""

    def run(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        """The rows, or a `Failure`, in which case nothing has been modified."""
        raise NotImplementedError

    def interrupt(self) -> None:
        """From another thread: make `run` end soon."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of what `run` has kept open."""
