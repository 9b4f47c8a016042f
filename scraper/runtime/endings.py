"""How flows end, stop and fail, and what that does to the flows around them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scraper.runtime.flow import Attempt, Flow, Join, Op
from scraper.runtime.report import FailureRecord
from scraper.typing.forms import Fork
from scraper.typing.scope import Map

if TYPE_CHECKING:
    from scraper.runtime.run import Run


class Endings:
    def __init__(self, run: Run) -> None:
        self._run = run

    def finish(self, flow: Flow) -> None:
        run = self._run
        if flow.id:
            run.journal.forget(flow)
        if flow.is_first:
            run.journal.keep_result(flow)
        self._retire(flow)
        if not self._ends_errand(flow, flow.map if flow.op.place.stage == "exit" else None):
            self._leave_family(flow)

    def cancel(self, flow: Flow) -> None:
        self.close_join(flow)
        self._retire(flow)

    def _ends_errand(self, flow: Flow, outcome: Map | BaseException | None) -> bool:
        errand = flow.lineage.errand
        if not errand or errand.flow is not flow:
            return False
        errand.outcome = outcome
        errand.done.set()
        return True

    def stop(self, flow: Flow) -> None:
        while (join := flow.parent) and isinstance(join.flow.op.place.node.config, Fork):
            flow = join.flow
        self.close_join(flow)
        self.finish(flow)

    def fail(self, flow: Flow, op: Op, error: BaseException) -> None:
        self.fail_with(flow, FailureRecord.of(error, op.place.node, flow, self._run.vault), error)

    def fail_with(
        self, flow: Flow, failure: FailureRecord, error: BaseException | None = None
    ) -> None:
        while True:
            self._hold_children(flow)
            if self._recover(flow, failure):
                return
            self._retire(flow)
            if not (flow.parent and flow.parent.shares_failure):
                break
            # It stays with its parent, at its save point, for a retry to go on from.
            flow = flow.parent.flow
        if not self._ends_errand(flow, error):
            self._run.keep_failure(flow, failure)
            self._leave_family(flow)

    def close_join(self, flow: Flow) -> None:
        """Cancel and forget whatever a flow was waiting for."""
        if join := flow.join:
            for child in join.children:
                self._retire(child)
                self.close_join(child)
                self._run.journal.forget(child)
            self._run.journal.forget_results(flow)
            flow.join = None

    def _retire(self, flow: Flow) -> None:
        flow.is_over = True
        self._run.scheduler.live.pop(flow, None)
        if flow.waiting:
            self._interrupt(flow)

    def _interrupt(self, flow: Flow) -> None:
        if flow.waiting:
            flow.waiting.cancel()
            flow.waiting = None

    def _leave_family(self, flow: Flow) -> None:
        if join := flow.parent:
            del join.children[flow]
            flow.parent = None
        else:
            self._run.rounds.leave(flow.lineage.round)
        if flow.allowance:
            flow.leave_starting()
            flow.allowance.release()

    def _hold_children(self, flow: Flow) -> None:
        """Cancel the children of a failing flow, but keep them. Independent ones go their way."""
        self._interrupt(flow)
        if join := flow.join:
            for child in list(join.children):
                if join.shares_failure:
                    self._hold(child)
                else:
                    del join.children[child]
                    child.parent = child.stored = None
                    self._run.rounds.enter(child.lineage.round)

    def _hold(self, flow: Flow) -> None:
        self._retire(flow)
        for child in flow.join.children if flow.join else ():
            self._hold(child)

    def _recover(self, flow: Flow, failure: FailureRecord) -> bool:
        """Hand a failure to the innermost `try` that takes it."""
        if not flow.attempt or failure.kind == "internal":
            return False
        for attempt in flow.attempt.outwards():
            form = attempt.form
            if form.kinds is not None and failure.kind not in form.kinds:
                continue
            if attempt.retries < form.retries:
                attempt.retries += 1
                self._retry(flow, attempt)
            elif form.catch:
                self._run.counts["caught"] += 1
                flow.op = self._run.ops[attempt.op.place.bodies[form.catch]]
                flow.map = {**attempt.before, "error": failure.as_value()}
                flow.attempt = attempt.outer
                if flow.join:
                    self.close_join(flow)
                    flow.save(flow.op)
            else:
                continue
            self._run.scheduler.push(flow)
            return True
        return False

    def _retry(self, flow: Flow, attempt: Attempt) -> None:
        innermost = flow.saved[2]
        around = list(innermost.outwards()) if innermost else []
        if attempt not in around:
            flow.op = self._run.ops[attempt.op.place.bodies[attempt.form.try_]]
            flow.map, flow.attempt = attempt.before.copy(), attempt
            return
        for inner in around[: around.index(attempt)]:
            inner.retries = 0
        flow.rewind()
        flow.stored = None
        if flow.join:
            self._restart_children(flow.join)

    def _restart_children(self, join: Join) -> None:
        # As new objects: a cancelled step that had just finished may yet write to the old map.
        held, join.children, join.elements = join.children, {}, None
        join.live -= len(held)
        for old in held:
            new = Flow(self._run, old.op, {}, old.lineage)
            new.id, new.saved, new.claims, new.join = old.id, old.saved, old.claims, old.join
            new.rewind()
            for attempt in new.attempt.outwards() if new.attempt else ():
                attempt.retries = 0
            adopt(join, new, old.slot)
            if new.join:
                new.join.flow = new
                self._restart_children(new.join)
            self._run.scheduler.wake(new)


def adopt(join: Join, child: Flow, slot: int) -> None:
    child.parent = child.allowance = join
    child.slot = slot
    child.fingerprint = slot << 20
    join.children[child] = None
    join.live += 1
