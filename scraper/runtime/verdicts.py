"""Judging a run or a round when it ends, and letting its files replace those of an earlier run."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from scraper.outputs.outputs import Outputs
from scraper.runtime import troubles
from scraper.runtime.facts import Destination
from scraper.runtime.resume import RunRecord
from scraper.runtime.services.trial import Inlet
from scraper.typing.checker import Program
from scraper.typing.forms import Source
from scraper.typing.places import Place
from scraper.typing.scope import Map
from scraper.values.failures import Failure


def collects_beside(program: Program, args: Map, is_fed: bool) -> Callable[[str], bool]:
    """Which paths keep their earlier file until the run or a round ends.

    Outside its rounds, a run that never ends has no such moment, so there rows replace it at once.
    """
    schedules = [p for p in program.places if isinstance(p.plan, Source) and p.plan.rounds]
    if not schedules:
        has_end = not (is_fed or program.facts(Inlet))
        return lambda path: has_end
    in_rounds = troubles.reachable(place.detached or place.next or place for place in schedules)
    outside = _paths_only_outside(in_rounds, program, args)
    return lambda path: path not in outside


def _paths_only_outside(places: set[Place], program: Program, args: Map) -> set[str]:
    """The paths that are known before the run, and that none of these places writes to."""
    paths: dict[bool, set[str]] = {True: set(), False: set()}
    for place in program.places:
        for fact in place.facts:
            if isinstance(fact, Destination) and fact.path.is_static:
                with suppress(Failure):  # The run is refused for that when it opens its outputs.
                    paths[place in places].add(fact.path(args))
    return paths[False] - paths[True]


class Verdicts:
    """What it decides is in the run's record, and deciding again after a crash gives the same."""

    def __init__(
        self, program: Program, args: Map, record: RunRecord, counts: Callable[[], Counter[str]]
    ) -> None:
        self._program, self._args, self._record, self._counts = program, args, record, counts
        self._expected = troubles.expectations(program.places)
        fed = {to.node for place in program.places for to in place.feeds}
        self._entries = [entry for entry in program.entries if entry.node not in fed]

    def begin_round(self, round: int, last: int | None, outputs: Outputs) -> None:
        self._record.round_starts.pop(str(last), None)
        self._record.round_starts[str(round)] = self._evidence(outputs)

    def end_round(
        self, round: int, first: Place, failed: int, outputs: Outputs
    ) -> Callable[[], None] | None:
        """`first` is where the round's flows begin. Gives what `end_run` does."""
        before = Counter(self._record.round_starts.get(str(round), {}))
        counts = self._evidence(outputs) - before
        return self._judge([first], troubles.reachable([first]), counts, failed, outputs)

    def end_run(self, failed: int, outputs: Outputs) -> Callable[[], None] | None:
        """Gives the work of replacing the earlier files, if there are any."""
        failed += sum(outputs.rejected().values())
        places = set(self._program.places)
        return self._judge(self._entries, places, self._evidence(outputs), failed, outputs)

    def accept(self, outputs: Outputs) -> None:
        """Make the run, or its last round, the last good one, whatever was wrong with it."""
        record, counts = self._record, Counter(self._record.counts)
        counts -= Counter(next(reversed(record.round_starts.values()), {}))
        record.usual_fields = troubles.usual_fields(record.usual_fields, self._expected, counts)
        record.troubles = []
        outputs.replace_earlier(outputs.waiting(), is_troubled=False)

    def _judge(
        self,
        starts: list[Place],
        places: set[Place],
        counts: Counter[str],
        failed: int,
        outputs: Outputs,
    ) -> Callable[[], None] | None:
        record = self._record
        own = troubles.expectations(place for place in self._program.places if place in places)
        for other in self._expected.keys() - own.keys():
            del counts[other.met], counts[other.unmet]
        others = _paths_only_outside(places, self._program, self._args)
        files = [file for file in outputs.waiting() if file.name not in others]

        # A run that has extracted records and filtered them all out is not suspect for that alone.
        is_empty = not (failed or counts["rows"]) and bool(files or not counts["fields"])
        record.troubles = [
            *troubles.dead_ends(starts, counts, is_empty),
            *troubles.lost_fields(record.usual_fields, own, counts),
        ]
        record.troubles = record.troubles or list(troubles.mostly_offsite(own, counts))
        if not record.troubles and counts["skipped"] and not counts["pages"]:
            record.troubles = ["robots.txt forbade all the pages"]
        is_troubled = bool(failed or record.troubles)
        if not is_troubled:
            record.usual_fields = troubles.usual_fields(record.usual_fields, own, counts)
        return partial(outputs.replace_earlier, files, is_troubled) if files else None

    def _evidence(self, outputs: Outputs) -> Counter[str]:
        counts = self._counts()
        kept = ("met ", "unmet ", "pages", "skipped")
        evidence = Counter({key: n for key, n in counts.items() if key.startswith(kept)})
        evidence["fields"] = sum(n for key, n in counts.items() if key.startswith("field:found:"))
        evidence["rows"] = sum(outputs.written().values())
        return evidence


def held_back(outputs: Outputs, is_finished: bool) -> dict[str, str | None]:
    """For each path that still has an earlier run's file: where the new rows are, if any."""
    return {
        file.name: os.path.relpath(file.path) if file.committed else None
        for file in outputs.waiting()
        if file.committed or is_finished
    }
