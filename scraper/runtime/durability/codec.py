"""Flows as rows of the journal, and back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from orjson import dumps, loads

from scraper.runtime.core.endings import adopt
from scraper.runtime.core.flow import Attempt, Flow, Join, Lineage, Link, Op
from scraper.runtime.core.joins import begin_join
from scraper.runtime.durability.frontier import fingerprint, host_of
from scraper.runtime.durability.node_ids import NodeId
from scraper.runtime.durability.schemas import Misfit, Schema, Schemas
from scraper.runtime.report import FailureRecord
from scraper.store.interface import FlowRow
from scraper.typing.forms import Cursor, Fork
from scraper.typing.places import Place
from scraper.typing.scope import Map
from scraper.values.failures import Refused
from scraper.values.sizes import size_of

if TYPE_CHECKING:
    from scraper.runtime.run import Run


class FlowCodec:
    def __init__(self, run: Run, schemas: Schemas, stored: dict[int, bytes]) -> None:
        self.unstored: list[tuple[int, bytes]] = []
        self._run = run
        self._schemas = schemas
        self._stored = stored
        self._numbers = {data: number for number, data in stored.items()}
        self._current: dict[tuple[Op, bool], tuple[int, Schema]] = {}
        self._found: dict[int, Schema] = {}
        bodies = (body for place in run.program.places for body in place.bodies)
        self._targets = {body.entry for body in bodies if body.receives_urls}

    def fit(self, number: int, flows: int = 1) -> None:
        """Raise `Refused` unless stored flows can go on in the spec as it is now."""
        if number in self._found:
            return
        try:
            data = loads(self._stored[number])
            self._found[number] = self._schemas.from_data(data, self._run.args)
        except Misfit as misfit:
            at = self.node_id_of(number)
            raise Refused(
                f"the edited spec does not fit the run: {flows:,} stored "
                f"flow{'s are' if flows > 1 else ' is'} at the `{at.kind}` that was at line "
                f"{at.line} in `{at.graph}`, and {misfit}"
            ) from None

    def node_id_of(self, number: int) -> NodeId:
        return NodeId(*loads(self._stored[number])["node"])

    def keep_only(self, numbers: set[int]) -> None:
        """A new run drops the other stored schemas."""
        self._numbers = {data: n for data, n in self._numbers.items() if n in numbers}

    def url_to_fetch(self, row: FlowRow) -> str | None:
        """The URL that a flow was sent, if the flow is still at the start of its target."""
        place, data = self.place_of(row.schema_id), loads(row.data)
        if sent := data.get("sent"):
            return self._run.page_of(place.node)(sent)
        is_at_start = place.node in self._targets and not place.frame and "claims" in data
        return data["claims"][0] if is_at_start else None

    def schema_for(self, op: Op, whole: bool) -> tuple[int, Schema]:
        known = self._current.get((op, whole))
        if known is None:
            schema = self._schemas.new(op.place, whole)
            data = dumps(self._schemas.to_data(schema))
            number = self._numbers.get(data)
            if number is None:
                number = self._numbers[data] = max(self._numbers.values(), default=0) + 1
                self.unstored.append((number, data))
                self._stored[number] = data
            known = self._current[op, whole] = number, schema
            self._found.setdefault(number, schema)
        return known

    def waiting_row(
        self, id: int, queue: str, op: Op, values: Map, lineage: Lineage, url: str | None
    ) -> FlowRow:
        number, schema = self._current[op, False]
        data = _lineage_to_data(lineage, url or "")
        data["map"] = schema.values.encode(values)
        if url:
            data["map"].pop("url", None)
            data["sent"] = url
        carried = 0 if lineage.is_marked else None
        return FlowRow(id, number, lineage.round, queue, None, dumps(data), None, carried)

    def row(self, flow: Flow, failure: bytes | None = None) -> FlowRow:
        op, values, innermost = flow.saved
        # The first flow's whole map is the run's result, so it keeps its dead keys too.
        number, schema = self.schema_for(op, whole=flow.is_first)
        data = _lineage_to_data(flow.lineage)
        data["map"] = schema.values.encode(values)
        if innermost:
            data["attempts"] = [
                [0 if flow.is_over else attempt.retries, coder.encode(attempt.before)]
                for attempt, coder in zip(innermost.outwards(), schema.attempts, strict=True)
            ]
        for name in ("slot", "claims", "is_first", "is_stray"):
            if value := getattr(flow, name):
                data[name] = value
        carried, cursor = flow.carried if flow.lineage.is_marked else None, None
        if join := flow.join:
            cursor = join.stored_cursor = self.cursor(join)
            if join.to_catch:
                data["to_catch"] = vars(join.to_catch)
        queue = None if failure is None else host_of(values)
        parent = flow.parent.flow.id if flow.parent else None
        round = flow.lineage.round
        return FlowRow(flow.id, number, round, queue, parent, dumps(data), cursor, carried, failure)

    def cursor(self, join: Join) -> bytes:
        return dumps([*vars(join.cursor).values()])

    def results(self, join: Join, slots: Iterable[int]) -> Iterator[tuple[int, int, bytes]]:
        wait = join.flow.saved[0]
        coder = self.schema_for(wait, whole=join.flow.is_first)[1].result_values
        is_fork = isinstance(wait.place.node.config, Fork)
        for slot in slots:
            values = join.results[slot] if is_fork else {"": join.results[slot]}
            yield join.flow.id, slot, dumps(coder.encode(values))

    def place_of(self, number: int) -> Place:
        return self._found[number].place

    def glance(self, row: FlowRow) -> tuple[Op, Lineage]:
        return self._run.ops[self.place_of(row.schema_id)], _lineage_from(row, loads(row.data))

    def restore(self, row: FlowRow) -> Flow:
        """A stored flow. Its children are restored with it, and set running."""
        run, schema, data = self._run, self._found[row.schema_id], loads(row.data)
        values = schema.values.decode(data["map"], run.args)
        if url := data.get("sent"):
            values["url"], data["claims"] = url, [run.page_of(schema.place.node)(url)]
        lineage = _lineage_from(row, data)
        flow = Flow(run, run.ops[schema.place], values, lineage)
        flow.id, flow.fingerprint = row.id, fingerprint(values)
        flow.slot, flow.is_first = data.get("slot", 0), "is_first" in data
        flow.is_stray, flow.carried = "is_stray" in data, row.carried or 0
        flow.claims = tuple(data.get("claims", ()))
        if "attempts" in data:
            openers = self._schemas.tries_around(schema.place)
            stack = zip(data["attempts"], schema.attempts, openers, strict=True)
            for (retries, before), coder, opener in reversed(list(stack)):
                before = coder.decode(before, run.args)
                flow.attempt = Attempt(run.ops[opener], before, flow.attempt, retries)
            flow.saved = flow.op, values, flow.attempt
        flow.stored = flow.saved
        if row.cursor:
            join = self._restore_join(flow, schema, row.cursor)
            join.to_catch = data.get("to_catch") and FailureRecord(**data["to_catch"])
        return flow

    def _restore_join(self, flow: Flow, schema: Schema, cursor: bytes) -> Join:
        store = self._run.journal.store
        join = begin_join(flow, flow.op)
        join.cursor, join.stored_cursor = Cursor(*loads(cursor)), cursor
        for slot, stored in store.results(flow.id):
            values = schema.result_values.decode(loads(stored), {})
            join.results[slot] = values.get("", values)
            join.size += size_of(values.get(""))
        # A flow that was just carried forward has moved on before its children's rows have.
        rows = (row._replace(round=flow.lineage.round) for row in store.children(flow.id))
        for child in sorted(map(self.restore, rows), key=lambda each: each.slot):
            adopt(join, child, child.slot)
            self._run.endings.run_again(join, child)
        return join


def _lineage_to_data(lineage: Lineage, sent: str = "") -> dict[str, Any]:
    data: dict[str, Any] = {
        "from": (lineage.depth, lineage.home, lineage.is_public, *lineage.sequence)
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
    depth, home, is_public, *sequence = data["from"]
    link = None
    if page := data.get("on") or data.get("off"):
        link = Link(_root_of(data["sent"]) + page[1:] if page[0] == "/" else page, "on" in data)
    is_marked = row.carried is not None
    return Lineage(row.round, depth, home, is_public, is_marked, None, link, tuple(sequence))
