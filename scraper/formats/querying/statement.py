"""A statement's parameters and its rows. The checker loads this module, so it imports no driver."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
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
        return sign.join(self._around_signs)

    @cached_property
    def _around_signs(self) -> list[str]:
        parts, start, numbers = [""], 0, list(dict.fromkeys(self.parameters))
        for hole, key in zip(self._holes, self.parameters, strict=True):
            parts[-1] += self.text[start : hole.start()]
            parts.append(str(numbers.index(key) + 1))
            start = hole.end()
        parts[-1] += self.text[start:]
        return parts

    def too_slow(self) -> Failure:
        return Failure("overrun", f"the query took more than its `timeout` of {self.seconds:g} s")

    def too_large(self) -> Failure:
        cause = f"the rows exceed the `max_size` of {self.max_size:,} bytes"
        return Failure("overrun", cause)

    def results(self, rows: Iterable[Sequence[Any]], names: Callable[[], list[str]]) -> list[Any]:
        from scraper.formats.foreign import as_json

        size, texts, convert = 0, bytearray(), None
        for row in rows:
            convert = convert or self._converter_for(names())
            texts += as_json(row)
            texts += b","
            # Names count too: a row costs memory even if its values are tiny.
            if (size := size + 16 * len(row)) + len(texts) > self.max_size:
                raise self.too_large()
        if not convert:
            return []
        results: list[Any] = parse_json(b"[" + texts[:-1] + b"]")
        try:
            for at, row in enumerate(results):
                results[at] = convert(row)
        except Failure as failure:
            message = f"row {at + 1}: {failure.message}"
            raise Failure(failure.kind, message, cause=failure.cause) from None
        return results

    @cached_property
    def _converters(self) -> dict[tuple[str, ...], Callable[[list[Any]], Any]]:
        return {}

    def _converter_for(self, names: list[str]) -> Callable[[list[Any]], Any]:
        if (key := tuple(names)) not in self._converters:
            self._converters[key] = self._row_converter(names)
        return self._converters[key]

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
        if not any(map(_is_packed, shapes)):
            return lambda row: convert(dict(zip(names, row, strict=True)), None)
        return lambda row: convert(dict(zip(names, map(_unpacked, row, shapes), strict=True)), None)


def _is_packed(shape: Shape | None) -> bool:
    """SQLite has no type for bools, lists and records."""
    return shape is not None and (non_null(shape) is BOOL or not isinstance(non_null(shape), Atom))


def _unpacked(value: Any, shape: Shape | None) -> Any:
    if shape and non_null(shape) is BOOL:
        return bool(value) if value in (0, 1) else value
    return parse_json(value) if isinstance(value, str) and _is_packed(shape) else value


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
