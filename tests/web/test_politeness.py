"""robots.txt, pauses and limits. Whatever concerns time runs on a virtual clock."""

import random
from functools import partial
from itertools import pairwise

import httpx
import pytest
import trio

from scraper.values.failures import Failure
from scraper.web.settings import Skipped
from tests.rawserver import redirect, response
from tests.web.calls import Web, failure, fetch, fetch_all, request, run

RULES = "User-agent: *\nDisallow: /no\n"
DATE = "Sun, 06 Nov 1994 08:49:{} GMT"


def pages(count, host="a"):
    return [f"http://{host}/{n}" for n in range(count)]


def first_then_fine(*answers):
    rest = iter(answers)
    return lambda _: next(rest, httpx.Response(200))


@pytest.mark.parametrize(
    "routes",
    [
        {"/robots.txt": response(RULES)},
        {"/robots.txt": response(b"\xef\xbb\xbf" + RULES.encode())},
        {"/robots.txt": response(RULES.encode("utf-16"))},
        {"/robots.txt": response(b"# caf\xe9\r" + RULES.replace("\n", "\r").encode())},
        {"/robots.txt": response(RULES + "# padding\n" * 99_999)},
        {"/robots.txt": response("User-agent: scraper\nDisallow: /no\nUser-agent: *\nDisallow: /")},
        {"/robots.txt": redirect("/rules"), "/rules": response(RULES)},
        {"/robots.txt": [response(status=503), response(RULES)]},
    ],
)
def test_robots_txt_holds_on_every_hop(serve, routes):
    server = serve({**routes, "/hop": redirect("/no"), "/": response(b"ok")})
    urls = [server.url(path) for path in ("/no", "/hop", "/")]
    direct, hopped, page = run(lambda client: fetch_all(client, urls, max_size=99))
    assert (type(direct), type(hopped), page.body) == (Skipped, Skipped, b"ok")
    assert "/no" not in server.paths


@pytest.mark.parametrize("answer", [response(RULES, 403), redirect("/robots.txt"), response()])
def test_without_robots_txt_all_is_allowed(serve, answer):
    assert fetch(serve({"/robots.txt": answer, "/no": response()}).url("/no")).status == 200


@pytest.mark.parametrize("options", [{"robots": False}, {"method": "POST"}])
def test_robots_txt_is_not_read_where_it_does_not_apply(serve, options):
    server = serve({"/robots.txt": response(RULES), "/no": response()})
    fetch(server.url("/no"), **options)
    assert server.paths == ["/no"]


@pytest.mark.parametrize("status", [429, 503])
def test_nothing_is_fetched_while_robots_txt_fails(serve, status):
    server = serve({"/robots.txt": response(status=status)})
    assert failure(server.url()).cause.startswith(f"robots.txt cannot be read: HTTP {status}")
    assert server.paths == ["/robots.txt"] * 4


def test_robots_txt_is_read_once_tried_again_and_refreshed():
    web = Web(robots=lambda: httpx.Response(status, text=text))
    status, text = 500, ""

    async def outcome(client):
        results = await fetch_all(client, ["http://a/no"] * (1 if status == 500 else 9), retries=0)
        return {type(result).__name__ for result in results}, web.robots_reads

    async def scenario(client):
        nonlocal status, text
        assert await outcome(client) == ({"RequestFailure"}, 1)
        status = 200
        await trio.sleep(60)
        assert await outcome(client) == ({"Page"}, 2)
        text = RULES
        await trio.sleep(80_000)
        assert await outcome(client) == ({"Page"}, 2)
        await trio.sleep(10_000)
        assert await outcome(client) == ({"Skipped"}, 3)
        status = 500
        await trio.sleep(86_400)
        assert await outcome(client) == ({"Skipped"}, 4)

    web.run(scenario)


@pytest.mark.parametrize(("outage", "lost", "reads"), [(5, 4, 5), (9999, 100, 7)])
def test_a_queue_waits_a_minute_for_robots_txt_to_come_back(outage, lost, reads):
    web = Web(robots=lambda: httpx.Response(503 if trio.current_time() < outage else 404))

    async def scenario(client):
        results = await fetch_all(client, pages(100), retries=0)
        return sum(isinstance(each, Failure) for each in results), trio.current_time() <= 60

    assert (web.run(scenario), web.robots_reads) == ((lost, True), reads)
    assert all(at >= outage for at in web.times)


def test_another_request_takes_over_a_cancelled_read_of_robots_txt():
    answers = iter([httpx.Response(503, headers={"Retry-After": "9"}), httpx.Response(404)])

    async def impatient(client):
        with trio.move_on_after(2):
            await client.fetch(request("http://a/"))

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(impatient, client)
            await trio.sleep(1)
            return await client.fetch(request("http://a/"))

    assert Web(robots=lambda: next(answers)).run(scenario).status == 200


@pytest.mark.parametrize(("crawl_delay", "delay", "gap"), [(5, 2, 5), (0, 2, 2), (1e9, 0, 3600)])
def test_requests_are_spaced_by_the_longer_delay(crawl_delay, delay, gap):
    web = Web(robots=f"User-agent: *\nCrawl-delay: {crawl_delay}")
    web.fetch_all(pages(3), delay=delay)
    assert web.times == [gap, 2 * gap, 3 * gap]


def test_back_off_grows_and_ends():
    web = Web(lambda _: httpx.Response(502))
    [error] = web.fetch_all(pages(1))
    assert error.message == "http://a/0: HTTP 502 Bad Gateway, after 4 attempts"
    for attempt, (before, after) in enumerate(pairwise(web.times)):
        assert 0.25 <= (after - before) / 2**attempt <= 0.5


@pytest.mark.parametrize(
    ("headers", "pause"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": DATE.format(50), "Date": DATE.format(10)}, 40),
        ({"Retry-After": "9" * 999}, 3600),
    ],
)
def test_retry_after_pauses_its_host_and_no_other(headers, pause):
    web = Web(first_then_fine(httpx.Response(429, headers=headers)))

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fetch_all, client, pages(1))
            await trio.sleep(1)
            await fetch_all(client, pages(3) + pages(2, "b"))

    web.run(scenario, concurrency=1)
    assert web.times == [0, 1, 1] + [pause] * 4


@pytest.mark.parametrize("value", ["1", DATE.format(11)])
def test_retry_after_over_a_real_connection(serve, value):
    busy = response(status=429, headers={"Retry-After": value, "Date": DATE.format(10)})
    server = serve({"/": [busy, response(b"ok")]})
    assert fetch(server.url(), robots=False).body == b"ok"
    assert server.requests[1].time - server.requests[0].time >= 0.99


@pytest.mark.parametrize("value", ["soon", "-1", "nan", "", DATE.format(10)])
def test_a_useless_retry_after_leaves_the_usual_back_off(value):
    web = Web(first_then_fine(httpx.Response(503, headers={"Retry-After": value})))
    web.fetch_all(pages(1))
    assert 0.25 <= web.times[1] <= 0.5


def test_the_timeout_covers_all_hops_but_not_the_queue():
    web = Web(lambda _: httpx.Response(302, headers={"Location": "/"}), latency=lambda _: 12)
    errors = web.fetch_all(pages(4), retries=0, per_host=1)
    assert ([error.kind for error in errors], len(web.requests)) == (["overrun"] * 4, 12)


def test_a_healthy_host_goes_from_two_requests_at_once_to_eight():
    web = Web(latency=lambda _: 0.1)
    web.fetch_all(pages(200))
    assert (web.times.count(0), max(web.crowds)) == (2, 8)


def test_a_failing_host_goes_back_to_two():
    web = Web(lambda _: httpx.Response(500 if len(web.requests) > 100 else 200), lambda _: 0.1)
    web.fetch_all(pages(200), retries=0)
    assert (max(web.crowds[:100]), max(web.crowds[120:])) == (8, 2)


def test_a_host_that_slows_under_load_is_not_pushed_to_eight():
    web = Web(latency=lambda _: 0.1 if web.crowds[-1] <= 3 else 1)
    web.fetch_all(pages(500))
    assert sum(web.crowds) / len(web.crowds) < 4.5


def test_a_number_fixes_the_limit():
    web = Web(lambda _: httpx.Response(500), latency=lambda _: 1)
    web.fetch_all(pages(60), per_host=20, retries=0)
    assert web.times == [0] * 20 + [1] * 20 + [2] * 20


def test_slow_hosts_cannot_keep_all_the_slots():
    web = Web(latency=lambda request: 0.01 if request.url.host == "fast" else 10)
    urls = pages(50, "slow") + pages(50, "slower") + pages(50, "fast")
    web.run(lambda client: fetch_all(client, urls, per_host=8), concurrency=4)
    fast = [at for at, r in zip(web.times, web.requests, strict=True) if r.url.host == "fast"]
    assert (max(web.crowds), max(fast) < 11) == (4, True)


@pytest.mark.parametrize("arrival", [1, 25])
def test_a_host_that_comes_late_finds_a_slot_free_of_slow_ones(arrival):
    web = Web(latency=lambda request: 0.01 if request.url.host == "fast" else 10)

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            for name in "abcd":
                nursery.start_soon(partial(fetch_all, client, pages(40, name), per_host=8))
            await trio.sleep(arrival)
            await fetch_all(client, pages(50, "fast"))
            return trio.current_time() - arrival

    assert (web.run(scenario, concurrency=16) < 1, max(web.crowds)) == (True, 16)


@pytest.mark.parametrize("seed", range(10))
def test_no_mix_of_cancellations_and_pauses_loses_a_slot_or_a_request(seed):
    chance = random.Random(seed)
    busy = {"Retry-After": "2"}
    web = Web(
        lambda _: httpx.Response(chance.choice([200, 200, 200, 429]), headers=busy),
        latency=lambda _: chance.choice([0.5, 1]),
    )

    async def one(client):
        options = {"per_host": chance.choice([None, 1, 3]), "delay": chance.choice([0, 0, 1])}
        with trio.move_on_after(chance.choice([0, 1, 2, 5, 9999])):
            [result] = await fetch_all(client, pages(1, chance.choice("abcd")), **options)
            assert isinstance(result, Failure) or result.status == 200

    async def scenario(client):
        async with trio.open_nursery() as nursery:
            for _ in range(80):
                nursery.start_soon(one, client)
        assert (trio.current_time() < 9999, max(web.crowds) <= 5) == (True, True)
        await trio.sleep(9)
        web.answer, web.crowds = lambda _: httpx.Response(200), []
        await fetch_all(client, pages(9), per_host=9)
        assert max(web.crowds) == 5

    web.run(scenario, concurrency=5)


@pytest.mark.parametrize(
    ("agent", "ours", "others"),
    [
        ("Scraper/0.1", ["scraper", "SCRAPER*", "Scraper/0.1"], ["scrape", "s", "scraper-x"]),
        ("Foo-Bot/2 (+https://shop.test/bot; me@mail.test)", ["foo-bot"], ["foo", "bot", "mail"]),
        ("Mozilla/5.0 (compatible; Foo Bot/1.0)", ["Foo Bot"], ["Moz", "Foo B"]),
    ],
)
def test_a_group_is_ours_only_by_a_whole_name(agent, ours, others):
    for name in ours + others:
        web = Web(robots=f"User-agent: {name} # a bot\nAllow: /\n\nUser-agent: *\nDisallow: /")
        [result] = web.fetch_all(pages(1), user_agent=agent)
        assert isinstance(result, Skipped) == (name in others), name
