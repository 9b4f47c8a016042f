"""Flows that never wait keep their order, wherever a slice ends and wherever a run is killed."""

import pytest
import trio

from scraper.runtime.core import events, scheduler
from scraper.runtime.durability import frontier
from tests.runtime.crashing import crash_everywhere
from tests.support import read_jsonl, run

pytestmark = pytest.mark.usefixtures("folder")

NESTED = """
    - each: [0, 3]
      put: tens
    - each: [0, 1, 2]
    - once: ${tens + item}
    - {write: out.jsonl, from: "${tens + item}"}
"""
EMITTED = """
    streams: {numbers: int}
    graphs:
      start: [each: "${range(6)}", emit: numbers]
      keep: [listen: numbers, write: out.jsonl]
"""
WINDOWED = """
    - each: ${range(6)}
    - window: 1ms
      time: ${from_millis(item)}
      aggregate: {n: "${sum(item)}"}
    - {write: out.jsonl, from: "${item.n}"}
"""


@pytest.mark.parametrize("text", [NESTED, EMITTED, WINDOWED], ids=["each", "emit", "window"])
def test_rows_are_in_order_after_any_crash(text):
    def check():
        assert read_jsonl("out.jsonl") == list(range(6))

    assert crash_everywhere(text, check) > 6


def test_pushed_events_do_not_overtake_those_that_found_no_room(monkeypatch):
    monkeypatch.setattr(events, "CROWD", 5)
    monkeypatch.setattr(frontier, "MAX_LIVE", 2)
    monkeypatch.setattr(scheduler, "SLICE_SECONDS", -1)

    async def feed(streams):
        streams.push("numbers", range(50))
        for number in range(50, 100):
            await trio.lowlevel.checkpoint()
            streams.push("numbers", [number])

    text = "streams: {numbers: int}\ngraphs: {keep: [listen: numbers, write: out.jsonl]}"
    run(text, feed=feed)
    assert read_jsonl("out.jsonl") == list(range(100))
