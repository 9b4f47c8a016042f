"""`scraper test`: inputs, time, comparisons and `--update`."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scraper.lang.reader import read_text
from scraper.testing.notation import block
from tests.support import cli, save

ECHO = """
streams: {events: {id: int, price: float?}}
graphs:
  echo: [listen: events, write: out.jsonl]
"""
INPUTS = "inputs: {0: [{id: 1}], 5: [{id: 2, price: 0.3}, {id: 3}]}\n"
ONE, TWO, THREE = "{id: 1, price: null}", "{id: 2, price: 0.3}", "{id: 3, price: null}"
EXPECT = f"expect:\n  0:\n    - {ONE}\n  5:\n    - {TWO}\n    - {THREE}\n"


def test_without_an_expectation_it_prints_one(scraper_test, folder):
    assert scraper_test(ECHO, INPUTS)[:2] == (0, EXPECT)
    assert sorted(path.name for path in folder.iterdir()) == ["a.test.yaml", "spec.yaml"]


@pytest.mark.parametrize(
    ("expect", "report"),
    [
        (f"{{0: [{ONE}], 5: [{THREE}, {TWO}]}}", ""),
        (f"[{ONE}, {THREE}, {{price: 0.30000000000000004, id: 2}}]", ""),
        (f"{{out.jsonl: [{ONE}, {TWO}, {THREE}]}}", ""),
        (f"[{TWO}, {ONE}, {THREE}]", "in another order from row 1, at 0 ms"),
        (f"[{ONE}, {TWO}]", f"unexpected {THREE}"),
        (f"[{ONE}, {TWO}, {THREE}, {THREE}]", f"missing {THREE}"),
        (f"{{1: [{ONE}], 5: [{TWO}, {THREE}]}}", f"at 1 ms: missing {ONE}"),
        (
            f"{{0: [{ONE}], 5: [{THREE}, {{id: 2, price: 0.31}}]}}",
            "at 5 ms: `price`: expected 0.31, got 0.3, in {id: 2, price: 0.31}",
        ),
        (f"[{{id: true, price: null}}, {TWO}, {THREE}]", "`id`: expected true, got 1"),
        (f"[{{id: 1}}, {TWO}, {THREE}]", "`price`: expected no such field, got null"),
        ("{other.csv: []}", f"out.jsonl:\n    unexpected {ONE}"),
    ],
)
def test_comparisons(scraper_test, expect, report):
    code, out, _ = scraper_test(ECHO, f"{INPUTS}expect: {expect}")
    assert (code, bool(out)) == (bool(report), bool(report))
    assert report in out


def test_texts_that_look_alike_are_told_apart(scraper_test):
    code, out, _ = scraper_test("- log: café", "expect: [cafe\u0301]")
    assert code == 1
    assert r'expected "cafe\u0301", got "caf\u00e9"' in out


def test_failures_must_be_expected(scraper_test):
    spec = "- each: [1, 0]\n- log: ${1 // item}"
    code, out, _ = scraper_test(spec, "expect: ['1']")
    assert code == 1
    assert "`arithmetic` failures: expected 0, got 1\n    at 0 ms: spec.yaml:4" in out
    assert scraper_test(spec, "expect: ['1']\nfailures: {arithmetic: 1}")[0] == 0
    assert scraper_test(spec, "expect: ['1']\nfailures: {arithmetic: 1, http: 1}")[0] == 1
    assert scraper_test(spec, "", "--update")[0] == 1
    assert "expect" not in Path("a.test.yaml").read_text()


def test_a_day_of_ticks_ends_at_until(scraper_test):
    spec = "- every: 0 */6 * * *\n- sleep: 1s\n- write: t.txt\n  from: ${now()}"
    experiment = """
        start: 2024-03-01T05:00:00Z
        until: 1d
        expect:
          1000: ["2024-03-01T05:00:01Z"]
          3601s: ["2024-03-01T07:00:01+01:00"]
          25201s: ["2024-03-01T12:00:01Z"]
          46801s: ["2024-03-01T18:00:01Z"]
          68401s: ["2024-03-02T00:00:01Z"]
    """
    assert scraper_test(spec, experiment)[:2] == (0, "")


def test_a_spec_that_never_ends_is_refused(scraper_test, monkeypatch):
    monkeypatch.setattr("scraper.testing.trial.MAX_IDLE_MOVES", 50)
    for spec in ("- every: 1m\n- log: tick", "- sleep: 1m\n- goto: start"):
        code, _, err = scraper_test(spec, "")
        assert (code, "`until`" in err) == (2, True)


WINDOWS = """
streams: {events: int}
graphs:
  count:
    - listen: events
    - sleep: ${item}ms
    - window: 1s
      aggregate: {n: "${count()}"}
    - window: 1h
      aggregate: {counts: "${list(item.n)}"}
    - write: out.jsonl
      from: {counts: "${item.counts}"}
"""


@pytest.mark.parametrize("zero", [0, 1_800_000_000_000])
def test_windows_close_at_their_own_times_after_the_last_input(scraper_test, zero):
    inputs = {zero: [0, 999], zero + 999: [0], zero + 1000: [0, 1500]}
    expect = {zero + 3_600_000: [{"counts": [3, 1, 1]}]}
    assert scraper_test(WINDOWS, f"inputs: {inputs}\nexpect: {expect}")[:2] == (0, "")


def test_the_clock_stands_still_for_a_thread(scraper_test):
    Path("slow.py").write_text(
        "import time\nfrom scraper.api import function\n"
        "@function(thread=True)\ndef slow(n: int) -> int:\n    time.sleep(0.03)\n    return n\n"
    )
    spec = """
        plugins: [slow.py]
        streams: {events: int}
        graphs: {g: [listen: events, log: "${slow(item)}"]}
    """
    experiment = "inputs: {0: [1], 1: [2]}\nexpect: {0: ['1'], 1: ['2']}"
    assert scraper_test(spec, experiment)[:2] == (0, "")


def test_served_requests_are_inputs_and_their_answers_outputs(scraper_test):
    spec = "graphs:\n  g:\n    - {serve: /double, as: {n: int}}\n    - respond: ${item.n * 2}"
    assert scraper_test(spec, "inputs: {7: [{n: 4}]}\nexpect: {/double: {7: [8]}}")[:2] == (0, "")


def test_data_paths_begin_at_the_experiment(scraper_test):
    Path("sub").mkdir()
    save("- read: in.csv\n  as: {n: int}\n- write: out.csv", "sub/spec.yaml")
    Path("sub/in.csv").write_text("n\n4\n")
    assert scraper_test(None, "expect: [{n: 4}]", path="sub/a.test.yaml")[:2] == (0, "")


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ("expct: []", "2:1: error[unknown-option]"),
        ("inputs: {0: [{id: x}]}", "2:14: error[bad-value]: this does not fit `events`"),
        ("inputs: {evnts: {0: []}}", "did you mean `events`?"),
        ("inputs: {0: {id: 1}}", "2:13: error[bad-value]: what comes at one time is a list"),
        ("inputs: {-1: []}", "2:10: error[bad-value]: `-1` is not whole milliseconds"),
        ("until: 5\ninputs: {6: []}", "3:10: error[bad-value]: this comes after `until`"),
        ("args: {x: 1}", "2:7: error[bad-value]: the spec has no arg `x`"),
        ("env: {X: a}", "2:7: error[bad-value]: the spec's `env` has no `X`"),
        ("start: soon", "2:8: error[bad-value]"),
        ("pages: {/a: {text: x}}", "2:9: error[bad-value]: a page is saved under its whole URL"),
        ("pages: {'http://a.test/': a.html}", "2:27: error[unreadable]"),
        ("failures: {htp: 1}", "did you mean `http`?"),
        ("expect: {out.jsonl: 1}", "2:21: error[bad-value]: expected lists by millisecond"),
    ],
)
def test_mistakes_have_positions(scraper_test, experiment, message):
    code, out, err = scraper_test(ECHO, experiment)
    assert (code, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
@pytest.mark.parametrize("old", ["expect: []\n", "expect:\n  7:\n  - {id: 1} # stale\n"])
def test_update_keeps_the_rest_of_the_file(scraper_test, newline, encoding, old):
    def written(expect):
        text = f"# Café\nspec: spec.yaml # here\n{expect}\n# The events\n{INPUTS}"
        return text.replace("\n", newline).encode(encoding)

    Path("a.test.yaml").write_bytes(written(old))
    assert scraper_test(ECHO, None, "--update")[0] == 0
    as_list = f"expect:\n  - {ONE}\n  - {TWO}\n  - {THREE}\n"
    assert Path("a.test.yaml").read_bytes() == written(as_list if "[]" in old else EXPECT)
    assert scraper_test()[:2] == (0, "")


def test_update_adds_to_yaml_and_to_json(scraper_test):
    scraper_test(ECHO, INPUTS + "# the end", "--update")
    assert Path("a.test.yaml").read_text().endswith("# the end\n" + EXPECT)
    Path("b.json").write_text('{"spec": "spec.yaml", "inputs": {"0": [{"id": 1}]}}')
    scraper_test(None, None, "--update", path="b.json")
    assert json.loads(Path("b.json").read_text())["expect"] == {"0": [{"id": 1, "price": None}]}


texts = st.text() | st.sampled_from(["null", "1e3", "a: b", "a #b", "${x}", "-", "k" * 2000])
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e300, 1e300) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(values)
def test_what_is_written_is_read_back(value):
    found = []
    tree = read_text("\n".join(block("expect", value)), "a.yaml", found)
    assert (found, tree.plain()) == ([], {"expect": value})


def test_folders_are_searched_and_the_worst_verdict_is_the_exit_code(folder):
    save(ECHO)
    Path("sub").mkdir()
    Path("sub/good.yaml").write_text(f"spec: ../spec.yaml\n{INPUTS}{EXPECT}")
    Path("bad.test.yaml").write_text(f"spec: spec.yaml\n{INPUTS}expect: []")
    done = cli("test", ".")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        1,
        "2 experiments: 1 passed, 1 failed.",
    )
    Path("broken.test.yaml").write_text("spec: [")
    assert cli("test", ".").returncode == 2
