"""Where followed links end up: on another site, at a route, or nowhere."""

import re
import shutil

import pytest

from scraper import Spec
from tests.support import Site, cli, read_jsonl, require, run, save

pytestmark = pytest.mark.usefixtures("folder")

CRAWL = """
    args: {url: ""}
    http: {%s}
    graphs:
      start:
        - fetch: ${url}
          %s
        - extract: {name: h1}
        - write: out.jsonl
        - follow: a
          to: start
          %s
"""
PRODUCTS = """
    args: {url: ""}
    http: {%s}
    graphs:
      start:
        - fetch: ${url}
        - {follow: a, to: product}
      product:
        - fetch: ${url}
          %s
        - extract: {name: h1}
        - write: out.jsonl
"""
ROUTER = "<body><script>document.write(`<h1>at ${location.hash}</h1>`)</script>"


@pytest.fixture
def other():
    with Site("127.0.0.2") as running:
        running.pages |= {"/": page("Other", "/more"), "/more": page("More")}
        yield running


@pytest.fixture
def chromium():
    require(shutil.which("chromium"), "Chromium")


def page(name, *links):
    return f"<h1>{name}</h1>" + "".join(f'<a href="{link}"></a>' for link in links)


def moved(to, status=302):
    return status, {"Location": to}, ""


def names():
    return sorted(row["name"] for row in read_jsonl("out.jsonl"))


def crawl(url, http="", fetch="", follow="", **options):
    return run(CRAWL % (http, fetch, follow), {"url": url}, **options)


@pytest.mark.parametrize("http", ["", "cache: 1h"])
def test_a_link_that_redirects_to_another_site_is_counted_and_left(site, other, http):
    other.pages["/robots.txt"] = "User-agent: *\nDisallow: /private"
    ways = {
        "/found": moved(f"{other.url}/"),
        "/moved": moved(f"{other.url}/", 301),
        "/moved-too": moved(f"{other.url}/", 301),
        "/meta": f'<meta http-equiv="refresh" content="0; url={other.url}/">',
        "/dead": moved(f"{other.url}/dead"),
        "/private": moved(f"{other.url}/private"),
    }
    site.pages |= {"/": page("Home", *ways), **ways}
    for _ in range(2):
        outcome = crawl(site.url, http)
        assert (outcome.ok, names(), outcome.summary.pages) == (True, ["Home"], 1)
        assert outcome.summary.links_left == {"redirected_offsite": len(ways)}
    assert "/more" not in other.paths
    assert crawl(site.url, http, follow="offsite: true").summary.links_left == {}
    assert set(names()) == {"Home", "More", "Other"}


def test_a_redirect_that_comes_back_is_not_offsite(site, other):
    other.pages["/cookie"] = moved(f"{site.url}/back")
    site.pages |= {"/": page("Home", "/a"), "/a": moved(f"{other.url}/cookie"), "/back": page("A")}
    assert (crawl(site.url).ok, names()) == (True, ["A", "Home"])


def test_the_first_url_and_a_sitemaps_may_move_to_a_new_domain(site, other):
    site.pages |= {"/": moved(f"{other.url}/", 301), "/map.txt": f"{site.url}/\n"}
    assert (crawl(site.url).ok, names()) == (True, ["More", "Other"])
    steps = "- fetch: ${url}\n- extract: {name: h1}\n- write: out.jsonl"
    assert (run(f"- sitemap: {site.url}/map.txt\n{steps}").ok, names()) == (True, ["Other"])


def test_only_the_link_itself_has_to_stay(site, other):
    site.pages |= {"/": page("Home", "/a"), "/a": page("A"), "/api": moved(f"{other.url}/")}
    then = f"\n        - fetch: {site.url}/api"
    assert (run(PRODUCTS % ("", then), {"url": site.url}).ok, names()) == (True, ["Other"])


@pytest.mark.parametrize(("links", "served"), [(3, 0), (30, 5)])
def test_a_captcha_on_another_site_leaves_the_last_good_file(site, other, links, served):
    paths = [f"/{n}" for n in range(links)]
    site.pages |= {"/": page("Home", *paths), **{path: page(path) for path in paths}}
    command = "run", save(PRODUCTS % ("", "")), f"url={site.url}"
    assert cli(*command).returncode == 0
    site.pages |= dict.fromkeys(paths[served:], moved(f"{other.url}/"))
    done = cli(*command)
    assert (done.returncode, len(names())) == (1, links)
    assert f"{links - served} that redirect to other sites" in done.stderr


@pytest.mark.parametrize("options", [{}, {"max_requests": 1}, {"workers": 2}])
def test_a_link_keeps_its_page_and_its_site_through_a_resume_and_on_workers(site, other, options):
    more = [f"/item?{n}" for n in range(40)]
    site.pages |= {"/list": page("List", *more, "/gone", "/out"), "/item": page("Item")}
    site.pages["/out"] = moved(f"{other.url}/")
    spec = Spec.load(save(CRAWL % ("", "", "")))
    outcome = spec.run({"url": f"{site.url}/list"}, **options)
    if "max_requests" in options:
        outcome = spec.run({"url": f"{site.url}/list"})
        assert outcome.summary.resumed
    assert outcome.summary.links_left == {"redirected_offsite": 1}
    message = f"{site.url}/gone: HTTP 404 Not Found: not here (linked from {site.url}/list)"
    assert outcome.failures[0].examples[0].message == message
    assert spec.run(mode="retry").failures[0].examples[0].message == message


def test_a_rendered_link_that_leaves_the_site_is_not_waited_for(site, other, chromium):
    other.pages["/"] = "<script src=/script></script>"
    site.pages |= {"/": page("Home", "/found", "/script"), "/found": moved(f"{other.url}/")}
    site.pages["/script"] = f"<script>location = '{other.url}/'</script>"
    outcome = crawl(site.url, fetch="render: h1")
    assert (outcome.ok, outcome.summary.links_left) == (True, {"redirected_offsite": 2})
    assert set(other.paths) == {"/"}


def test_each_route_is_a_page_for_a_target_that_renders(site, chromium):
    links = "#/a", "#/a", "#!b", "/old#/item/7", "/own#/lost", "#top", "#!", "#/"
    site.pages |= {"/": ROUTER + page("Home", *links), "/new": ROUTER}
    site.pages |= {"/old": moved("/new", 301), "/own": moved("/new#/own", 301)}
    command = "run", save(PRODUCTS % ("cache: 1h", "render: h1")), f"url={site.url}/"
    assert cli(*command, "--max-requests", 2).returncode == 0
    assert cli(*command).returncode == 0
    assert names() == ["at", "at #!b", "at #/a", "at #/item/7", "at #/own"]


def test_routes_are_one_page_for_a_target_that_does_not(site):
    site.pages["/"] = page("Home", "#/a", "#!b", "#top")
    assert (crawl(f"{site.url}/").ok, site.paths) == (True, ["/"])


def test_a_sitemap_may_list_routes(site):
    urls = [f"{site.url}/#/a", f"{site.url}/#/b"]
    site.pages["/map.txt"] = "\n".join(urls)
    assert run(f"- sitemap: {site.url}/map.txt\n- log: ${{url}}").logs == urls


def test_routes_and_rate_limits_are_recorded_and_replayed(site, chromium, folder):
    limit = 403, {"X-RateLimit-Reset": "0.1"}, ""
    answers = iter([limit, page("Home", "/app#/a", "/app#/b", "/old#/c")])
    site.pages |= {"/": lambda _: next(answers), "/app": ROUTER, "/old": moved("/app")}
    save(PRODUCTS % ("", "render: h1"))
    (folder / "a.test.yaml").write_text(f"spec: spec.yaml\nargs: {{url: '{site.url}/'}}\n")
    done = cli("test", "a.test.yaml", "--record", "--update")
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall("at #/.", (folder / "a.test.yaml").read_text()) == [
        "at #/a",
        "at #/b",
        "at #/c",
    ]
