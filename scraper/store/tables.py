"""The tables of the journal and of the board, for either database."""

from typing import NamedTuple

FORMAT = 1


class Table(NamedTuple):
    key: tuple[str, ...]
    columns: dict[str, str]

    def definition(self, types: dict[str, str]) -> str:
        columns = ", ".join(f'"{name}" {types[type_]}' for name, type_ in self.columns.items())
        return f"({columns}, PRIMARY KEY ({', '.join(self.key)}))"


def _table(key_length: int, **columns: str) -> Table:
    return Table(tuple(columns)[:key_length], columns)


JOURNAL = {
    "facts": _table(1, name="text", data="bytes"),
    "places": _table(1, id="int", data="bytes"),
    "names": _table(1, id="int", data="bytes"),
    "outputs": _table(1, key="text", state="bytes", pending="bytes"),
    "flows": _table(
        1,
        id="int",
        place="int",
        round="int",
        lane="text",
        parent="int",
        data="bytes",
        cursor="bytes",
        undo="bytes",
        failure="bytes",
    ),
    "results": _table(2, flow="int", slot="int", data="bytes"),
    "marks": _table(3, round="int", name="int", key="text", value="bytes"),
}
INDEXES = (
    "waiting ON flows (lane, id) WHERE lane IS NOT NULL AND failure IS NULL",
    "active ON flows (parent) WHERE lane IS NULL",
    "failed ON flows (id) WHERE failure IS NOT NULL",
)
# Nothing here outlasts the processes that use it, so it is no part of the format.
BOARD = {
    "notices": _table(1, name="text", version="text", data="bytes"),
    "workers": _table(1, id="text", name="text", is_lead="int", expires="float"),
    "parcels": _table(1, id="int", owner="text", data="bytes"),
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
ALL = JOURNAL | BOARD
