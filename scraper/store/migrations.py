"""Bringing a journal of an earlier format up to this one, inside the caller's transaction."""

from __future__ import annotations

import json
from typing import Any

from scraper.store import tables
from scraper.store.connection import Connection

# Format 1 kept all keyed state in `marks`, with these numbers in place of a round or of a node.
_LASTING = -1
_MARKER, _RECEIPTS, _HELD = 0, -1, -2


def from_format_1(db: Connection) -> None:
    db.all("CREATE TABLE old_flows AS SELECT * FROM flows")
    db.all("DROP TABLE flows")
    db.create({name: table for name, table in tables.JOURNAL.items() if not db.has_table(name)})
    db.all("INSERT INTO schemas SELECT * FROM places")
    db.all("INSERT INTO node_ids SELECT * FROM names")
    db.all(
        'INSERT INTO flows SELECT id, place, round, lane, parent, data, "cursor", '
        "CASE WHEN undo IS NOT NULL THEN 0 END, failure, NULL FROM old_flows"
    )
    _mark_parents(db)
    _split_marks(db)
    _keep_receipts(db)
    for name, data in db.all("SELECT * FROM facts"):
        if name not in ("run", "result", "stacks", "short secrets"):
            db.put("services", [(name, data)])
            db.all("DELETE FROM facts WHERE name = ?", name)
        elif name == "run":
            record = json.loads(data)
            record["counts"] = [[_count_key(key), n] for key, n in record["counts"].items()]
            db.put("facts", [(name, _dumped(record))])
    for name in tables.FORMAT_1_ONLY:
        db.all(f"DROP TABLE {name}")


def _mark_parents(db: Connection) -> None:
    """A flow that needs the results of its children is behind a lasting mark if one of them is."""
    results = [
        (flow, slot, json.loads(data)) for flow, slot, data in db.all("SELECT * FROM results")
    ]
    db.put("results", [(flow, slot, _dumped(values)) for flow, slot, (values, _) in results])
    marked = {flow for flow, _, (_, undos) in results if undos}
    schemas = {id: json.loads(data) for id, data in db.all("SELECT * FROM schemas")}
    joining = {id for id, each in schemas.items() if each["node"][1] == "fork" or each["results"]}
    query = (
        'SELECT id, schema_id, parent, carried FROM flows WHERE parent > 0 OR "cursor" IS NOT NULL'
    )
    family = {id: rest for id, *rest in db.all(query)}
    for id in marked | {id for id, (_, _, carried) in family.items() if carried is not None}:
        while (id := family[id][1]) in family and family[id][0] in joining:
            marked.add(id)
    db.many("UPDATE flows SET carried = 0 WHERE id = ?", zip(marked))


def _split_marks(db: Connection) -> None:
    copy = "INSERT INTO {} SELECT {}, name, key, value FROM marks WHERE {}"
    db.all(copy.format("lasting_state", 0, f"round = {_LASTING} AND name > 0"))
    for id, data in db.all("SELECT * FROM node_ids"):
        role, _, kind, *_ = json.loads(data)
        table = "window_state" if kind in ("window", "pair") else "round_state"
        where = f"round >= 0 AND name = {id:d}"
        db.all(copy.format("sent_urls" if role == "target" else table, "round", where))
    db.put("lasting_facts", _marks(db, _LASTING, _MARKER).items())
    # A window that held undo lists has events from behind a lasting mark.
    holding = {int(key.split()[0]) for key in _marks(db, 0, _HELD)}
    for round, node, key, data in db.all("SELECT * FROM window_state WHERE key = ''"):
        outline, clock, has_closed, progress, origin, *inputs = json.loads(data)
        origin = [*origin, node in holding]
        header = [outline, inputs, clock, has_closed, progress, origin, []]
        db.put("window_state", [(round, node, key, _dumped(header))])


def _keep_receipts(db: Connection) -> None:
    """Of marks that were taken back, and whose flows have not got as far as their rows again."""
    taken_back = {mark: json.loads(data) for mark, data in _marks(db, _LASTING, _RECEIPTS).items()}
    rows = {}
    for key, data in _marks(db, 0, _RECEIPTS).items():
        before, since = json.loads(data)
        if before > since:
            rows[key.split()[1]] = before - since
    lists = db.all("SELECT undo FROM old_flows WHERE undo IS NOT NULL") if rows else []
    values = sorted({json.loads(undos)[-1][2] for (undos,) in lists})
    if taken_back or rows:
        receipts = {"taken_back": taken_back, "values": values, "rows": rows}
        db.put("lasting_facts", [("receipts", _dumped(receipts))])


def _count_key(text: str) -> str | list[str]:
    if text.startswith("node:"):
        return ["node", "arrived", text.removeprefix("node:")]
    return text.split(":", 2) if text.startswith(("field:", "follow:")) else text


def _marks(db: Connection, round: int, name: int) -> dict[str, bytes]:
    return dict(db.all("SELECT key, value FROM marks WHERE round = ? AND name = ?", round, name))


def _dumped(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()
