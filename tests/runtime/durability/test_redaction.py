"""A secret that a site repeats stays out of the journal, and a resume gives the same rows."""

from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from scraper import Refused
from tests.runtime.crashing import crash_everywhere
from tests.support import read_jsonl, run

pytestmark = pytest.mark.usefixtures("folder")

# The page is stored with the dispatched flow, and its links with the followed ones.
SPEC = """
args: {url: ""}
env: [PIN]
http: {%s}
graphs:
  enter:
    - {fetch: "${url}/token", headers: {X-Pin: "${env.PIN}"}}
    - let: {headers: {X-Key: "${page.text}"}}
  start:
    - fetch: ${url}/
      %s
    - changed: ${page.text}
    - {follow: a, to: [fetch: "${url}"]}
    - dispatch:
        - {fetch: "${url}/a", put: other}
        - extract: {greeting: h1, product: h2}
        - write: out.jsonl
"""
WITH_PIN = SPEC % ("", 'query: {key: "${env.PIN}"}')
WITH_LOGIN = SPEC % ("login: enter", "")


@pytest.fixture
def args(site):
    def listing(request):
        key = request.headers["X-Key"] or unquote(request.path.partition("=")[2])
        return f"<h1>Hello, {key}</h1><h2>zqpin and tea</h2><a href='/b?key={quote(key)}'></a>"

    def token(request):
        return f"zqtoken+{site.paths.count('/token')}=="

    site.pages |= {"/": listing, "/a": "", "/b": "", "/token": token}
    return {"url": site.url}


def stored():
    return b"".join(path.read_bytes() for path in Path(".scraper").rglob("*") if path.is_file())


@pytest.mark.parametrize("pin", ["zqpin", "zqé1", "zqé1 and more"])
def test_a_value_from_env(site, args, pin):
    run(WITH_PIN, args, max_requests=1, env={"PIN": pin})
    assert b"Hello" in stored()
    assert b"Hello, zq" not in stored() and b"key=zq" not in stored()
    assert run(WITH_PIN, args, env={"PIN": pin}).ok
    greeting = f"Hello, {pin if len(pin) < 8 else '***'}"
    assert read_jsonl("out.jsonl") == [{"greeting": greeting, "product": "zqpin and tea"}]
    assert f"/b?key={quote(pin)}" in site.paths


def test_another_short_value_never_changes_honest_text(args):
    run(WITH_PIN, args, max_requests=1, env={"PIN": "tea"})
    with pytest.raises(Refused, match="`PIN` has another value"):
        run(WITH_PIN, args, env={"PIN": "milk"})
    for mode in ("fresh", "run"):
        # The two flows that cannot be read are behind `changed`, so they are not dropped silently.
        assert run(WITH_PIN, args, env={"PIN": "milk"}, mode=mode).summary.failed == 2
    run(WITH_PIN, args, env={"PIN": "soda"})
    assert read_jsonl("out.jsonl") == [{"greeting": "Hello, soda", "product": "zqpin and tea"}]


@pytest.mark.parametrize(("pin", "link"), [("one", "zqtoken%2B1%3D%3D"), ("two", "***")])
def test_a_token_from_a_login(site, args, pin, link):
    run(WITH_LOGIN, args, max_requests=2, env={"PIN": "password-one"})
    assert b"Hello" in stored() and b"zqtoken" not in stored()
    assert run(WITH_LOGIN, args, env={"PIN": f"password-{pin}"}).ok
    assert read_jsonl("out.jsonl") == [{"greeting": "Hello, ***", "product": "zqpin and tea"}]
    assert f"/b?key={link}" in site.paths
    assert b"zqtoken" not in stored()


@pytest.mark.parametrize("pin", ["1", "n", '"', '"n1', "],["])
def test_a_value_that_is_everywhere_changes_no_row(pin):
    text = """
        env: [PIN]
        graphs:
          start:
            - each: [n1, "\\"\\n", n1, "11"]
            - {once: "${item}", across_runs: true}
            - once: ${item}
            - {window: 2, aggregate: {all: "${list(item)}"}}
            - {write: out.jsonl, from: "${item.all}", append: true}
    """
    assert crash_everywhere(text, lambda: read_jsonl("out.jsonl"), env={"PIN": pin}) > 10


@pytest.mark.parametrize("setting", ["e", "de", "true"])
def test_a_setting_is_no_secret_and_may_change(args, setting):
    run(WITH_PIN, args, max_requests=1, env={"PIN": setting})
    assert f"Hello, {setting}<".encode() in stored()
    assert run(WITH_PIN, args, env={"PIN": "other"}).ok


@pytest.mark.parametrize("hosts", [("127.0.0.1", "127.1"), ("elsewhere", "127.0.0.1")])
def test_waiting_flows_are_found_whether_or_not_their_host_is_still_a_secret(site, hosts):
    site.pages["/"] = "here"
    text = f"""
        env: [HOST]
        graphs:
          start:
            - each: ${{range(40)}}
            - {{visit: "{site.url}/?${{item}}", to: [fetch: "${{url}}"]}}
    """
    run(text, max_requests=0, env={"HOST": hosts[0]})
    assert run(text, env={"HOST": hosts[1]}).summary.status == "finished"
