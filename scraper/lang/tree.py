"""The parsed form of a JSON or YAML file, with the position of every key and value."""

from __future__ import annotations

from collections.abc import Sequence as Offsets
from dataclasses import dataclass
from typing import Any

from scraper.lang.source import Span


@dataclass(eq=False, slots=True)
class Scalar:
    value: str | int | float | bool | None
    span: Span
    # For text: where in the source each character is written, and then where the last one ends.
    offsets: Offsets[int] = ()

    def locate(self, start: int, end: int) -> Span:
        """Where `value[start:end]` is written, whatever quotes, escapes and folds lie between."""
        if not self.offsets:
            return self.span
        return Span(self.span.source, self.offsets[start], self.offsets[end])

    def plain(self) -> Any:
        return self.value


@dataclass(eq=False, slots=True)
class Sequence:
    items: list[Tree]
    span: Span

    def plain(self) -> Any:
        return [item.plain() for item in self.items]


@dataclass(eq=False, slots=True)
class Mapping:
    values: dict[str, Tree]
    key_spans: dict[str, Span]
    span: Span

    def plain(self) -> Any:
        return {key: value.plain() for key, value in self.values.items()}


Tree = Scalar | Sequence | Mapping
