"""`cache`, for a round and across runs."""

import pytest

from scraper.values.failures import StorageError
from tests.support import codes, run

pytestmark = pytest.mark.usefixtures("folder")


def crawl(site, cache, selector="h1", **options):
    text = f"""
        env: [WORD]
        http: {{cache: {cache}}}
        graphs:
          start:
            - fetch: {site.url}/
            - follow: a
              to:
                - fetch: ${{url}}
                - extract: {{text: {selector}}}
                - log: ${{item.text.upper()}}
    """
    return run(text, env={"WORD": "admin"}, **options)


def test_selectors_can_be_worked_on_with_no_request_at_all(site):
    site.pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /no",
        "/": "".join(f"<a href=/{path}></a>" for path in ("a", "moved", "old", "no", "gone")),
        "/a": (200, {"Content-Type": "text/html; charset=koi8-r"}, b"<h1>\xc1</h1><p>admin</p>"),
        "/b": "<h1>b</h1><p>2</p>",
        "/moved": (302, {"Location": "/b"}, ""),
        "/old": (301, {"Location": "/a"}, ""),
    }
    first = crawl(site, "1h")
    site.requests.clear()
    again, other = crawl(site, "1h"), crawl(site, "1h", "p")
    assert sorted(first.logs) == sorted(again.logs) == ["B", "А"]
    assert (sorted(other.logs), site.requests, other.summary.cached) == (["2", "ADMIN"], [], 6)
    for outcome in (first, other):
        summary = outcome.summary
        assert (summary.skipped, summary.duplicates, summary.failed) == (1, 1, 1)


@pytest.mark.parametrize(
    ("field", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_a_stale_page_is_revalidated(site, field, condition):
    def page(request):
        is_same = request.headers[condition] == version
        statuses.append(304 if is_same else 200)
        return statuses[-1], {field: version}, "" if is_same else f"<h1>{version}</h1>"

    statuses, logs = [], []
    site.pages |= {"/": "<a href=/a></a>", "/a": page}
    for version in ("one", "one", "two", "two"):  # noqa: B007
        logs += crawl(site, "0s").logs
    assert (logs, statuses) == (["ONE", "ONE", "TWO", "TWO"], [200, 304, 200, 304])


def test_identical_gets_of_a_round_share_one_request(site):
    site.pages |= {"/a": "a", "/down": (403, {}, "")}
    text = f"""
        http: {{cache: round}}
        graphs:
          start:
            - each: ${{range(0, 10)}}
            - fetch: {site.url}/a
            - fetch: {site.url}/a
              headers: {{X-Half: "${{item % 2}}"}}
            - fetch: {site.url}/a?always
              cache: false
    """
    for runs in (1, 2):
        assert run(text).summary.pages == 30
        assert (site.paths.count("/a"), site.paths.count("/a?always")) == (3 * runs, 10 * runs)


def test_what_may_differ_is_not_shared(site):
    site.pages |= {"/a": "a", "/busy": (503, {}, "")}
    get = f"- {{fetch: '{site.url}/a', cache: 1h%s}}\n"
    busy = f"- {{fetch: '{site.url}/busy', cache: 1h, allow: [503]}}\n"
    variants = ["", ", session: other", ", method: POST", ", method: POST", "", ""]
    assert run("".join(get % each for each in variants) + busy * 2).ok
    assert site.paths == ["/a"] * 5 + ["/busy"] * 2


def test_a_damaged_cache_says_what_to_do(site, folder):
    site.pages["/"] = ""
    crawl(site, "1h")
    (folder / ".scraper/spec/cache.sqlite").write_text("not a database" * 99)
    with pytest.raises(StorageError, match="safe to delete"):
        crawl(site, "1h")


@pytest.mark.parametrize("value", ["true", "forever", "[1h]"])
def test_a_bad_value_is_reported(value):
    assert codes(f"- fetch: http://a.test/\n  cache: {value}") in (["bad-duration"], ["bad-value"])


def test_a_cached_page_needs_no_login_but_is_not_shown_to_another_user(site):
    site.pages |= {"/in": lambda r: (200, {"Set-Cookie": r.path[4:]}, "")}
    site.pages["/"] = lambda request: request.headers["Cookie"]
    text = f"""
        args: {{user: ann}}
        http: {{cache: 1h, login: enter}}
        graphs:
          enter: [fetch: "{site.url}/in?u=${{user}}"]
          start: [fetch: "{site.url}/", log: "${{page.text}}"]
    """
    logs = [run(text, {"user": user}).logs[0] for user in ("ann", "bob", "ann")]
    assert (logs, site.paths) == (["u=ann", "u=bob", "u=ann"], ["/in?u=ann", "/", "/in?u=bob", "/"])


@pytest.mark.parametrize(
    "choice",
    [
        "{fetch: 'URL/store', form: {city: '${city}'}}",
        "{cookies: default, replace: [{name: city, value: '${city}', domain: 127.0.0.1}]}",
    ],
)
def test_a_page_is_kept_apart_for_each_choice_that_the_spec_has_made(site, choice):
    site.pages["/store"] = lambda request: (200, {"Set-Cookie": request.body.decode()}, "")
    site.pages["/prices"] = lambda request: request.headers["Cookie"]
    steps = f"{choice}, fetch: 'URL/prices', log: '${{page.text}}'".replace("URL", site.url)
    text = f"args: {{city: ''}}\nhttp: {{cache: 1h}}\ngraphs: {{start: [{steps}]}}"
    for city in ("Oslo", "Rome", "Oslo"):
        assert run(text, {"city": city}).logs == [f"city={city}"]
    assert site.paths.count("/prices") == 2
