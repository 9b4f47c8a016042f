"""Judging a run or a round when it ends, and letting its files replace those of an earlier run."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from scraper.outputs.files import File
from scraper.outputs.output import Output
from scraper.outputs.outputs import Outputs
from scraper.runtime import troubles
from scraper.runtime.counts import CountKey, Counts, by_name, counts_from_data, counts_to_data
from scraper.runtime.facts import Destination, Expectation, Ingress
from scraper.runtime.kept_pages import KeptPages
from scraper.runtime.outcomes import Outcome, describe, outcome_of, unmet
from scraper.runtime.resume import RunRecord
from scraper.typing.checker import Program
from scraper.typing.finish_forms import Requirement
from scraper.typing.places import Place
from scraper.typing.plans import Map
from scraper.values.failures import Failure

_NOT_SWEPT = "{}: `missing` has changed no row, since robots.txt forbade some of the pages"


def collects_beside(program: Program, args: Map, is_fed: bool) -> Callable[[str], bool]:
    """Which paths keep their earlier file, with the new rows beside it, until a run or round ends.

    Outside its rounds, a run that never ends has no such moment, so there rows replace it at once.
    """
    schedules = _schedules(program)
    if not schedules:
        has_end = not (is_fed or program.facts(Ingress))
        return lambda path: has_end
    firsts = [place.detached or place.next or place for place in schedules]
    in_rounds = troubles.reachable(firsts + program.finishes)
    outside = _paths_only_outside(in_rounds, program, args)
    return lambda path: path not in outside


def _schedules(program: Program) -> list[Place]:
    return [p for p in program.places if p.is_schedule]


def _paths_only_outside(places: set[Place], program: Program, args: Map) -> set[str]:
    """The paths that are known before the run, and that none of these places writes to."""
    paths: dict[bool, set[str]] = {True: set(), False: set()}
    for place in program.places:
        for fact in place.facts_of(Destination):
            if fact.path.is_static:
                with suppress(Failure):  # The run is refused for that when it opens its outputs.
                    paths[place in places].add(fact.path(args))
    return paths[False] - paths[True]


class Verdict(NamedTuple):
    outcome: Outcome
    files: list[File]  # those that it is about, and that had yet to replace an earlier run's
    kept: set[str]  # the paths that are not its to publish, or that a `require` holds back
    replace_files: Callable[[], None] | None  # to be called right after a checkpoint
    notes: list[str]  # for the log


class Verdicts:
    """What it decides is in the run's record, and deciding again after a crash gives the same."""

    def __init__(
        self,
        program: Program,
        args: Map,
        record: RunRecord,
        outputs: Outputs,
        counts: Callable[[], Counts],
        written: Callable[[], dict[str, int]],
        kept_pages: KeptPages,
    ) -> None:
        self._kept_pages = kept_pages
        self._program, self._args, self._record = program, args, record
        self._has_missing = any(each.layout.missing for each in program.facts(Destination))
        self._outputs, self._counts, self._written = outputs, counts, written
        self.requirements = program.facts(Requirement)
        self._places = {place for place in program.places if not place.is_in_finish}
        self.written_in_finish = _paths_only_outside(self._places, program, args)
        self._expected = troubles.expectations(program.places)
        fed = {to.node for place in program.places for to in place.feeds}
        self._entries = [entry for entry in program.entries if entry.node not in fed]

    def begin_round(self, round: int, last: int | None, first: Place) -> None:
        for output in self._with_missing(first):
            output.begin_round()
        self._kept_pages.begin({place.node for place in troubles.reachable([first])})
        self._record.round_starts.pop(str(last), None)
        self._record.round_starts[str(round)] = counts_to_data(self._evidence())

    def end_round(self, round: int, first: Place, failed: int) -> Verdict:
        """`first` is where the round's flows begin."""
        return self._judge([first], troubles.reachable([first]), self._evidence_of(round), failed)

    def end_run(self, failed: int) -> Verdict:
        failed += sum(self._outputs.rejected().values())
        return self._judge(self._entries, self._places, self._evidence_of(0), failed)

    def so_far(self, failed: int, why: list[str]) -> Outcome:
        """Of a run that has stopped. It names no output, since none is whole."""
        counts = self._evidence_of(0)
        return outcome_of(counts, {}, failed, why) | {"finished": False, "rows": counts["rows"]}

    def leave_out(self, round: int, pages: int) -> None:
        """These pages are not to count when the run or round is judged again."""
        start = self._start_of(round) + Counter({"pages": pages})
        self._record.round_starts[str(round)] = counts_to_data(start)

    def accept(self) -> None:
        """Make the run, or its last round, the last good one, whatever was wrong with it."""
        record, counts = self._record, counts_from_data(self._record.counts)
        counts -= counts_from_data(next(reversed(record.round_starts.values()), []))
        self._note_usual(self._expected, counts)
        record.troubles, record.is_unmet = [], False
        nodes = {place.node for place in self._places}
        self._kept_pages.conclude(nodes, good=nodes)
        self._outputs.replace_earlier(self._outputs.waiting(), is_troubled=False)
        self._outputs.upload()

    def held_back(self, is_finished: bool) -> dict[str, str | None]:
        """For each path that still has an earlier run's file: where the new rows are, if any."""
        return {
            file.name: os.path.relpath(file.path) if file.committed else None
            for file in self._outputs.waiting()
            if file.committed or is_finished
        }

    def _judge(
        self, starts: list[Place], places: set[Place], counts: Counts, failed: int
    ) -> Verdict:
        record, outputs = self._record, self._outputs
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
            *troubles.shortfalls(own, counts),
        ]
        record.troubles = record.troubles or list(troubles.mostly_offsite(own, counts))
        if not record.troubles and counts["skipped"] and not counts["pages"]:
            record.troubles = ["robots.txt forbade all the pages"]
        outcome = outcome_of(counts, self._rows_by_path(counts, others), failed, record.troubles)
        outcome["summary"] = describe(self._program.name, outcome, [])
        missed = list(unmet(self.requirements, outcome, self._args))
        record.troubles, record.is_unmet = missed + record.troubles, bool(missed)
        is_troubled = bool(failed or record.troubles)
        outcome |= {"ok": not is_troubled, "troubles": record.troubles}
        if not is_troubled:
            self._note_usual(own, counts)
        # A lost link to the next page may trouble no run, and `mend` needs pages that had one.
        linkless = {
            own[each][0].node for each in own if each.of == "links" and not counts[each.met]
        }
        nodes = {place.node for place in places}
        self._kept_pages.conclude(nodes, good=set() if is_troubled else nodes - linkless)
        swept = [] if is_troubled else self._with_missing(*starts)
        notes = []
        if counts["skipped"]:  # The rows of a page that was not read may well still exist.
            notes, swept = [_NOT_SWEPT.format(output.name) for output in swept], []

        def replace_files() -> None:
            outputs.replace_earlier(files, is_troubled)
            outputs.sweep(swept)
            outputs.upload(but=others)

        replace = replace_files if files or swept or outputs.has_remote_files else None
        kept = others | {*outcome["outputs"]} if missed else others
        return Verdict(outcome, files, kept, None if missed else replace, notes)

    def _note_usual(self, expected: Iterable[Expectation], counts: Counts) -> None:
        usual = troubles.usual_fields(
            self._record.usual_fields, expected, counts, self._has_missing
        )
        self._record.usual_fields = usual

    def _rows_by_path(self, counts: Counts, others: set[str]) -> dict[str, int]:
        """The paths that were given rows, and those that the args alone decide, less `others`."""
        rows = dict.fromkeys(sorted(_paths_only_outside(set(), self._program, self._args)), 0)
        rows |= {path: each["rows"] for path, each in by_name(counts, "output").items()}
        return {str(path): count for path, count in rows.items() if path not in others}

    def _with_missing(self, *starts: Place) -> list[Output]:
        """The outputs with `missing` that flows from these places write to in their own round."""
        if not self._has_missing:
            return []
        ticks = [(place, to) for place in _schedules(self._program) for to in place.successors()]
        return self._outputs.opened(
            (fact.path(self._args), fact.layout)
            for place in troubles.reachable(starts, ticks)
            for fact in place.facts_of(Destination)
            if fact.layout.missing
        )

    def _start_of(self, round: int) -> Counts:
        return counts_from_data(self._record.round_starts.get(str(round), []))

    def _evidence_of(self, round: int) -> Counts:
        return self._evidence() - self._start_of(round)

    def _evidence(self) -> Counts:
        counts = self._counts()
        evidence: Counts = Counter({key: counts[key] for key in ("pages", "skipped")})
        evidence.update({key: n for key, n in counts.items() if key[0] == "expectation"})
        evidence["fields"] = sum(each.get("found", 0) for each in by_name(counts, "field").values())
        written = {p: n for p, n in self._written().items() if p not in self.written_in_finish}
        evidence["rows"] = sum(written.values())
        if self.requirements or self._program.finishes:
            evidence.update({key: n for key, n in counts.items() if key[0] == "field"})
            evidence.update({CountKey("output", "rows", path): n for path, n in written.items()})
        return evidence
