"""What real sites do, met by a spec with no settings."""

import gzip
import itertools
import ssl

import pytest
import trustme

from tests.rawserver import redirect, response
from tests.support import run
from tests.web.calls import failure, fetch

pytestmark = pytest.mark.usefixtures("folder")
OK = b"HTTP/1.1 200 OK\r\n"
PAGE = "<h1>café</h1>"
FINE = response(PAGE, headers={"Content-Type": "text/html; charset=utf-8"})


def html(body, charset=None, **headers):
    kind = f"text/html; charset={charset}" if charset else "text/html"
    return response(body, headers={"Content-Type": kind, **headers})


def meta(content, before=""):
    return html(f'{before}<meta http-equiv="refresh" content="{content}">')


def crawl(server, http="{}"):
    return run(f"""
        http: {http}
        graphs:
          start:
            - fetch: {server.url()}
            - follow: a
              to:
                - fetch: ${{url}}
                - extract: {{title: h1}}
                - log: ${{item.title}}
    """)


ARRIVES = {
    "a mark against the header": {"/a": html(PAGE.encode("utf-16"), "latin1")},
    "a charset only in meta": {"/a": html(f"<meta charset=macintosh>{PAGE}".encode("mac-roman"))},
    "a made-up charset": {"/a": html(f"<meta charset=utf-8>{PAGE}", "klingon")},
    "raw UTF-8 in Location": {"/a": redirect("/é%20x"), "/%C3%A9%20x": FINE},
    "a cookie and the same URL": {
        "/a": lambda r: (
            FINE if "cookie" in r.headers else redirect("/a", 301, {"Set-Cookie": "a=1"})
        )
    },
    "a cut before the length": {"/a": [(FINE[:-6],), FINE]},
    "an illegal header": {"/a": FINE.replace(b"\r\n", b"\r\nBad Name: 1\r\nno colon\r\n", 1)},
    "a 429": {"/a": [response(status=429, headers={"Retry-After": "0"}), FINE]},
    "a NUL and an unclosed div": {"/a": html(f"<li><div>\0<li>{PAGE}", "utf-8")},
    "a robots.txt that fails at first": {"/robots.txt": [response(status=500), FINE], "/a": FINE},
    "a refresh": {"/a": meta("0; URL='b?x=1&amp;y'"), "/b?x=1&y": FINE},
    "a refresh header": {"/a": html("", Refresh="0;url=/b"), "/b": FINE},
}


@pytest.mark.parametrize("name", ARRIVES)
def test_the_page_arrives(serve, name):
    outcome = crawl(serve({"/": html("<a href=/a></a>"), **ARRIVES[name]}))
    assert (outcome.logs, outcome.ok) == (["café"], True)


def test_links_are_read_as_a_browser_reads_them(serve):
    links = "".join(f"<a href='{href}'></a>" for href in ("P/A", "http://[", "p/a", "no"))
    start = f"<!-- <base href=/wrong/> -->{links}{'<p>' * 3000}<base href=/x/><base href=/y/>"
    robots = b"\xef\xbb\xbfUser-agent: *\nDisallow: /x/no"
    server = serve({"/": html(start), "/robots.txt": response(robots), "*": FINE})
    summary = crawl(server).summary
    assert sorted(server.paths) == ["/", "/robots.txt", "/x/P/A", "/x/p/a"]
    assert (summary.links_left, summary.skipped) == ({"invalid": 1}, 1)


def test_each_trap_costs_one_flow(serve):
    def drip(_):
        yield OK + b"\r\n"
        while not server.closing.wait(0.01):
            yield b"x"

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    untrusted = serve({"*": FINE}, tls=context)
    traps = {
        "/endless": lambda _: itertools.chain([OK + b"\r\n"], itertools.repeat(bytes(99_999))),
        "/drip": drip,
        "/bomb": html(gzip.compress(bytes(9_000_000)), **{"Content-Encoding": "gzip"}),
        "/loop": redirect("/loop"),
        "/tick": meta("0;url=/tock"),
    }
    links = "".join(f"<a href={path}></a>" for path in [*traps, "/a", untrusted.url()])
    server = serve({"/": html(links), "/a": FINE, "/tock": meta("0;/tick"), **traps})
    outcome = crawl(server, "{timeout: 1s, max_size: 1MB, retries: 0}")
    assert (outcome.logs, outcome.summary.failed) == (["café"], len(traps) + 1)


def test_a_sites_credentials_do_not_follow_its_redirect_nor_the_links_beyond(serve):
    other = serve({"/": html("<a href=/a></a>"), "/a": FINE}, host="127.0.0.2")
    server = serve({"/": redirect(other.url())})
    assert crawl(server, "{headers: {Authorization: x, Cookie: a=1}}").logs == ["café"]
    assert "authorization" in server.requests[-1].headers
    assert not any({"authorization", "cookie"} & set(r.headers) for r in other.requests)


@pytest.mark.parametrize(
    "answer",
    [
        meta("0,/b"),
        meta(" 0.5 ; url = /b "),
        meta("0;url=/b", before="<title>x</title>" * 400 + "<meta http-equiv=x>"),
        html("<META HTTP-EQUIV=Refresh CONTENT=0;URL=/b>" + " " * 9999),
        meta("0;url=../b", before="<base href=/x/>"),
    ],
)
def test_an_immediate_refresh_is_a_redirect(serve, answer):
    server = serve({"/": answer, "/b": FINE})
    assert fetch(server.url(), method="POST", body=b"x").url == server.url("/b")
    assert (server.requests[-1].method, server.requests[-1].body) == ("GET", b"")


@pytest.mark.parametrize(
    "answer",
    [
        meta("5;url=/b"),
        meta("0"),
        meta("0;url=/#top"),
        meta("0;url=app://open"),
        meta("0;url=/b", before="<noscript>"),
        meta("0;url=/b", before="<body><noscript>"),
        meta("0;url=/b", before="<!--"),
        meta("0;url=/b", before="<script>"),
        meta("0;url=/b").replace(b"text/html", b"text/plain"),
    ],
)
def test_any_other_refresh_is_left_alone(serve, answer):
    server = serve({"/": answer})
    assert (fetch(server.url(), robots=False).url, server.paths) == (server.url(), ["/"])


def test_a_refresh_loop_ends(serve):
    server = serve({"/": meta("0;/b"), "/b": meta("0;/")})
    assert failure(server.url()).cause == "more than 20 redirects"
