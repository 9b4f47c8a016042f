"""Carrying out what steps ask for, in the process that has the run's journal."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any

from scraper.formats.layout import Layout
from scraper.outputs.outputs import Outputs
from scraper.runtime.context import Lineage, OnEventEnd, RunContext
from scraper.runtime.core.rounds import Rounds
from scraper.runtime.durability.format_1_receipts import Receipts
from scraper.runtime.durability.frontier import Frontier
from scraper.runtime.durability.journal import Journal
from scraper.runtime.durability.keyed_state import KeyedState, KeyedStates
from scraper.runtime.facts import LastingMark
from scraper.runtime.services.copies import Copies
from scraper.runtime.troubles import reachable
from scraper.typing.outline import Node
from scraper.typing.places import Place
from scraper.typing.plans import Map
from scraper.values.failures import Failure


class LocalEffects:
    """A run's `Effects` and its `RunState`."""

    def __init__(
        self,
        run: RunContext,
        rounds: Rounds,
        frontier: Frontier,
        keyed: KeyedStates,
        journal: Journal,
        outputs: Outputs,
        receipts: Receipts | None,
    ) -> None:
        self.outputs = outputs
        self._run, self._rounds, self._frontier = run, rounds, frontier
        self._keyed, self._journal, self._receipts = keyed, journal, receipts
        # A target takes each URL once. The flow for it may thus stand in for one from behind a
        # lasting mark, whoever sent it first, and has to be carried forward like that one.
        behind_marks = reachable(p for p in run.program.places if LastingMark in p.facts)
        self._marked_targets = {
            body.entry for place in behind_marks for body in place.bodies if body.receives_urls
        }

    def write(self, lineage: Lineage, path: str, layout: Layout, rows: list[Any]) -> None:
        rows = self._run.masked(rows)
        if self._receipts and lineage.is_marked:
            rows = self._receipts.unwritten(path, layout, rows)
        self._add_rows(path, layout, rows)
        if layout.table:
            self._run.observer.wrote_table(path, layout.table, rows)
        else:
            self._run.observer.wrote(path, rows)

    def _add_rows(self, path: str, layout: Layout, rows: list[Any]) -> None:
        self.outputs.open(path, layout).add(rows)

    def written(self) -> dict[str, int]:
        """The rows of this run, by path."""
        return self.outputs.written()

    def log(self, message: str) -> None:
        self._run.observer.logged(message)

    def dispatch(self, place: Place, values: Map, lineage: Lineage) -> None:
        self._frontier.dispatch(place, place.prune(values), lineage)

    def visit(self, place: Place, values: Map, lineage: Lineage, urls: list[str]) -> None:
        if place.node in self._marked_targets:
            lineage = lineage._replace(is_marked=True)
        sent = self._keyed.sent_to(place.node, lineage.round)
        page_of = self._run.page_of(place.node)
        if new := [url for url in urls if sent.add(page_of(url))]:
            self._frontier.visit(place, place.prune(values), lineage, new)

    def mark_sent(self, lineage: Lineage, target: Node, url: str, or_end: bool) -> bool:
        return self._keyed.sent_to(target, lineage.round).add(url)

    def keys(self, node: Node, round: int) -> KeyedState:
        return self._keyed.of(node, round)

    def lasting_mark(self, node: Node, key: str) -> str | None:
        return self._keyed.lasting(node).get(key)

    def set_lasting_mark(self, node: Node, key: str, value: str) -> None:
        (marks := self._keyed.lasting(node)).set(key, value)
        if self._receipts:
            self._receipts.passed(marks.partition.node, key, value)

    async def checkpoint(self) -> None:
        await self._journal.checkpoint()

    def new_event(self, round: int, on_end: OnEventEnd | None = None) -> int:
        return self._rounds.new_event(round, on_end)

    def has_failed(self, round: int) -> bool:
        return round in self._rounds.failed

    def database_at(self, name: str, opens_other_files: bool = False) -> str:
        return name


class TrialEffects(LocalEffects):
    """It writes no rows, except into the copies of databases that `sql` is to query."""

    copies: Copies | None = None

    @cached_property
    def _counted(self) -> Counter[str]:
        return Counter()

    def written(self) -> dict[str, int]:
        return dict(self._counted)

    def _add_rows(self, path: str, layout: Layout, rows: list[Any]) -> None:
        self._counted[str(path)] += len(rows)
        if self.copies and layout.format == "sqlite":
            super()._add_rows(self.copies.of(path), layout, rows)

    def database_at(self, name: str, opens_other_files: bool = False) -> str:
        if opens_other_files:
            raise Failure("io", "a test lets no statement reach another file")
        return self.copies.of(name) if self.copies else name
