"""Running a spec on the engine, and judging the run by the checker's word and by the reference."""

import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from math import inf, isfinite
from unittest.mock import patch

import trio
import trio.testing

from scraper import Spec
from scraper.runtime.endings import Endings
from scraper.runtime.plans import Observer
from scraper.runtime.run import Run
from scraper.typing.expressions.context import Context
from scraper.typing.transfer import SOURCE
from scraper.values.types import ListOf, MapOf, Nullable, Record
from tests.semantics.reference import Ended, Flow, steps
from tests.semantics.reference_expressions import TYPES_OF, Frozen, Undecided, freeze

MAX_CONFIGURATIONS = 5_000


class Unsound(AssertionError):
    """The checker accepted a spec, and the run broke a promise."""


def verdict(text, stops=()):
    """`rejected`, `agreed`, or `undecided` where only the rows could not be judged.

    The run is stopped and resumed after each of `stops`, which are in virtual seconds.
    """
    spec, types_of = check(text)
    if spec.errors:
        return "rejected"
    watcher = Watcher()
    with tempfile.TemporaryDirectory() as state:
        try:
            for seconds in (*stops, inf):
                outcome = watcher.run(spec, state, seconds)
                if outcome.summary.status != "stopped":
                    break
        except Exception as error:
            raise Unsound(f"the run crashed with {error!r}, in\n{text}") from error
    if outcome.summary.status != "finished":
        watcher.broken.append("a flow is stuck")
    if watcher.broken:
        raise Unsound(f"{watcher.broken[0]}, in\n{text}")
    TYPES_OF.set(types_of)
    args = Frozen({name: arg.default for name, arg in spec.program.args.items()})
    first = Flow(spec.program.entries[0].node, args)
    try:
        if is_allowed(first, watcher.rows, watcher.failures):
            return "agreed"
    except Undecided:
        return "undecided"
    raise Unsound(f"no run gives {watcher.rows} with the failures {watcher.failures}, in\n{text}")


def check(text):
    """The spec, and the types that each term has at the places of its node."""
    seen, infer = [], Context.infer

    def noting(cx, term):
        typed = infer(cx, term)
        seen.append((cx.found, term, typed.type))
        return typed

    with patch.object(Context, "infer", noting):
        spec = Spec.parse(text, "spec.json")
    # A place in a loop is checked several times, each time with a new list of findings.
    last = {id(place.found) for place in spec.analysis.places} if spec.analysis else ()
    types_of = defaultdict(set)
    for found, term, type_ in seen:
        if id(found) in last:
            types_of[term].add(str(type_))
    return spec, types_of


class Watcher(Observer):
    """Wraps each step of a run that is about to begin, so the engine needs no hooks for it."""

    def __init__(self):
        self.rows, self.failures, self.broken = [], Counter(), []

    def started(self, summary):
        for place, op in self.ops.items():
            op.step = self.watching(place, op.step)

    def failed(self, failure):
        self.failures[failure.kind] += 1

    def run(self, spec, state, seconds):
        prepare, fail = Run.__init__, Endings.fail

        def prepare_and_keep(run, *arguments):
            prepare(run, *arguments)
            self.ops = run.ops

        def note_and_fail(endings, flow, op, error):
            if getattr(error, "kind", "internal") not in op.place.fails:
                self.broken.append(f"{op.place.node.span} did not declare {error!r}")
            fail(endings, flow, op, error)

        async def main():
            stop = trio.Event()

            async def stop_later():
                await trio.sleep(seconds)
                stop.set()

            async with trio.open_nursery() as nursery:
                nursery.start_soon(stop_later)
                outcome = await spec.run_async(state=state, observer=self, stop=stop)
                nursery.cancel_scope.cancel()
            return outcome

        clock = trio.testing.MockClock(autojump_threshold=0)
        with (
            patch.object(Run, "__init__", prepare_and_keep),
            patch.object(Run, "write", self.write),
            patch.object(Endings, "fail", note_and_fail),
        ):
            return trio.run(main, clock=clock)

    def write(self, flow, path, layout, rows):
        self.rows += map(freeze, rows)
        self.broken += [f"{row} is no {layout.row}" for row in rows if not has(row, layout.row)]

    def watching(self, place, step):
        types = {key: t for key, t in place.before.readable().items() if key != SOURCE}

        def watched(flow):
            for key, type_ in types.items():
                # A flow need not carry a key that nothing will read.
                if not (has(flow.map[key], type_) if key in flow.map else key not in place.live):
                    value = flow.map.get(key, "not set")
                    self.broken.append(f"at {place.node.span}, `{key}`: {type_} is {value!r}")
            return step(flow)

        return watched


def has(value, type_):
    match type_, value:
        case Nullable(item), _:
            return value is None or has(value, item)
        case ListOf(item), list():
            return all(has(each, item) for each in value)
        case MapOf(item), dict():
            return all(type(key) is str and has(each, item) for key, each in value.items())
        case Record(fields), dict():
            return value.keys() == fields.keys() and all(has(value[k], fields[k]) for k in fields)
        case _, list() | dict():
            parts = value.values() if isinstance(value, dict) else value
            return str(type_) == "json" and all(has(part, type_) for part in parts)
        case _, bool():
            return str(type_) in ("bool", "json")
        case _, int():
            return str(type_) in ("int", "float", "json") and -(2**63) <= value < 2**63
        case _, float():
            return str(type_) in ("float", "json") and isfinite(value)
        case _, str():
            return str(type_) in ("str", "json")
        case _, datetime():
            return str(type_) == "time"
    return value is None and str(type_) == "json"


def is_allowed(first, rows, failures):
    """Whether some order of the reference's steps gives just these rows and failures."""
    start = (first,), frozenset(), 0, ()
    wanted = tuple(sorted(failures.elements()))
    seen, stack = {start}, [start]
    while stack:
        flows, _, written, failed = configuration = stack.pop()
        if not flows and (written, failed) == (len(rows), wanted):
            return True
        for following in reversed(successors(configuration, rows)):
            if following not in seen and Counter(following[3]) <= failures:
                seen.add(following)
                stack.append(following)
        if len(seen) > MAX_CONFIGURATIONS:
            raise Undecided("there are too many orders to try")
    return False


def successors(configuration, rows):
    flows, marks, written, failed = configuration
    found = []
    for index, flow in enumerate(flows):
        for outcome, effect in steps(flow, marks):
            if effect.row is not None and [effect.row] != rows[written : written + 1]:
                continue
            new, kinds = [outcome, effect.spawn], [*failed, effect.failure]
            if isinstance(outcome, Ended):
                new[0] = None
                kinds += [outcome.how] * (outcome.how not in ("done", "stopped"))
            following = (
                (*flows[:index], *filter(None, new), *flows[index + 1 :]),
                marks | {effect.mark} if effect.mark else marks,
                written + (effect.row is not None),
                tuple(sorted(filter(None, kinds))),
            )
            # A step that no other can affect may as well be taken first.
            if not effect.is_contested:
                return [following]
            found.append(following)
    return found
