"""What is sent, and where it may go."""

import httpx
import pytest

from scraper.values.failures import Failure
from scraper.web.addresses import is_public
from scraper.web.settings import BudgetSpent, Skipped
from tests.rawserver import redirect, response
from tests.web.calls import Web, failure, fetch, fetch_all, request, run

SECRETS = {"Authorization": "Bearer t", "Cookie": "mine=1", "X-Key": "k", "X-Plain": "p"}


def test_one_request_leaves_nothing_behind_for_the_next(serve):
    server = serve({"*": lambda received: response(b"" if received.method == "HEAD" else b"ok")})
    calls = [("POST", b"a\0b"), ("GET", None), ("HEAD", None), ("PUT", None), ("HEAD", None)]
    calls += [("GET", b"query"), ("DELETE", None), ("POST", b"x" * 3_000_000), ("GET", None)]

    async def scenario(client):
        for method, body in calls:
            page = await client.fetch(request(server.url(), method=method, body=body, robots=False))
            assert page.body == (b"" if method == "HEAD" else b"ok")

    run(scenario)
    assert [(r.method, r.body or None) for r in server.requests] == calls
    assert not any({"content-type", "expect"} & set(r.headers) for r in server.requests)
    assert server.connections == 1


def test_head_is_not_limited_by_the_size_of_what_it_leaves_out(serve):
    server = serve({"/": b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n"})
    assert fetch(server.url(), method="HEAD").headers["content-length"] == "999999999"


def test_headers_replace_the_defaults(serve):
    server = serve({"/": response()})
    headers = {"user-agent": "Mine", "Content-Type": "a/b", "X-Empty": "", "Content-Length": "99"}
    fetch(server.url(), method="POST", body=b"1", headers=headers)
    sent = server.requests[-1].headers
    assert [sent[name.lower()] for name in headers] == ["Mine", "a/b", "", "1"]


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"X": "hidden\r\nY: b"}},
        {"headers": {"X": "hidden\n"}},
        {"headers": {"X": "hidden\0"}},
        {"headers": {"X: a\r\nY": "b"}},
        {"user_agent": "hidden\rY: b"},
        {"method": "GET / HTTP/1.1\r\n"},
    ],
)
def test_text_cannot_break_out_of_its_line(serve, options):
    server = serve()
    assert "hidden" not in failure(server.url(), **options).message
    assert server.connections == 0


def test_only_the_web_is_fetched(serve, tmp_path):
    (tmp_path / "file").write_text("private")
    url = (tmp_path / "file").as_uri()
    assert "http" in failure(url).cause
    assert "no http or https URL" in failure(serve({"/": redirect(url)}).url()).cause


def test_a_post_is_sent_once_unless_retries_are_asked_for(serve):
    server = serve({"/busy": response(status=503), "/drop": (), "/": response()})

    async def scenario(client):
        await client.fetch(request(server.url()))  # leaves a connection for libcurl to reuse
        await fetch_all(client, [server.url("/drop")], method="POST")
        await fetch_all(client, [server.url("/busy")], method="POST")
        await fetch_all(client, [server.url("/busy?again")], method="POST", retries=1)

    run(scenario)
    assert server.paths[2:] == ["/drop", "/busy", "/busy?again", "/busy?again"]


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("/café?q=ü".encode(), "/caf%C3%A9?q=%C3%BC"),
        (b"/caf\xe9", "/caf%E9"),
        (b"/caf%C3%A9 x", "/caf%C3%A9%20x"),
        (b"../b/./c#part", "/b/c"),
        (b"?page=2", "/a/start?page=2"),
    ],
)
def test_a_location_is_escaped_once(serve, location, path):
    server = serve({"/a/start": redirect(location), path: response(b"ok")})
    assert fetch(server.url("/a/start")).url.partition("#")[0] == server.url(path)
    assert server.paths[-1] == path


@pytest.mark.parametrize(
    ("status", "then"), [(301, "GET"), (302, "GET"), (303, "GET"), (307, "POST"), (308, "POST")]
)
def test_a_redirected_post(serve, status, then):
    server = serve({"/": redirect("/b", status), "/b": response()})
    fetch(server.url(), method="POST", body=b"1", headers={"Content-Type": "a/b"})
    last = server.requests[-1]
    kept = (b"1", "a/b") if then == "POST" else (b"", None)
    assert (last.method, last.body, last.headers.get("content-type")) == (then, *kept)


def test_a_retry_after_a_redirect_does_not_repeat_the_post(serve):
    server = serve({"/": redirect("/b", 303), "/b": [response(status=500), response()]})
    fetch(server.url(), method="POST", robots=False)
    assert server.paths == ["/", "/b", "/b"]


def test_redirects_that_lead_nowhere(serve):
    server = serve({"/": redirect("/"), "/bad": redirect("http://["), "/no": response(status=302)})
    assert failure(server.url()).cause == "more than 20 redirects"
    assert failure(server.url("/bad")).kind == "http"
    assert fetch(server.url("/no")).status == 302
    assert fetch(server.url(), allow=[302]).headers["location"] == "/"


def test_the_caller_hears_of_each_hop_and_may_end_it(serve):
    hops = {"/a": redirect("/b", 301), "/b": redirect("/c"), "/c": redirect("/d", 308)}
    server, heard = serve(hops), []

    def on_redirect(url, permanent):
        heard.append((url.removeprefix(server.url("")), permanent))
        if url.endswith("/d"):
            raise LookupError

    with pytest.raises(LookupError):
        fetch(server.url("/a"), on_redirect=on_redirect)
    assert heard == [("/b", True), ("/c", False), ("/d", False)]
    assert "/d" not in server.paths


def test_credentials_stay_with_their_origin(serve):
    other = serve({"/": response()})
    home = serve({"/": redirect("/b"), "/b": redirect(other.url())})
    fetch(home.url(), headers=SECRETS, secret_headers={"x-key"})

    def carried(server):
        return [[name for name in SECRETS if name.lower() in r.headers] for r in server.requests]

    assert carried(home) == [[], list(SECRETS), list(SECRETS)]
    assert carried(other) == [[], ["X-Plain"]]


def test_a_password_in_the_url_stays_with_its_origin(serve):
    other = serve({"/": response()})
    home = serve({"/": redirect(other.url())})
    fetch(home.url().replace("//", "//user:word@"), robots=False)
    assert "authorization" in home.requests[0].headers
    assert "authorization" not in other.requests[0].headers


@pytest.mark.parametrize(
    ("start", "end", "kept"),
    [("http://a", "https://a", True), ("https://a", "http://a", False)],
)
def test_credentials_follow_an_upgrade_to_tls_only(start, end, kept):
    web = Web(redirecting({f"{start}/": f"{end}/"}))
    web.fetch_all([f"{start}/"], headers=SECRETS)
    assert ("authorization" in web.requests[1].headers) == kept


def redirecting(targets):
    def answer(request):
        target = targets.get(str(request.url))
        return httpx.Response(302, headers={"Location": target}) if target else httpx.Response(200)

    return answer


def only_the_second_is_public(address):
    return address == "127.0.0.2"


@pytest.mark.parametrize("robots", [True, False])
@pytest.mark.parametrize("warm", [True, False])
@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_a_public_site_cannot_lead_to_a_private_address(serve, robots, warm, name):
    private = serve({"*": response()})
    inside = private.url().replace("127.0.0.1", name)
    public = serve({"/": redirect(inside), "/ok": response()}, host="127.0.0.2")

    async def scenario(client):
        if warm:
            await client.fetch(request(inside, robots=robots))
        before = private.connections, len(private.requests)
        for url, public_only in ((public.url(), False), (inside, True)):
            with pytest.raises(Failure, match="private address") as caught:
                await client.fetch(request(url, robots=robots, public_only=public_only))
            assert caught.value.kind == "network"
        assert (private.connections, len(private.requests)) == before
        assert (await client.fetch(request(public.url("/ok"), public_only=True))).public
        assert not (await client.fetch(request(inside, robots=robots))).public

    run(scenario, is_public=only_the_second_is_public)


def test_robots_txt_cannot_lead_to_a_private_address(serve):
    private = serve()
    public = serve({"/robots.txt": redirect(private.url())}, host="127.0.0.2")
    [error] = run(lambda c: fetch_all(c, [public.url()]), is_public=only_the_second_is_public)
    assert ("private address" in error.cause, private.connections) == (True, 0)


@pytest.mark.parametrize("target", ["http://10.0.0.1/", "http://[::1]/", "http://a.localhost/"])
def test_the_guard_holds_over_an_injected_transport(target):
    web = Web(redirecting({"http://shop.test/": target}))
    [error] = web.fetch_all(["http://shop.test/"])
    assert ("private address" in error.cause, len(web.requests)) == (True, 1)


def test_which_addresses_are_public():
    private = "0.0.0.0 10.1.1.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.168.0.1 224.0.0.1"
    private += " :: ::1 fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1 2002:a00:1::"
    public = "1.2.3.4 172.32.0.1 2a00::1 ::ffff:1.2.3.4 64:ff9b::102:304"
    assert list(filter(is_public, f"{private} {public}".split())) == public.split()


def test_the_budget_counts_fetches_and_the_counts_everything(serve):
    robots = b"User-agent: *\nDisallow: /no"
    routes = {"/": redirect("/b"), "/b": [response(status=500), response(b"ok")]}
    server, untouched = serve({"/robots.txt": response(robots), **routes}), serve()

    async def scenario(client):
        results = await fetch_all(client, [server.url("/no")])
        results += await fetch_all(client, [server.url()] * 3)
        results += await fetch_all(client, [untouched.url()])
        return [type(result) for result in results], client.counts

    kinds, counts = run(scenario, max_requests=2)
    assert (kinds[0], kinds.count(BudgetSpent), untouched.connections) == (Skipped, 2, 0)
    assert (counts.requests, counts.retries, counts.bytes) == (6, 1, len(robots) + 4)
