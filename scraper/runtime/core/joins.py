"""Joins: a flow starts children, waits for them, and takes their results.

All of it is held in `Join` records rather than in tasks, so that it can be stored and restored.
"""

from __future__ import annotations

from typing import Any

from scraper.runtime.core.endings import Endings
from scraper.runtime.core.flow import PARKED, Flow, Op, Ops, OpStep
from scraper.runtime.core.ready import ReadyQueue
from scraper.typing.bindings import SOURCE
from scraper.typing.forms import Fork, Stream
from scraper.typing.plans import BranchResult, Evaluation
from scraper.values.limits import check_items
from scraper.values.sizes import check_size, size_of


def fork(op: Op, ops: Ops, ready: ReadyQueue) -> OpStep:
    wait, push = op.next, ready.push
    branches = [ops[place] for place in wait.place.bodies.values()]

    def start(flow: Flow) -> Any:
        join = flow.begin_join(wait)
        flow.save(wait)
        push(flow)
        for slot, branch in reversed(list(enumerate(branches))):
            child = Flow(flow.run, branch, flow.saved[1], flow.lineage)
            join.adopt(child, slot)
            child.claims, child.fingerprint = flow.claims, flow.fingerprint
            push(child)
        return PARKED

    return start


def await_branches(flow: Flow) -> Any:
    return PARKED if flow.join and flow.join.children else None


def report_back(op: Op, endings: Endings) -> OpStep:
    """The last step of a branch or of an element that its stream waits for."""
    plan, finish = op.place.plan, endings.finish
    assert isinstance(plan, BranchResult | Evaluation | None)

    def report(flow: Flow) -> Any:
        join = flow.parent
        if join and plan is not None:
            check_items(len(join.results) + 1)
            if isinstance(plan, BranchResult):
                result = {key: value(flow.map) for key, value in plan.keys.items()}
            else:
                result = plan.evaluate(flow.map)
                join.size = check_size(join.size + size_of(result))
            join.results[flow.slot] = result
            join.unstored_slots.append(flow.slot)
            if (lineage := flow.lineage) is not join.flow.lineage and lineage.home:
                join.flow.note_page(lineage.home, lineage.is_public)
        finish(flow)
        return PARKED

    return report


def take_results(op: Op, form: Fork | Stream, endings: Endings) -> OpStep:
    def take(flow: Flow) -> None:
        join = flow.join
        assert join
        if isinstance(form, Fork):
            for values in join.results.values():
                flow.map.update(values)
        else:
            del flow.map[SOURCE]
            if form.collect:
                flow.map[str(form.into)] = [join.results[slot] for slot in sorted(join.results)]
        endings.close_join(flow)
        flow.save(op.next)

    return take
