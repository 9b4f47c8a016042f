"""State that does not fit in memory goes to disk, and no result changes."""

import os
import sqlite3
import tracemalloc
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper import Observer
from scraper.runtime.windows import changelog
from scraper.store import scratch
from scraper.values.failures import StorageError
from tests.runtime.crashing import crash_everywhere
from tests.runtime.windows.test_windows import EVENTS, PAIR, SPEC, WITHIN, events, seeded
from tests.semantics.internals import always_spilling
from tests.support import read_jsonl, run

pytestmark = pytest.mark.usefixtures("folder")

KINDS = {
    "sliding": SPEC % "10ms\n      slide: 4ms\n      late: 1ms",
    "intervals": SPEC % "7ms\n      results: intervals",
    "running": SPEC % "9ms\n      slide: 3ms\n      results: running",
    "count": SPEC % "3\n      slide: 2",
    "all": SPEC % "all",
    "pair": PAIR % (WITHIN % 9),
    "endless pair": PAIR % "",
}


@settings(seeded, max_examples=30)
@given(events(disorder=6), st.sampled_from([*KINDS.values()]))
def test_results_and_their_order_are_the_same(given, text):
    def outcome():
        outcome = run(text, {"events": given}, is_trial=True)
        return outcome.rows, outcome.summary.failed, outcome.summary.unmatched

    expected = outcome()
    with always_spilling():
        assert outcome() == expected


@pytest.mark.parametrize("kind", ["sliding", "count", "all", "pair"])
def test_spilled_state_and_waiting_results_survive_a_crash(kind, monkeypatch):
    def rows():
        return sorted(map(str, read_jsonl("out.jsonl")))

    given = EVENTS[:6]
    if kind != "pair":
        given = [event | {"key": str(n % 4)} for n, event in enumerate(given)]
    run(KINDS[kind], {"events": given})
    expected = rows()

    def checked_rows():
        assert rows() == expected

    monkeypatch.setattr(changelog, "SPARE_BYTES", 1000)
    with always_spilling():
        assert crash_everywhere(KINDS[kind], checked_rows, {"events": given}) > 10


def test_a_sum_that_is_infinite_or_past_64_bits_survives_a_crash():
    text = """
        - each: [%s, %s, 1, 1]
        - window: 3
          time: ${from_millis(0)}
          aggregate: {total: "${sum(item)}"}
        - {write: out.jsonl, from: "${item.total}"}
    """
    for number in "1.5e+308", 2**63 - 1:
        assert crash_everywhere(text % (number, number), lambda: read_jsonl("out.jsonl")) > 5


LARGE = """
- each: ${range(1000)}
- let: {text: "${str(item)}%s"}
- window: %s
  time: ${from_millis(item)}
  by: {key: "${item // %d}"}
  aggregate: {kept: "${%s}"}
- {write: out.jsonl, from: "${item.key}"}
"""
LARGE_PAIR = """
streams: {a: {id: int, text: str}, b: int}
graphs:
  start:
    - {each: "${range(1000)}", do: [{emit: a, from: {id: "${item}", text: "${str(item)}%s"}}]}
    - {each: "${range(0, 1000, 2)}", do: [emit: b]}
  both:
    - pair: [a, b]
      on: {a: "${a.id}", b: "${b}"}
    - {write: out.jsonl, from: "${a.id // 2}"}
"""
TEXT = "x" * 30_000


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (LARGE % (TEXT, "1h", 1, "last(text)"), 1000),
        (LARGE % (TEXT, "all", 20, "list(text)"), 50),
        (LARGE % (TEXT, "100", 5, "top(text, 5)"), 200),
        (LARGE_PAIR % TEXT, 500),
    ],
    ids=["last", "list", "top", "pair"],
)
def test_30_megabytes_of_state_keep_to_a_small_budget(text, keys, monkeypatch):
    monkeypatch.setattr("scraper.runtime.windows.results.BATCH_BYTES", 500_000)
    monkeypatch.setattr("scraper.runtime.core.shortcuts.LONGEST_CHUNK", 16)
    run("- log: The modules are loaded now")
    tracemalloc.start()
    try:
        run(text, memory="2MB")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert read_jsonl("out.jsonl") == list(range(keys))
    assert peak < 15e6


def test_changed_into_one_count_stores_no_events():
    text = """
        - each: ${range(%d)}
        - changed: ${item}
        - window: all
          aggregate: {n: "${count()}"}
        - log: ${item.n}
    """

    def peak(count):
        tracemalloc.start()
        try:
            assert run(text % count, state=str(count)).logs == [str(count)]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    assert peak(15_000) < peak(1000) + 500_000


def unlinked_files():
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if (name := os.readlink(link)).startswith(os.getcwd()) and name.endswith("(deleted)"):
                yield link.read_bytes()


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="it reads files that have no name")
def test_a_secret_that_a_site_repeats_is_in_no_file(site, monkeypatch):
    secret, seen = "correct-horse-battery", []

    class Reader(Observer):
        def wrote(self, path, rows):
            seen.extend(unlinked_files())

    monkeypatch.setenv("TOKEN", secret)
    monkeypatch.setattr(scratch, "_SETTINGS", (*scratch._SETTINGS, "PRAGMA cache_size = 1"))
    site.pages["/"] = f"<p>{secret}</p>"
    text = """
        env: [TOKEN]
        graphs:
          start:
            - fetch: %s/
              headers: {x-token: "${env.TOKEN}"}
            - extract: {echo: p}
              put: found
            - each: ${range(300)}
            - window: all
              by: {key: "${found.echo}${item}"}
              aggregate: {all: "${list(found.echo)}", last: "${last(found.echo)}"}
            - {write: out.jsonl, from: "${len(item.last)}"}
    """
    with always_spilling():
        run(text % site.url, observer=Reader())
    assert read_jsonl("out.jsonl") == [len(secret)] * 300
    assert max(map(len, seen)) > 50_000
    assert not any(secret.encode() in data for data in seen)


def test_a_full_disk_stops_the_run_and_loses_nothing(monkeypatch):
    text = """
        - each: ${range(20000)}
        - window: all
          by: {key: "${item % 10000}"}
          aggregate: {n: "${count()}"}
        - {write: out.jsonl, from: "${item.n}"}
    """
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="is full") as raised:
        patch.setattr(scratch, "_SETTINGS", (*scratch._SETTINGS, "PRAGMA max_page_count = 50"))
        run(text, memory="2MB")
    assert isinstance(raised.value.__cause__, sqlite3.Error)
    run(text, memory="2MB")
    assert read_jsonl("out.jsonl") == [2] * 10000
