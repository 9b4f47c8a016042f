"""What arrives, however it is framed, compressed or broken."""

import gzip
import itertools
import socket
import ssl
import subprocess
import sys
import tracemalloc
import zlib

import brotli
import pytest
import trio
import trustme

from tests.rawserver import response
from tests.web.calls import failure, fetch, fetch_all, request, run

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"
TEXT = b"".join(b"<p>%d</p>" % (n * n) for n in range(20_000))
COMPRESS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}
COMPRESS["br"] = lambda data: brotli.compress(data, quality=1)


def test_a_page_has_its_url_status_headers_and_body(serve):
    headers = [("X-Many", "a"), ("x-many", " b "), ("X-Name", "é")]
    server = serve({"/a": response(b"hello", 201, headers)})
    page = fetch(server.url("/a?b=c"))
    assert (page.url, page.status, page.body) == (server.url("/a?b=c"), 201, b"hello")
    assert dict(page.headers) == {"x-many": "a, b", "x-name": "é", "content-length": "5"}
    assert not page.public


ODD = {
    "illegal name": OK + b"Bad Name[]: 1\r\n\xff: 2\r\nContent-Length: 2\r\n\r\nok",
    "empty name": OK + b": 1\r\nContent-Length: 2\r\n\r\nok",
    "length twice": OK + b"Content-Length: 2\r\nContent-Length: 2\r\n\r\nok",
    "length as a list": OK + b"Content-Length: 2, 2\r\n\r\nok",
    "chunked twice": OK + CHUNKED * 2 + b"\r\n2\r\nok\r\n0\r\n\r\n",
    "chunked and length": OK + b"Content-Length: 9\r\n" + CHUNKED + b"\r\n2\r\nok\r\n0\r\n\r\n",
    "trailer": OK + CHUNKED + b"\r\n2;x=y\r\nok\r\n0\r\nX: 1\r\n\r\n",
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
    "no reason": b"HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok",
    "folded": OK + b"X: a\r\n b\r\nContent-Length: 2\r\n\r\nok",
    "ended by closing": (b"HTTP/1.0 200 OK\r\n\r\nok",),
    "early hints": b"HTTP/1.1 103 X\r\nContent-Encoding: gzip\r\n\r\n" + response(b"ok"),
    "unknown encoding": response(b"ok", headers={"Content-Encoding": "UTF-8"}),
    "long header": response(b"ok", headers={"X": "x" * 80_000}),
    "more than its length": response(b"ok") + b"more",
    "no colon": OK + b"preload\r\nContent-Length: 2\r\n\r\nok",
    "no colon, chunked": OK + b"preload\r\n" + CHUNKED + b"\r\n2\r\nok\r\n0\r\n\r\n",
    "length in words": (OK + b"Content-Length: two\r\n\r\nok",),
    "negative length": (OK + b"Content-Length: -1\r\n\r\nok",),
    "blank line first": b"\r\n" + response(b"ok"),
    "mark first": b"\xef\xbb\xbf" + response(b"ok"),
    "unknown framing": OK + b"Transfer-Encoding: binary\r\nContent-Length: 2\r\n\r\nok",
    "lone carriage return": OK + b"X: a\rY: b\r\nContent-Length: 2\r\n\r\nok",
}


@pytest.mark.parametrize("name", ODD)
def test_odd_responses_arrive(serve, name):
    page = fetch(serve({"/": ODD[name]}).url(), retries=0, timeout=5)
    assert page.body == b"ok"
    assert len(dict(page.headers)) == len(page.headers)


@pytest.mark.parametrize(
    "answer",
    [
        OK + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\nok!",
        OK + b"X: \0\r\nContent-Length: 2\r\n\r\nok",
        (b"SSH-2.0-OpenSSH\r\n",),
    ],
)
def test_what_browsers_refuse_is_refused(serve, answer):
    assert "not valid HTTP" in failure(serve({"/": answer}).url(), timeout=5).cause


def test_a_malformed_server_is_asked_twice_only_once_and_gets_whole_requests(serve):
    server = serve({"*": OK + b"oops\r\nSet-Cookie: a=1\r\nContent-Length: 2\r\n\r\nok"})

    async def scenario(client):
        await client.fetch(request(server.url("/a?b#c"), robots=False))
        url = server.url("/post").replace("//", "//me:p%40ss@")
        return await client.fetch(request(url, method="POST", body=b"x=1"))

    assert (run(scenario).body, server.paths) == (b"ok", ["/a?b", "/a?b", "/post"])
    last = server.requests[-1]
    sent = last.body, last.headers["cookie"], last.headers["authorization"], last.headers["host"]
    assert sent == (b"x=1", "a=1", "Basic bWU6cEBzcw==", f"127.0.0.1:{server.port}")


CUT = {
    "malformed too": (OK + b"oops\r\nContent-Length: 99\r\n\r\nwhole",),
    "before its length": (response(b"whole page")[:-4],),
    "in a chunk": (OK + CHUNKED + b"\r\n5\r\nwhole\r\n",),
    "in the headers": (OK + b"Content-Ty",),
    "after a header": (OK + b"Content-Type: text/html\r\n",),
    "at once": (),
    "in gzip": (OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(TEXT)[:999],),
}


@pytest.mark.parametrize("name", CUT)
def test_a_response_cut_short_is_retried_and_never_a_page(serve, name):
    server = serve({"/once": [CUT[name], response(b"whole page")], "/always": CUT[name]})
    assert fetch(server.url("/once"), robots=False).body == b"whole page"
    assert failure(server.url("/always"), robots=False).kind == "network"
    assert server.paths.count("/always") == 4 + (name == "malformed too")


ENCODED = {
    **{name: (name, compress(TEXT)) for name, compress in COMPRESS.items()},
    "raw deflate": ("deflate", zlib.compress(TEXT, wbits=-15)),
    "two members": ("X-Gzip", gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:])),
    "two frames": ("zstd", zstd.compress(TEXT[:9]) + zstd.compress(TEXT[9:])),
    "trailing bytes": ("gzip", gzip.compress(TEXT) + b"\n<!-- cached -->"),
    "two layers": ("gzip, br", COMPRESS["br"](gzip.compress(TEXT))),
}


@pytest.mark.parametrize("name", ENCODED)
def test_compression_is_undone(serve, name):
    encoding, body = ENCODED[name]
    server = serve({"/": response(body, headers={"Content-Encoding": encoding})})
    assert fetch(server.url(), max_size=len(TEXT)).body == TEXT
    assert failure(server.url(), max_size=len(TEXT) - 1).kind == "overrun"


@pytest.mark.parametrize("encoding", COMPRESS)
def test_damaged_compression_fails(serve, encoding):
    for body in (COMPRESS[encoding](TEXT)[:-50], b"\xff" * 99):
        server = serve({"/": response(body, headers={"Content-Encoding": encoding})})
        assert "damaged" in failure(server.url(), retries=0).cause


@pytest.mark.parametrize("encoding", COMPRESS)
def test_a_bomb_fails_in_bounded_memory(serve, encoding):
    bomb = COMPRESS[encoding](bytes(40_000_000))
    server = serve({"/": response(bomb, headers={"Content-Encoding": encoding}), "/ok": response()})
    fetch(server.url("/ok"))
    tracemalloc.start()
    try:
        assert failure(server.url(), max_size=1_000_000).kind == "overrun"
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert server.paths.count("/") == 1


ENDLESS = {
    "malformed body": (OK + b"oops\r\n\r\n", b"x" * 9999),
    "malformed headers": (OK, b"oops\r\n" * 999),
    "body": (OK + b"\r\n", b"x" * 9999),
    "chunks": (OK + CHUNKED + b"\r\n", b"fff\r\n" + b"x" * 0xFFF + b"\r\n"),
    "headers": (OK, b"X: y\r\n" * 999),
    "interim responses": (b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 99),
    "trailers": (OK + CHUNKED + b"\r\n0\r\n", b"X: " + b"y" * 999 + b"\r\n"),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_response_fails_by_its_size(serve, name):
    start, more = ENDLESS[name]
    server = serve({"/": lambda _: itertools.chain([start], itertools.repeat(more))})
    error = failure(server.url(), max_size=500_000, timeout=2, retries=0)
    assert error.kind == "overrun"
    assert "large" in error.cause


def test_a_dripping_response_fails_by_the_timeout(serve):
    def drip(_):
        yield OK + b"\r\n"
        while not server.closing.wait(0.01):
            yield b"x"

    server = serve({"/": drip})
    error = failure(server.url(), timeout=0.2, retries=0, robots=False)
    assert (error.kind, "timeout" in error.cause) == ("overrun", True)


def test_a_bad_status_names_the_url_and_its_cause_does_not(serve):
    server = serve({"/gone": response(b"why", 410)})
    error = failure(server.url("/gone"))
    assert (error.kind, error.cause) == ("http", "HTTP 410 Gone")
    assert error.message == f"{server.url('/gone')}: HTTP 410 Gone"
    assert fetch(server.url("/gone"), allow=[410]).body == b"why"


def test_a_closed_port_is_a_network_failure():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        error = failure(f"http://127.0.0.1:{unlistening.getsockname()[1]}/", retries=0)
    assert (error.kind, error.cause) == ("network", "robots.txt cannot be read: could not connect")


def test_cancelling_closes_the_connection_and_frees_the_slot(serve):
    def hang(_):
        try:
            yield OK + b"\r\n"
            while not server.closing.wait(0.01):
                yield b"x"
        finally:
            hung_up.append(True)

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fetch_all, client, [server.url("/hang")] * 5)
            await until(lambda: "/hang" in server.paths)
            nursery.cancel_scope.cancel()
        await until(lambda: hung_up)
        return await client.fetch(request(server.url()))

    async def until(condition):
        with trio.fail_after(20):
            while not condition():  # noqa: ASYNC110
                await trio.sleep(0.005)

    hung_up = []
    server = serve({"/hang": hang, "/": response(b"ok")})
    assert run(scenario, concurrency=1).body == b"ok"
    assert server.paths == ["/robots.txt", "/hang", "/"]


def test_many_requests_each_get_their_own_answer_over_few_connections(serve):
    server = serve({"*": lambda received: response(received.path)})
    paths = [f"/{case}/{n}" for n in range(150) for case in "pP"]
    pages = run(lambda client: fetch_all(client, [server.url(path) for path in paths]))
    assert [page.body.decode() for page in pages] == paths
    assert server.connections <= 8


def test_connections_that_the_server_closes_are_replaced(serve):
    closing = {"Connection": "close"}
    server = serve({"*": lambda received: (response(received.path, headers=closing),)})
    paths = [f"/{n}" for n in range(150)]
    pages = run(lambda client: fetch_all(client, [*map(server.url, paths)], retries=0, timeout=9))
    assert [page.body.decode() for page in pages] == paths


@pytest.mark.parametrize(
    ("name", "trusted", "accepted"),
    [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("other.test", True, False)],
)
def test_tls_is_verified(serve, monkeypatch, tmp_path, name, trusted, accepted):
    authority = trustme.CA()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem") if trusted else "")
    server = serve({"/": response(b"ok"), "/odd": ODD["no colon"]}, tls=context)
    if accepted:
        assert fetch(server.url("/odd")).body == b"ok"
        assert fetch(server.url()).body == b"ok"
    else:
        assert "certificate is not trusted" in failure(server.url()).cause
        assert (server.connections, server.requests) == (1, [])


def test_slow_libraries_stay_unloaded():
    code = """if True:
        import sys, scraper.web.settings
        assert not {"trio", "pycurl"} & set(sys.modules)
        import scraper.web.client
        assert not {"httpx", "publicsuffixlist"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
