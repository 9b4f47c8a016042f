"""However a valid spec is mangled, checking it gives diagnostics and never an exception."""

import copy
import json

import pytest
import yaml
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from scraper import Spec
from scraper.lang.render import render
from scraper.load import built_ins
from tests.semantics.generator import Generator
from tests.support import spec_text

pytestmark = pytest.mark.usefixtures("folder")

KINDS = built_ins().nodes.values()
WORDS = sorted(
    {name for kind in KINDS for name in kind.option_names}
    | {*built_ins().sections, "label", "args", "types", "env", "graphs", "name", "start", "item"}
)
ODDITIES = [None, True, 0, -1, 1.5, 2**63 - 1, "", " ", "\0", "${", "${item}", "${[]}", "${null}"]
ODDITIES += ["${page}", "${env.A}", "${[][0]}", "a.b", "[int]", "json", [], {}, [[]], [{}], [None]]
PIECES = [
    *"{}[]:,-#&*!|>'\"\\\n\t .?()",
    "${",
    "null",
    " if ",
    " for x in ",
    "??",
    "**",
    ": ",
    "- ",
]


def examples():
    for kind in KINDS:
        text = spec_text(kind.example or "- log: x")
        # YAML 1.1 would read the option `on` as a bool.
        tree = Spec.parse(text).tree.plain()
        yield {"args": {"url": "http://127.0.0.1/"}, **tree}


EXAMPLES = list(examples())


def slots(tree):
    if isinstance(tree, dict | list):
        for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from slots(tree[key])


def mutate_tree(tree, random):
    if not (found := list(slots(tree))):
        return
    owner, key = random.choice(found)
    donor, donated = random.choice(random.choice([found, list(slots(random.choice(EXAMPLES)))]))
    new = copy.deepcopy(random.choice([donor[donated], random.choice(ODDITIES + WORDS[:9])]))
    word = random.choice([random.choice(WORDS), str(donated)])
    match random.randrange(4), owner:
        case 0, _:
            del owner[key]
        case 1, dict():
            owner[word] = random.choice([new, owner.pop(key)])
        case 2, dict():
            owner[word] = new
        case 2, list():
            owner.insert(key, new)
        case _:
            owner[key] = new


def mutate_text(text, random):
    start, source = random.randrange(len(text) + 1), random.randrange(len(text) + 1)
    new = random.choice(["", text[source : source + 20], *random.sample(PIECES, 2)])
    return text[:start] + new + text[start + random.choice([0, 1, 1, 8]) :]


def mutant(random):
    if random.random() < 0.25:
        tree = json.loads(Generator(random).spec())
    else:
        tree = copy.deepcopy(random.choice(EXAMPLES))
    on_tree, on_text = random.choice([(1, 0), (2, 0), (5, 0), (0, 1), (1, 3)])
    for _ in range(on_tree):
        mutate_tree(tree, random)
    name = random.choice(["spec.json", "spec.yaml"])
    text = json.dumps(tree) if name == "spec.json" else yaml.safe_dump(tree, sort_keys=False)
    for _ in range(on_text):
        text = mutate_text(text, random)
    return text, name


def assert_diagnosed(text, name):
    spec = Spec.parse(text, name)
    assert spec.errors or spec.program
    for diagnostic in spec.diagnostics:
        assert 0 <= diagnostic.span.start <= diagnostic.span.end <= len(text)
        assert diagnostic.code in render(diagnostic)


@seed(1)
@settings(max_examples=300, database=None, deadline=None, suppress_health_check=HealthCheck)
@given(st.randoms(use_true_random=True).map(mutant))
def test_a_mutant_is_diagnosed(mutated):
    assert_diagnosed(*mutated)


@pytest.mark.parametrize(
    "expression",
    [
        "[a " + "for a in [1] " * 1500 + "]",
        "[a for a in [1] " + "if true " * 4000 + "]",
        "null ?? " * 98 + "1",
        "max(" + "1, " * 4000 + "1)",
        "[" * 38 + "1" + " for a in [1]]" * 38,
    ],
    ids=["loops", "filters", "defaults", "arguments", "nested comprehensions"],
)
def test_an_outsize_expression_runs_or_is_refused(expression):
    spec = Spec.parse(spec_text(f"- log: ${{{expression}}}"))
    assert spec.errors or spec.run().ok
