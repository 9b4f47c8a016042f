"""`diff`: what has changed between two texts or two records."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import Any, TypedDict

from scraper.api import JSON, Json, ListOf, MapOf, Record, Type, function
from scraper.functions.generics import T
from scraper.typing.signatures import Argument, Mismatch
from scraper.values.conversions import parse_json, to_json
from scraper.values.limits import check_items, check_text
from scraper.values.operations import json_equal
from scraper.values.sizes import list_of
from scraper.values.types import NEVER, STR, non_null

MAX_STEPS = 1_000_000
_CONTEXT = 2


class Change(TypedDict):
    field: str
    old: Json
    new: Json


@function(
    name="diff",
    example=r"diff('tea\nsalt', 'tea\nrice') == '@@ -1,2 +1,2 @@\n tea\n-salt\n+rice'",
    fails={"overrun"},
)
def diff_of_texts(old: str | None, new: str) -> str:
    """The lines that differ, as a unified diff. It is empty if the texts are equal."""
    check_items(sum(text.count("\n") for text in (old or "", new)))
    before, after = (text.split("\n") if text else [] for text in (old, new))
    lines = []
    for hunk in _Matcher(before, after).get_grouped_opcodes(_CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@")
        for tag, a, b, c, d in hunk:
            if tag == "equal":
                lines += [f" {line}" for line in before[a:b]]
            else:
                lines += [f"-{line}" for line in before[a:b]] + [f"+{line}" for line in after[c:d]]
    check_text(sum(map(len, lines)) + len(lines))
    return "\n".join(lines)


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """difflib's hunks, with a bounded search: its own can take cubic time."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        # A line that only one side has can match nothing, and most changed lines are such.
        shared = set(self._old).intersection(self._new)
        sides = self._old, self._new
        old_at, new_at = ([n for n, line in enumerate(side) if line in shared] for side in sides)
        old, new = [self._old[n] for n in old_at], [self._new[n] for n in new_at]
        blocks = [[0, 0, 0]]
        for x, y, length in _common_runs(old, new):
            for a, b in zip(old_at[x : x + length], new_at[y : y + length], strict=True):
                last = blocks[-1]
                if a == last[0] + last[2] and b == last[1] + last[2]:
                    last[2] += 1
                else:
                    blocks.append([a, b, 1])
        return [*map(Match._make, blocks), Match(len(self._old), len(self._new), 0)]


def _common_runs(old: list[str], new: list[str]) -> list[tuple[int, int, int]]:
    """The runs of a longest common subsequence, by Myers's algorithm: starts and length.

    Past the limit of steps it gives the runs of the path that has come furthest.
    """
    steps = MAX_STEPS + 4 * (len(old) + len(new))
    # For each diagonal, how far into `old` its path has come, and its runs as a linked list.
    paths: dict[int, tuple[int, Any]] = {1: (0, None)}
    best: tuple[int, Any] = (-1, None)
    edits = 0
    while steps > 0 and best[0] < len(old) + len(new):
        for diagonal in range(-edits, edits + 1, 2):
            adds = diagonal == -edits or (
                diagonal != edits and paths[diagonal - 1][0] < paths[diagonal + 1][0]
            )
            x, runs = paths[diagonal + 1 if adds else diagonal - 1]
            start = x = x + (not adds)
            y = x - diagonal
            while x < len(old) and y < len(new) and old[x] == new[y]:
                x, y = x + 1, y + 1
            if x > start:
                runs = (start, start - diagonal, x - start), runs
            paths[diagonal] = x, runs
            if x + y > best[0] and x <= len(old) and y <= len(new):
                best = x + y, runs
            if (steps := steps - 1 - (x - start)) < 0:
                break
        edits += 1
    found, runs = [], best[1]
    while runs:
        run, runs = runs
        found.append(run)
    return found[::-1]


def _list_of_changes(arguments: Sequence[Argument]) -> Type:
    for given in (non_null(each.type) for each in arguments):
        if given not in (JSON, NEVER) and not isinstance(given, Record | MapOf):
            hint = "; give a default with `??`" * (given is STR)
            raise Mismatch(f"it compares two texts or two records, not {arguments[1].type}{hint}")
    return ListOf(Record({"field": STR, "old": JSON, "new": JSON}))


@function(
    name="diff",
    example='to_json(diff({a: 1, b: 2}, {a: 1, b: 3})) == \'[{"field":"b","old":2,"new":3}]\'',
    fails={"convert", "overrun"},
    result=_list_of_changes,
)
def diff_of_records(old: T | None, new: T) -> list[Change]:
    """The fields that differ in two records, maps or JSON objects, named as in `offer.price`."""
    return list_of(_changes("", parse_json(to_json(old)), parse_json(to_json(new))))


def _changes(path: str, old: Any, new: Any) -> Iterator[Change]:
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        old, new = old or {}, new or {}
        for name in new | old:
            yield from _changes(f"{path}.{name}" if path else name, old.get(name), new.get(name))
    elif not json_equal(old, new):
        yield Change(field=path, old=old, new=new)
