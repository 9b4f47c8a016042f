"""Running a spec that keeps a real journal and real outputs, on a virtual clock."""

from datetime import UTC, datetime, timedelta

import trio
import trio.testing

from scraper import Spec
from scraper.values.clock import CLOCK
from tests.support import spec_text

START = datetime(2030, 1, 1, tzinfo=UTC)


def run_for(seconds, spec, start=START, **options):
    """The clock moves whenever the run waits for no thread, so it can use no socket or program."""
    spec = Spec.parse(spec_text(spec)) if isinstance(spec, str) else spec
    clock = trio.testing.MockClock()

    async def main():
        CLOCK.set(lambda: start + timedelta(seconds=clock.current_time()))
        stop = trio.Event()

        async def move_clock():
            while clock.current_time() < seconds:
                await trio.testing.wait_all_tasks_blocked()
                if trio.testing.active_thread_count():
                    await trio.testing.wait_all_threads_completed()
                else:
                    due = trio.lowlevel.current_statistics().seconds_to_next_deadline
                    clock.jump(min(max(due, 0), seconds - clock.current_time()))
            stop.set()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(move_clock)
            outcome = await spec.run_async(stop=stop, **options)
            nursery.cancel_scope.cancel()
        return outcome

    return trio.run(main, clock=clock)
