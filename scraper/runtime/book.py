"""Flows as rows of the journal, and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from orjson import dumps, loads

from scraper.runtime.anchors import Anchor
from scraper.runtime.backlog import fingerprint, lane_of
from scraper.runtime.endings import adopt
from scraper.runtime.flow import Attempt, Flow, Join, Lineage, Link, Op, Undo
from scraper.runtime.joins import begin_join
from scraper.runtime.marks import undo_data, undos_from
from scraper.runtime.report import FailureRecord
from scraper.runtime.shelves import Misfit, Shelf, Shelving
from scraper.store.interface import FlowRow
from scraper.typing.forms import Cursor, Fork
from scraper.typing.places import Place
from scraper.typing.scope import Map
from scraper.values.failures import Refused
from scraper.values.sizes import size_of

if TYPE_CHECKING:
    from scraper.runtime.run import Run


class Book:
    def __init__(self, run: Run, shelving: Shelving, stored: dict[int, bytes]) -> None:
        self.unstored: list[tuple[int, bytes]] = []
        self._run = run
        self._shelving = shelving
        self._stored = stored
        self._numbers = {data: number for number, data in stored.items()}
        self._current: dict[tuple[Op, bool], tuple[int, Shelf]] = {}
        self._found: dict[int, Shelf] = {}

    def find_places(self, flows_by_place: dict[int, int]) -> None:
        """Raise `Refused` unless all these stored flows can go on in the spec as it is now."""
        for number, flows in flows_by_place.items():
            data = loads(self._stored[number])
            try:
                self._found[number] = self._shelving.from_data(data, self._run.args)
            except Misfit as misfit:
                at = Anchor(*data["node"])
                raise Refused(
                    f"the edited spec does not fit the run: {flows:,} stored "
                    f"flow{'s are' if flows > 1 else ' is'} at the `{at.kind}` that was at line "
                    f"{at.line} in `{at.graph}`, and {misfit}. Nothing was changed. Undo that "
                    "edit, or begin again with `--fresh`"
                ) from None

    def shelf_for(self, op: Op, whole: bool) -> tuple[int, Shelf]:
        known = self._current.get((op, whole))
        if known is None:
            shelf = self._shelving.new(op.place, whole)
            data = dumps(self._shelving.to_data(shelf))
            number = self._numbers.get(data)
            if number is None:
                number = self._numbers[data] = max(self._numbers.values(), default=0) + 1
                self.unstored.append((number, data))
            known = self._current[op, whole] = number, shelf
            self._found.setdefault(number, shelf)
        return known

    def waiting_row(
        self, id: int, lane: str, op: Op, values: Map, lineage: Lineage, url: str | None
    ) -> FlowRow:
        number, shelf = self._current[op, False]
        data = _lineage_to_data(lineage, url or "")
        data["map"] = shelf.values.encode(values)
        if url:
            data["map"].pop("url", None)
            data["sent"] = url
        return FlowRow(
            id, number, lineage.round, lane, None, dumps(data), None, undo_data(lineage.undo)
        )

    def row(self, flow: Flow, failure: bytes | None = None) -> FlowRow:
        op, values, innermost = flow.saved
        # The first flow's whole map is the run's result, so it keeps its dead keys too.
        number, shelf = self.shelf_for(op, whole=flow.is_first)
        data = _lineage_to_data(flow.lineage)
        data["map"] = shelf.values.encode(values)
        if innermost:
            data["attempts"] = [
                [0 if flow.is_over else attempt.retries, coder.encode(attempt.before)]
                for attempt, coder in zip(innermost.outwards(), shelf.attempts, strict=True)
            ]
        for name in ("slot", "claims", "is_first", "is_stray"):
            if value := getattr(flow, name):
                data[name] = value
        undo, cursor = flow.lineage.undo, None
        if join := flow.join:
            cursor = join.stored_cursor = self.cursor(join)
            if join.to_catch:
                data["to_catch"] = vars(join.to_catch)
            undo += tuple(each for undos in join.undos.values() for each in undos if flow.is_over)
        lane = None if failure is None else lane_of(values)
        parent = flow.parent.flow.id if flow.parent else None
        round = flow.lineage.round
        return FlowRow(
            flow.id, number, round, lane, parent, dumps(data), cursor, undo_data(undo), failure
        )

    def cursor(self, join: Join) -> bytes:
        return dumps([*vars(join.cursor).values()])

    def results(self, join: Join, slots: Iterable[int]) -> Iterator[tuple[int, int, bytes]]:
        wait = join.flow.saved[0]
        coder = self.shelf_for(wait, whole=join.flow.is_first)[1].result_values
        is_fork = isinstance(wait.place.node.config, Fork)
        for slot in slots:
            values = join.results[slot] if is_fork else {"": join.results[slot]}
            undos = [tuple(undo) for undo in join.undos.get(slot, ())]
            yield join.flow.id, slot, dumps([coder.encode(values), undos])

    def place_of(self, number: int) -> Place:
        return self._found[number].place

    def glance(self, row: FlowRow) -> tuple[Op, Lineage]:
        return self._run.ops[self.place_of(row.place)], _lineage_from(row, loads(row.data))

    def restore(self, row: FlowRow) -> Flow:
        """A stored flow. Its children are restored with it, and set running."""
        run, shelf, data = self._run, self._found[row.place], loads(row.data)
        values = shelf.values.decode(data["map"], run.args)
        if url := data.get("sent"):
            values["url"], data["claims"] = url, [run.page_of(shelf.place.node)(url)]
        lineage = _lineage_from(row, data)
        flow = Flow(run, run.ops[shelf.place], values, lineage)
        flow.id, flow.fingerprint = row.id, fingerprint(values)
        flow.slot, flow.is_first = data.get("slot", 0), "is_first" in data
        flow.is_stray = "is_stray" in data
        flow.claims = tuple(data.get("claims", ()))
        if "attempts" in data:
            openers = self._shelving.tries_around(shelf.place)
            stack = zip(data["attempts"], shelf.attempts, openers, strict=True)
            for (retries, before), coder, opener in reversed(list(stack)):
                before = coder.decode(before, run.args)
                flow.attempt = Attempt(run.ops[opener], before, flow.attempt, retries)
            flow.saved = flow.op, values, flow.attempt
        flow.stored = flow.saved
        if row.cursor:
            join = self._restore_join(flow, shelf, row.cursor)
            join.to_catch = data.get("to_catch") and FailureRecord(**data["to_catch"])
        return flow

    def _restore_join(self, flow: Flow, shelf: Shelf, cursor: bytes) -> Join:
        store = self._run.journal.store
        join = begin_join(flow, flow.op)
        join.cursor, join.stored_cursor = Cursor(*loads(cursor)), cursor
        for slot, stored in store.results(flow.id):
            data, undos = loads(stored)
            values = shelf.result_values.decode(data, {})
            join.results[slot] = values.get("", values)
            join.size += size_of(values.get(""))
            if undos:
                join.undos[slot] = tuple(Undo(*undo) for undo in undos)
        for child in sorted(map(self.restore, store.children(flow.id)), key=lambda each: each.slot):
            adopt(join, child, child.slot)
            self._run.endings.run_again(join, child)
        return join


def _lineage_to_data(lineage: Lineage, sent: str = "") -> dict[str, Any]:
    data: dict[str, Any] = {
        "from": (lineage.depth, lineage.home, lineage.is_public, *lineage.ticket)
    }
    if link := lineage.link:
        # Millions of links may wait, so a page on the link's own origin is stored as its path.
        root = _root_of(sent)
        is_near = root and link.page.startswith(root)
        data["on" if link.stays_on_site else "off"] = link.page[len(root) - 1 if is_near else 0 :]
    return data


def _root_of(url: str) -> str:
    return url[: url.find("/", len("https://")) + 1]


def _lineage_from(row: FlowRow, data: dict[str, Any]) -> Lineage:
    depth, home, is_public, *ticket = data["from"]
    link = None
    if page := data.get("on") or data.get("off"):
        link = Link(_root_of(data["sent"]) + page[1:] if page[0] == "/" else page, "on" in data)
    undo = undos_from(row.undo)
    return Lineage(row.round, depth, home, is_public, undo, None, tuple(ticket), link)
