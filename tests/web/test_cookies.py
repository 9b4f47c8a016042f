import httpx
import pytest

from scraper.values.placeholders import PageCodec
from scraper.values.secrets import Vault
from scraper.web.cookies import MAX_PER_DOMAIN, Jar
from scraper.web.sessions import Sessions
from tests.rawserver import redirect, response
from tests.web.calls import Web, fetch, request, run

HOME = "https://www.shop.co.uk/a/b"


def setting(cookie):
    return {"Set-Cookie": cookie}


def test_each_hop_sends_the_current_cookies(serve):
    hops = [redirect("/", headers=setting(f"step={n}".encode() + b"\xe9")) for n in (1, 2)]
    server = serve({"/": [*hops, response(b"ok")]})
    assert fetch(server.url(), robots=False).body == b"ok"
    assert [r.headers.get("cookie") for r in server.requests] == [None, "step=1é", "step=2é"]


def test_a_cookie_set_by_hand_wins_until_the_site_replaces_it(serve):
    server = serve(
        {
            "/first": response(headers=[("Set-Cookie", "a=jar"), ("Set-Cookie", "b=jar")]),
            "/": [redirect("/", headers=setting("a=new")), response()],
        }
    )

    async def scenario(client):
        await client.fetch(request(server.url("/first")))
        await client.fetch(request(server.url(), headers={"Cookie": "a=hand; c=hand"}))

    run(scenario)
    sent = [r.headers["cookie"] for r in server.requests[2:]]
    assert sent == ["a=hand; c=hand; b=jar", "c=hand; a=new; b=jar"]


@pytest.mark.parametrize(
    ("lines", "url", "sent"),
    [
        (["a=1"], "http://www.shop.co.uk:81/a", "a=1"),
        (["a=1"], "https://www.shop.co.uk/ab", None),
        (["a=1"], "https://sub.www.shop.co.uk/a/b", None),
        (["a=1; Domain=.SHOP.co.uk; Path=/"], "https://img.shop.co.uk/", "a=1"),
        (["a=1; Domain=shop.co.uk"], "https://myshop.co.uk/a/b", None),
        (["a=1; Domain=co.uk"], "https://other.co.uk/a/b", None),
        (["a=1; Domain=other.co.uk"], "https://other.co.uk/a/b", None),
        (["a=1; Secure"], "http://www.shop.co.uk/a/b", None),
        (["a=1; secure; HttpOnly; Unknown=1"], HOME, "a=1"),
        (["a=1; Path=/", "a=2; Path=/a/"], HOME, "a=2; a=1"),
        (['a = {"x": "y=z"} ', "bare", "empty="], HOME, 'a={"x": "y=z"}; bare; empty='),
        (["a=1", "a=; Max-Age=0"], HOME, None),
        (["a=1", "a=; Expires=Thu, 01-Jan-70 00:00:00 GMT"], HOME, None),
        (["a=1; Expires=Sun Nov  6 08:49:37 1994"], HOME, None),
        (["a=1; Max-Age=99; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], HOME, "a=1"),
        (["a=1; Expires=Fri, 31 Dec 9999 23:59:59 GMT"], HOME, "a=1"),
        (["a=1; Expires=31 Feb 2001 00:00:00; Max-Age=soon"], HOME, "a=1"),
        (["a=1; Max-Age=" + "9" * 999], HOME, "a=1"),
        (["a=" + "x" * 5000, "b=\x01"], HOME, None),
    ],
)
def test_cookies_go_where_a_browser_sends_them(lines, url, sent):
    web = Web(lambda _: httpx.Response(200, headers=[("Set-Cookie", line) for line in lines]))

    async def scenario(client):
        await client.fetch(request(HOME))
        await client.fetch(request(url))

    web.run(scenario)
    assert web.requests[1].headers.get("cookie") == sent


def test_sessions_are_saved_when_they_change_and_restored_whole():
    sessions, restored, codec = Sessions(), Sessions(), PageCodec(Vault({"USER": "alice"}))
    assert sessions.changed(codec) is None
    jar = sessions["a"].jar
    jar.receive(b"session=\xff:alice; Secure", HOME)
    jar.receive(b"kept=1; Max-Age=999; Domain=shop.co.uk", HOME)
    stored = sessions.changed(codec)
    restored.restore(stored, codec)
    assert (set(restored["a"].jar), b"alice" in stored) == (set(jar), False)
    jar.receive(b"session=\xff:alice; Secure", HOME)
    assert sessions.changed(codec) is None
    jar.receive(b"session=; Max-Age=-1", HOME)
    assert b"session" not in sessions.changed(codec)


def test_a_flood_of_cookies_is_bounded_and_spares_the_session():
    jar = Jar()
    jar.receive(b"session=1", HOME)
    for n in range(999):
        jar.receive(b"t%d=1; Max-Age=999" % n, HOME)
    names = [cookie.name for cookie in jar]
    assert (len(names), names[0], names[-1]) == (MAX_PER_DOMAIN, "session", "t998")
