"""The Python API, plugins and imports."""

from pathlib import Path

import httpx
import pytest
import trio

from scraper import Spec, SpecError
from tests.support import read_jsonl, run, save, spec_text

pytestmark = pytest.mark.usefixtures("folder")


def test_diagnostics_are_values_and_a_bad_spec_does_not_run():
    spec = Spec.load(save("- log: ${nothing}"))
    (diagnostic,) = spec.diagnostics
    assert (diagnostic.code, str(diagnostic.span)) == ("unknown-key", "spec.yaml:3:14")
    with pytest.raises(SpecError, match="there is no key `nothing`"):
        spec.run()
    assert not Path(".scraper").exists()


def test_a_transport_stands_in_for_the_network():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json={"n": "7", "x": 1}))
    text = "- fetch: https://shop.test/\n- {decode: '${page}', as: {n: int}}\n- write: out.csv"
    assert run(text, transport=transport).rows == {"out.csv": [{"n": 7}]}


def test_one_spec_runs_twice_at_once_inside_trio():
    spec = Spec.parse("args: {n: 0}\ngraphs: {start: [limit: 1, sleep: 1ms, let: {m: '${n * 2}'}]}")
    results = {}

    async def one(n):
        results[n] = (await spec.run_async({"n": n}, state=f"state-{n}")).result["m"]

    async def main():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(one, 1)
            nursery.start_soon(one, 2)

    trio.run(main)
    assert results == {1: 2, 2: 4}


def test_a_cancelled_run_has_stored_its_rows_and_can_be_resumed():
    text = "- {write: out.jsonl, from: 1}\n- sleep: %s\n- {write: out.jsonl, from: 2}"

    async def main():
        with trio.CancelScope() as scope:

            async def cancel(inputs):
                await trio.sleep(0.05)
                scope.cancel()

            await Spec.parse(spec_text(text % "1h")).run_async(feed=cancel)

    trio.run(main)
    assert read_jsonl("out.jsonl") == [1]
    assert run(text % "0s").rows == {"out.jsonl": [2]}
    assert read_jsonl("out.jsonl") == [1, 2]


PLUGIN = '''
from dataclasses import dataclass
from typing import TypedDict

from scraper.api import INT, JSON, STR, Failure, Key, Shape, Template, function, node


class Size(TypedDict):
    width: int
    height: int


@function(fails={"convert"})
def size(text: str) -> Size:
    """Read `3x4`."""
    width, _, height = text.partition("x")
    if not height:
        raise Failure("convert", "no x")
    return {"width": int(width), "height": int(height)}


@function()
def upper(text: str) -> str:
    return "shadowed"


@function()
def liar(n: int) -> int:
    return "text"


@function()
def careless(n: int) -> int:
    raise Failure("user", "undeclared")


@node()
@dataclass(frozen=True)
class Twice:
    """Double a number."""

    twice: Template
    as_: Shape = JSON
    put: Key = "item"

    def check(self, scope):
        number, put = scope.expr(self.twice, INT), scope.bind(self.put, INT)

        async def step(flow):
            flow.map[put] = 2 * number(flow.map) or None

        return step
'''


def with_plugin(nodes):
    Path("lib").mkdir(exist_ok=True)
    Path("lib/extras.py").write_text(PLUGIN)
    Path("lib/spec.yaml").write_text("plugins: [extras.py]\n" + spec_text(nodes))
    return Spec.load("lib/spec.yaml")


def test_plugins_are_typed_and_shadow_built_ins():
    spec = with_plugin("- twice: ${size('3x4').height}\n- log: ${item} ${upper('a')}")
    assert spec.run().logs == ["8 shadowed"]
    mistaken = with_plugin("- twice: text\n- log: ${size('3x4').depth}")
    assert [each.code for each in mistaken.diagnostics] == ["type-mismatch", "unknown-field"]


@pytest.mark.parametrize(
    ("node", "kind", "message"),
    [
        ("log: ${size('3')}", "convert", "no x"),
        ("log: ${size('axb')}", "internal", "ValueError"),
        ("log: ${liar(1)}", "internal", "`liar` returned 'text', not int"),
        ("log: ${careless(1)}", "internal", "not in its `fails`"),
        ("twice: 0", "internal", "`twice` set `item` to None, not to int"),
    ],
)
def test_a_plugins_fault_ends_one_flow(node, kind, message):
    outcome = with_plugin(f"- dispatch:\n    - {node}\n- log: others go on").run()
    (group,) = outcome.failures
    assert (group.kind, outcome.logs) == (kind, ["others go on"])
    assert message in group.examples[0].message


def test_imports_are_relative_to_their_spec_and_data_to_the_working_directory():
    Path("specs/lib").mkdir(parents=True)
    Path("specs/lib/rows.json").write_text(
        '{"types": {"Row": {"n": "int"}}, "graphs": {"save": ['
        '{"decode": "${text}", "as": "Row"}, {"write": "rows.jsonl", "label": "only"}]}}'
    )
    text = """
        imports: {rows: lib/rows.json}
        graphs:
          start:
            - let: {text: '{"n": "1"}'}
            - call: rows.save
            - goto: rows.save.only
    """
    assert Spec.load(save(text, "specs/main.yaml")).run().ok
    assert read_jsonl("rows.jsonl") == [{"n": 1}, {"n": 1}]


def test_a_misspelt_option_stops_a_run_before_it_writes():
    spec = "- write: out.jsonl\n  from: {a: 1}"
    with pytest.raises(TypeError, match="did you mean `is_trial`"):
        run(spec, trial=True)
    with pytest.raises(ValueError, match="run, fresh, retry, not 'frehs'"):
        run(spec, mode="frehs")
    assert not Path("out.jsonl").exists()
    assert run(spec, observer=None).rows == {"out.jsonl": [{"a": 1}]}
