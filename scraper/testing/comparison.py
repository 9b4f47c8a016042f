"""What differs between the rows that an experiment expects and those that came."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from math import isclose
from typing import Any
from unicodedata import normalize

from scraper.testing.experiment import Experiment, Rows
from scraper.testing.notation import inline
from scraper.testing.trial import Result, Timed

MAX_SHOWN = 20
# A missing row is compared with at most this many unexpected ones, to bound the time.
MAX_CANDIDATES = 50
TOLERANCE = 1e-9

_is_time = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[-+]\d\d:\d\d)").fullmatch
_ABSENT = object()


def differences(experiment: Experiment, result: Result) -> list[str]:
    """A heading for each output that differs, with indented lines below it."""
    if experiment.expected is None:
        return []
    expected = dict(experiment.expected)
    if None in expected:
        if len(result.outputs) > 1:
            names = ", ".join(f"`{name}`" for name in result.outputs)
            return [f"there are several outputs, so `expect` has to name them: {names}"]
        expected = {next(iter(result.outputs), "the output"): expected[None]}
    lines = []
    unnamed: dict[str | None, Rows] = {n: [] for n in result.rows if n not in result.inner}
    for name, rows in (unnamed | expected).items():
        if found := list(_of_output(rows, result.rows.get(str(name), []))):
            lines += [f"{name}:", *(f"  {line}" for line in _abridged(found))]
    return lines


def run_errors(experiment: Experiment, result: Result) -> list[str]:
    """Unsaved pages, rejected rows and unexpected failures, which fail a test whatever its rows."""
    lines = _abridged([f"no page is saved for {line}" for line in result.unsaved])
    lines += [f"{name} refused rows: {count}" for name, count in result.rejected.items()]
    counts = Counter(failure.kind for _, failure in result.failures)
    for kind in sorted(counts.keys() | experiment.failures.keys()):
        if (wanted := experiment.failures.get(kind, 0)) != counts[kind]:
            lines.append(f"`{kind}` failures: expected {wanted}, got {counts[kind]}")
            lines += _abridged(
                [
                    f"  at {milliseconds} ms: {failure.place}: {failure.located_message}"
                    for milliseconds, failure in result.failures
                    if failure.kind == kind
                ]
            )
    return lines


def by_time(timed: list[Timed]) -> dict[int, list[Any]]:
    instants = groupby(timed, lambda each: each.milliseconds)
    return {milliseconds: [each.row for each in rows] for milliseconds, rows in instants}


def _abridged(lines: list[str]) -> list[str]:
    more = len(lines) - MAX_SHOWN
    return [*lines[:MAX_SHOWN], f"… and {more:,} more"] if more > 0 else lines


def _of_output(expected: Rows, timed: list[Timed]) -> Iterator[str]:
    actual = by_time(timed)
    if isinstance(expected, dict):
        for time in sorted(expected.keys() | actual.keys()):
            for line in _of_rows(expected.get(time, []), actual.get(time, [])):
                yield f"at {time} ms: {line}"
    elif lines := list(_of_rows(expected, [each.row for each in timed])):
        yield from lines
    else:
        done = 0
        for time, rows in actual.items():
            if first := next(_of_rows(expected[done : done + len(rows)], rows), None):
                yield f"the right rows, but in another order from row {done + 1}, at {time} ms:"
                yield first
                return
            done += len(rows)


def _of_rows(expected: list[Any], actual: list[Any]) -> Iterator[str]:
    """Compare in any order. A missing row is shown against the most similar unexpected one."""
    missing, unexpected = _without(expected, actual), _without(actual, expected)
    for row in missing:
        diffs = [list(_of_values(row, other, "")) for other in unexpected[:MAX_CANDIDATES]]
        if not diffs:
            yield f"missing {inline(row)}"
            continue
        nearest = min(diffs, key=len)
        unexpected.pop(diffs.index(nearest))
        for path, wanted, got in nearest:
            change = _change(wanted, got)
            yield f"`{path.removeprefix('.')}`: {change}, in {inline(row)}" if path else change
    yield from (f"unexpected {inline(row)}" for row in unexpected)


def _without(rows: list[Any], others: list[Any]) -> list[Any]:
    spare, left = Counter(map(_identity, others)), []
    for row in rows:
        identity = _identity(row)
        spare[identity] -= 1
        if spare[identity] < 0:
            left.append(row)
    return left


def _identity(value: Any) -> Any:
    """Equal for equal values, whatever the order of fields or the spelling of a time."""
    if isinstance(value, dict):
        return frozenset((name, _identity(field)) for name, field in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    if isinstance(value, str) and _is_time(value):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(value).astimezone(UTC)
    if isinstance(value, float) and not value.is_integer():
        return float(f"{value:.10g}")
    return (bool, value) if isinstance(value, bool) else value


def _of_values(expected: Any, actual: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for name in expected | actual:
            fields = expected.get(name, _ABSENT), actual.get(name, _ABSENT)
            yield from _of_values(*fields, f"{path}.{name}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, items in enumerate(zip(expected, actual, strict=True)):
            yield from _of_values(*items, f"{path}[{index}]")
    elif type(actual) is float and type(expected) in (int, float):
        if not isclose(expected, actual, rel_tol=TOLERANCE):
            yield path, expected, actual
    elif isinstance(actual, str) and isinstance(expected, dict) and [*expected] == ["contains"]:
        parts = expected["contains"]
        if not all(str(part) in actual for part in (parts if isinstance(parts, list) else [parts])):
            yield path, expected, actual
    elif _identity(expected) != _identity(actual):
        yield path, expected, actual


def _change(expected: Any, actual: Any) -> str:
    are_texts = isinstance(expected, str) and isinstance(actual, str)
    # A no-break space, or an accent that is a character of its own, shows only as an escape.
    look_alike = are_texts and normalize("NFKC", expected) == normalize("NFKC", actual)
    show = json.dumps if look_alike else _shown
    return f"expected {show(expected)}, got {show(actual)}"


def _shown(value: Any) -> str:
    return "no such field" if value is _ABSENT else inline(value)


def expectation(experiment: Experiment, result: Result) -> Any:
    """The value of `expect` that this result would pass, timed or not as it is written now."""
    expected = experiment.expected or {}
    names = [name for name in expected if name is not None]
    names += [name for name in result.outputs if name not in names]

    def rows(name: str) -> Rows:
        timed = result.rows.get(name, [])
        if (written := expected.get(name, expected.get(None))) is not None:
            is_timed = isinstance(written, dict)
        else:
            is_timed = bool(experiment.arrivals) or experiment.until is not None
        return by_time(timed) if is_timed and timed else [each.row for each in timed]

    if len(names) > 1 or (names and names[0] in expected):
        return {name: rows(name) for name in names}
    return rows(names[0]) if names else []
