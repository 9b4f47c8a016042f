"""Rate limits as APIs announce them, on a virtual clock."""

import httpx
import pytest
import trio

from scraper.web.settings import Skipped
from tests.web.calls import Web

NOW = 1_700_000_000
DATE = {"Date": "Tue, 14 Nov 2023 22:13:20 GMT"}
FORTY_SECONDS = [
    {"Retry-After": "40"},
    {"Retry-After": "40", "X-RateLimit-Reset": "900"},
    {"X-RateLimit-Reset": "40"},
    {"X-RateLimit-Reset": f"{NOW + 40}", "X-RateLimit-Remaining": "0"},
    {"X-Rate-Limit-Reset": f"{NOW + 40}000"},
    {"X-RateLimit-Reset": "2023-11-14T22:14:00Z"},
    {"X-RateLimit-Reset": "Tue, 14 Nov 2023 22:14:00 GMT"},
    {"X-RateLimit-Reset": "Tue Nov 14 2023 23:14:00 GMT+0100 (Central European Standard Time)"},
    {"X-RateLimit-Reset": f"{NOW + 41}.5", "X-RateLimit-Reset-After": "40.0"},
    {"RateLimit-Reset": "40", "RateLimit-Remaining": "0"},
    {"RateLimit": "limit=100, remaining=0, reset=40"},
    {"RateLimit": '"default";r=0;t=40'},
    {"RateLimit": '"second";r=0;t=1, "minute"; r=0; t=40, "day";r=70;t=3000;pk=:dD0x:'},
    {
        "x-ratelimit-reset-tokens": "0m39s1000ms",
        "x-ratelimit-remaining-tokens": "0",
        "x-ratelimit-reset-requests": "6m0s",
        "x-ratelimit-remaining-requests": "59",
    },
    {"acme-ratelimit-requests-reset": "2023-11-14T22:14:00Z"},
]


def refusing_once(status, headers):
    answers = iter([httpx.Response(status, headers=DATE | headers)])
    return Web(lambda _: next(answers, httpx.Response(200)))


@pytest.mark.parametrize("headers", FORTY_SECONDS)
@pytest.mark.parametrize("status", [403, 429])
def test_the_host_is_paused_until_the_quota_is_renewed(status, headers):
    web = refusing_once(status, headers)
    pages = web.fetch_all(["http://a/1", "http://a/2"], per_host=1)
    assert ([page.status for page in pages], web.times) == ([200, 200], [0, 40, 40])


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"X-RateLimit-Reset": f"{NOW + 40}", "X-RateLimit-Remaining": "4999"},
        {"RateLimit": '"default";r=9;t=40'},
        {"RateLimit": "limit=100, remaining=9, reset=40"},
        {"X-RateLimit-Reset": "soon"},
    ],
)
def test_a_quota_that_is_not_used_up_explains_no_refusal(headers):
    [error] = refusing_once(403, headers).fetch_all(["http://a/"])
    assert error.cause == "HTTP 403 Forbidden"
    web = refusing_once(429, headers)
    web.fetch_all(["http://a/"])
    assert 0.25 <= web.times[1] <= 0.5


def test_a_server_error_does_not_wait_for_the_quota():
    web = refusing_once(500, {"X-RateLimit-Reset": "40"})
    web.fetch_all(["http://a/"])
    assert web.times[1] <= 0.5


@pytest.mark.parametrize(("allowed", "status"), [(403, 200), (429, 403)])
def test_a_rate_limit_is_an_answer_only_if_429_is_allowed(allowed, status):
    [page] = refusing_once(403, {"Retry-After": "1"}).fetch_all(["http://a/"], allow=[allowed])
    assert page.status == status


def test_a_rate_limit_on_robots_txt_is_not_the_lack_of_one():
    limit = httpx.Response(403, headers={"Retry-After": "5"})
    answers = iter([limit, httpx.Response(200, text="User-agent: *\nDisallow: /")])
    [result] = Web(robots=lambda: next(answers)).fetch_all(["http://a/"])
    assert isinstance(result, Skipped)


def test_no_request_of_many_is_lost_to_a_small_quota():
    served = []

    def one_a_minute(_):
        if served and trio.current_time() < served[-1] + 60:
            return httpx.Response(403, headers={"Retry-After": "60"})
        served.append(trio.current_time())
        return httpx.Response(200)

    Web(one_a_minute, latency=lambda _: 0.1).fetch_all([f"http://a/{n}" for n in range(40)])
    assert len(served) == 40


def test_a_limit_that_never_lifts_uses_up_the_retries():
    web = Web(lambda _: httpx.Response(403, headers={"Retry-After": "60"}))
    [error] = web.fetch_all(["http://a/"])
    assert (error.cause, web.times) == ("HTTP 403 Forbidden", [0, 60, 120, 180])
