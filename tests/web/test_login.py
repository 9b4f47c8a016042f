"""Sessions, `login` and `logged_out`, through specs."""

import json
import threading
from itertools import count

import httpx
import pytest
import trio
import trio.testing

from scraper import Spec
from tests.support import Site, codes, run, spec_text

pytestmark = pytest.mark.usefixtures("folder")

API = """
    args: {url: "http://api.test", n: 1}
    http: {login: enter, robots: false}
    graphs:
      enter:
        - fetch: ${url}/token
          method: POST
        - decode: ${page.text}
          as: {token: str}
        - let:
            headers:
              Authorization: Bearer ${item.token}
      start:
        - each: ${range(0, n)}
        - fetch: ${url}/items/${item}
        - write: out.jsonl
          from: {text: "${page.text}"}
"""


class Api:
    """Only its newest token works, and only so many times. It runs on a virtual clock."""

    def __init__(self, uses=10**9, token_status=lambda: 200, forbids=lambda n: False):
        self.uses, self.token_status, self.forbids = uses, token_status, forbids
        self.logins = self.left = self.asked = 0

    async def __call__(self, request):
        await trio.sleep(0.05)
        if request.url.path == "/token":
            self.logins, self.left = self.logins + 1, self.uses
            return httpx.Response(self.token_status(), json={"token": f"token-{self.logins}"})
        self.asked += 1
        n = int(request.url.path.rpartition("/")[2])
        is_current = request.headers["authorization"] == f"Bearer token-{self.logins}"
        if not is_current or self.left <= 0 or self.forbids(n):
            return httpx.Response(401)
        self.left -= 1
        return httpx.Response(200, text=str(n))

    def crawl(self, n, text=API):
        async def main():
            spec = Spec.parse(spec_text(text))
            return await spec.run_async({"n": n}, transport=httpx.MockTransport(self))

        # Checkpoints are written in a thread, which the clock must not jump over at once.
        return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0.0005))


@pytest.mark.parametrize("uses", [1, 7, 1000])
def test_a_token_may_expire_any_number_of_times_under_many_flows(uses):
    api = Api(uses)
    outcome = api.crawl(60)
    assert sorted(int(row["text"]) for row in outcome.rows["out.jsonl"]) == list(range(60))
    assert outcome.ok
    assert api.logins == -(-60 // uses)
    assert api.asked <= 60 + 9 * api.logins


@pytest.mark.parametrize(("status", "logins"), [(403, 1), (503, 3)])
def test_a_failing_login_is_not_repeated_for_each_flow(status, logins):
    api = Api(token_status=lambda: status)
    outcome = api.crawl(100)
    assert (outcome.summary.failed, api.logins, api.asked) == (100, logins, 0)
    assert outcome.failures[0].cause.startswith(f"the login failed: HTTP {status}")


def test_a_login_survives_a_passing_outage():
    statuses = iter([503, 200])
    assert Api(token_status=lambda: next(statuses)).crawl(5).ok


def test_a_login_that_does_not_help_is_given_up():
    api = Api(forbids=lambda n: True)
    outcome = api.crawl(100)
    assert (outcome.summary.failed, api.logins) == (100, 3)
    assert [group.cause for group in outcome.failures] == ["still logged out after logging in"]


def test_pages_that_no_login_opens_cost_only_themselves():
    api = Api(uses=25, forbids=lambda n: n % 10 == 0)
    outcome = api.crawl(100)
    assert (outcome.summary.failed, outcome.summary.rows) == (10, 90)
    assert api.logins <= 15


def test_an_allowed_401_is_an_answer():
    api = Api(forbids=lambda n: True)
    text = API.replace("/items/${item}", "/items/${item}\n          allow: [401]")
    assert (api.crawl(5, text).summary.rows, api.logins) == (5, 1)


SHOP = """
    args: {url: ""}
    env: [PASSWORD]
    http:
      login: enter
      logged_out: ${"/login" in page.url}
    graphs:
      enter:
        - fetch: ${url}/login
          robots: false
        - submit: form
          form: {user: "${session}", password: "${env.PASSWORD}"}
      start:
        - each: ${range(0, 40)}
        - fetch: ${url}/orders?n=${item}
          session: ${"ann" if item % 2 == 0 else "bob"}
        - write: out.jsonl
          from: {n: "${item}", user: "${page.text}"}
"""


def shop(site, robots=""):
    """Each sign-in is good for 6 pages. A visitor who is not signed in is given a new cookie."""
    users, numbers, lock = {}, count(), threading.Lock()

    def cookie(request):
        return request.headers.get("Cookie", "").removeprefix("id=")

    def login(request):
        if request.method == "GET":
            id = next(numbers)
            form = f"<form method=post><input type=hidden name=csrf value={id}></form>"
            return 200, {"Set-Cookie": f"id={id}"}, form
        csrf, user, password = (pair.partition("=")[2] for pair in request.body.decode().split("&"))
        if (csrf, password) != (cookie(request), "right"):
            return 403, {}, ""
        users[csrf] = [user] * 6
        return 303, {"Location": "/"}, ""

    def orders(request):
        with lock:
            if left := users.get(cookie(request)):
                return left.pop()
        return 302, {"Location": "/login", "Set-Cookie": f"id={next(numbers)}"}, ""

    site.pages |= {"/login": login, "/orders": orders, "/": "welcome", "/robots.txt": robots}


@pytest.mark.parametrize("robots", ["", "User-agent: *\nDisallow: /login"])
def test_each_session_logs_in_by_a_form_and_again_after_a_resume(site, robots):
    shop(site, robots)
    options = {"args": {"url": site.url}, "env": {"PASSWORD": "right"}}
    first = run(SHOP, max_requests=25, **options)
    second = run(SHOP, **options)
    assert (first.summary.status, second.summary.resumed, second.ok) == ("limited", True, True)
    with open("out.jsonl") as file:
        rows = sorted((row["n"], row["user"]) for row in map(json.loads, file))
    assert rows == [(n, "bob" if n % 2 else "ann") for n in range(40)]


def test_another_site_sees_no_token_and_causes_no_login(site):
    with Site("127.0.0.2") as other:
        other.pages["/"] = (401, {}, "")
        site.pages |= {"/token": '{"token": "t"}', "/items/0": f"<a href={other.url}>x</a>"}
        text = API + "        - follow: a\n          offsite: true\n          to: [fetch: '${url}']"
        outcome = run(text, {"url": site.url})
    assert [group.cause for group in outcome.failures] == ["HTTP 401 Unauthorized"]
    assert site.paths == ["/token", "/items/0"]
    assert "Authorization" not in other.requests[0].headers


@pytest.mark.parametrize(
    ("http", "last", "expected"),
    [
        ("{login: enter}", "let: {headers: {X: a, Y: 1}}", []),
        ("{login: enter}", "let: {headers: a}", ["type-mismatch"]),
        ("{login: enter}", "let: {headers: {X: [a]}}", ["type-mismatch"]),
        (
            "{login: enter}",
            "{if: '${page.status > 1}', then: [let: {headers: {X: a}}]}",
            ["maybe-unset"],
        ),
        ("{login: enter, logged_out: '${page.status}'}", "log: in", ["type-mismatch"]),
        ("{login: entre}", "log: in", ["unknown-address"]),
        ("{logged_out: '${page.status == 403}'}", "log: in", ["missing-option"]),
    ],
)
def test_a_login_is_checked(http, last, expected):
    text = f"""
        http: {http}
        graphs:
          enter:
            - fetch: http://a.test/
            - {last}
          start: [fetch: "http://a.test/", write: a.jsonl]
    """
    assert codes(text.replace("write: a.jsonl", "{write: a.jsonl, from: {a: 1}}")) == expected


def echo_cookies(site):
    site.pages["/set"] = lambda r: (200, {"Set-Cookie": f"who={r.path.partition('?')[2]}"}, "")
    site.pages["/get"] = lambda r: r.headers.get("Cookie", "none")


def test_sessions_have_their_own_cookies_which_survive_a_resume(site):
    echo_cookies(site)
    text = f"""
        - each: [a, b]
          do:
            - fetch: {site.url}/set?${{item}}
              session: ${{item}}
        - each: [a, b, default]
          concurrency: 1
          do:
            - fetch: {site.url}/get
              session: ${{item}}
            - log: ${{page.text}}
    """
    assert run(text, max_requests=2).logs == []
    assert run(text).logs == ["who=a", "who=b", "none"]
    assert len(site.paths) == 5


def test_a_session_can_be_inspected_and_replaced(site):
    echo_cookies(site)
    text = f"""
        env: [KEY]
        graphs:
          start:
            - fetch: {site.url}/set?me
            - cookies: default
              put: before
            - cookies: default
              replace: [{{name: key, value: "${{env.KEY}}", domain: 127.0.0.1}}]
            - fetch: {site.url}/get
    """
    result = run(text, env={"KEY": "sesame"}).result
    assert result["before"] == [{"name": "who", "value": "me", "domain": "127.0.0.1", "path": "/"}]
    assert (result["cookies"][0]["value"], result["page"].text) == ("***", "key=sesame")
    assert codes("- cookies: a\n  replace: [{name: x}]") == ["type-mismatch"]
    bad = run('- cookies: a\n  replace: [{name: x, value: "a\\nb", domain: a.test}]')
    assert bad.failures[0].kind == "convert"
