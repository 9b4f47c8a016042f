"""The `outcome` that `require` and `finish` read, and whether it meets the requirements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypedDict

from scraper.runtime.counts import Counts, by_name
from scraper.runtime.report import FailureGroup
from scraper.typing.finish_forms import Requirement
from scraper.typing.plans import Map
from scraper.values.conversions import to_json
from scraper.values.failures import Failure

_SHOWN = 5
_LONGEST_VALUE = 200


class Outcome(TypedDict):
    """A value of the type `OUTCOME`."""

    ok: bool
    finished: bool
    pages: int
    rows: int
    failed: int
    outputs: dict[str, int]
    fields: dict[str, float]
    held_back: list[str]
    troubles: list[str]
    summary: str


def outcome_of(
    counts: Counts, outputs: dict[str, int], failed: int, troubles: list[str]
) -> Outcome:
    """It has no `summary` yet."""
    fields = by_name(counts, "field")
    return Outcome(
        ok=not (failed or troubles),
        finished=True,
        pages=counts["pages"],
        rows=sum(outputs.values()),
        failed=failed,
        outputs=outputs,
        fields={name: each.get("found", 0) / sum(each.values()) for name, each in fields.items()},
        held_back=[],
        troubles=troubles,
        summary="",
    )


def unmet(requirements: Iterable[Requirement], outcome: Outcome, args: Map) -> Iterator[str]:
    """A condition that cannot be evaluated is not met."""
    fields: Map = dict(outcome)
    for test, reads in requirements:
        try:
            if test({**args, "outcome": fields}):
                continue
            values = (f"`{name}` is {to_json(fields[name])[:_LONGEST_VALUE]}" for name in reads)
            why = ", ".join(values)
        except Failure as failure:
            why = failure.message
        at = test.term.span
        yield f"{at}: `{at.text}` is required, and is not met" + (why and f": {why}")


def describe(name: str, outcome: Outcome, failures: list[FailureGroup]) -> str:
    """The `summary`: plain text that tells the reader of an alert what has happened."""
    state = "is ok" if outcome["ok"] else "is troubled" if outcome["finished"] else "has stopped"
    counts = (
        f": {_counted(outcome['pages'], 'page')}, {_counted(outcome['rows'], 'row')}, "
        f"{outcome['failed']:,} failed"
    )
    has_counts = outcome["finished"] or outcome["pages"]
    lines = [f"{name} {state}{counts if has_counts else ''}."]
    lines += _first([f"{trouble.rstrip('.')}." for trouble in outcome["troubles"]])
    lines += _first(
        [
            f"{group.place}: `{group.node}` failed {_counted(group.count, 'time')}, as in: "
            f"{group.examples[0].located_message}"
            for group in failures
        ]
    )
    lines += _first([f"{path} stays as an earlier run left it." for path in outcome["held_back"]])
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _SHOWN
    return [*lines[:_SHOWN], f"And {more:,} more like that."] if more > 0 else lines
