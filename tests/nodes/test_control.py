"""The control nodes and streams, through the Python API."""

import pytest
import trio
import trio.testing

from scraper import Spec
from tests.runtime.crashing import crash_everywhere
from tests.support import read_jsonl, run, spec_text

pytestmark = pytest.mark.usefixtures("folder")


def logs(text):
    outcome = run(text)
    assert outcome.failures == []
    return outcome.logs


def causes(outcome):
    return [(group.kind, group.cause, group.count) for group in outcome.failures]


def on_virtual_clock(text):
    async def main():
        outcome = await Spec.parse(spec_text(text)).run_async()
        # The clock may jump to the next checkpoint while the last one is being written.
        return outcome, int(trio.current_time())

    return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


def test_the_result_is_the_first_flows_last_map():
    outcome = run("""
        args: {a: 1}
        graphs:
          start:
            - let: {b: "${a + 1}", a: text}
            - dispatch: [let: {b: 0}]
    """)
    assert outcome.result == {"a": "text", "b": 2}


def test_a_graph_is_checked_and_run_in_each_callers_context():
    assert logs("""
        graphs:
          start:
            - let: {x: 1}
            - call: twice
            - log: ${x + 1}
            - let: {x: a}
            - call: twice
            - log: ${upper(x)}
          twice:
            - let: {x: "${x + x}"}
    """) == ["3", "AA"]


def test_goto_stands_in_for_the_rest_of_the_nearest_call():
    assert logs("""
        graphs:
          start:
            - call:
                - if: ${true}
                  then: [goto: other]
                - log: skipped
            - log: back
          other: [log: other]
    """) == ["other", "back"]


def test_an_address_under_if_is_called():
    assert logs("""
        graphs:
          start:
            - if: ${1 > 2}
              then: [log: then]
              else: other.second
            - log: back
          other:
            - log: first
            - {log: second, label: second}
    """) == ["second", "back"]


def test_a_long_loop_needs_no_stack():
    outcome = run("""
        - let: {n: 0}
        - let: {n: "${n + 1}"}
          label: again
        - if: ${n < 50000}
          then: [goto: again]
    """)
    assert outcome.result == {"n": 50000}


@pytest.mark.parametrize(
    ("values", "cases", "expected"),
    [
        ("[a, b, c]", "{a: [log: A], b: []}", ["A", "else"]),
        ("[1, -2, null]", "{1: [log: one], -2: [log: two]}", ["one", "two", "else"]),
        ("[true, false]", "{true: [log: T]}", ["T", "else"]),
    ],
)
def test_switch(values, cases, expected):
    text = f"- each: {values}\n- switch: ${{item}}\n  cases: {cases}\n  else: [log: else]"
    assert logs(text) == expected


def test_branches_run_at_once_on_copies():
    outcome, seconds = on_virtual_clock("""
        - let: {shared: 0}
        - fork:
            - [sleep: 10s, let: {a: 1, shared: 1}]
            - [sleep: 10s, let: {b: "${shared}"}]
          join: [a, b]
    """)
    assert outcome.result == {"shared": 0, "a": 1, "b": 0}
    assert 10 <= seconds < 20


@pytest.mark.parametrize(("ending", "failed"), [("fail: no", 1), ("stop: no", 0)])
def test_a_branch_that_ends_badly_takes_its_siblings_and_parent_along(ending, failed):
    outcome, seconds = on_virtual_clock(f"""
        - fork:
            - [sleep: 1h, log: sibling]
            - [dispatch: [sleep: 2s, log: detached], sleep: 1s, {ending}]
        - log: parent
    """)
    assert outcome.logs == ["detached"]
    assert (outcome.summary.failed, outcome.summary.status) == (failed, "finished")
    assert seconds < 60


def test_catch_sees_the_map_from_before_and_the_error():
    assert logs("""
        - let: {x: before}
        - try:
            - let: {x: inside}
            - log: ${[1][2]}
          catch: [log: "${x} ${error.kind} ${error.place}"]
        - log: after
    """) == ["before index spec.yaml:6:11", "after"]


def test_other_kinds_pass_to_the_outer_try():
    assert logs("""
        - try:
            - try: [fail: mine]
              kinds: [http]
              catch: [log: inner]
          catch: [log: "outer ${error.message}"]
    """) == ["outer mine"]


def test_try_does_not_catch_what_it_dispatches():
    outcome = run("""
        - try: [dispatch: [fail: a], each: [1], fail: b]
          catch: [log: caught]
    """)
    assert outcome.logs == []
    assert sorted(causes(outcome)) == [("user", "a", 1), ("user", "b", 1)]


@pytest.mark.parametrize(
    "body",
    [
        "[{write: out.jsonl, from: 1}, log: attempt, fail: no]",
        "[fork: [[{write: out.jsonl, from: 1}], [log: attempt, fail: no]]]",
        "[fork: [[{write: out.jsonl, from: 1}, sleep: 1h], [log: attempt, fail: no]]]",
        "[{each: [1], do: [write: out.jsonl, log: attempt, fail: no], collect: 0}]",
    ],
)
def test_a_retry_repeats_no_row(body):
    outcome = run(f"- try: {body}\n  retries: 2")
    assert outcome.rows == {"out.jsonl": [1]}
    assert outcome.logs == ["attempt"] * 3
    assert causes(outcome) == [("user", "no", 1)]


def test_elements_run_the_rest_of_their_list_and_the_arriving_flow_leaves_it():
    assert logs("""
        - let: {item: outer}
        - if: ${true}
          then:
            - each: [1, 2]
            - log: ${item}
        - log: ${item}
    """) == ["1", "2", "outer"]


def test_nested_streams_keep_their_order_however_long_they_are():
    outcome = run("""
        - each: ${range(3)}
          put: a
        - each: ${range(20000)}
        - write: out.jsonl
          from: ${a * 20000 + item}
    """)
    assert outcome.rows["out.jsonl"] == list(range(60000))


def test_unusual_elements_among_many_keep_their_place_and_fail_alone():
    outcome = run("""
        - each: ${range(5000)}
        - let: {n: "${item + 0 // (item % 997)}"}
        - keep: ${n % 3 != 0}
        - {write: out.jsonl, from: "${n + 0 // (n % 101)}"}
    """)
    assert outcome.rows["out.jsonl"] == [n for n in range(5000) if n % 997 and n % 3 and n % 101]
    assert outcome.summary.failed == sum(n % 997 == 0 or bool(n % 3) > n % 101 for n in range(5000))


def test_a_failing_element_costs_only_itself():
    outcome = run("""
        - each: [1, 0, 2]
          do: [log: "${2 // item}"]
        - log: done
    """)
    assert outcome.logs == ["2", "1", "done"]
    assert causes(outcome) == [("arithmetic", "division by zero", 1)]


def test_collect_keeps_input_order_and_leaves_out_stopped_elements():
    outcome, _ = on_virtual_clock("""
        - each: [3, 1, 4, 2]
          do:
            - sleep: ${item}s
            - keep: ${item != 4}
          collect: ${item * 10}
          into: tens
    """)
    assert outcome.result == {"tens": [30, 10, 20]}


def test_with_collect_an_elements_failure_is_the_parents():
    assert logs("""
        - try:
            - each: [1, 0, 2]
              do: []
              collect: ${1 / item}
            - log: ${items}
          catch: [log: "${error.kind}"]
    """) == ["arithmetic"]


def test_concurrency_bounds_the_elements_under_way():
    _, seconds = on_virtual_clock("- each: ${range(6)}\n  concurrency: 2\n  do: [sleep: 10s]")
    assert 30 <= seconds < 40


def test_a_range_is_walked_lazily():
    outcome = run("""
        - try:
            - each: ${range(1000000000000)}
              do:
                - if: ${item == 3}
                  then: [fail: far enough]
              collect: ${item}
          catch: [log: "${error.message}"]
    """)
    assert outcome.logs == ["far enough"]


def test_a_chain_of_dispatches_needs_no_stack():
    assert logs("""
        args: {n: 0}
        graphs:
          start:
            - if: ${n < 5000}
              then: [{dispatch: start, with: {n: "${n + 1}"}}]
              else: [log: "${n}"]
    """) == ["5000"]


def test_once_tells_keys_apart_by_value():
    assert logs("""
        - each: [{a: 1, b: x}, {b: x, a: 1.0}, {a: 2, b: x}]
        - once: ${item}
        - log: ${item.a}
    """) == ["1", "2"]


def test_once_is_exact_beyond_its_cache():
    outcome = run("""
        - each: ${range(2)}
        - each: ${range(60000)}
        - once: ${item}
        - write: out.jsonl
    """)
    assert outcome.rows["out.jsonl"] == list(range(60000))


def test_limit_passes_the_first():
    assert logs("- each: ${range(9)}\n- limit: 2\n- log: ${item}") == ["0", "1"]


def test_throttle_paces_flows_in_order():
    outcome, seconds = on_virtual_clock("- each: ${range(4)}\n- throttle: 2/m\n- log: ${item}")
    assert outcome.logs == ["0", "1", "2", "3"]
    assert 90 <= seconds < 100


def test_try_catches_the_failure_of_an_element_once_the_others_have_ended():
    assert logs("""
        - try:
            - each: [1, 0, 2]
              do: [log: '${2 / item}']
            - log: fine
          catch: [log: '${error.kind}']
        - log: after
    """) == ["2.0", "1.0", "arithmetic", "after"]


def test_try_catches_through_nested_streams_and_forks():
    assert logs("""
        - try:
            - each: [[1, 0], [2]]
              do:
                - fork:
                    - - each: ${item}
                        do: [log: '${2 / item}']
                    - [let: {a: 1}]
          catch: [log: caught]
    """) == ["2.0", "1.0", "caught"]


def test_an_element_whose_failure_no_try_takes_is_recorded():
    outcome = run("""
        - try:
            - each: [0, 1, 2]
              do:
                - if: ${item == 1}
                  then: [fail: refused]
                - log: ${2 / item}
          kinds: [arithmetic]
          catch: [log: caught]
    """)
    assert (outcome.logs, causes(outcome)) == (["1.0", "caught"], [("user", "refused", 1)])


def test_an_inner_catch_does_not_hide_a_failure_that_only_an_outer_one_takes():
    assert logs("""
        - try:
            - try:
                - each: [0, 1]
                  do: [log: '${2 / item}', fail: refused]
              kinds: [arithmetic]
              catch: [log: inner]
          catch: [log: 'outer ${error.kind}']
    """) == ["2.0", "outer user"]


def test_try_retries_only_the_failed_elements_within_their_concurrency():
    outcome, seconds = on_virtual_clock("""
        - try:
            - each: [1, 0, 0, 0]
              concurrency: 1
              do: [sleep: 1s, log: '${1 / item}']
          retries: 2
          catch: [log: caught]
    """)
    assert (outcome.logs, outcome.failures, seconds) == (["1.0", "caught"], [], 4 + 3 + 3)


def test_elements_that_still_fail_after_their_retries_are_each_recorded():
    outcome = run("""
        - try:
            - each: [0, 0, 1]
              do: [log: '${1 / item}']
          retries: 1
        - log: after
    """)
    assert (outcome.logs, outcome.summary.failed) == (["1.0", "after"], 2)


def test_try_catches_a_row_that_cannot_be_read(folder):
    (folder / "in.jsonl").write_text('1\n"x"\n3\n')
    assert logs("""
        - try:
            - read: in.jsonl
              as: int
              do: [log: '${item}']
          retries: 1
          catch: [log: '${error.kind}']
    """) == ["1", "3", "convert"]


@pytest.mark.parametrize("retries", [0, 1])
def test_no_crash_changes_what_a_try_around_a_stream_does(retries):
    text = f"""
        - try:
            - each: [1, 0, 2, 0]
              do:
                - fork:
                    - [{{write: out.jsonl, from: '${{item}}'}}]
                    - [let: {{share: '${{2 / item}}'}}]
          retries: {retries}
          catch: [{{write: out.jsonl, from: 9}}]
    """
    run(text)
    assert read_jsonl("out.jsonl") == [1, 0, 2, 0, 9]
    assert crash_everywhere(text, lambda: read_jsonl("out.jsonl")) > 10
