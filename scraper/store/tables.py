"""The tables of the journal and the coordination tables, for either database."""

from typing import NamedTuple

FORMAT = 2


class Table(NamedTuple):
    key: tuple[str, ...]
    columns: dict[str, str]


def _table(key_length: int, **columns: str) -> Table:
    return Table(tuple(columns)[:key_length], columns)


_NAMED = _table(1, name="text", data="bytes")
_KEYED = _table(3, round="int", node="int", key="text", value="bytes")

JOURNAL = {
    "facts": _NAMED,  # of the run as a whole
    "lasting_facts": _NAMED,
    "services": _NAMED,
    "schemas": _table(1, id="int", data="bytes"),  # a save point, and the types of its flows
    "node_ids": _table(1, id="int", data="bytes"),
    "outputs": _table(1, key="text", state="bytes", pending="bytes"),
    "flows": _table(
        1,
        id="int",
        schema_id="int",
        round="int",
        queue="text",
        parent="int",
        data="bytes",
        cursor="bytes",
        carried="int",
        failure="bytes",
        shared="text",
    ),
    "shared_values": _table(1, name="text", data="bytes"),  # the large values that flows name
    "results": _table(2, flow="int", slot="int", data="bytes"),  # that children have given a join
    "sent_urls": _KEYED,
    "round_state": _KEYED,  # of `once`, `limit` and their like
    "lasting_state": _KEYED,  # of `changed` and `across_runs`
    "window_state": _KEYED,
}
INDEXES = {
    "flows": (
        "waiting ON flows (queue, id) WHERE queue IS NOT NULL AND failure IS NULL",
        "active ON flows (parent) WHERE queue IS NULL",
        "failed ON flows (id) WHERE failure IS NOT NULL",
    )
}
FORMAT_1_ONLY = ("places", "names", "marks", "old_flows")
# These tables matter only while their processes live, so they are no part of the journal's format.
COORDINATION = {
    "notices": _table(1, name="text", version="text", data="bytes"),
    "workers": _table(1, id="text", name="text", is_coordinator="int", expires="float"),
    "batches": _table(1, id="int", owner="text", data="bytes"),
    "batch_values": _table(1, name="text", data="bytes"),  # the large values that batches name
    "reports": _table(2, worker="text", number="int", data="bytes"),
    "shares": _table(
        2,
        worker="text",
        host="text",
        seats="int",
        wanted="int",
        since="float",
        paused_until="float",
    ),
}
ALL = JOURNAL | COORDINATION
