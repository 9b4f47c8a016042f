"""Specs on which ScraperFlow, the calculus's own implementation, errs; and corners of ours."""

import warnings

import pytest

from scraper import Spec
from scraper.typing import checker
from tests.support import cli, codes, run, save, spec_text

pytestmark = pytest.mark.usefixtures("folder")


def errors(text):
    return [error.code for error in Spec.parse(spec_text(text)).errors]


def kinds(text):
    return [group.kind for group in run(text).failures]


UNSOUND = {
    "a key that one arm sets": (
        "- if: ${1 < 2}\n  then: [let: {x: 1}]\n- log: ${x}",
        "maybe-unset",
    ),
    "a key that a branch sets, and no join takes": (
        "- fork: [[let: {x: 1}], [log: other]]\n- log: ${x}",
        "unknown-key",
    ),
    "text on one arm and a number on the other": (
        "- if: ${1 < 2}\n  then: [let: {x: a}]\n  else: [let: {x: 1}]\n- log: ${x}",
        "type-conflict",
    ),
    "text on one branch and a number on the other": (
        "- fork: [[let: {x: a}], [let: {x: 1}]]\n  join: [x]",
        "bad-join",
    ),
    "a loop that rebinds a key to another type": (
        "- let: {x: 1}\n- {log: '${x + 1}', label: again}\n- let: {x: a}\n- goto: again",
        "type-conflict",
    ),
    "built text where a number is needed": ("- let: {n: 1}\n- limit: ${n}0", "type-mismatch"),
    "an output that is only sometimes set": (
        "- fork:\n  - [{if: '${1 < 2}', then: [let: {x: 1}]}]\n  join: [x]",
        "maybe-unset",
    ),
    "a result that a failure skips": (
        "- try: [let: {x: '${1 // 0}'}]\n  catch: []\n- log: ${x}",
        "maybe-unset",
    ),
    "a join whose key went off with a dispatch": (
        "- fork: [[dispatch: [let: {x: 1}]]]\n  join: [x]",
        "bad-join",
    ),
}


@pytest.mark.parametrize("case", UNSOUND)
def test_what_would_fail_is_rejected(case):
    text, code = UNSOUND[case]
    assert errors(text) == [code]


@pytest.mark.parametrize("loss", ["stop: lost", "fail: lost", "keep: '${false}'"])
def test_a_join_never_waits_for_a_lost_branch(loss):
    outcome = run(f"- fork: [[sleep: 1ms, {loss}, let: {{x: 1}}], []]\n  join: [x]\n- log: joined")
    assert (outcome.summary.status, outcome.summary.waiting, outcome.logs) == ("finished", 0, [])


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("- let: {n: 2}\n- log: page ${n}", "page 2"),
        ("- let: {r: {name: tea, price: 3}}\n- log: ${r.name} ${r.price + 1}", "tea 4"),
        ("- let: {n: 2}\n- let: {n: '${[n, n + 1]}'}\n- log: ${n}", "[2,3]"),
    ],
)
def test_what_is_reasonable_is_accepted(text, shown):
    assert codes(text) == []
    assert run(text).logs == [shown]


def test_places_are_checked_once_each_however_many_paths_there_are(monkeypatch):
    checked, transfer = [], checker.transfer
    monkeypatch.setattr(checker, "transfer", lambda place: transfer(checked.append(place) or place))
    choice = "- if: ${x > 0}\n  then: [let: {x: 1}]\n  else: [let: {x: 2.5}]\n"
    assert errors(f"- let: {{x: 0}}\n{choice * 100}") == []
    assert len(checked) == len(set(checked)) > 300


def test_a_stopped_run_resumes(site):
    site.pages = {"/1": "one", "/2": "two"}
    text = f"""
        - fetch: {site.url}/1
        - {{write: out.jsonl, from: '${{page.text}}'}}
        - fetch: {site.url}/2
        - {{write: out.jsonl, from: '${{page.text}}'}}
    """
    assert run(text, max_requests=1).summary.status == "limited"
    assert run(text).rows == {"out.jsonl": ["two"]}
    assert site.paths == ["/1", "/2"]


def test_a_bad_status_fails_the_flow_and_the_command(site):
    finished = cli("run", save(f"- fetch: {site.url}/absent\n- write: '-'\n  from: ${{page.text}}"))
    assert (finished.returncode, finished.stdout) == (1, "")
    assert "404" in finished.stderr


def test_an_argument_without_a_value_still_fails():
    assert kinds("- let: {x: '${sort_by([1], [][0])}'}") == ["index"]


def test_a_field_that_no_value_can_have_is_null_behind_a_null():
    assert run("- log: '${first([{v: v} for v in []])?.v ?? 7}'").logs == ["7"]


def test_an_optional_call_skips_json_that_is_null():
    assert run("- log: ${from_json('{}').name?.str() ?? 'none'}").logs == ["none"]


def test_a_sorted_empty_list_goes_with_any_list():
    assert run("- log: ${sort([]) + ['a']}").logs == ['["a"]']


def test_a_bad_shape_is_one_error():
    assert errors("- {decode: '1', as: integer}\n- log: ${item + 1}") == ["bad-shape"]


def test_json_sent_to_an_unknown_stream_is_one_error():
    assert errors("- decode: '1'\n- emit: nowhere") == ["unknown-stream"]


def test_python_has_no_remarks_on_templates():
    with warnings.catch_warnings(action="error"):
        assert run("- log: ${1 == null}").logs == ["false"]
