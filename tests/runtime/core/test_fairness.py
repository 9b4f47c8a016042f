"""Slow hosts, endless calendars and a budget of requests starve nothing."""

from collections import Counter
from pathlib import Path

import httpx
import pytest
import trio

from scraper import Spec
from scraper.runtime.core import lines
from scraper.runtime.durability import frontier, url_patterns
from tests.support import read_jsonl, run, spec_text

pytestmark = pytest.mark.usefixtures("folder")

QUICK = [f"http://quick.test/{number}" for number in range(60)]
READ = "- {read: urls.csv, as: {url: str}%s}\n"
SPECS = {
    "visit": READ % "" + "- {visit: '${item.url}', to: [fetch: '${url}']}",
    "read": READ % "" + "- fetch: ${item.url}",
    "do": READ % ", do: [fetch: '${item.url}'], collect: '${page.status}'",
    "download": READ % "" + "- {download: '${item.url}', path: 'files/${sha256(item.url)}'}",
}


def list_urls(urls):
    Path("urls.csv").write_text("\n".join(["url", *urls]))


def on_slow_hosts(hosts, pages):
    return [f"http://slow-{host}.test/{page}" for host in range(hosts) for page in range(pages)]


async def delayed(request):
    return httpx.Response(200, text="User-agent: *\nCrawl-delay: 3600")


async def paused(request):
    if request.url.path == "/robots.txt":
        return httpx.Response(404)
    return httpx.Response(429, headers={"Retry-After": "3600"})


async def banning(request):
    return httpx.Response(200 if request.url.path in ("/robots.txt", "/0") else 403)


async def silent(request):
    if request.url.path == "/robots.txt":
        return httpx.Response(404)
    return await trio.sleep_forever()


def quick_pages_got(text, slow, wanted, seconds=90):
    """Runs until the quick host has been asked so often. No slow host ever gets done."""
    got = []

    async def main():
        async def answer(request):
            if request.url.host != "quick.test":
                return await slow(request)
            if request.url.path != "/robots.txt":
                got.append(request.url.path)
                if len(got) == wanted:
                    scope.cancel()
            return httpx.Response(200)

        with trio.move_on_after(seconds) as scope:
            await Spec.parse(spec_text(text)).run_async(transport=httpx.MockTransport(answer))

    trio.run(main)
    return len(got)


@pytest.mark.parametrize(
    ("form", "slow"),
    [
        *((form, delayed) for form in SPECS),
        ("visit", paused),
        *(("read", slow) for slow in (paused, banning, silent)),
    ],
)
def test_slow_hosts_do_not_hold_up_a_quick_one(monkeypatch, form, slow):
    monkeypatch.setattr(frontier, "MAX_LIVE", 64)
    list_urls([*on_slow_hosts(20, 15), *QUICK])
    assert quick_pages_got(SPECS[form], slow, len(QUICK)) >= len(QUICK)


def test_nor_do_they_in_nested_streams():
    hosts = [f"slow-{number}.test" for number in range(260)] + ["quick.test"]
    list_urls(hosts)
    text = READ % ", put: site" + "- each: ${range(3)}\n- fetch: http://${site.url}/${item}"
    assert quick_pages_got(text, delayed, 3) == 3


def test_a_quick_host_does_not_take_turns_with_all_the_new_ones(monkeypatch):
    monkeypatch.setattr(frontier, "MAX_LIVE", 8)
    monkeypatch.setattr(lines, "_BYTES_FOR_A_FLOW", 10**12)
    list_urls([*QUICK, *on_slow_hosts(50, 2)])
    assert quick_pages_got(SPECS["visit"], delayed, len(QUICK)) >= len(QUICK)


def answer_with_delay(request):
    is_robots = request.url.path == "/robots.txt"
    return httpx.Response(200, text="User-agent: *\nCrawl-delay: 0.001" if is_robots else "")


def most_under_way(nodes):
    """Between `log: in` and `log: out`."""
    outcome = run(nodes, transport=httpx.MockTransport(answer_with_delay))
    now = most = 0
    for line in outcome.logs:
        now += 1 if line == "in" else -1
        most = max(most, now)
    assert (outcome.ok, now) == (True, 0)
    return most


@pytest.mark.parametrize(
    ("options", "url", "most"),
    [
        ("", "${item.url}", 400),
        (", concurrency: 7", "${item.url}", 7),
        ("", "http://slow.test/?${item.url}", 256),
    ],
)
def test_a_stream_reads_ahead_only_where_that_is_allowed_and_of_use(options, url, most):
    list_urls(on_slow_hosts(4, 100))
    got = most_under_way(READ % options + f"- log: in\n- fetch: {url}\n- log: out")
    assert got > 300 if most == 400 else got == most


def test_pages_do_not_pile_up_before_a_slower_step():
    list_urls(on_slow_hosts(2, 400))
    nodes = READ % "" + "- fetch: ${item.url}\n- log: in\n- sleep: 0.7s\n- log: out"
    assert most_under_way(nodes) <= 256 + 2 * 32


def test_flows_that_were_set_aside_are_resumed_and_keep_their_order():
    urls = on_slow_hosts(3, 120)
    list_urls(urls)
    text = READ % ", do: [fetch: '${item.url}'], collect: '${page.url}'"
    text += "- {write: out.jsonl, from: '${items}'}"
    transport = httpx.MockTransport(answer_with_delay)
    assert run(text, transport=transport, max_requests=100).summary.status == "limited"
    assert run(text, transport=transport).summary.pages == len(urls)
    assert read_jsonl("out.jsonl") in ([urls], urls)


def test_a_failure_cancels_the_flows_that_wait_in_line():
    list_urls([*on_slow_hosts(2, 200), "nowhere"])
    text = "- try:\n    " + READ % ", do: [fetch: '${item.url}'], collect: '${page.url}'"
    outcome = run(text + "  catch: [log: caught]", transport=httpx.MockTransport(delayed))
    assert (outcome.logs, outcome.summary.status) == (["caught"], "finished")


SHOP = """
graphs:
  start:
    - visit: http://shop.test/
      to: page
  page:
    - fetch: ${url}
    - {follow: a:not(.month), to: page%s}
    - {follow: a.month, to: %s}
  calendar:
    - fetch: ${url}
    - {follow: a.month, to: calendar}
"""


def crawl_shop(target, requests, options="", calendar=True, listings=20, products=5):
    asked = Counter()

    def answer(request):
        _, kind, number = f"{request.url.path}/".split("/")[:3]
        asked[kind] += 1
        n = int(number or 0)
        links = {
            "": ['href="/list/1"', 'href="/calendar/1" class=month'][: 1 + calendar],
            "calendar": [f'href="/calendar/{5 * n + step}" class=month' for step in range(5)],
            "list": [
                *(f'href="/product/{n * products + each}"' for each in range(products)),
                f'href="/list/{min(n + 1, listings)}"',
            ],
        }
        return httpx.Response(200, html="".join(f"<a {each}></a>" for each in links.get(kind, [])))

    text = SHOP % (options, target)
    return asked, run(text, transport=httpx.MockTransport(answer), max_requests=requests).logs


@pytest.mark.parametrize("target", ["page", "calendar"])
def test_an_endless_calendar_starves_nothing_and_is_named(target):
    asked, logs = crawl_shop(target, 1200)
    assert asked["product"] == 100
    [warning] = logs
    assert "pages like http://shop.test/calendar/* have led to 1,0" in warning
    assert "`match`" in warning


def test_a_long_listing_is_no_cause_for_a_warning(monkeypatch):
    monkeypatch.setattr(url_patterns, "FIRST_WARNING_AT", 20)
    asked, logs = crawl_shop("page", 1000, calendar=False, listings=120, products=1)
    assert (asked["product"], logs) == (120, [])
    _, [warning] = crawl_shop("page", 1000, calendar=False, listings=120, products=0)
    assert "http://shop.test/list/*" in warning


def test_nor_are_products_that_link_to_each_other(monkeypatch):
    monkeypatch.setattr(url_patterns, "FIRST_WARNING_AT", 100)

    def answer(request):
        number = int(request.url.path.partition("/p/")[2] or -1)
        related = range(50) if number < 0 else [(number + 50) % 300]
        return httpx.Response(200, html="".join(f'<a href="/p/{n}"></a>' for n in related))

    outcome = run(SHOP % ("", "page"), transport=httpx.MockTransport(answer))
    assert (outcome.summary.pages, outcome.logs) == (301, [])


def test_with_a_depth_the_nearest_pages_come_first():
    asked, _ = crawl_shop("page", 1200, ", depth: 50")
    assert asked["product"] < 50


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("/", "/"),
        ("/about", "/about"),
        ("/events/2031/march/4", "/events/*"),
        ("/en/events/2031-03/", "/en/events/*"),
        ("/v2/events/list?from=2031-03-04&view=day", "/*/events/list?from=*"),
        ("/index.php?month=7#top", "/index.php?month=*"),
        ("/products/blue-shirt", "/products/*"),
        ("/a/b/a/b/a/b/", "/a/b/a/*"),
    ],
)
def test_the_pattern_of_a_url(path, pattern):
    assert url_patterns.pattern_of(f"http://a1.test:81{path}") == f"http://a1.test:81{pattern}"


FIRST = "- fetch: http://host-${item % HOSTS}.test/a${item}\n"
SECOND = "fetch: 'http://other.test/b'"


@pytest.mark.parametrize("hosts", [1, 300])
@pytest.mark.parametrize(
    ("more", "rows"),
    [
        (f"- {SECOND}", 50),
        (f"- once: ${{item}}\n- {SECOND}", 50),
        (f"- fork: [[{SECOND}], [{SECOND}]]", 33),
        (f"- {{each: [1, 2, 3], put: n, do: [{SECOND}]}}", 10),
        (
            f"- let: {{n: 0}}\n- {{{SECOND}, label: next}}\n- let: {{n: '${{n + 1}}'}}\n"
            "- {if: '${n < 9}', then: [goto: next]}\n- log: ${page.status}",
            10,
        ),
    ],
    ids=["two", "saved between", "fork", "each", "loop"],
)
def test_every_run_under_a_budget_gives_rows(hosts, more, rows):
    text = "http: {robots: false}\n" + spec_text(
        f"- each: ${{range(1000)}}\n{FIRST.replace('HOSTS', str(hosts))}{more}\n"
        "- {write: out.jsonl, from: '${item}'}"
    )
    transport = httpx.MockTransport(lambda _: httpx.Response(200))
    before = 0
    for number in 1, 2:
        summary = run(text, transport=transport, max_requests=100).summary
        assert (summary.status, summary.requests) == ("limited", 100 * number)
        assert summary.rows - before >= rows
        before = summary.rows
