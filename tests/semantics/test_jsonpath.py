"""`decode` with a `path`: the JSONPath Compliance Test Suite, and queries that would never end."""

import json

import pytest

from scraper import Spec
from scraper.nodes import jsonpath
from tests.semantics.reference_expressions import equal, freeze
from tests.support import SHARED_DATA, needs_shared_data

pytestmark = pytest.mark.usefixtures("folder")


def spec_of(nodes):
    return Spec.parse(json.dumps({"args": {"texts": [""]}, "graphs": {"start": nodes}}), "s.json")


def decoding(path, number=0):
    return {"decode": f"${{texts[{number}]}}", "path": path, "put": f"found{number}"}


def select(path, document):
    outcome = spec_of([decoding(path)]).run({"texts": [json.dumps(document)]})
    if outcome.failures:
        return outcome.failures[0].kind, outcome.failures[0].cause
    return outcome.result["found0"]


@needs_shared_data
def test_the_compliance_suite():
    cases = json.loads((SHARED_DATA / "jsonpath-cts" / "cts.json").read_bytes())["tests"]
    valid = [case for case in cases if "document" in case]
    misses = [
        case["name"]
        for case in cases
        if case.get("invalid_selector")
        and [e.code for e in spec_of([decoding(case["selector"])]).errors] != ["bad-path"]
    ]
    spec = spec_of([decoding(case["selector"], n) for n, case in enumerate(valid)])
    result = spec.run({"texts": [json.dumps(case["document"]) for case in valid]}).result
    for number, case in enumerate(valid):
        allowed = case.get("results") or [case["result"]]
        if jsonpath.JsonPath(case["selector"]).is_singular:
            allowed = [nodes[0] if nodes else None for nodes in allowed]
        if not any(equal(freeze(result[f"found{number}"]), freeze(each)) for each in allowed):
            misses.append(case["name"])
    assert (len(cases), len(valid), misses) == (703, 456, [])


@pytest.mark.parametrize(
    ("path", "document", "expected"),
    [
        ("$[?@]", [0, False, ""], [0, False, ""]),
        ("$[?count(@) == 1 && value(@) == 2]", [1, 2], [2]),
        ("$.a[?@[?@ == $.b]]", {"a": [[1], [2]], "b": 2}, [[2]]),
        ("$[?match(@, @)]", ["[z-a]", "(", "a"], ["a"]),
        ("$[?@ == $[0]]", [[1], [True], [1.0]], [[1], [1.0]]),
        ("$[?@ == 9007199254740993]", [2**53, 2**53 + 1], [2**53 + 1]),
        ("$[?match(@, '[0-9]{10,12}')]", ["0123456789", "1"], ["0123456789"]),
        ("$..a", json.loads("[" * 190 + '{"a": 1}' + "]" * 190), [1]),
    ],
)
def test_what_the_suite_leaves_out(path, document, expected):
    assert select(path, document) == expected


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("data[*]", "begin with `$`"),
        ("$.first-name", "at character 8"),
        (r"$[?match(@, '\\d+')]", "write `[0-9]`"),
        ("$[?match(@, '[z-a]')]", "not an I-Regexp"),
        ("$[?" + "(" * 5000, "nested too deeply"),
        ("$" + "[?@" * 5000, "nested too deeply"),
        ("$[?" + "length(" * 5000, "nested too deeply"),
        ("$[?@ == " + "9" * 5000 + "]", "too many digits"),
    ],
    ids=range(8),
)
def test_the_checker_explains_a_bad_path(path, reason):
    [error] = spec_of([decoding(path)]).errors
    assert error.code == "bad-path" and reason in error.message


DEEP = json.loads("[" * 150 + "]" * 150)


@pytest.mark.parametrize(
    ("path", "document"),
    [
        ("$" + "..*" * 12 + ".absent", DEEP),
        ("$[?count(@" + "..*" * 12 + ") > 0]", DEEP),
        ("$" + "[0,0,0,0]" * 40 + ".absent", DEEP),
        ("$.a[?$.a != $.b]", {"a": [0] * 100_000, "b": [0] * 100_000}),
    ],
    ids=["descendants", "descendants in a filter", "unions", "comparisons"],
)
def test_an_endless_query_runs_out_of_time(path, document, monkeypatch):
    monkeypatch.setattr(jsonpath, "MAX_SECONDS", 0.05)
    assert select(path, document) == ("overrun", "a JSONPath ran for 0.05 s")


def test_the_nodes_that_a_filter_holds_are_limited(monkeypatch):
    monkeypatch.setattr(jsonpath, "MAX_ITEMS", 1000)
    outcome = select("$[?count(@..*..*..*) > 0]", DEEP)
    assert outcome == ("overrun", "a JSONPath selected more than 1,000 nodes")


@pytest.mark.parametrize(
    ("function", "regex"),
    [
        ("match", "(a|aa)+"),
        ("search", "((a{1000}){1000}){1000}"),
        ("search", "(" * 100_000),
    ],
    ids=["backtracking", "repeats", "nesting"],
)
def test_a_runaway_regex_from_the_document_overruns(function, regex):
    document = {"regex": regex, "texts": ["a" * 80 + "!"]}
    assert select(f"$.texts[?{function}(@, $.regex)]", document)[0] == "overrun"
