"""Moving flows along.

One task runs every step that does not wait, so such steps need no locks and no awaits, and between
two of its slices the whole run is in a state that a checkpoint can take. Only a step that waits
goes to another task.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import partial
from math import inf
from time import monotonic
from typing import Any

import trio

from scraper.runtime.context import STOP, Signal, Turn
from scraper.runtime.core.budget import RequestBudget
from scraper.runtime.core.endings import Endings
from scraper.runtime.core.flow import PARKED, Flow, Op, OpStep
from scraper.runtime.core.lines import HostLines
from scraper.runtime.core.poison import PoisonDetector
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.core.tasks import TaskPool, Waiting
from scraper.values.failures import Failure, Refused, StorageError
from scraper.values.open_files import stop_if_out_of_files
from scraper.web.settings import BudgetSpent, Postponed

SLICE_SECONDS = 0.01
_FOR_A_WORKER = Waiting()


class Scheduler:
    """Runs the steps of ready flows in slices, and has a pool of tasks await those that wait."""

    def __init__(
        self,
        ready: ReadyQueue,
        endings: Endings,
        lines: HostLines,
        poison: PoisonDetector,
        is_repeatable: bool,
    ) -> None:
        """`is_repeatable`: the order of flows must not depend on the speed of the machine."""
        self.deadline = 0.0  # of the present slice
        self.waits = 0  # how many flows are waiting for a task or a worker
        self.marker, self.suspects = poison.marker, poison.suspects
        self._ready, self._endings, self._poison = ready, endings, poison
        self.budget: RequestBudget | None = None
        self._lines, self._is_repeatable = lines, is_repeatable
        self._budget_spent = trio.Event()
        # Gives what a step that is left for a later run returns instead.
        self.on_postponed: Callable[[Flow], Signal] | None = None

    def start_tasks_in(self, nursery: trio.Nursery) -> None:
        self._tasks = TaskPool(nursery)

    def run_slice(self, admit: Callable[[], None]) -> None:
        """Run flows until none is ready or the time is up. `admit` may add more between stacks."""
        self.deadline = inf if self._is_repeatable else monotonic() + SLICE_SECONDS
        ready = self._ready
        admit()
        stacks = ready.stacks
        first = stacks[0] if stacks else None
        while stacks:
            ready.stack = stack = stacks.popleft()
            while stack:
                flow = stack.pop()
                flow.is_scheduled = False
                ready.epoch += 1
                if not flow.is_over:
                    self.advance(flow)
                if monotonic() > self.deadline:
                    # A stack that has not had a whole slice keeps its turn, and so its order.
                    (stacks.append if stack is first else stacks.appendleft)(stack)
                    self.marker[0] = 0
                    return
            admit()
        self.marker[0] = 0

    def advance(self, flow: Flow) -> None:
        """Run a flow until it waits, ends or fails."""
        op = flow.op
        self.marker[0] = fingerprint = flow.fingerprint + op.number
        try:
            if fingerprint in self.suspects:
                self._poison.examine(fingerprint, partial(self._rehearse, flow))
            while True:
                signal = op.step(flow)
                if signal is None:
                    op = op.next
                elif signal is PARKED:
                    return
                elif signal.__class__ is Op:
                    op = signal
                else:
                    break
        except (Exception, SystemExit) as error:
            signal = error
        self.settle(flow, op, signal)

    def _rehearse(self, flow: Flow, marker: memoryview) -> None:
        self.marker = marker
        self.advance(flow)

    def settle(self, flow: Flow, op: Op, signal: Any) -> None:
        """Act on a step's `STOP`, on what it has to wait for, or on what it raised."""
        if signal.__class__ is Turn:
            is_admitted = not self.budget or self.budget.admits(flow, op, signal)
            if is_admitted and self._lines.enter(flow, op, signal):
                self.wait(flow, op, signal.send(flow, signal.request), op.next)
        elif isinstance(signal, Coroutine):
            self.wait(flow, op, signal, op.next)
        elif signal is STOP:
            flow.op = op
            self._endings.stop(flow)
        elif isinstance(signal, Refused) and flow.carried:
            # Its input has changed since an earlier run. That must not stop this one.
            self._endings.fail(flow, op, Failure("io", str(signal)))
        elif isinstance(signal, StorageError | Refused):
            raise signal
        else:
            if not isinstance(signal, BaseException):
                signal = TypeError(f"a step must return None or STOP, not {signal!r}")
            stop_if_out_of_files(signal)
            self._endings.fail(flow, op, signal)

    def wait(self, flow: Flow, op: Op, step: Coroutine[Any, Any, Any], then: Op) -> None:
        """Have a task await a step, and then wake the flow at `then`."""
        flow.op = op
        flow.waiting = waiting = Waiting()
        self._ready.keep(flow)
        self.waits += 1
        self._tasks.start(partial(self._await, flow, waiting, step, then), waiting)

    def suspend(self, flow: Flow, op: Op) -> None:
        """Have a flow wait, with no task, for `resume`. Nothing may cancel it."""
        flow.op, flow.waiting = op, _FOR_A_WORKER
        flow.leave_starting()
        self._ready.keep(flow)
        self.waits += 1

    def resume(self, flow: Flow, step: OpStep) -> None:
        """Have a suspended flow take a step in place of the one that it stopped at."""
        self.waits -= 1
        flow.op, flow.waiting = flow.op.taking(step), None
        self._ready.wake(flow)

    async def pause(self, seconds: float, may_stop: bool) -> None:
        """Sleep. With `may_stop`, give up as soon as the run has made its last request."""
        if may_stop and self._budget_spent.is_set():
            raise BudgetSpent
        with trio.move_on_after(max(0.0, seconds)):
            await (self._budget_spent if may_stop else trio.Event()).wait()
            raise BudgetSpent

    async def _await(
        self, flow: Flow, waiting: Waiting, step: Coroutine[Any, Any, Any], then: Op
    ) -> None:
        op, signal, stays_in_line = flow.op, None, False
        error: BaseException | None = None
        try:
            if waiting.is_cancelled:
                return step.close()
            signal = await step
        except Postponed as postponed:
            # It stays at its save point, and keeps its place in its queue so that no more follow.
            if flow.lineage.is_subflow:
                error = postponed
            elif self.on_postponed:
                signal = self.on_postponed(flow)
            elif isinstance(postponed, BudgetSpent):
                return self._budget_spent.set()
            else:
                stays_in_line = True  # where it leaves room for the flows of other hosts
                return None
        except (StorageError, Refused):
            raise
        except (Exception, SystemExit) as raised:
            error = raised
        except BaseExceptionGroup:
            # What else a cancelled step raises on its way out is of no interest.
            if not waiting.is_cancelled:
                raise
        finally:
            self.waits -= 1
            self._ready.rouse()
            if flow.line and flow.waiting is waiting and not stays_in_line:
                self._lines.leave(flow, flow.line)
        if flow.waiting is not waiting:
            return None
        flow.waiting = None
        flow.leave_starting()
        if error or signal is STOP:
            flow.op = op.taking(partial(_end_as, error))
        else:
            flow.op = then
            if then.place is not op.place and op.place.node.kind and op.place.node.kind.effect:
                flow.save(then)
        return self._ready.wake(flow)


def _end_as(error: BaseException | None, flow: Flow) -> Any:
    """A step that ends as a waiting one did, but in a slice, where other flows may be touched."""
    if error:
        raise error
    return STOP
