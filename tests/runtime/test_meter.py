"""The meter counts each flow once at each node, also those that take a shortcut."""

import pytest

from scraper.runtime.config import Observer
from scraper.runtime.core import shortcuts, streams
from tests.support import run

pytestmark = pytest.mark.usefixtures("folder")

FILTERS = """
- each: ${range(1000)}
- keep: ${item % 2 == 0}
- let: {share: "${100 // (item % 100)}"}
- keep: ${item < 500}
"""
WRITE = '- {write: out.jsonl, from: "${item}"}\n'
WINDOW = '- {window: 1h, time: "${from_millis(item)}", aggregate: {n: "${count()}"}}\n'
TOO_LONG = """\
- write: out.xlsx
  from: {a: "${join(['ab' for n in range(20000 if item == 8 else 1)], '')}"}
"""
EMITTED = """
streams: {numbers: int}
graphs:
  start:
    - each: ${range(1000)}
    - keep: ${item < 700}
    - {emit: numbers, from: "${item}"}
  total:
    - listen: numbers
    - {window: all, aggregate: {n: "${count()}"}}
    - {write: out.jsonl, from: "${item}"}
"""


class Metered(Observer):
    is_metered = True

    def metered(self, gauges):
        self.gauges = gauges


def arrived(text):
    run(text, observer=(observer := Metered()), mode="fresh")
    by_line = {int(span.split(":")[-2]): n for span, n in observer.gauges.arrived().items()}
    return [by_line[line] for line in sorted(by_line)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FILTERS + WRITE, [1, 1000, 500, 490, 245]),
        (FILTERS + WINDOW + WRITE, [1, 1000, 500, 490, 245, 1]),
        (EMITTED, [1, 1000, 700, 700, 700, 1]),
        # A row that cannot be written sends its whole chunk the long way.
        (FILTERS + TOO_LONG, [1, 1000, 500, 490, 245]),
    ],
)
def test_counts_are_the_same_with_and_without_shortcuts(text, expected, monkeypatch):
    chunks, run_chunks = [], shortcuts.ShortcutRunner.run
    monkeypatch.setattr(
        shortcuts.ShortcutRunner, "run", lambda *both: chunks.append(1) or run_chunks(*both)
    )
    assert arrived(text) == expected and chunks
    monkeypatch.setattr(streams, "shortcuts_from", lambda op: None)
    assert arrived(text) == expected
