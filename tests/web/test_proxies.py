"""Through real proxies. Each sends from an address of its own, which is how the site knows it."""

import socket
import ssl
from collections import Counter

import pytest
import trio
import trio.testing
import trustme

from scraper.values.failures import Failure, Refused
from scraper.web.proxies import FIRST_REST, Pool
from scraper.web.proxy_lists import proxies_in
from scraper.web.sessions import Session
from scraper.web.wire import Proxy
from tests.rawserver import redirect, response
from tests.support import run
from tests.web import calls

pytestmark = pytest.mark.usefixtures("folder")
A, B, C = "127.0.0.11", "127.0.0.12", "127.0.0.13"


@pytest.fixture
def dead():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unlistening.getsockname()[1]}"


def crawl(server, proxies, n=1, options="", password="", **more):
    text = f"""
        env: [PASSWORD]
        http: {{proxies: {proxies}}}
        graphs:
          start:
            - each: ${{range(0, {n})}}
              concurrency: 1
              do:
                - fetch: {server.url()}${{item}}
                  {options}
    """
    return run(text, env={"PASSWORD": password}, **more)


def peers(server):
    return Counter(request.peer for request in server.requests)


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize(("scheme", "password"), [("http", "pass-1"), ("socks5", "p@s:/ %41#")])
def test_all_goes_through_the_proxy(serve, proxy, monkeypatch, folder, scheme, password, tls):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    monkeypatch.setenv("no_proxy", "*")
    odd = b"HTTP/1.1 200 OK\r\noops\r\nContent-Length: 0\r\n\r\n"
    server = serve({"/0": redirect("/end"), "/end": odd}, tls=context if tls else None)
    url = proxy(scheme, A, "me", password).replace("//", "//me:${env.PASSWORD}@")
    assert crawl(server, f'"{url}"', password=password).ok
    assert (server.paths[:3], set(peers(server))) == (["/robots.txt", "/0", "/end"], {A})
    assert not any("proxy-authorization" in request.headers for request in server.requests)
    server.requests.clear()
    [group] = crawl(server, f'"{url}"', password="wrong").failures
    assert server.requests == []
    assert "credentials" in group.cause or (scheme, tls) == ("http", False)


def test_a_socks_proxy_is_given_the_name_and_not_an_address():
    async def listen(stream):
        await stream.receive_some()
        await stream.send_all(b"\5\0")
        asked.append(await stream.receive_some())

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(trio.serve_listeners, listen, [listener])
            await calls.fetch_all(client, ["http://localhost:1/"], retries=0)
            nursery.cancel_scope.cancel()

    asked, sock = [], socket.create_server(("127.0.0.1", 0))
    listener = trio.SocketListener(trio.socket.from_stdlib_socket(sock))
    calls.run(
        scenario, proxies=proxies_in(f"socks5://127.0.0.1:{sock.getsockname()[1]}", "", False)
    )
    assert asked == [b"\5\1\0\3\x09localhost\0\1"]


def test_proxies_take_turns_and_a_dead_one_costs_not_even_a_post(serve, proxy, dead):
    server = serve({"*": response()})
    urls = [dead, proxy("http", A), proxy("socks5", B)]
    outcome = crawl(server, urls, 20, "method: POST")
    assert (outcome.ok, outcome.summary.retries, peers(server)) == (True, 1, {A: 10, B: 10})


def test_with_no_proxy_alive_nothing_is_sent(serve, dead):
    server = serve({"*": response()})
    [group] = crawl(server, [dead], 3, "robots: false").failures
    assert (group.cause, group.count, server.connections) == ("the proxy cannot be reached", 3, 0)


def test_a_proxy_that_the_site_bans_is_rested(serve, proxy):
    server = serve({"*": lambda request: response(status=403 if request.peer == A else 200)})
    urls = [proxy("socks5", source) for source in (A, B, C)]
    assert crawl(server, urls, 60).ok
    assert peers(server)[A] <= 10


def test_a_session_keeps_its_proxy_even_after_a_resume(serve, proxy):
    server = serve({"*": response()})
    urls = [proxy("socks5", source) for source in (A, B, C)]
    for most in (7, None):
        outcome = crawl(server, urls, 20, "session: ${item % 2}", max_requests=most)
    pages = [r for r in server.requests if r.path != "/robots.txt"]
    assert (outcome.ok, len(pages)) == (True, 20)
    assert len({(int(r.path[1:]) % 2, r.peer) for r in pages}) == len(peers(server)) == 2


def test_the_guard_judges_the_url_and_not_the_proxy(serve, proxy):
    private = serve()
    public = serve({"/": redirect(private.url()), "/ok": response()}, host="127.0.0.2")

    async def scenario(client):
        assert (await client.fetch(calls.request(public.url("/ok"), public_only=True))).public
        with pytest.raises(Failure, match="private address"):
            await client.fetch(calls.request(public.url()))

    proxies = [Proxy(proxy("http", A))]
    calls.run(scenario, proxies=proxies, is_public=lambda address: address == "127.0.0.2")
    assert private.connections == 0


def test_a_rested_proxy_is_tried_again_and_earns_back_its_share():
    def draw(n):
        chosen = Counter()
        for _ in range(n):
            member = pool.choose(session, [])
            pool.served(member, session, [])
            chosen[member.proxy.url] += 1
        return chosen

    async def main():
        pool.rest(pool.choose(session, []))
        assert draw(10) == {"b": 10}
        await trio.sleep(FIRST_REST)
        assert 0 < draw(10)["a"] < 5
        assert draw(10) == {"a": 5, "b": 5}

    pool, session = Pool([Proxy("a"), Proxy("b")]), Session(keeps_proxy=False)
    trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_is_read_as_people_save_it(folder, encoding, newline):
    lines = [
        "a.test:1",
        "# Zürich",
        "",
        " b.test:2:me:p@s:s#  # spare",
        '"SOCKS5://me:p%40@[::1]/"\t',
    ]
    (folder / "list.txt").write_bytes(newline.join(lines).encode(encoding))
    assert proxies_in("list.txt", "", False) == [
        Proxy("http://a.test:1"),
        Proxy("http://b.test:2", "me", "p@s:s#"),
        Proxy("socks5h://[::1]:1080", "me", "p@"),
    ]


def test_a_files_proxies_take_their_credentials_from_the_environment(serve, proxy, folder):
    (folder / "list.txt").write_text(proxy("socks5", A, "me", "sesame"))
    given = 'list.txt, proxy_auth: {user: me, password: "${env.PASSWORD}"}'
    assert crawl(serve({"*": response()}), given, password="sesame").ok


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("# none\n", "no proxy in it"),
        ("a:1\nftp://me:pw@b:1", "line 2 of"),
    ],
)
def test_an_unusable_file_stops_the_run_before_any_request(serve, folder, text, message):
    server = serve()
    if text:
        (folder / "list.txt").write_text(text)
    with pytest.raises(Refused, match=message) as refusal:
        crawl(server, "list.txt")
    assert ("me:pw" in str(refusal.value), server.connections) == (False, 0)
