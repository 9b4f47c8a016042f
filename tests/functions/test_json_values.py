"""Walking and telling apart values of unknown shape."""

import pytest

from tests.functions.support import failure_of, value_of
from tests.support import read_jsonl, run, spec_text

pytestmark = pytest.mark.usefixtures("folder")


def test_json_type():
    values = """from_json('[{}, [], "1", 1, 0.5, true, null]')"""
    names = ["object", "array", "string", "number", "number", "boolean", "null"]
    assert value_of(f"[json_type(v) for v in {values}]") == names


def test_an_absent_list_needs_a_default():
    assert value_of("[v for v in from_json('{}').shops ?? []]") == []


@pytest.mark.parametrize("text", ["null", '"ab"', '{"a": 1}', "7"])
def test_for_walks_no_json_but_a_list(text):
    failure = failure_of(f"[v for v in from_json('{text}')]")
    assert failure.kind == "convert"
    assert failure.cause.startswith("expected a list for `from_json(")


def test_each_walks_no_json_but_a_list():
    outcome = run(
        spec_text("""
- each: ['{"shops": [{"id": 1}, {"id": 2}]}', '{"shops": {"id": 3}}', '{}']
- decode: ${item}
- each: ${item.shops}
- write: ids.jsonl
  from: {id: "${item.id}"}""")
    )
    assert read_jsonl("ids.jsonl") == [{"id": 1}, {"id": 2}]
    (failed,) = outcome.failures
    assert (failed.kind, failed.count) == ("convert", 2)
    assert failed.cause == "expected a list for `item.shops`"
