"""Bytewax with one worker and no recovery, on its own windows.

Lines are split a batch at a time, in one step that also converts, filters and keys them, since
each step costs a crossing between Rust and Python. The fold does not sort its events first.
"""

import csv
import json
import sys
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from pathlib import Path

import bytewax.operators as op
from bytewax.connectors.files import FileSink, FileSource
from bytewax.dataflow import Dataflow
from bytewax.operators.windowing import EventClock, TumblingWindower, fold_window
from bytewax.run import cli_main

EPOCH = datetime.fromtimestamp(0, UTC)
MINUTE = timedelta(minutes=1)


def keyed_sales(lines):
    return [
        (shop, (datetime.fromtimestamp(int(at) / 1000, UTC), amount))
        for at, shop, text in csv.reader(lines)
        if at != "at" and (amount := float(text)) > 0
    ]


def as_line(result):
    shop, (window, (total, sales)) = result
    minute = (EPOCH + window * MINUTE).isoformat()
    return shop, json.dumps({"minute": minute, "shop": shop, "total": total, "sales": sales})


flow = Dataflow("sales")
lines = op.input("read", flow, FileSource(Path(sys.argv[1]), batch_size=10_000))
totals = fold_window(
    "total",
    op.flat_map_batch("convert", lines, keyed_sales),
    # The watermark follows the events alone. With the system's time in it, a pause of the process
    # would make sales late.
    EventClock(itemgetter(0), timedelta(), lambda: EPOCH, lambda _: None),
    TumblingWindower(MINUTE, EPOCH),
    builder=lambda: (0.0, 0),
    folder=lambda held, sale: (held[0] + sale[1], held[1] + 1),
    merger=lambda one, other: (one[0] + other[0], one[1] + other[1]),
    ordered=False,
)
op.output("write", op.map("format", totals.down, as_line), FileSink(Path("totals.jsonl")))
cli_main(flow)
