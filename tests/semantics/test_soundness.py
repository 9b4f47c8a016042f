"""A spec that passes the checker does what the reference does, and this would notice if not."""

from collections import Counter
from random import Random

import pytest

from tests.semantics.campaign import judge
from tests.semantics.generator import Generator
from tests.semantics.harness import Scenario, Unsound
from tests.semantics.internals import BREAKAGES, broken
from tests.semantics.oracle import verdict
from tests.semantics.scenarios import scenario

LANGUAGE = """fetch extract follow visit once across_runs changed limit every window slide late
    results pair within emit listen fork collect catch retries goto dispatch switch decode
    blocked"""
# Seeds that show up the rarer breakages. The search goes on from there if a generator has changed.
FIRST_SEEDS = {
    "a key set on one way is readable": 64,
    "`try` misses an element's failure": 51,
    "a new round keeps the last one's marks": 133,
    "an effect moves no save point": 72,
    "a kill loses open windows": 125,
    "the clock waits for no slow element": 323,
    "a shortcut skips the filters": 84,
}


def with_rich_templates(seed):
    return Scenario(Generator(Random(seed)).spec())


def test_the_engine_agrees_with_the_reference():
    tally = judge(range(400))
    assert tally["WRONG"] == 0, "see the captured output"
    assert tally["agreed"] > 360
    assert tally["killed"] > 40


def test_accepted_templates_keep_every_promise():
    tally = Counter(verdict(with_rich_templates(seed)) for seed in range(150))
    # Neither half of the generator may wither unnoticed.
    assert tally["agreed"] > 90
    assert tally["rejected"] > 15


def test_the_sample_covers_the_language():
    texts = [scenario(seed).text for seed in range(400)]
    counts = {word: sum(f'"{word}":' in text for text in texts) for word in LANGUAGE.split()}
    assert {word: count for word, count in counts.items() if count < 3} == {}


@pytest.mark.parametrize("rule", BREAKAGES)
def test_a_broken_rule_is_found_out(rule):
    make = with_rich_templates if BREAKAGES[rule][0].startswith("typing") else scenario
    first = FIRST_SEEDS.get(rule, 0)
    with broken(rule), pytest.raises(Unsound):
        for seed in range(first, first + 2000):
            verdict(make(seed))
    assert verdict(make(seed)) in ("rejected", "agreed", "undecided")
