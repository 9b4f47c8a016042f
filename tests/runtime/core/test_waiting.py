"""Steps share the tasks in which they wait, and none can tell."""

from pathlib import Path

import pytest

from tests.support import run, spec_text

pytestmark = pytest.mark.usefixtures("folder")

PLUGIN = '''
from contextvars import ContextVar
from dataclasses import dataclass

import trio

from scraper.api import node

TRACE = ContextVar("trace", default="none")


@node()
@dataclass(frozen=True)
class Trace:
    """Log the trace, and leave one."""

    trace: str

    def check(self, scope):
        async def step(flow):
            flow.run.log(TRACE.get())
            TRACE.set(self.trace)

        return step


@node()
@dataclass(frozen=True)
class Untidy:
    """Wait for ever, and fail when cancelled."""

    untidy: bool

    def check(self, scope):
        async def step(flow):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(trio.sleep_forever)
                try:
                    await trio.sleep_forever()
                except trio.Cancelled as cancelled:
                    raise BaseExceptionGroup("", [cancelled, OSError("on the way out")]) from None

        return step
'''


def logs_of(nodes):
    Path("extras.py").write_text(PLUGIN)
    outcome = run("plugins: [extras.py]\n" + spec_text(nodes))
    assert outcome.summary.ok
    return outcome.logs


def test_a_step_does_not_see_the_context_of_another():
    assert logs_of("- trace: first\n- trace: second\n- trace: third") == ["none"] * 3


def test_a_cancelled_step_takes_no_other_with_it():
    logs = logs_of("""
        - sleep: 1ms
        - try:
            - fork: [[untidy: true], [sleep: 10ms, fail: enough]]
          catch: [log: caught]
        - fork: [[sleep: 1ms], [sleep: 1ms], [sleep: 1ms]]
        - log: done
    """)
    assert logs == ["caught", "done"]
