"""No expression can stall a run or take all the memory: it ends in `overrun`."""

import pytest

from scraper.values import operations, sizes
from tests.support import run

pytestmark = pytest.mark.usefixtures("folder")

MEGABYTE = "- let: {s: \"${pad('', 1000000)}\"}\n"
DOUBLINGS = {
    "a list display": "- let: {s: '${[s, s]}'}\n" * 30,
    "a record display": "- let: {s: {a: '${s}', b: '${s}'}}\n" * 12,
    "a comprehension": "- let: {s: '${[s for n in range(1000000)]}'}\n",
    "a map comprehension": "- let: {s: '${{str(n): s for n in range(1000000)}}'}\n",
    "fresh texts": "- let: {s: '${[s + str(n) for n in range(1000000)]}'}\n",
    "`+`": "- let: {s: ['${s}']}\n" + "- let: {s: '${s + s}'}\n" * 22,
    "`zip`": "- let: {s: ['${s}']}\n" + "- let: {s: '${zip(s, s)}'}\n" * 12,
    "`collect`": "- {each: '${range(1000000)}', do: [], collect: '${s}', into: s}\n",
    "a JSONPath": "- {decode: '${[[[[[s]]]]]}', put: s, path: '$" + "[0,0,0,0,0]" * 5 + "'}\n",
}


def causes(text, **options):
    return [(group.kind, group.cause) for group in run(text, **options).failures]


@pytest.mark.parametrize("how", DOUBLINGS)
def test_no_value_grows_too_large_to_write_log_remember_or_compare(how, monkeypatch):
    monkeypatch.setattr(sizes, "MAX_SIZE", 16_000_000)
    uses = "- log: ${s == s}\n- once: ${s}\n- log: ${s}\n- {write: out.jsonl, from: '${s}'}"
    assert causes(MEGABYTE + DOUBLINGS[how] + uses) == [
        ("overrun", "written out, the value would take more than 16 MB")
    ]


def test_many_small_parts_count_too(monkeypatch):
    monkeypatch.setattr(sizes, "MAX_SIZE", 10_000_000)
    [(kind, _)] = causes("- let: {a: '${range(100000)}'}\n- log: ${[a for n in a] == [a[:]]}")
    assert kind == "overrun"


def test_a_secret_cannot_double_for_ever(monkeypatch):
    monkeypatch.setattr(sizes, "MAX_SIZE", 1_000_000)
    text = """
        env: [KEY]
        graphs:
          start:
            - let: {s: "${env.KEY}"}
            - {let: {s: "${s}${s}"}, label: again}
            - goto: again
    """
    [(kind, _)] = causes(text, env={"KEY": "k"})
    assert kind == "overrun"


def test_json_cannot_nest_for_ever():
    text = "- decode: '1'\n- {decode: '${[item]}', label: again}\n- goto: again"
    assert causes(text) == [("overrun", "the JSON is nested more than 200 deep")]


def test_a_comprehension_that_keeps_nothing_runs_out_of_time(monkeypatch):
    monkeypatch.setattr(operations, "MAX_EXPRESSION_SECONDS", 0.1)
    text = "- let: {a: '${range(100000)}'}\n- log: ${[x for x in a for y in a if x < 0]}"
    assert causes(text) == [("overrun", "an expression ran for 0.1 s")]


def test_a_long_run_of_digits_is_refused_without_backtracking():
    assert causes("- log: ${int(pad('x', 3000000, '1'))}") == [("convert", "expected int")]


def test_a_loop_that_adds_to_a_list_measures_only_what_it_adds(monkeypatch):
    measured, size_of = [], sizes.size_of
    monkeypatch.setattr(sizes, "size_of", lambda value: measured.append(0) or size_of(value))
    outcome = run("""
        - let: {rows: []}
        - {let: {rows: "${rows + [{n: len(rows)}]}"}, label: again}
        - if: ${len(rows) < 3000}
          then: [goto: again]
    """)
    assert len(outcome.result["rows"]) == 3000
    assert len(measured) < 20_000
