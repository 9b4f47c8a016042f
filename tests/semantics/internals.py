"""All that the check of generated specs needs of the engine beyond its public interface."""

from collections import defaultdict
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from math import inf
from pkgutil import resolve_name
from unittest.mock import patch

import trio

from scraper import Spec
from scraper.runtime.core import scheduler
from scraper.runtime.core.endings import Endings
from scraper.runtime.durability.journal import Journal
from scraper.runtime.facts import LastingMark
from scraper.runtime.run import Run
from scraper.runtime.troubles import reachable
from scraper.typing.expressions.context import Context
from scraper.typing.transfer import SOURCE
from scraper.values.clock import CLOCK, EPOCH
from scraper.values.types import NEVER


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


def outline(spec):
    """The first node of each graph that runs by itself, all reachable nodes, and the args."""
    program = spec.program
    entries = list(dict.fromkeys(place.node for place in program.entries))
    nodes = list(dict.fromkeys(place.node for place in program.places))
    return entries, nodes, {name: arg.default for name, arg in program.args.items()}


def finishes(spec):
    """The first node of each graph that runs at the end."""
    return [place.node for place in spec.program.finishes]


def targets_behind_marks(spec):
    """The first node of each target to which a flow can send URLs after passing a lasting mark."""
    behind = reachable(place for place in spec.program.places if LastingMark in place.facts)
    return {body.entry for place in behind for body in place.bodies if body.receives_urls}


def use_trio_clock():
    """Make the time of day, in this task and those that it starts, go by trio's clock."""
    CLOCK.set(lambda: EPOCH + timedelta(seconds=trio.current_time()))


@contextmanager
def always_spilling():
    """Windows and pairs go to disk after each event, and so do results that come together."""
    with (
        patch("scraper.runtime.windows.graph.MEMORY_SHARE", 0),
        patch("scraper.runtime.windows.results.BATCH_BYTES", 1200),
        patch("scraper.store.scratch.BYTES_AT_ONCE", 300),
    ):
        yield


class Probe:
    """Watches and steers runs. Call `attach` when the observer hears that one has started.

    `on_step(node, map, types, needed_keys)` is called before each step, and
    `on_failure(node, error, declared_kinds)` for each failure, caught or not.
    If there is a `wants_checkpoint`, flows take turns after each move, and it is asked in between.
    """

    def __init__(self, on_step, on_failure, has_shortcuts, wants_checkpoint=None):
        self._on_step, self._on_failure = on_step, on_failure
        self._has_shortcuts, self._wants_checkpoint = has_shortcuts, wants_checkpoint

    @contextmanager
    def installed(self):
        prepare, fail, keep_up = Run.__init__, Endings.fail, Journal.keep_up

        def prepare_and_keep(run, *arguments):
            prepare(run, *arguments)
            self._ops = run.engine.ops

        def report_and_fail(endings, flow, op, error):
            self._on_failure(op.place.node, error, op.place.fails)
            fail(endings, flow, op, error)

        async def between_moves(journal, is_behind):
            await (
                journal.checkpoint() if self._wants_checkpoint() else keep_up(journal, is_behind)
            )

        patches = [
            (Run, "__init__", prepare_and_keep),
            (Endings, "fail", report_and_fail),
            (scheduler, "SLICE_SECONDS", -1 if self._wants_checkpoint else inf),
            *([(Journal, "keep_up", between_moves)] if self._wants_checkpoint else []),
        ]
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(patch.object(*each))
            yield

    def attach(self):
        for place, op in self._ops.items():
            op.step = self._watched(place, op.step)
            if not self._has_shortcuts:
                op.shortcut = None

    def _watched(self, place, step):
        types = {key: t for key, t in place.before.readable().items() if key != SOURCE}

        def watched(flow):
            self._on_step(place.node, flow.map, types, place.live)
            return step(flow)

        return watched


def broken(rule):
    """A context in which one of `BREAKAGES` is in force."""
    path, replace = BREAKAGES[rule]
    owner, _, name = f"scraper.{path}".rpartition(".")
    owner = resolve_name(owner)
    return patch.object(owner, name, replace(getattr(owner, name)))


def _instead(replacement):
    return lambda original: replacement


def _catching_with_the_failed_map(recover):
    def wrong(endings, flow, failure):
        for attempt in flow.attempt.outwards() if flow.attempt else ():
            attempt.before = flow.map
        return recover(endings, flow, failure)

    return wrong


# For each way to break the product: a function, and what makes its replacement from it.
BREAKAGES = {
    "a key set on one way is readable": ("typing.bindings._lacking", _instead(lambda b, *_: b)),
    "the first way decides a key's type": ("typing.bindings._meet_one", _instead(lambda a, b: a)),
    "a loop is checked once": ("typing.checker.meet", _instead(lambda a, *_: a)),
    "narrowing ignores the outcome": (
        "typing.expressions.narrowing._present",
        lambda present: lambda test, _: present(test, True) | present(test, False),
    ),
    "a look-up is never null": ("typing.expressions.access.nullable", _instead(lambda t: t)),
    "a conditional has its first arm's type": (
        "typing.expressions.operators.join",
        _instead(lambda a, b: a),
    ),
    "operators declare no failure": (
        "typing.expressions.context.Context.fallible",
        _instead(lambda cx, kind, *call: cx.call(*call)),
    ),
    "`collect` gives an empty list": ("typing.transfer.ListOf", lambda of: lambda _: of(NEVER)),
    "`catch` sees the failed map": (
        "runtime.core.endings.Endings._recover",
        _catching_with_the_failed_map,
    ),
    "`try` misses an element's failure": (
        "runtime.core.endings.Endings._defer",
        _instead(lambda *_: False),
    ),
    "`once` remembers nothing": (
        "runtime.durability.keyed_state.KeyedState.add",
        lambda add: lambda marks, key: add(marks, key) or "://" not in key,
    ),
    "a new round keeps the last one's marks": (
        "runtime.core.flow.Flow.marks",
        _instead(lambda flow, node: flow.run.state.keys(node, 0)),
    ),
    "a new run forgets lasting marks": (
        "runtime.durability.keyed_state.KeyedStates.lasting",
        _instead(lambda memory, node: memory.of(node, 0)),
    ),
    "a kill loses the marks": (
        "runtime.durability.keyed_state.KeyedStates.add_to",
        _instead(lambda *_: None),
    ),
    "an effect moves no save point": (
        "runtime.core.linker._saving",
        _instead(lambda op, step: step),
    ),
    "a kill loses open windows": (
        "runtime.windows.graph.OperatorGraph.add_to",
        _instead(lambda *_: None),
    ),
    "the clock waits for no slow element": (
        "runtime.windows.watermark.Watermark.note",
        lambda note: lambda progress, ticket, time: note(progress, ticket[:1], time),
    ),
    "a shortcut skips the filters": (
        "runtime.core.streams.shortcuts_from",
        lambda find: lambda op: (found := find(op)) and found[-1:],
    ),
}
