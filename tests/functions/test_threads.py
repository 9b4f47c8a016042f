"""Plugin functions that run in a thread, in a real run."""

from pathlib import Path

import pytest

from tests.support import run

pytestmark = pytest.mark.usefixtures("folder")

PLUGIN = """
import threading
from scraper.api import Failure, function

opened = threading.Event()

@function(thread=True)
def wait_at_gate() -> bool:
    return opened.wait(10)

@function()
def open_gate() -> bool:
    opened.set()
    return True

@function(thread=True, fails={"convert"})
def half(number: int) -> int:
    if number % 2:
        raise Failure("convert", f"{number} is odd")
    return number // 2
"""


def run_with_plugin(nodes):
    Path("slow.py").write_text(PLUGIN)
    return run(f"plugins: [slow.py]\ngraphs:\n  start: {nodes}")


def test_other_flows_go_on_meanwhile():
    outcome = run_with_plugin("""
        - dispatch: [log: "waited ${wait_at_gate()}"]
        - sleep: 20ms
        - log: opened ${open_gate()}
    """)
    assert outcome.logs == ["opened true", "waited true"]


def test_a_failure_ends_only_its_own_flow():
    outcome = run_with_plugin("""
        - each: [2, 3, 8]
        - window: all
          aggregate: {total: "${sum(half(item))}"}
        - log: ${item.total}
    """)
    assert outcome.logs == ["5"]
    assert [each.message for each in outcome.failures[0].examples] == ["3 is odd"]
