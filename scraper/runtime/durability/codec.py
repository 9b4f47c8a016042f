"""Flows as rows of the journal, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from orjson import dumps, loads

from scraper.runtime.context import Lineage, Link, RunContext
from scraper.runtime.core.flow import Attempt, Flow, Join, Op, Ops, Remainder, fingerprint
from scraper.runtime.core.remainders import Remainders
from scraper.runtime.durability.schemas import Schemas
from scraper.runtime.durability.shared_values import References, SharedValues
from scraper.runtime.report import FailureRecord
from scraper.store.interface import FlowRow
from scraper.typing.forms import Fork
from scraper.typing.places import Place
from scraper.typing.plans import Cursor, Map
from scraper.values.sizes import size_of

NO_HOST = ""


def host_of(values: Map) -> str:
    url = values.get("url")
    parts = url.split("/", 3) if isinstance(url, str) else ()
    return parts[2] if len(parts) > 2 and parts[0] in ("http:", "https:") else NO_HOST


class FlowCodec:
    def __init__(self, run: RunContext, ops: Ops, schemas: Schemas, shared: SharedValues) -> None:
        self._run, self._ops, self._schemas, self._shared = run, ops, schemas, shared
        self._remainders = Remainders(ops)
        bodies = (body for place in ops for body in place.bodies)
        self._targets = {body.entry for body in bodies if body.receives_urls}

    def waiting_row(
        self, id: int, queue: str, op: Op, values: Map, lineage: Lineage, url: str | None
    ) -> FlowRow:
        """Of a flow that has not begun. `url` is the one that it was sent, if any."""
        data = _lineage_to_data(lineage, url or "")
        if url:
            values = {key: value for key, value in values.items() if key != "url"}
            data["sent"] = url
        schema_id, (data["map"],), shared = self._encode_maps([(op.place, values)])
        carried = 0 if lineage.is_marked else None
        at = schema_id, lineage.round, queue, None
        return FlowRow(id, *at, dumps(data), None, carried, None, shared)

    def _encode_maps(
        self, maps: list[tuple[Place, Map]], whole: bool = False
    ) -> tuple[int, list[Any], str | None]:
        """A flow's map, and those from before its `try`s: their schema, data and shared values."""
        schema, references = self._schemas.at(maps[0][0], whole), References(self._shared)
        data, dropped = [], []
        for number, coder in enumerate((schema.values, *schema.attempts)):
            place, values = maps[number]
            values = values if whole else place.prune(values)
            data.append(coder.encode(values, references))
            dropped += [(number, path) for path in coder.dropped_from(values)]
        if dropped:
            schema = self._schemas.at(schema.place, whole, tuple(dropped))
        return schema.id, data, self._shared.keep_for_row(references.used)

    def row(self, flow: Flow, failure: bytes | None = None) -> FlowRow:
        op, values, innermost = flow.saved
        attempts = list(innermost.outwards()) if innermost else []
        maps = [(op.place, values), *((each.op.place, each.before) for each in attempts)]
        data = _lineage_to_data(flow.lineage)
        # The first flow's whole map is the run's result, so it keeps its dead keys too.
        schema_id, (data["map"], *befores), shared = self._encode_maps(maps, flow.is_first)
        if attempts:
            data["attempts"] = [
                [0 if flow.is_over else attempt.retries, before]
                for attempt, before in zip(attempts, befores, strict=True)
            ]
        for name in ("slot", "claims", "is_first", "is_stray"):
            if value := getattr(flow, name):
                data[name] = value
        if flow.remainder:
            _, keys, parts = self._remainders.at(flow.remainder, op.place)
            data["remainder"] = sorted(keys), parts
        if flow.sent:
            data["has_sent"] = sorted(flow.sent)
        carried, cursor = flow.carried if flow.lineage.is_marked else None, None
        if join := flow.join:
            cursor = join.stored_cursor = self.cursor(join)
            if join.to_catch:
                data["to_catch"] = vars(join.to_catch)
        queue = None if failure is None else host_of(values)
        parent = flow.parent.flow.id if flow.parent else None
        at = schema_id, flow.lineage.round, queue, parent
        return FlowRow(flow.id, *at, dumps(data), cursor, carried, failure, shared)

    def cursor(self, join: Join) -> bytes:
        return dumps([*vars(join.cursor).values()])

    def take_results(self, join: Join) -> list[tuple[int, int, bytes]]:
        """The rows for what children have given since the last call."""
        slots, join.unstored_slots = join.unstored_slots, []
        if not slots:
            return []
        wait = join.flow.saved[0].place
        coder = self._schemas.at(wait, whole=join.flow.is_first).results
        is_fork = isinstance(wait.node.config, Fork)
        given = ((slot, join.results[slot]) for slot in slots)
        return [(join.flow.id, n, dumps(coder.encode(v if is_fork else {"": v}))) for n, v in given]

    def position(self, row: FlowRow) -> tuple[Op, Lineage]:
        return self._ops[self._schemas[row.schema_id].place], _lineage_from(row, loads(row.data))

    def url_to_fetch(self, row: FlowRow) -> str | None:
        """The URL that a flow was sent, if the flow is still at the start of its target."""
        place, data = self._schemas[row.schema_id].place, loads(row.data)
        if sent := data.get("sent"):
            return self._run.page_of(place.node)(sent)
        is_at_start = place.node in self._targets and not place.frame and "claims" in data
        return data["claims"][0] if is_at_start else None

    def flow(
        self, row: FlowRow, results: Iterable[tuple[int, bytes]], read: Callable[[str], bytes]
    ) -> Flow:
        """Without its children. `read` gives a shared value that is not in memory."""
        run, schema, data = self._run, self._schemas[row.schema_id], loads(row.data)
        references = References(self._shared, read)
        values = schema.values.decode(data["map"], run.args, references)
        if url := data.get("sent"):
            values["url"], data["claims"] = url, [run.page_of(schema.place.node)(url)]
        flow = Flow(run, self._ops[schema.place], values, _lineage_from(row, data))
        flow.id, flow.fingerprint = row.id, fingerprint(values)
        flow.slot, flow.is_first = data.get("slot", 0), "is_first" in data
        flow.is_stray, flow.carried = "is_stray" in data, row.carried or 0
        flow.claims = tuple(data.get("claims", ()))
        if remainder := data.get("remainder"):
            flow.remainder = Remainder(schema.place, frozenset(remainder[0]), remainder[1])
        if "has_sent" in data:
            flow.sent = frozenset(data["has_sent"])
        if "attempts" in data:
            openers = self._schemas.tries_around(schema.place)
            stack = zip(data["attempts"], schema.attempts, openers, strict=True)
            for (retries, before), coder, opener in reversed(list(stack)):
                before = coder.decode(before, run.args, references)
                flow.attempt = Attempt(self._ops[opener], before, flow.attempt, retries)
            flow.saved = flow.op, values, flow.attempt
        flow.stored = flow.saved
        if row.cursor:
            join = flow.begin_join(flow.op)
            join.cursor, join.stored_cursor = Cursor(*loads(row.cursor)), row.cursor
            join.to_catch = data.get("to_catch") and FailureRecord(**data["to_catch"])
            for slot, stored in results:
                given = schema.results.decode(loads(stored), {})
                join.results[slot] = given.get("", given)
                join.size += size_of(given.get(""))
        return flow


def as_carried(data: bytes) -> bytes:
    """A row's data, less what ties it to the run and to the source that it began in."""
    fields = loads(data)
    fields.pop("is_first", None)
    del fields["from"][3:]
    return dumps(fields)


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
    return Lineage(row.round, depth, home, is_public, is_marked, False, link, tuple(sequence))
