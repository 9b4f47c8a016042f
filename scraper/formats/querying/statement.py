"""A statement's parameters and its rows. The checker loads this module, so it imports no driver."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scraper.values.conversions import converter, parse_json
from scraper.values.failures import Failure
from scraper.values.types import BOOL, JSON, Atom, MapOf, Record, Shape, non_null

if TYPE_CHECKING:
    from scraper.formats.querying.databases import Databases
    from scraper.values.secrets import Vault

_TOKEN = re.compile(
    r"""(?P<remark>--[^\n]*|/\*.*?\*/)
    | \b[eE]'(?:[^'\\]|\\.)*' | '[^']*' | "[^"]*" | `[^`]*` | \$(?P<tag>\w*)\$.*?\$(?P=tag)\$
    | :: | (?<![\w\]]):(?P<name>[^\W\d]\w*) | (?P<mark>\?) | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Statement:
    text: str
    is_positional: bool  # whether `?` stands for a parameter; if not, `:name` does
    shape: Shape
    seconds: float
    max_size: int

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
        return self.words[0] not in ("VACUUM", "PRAGMA") and "CONCURRENTLY" not in self.words

    def spelled(self, sign: str) -> str:
        """The text with numbered placeholders: `$1` or `?1`."""
        text, numbers = self.text, list(dict.fromkeys(self.parameters))
        for hole, key in reversed(list(zip(self._holes, self.parameters, strict=True))):
            text = f"{text[: hole.start()]}{sign}{numbers.index(key) + 1}{text[hole.end() :]}"
        return text

    def too_slow(self) -> Failure:
        return Failure("overrun", f"the query took more than its `timeout` of {self.seconds:g} s")

    def too_large(self) -> Failure:
        cause = f"the rows exceed the `max_size` of {self.max_size:,} bytes"
        return Failure("overrun", cause)

    def results(self, rows: Iterable[Sequence[Any]], names: Callable[[], list[str]]) -> list[Any]:
        return list(self._converted(rows, names))

    def _converted(
        self, rows: Iterable[Sequence[Any]], names: Callable[[], list[str]]
    ) -> Iterator[Any]:
        from scraper.formats.foreign import as_json

        size, convert = 0, None
        for number, row in enumerate(rows, 1):
            convert = convert or self._row_converter(names())
            data = as_json(row)
            # Names count too: a row costs memory even if its values are tiny.
            if (size := size + len(data) + 16 * len(row)) > self.max_size:
                raise self.too_large()
            try:
                yield convert(parse_json(data))
            except Failure as failure:
                message = f"row {number}: {failure.message}"
                raise Failure(failure.kind, message, cause=failure.cause) from None

    def _row_converter(self, names: list[str]) -> Callable[[list[Any]], Any]:
        shape = self.shape
        convert = converter(shape)
        if not (shape is JSON or isinstance(shape, Record | MapOf)):
            if len(names) > 1:
                raise Failure("convert", f"`as: {shape}` takes one column, not {len(names)}")
            return lambda row: convert(_unpacked(row[0], shape), None)
        if isinstance(shape, Record):
            # PostgreSQL gives unquoted names in lower case, and SQLite as the table has them.
            loosely = {name.casefold(): name for name in shape.fields}
            names = [n if n in shape.fields else loosely.get(n.casefold(), n) for n in names]
            shapes = [shape.fields.get(name) for name in names]
        else:
            shapes = [shape.item if isinstance(shape, MapOf) else JSON] * len(names)
        for name, column in zip(names, shapes, strict=True):
            if column and names.count(name) > 1:
                raise Failure("convert", f"two columns are named `{name}`; rename one with AS")
        return lambda row: convert(dict(zip(names, map(_unpacked, row, shapes), strict=True)), None)


def _unpacked(value: Any, shape: Shape | None) -> Any:
    """SQLite has no type for bools, lists and records."""
    inner = shape and non_null(shape)
    if inner is BOOL and value in (0, 1):
        return bool(value)
    is_packed = inner and not isinstance(inner, Atom) and isinstance(value, str)
    return parse_json(value) if is_packed else value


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


def open_databases(vault: Vault) -> Databases:
    from scraper.formats.querying.databases import Databases

    return Databases(vault)
