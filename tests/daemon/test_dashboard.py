"""The dashboard, in a real Chromium, against a real daemon."""

import json
import signal
import threading
from html import escape
from urllib.parse import urlsplit

from benchmarks.daemon_soak import Daemon
from tests.daemon.jobs import listener, put, reaches
from tests.daemon.pages import hurry, section
from tests.support import Site, cli

CRAWL = """
- each: [URL/1, URL/2, URL/3]
  put: url
- fetch: ${url}
- extract: {name: h1}
- write: NAME.jsonl
"""
HOSTILE = [
    "<img src=/x onerror=\"document.title='run'\">",
    "</td></table><script>document.title='run'</script>",
    "javascript:document.title='run'",
    "data:text/html,<h1>run</h1>",
    "W" * 250,
]
# The nodes that overlap another, or that an edge runs through.
COLLISIONS = """graph => {
  const nodes = [...graph.querySelectorAll(".node > rect")].map(r => r.getBoundingClientRect());
  const origin = graph.getBoundingClientRect();
  const points = [...graph.querySelectorAll(".edge")].flatMap(edge =>
    Array.from({length: edge.getTotalLength() / 30}, (_, i) => edge.getPointAtLength(i * 30))
  ).map(({x, y}) => new DOMRect(x + origin.x, y + origin.y));
  const meet = (a, b) => a !== b
    && a.left + 2 < b.right && b.left + 2 < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  return nodes.filter(node => [...nodes, ...points].some(other => meet(node, other))).length;
}"""


def node(page, kind):
    return page.locator(".node", has=page.locator(f".kind:text-is('{kind}')"))


def test_the_link_logs_in_for_good_and_leaves_no_token_in_the_address(page, daemon, show, expect):
    assert page.url == f"{daemon.client.url}/#/"
    show("café", "- log: hello")
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(tab).to_have_title("café · finished · Scraper")
    expect(section(tab, "Log")).to_contain_text("hello")
    tab.goto(f"{daemon.client.url}/#/jobs/100%")
    expect(tab.get_by_role("main")).to_contain_text("There is no such job")


def test_without_the_link_it_says_to_open_it(blank, daemon, expect):
    assert blank.goto(daemon.client.url).status == 401
    expect(blank.locator("body")).to_contain_text("You are logged out. Open the link")


def test_counts_are_live_and_retry_continues_the_failed_flows(page, show, site, expect):
    gate = threading.Event()
    site.pages = {"/1": "<h1>One</h1>", "/2": lambda _: gate.wait(60) and "<h1>Two</h1>"}
    show("crawl", CRAWL.replace("URL", site.url))
    expect(node(page, "fetch").locator(".badge")).to_have_text(["1 failed", "1 here"])
    expect(node(page, "write").locator(".arrived")).to_have_text("1")

    section(page, "Failures").get_by_text("HTTP 404").first.click()
    gate.set()
    expect(node(page, "write").locator(".arrived")).to_have_text("2")
    expect(page).to_have_title("crawl · finished · Scraper")
    expect(section(page, "Failures").get_by_role("link")).to_have_text(f"{site.url}/3")
    expect(section(page, "Hosts")).to_contain_text("127.0.0.1")

    site.pages["/3"] = "<h1>Three</h1>"
    page.get_by_role("button", name="Retry failed flows").click()
    expect(section(page, "Data").locator("td")).to_have_text(["One", "Two", "Three"])
    expect(page.locator(".chart strong")).to_have_text(["3", "3", "0"])
    expect(section(page, "Failures")).to_have_count(0)
    expect(page.locator(".chart.rows")).to_contain_text("peak")
    assert sorted(site.paths) == ["/1", "/2", "/3", "/3"]


def test_scraped_text_stays_text(page, show, site, expect):
    texts = [*HOSTILE, f"{site.url}/safe"]
    site.pages["/"] = "".join(f"<p>{escape(text)}" for text in texts)
    page.set_viewport_size({"width": 360, "height": 700})
    show(
        "hostile",
        f"""
        - fetch: {site.url}/
        - extract: {{texts: {{css: p, all: true}}}}
        - each: ${{item.texts}}
        - log: <b>${{item}}
        - write: NAME.jsonl
          from: {{"<i>text</i>": "${{item}}", constructor: 9007199254740993}}
        - fail: ${{item}}
        """,
    )
    expect(page).to_have_title("hostile · finished · Scraper")
    rows = section(page, "Data")
    expect(rows.locator("th")).to_have_text(["<i>text</i>", "constructor"])
    assert set(rows.locator("td").all_inner_texts()) == {*texts, "9007199254740993"}
    section(page, "Failures").locator("summary").click()
    expect(section(page, "Failures")).to_contain_text(HOSTILE[0])
    expect(section(page, "Log")).to_contain_text(f"<b>{HOSTILE[1]}")
    expect(node(page, "log")).to_contain_text("<b>${item}")
    assert page.locator("main :is(img, script, b, i)").count() == 0
    links = page.locator("section a").evaluate_all("links => links.map(link => link.href)")
    assert set(links) == {f"{site.url}/safe"}
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_updates_leave_the_reader_in_place(page, daemon, show, expect):
    def push(*numbers):
        daemon.client.push("reading", "numbers", [{"n": n} for n in numbers])
        hurry(page)
        expect(page.locator(".chart.rows strong")).to_have_text(str(numbers[-1]))

    show("reading", listener("reading"))
    push(*range(1, 41))
    rows = page.get_by_role("group", name="Rows", exact=True)
    newest = rows.locator("td").first
    expect(newest).to_have_text("40")
    newest.select_text()
    push(41)
    assert page.evaluate("getSelection().toString()") == "40"

    rows.evaluate("pane => { getSelection().empty(); pane.focus(); pane.scrollTop = 100 }")
    push(42)
    assert (newest.inner_text(), rows.evaluate("pane => pane.scrollTop")) == ("40", 100)
    expect(rows).to_be_focused()

    rows.evaluate("pane => pane.scrollTop = 0")
    push(43)
    expect(newest).to_have_text("43")


def test_stop_and_start_by_keyboard(page, daemon, show, expect):
    show("switch", listener("switch"))
    page.get_by_role("link", name="Scraper").press("Enter")
    page.get_by_role("button", name="Stop: switch").press("Enter")
    start = page.get_by_role("button", name="Start: switch")
    expect(start).to_be_enabled()
    expect(start).to_be_focused()
    assert daemon.client.job("switch")["status"] == "stopped"
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Stop: switch")).to_be_enabled()
    assert daemon.client.job("switch")["pid"]


def test_diagnostics_of_a_spec_and_of_an_edit(page, daemon, expect):
    for text, status, title in [
        ("- lgo: hi", "rejected", "The spec was rejected."),
        ("- log: hi", "finished", None),
        ("- lgo: ho", "finished", "The edit was rejected."),
    ]:
        put(daemon.folder, "draft.yaml", text)
        reaches(daemon, "draft", status, lambda job, t=title: bool(job["problems"]) == bool(t))
        page.goto(f"{daemon.client.url}/#/jobs/draft")
        hurry(page)
        expect(page.locator(".notice strong")).to_have_text([title] if title else [])
    expect(page.locator(".notice pre")).to_contain_text("did you mean `log`?")


def test_workers_and_proxies(page, show, site, expect):
    with Site() as proxy:
        proxy.answer = lambda request: (200, {}, "hello")
        http = {"proxies": [proxy.url], "robots": False}
        start = [{"every": "1h"}, {"fetch": site.url}]
        show("proxied", json.dumps({"http": http, "graphs": {"start": start}}))
        expect(section(page, "Proxies").locator("td").first).to_have_text(proxy.url)
    show("shared", "- every: 1s\n- log: tick", workers=2)
    expect(section(page, "Workers").locator("tbody tr")).to_have_count(2)


def test_a_large_graph_has_nothing_drawn_over_a_node(page, daemon, show, expect):
    step = {"log": "step"}
    part = [
        {"if": "${item > 1}", "then": [step, step]},
        {"fork": [[step], [step, {"emit": "seen", "from": {"n": 1}}]]},
        {"each": [1], "put": "inner", "do": [step]},
    ]
    cases = {str(n): [{"call": f"part{n}"}, step] for n in range(5)}
    graphs = {
        "start": [{"each": "${range(5)}"}, {"switch": "${item}", "cases": cases}, step],
        **{f"part{n}": part for n in range(5)},
        "tally": [{"listen": "seen"}, step],
    }
    show("large", json.dumps({"streams": {"seen": {"n": "int"}}, "graphs": graphs}))
    graph = daemon.client.get("large", "graph")
    assert len(graph["nodes"]) > 60
    expect(page.locator(".node")).to_have_count(len(graph["nodes"]))
    expect(page.locator(".graph .edge")).to_have_count(len(graph["edges"]))
    kinds = ["next", "dispatch", "fork", "join", "event", "call", "return"]
    expect(page.locator(".legend li")).to_have_text(kinds)
    assert page.locator(".graph").evaluate(COLLISIONS) == 0


def test_a_hidden_tab_asks_for_nothing(page):
    page.clock.install()
    page.evaluate("""() => {
      const real = fetch;
      window.asked = 0;
      window.fetch = (...call) => (asked++, real(...call));
      Object.defineProperty(document, "hidden", {value: true, configurable: true});
    }""")
    hurry(page)
    page.clock.run_for(60_000)
    assert page.evaluate("asked") == 0
    page.evaluate("delete document.hidden")
    hurry(page)
    assert page.evaluate("asked") > 0


def test_it_tells_when_the_daemon_is_away_and_when_the_link_is_needed(blank, tmp_path, expect):
    banner = blank.get_by_role("status")
    with Daemon(tmp_path) as first:
        blank.goto(first.link)
        expect(blank.get_by_role("main")).to_contain_text("There are no jobs yet")
        first.end(signal.SIGKILL)
    hurry(blank)
    expect(banner).to_contain_text("The daemon is not answering")

    (tmp_path / ".scraper" / ".daemon" / "token").unlink()
    with Daemon(tmp_path, f"--port={urlsplit(first.link).port}") as second:
        hurry(blank)
        expect(banner).to_contain_text("You are logged out")
        blank.context.new_page().goto(second.link)
        expect(banner).to_be_empty()


def test_a_troubled_run_without_a_failed_flow_is_no_plain_success(page, show, daemon, expect):
    with Site() as site:
        site.pages["/"] = "<h1>Are you a robot?</h1>"
        start = f"start: [fetch: '{site.url}/', {{follow: .product, to: product}}]"
        show("blocked", f"graphs:\n  {start}\n  product: [{{write: NAME.jsonl, from: {{n: 1}}}}]")
        assert reaches(daemon, "blocked", "finished")["summary"]["failed"] == 0
    reason = "`follow: .product` found no link"
    expect(page.locator(".notice", has_text="The job is troubled.")).to_contain_text(reason)
    expect(page.locator("a[aria-current=page] small")).to_have_text("troubled")
    for words in (["list"], ["show", "blocked"]):
        shown = cli("jobs", *words, cwd=daemon.folder).stdout
        assert "troubled: " in shown and reason in shown
