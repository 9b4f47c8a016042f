"""Bans, outages and private pages, on a virtual clock."""

import json
import shutil
import time
from collections import Counter
from datetime import UTC, datetime
from math import inf
from pathlib import Path

import httpx
import pytest
import trio

from benchmarks.daemon_soak import Daemon
from scraper import Spec
from scraper.cli.summary import describe_run
from scraper.runtime.config import Observer
from scraper.testing.virtual_time import VirtualTime
from tests.connectors.support import Live
from tests.daemon.jobs import put, reaches
from tests.support import cli, codes, read_jsonl, require, run, save, spec_text

CAPTCHA = "<title>Are you human?</title>"
BLOCKED = "blocked: \"${'human' in page.text}\""
CRAWL = """
http: {%s}
graphs:
  start:
    - fetch: http://shop.test/
    - follow: a
      to: item
  item:
    - fetch: ${url}
    - extract: {title: h1}
    - write: rows.jsonl
"""
LOOP = """
http: {%s}
graphs:
  start:
    - each: ${range(COUNT)}
      concurrency: AT_ONCE
      do:
        - fetch: http://shop.test/p/${item}
        - extract: {title: h1}
        - write: rows.jsonl
"""


def loop(count, at_once, http=""):
    return (LOOP % http).replace("COUNT", str(count)).replace("AT_ONCE", str(at_once))


def refusing(request):
    raise httpx.ConnectError("refused")


def silent(request):
    raise httpx.ReadTimeout("no answer")


def status(code, **headers):
    return lambda _: httpx.Response(code, headers=headers)


class Shop(Observer):
    """`shop.test` gives its `trouble` for some `seconds`, once it has had `after` requests."""

    def __init__(self, trouble=None, seconds=inf, after=50, pages=200):
        self.trouble, self.seconds, self.after, self.pages = trouble, seconds, after, pages
        self.special, self.robots = lambda request: None, ""
        self.requests, self.times, self.refused, self.lines = [], [], [], []
        self.began, self._time = None, VirtualTime(datetime(2030, 1, 1, tzinfo=UTC))

    def logged(self, message):
        self.lines.append(message)

    async def answer(self, request):
        if request.url.path == "/robots.txt":
            return httpx.Response(200 if self.robots else 404, text=self.robots)
        self.requests.append(request)
        self.times.append(now := trio.current_time())
        is_due = self.trouble and len(self.requests) > self.after
        if is_due and self.began is None:
            self.began = now
        await trio.sleep(0.02)
        if is_due and request.url.host == "shop.test" and now < self.began + self.seconds:
            self.refused.append(now)
            return self.trouble(request)
        links = "".join(f'<a href="/p/{n}">a</a>' for n in range(self.pages))
        html = links if request.url.path == "/" else f"<h1>{request.url}</h1>"
        return self.special(request) or httpx.Response(200, html=html)

    def run(self, text, stop_after=10_000, **options):
        """Each run goes on in time from where the last one ended."""

        stop = trio.Event()

        async def pass_time(until):
            while True:
                self._time.move_to(min(until, await self._time.settle()))
                if self._time.now() >= until:
                    stop.set()
                    return

        async def main():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(pass_time, self._time.now() + 1000 * stop_after)
                outcome = await Spec.parse(spec_text(text)).run_async(
                    transport=httpx.MockTransport(self.answer), stop=stop, observer=self, **options
                )
                nursery.cancel_scope.cancel()
            return outcome.summary

        return self._time.run(main)

    @property
    def now(self):
        return self._time.now() / 1000


def titles():
    return Counter(row["title"] for row in read_jsonl("rows.jsonl"))


pytestmark = pytest.mark.usefixtures("folder")
TROUBLES = {
    "403": status(403),
    "429": status(429),
    "503": status(503),
    "no connection": refusing,
    "no answer": silent,
    "captcha": lambda _: httpx.Response(200, html=CAPTCHA),
    "captcha with a 405": lambda _: httpx.Response(405, html=CAPTCHA),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_an_outage_of_a_minute_costs_no_row_and_few_requests(trouble):
    shop = Shop(TROUBLES[trouble], seconds=60, pages=100)
    summary = shop.run(CRAWL % BLOCKED)
    assert (summary.status, summary.ok) == ("finished", True)
    assert len(titles()) == titles().total() == 100
    assert len(shop.refused) <= 30
    assert ["worked before" in shop.lines[0], "answers again" in shop.lines[1]] == [True, True]


@pytest.mark.parametrize(("count", "at_once"), [(60, 1), (600, 256)])
def test_an_outage_draws_as_few_requests_however_many_wait(count, at_once):
    shop = Shop(status(503), seconds=60)
    assert shop.run(loop(count, at_once)).ok
    assert len(titles()) == count and len(shop.refused) <= 30


@pytest.mark.parametrize(("trouble", "pages"), [("403", 500), ("403", 5000), ("captcha", 100)])
def test_a_ban_stops_the_run_and_spends_no_url(trouble, pages):
    shop = Shop(TROUBLES[trouble], pages=pages)
    summary = shop.run(CRAWL % BLOCKED)
    assert (summary.status, summary.ok, summary.failed) == ("unavailable", False, 0)
    assert summary.rows + summary.waiting == pages
    assert len(shop.refused) <= 40 and 900 <= shop.now < 920
    assert "http://shop.test failed even on pages that had worked" in describe_run(summary, "")


def test_a_resume_under_the_ban_only_probes_and_one_after_it_gets_every_row():
    shop = Shop(status(403))
    shop.run(CRAWL % "patience: 10s")
    before = len(shop.refused)
    summary = shop.run(CRAWL % "patience: 10s")
    assert (summary.status, summary.failed) == ("unavailable", 0)
    assert len(shop.refused) - before <= 8
    shop.trouble = None
    assert shop.run(CRAWL % "patience: 10s").ok
    assert len(titles()) == titles().total() == 200


def test_a_ban_that_began_while_the_run_was_stopped_spends_no_url():
    shop = Shop()
    shop.run(CRAWL % "", max_requests=50)
    shop.trouble = lambda request: httpx.Response(200 if request.url.path == "/" else 403)
    summary = shop.run(CRAWL % "")
    assert (summary.status, summary.failed) == ("unavailable", 0) and len(shop.refused) <= 40


def test_a_stored_page_that_has_expired_is_not_taken_for_a_ban():
    shop = Shop(status(403))
    shop.run(CRAWL % "patience: 10s")
    shop.trouble, done = None, set(titles())
    shop.special = lambda request: str(request.url) in done and httpx.Response(403)
    assert shop.run(CRAWL % "patience: 10s").ok and len(titles()) == 200


def test_the_probes_of_a_resume_obey_robots_txt():
    shop = Shop(status(403))
    shop.run(CRAWL % "patience: 10s")
    before, allowed = len(shop.requests), {"/", *(httpx.URL(each).path for each in titles())}
    shop.robots = "User-agent: *\nDisallow: /\n" + "".join(f"Allow: {p}$\n" for p in allowed)
    assert shop.run(CRAWL % "patience: 1m").status == "unavailable"
    assert {request.url.path for request in shop.requests[before:]} <= allowed


def test_a_pause_survives_a_restart():
    shop = Shop(status(429, **{"Retry-After": "600"}), seconds=1)
    assert shop.run(CRAWL % "", stop_after=30).status == "stopped"
    sent = len(shop.times)
    assert shop.run(CRAWL % "").ok and len(titles()) == 200
    assert 600 <= shop.times[sent] - shop.began < 610
    assert "shop.test is paused for 10 min more" in shop.lines


def test_a_stored_probe_keeps_its_secret_out_of_the_journal():
    shop, env = Shop(status(403), after=5), {"KEY": "s3cret/to+keep"}
    text = loop(20, 1, "patience: 5s").replace(
        "${item}", "${item}\n          query: {key: '${env.KEY}'}"
    )
    for _ in range(2):
        assert shop.run(f"env: [KEY]{text}", env=env).status == "unavailable"
    assert {request.url.params["key"] for request in shop.requests} == {env["KEY"]}
    assert not any(b"s3cret" in path.read_bytes() for path in Path().rglob("*") if path.is_file())


def test_an_open_breaker_survives_a_restart():
    shop = Shop(status(503))
    shop.run(CRAWL % "", stop_after=140)
    sent, last = len(shop.times), shop.times[-1]
    shop.run(CRAWL % "", stop_after=120)
    assert shop.times[sent] - last >= 120


@pytest.mark.parametrize(("private", "at_once"), [(400, 1), (400, 16), (1000, 256)])
def test_private_pages_in_a_row_cost_only_themselves(private, at_once):
    shop = Shop()
    shop.special = lambda r: 20 <= int(r.url.path[3:]) < 20 + private and httpx.Response(403)
    summary = shop.run(loop(private + 40, at_once))
    assert (summary.status, summary.failed, summary.rows) == ("finished", private, 40)
    asked = Counter(request.url.path for request in shop.requests)
    assert {asked[f"/p/{n}"] for n in range(20, 20 + private)} == {1}
    assert asked.total() - len(asked) <= private * 0.06 and not shop.lines


def test_a_cached_page_elsewhere_does_not_hide_an_outage():
    shop = Shop(status(503), seconds=60, after=3)
    shop.trouble = lambda request: httpx.Response(200 if request.url.path == "/" else 503)
    paths = ["/p/1", "/p/2", "/", "/p/3"]
    assert shop.run("\n".join(f"- fetch: http://shop.test{path}" for path in paths)).ok


def test_a_page_that_breaks_after_it_has_worked_is_no_ban():
    shop, seen = Shop(), Counter()

    def special(request):
        seen[path := request.url.path] += 1
        return (path == "/p/2" or (path == "/p/1" and seen[path] > 1)) and httpx.Response(403)

    shop.special = special
    summary = shop.run(loop(5, 1, "delay: 1s"))
    assert (summary.status, summary.failed, summary.rows) == ("finished", 1, 4) and shop.now < 20


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_host_on_which_nothing_worked_fails_promptly(trouble):
    shop = Shop(TROUBLES[trouble], after=0)
    summary = shop.run(loop(12, 16, BLOCKED))
    assert (summary.status, summary.failed) == ("finished", 12) and shop.now < 60


def test_without_patience_there_is_no_breaker():
    summary = Shop(status(403)).run(CRAWL % "patience: 0s")
    assert (summary.status, summary.failed) == ("finished", 151)


@pytest.mark.parametrize(
    "first",
    [
        "{fetch: http://shop.test/send, json: {text: hi}}",
        "{fetch: 'http://shop.test/send?text=hi'}",
        "{fetch: http://shop.test/send, method: DELETE}",
    ],
)
def test_a_request_that_acts_is_never_a_probe(first):
    shop = Shop(status(403), after=1)
    assert shop.run(f"- {first}\n- fetch: http://shop.test/p/1").failed == 1
    assert [request.url.path for request in shop.requests] == ["/send", "/p/1"]


def test_posts_wait_too_but_none_is_sent_twice():
    shop = Shop(status(503), seconds=60, after=10)
    posts = loop(100, 4).replace("p/${item}", "p/${item}\n          method: POST")
    summary = shop.run(posts.replace("  start:", "  start:\n    - fetch: http://shop.test/"))
    sent = Counter(request.url for request in shop.requests if request.method == "POST")
    assert len(sent) == sent.total() == 100 and 0 < summary.failed <= 12


def test_a_403_that_means_logged_out_logs_in_again():
    shop, logins = Shop(), []

    def special(request):
        if request.url.path == "/login":
            logins.append(len(shop.requests))
        return len(shop.requests) > logins[-1] + 30 and httpx.Response(403)

    shop.special = special
    http = "login: enter, logged_out: '${page.status == 403}'"
    assert shop.run(loop(60, 16, http) + "  enter:\n    - fetch: http://shop.test/login").ok
    assert len(logins) > 1 and not shop.lines


def test_other_hosts_finish_first():
    shop = Shop(status(403))
    both = "    - visit: [http://shop.test/, http://other.test/]\n      to: list\n  list:\n"
    text = (CRAWL % "patience: 5s").replace("http://shop.test/", "${url}")
    summary = shop.run(text.replace("  start:\n", f"  start:\n{both}") + "    - sleep: 1m\n")
    assert list(summary.unavailable) == ["http://shop.test"]
    assert sum("other.test" in title for title in titles()) == 200


def test_a_paused_host_holds_up_no_other_in_the_same_list():
    shop = Shop(status(403), after=20)
    urls = [f"http://{host}.test/p/{n}" for n in range(300) for host in ("shop", "other")]
    Path("urls.csv").write_text("\n".join(["url", *urls]))
    summary = shop.run(
        """
        - read: urls.csv
          as: {url: str}
        - fetch: ${item.url}
        - extract: {title: h1}
        - write: rows.jsonl
        """
    )
    others = [
        at for at, each in zip(shop.times, shop.requests, strict=True) if "other" in each.url.host
    ]
    assert (summary.status, summary.failed, len(others)) == ("unavailable", 0, 300)
    assert max(others) < 5 and len(shop.refused) <= 40


def test_a_schedule_fails_its_pages_after_the_patience_and_goes_on_when_the_host_is_back():
    shop = Shop(status(403), seconds=1500, after=21, pages=20)
    text = (CRAWL % "patience: 1m").replace("  start:\n", "  start:\n    - every: 10m\n")
    summary = shop.run(text.replace("rows.jsonl", "rows.jsonl\n      append: true"), 2700)
    assert (summary.status, summary.rounds, summary.failed_earlier) == ("stopped", 5, 3)
    assert set(titles().values()) == {2} and len(shop.refused) <= 15


def test_a_single_page_that_is_watched_fails_at_once():
    shop = Shop(status(503), after=1)
    summary = shop.run("- every: 1m\n- fetch: http://shop.test/", stop_after=290)
    assert (summary.rounds, summary.failed_earlier, summary.failed) == (5, 3, 1)


def test_downloads_wait_and_their_probe_writes_nothing():
    shop = Shop(status(503), seconds=60, after=5)
    summary = shop.run(
        """
        - each: ${range(30)}
        - download: http://shop.test/p/${item}
          path: files/${item}.html
        """
    )
    assert summary.ok and any("range" in request.headers for request in shop.requests)
    files = {path.name: path.read_text() for path in Path("files").iterdir()}
    assert files == {f"{n}.html": f"<h1>http://shop.test/p/{n}</h1>" for n in range(30)}


def test_a_download_that_meets_a_captcha_leaves_room_for_the_probe():
    summary = Shop(TROUBLES["captcha"], seconds=10, after=5).run(
        f"""
        http: {{concurrency: 1, {BLOCKED}}}
        graphs:
          start:
            - each: ${{range(30)}}
            - download: http://shop.test/p/${{item}}
              path: files/${{item}}.html
        """
    )
    assert (summary.status, summary.ok) == ("finished", True)
    assert len(list(Path("files").iterdir())) == 30


def test_blocked_is_checked_and_a_nodes_own_sees_the_flows_keys():
    assert codes("- fetch: http://shop.test/\n  blocked: ${page.status}") == ["type-mismatch"]
    assert codes("- fetch: http://shop.test/\n  blocked: ${nothing}") == ["unknown-key"]
    summary = Shop().run(
        """
        - each: ${range(4)}
          concurrency: 1
          do:
            - fetch: http://shop.test/p/${item}
              blocked: ${item == 2 and page.status == 200}
        """
    )
    [group] = summary.failures
    assert (group.kind, group.cause, group.count) == ("http", "`blocked` holds for the answer", 1)


def banning_site(site, pages, after):
    """Gives a list: the site is back once that is emptied."""
    is_on, served = [True], iter(range(10**9))
    site.pages["/"] = "".join(f'<a href="/p?{n}">a</a>' for n in range(pages))
    site.pages["/p"] = lambda request: (
        (403, {}, "") if is_on and next(served) >= after else f"<h1>{request.path}</h1>"
    )
    return is_on


def test_the_command_stops_with_workers_too_and_resumes(site):
    is_on, served = banning_site(site, 1500, after=1200), site.pages["/p"]
    site.pages["/p"] = lambda request: time.sleep(0.01) or served(request)
    save((CRAWL % "patience: 1s").replace("http://shop.test", site.url))
    stopped = cli("run", "spec.yaml", "--workers", 2, "--stats", "stats.json")
    stats = json.loads(Path("stats.json").read_text())
    assert (stopped.returncode, stats["status"], stats["failed"]) == (1, "unavailable", 0)
    assert "HTTP 403 Forbidden, for" in stopped.stderr and len(site.paths) <= 1300
    is_on.clear()
    assert cli("run", "spec.yaml").returncode == 0
    assert len(titles()) == titles().total() == 1500


def test_a_served_request_does_not_wait_for_a_host(site):
    site.pages |= {"/good": "fine", "/bad": (403, {}, "")}
    text = f"""
        - serve: /ask
          port: 0
          as: str
        - fetch: {site.url}/${{item}}
        - respond: ${{page.status}}
        """
    with Live(text) as live:
        assert httpx.post(f"{live.url}/ask", json="good").json() == 200
        site.pages["/good"] = site.pages["/bad"]
        assert httpx.post(f"{live.url}/ask", json="bad").is_error
    assert site.paths == ["/good", "/bad"]


def test_a_captcha_that_a_script_builds_is_waited_out(site):
    require(shutil.which("chromium"), "Chromium")
    answers = iter(["one", "human", "human", "one", "two"])
    site.pages["/data"] = lambda _: next(answers)
    site.pages["/p"] = """<body><script type=module>
        const text = await (await fetch("/data")).text();
        document.body.appendChild(document.createElement("h1")).append(text)</script>"""
    text = loop(2, 1, BLOCKED).replace("http://shop.test/p/", f"{site.url}/p?")
    assert run(text.replace("?${item}", "?${item}\n          render: h1")).summary.ok
    assert list(titles()) == ["one", "two"]


def test_the_daemon_says_why_a_job_has_stopped_and_resumes_it(site, folder):
    is_on = banning_site(site, 30, after=10)
    put(folder, "shop.yaml", (CRAWL % "patience: 1s").replace("http://shop.test", site.url))
    with Daemon(folder) as daemon:
        assert "keeps failing: HTTP 403" in reaches(daemon, "shop", "failed")["error"]
        is_on.clear()
        reaches(daemon, "shop", "finished")
    assert len(titles()) == titles().total() == 30
