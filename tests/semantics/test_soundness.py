"""A spec that passes the checker never goes wrong, and this test would notice if one did."""

from collections import Counter
from random import Random

import pytest

from scraper.runtime.endings import Endings
from scraper.runtime.marks import Marks
from scraper.typing import bindings, checker, transfer
from scraper.typing.expressions import access, narrowing, operators
from scraper.typing.expressions.context import Context
from scraper.values.types import NEVER
from tests.semantics.campaign import for_specs, judged
from tests.semantics.generator import Generator
from tests.semantics.oracle import Unsound, verdict

pytestmark = pytest.mark.usefixtures("folder")


def test_accepted_specs_keep_every_promise():
    tally = Counter()
    for_specs(200, 1, lambda text: tally.update([judged(text)]))
    # Neither half of the generator may wither unnoticed.
    assert tally["agreed"] > 120
    assert tally["rejected"] > 20
    assert tally["undecided"] < 5


def trusting_either_outcome(present):
    return lambda condition, outcome: present(condition, True) | present(condition, False)


def forgetting_loops(meet):
    return lambda a, a_way, b, b_way: a


def catching_with_the_wrong_map(recover):
    def broken(endings, flow, failure):
        for attempt in flow.attempt.outwards() if flow.attempt else ():
            attempt.before = flow.map
        return recover(endings, flow, failure)

    return broken


# What is broken: the owner and name of a rule, its replacement, and a seed that shows it up.
SABOTAGE = {
    "a key set on one way is readable": (bindings, "_lacking", lambda _: lambda b, *_: b, 23),
    "the first way decides a key's type": (bindings, "_meet_one", lambda _: lambda a, b: a, 0),
    "a loop is checked once": (checker, "meet", forgetting_loops, 0),
    "narrowing ignores the outcome": (narrowing, "_present", trusting_either_outcome, 10),
    "a look-up is never null": (access, "nullable", lambda _: lambda type_: type_, 10),
    "a conditional has its first arm's type": (operators, "join", lambda _: lambda a, b: a, 18),
    "operators declare no failure": (Context, "fallible", lambda _: undeclared, 2),
    "`collect` gives an empty list": (transfer, "ListOf", lambda of: lambda _: of(NEVER), 0),
    "`catch` sees the failed map": (Endings, "_recover", catching_with_the_wrong_map, 164),
    "`once` remembers nothing": (Marks, "add", lambda _: lambda marks, key: True, 32),
}


def undeclared(cx, kind, function, *arguments):
    return cx.call(function, *arguments)


@pytest.mark.parametrize("rule", SABOTAGE)
def test_a_broken_rule_is_found_out(rule, monkeypatch):
    owner, name, sabotage, first_seed = SABOTAGE[rule]
    with monkeypatch.context() as patch, pytest.raises(Unsound):
        patch.setattr(owner, name, sabotage(getattr(owner, name)))
        # The search goes on from there if the generator has changed.
        for seed in range(first_seed, first_seed + 2000):
            text = Generator(Random(seed)).spec()
            verdict(text)
    assert verdict(text) in ("rejected", "agreed")
