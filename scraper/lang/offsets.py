"""Maps each character of a string to its offset in the file, past escapes and line folding."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any

_BREAK = r"(?:\r\n?|\n)"
# White space that ends no line is matched whole, so that it is scanned only once.
_FOLD = rf"(?P<fold>(?:[ \t]*+{_BREAK})+[ \t]*)|(?P<verbatim>[ \t]+)"
_SPECIAL = {
    "json": r"(?i)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.",
    "plain": _FOLD,
    "'": rf"''|{_FOLD}",
    '"': rf"(?P<joined>\\(?:{_BREAK}[ \t]*)+)|\\(?:x..|u....|U........|.)|{_FOLD}",
}


class _LazyOffsets(Sequence[int]):
    """Offsets computed on first use: only strings with a template or a mistake need them."""

    def __init__(self, length: int, end: int, starts: Callable[[], Iterator[int]]) -> None:
        self._length, self._end, self._starts = length + 1, end, starts

    @cached_property
    def _offsets(self) -> list[int]:
        return list(islice(chain(self._starts(), repeat(self._end)), self._length))

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._offsets[index]


def inline_offsets(value: str, text: str, start: int, end: int, style: str) -> Sequence[int]:
    """For a plain or quoted string, written at `text[start:end]` within any quotes."""
    if len(value) == end - start:
        return range(start, end + 1)
    return _LazyOffsets(len(value), end, lambda: _inline_starts(text, start, end, style))


def block_offsets(value: str, text: str, start: int, end: int) -> Sequence[int]:
    """For a `|` or `>` scalar, written at `text[start:end]` with its header."""
    return _LazyOffsets(len(value), end, lambda: _block_starts(value, text, start, end))


def _inline_starts(text: str, position: int, end: int, style: str) -> Iterator[int]:
    for special in re.compile(_SPECIAL[style]).finditer(text, position, end):
        if special.lastgroup == "verbatim":
            continue
        yield from range(position, special.start())
        position = special.end()
        if special.lastgroup is None:
            yield special.start()
            continue
        # YAML drops the first of several line breaks, and makes a lone unescaped one a space.
        breaks = [each.start() for each in re.compile(_BREAK).finditer(text, *special.span())]
        if special.lastgroup == "fold":
            yield from (special.start(), *breaks[2:])
        else:
            yield from breaks[1:]
    yield from range(position, end)


def _block_starts(value: str, text: str, start: int, end: int) -> Iterator[int]:
    # Each line of the value ends a line of the source, so indentation is found by comparing them.
    lines = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)").finditer(text, start, end)
    next(lines)
    written = [line.span(1) for line in lines]
    indent = next((_indent(text[a:b]) for a, b in written if text[a:b].strip(" ")), 0)
    indent -= next((_indent(line) for line in value.split("\n") if line.strip(" ")), 0)
    done = 0
    for first, last in written:
        if last > first + indent:
            yield from range(first + indent, last)
            done += last - first - indent
        elif not value.startswith("\n", done):
            continue  # Folding drops one break of those between two paragraphs.
        yield last
        done += 1


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
