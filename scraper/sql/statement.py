"""A statement and its parameters. The checker loads this module, so it imports no driver."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scraper.values.failures import Failure
from scraper.values.types import Shape

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)
    | \b[eE]'(?:[^'\\]|\\.)*' | '[^']*' | "[^"]*" | `[^`]*` | \$(?P<tag>\w*)\$.*?\$(?P=tag)\$
    | :: | (?<![\w\]]):(?P<name>[^\W\d]\w*) | (?P<mark>\?) | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, eq=False)
class Statement:
    """The SQL of one `sql` node, with the shape of its rows and its limits."""

    text: str
    is_positional: bool  # whether `?` stands for a parameter; if not, `:name` does
    shape: Shape
    seconds: float
    max_size: int
    _numbered: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _tokens(self) -> list[re.Match[str]]:
        return [token for token in _TOKEN.finditer(self.text) if not token["comment"]]

    @cached_property
    def words(self) -> list[str]:
        return [token[0].upper() for token in self._tokens]

    @cached_property
    def _placeholders(self) -> list[re.Match[str]]:
        return [token for token in self._tokens if token["mark" if self.is_positional else "name"]]

    @property
    def parameters(self) -> list[str | int]:
        """For each placeholder in turn, its name or its index."""
        return [
            at if self.is_positional else each["name"] for at, each in enumerate(self._placeholders)
        ]

    @property
    def is_transactional(self) -> bool:
        first = self.words[0]
        is_concurrent = "CONCURRENTLY" in self.words and first != "REFRESH"
        return first not in ("VACUUM", "PRAGMA") and not is_concurrent

    def numbered(self, sign: str) -> str:
        """The text with numbered placeholders: `$1` or `?1`."""
        if sign not in self._numbered:
            numbers = range(1, len(set(self.parameters)) + 1)
            self._numbered[sign] = self.with_placeholders([f"{sign}{number}" for number in numbers])
        return self._numbered[sign]

    def with_placeholders(self, placeholders: Sequence[str]) -> str:
        """The text with these placeholders, one for each different parameter in turn."""
        by_key = dict(zip(dict.fromkeys(self.parameters), placeholders, strict=True))
        text, start = "", 0
        for each, key in zip(self._placeholders, self.parameters, strict=True):
            text += self.text[start : each.start()] + by_key[key]
            start = each.end()
        return text + self.text[start:]

    def too_slow(self) -> Failure:
        return Failure("overrun", f"the query took more than its `timeout` of {self.seconds:g} s")

    def too_large(self) -> Failure:
        return Failure("overrun", f"the rows exceed the `max_size` of {self.max_size:,} bytes")


class NoSuchTable(Failure):
    """A table is missing, perhaps only because the run's own `write` has not made it yet."""


class Session:
    """Runs statements on one database, for one thread at a time."""

    def run(self, statement: Statement, values: Sequence[Any]) -> list[Any]:
        """The rows, or a `Failure`, in which case nothing has been modified."""
        raise NotImplementedError

    def interrupt(self) -> None:
        """From another thread: make `run` end soon."""
        raise NotImplementedError

    def close(self) -> None:
        """Let go of what `run` has kept open."""
