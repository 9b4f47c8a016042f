import gzip
import json
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import pytest

from tests.support import SCRAPER, Site, cli, codes, read_jsonl, run, save

pytestmark = pytest.mark.usefixtures("folder")


def listing(root, entry, items):
    body = ""
    for item in items:
        loc, _, lastmod = item.partition(" ")
        lastmod = lastmod and f"<lastmod>{lastmod}</lastmod>"
        body += f"<{entry}><loc>{loc}</loc>{lastmod}</{entry}>\n"
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'<?xml version="1.0" encoding="UTF-8"?><{root} xmlns="{namespace}">{body}</{root}>'


def urlset(*items):
    return listing("urlset", "url", items)


def index(*items):
    return listing("sitemapindex", "sitemap", items)


def spec(url, **options):
    return f"- {json.dumps({'sitemap': url, 'retries': 0, **options})}\n- write: o.jsonl"


def paths():
    rows = read_jsonl("o.jsonl") if Path("o.jsonl").exists() else []
    return [row["url"].split("/", 3)[3] for row in rows]


PLAIN = urlset("http://a.test/é?a=1&amp;b=2", "http://a.test/2")
FORMS = {
    "plain": PLAIN,
    "gzip": gzip.compress(PLAIN.encode()),
    "declared gzip": (200, {"Content-Encoding": "gzip"}, gzip.compress(PLAIN.encode())),
    "gzip twice": (200, {"Content-Encoding": "gzip"}, gzip.compress(gzip.compress(PLAIN.encode()))),
    "blank line": f"\r\n\n {PLAIN}",
    "bom": f"\ufeff\n{PLAIN}",
    "utf-16": PLAIN.encode("utf-16"),
    "bare ampersand": PLAIN.replace("&amp;", "&"),
    "text": "\ufeffhttp://a.test/é?a=1&b=2\r\n\r\n http://a.test/2 \n",
    "extensions": """<s:urlset><s:url><image:image><image:loc>/i.png</image:loc></image:image>
        <s:loc> <![CDATA[http://a.test/é?a=1&b=2]]> </s:loc></s:url>
        <s:url><xhtml:link rel="alternate" href="/de"/><s:loc>/2</s:loc></s:url></s:urlset>""",
    "rss": """<rss><channel><link>/</link><item><link>/é?a=1&amp;b=2</link></item>
        <item><link>/2</link></item></channel></rss>""",
    "atom": """<feed><entry><link rel="edit" href="/e"/><link href="/é?a=1&amp;b=2"/></entry>
        <entry><link href="/2"/></entry></feed>""",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_urls(site, form):
    site.pages["/s"] = FORMS[form]
    assert run(spec(f"{site.url}/s")).ok
    assert paths() == ["%C3%A9?a=1&b=2", "2"]


def test_an_element_sets_url_and_item(site):
    site.pages = {"/s": urlset("/a 2024-03-01T10:00+01:00", "/b soon"), "/a": "A", "/b": "B"}
    outcome = run(f"""
    - sitemap: {site.url}/s
      do: [fetch: "${{url}}"]
      collect: ["${{page.text}}", "${{to_json(item.lastmod)}}"]""")
    assert outcome.result["items"] == [["A", '"2024-03-01T09:00:00Z"'], ["B", "null"]]


@pytest.mark.parametrize("start", ["", "/", "/robots.txt"])
def test_discovery(site, start):
    site.pages = {"/sitemap.xml": urlset("/usual"), "/a": urlset("/1"), "/b": urlset("/2")}
    assert run(spec(site.url + start)).ok
    assert paths() == ["usual"]
    site.pages["/robots.txt"] = f"SITEMAP: {site.url}/a\r\n# Sitemap: /no\r\nSitemap:/b # new"
    assert run(spec(site.url + start)).ok
    assert paths() == ["1", "2"]


def test_cycles_end_and_a_url_is_given_once(site):
    site.pages = {
        "/s": index("/s", "/inner", "/a", "/a"),
        "/inner": index("/s", "/inner", "/b", "/a"),
        "/a": urlset("/1", "/2", "/1#top", "mailto:a@a.test"),
        "/b": urlset("/2", "/3"),
    }
    outcome = run(spec(f"{site.url}/s"))
    assert outcome.ok and outcome.summary.links_left == {"invalid": 1}
    assert paths() == ["1", "2", "3"]
    assert site.paths == ["/s", "/inner", "/a", "/b"]


def test_each_arriving_flow_gets_every_url(site):
    site.pages["/s"] = urlset("/1", "/2")
    run("- each: [1, 2]\n" + spec(f"{site.url}/s"))
    assert sorted(paths()) == ["1", "1", "2", "2"]


def test_endless_indexes_are_cut_off(site):
    site.pages["/s"] = lambda request: index(f"/s?{len(site.requests)}")
    assert [group.kind for group in run(spec(f"{site.url}/s")).failures] == ["overrun"]
    assert len(site.paths) == 6


def test_match_and_since(site):
    site.pages = {
        "/s": index("/old 2023-12-31", "/new 2024-03-02"),
        "/new": urlset(
            *("/p/old 2024-03-01T11:59:00Z", "/p/that-day 2024-03-01", "/p/that-month 2024-03"),
            *("/p/undated", "/about 2025-01-01", "/p/older 2024-02-29"),
        ),
    }
    run(spec(f"{site.url}/s", match="/p/", since="2024-03-01T12:00:00Z"))
    assert paths() == ["p/that-day", "p/that-month", "p/undated"]
    assert "/old" not in site.paths


def test_since_a_duration_in_a_news_sitemap(site):
    entry = """<url><loc>/{}</loc><news:news><news:publication_date>{}</news:publication_date>
        </news:news></url>""".format
    dated = (entry(days, (datetime.now(UTC) - timedelta(days)).isoformat()) for days in (1, 3))
    site.pages["/s"] = f"<urlset>{''.join(dated)}</urlset>"
    run(spec(f"{site.url}/s", since="2d"))
    assert paths() == ["1"]


@pytest.mark.parametrize("option", [{"since": "yesterday"}, {"put": "url"}])
def test_options_that_cannot_work(option):
    assert "bad-value" in codes(spec("http://a.test/", **option))


BAD = {
    "gone": (None, "http"),
    "a web page": ("<!DOCTYPE html><p>Not found", "convert"),
    "cut short": (urlset("/half", "/way")[:-20], "convert"),
    "cut gzip": (gzip.compress(PLAIN.encode())[:-20], "convert"),
    "empty": ("", "convert"),
    "gzip bomb": (gzip.compress(bytes(2_000_000)), "overrun"),
    "entities": ('<!DOCTYPE u [<!ENTITY a "b">]><urlset/>', "convert"),
}


@pytest.mark.parametrize("bad", BAD)
def test_a_bad_sitemap_is_one_failure_and_can_be_retried(site, bad):
    body, kind = BAD[bad]
    site.pages = {"/s": index("/a", "/b", "/c"), "/a": urlset("/1"), "/b": body, "/c": urlset("/3")}
    text = spec(f"{site.url}/s", max_size="1MB")
    [group] = run(text).failures
    assert (group.kind, group.count) == (kind, 1)
    assert f"{site.url}/b" in group.examples[0].message
    assert paths() == ["1", "3"]
    site.pages["/b"] = urlset("/1", "/2")
    assert run(text, mode="retry").ok
    assert paths() == ["1", "3", "2"]


def test_a_collected_list_is_whole_or_fails(site):
    site.pages = {"/s": index("/a", "/b"), "/a": urlset("/1")}
    text = f"""
    - sitemap: {site.url}/s
      do: []
      collect: ${{item}}
    - write: o.jsonl
      from: ${{items}}"""
    assert not run(text).ok and paths() == []
    site.pages["/b"] = urlset("/2")
    assert run(text, mode="retry").ok and paths() == ["1", "2"]


def test_credentials_stay_with_the_site_and_out_of_the_journal(site):
    with Site() as other:
        site.pages = {"/s": index("/a", f"{other.url}/b"), "/a": urlset("/1")}
        other.pages["/b"] = urlset("/2")
        text = f"""
        env: [KEY]
        graphs:
          start:
            - let: {{team: blue}}
            - sitemap: {site.url}/s
              query: {{key: "${{env.KEY}}"}}
              auth: {{bearer: "${{env.KEY}}"}}
              headers: {{X-Key: "${{env.KEY}}", X-Team: "${{team}}"}}
            - write: o.jsonl"""
        assert run(text, env={"KEY": "sesame"}, max_requests=1).summary.status == "limited"
        assert not any(b"sesame" in f.read_bytes() for f in Path(".scraper/spec").glob("*.*"))
        assert run(text, env={"KEY": "sesame"}).ok
    own, foreign = site.requests[-1], other.requests[-1]
    assert (own.path, own.headers["Authorization"]) == ("/a?key=sesame", "Bearer sesame")
    assert foreign.headers["X-Team"] == "blue"
    assert "sesame" not in f"{foreign.path} {foreign.headers}"


def test_a_public_sitemap_cannot_lead_to_a_private_address(site):
    pages = {"/s": index(f"{site.url}/child", "/a"), "/a": urlset(f"{site.url}/page")}
    asked = []

    def answer(request):
        asked.append(request.url.host)
        return httpx.Response(200, text=pages.get(request.url.path, ""))

    text = "- sitemap: http://shop.test/s\n- fetch: ${url}"
    outcome = run(text, transport=httpx.MockTransport(answer))
    assert outcome.summary.failed == 2
    assert set(asked) == {"shop.test"}


def test_a_kill_loses_and_repeats_nothing_though_the_sitemap_changes(site):
    first = [str(n) for n in range(2_500)]
    site.pages = {"/s": index("/a", "/b"), "/a": urlset(*first), "/b": urlset("/7", "/last")}
    save(f"""
    - sitemap: {site.url}/s
      concurrency: 1
    - write: o.jsonl
    - if: ${{url.ends_with("/1200")}}
      then: [fetch: "{site.url}/gate"]""")

    def gate(request):
        time.sleep(0.8)  # for a checkpoint
        process.kill()

    site.pages["/gate"] = gate
    with subprocess.Popen([*SCRAPER, "run", "spec.yaml"], stderr=subprocess.DEVNULL) as process:
        assert process.wait(60) == -9
    site.pages |= {"/gate": "open", "/a": urlset("/new", *first[:100])}
    assert cli("run", "spec.yaml").returncode == 0
    assert paths() == [*first, "last"]


def test_a_full_sitemap(site):
    site.pages["/s"] = urlset(*(f"/{n} 2024-03-01" for n in range(50_000)))
    assert run(spec(f"{site.url}/s")).summary.rows == 50_000
