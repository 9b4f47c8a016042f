"""What a run shows of itself: where its flows went if it has no rows, and its trace."""

import json
import re

import pytest

from scraper import Observer
from scraper.cli.no_rows import describe_flows
from tests.support import cli, run, save

pytestmark = pytest.mark.usefixtures("folder")

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmVk"


class Watching(Observer):
    explains_no_rows = True

    def __init__(self, is_traced=False):
        self.is_traced, self.entries, self.flows = is_traced, [], list

    def counting(self, flows):
        self.flows = flows

    def traced(self, entry):
        self.entries.append(entry)


def table_of(text, **options):
    summary = run(text, observer=(seen := Watching()), **options).summary
    lines = describe_flows(seen.flows(), summary).splitlines()[1:-1]
    return [" ".join(line.split()[1:]) for line in lines]


def trace_of(text, **options):
    run(text, observer=(seen := Watching(is_traced=True)), **options)
    return "\n".join(seen.entries)


@pytest.mark.parametrize("slow", ["", "- sleep: 0s\n"], ids=["shortcuts", "flows"])
def test_the_flows_that_a_node_ends_or_fails_are_counted(slow):
    nodes = "- keep: ${item < 40}\n- keep: ${1 / item > 5}\n- write: out.jsonl\n  from: {n: 1}"
    assert table_of(f"- each: {[*range(100)]}\n{slow}{nodes}")[-3:] == [
        "100 keep: ${item < 40} <- 60 ended here",
        "40 keep: ${1 / item > 5} <- 39 ended here, 1 failed",
        "0 write: out.jsonl",
    ]


def test_a_page_that_gives_nothing_is_pointed_out(site):
    site.pages |= {"/": "<p>empty", "/robots.txt": "User-agent: *\nDisallow: /no"}
    spec = f"""
        graphs:
          start:
            - each: ['', 'no']
            - fetch: {site.url}/${{item}}
            - follow: a
              to: other
            - extract: {{name: h3}}
              rows: li
              optional: true
            - write: out.jsonl
              from: ${{items}}
            - each: ${{items}}
            - log: ${{item}}
          other:
            - log: ${{url}}
    """
    endings = [line.partition(" <- ")[2] for line in table_of(spec)]
    assert endings == [
        *("", "1 ended here", "it sent no URL", ""),
        *("it was given no row", "it had no element", "", ""),
    ]


def test_flows_that_a_window_takes_in_are_not_shown_as_lost():
    spec = "- each: [1, 2]\n- window: 5\n  aggregate: {n: '${count()}'}\n- keep: ${item.n > 5}\n"
    spec += "- write: out.jsonl"
    assert table_of(spec)[1] == "2 window: 5"
    assert trace_of(spec).count("window\n  takes it in") == 2


def test_counting_ends_with_the_first_row():
    spec = "- write: a.jsonl\n  from: {n: 1}\n- sleep: 1ms\n- log: later"
    run(spec, observer=(seen := Watching()))
    assert [each.arrived for each in seen.flows()] == [1, 1, 0]


def test_a_long_run_gives_up_counting_and_says_so(monkeypatch):
    monkeypatch.setattr("scraper.runtime.meter.MOST_COUNTED_STEPS", 10)
    spec = f"- each: {[*range(50)]}\n  concurrency: 1\n- sleep: 0s\n- keep: ${{item < 0}}\n"
    outcome = run(spec + "- write: out.jsonl\n  from: {n: 1}", observer=(seen := Watching()))
    assert 0 < seen.flows()[2].arrived < 50
    assert "early in the run" in describe_flows(seen.flows(), outcome.summary)


def test_the_counts_cover_a_resume(site):
    site.pages["/"] = "<p>"
    spec = f"- each: [1, 2, 3]\n- fetch: {site.url}/?n=${{item}}\n- keep: ${{item > 5}}\n"
    spec += "- write: out.jsonl\n  from: {n: 1}"
    table_of(spec, max_requests=1)
    assert table_of(spec)[2] == "3 keep: ${item > 5} <- 3 ended here"


def test_the_command_explains_only_a_run_without_rows_and_traces_on_request():
    save("args: {n: 0}\ngraphs:\n  start:\n  - keep: ${n > 0}\n  - write: '-'\n    from: {n: 1}")
    empty, traced = cli("run", "spec.yaml"), cli("run", "spec.yaml", "n=1", "--trace")
    assert "spec.yaml:4:5  1  keep: ${n > 0}  <- 1 ended here" in empty.stderr
    assert "No row" not in traced.stderr and "in  n" not in empty.stderr
    assert "spec.yaml:4:5: keep\n  in  n = 1\n" in traced.stderr
    assert traced.stdout == '{"n":1}\n'


def test_a_trace_has_each_request_and_what_each_node_reads_and_sets(site):
    site.pages["/old"] = (302, {"Location": "/new"}, "")
    site.pages["/new"] = "<li><b>Tea</b><i>4</i><li><b>Urn</b><i>0</i><li><b>Pot</b><i>9</i>"
    trace = trace_of(f"""
        - fetch: {site.url}/old
        - extract: {{name: b, price: {{css: i, as: int}}}}
          rows: li
        - each: ${{items}}
        - keep: ${{8 / item.price > 1}}
        - write: out.jsonl
    """)
    assert re.findall(r"GET \S+?(/[\w.]+)\n  < (\d+)", trace) == [
        ("/robots.txt", "404"),
        ("/old", "302"),
        ("/new", "200"),
    ]
    assert f"fetch\n  out page = <page 200 {site.url}/new>" in trace
    assert 'out items = [{name: "Tea", price: 4}, {name: "Urn"' in trace
    assert "in  item.price = 0\n  fails [arithmetic]" in trace
    assert "in  item.price = 9\n  ends the flow" in trace
    assert 'write\n  in  item = {name: "Tea", price: 4}' in trace


def test_a_trace_holds_no_credential(site):
    answer = {"access_token": "leak-answer", "other": JWT, "to": "/x?sig=leak-link&page=2"}
    site.pages["/in"] = (200, {"Set-Cookie": "id=leak-login"}, "<p>leak-plain-login</p>")
    site.pages["/api"] = (200, {"Set-Cookie": "u=leak-cookie; Path=/"}, json.dumps(answer))
    site.pages["/echo"] = (400, {}, "bad cookie leak-cookie")
    trace = trace_of(
        f"""
        env: [PASS]
        http: {{login: enter}}
        graphs:
          enter:
            - fetch: {site.url}/in
              form: {{who: ada, word: "${{env.PASS}}", csrf: leak-csrf}}
            - extract: {{value: p}}
            - let: {{headers: {{Authorization: "Bearer ${{item.value}}"}}}}
          start:
            - fetch: {site.url}/api?api_key=leak-query&q=tea
              json: {{inner: {{password: leak-json, word: "${{env.PASS}}"}}}}
              headers: {{X-Api-Key: leak-header, X-Mac: "${{hmac(env.PASS, 'a')}}"}}
            - decode: ${{page}}
              as: {{access_token: str, other: str, to: str}}
            - let: {{renamed: "${{item.access_token}}"}}
            - cookies: default
            - log: ${{[renamed, cookies[0].value]}}
            - fetch: {site.url}/echo
        """,
        env={"PASS": "leak env/1"},
    )
    mac = next(each.headers["X-Mac"] for each in site.requests if "X-Mac" in each.headers)
    assert not re.findall(rf"leak\S*|eyJ|{mac}", trace)
    for kept in ("q=tea", "who=ada", "page=2", "u=***", "X-Mac: ***", "fails [http]"):
        assert kept in trace


def test_a_trace_cuts_values_and_escapes_controls(site):
    site.pages["/"] = "<p>a\x1b[2Jb\u202ec\x9b</p><b>" + "x" * 50_000 + "</b>"
    trace = trace_of(f"""
        - fetch: {site.url}/
        - extract: {{p: p, b: b}}
        - let: {{all: "${{[item.p] + item.b.split('x')}}"}}
    """)
    assert all(line.isprintable() and len(line) < 500 for line in trace.split("\n"))
    assert "[2Jb\\u202ec" in trace and "(50,000 characters)" in trace and "in all)" in trace
