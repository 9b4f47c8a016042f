"""Comments that silence warnings: `# scraper: ignore[code]` and `# scraper: ignore-file[code]`."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator

from scraper.lang.codes import ERRORS, WARNINGS
from scraper.lang.diagnostics import Diagnostic, did_you_mean
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Scalar, Tree

_COMMENT = r"(?<!\S)# *scraper: *ignore(?P<file>-file)?(?:\[(?P<codes>[-\w, ]+)\])?"


def without_silenced(found: list[Diagnostic], tree: Tree) -> list[Diagnostic]:
    """The diagnostics that no comment in the tree's file silences, and any on bad comments."""
    source, reported = tree.span.source, {each.code for each in found if each.severity == "warning"}
    silenced: set[tuple[str, int | None]] = set()
    remarks = []
    for comment in _comments(tree):
        span = Span(source, *comment.span())
        line, column = source.position(span.start)
        stands_alone = not source.line(line)[: column - 1].strip()
        codes = (comment["codes"] or "").replace(",", " ").split()
        silenced.update((code, None if comment["file"] else line + stands_alone) for code in codes)
        problems = [why_not_silenced(code, reported) for code in codes]
        for problem in problems if codes else ["name the warning, as in `ignore[unread-key]`"]:
            if problem:
                remarks.append(Diagnostic("bad-ignore", problem, span, severity="warning"))
    return [
        each
        for each in found + remarks
        if each.severity == "error"
        or each.span.source is not source
        or silenced.isdisjoint([(each.code, None), (each.code, each.span.line)])
    ]


def why_not_silenced(code: str, reported: Container[str]) -> str | None:
    """What is wrong with ignoring a code. Plugins' codes are known only from `reported`."""
    if code in WARNINGS or code in reported:
        return None
    if code in ERRORS:
        return f"`{code}` is an error, and only warnings can be silenced"
    return "; ".join(filter(None, [f"there is no warning `{code}`", did_you_mean(code, WARNINGS)]))


def _comments(tree: Tree) -> Iterator[re.Match[str]]:
    text = tree.span.source.text
    if "scraper:" not in text:
        return
    texts = sorted(_texts(tree))
    for comment in re.finditer(_COMMENT, text):
        before = bisect_right(texts, (comment.start(), len(text)))
        if not before or texts[before - 1][1] <= comment.start():
            yield comment


def _texts(tree: Tree) -> Iterator[tuple[int, int]]:
    """Where the text values are, in which a `#` begins no comment."""
    if not isinstance(tree, Scalar):
        for part in tree.values.values() if isinstance(tree, Mapping) else tree.items:
            yield from _texts(part)
    elif tree.offsets:
        yield tree.offsets[0], tree.offsets[-1]
