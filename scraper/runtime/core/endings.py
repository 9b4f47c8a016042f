"""How flows end, stop and fail, and what that does to the flows around them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import trio

from scraper.runtime.core.flow import Attempt, Flow, Join, Op, Ops, Remainder
from scraper.runtime.core.lines import HostLines
from scraper.runtime.core.ready import ReadyQueue
from scraper.runtime.core.rounds import Rounds
from scraper.runtime.facts import Requests
from scraper.runtime.report import FailureRecord
from scraper.typing.forms import Fork, Stream
from scraper.typing.plans import Map
from scraper.values.failures import PartialFailure, drop_tracebacks
from scraper.values.page import Page


@dataclass
class Ended:
    """What has ended since the last checkpoint."""

    ids: list[int] = field(default_factory=list)  # of the flows that had been stored
    joins: list[int] = field(default_factory=list)  # of those whose children's results are used up
    failed: list[tuple[Flow, FailureRecord]] = field(default_factory=list)

    def clear_failed(self) -> None:
        """Call this once the failed flows are stored, to free what they hold."""
        for flow, _ in self.failed:
            for member in list(flow.family()):
                if member.join:
                    _unlink(member.join)
                    member.join = None


class Endings:
    """Takes a flow out of the run, or hands its failure to a `try` or to the flow that waits."""

    def __init__(self, ops: Ops, ready: ReadyQueue, rounds: Rounds, lines: HostLines) -> None:
        self.ended = Ended()
        self.first: Flow | None = None  # the run's first flow, once it has finished
        self._ops, self._ready, self._rounds, self._lines = ops, ready, rounds, lines
        self._subflows: dict[Flow, trio.Event] = {}
        self._outcomes: dict[Flow, Map | BaseException | None] = {}

    def take_ended(self) -> Ended:
        ended, self.ended = self.ended, Ended()
        return ended

    async def run_to_end(self, subflow: Flow) -> Map | None:
        done = self._subflows[subflow] = trio.Event()
        self._ready.wake(subflow)
        try:
            await done.wait()
        finally:
            del self._subflows[subflow]
            outcome = self._outcomes.pop(subflow, None)
            self.close_join(subflow)
            self._retire(subflow)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def _ends_subflow(self, flow: Flow, outcome: Map | BaseException | None) -> bool:
        if flow in self._subflows:
            self._outcomes[flow] = outcome
            self._subflows[flow].set()
        return flow in self._subflows

    def finish(self, flow: Flow) -> None:
        self._forget(flow)
        if flow.is_first:
            self.first = flow
        self._retire(flow)
        if not self._ends_subflow(flow, flow.map if flow.op.place.stage == "exit" else None):
            self._leave_family(flow)

    def _forget(self, flow: Flow) -> None:
        if flow.id:
            self.ended.ids.append(flow.id)

    def stop(self, flow: Flow) -> None:
        while (join := flow.parent) and isinstance(join.flow.op.place.node.config, Fork):
            flow = join.flow
        self.close_join(flow)
        self.finish(flow)

    def fail(self, flow: Flow, op: Op, error: BaseException) -> None:
        failure = flow.failure(error, op.place)
        if page := _page_to_blame(flow, op, error):
            flow.run.kept_pages.keep_failed(op.place.node, page, failure)
        if isinstance(error, PartialFailure):
            self._fail_in_part(flow, op, error)
        else:
            self.fail_with(flow, failure, error)
        if not flow.lineage.is_subflow:  # whose error is raised again in the step that waits
            drop_tracebacks(error)

    def _fail_in_part(self, flow: Flow, op: Op, error: PartialFailure) -> None:
        """Record each failed part, and let the flow go on with the others.

        It fails as a whole where a `try` takes the failure, or where another flow waits for its
        result, since a retry could not add to that.
        """
        failures = [flow.failure(each, op.place) for each in error.failures]
        taken = next((each for each in failures if any(_handlers_around(flow, each))), None)
        if taken or flow.lineage.is_subflow or (flow.parent and flow.parent.shares_failure):
            return self.fail_with(flow, taken or failures[0], error)
        # The first retries all the parts. The others only stand for their failures.
        parts, saved = error.parts, (op, flow.map.copy(), flow.attempt)
        for failure in failures:
            failed = Flow(flow.run, op, {}, flow.lineage.detached())
            failed.saved, failed.carried = saved, flow.carried
            failed.remainder, parts = Remainder(op.place, parts=parts), None
            self._rounds.enter(failed.lineage.round)
            self.fail_with(failed, failure)
        flow.op = op.next
        if not error.result:
            return self.stop(flow)
        flow.map[error.put] = error.result
        flow.save(flow.op)  # or a resume would record the failures again
        return self._ready.push(flow)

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
        if not self._ends_subflow(flow, error) and not self._defer(flow, failure):
            self.ended.failed.append((flow, failure))
            for member in flow.family():
                member.map = {}  # Only its save point is stored, and the rest may hold a page.
            self._rounds.note_failure(flow.lineage.round, failure)
            flow.run.observer.failed(failure)
            self._leave_family(flow)

    def _defer(self, element: Flow, failure: FailureRecord) -> bool:
        """Keep an element's failure for a `try` around its stream, if one takes it."""
        if not (join := element.parent):
            return False
        handler = next(_handlers_around(join.flow, failure), None)
        if handler and handler.retries < handler.form.retries:
            join.to_retry[element] = failure
            for flow in element.family():
                # The journal stores live flows, and so a resume runs the element again.
                self._ready.keep(flow)
                flow.map, flow.stored = {}, None
            self._ready.wake(join.flow)
        elif handler and self.defer_to_catch(join, failure):
            self.close_join(element)
            self._forget(element)
            self._leave_family(element)
        return bool(handler)

    def defer_to_catch(self, join: Join, failure: FailureRecord) -> bool:
        """Keep a failure for a `catch` around the stream, and say whether there is one for it."""

        def catches(failure: FailureRecord) -> list[Attempt]:
            return [each for each in _handlers_around(join.flow, failure) if each.form.catch]

        if not (new := catches(failure)):
            return False
        # Only one failure can be raised. It is the one that goes furthest out, so that an inner
        # `catch` never hides a kind of failure which it does not take.
        kept = catches(join.to_catch) if join.to_catch else []
        around = list(_attempts_around(join.flow))
        join.flow.run.counts["caught"] += bool(kept)
        if not kept or around.index(new[0]) > around.index(kept[0]):
            join.to_catch, join.flow.stored = failure, None
        return True

    def run_again(self, join: Join, child: Flow) -> None:
        """Start a child that was adopted after a retry or a resume, or queue it."""
        form = join.flow.op.place.node.config
        if isinstance(form, Stream) and join.running > form.concurrency and not child.join:
            self._ready.keep(child)
            join.queued.append(child)
        else:
            self._ready.wake(child)

    def close_join(self, flow: Flow) -> None:
        """Cancel and forget whatever a flow was waiting for."""
        if join := flow.join:
            for child in join.children:
                self._retire(child)
                self.close_join(child)
                self._forget(child)
            if flow.id:
                self.ended.joins.append(flow.id)
            flow.join = None
            _unlink(join)

    def _retire(self, flow: Flow) -> None:
        flow.is_over = True
        self._ready.drop(flow)
        if flow.line:
            self._lines.leave(flow, flow.line)
        elif flow.is_aside:
            self._lines.take_back(flow)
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
            self._rounds.leave(flow.lineage.round)
        if flow.limiter:
            flow.leave_starting()
            if waiting := flow.limiter.release():
                self._ready.wake(waiting)

    def _hold_children(self, flow: Flow) -> None:
        """Cancel the children of a failing flow, but keep them. Independent ones run on."""
        self._interrupt(flow)
        if join := flow.join:
            for child in list(join.children):
                if join.shares_failure or child in join.to_retry:
                    for held in child.family():
                        self._retire(held)
                else:
                    del join.children[child]
                    join.in_line -= bool(child.line)
                    child.parent = child.stored = None
                    self._rounds.enter(child.lineage.round)
            while join.queued:
                self._ready.wake(join.queued.popleft())

    def _recover(self, flow: Flow, failure: FailureRecord) -> bool:
        """Hand a failure to the innermost `try` that takes it."""
        attempts = flow.attempt.outwards() if flow.attempt else ()
        attempt = next((each for each in attempts if _handles(each, failure)), None)
        if attempt is None:
            return False
        if attempt.retries < attempt.form.retries:
            attempt.retries += 1
            self._retry(flow, attempt)
        else:
            assert attempt.form.catch
            flow.run.counts["caught"] += 1
            flow.op = self._ops[attempt.op.place.bodies[attempt.form.catch]]
            flow.map = {**attempt.before, "error": failure.as_value()}
            flow.attempt = attempt.outer
            if flow.join:
                self.close_join(flow)
                flow.save(flow.op)
        self._ready.push(flow)
        return True

    def _retry(self, flow: Flow, attempt: Attempt) -> None:
        innermost = flow.saved[2]
        around = list(innermost.outwards()) if innermost else []
        if attempt not in around:
            flow.op = self._ops[attempt.op.place.bodies[attempt.form.try_]]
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
        join.to_retry.clear()
        join.queued.clear()
        for old in held:
            new = Flow(old.run, old.op, {}, old.lineage)
            new.id, new.saved, new.claims, new.join = old.id, old.saved, old.claims, old.join
            new.sent = old.sent
            new.rewind()
            for attempt in new.attempt.outwards() if new.attempt else ():
                attempt.retries = 0
            join.adopt(new, old.slot)
            if new.join:
                new.join.flow = new
                self._restart_children(new.join)
            self.run_again(join, new)


def _page_to_blame(flow: Flow, op: Op, error: BaseException) -> Page | None:
    """The answer to a request that has failed, or else the page that the node was reading."""
    is_reading = "page" in op.place.reads and not op.place.facts_of(Requests)
    page = getattr(error, "page", None) or (is_reading and flow.map.get("page"))
    # The page of a login may hold a token that is not yet known to be a secret.
    return page if isinstance(page, Page) and not flow.lineage.is_subflow else None


def _unlink(join: Join) -> None:
    """A join is in cycles with its children and its source, which would keep their pages alive."""
    join.children, join.to_retry, join.elements = {}, {}, None
    join.queued.clear()


def _attempts_around(flow: Flow) -> Iterator[Attempt]:
    """Each `try` around a flow or around the flows that wait for it, innermost first."""
    if flow.attempt:
        yield from flow.attempt.outwards()
    if flow.parent:
        yield from _attempts_around(flow.parent.flow)


def _handlers_around(flow: Flow, failure: FailureRecord) -> Iterator[Attempt]:
    return (attempt for attempt in _attempts_around(flow) if _handles(attempt, failure))


def _handles(attempt: Attempt, failure: FailureRecord) -> bool:
    form = attempt.form
    takes_kind = failure.kind != "internal" and (form.kinds is None or failure.kind in form.kinds)
    return takes_kind and bool(form.catch or attempt.retries < form.retries)
