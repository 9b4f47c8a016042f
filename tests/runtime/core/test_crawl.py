"""Crawling, through specs and against a real server."""

import contextlib
import json
import threading
from urllib.parse import parse_qs

import pytest

from tests.support import Site, run

pytestmark = pytest.mark.usefixtures("folder")

CRAWL = """
args: {url: ""}
graphs:
  start:
    - fetch: ${url}
    - follow: a
      to: start
      %s
    - {write: out.jsonl, from: "${path(page.url)}"}
"""


def links(*targets):
    return "".join(f'<a href="{target}"></a>' for target in targets)


def crawl(site, options=""):
    outcome = run(CRAWL % options, {"url": f"{site.url}/"})
    return sorted(outcome.rows.get("out.jsonl", [])), outcome.summary


def test_each_url_is_sent_once_and_the_first_counts_as_sent(site):
    site.pages |= {
        "/": links("/a", "/a#top", "./x/../a", "/A", "/"),
        "/a": links("/", "/A", "mailto:shop@example.com"),
        "/A": links("/a"),
    }
    assert crawl(site)[0] == sorted(site.paths) == ["/", "/A", "/a"]


def test_links_that_are_left_are_counted(site):
    with Site("127.0.0.2") as other:
        other.pages["/far"] = "far"
        site.pages |= {
            "/": links("http://[", f"{other.url}/far", "/1"),
            "/1": links("/2"),
            "/2": "",
        }
        paths, summary = crawl(site, "depth: 1")
        assert (paths, other.requests) == (["/", "/1"], [])
        assert summary.links_left == {"offsite": 1, "too_deep": 1, "invalid": 1}
        assert crawl(site, "offsite: true")[0] == ["/", "/1", "/2", "/far"]
    assert crawl(site, "match: '/1$'")[0] == ["/", "/1"]


@pytest.mark.parametrize(("status", "rows", "duplicates"), [(301, 2, 2), (308, 2, 2), (302, 4, 0)])
def test_only_a_permanent_redirect_makes_a_duplicate(site, status, rows, duplicates):
    moved = status, {"Location": "/new"}, ""
    site.pages |= {"/": links("/old", "/older", "/new"), "/old": moved, "/older": moved, "/new": ""}
    paths, summary = crawl(site)
    assert (len(paths), summary.duplicates, summary.ok) == (rows, duplicates, True)


def test_a_second_fetch_in_a_target_does_not_use_up_that_url(site):
    site.pages |= {"/": links("/a"), "/a": links("/b"), "/b": ""}
    outcome = run(f"""
        graphs:
          start:
            - {{visit: "{site.url}/", to: page}}
          page:
            - fetch: ${{url}}
            - {{fetch: "{site.url}/b", put: related}}
            - {{follow: a, to: page}}
            - log: ${{path(url)}} ${{related.status}}
    """)
    assert outcome.logs == ["/ 200", "/a 200", "/b 200"]


def test_a_failing_page_costs_that_page_only(site):
    site.pages |= {"/": links("/gone", "/fine", "/private"), "/fine": ""}
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /private"
    paths, summary = crawl(site)
    assert (paths, summary.skipped, summary.ok) == (["/", "/fine"], 1, False)
    ((kind, count, url),) = [(g.kind, g.count, g.examples[0].url) for g in summary.failures]
    assert (kind, count, url) == ("http", 1, f"{site.url}/gone")


def test_a_follow_that_never_finds_a_link_is_named(site):
    site.pages |= {"/": links("/a"), "/a": ""}
    assert crawl(site)[1].fruitless_follows == []
    assert crawl(site, "match: elsewhere")[1].fruitless_follows == ["a"]


def test_a_run_in_which_every_request_is_skipped_is_not_ok(site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /"
    paths, summary = crawl(site)
    assert (paths, summary.failed, summary.ok) == ([], 0, False)


def test_visit_sends_the_good_urls_of_a_list_and_fails_for_a_bad_one():
    outcome = run("""
        - let: {urls: ["http://a.test/1", "/relative", "http://A.test/1#x", "http://a.test/2"]}
        - {visit: "${urls}", to: [log: "${tag} ${url}"], with: {tag: t}}
    """)
    assert outcome.logs == ["t http://a.test/1", "t http://a.test/2"]
    assert [group.kind for group in outcome.failures] == ["convert"]


def test_a_slow_host_does_not_hold_up_another(site):
    done = threading.Event()
    with Site("127.0.0.2") as slow:
        slow.pages["/"] = lambda request: "" if done.wait(20) else None
        site.pages["/"] = lambda request: (request.path == "/?299" and done.set()) or ""
        outcome = run(f"""
            - each: ["{slow.url}", "{site.url}"]
              put: base
            - each: ${{range(300)}}
            - {{visit: "${{base}}/?${{item}}", to: [fetch: "${{url}}"]}}
        """)
    assert (outcome.summary.pages, outcome.failures) == (600, [])


def test_the_parts_of_a_request(site):
    site.pages["/"] = ""
    outcome = run(f"""
        http: {{headers: {{X-Shop: all, X-Gone: here}}, user_agent: Tester}}
        graphs:
          start:
            - let: {{word: "a&b=c #é"}}
            - fetch: {site.url}/?q=${{word}}&page=1
              query: {{page: 2, tag: [x, y], none: null}}
              headers: {{x-gone: null, X-Number: 5}}
              auth: {{user: ann, password: open sesame}}
            - {{fetch: "{site.url}/", form: {{word: "${{word}}", on: true}}}}
            - {{fetch: "{site.url}/", method: put, json: {{mixed: [1, "${{word}}"]}}}}
            - {{fetch: "{site.url}/none", allow: [404]}}
            - log: ${{page.status}} ${{page.headers['Content-Length'] ?? ''}}
    """)
    get, form, put, _ = site.requests[1:]
    assert parse_qs(get.path[2:]) == {"q": ["a&b=c #é"], "page": ["2"], "tag": ["x", "y"]}
    sent = [get.headers[name] for name in ("X-Shop", "X-Gone", "X-Number", "User-Agent")]
    assert sent == ["all", None, "5", "Tester"]
    assert get.headers["Authorization"] == "Basic YW5uOm9wZW4gc2VzYW1l"
    assert (form.method, parse_qs(form.body.decode())) == (
        "POST",
        {"word": ["a&b=c #é"], "on": ["true"]},
    )
    assert (put.method, json.loads(put.body)) == ("PUT", {"mixed": [1, "a&b=c #é"]})
    assert outcome.logs == ["404 8"]


def test_a_header_cannot_be_made_to_hold_a_line_break(site):
    text = f'- let: {{v: "a\\r\\nX-More: 1"}}\n- {{fetch: "{site.url}", headers: {{X: "${{v}}"}}}}'
    assert (run(text).summary.failed, site.paths) == (1, [])


def test_default_credentials_do_not_follow_a_link_to_another_site(site):
    with Site("127.0.0.2") as other:
        site.pages |= {"/": links("/near", f"{other.url}/far"), "/near": ""}
        other.pages["/far"] = ""
        text = 'env: [KEY]\nhttp: {headers: {X-Key: "${env.KEY}"}}' + CRAWL % "offsite: true"
        run(text, {"url": f"{site.url}/"}, env={"KEY": "hush-hush"})
    assert [request.headers["X-Key"] for request in site.requests[1:]] == ["hush-hush"] * 2
    assert [request.headers["X-Key"] for request in other.requests] == [None] * 2


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "/tmp/x"])
def test_a_hole_cannot_lead_a_path_out_of_its_folder(folder, name):
    (folder / "inner").mkdir()
    with contextlib.chdir("inner"):
        outcome = run(f"- each: {json.dumps([name, 'sub/fine'])}\n- write: ${{item}}.jsonl")
    assert [group.kind for group in outcome.failures] == ["io"]
    assert [str(p.relative_to(folder)) for p in folder.rglob("*.jsonl")] == ["inner/sub/fine.jsonl"]


def test_an_unchanged_arg_may_lead_anywhere(folder):
    (folder / "inner").mkdir()
    text = 'args: {to: ""}\ngraphs: {start: [{write: "${to}/rows.jsonl", from: 1}]}'
    with contextlib.chdir("inner"):
        assert run(text, {"to": "../out"}).ok
    assert (folder / "out/rows.jsonl").read_text() == "1\n"


def test_data_is_never_evaluated_as_a_template(site):
    site.pages["/"] = "<h1>${1 + 1}</h1>"
    text = f"- fetch: {site.url}\n- extract: {{t: h1}}\n- log: $${{x}} ${{item.t}}"
    assert run(text).logs == ["${x} ${1 + 1}"]
