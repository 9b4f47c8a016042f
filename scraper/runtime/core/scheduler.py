"""Moving flows along.

One task runs every step that does not wait, so such steps need no locks and no awaits, and between
two of its slices the whole run is in a state that a checkpoint can take. Only a step that waits
goes to another task.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Coroutine
from functools import partial
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

import trio

from scraper.runtime.core.flow import PARKED, STOP, Flow, Op, OpStep
from scraper.runtime.core.tasks import Waiters, Waiting
from scraper.values.failures import Failure, Refused, StorageError
from scraper.web.settings import BudgetSpent

if TYPE_CHECKING:
    from scraper.runtime.run import Run

SLICE_SECONDS = 0.01
_UNTIL_RESUMED = Waiting()


class Scheduler:
    def __init__(self, run: Run, nursery: trio.Nursery) -> None:
        self.live: dict[Flow, None] = {}
        # A flow and those that it has just started form a stack, which is run depth first so that
        # elements keep their order. Stacks take turns.
        self.stack: list[Flow] = []
        self.deadline = 0.0
        self.epoch = 0  # changes whenever the set of unfinished flows may have
        self._ready: deque[list[Flow]] = deque()
        self._run = run
        self._waiters = Waiters(nursery)
        self._waits = 0
        self._roused: trio.Event | None = None  # while it has nothing to do
        self.crumb, self.suspects = run.watch.crumb, run.watch.suspects

    def push(self, flow: Flow) -> None:
        """Run a flow next, before those that are on the stack."""
        self.live[flow] = None
        if not flow.is_scheduled:
            flow.is_scheduled = True
            self.stack.append(flow)

    def wake(self, flow: Flow) -> None:
        """Run a flow when its turn comes, unless it is waiting."""
        if not (flow.is_scheduled or flow.is_over or flow.waiting):
            flow.is_scheduled = True
            self.live[flow] = None
            self._ready.append([flow])
            self.rouse()

    def stacks(self) -> list[list[int]]:
        """The ids of the flows in each stack that a slice has cut off, for `restack`."""
        return [[flow.id for flow in stack] for stack in self._ready if len(stack) > 1]

    def restack(self, stacks: list[list[int]]) -> None:
        """After a resume, keep a stream from going on before the flows that it had started."""
        woken = {flow.id: flow for stack in self._ready for flow in stack}
        stacked = [[woken.pop(id) for id in ids if id in woken] for ids in stacks]
        self._ready = deque([*stacked, *([flow] for flow in woken.values())])

    def rouse(self) -> None:
        if self._roused is not None:
            self._roused.set()
            self._roused = None

    async def _rest(self) -> None:
        self._roused = trio.Event()
        await self._roused.wait()

    async def drive(self) -> None:
        """Run until no flow can move any more."""
        run, windows = self._run, self._run.windows
        while True:
            self._slice()
            if windows.operators:
                windows.review(is_idle=not self._ready and not self._waits)
            if self._ready:
                await run.journal.keep_up()
            elif not self._waits and not run.inputs.is_open:
                return
            elif windows.operators:
                with trio.move_on_after(windows.seconds_to_next()):
                    await self._rest()
            else:
                await self._rest()

    def _slice(self) -> None:
        # In a trial, the order of flows must not depend on the speed of the machine.
        self.deadline = inf if self._run.config.is_trial else monotonic() + SLICE_SECONDS
        self._run.journal.notice_work()
        ready, admit = self._ready, self._run.frontier.admit
        admit()
        first = ready[0] if ready else None
        while ready:
            self.stack = stack = ready.popleft()
            while stack:
                flow = stack.pop()
                flow.is_scheduled = False
                self.epoch += 1
                if not flow.is_over:
                    self.advance(flow)
                if monotonic() > self.deadline:
                    # One that was merely cut off keeps its turn, and so its order.
                    (ready.append if stack is first else ready.appendleft)(stack)
                    self.crumb[0] = 0
                    return
            admit()
        self.crumb[0] = 0

    def advance(self, flow: Flow) -> None:
        """Run a flow until it waits, ends or fails."""
        op = flow.op
        self.crumb[0] = crumb = flow.fingerprint + op.number
        try:
            if crumb in self.suspects:
                self._run.watch.examine(crumb, flow)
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

    def settle(self, flow: Flow, op: Op, signal: Any) -> None:
        """Act on a step's `STOP`, on what it has to wait for, or on what it raised."""
        if isinstance(signal, Coroutine):
            self.wait(flow, op, signal, op.next)
        elif signal is STOP:
            flow.op = op
            self._run.endings.stop(flow)
        elif isinstance(signal, Refused) and flow.carried:
            # Its input has changed since an earlier run. That must not stop this one.
            self._run.endings.fail(flow, op, Failure("io", str(signal)))
        elif isinstance(signal, StorageError | Refused):
            raise signal
        else:
            if not isinstance(signal, BaseException):
                signal = TypeError(f"a step must return None or STOP, not {signal!r}")
            self._run.endings.fail(flow, op, signal)

    def wait(self, flow: Flow, op: Op, step: Coroutine[Any, Any, Any], then: Op) -> None:
        flow.op = op
        flow.waiting = waiting = Waiting()
        self.live[flow] = None
        self._waits += 1
        self._waiters.start(partial(self._await, flow, waiting, step, then), waiting)

    def suspend(self, flow: Flow, op: Op) -> None:
        """Have a flow wait, with no task, for `resume`. Nothing may cancel it."""
        flow.op, flow.waiting = op, _UNTIL_RESUMED
        flow.leave_starting()
        self.live[flow] = None
        self._waits += 1

    def resume(self, flow: Flow, step: OpStep) -> None:
        """Have a suspended flow take a step in place of the one that it stopped at."""
        self._waits -= 1
        flow.op, flow.waiting = flow.op.taking(step), None
        self.wake(flow)

    async def _await(
        self, flow: Flow, waiting: Waiting, step: Coroutine[Any, Any, Any], then: Op
    ) -> None:
        op, signal = flow.op, None
        error: BaseException | None = None
        try:
            if waiting.is_cancelled:
                return step.close()
            signal = await step
        except BudgetSpent as spent:
            # It stays at its save point, and keeps its place in its queue so that no more follow.
            if not flow.lineage.subflow:
                return self._run.spend_budget()
            error = spent
        except (StorageError, Refused):
            raise
        except (Exception, SystemExit) as raised:
            error = raised
        except BaseExceptionGroup:
            # What else a cancelled step raises on its way out is of no interest.
            if not waiting.is_cancelled:
                raise
        finally:
            self._waits -= 1
            self.rouse()
        if flow.waiting is not waiting:
            return None
        flow.waiting = None
        flow.leave_starting()
        if error or signal is STOP:
            flow.op = self._conclusion(op, error)
        else:
            flow.op = then
            if then.place is not op.place and op.place.node.kind and op.place.node.kind.effect:
                flow.save(then)
        return self.wake(flow)

    def _conclusion(self, op: Op, error: BaseException | None) -> Op:
        """An op that ends as a waiting step did, but in a slice, where flows may be touched."""

        def conclude(flow: Flow) -> Any:
            if error:
                raise error
            return STOP

        return op.taking(conclude)
