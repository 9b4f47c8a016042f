"""Repairing half-typed text, so that it can be parsed.

Completion is asked for where a spec does not parse. So the word being typed is replaced by a
placeholder, and likely endings are tried until the reader gives a tree with the placeholder in it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from scraper.cli.lsp.cursor import Steps, find
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_text
from scraper.lang.source import SourceFile, Span
from scraper.lang.templates import parse_template
from scraper.lang.tokens import CLOSERS, find_closer
from scraper.lang.tree import Scalar, Tree

PLACEHOLDER = "the_cursor"
# An apostrophe within a word does not open a string.
_STRING_OR_BRACKET = re.compile(
    r"""(?<!\w)(?:"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|["'].*\Z)|[()\[\]{}]"""
)
_OTHER_BROKEN_LINES = 3


@dataclass
class Repaired:
    word: tuple[int, int]  # what a completion replaces, in the text as it is
    tree: Tree
    steps: Steps
    is_key: bool
    expression: syntax.Syntax | None  # if the cursor is inside `${…}`
    is_json: bool
    is_quoted: bool


def repair(text: str, name: str, offset: int) -> Repaired | None:
    line_start = offset - len(_last_line(text[:offset]))
    line_end = offset + _length(r"[^\r\n]*", text[offset:])
    hole = _hole_around(text, offset, line_start, line_end)
    letters = r"\w*" if hole else r"[\w.]*(?:(?<=\w)-[\w.]+)*"
    start = offset - _length(letters, text[line_start:offset][::-1])
    end = offset + _length(letters, text[offset:line_end])
    expression, cut, cut_end = None, start, end
    if hole:
        cut, cut_end = hole[0], max(hole[1], end)
        expression = _expression(text[cut:start], text[end:cut_end])
        if expression is None:
            return None
    before, after = text[:cut], text[cut_end:]
    is_json = name.lower().endswith(".json") or text.lstrip().startswith("{")
    quote = _unclosed(_last_line(before))[0]
    for opening, ending in _endings(before, after, quote, is_json, in_hole=bool(hole)):
        at = cut + len(opening)
        tree = _read(before + opening + PLACEHOLDER + ending, name, at, is_json)
        if tree and (found := find(tree, at + 1)) and found[0]:
            (owner, step), is_key = found[0][-1], found[1]
            children = getattr(owner, "values", None) or owner.items
            word = step if is_key else children[step].value
            if word == PLACEHOLDER or (hole and not is_key) or word == f"{PLACEHOLDER}?":
                return Repaired((start, end), tree, *found, expression, is_json, bool(quote))
    return None


def _length(pattern: str, text: str) -> int:
    found = re.match(pattern, text)
    return found.end() if found else 0


def _last_line(text: str) -> str:
    return text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]


def _hole_around(text: str, offset: int, line_start: int, line_end: int) -> tuple[int, int] | None:
    """The range of the `${…}` around an offset. An unclosed one ends at the offset."""
    start = text.rfind("${", 0, offset)
    if start < 0 or text[start - 1 : start] == "$":
        return None
    is_on_line = start >= line_start
    end = line_end if is_on_line else len(text)
    closer = find_closer(text, start + 1, end)
    if closer < end and text[closer] == "}":
        return (start, closer + 1) if closer >= offset else None
    return (start, offset) if is_on_line else None


def _unclosed(text: str) -> tuple[str, str]:
    """The quote and then the brackets that would close what is open at the end of a text."""
    closers: list[str] = []
    for token in _STRING_OR_BRACKET.findall(text):
        if token in CLOSERS:
            closers.append(CLOSERS[token])
        elif token in CLOSERS.values():
            del closers[-1:]
        elif len(token) == 1 or token[-1] != token[0]:
            return token[0], "".join(reversed(closers))
    return "", "".join(reversed(closers))


def _expression(before: str, after: str) -> syntax.Syntax | None:
    before, after = before.replace('\\"', '"'), after.replace('\\"', '"')
    quote, closers = _unclosed(before)
    if quote:
        return None
    chain = before[len(before) - _length(r"[\w.?]*", before[::-1]) :]
    head, rest = before + PLACEHOLDER, after.removesuffix("}")
    attempts = (
        head + after,
        head + rest + _unclosed(head + rest)[1],
        head + closers,
        f"{head} else 0{closers}",
        f"${{{chain}{PLACEHOLDER}}}",
    )
    for text in attempts:
        found: list[Diagnostic] = []
        scalar = Scalar(text, Span(SourceFile("", text), 0, len(text)), range(len(text) + 1))
        template = parse_template(scalar, found)
        if not found:
            return template
    return None


def _endings(
    before: str, after: str, quote: str, is_json: bool, in_hole: bool
) -> Iterator[tuple[str, str]]:
    """Guesses at the text before the placeholder and all that follows it, likeliest first."""
    line = _last_line(before)
    rest = after[: _length(r"[^\r\n]*", after)]
    later = after[len(rest) :]
    opening = '"' if is_json and not quote else ""
    if quote and quote in rest and not _unclosed(line + rest)[0]:
        inside, _, rest = rest.partition(quote)
        quote = inside + quote
    is_key_likely = not (in_hole or is_json or line.strip() or rest.lstrip().startswith(":"))
    closers = _unclosed(line + quote)[1]
    unclosed = _unclosed(line + quote + rest)[1]
    tails = [rest, f",{rest}", rest + unclosed, closers, f"{closers},", closers[:1] + rest]
    tails = [tail + later for tail in tails] + [_unclosed(before + quote)[1]]
    for tail in dict.fromkeys(tails):
        for value in (": 0", "") if is_key_likely else ("", ": 0"):
            yield opening, (quote or opening) + value + tail


def _read(text: str, name: str, mark: int, is_json: bool) -> Tree | None:
    """Parse the text, blanking up to a few other lines that do not parse either."""
    for _ in range(_OTHER_BROKEN_LINES + 1):
        found: list[Diagnostic] = []
        if (tree := read_text(text, name, found)) or is_json:
            return tree
        at = found[-1].span.start
        start, end = at - len(_last_line(text[:at])), at + _length(r"[^\r\n]*", text[at:])
        if start <= mark <= end:
            break
        text = text[:start] + " " * (end - start) + text[end:]
    return None
