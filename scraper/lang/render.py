"""A diagnostic as a person reads it in a terminal."""

import unicodedata

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import Span

_WINDOW = 120  # characters of a long line
_LEAD = 40  # of them before the span


def render(diagnostic: Diagnostic) -> str:
    """The heading, the line with carets under the span, and the notes; no final line break."""
    span, hint, notes = diagnostic.span, diagnostic.hint, diagnostic.notes
    place = span if span.source.text else span.source.name
    lines = [f"{place}: {diagnostic.severity}[{diagnostic.code}]: {diagnostic.message}"]
    number = f"{span.line:5}"
    gutter = " " * len(number)
    if span.source.text:
        before, marked, after = map(_visible, _excerpt(span))
        carets = " " * _width(before) + "^" * max(1, _width(marked))
        lines += [f"{number} | {before}{marked}{after}", f"{gutter} | {carets} {hint or ''}"]
    elif hint:
        notes = (hint, *notes)
    lines += (f"{gutter} = {note}" for note in notes)
    return "\n".join(_visible(line).rstrip(" ") for line in lines)


def _excerpt(span: Span) -> tuple[str, str, str]:
    """The span's first line: what comes before the span, the span, and what follows it."""
    number, column = span.source.position(span.start)
    line = span.source.line(number)
    start = column - 1
    first = max(0, min(start - _LEAD, len(line) - _WINDOW))
    last = first + _WINDOW
    end = min(start + span.end - span.start, last)
    return (
        "…" * (first > 0) + line[first:start],
        line[start:end],
        line[end:last] + "…" * (last < len(line)),
    )


def printable(text: str) -> str:
    """Text that cannot move the cursor, reorder the line or hide in it."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )


def _visible(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me")
    )
