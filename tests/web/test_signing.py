"""A request can be signed with a secret, and neither is stored or shown."""

import hmac
import os
from base64 import b64encode
from hashlib import sha256
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from scraper.values.secrets import Vault
from tests.functions.support import mistake_in
from tests.support import cli, read_jsonl, run, save

KEY = "zq-signing-key"
SPEC = """
    args: {url: ""}
    env: [KEY]
    http: {cache: 1h, retries: 0}
    graphs:
      start:
        - each: [a, b, denied]
        - let: {signature: "${hmac(env.KEY, item, 'sha1', 'base64')}"}
        - sleep: 300ms
        - fetch: ${url}/${item}?s=${signature}
          headers:
            Authorization: Basic ${base64('me:' + env.KEY)}
            X-Digest: ${sha256(hmac('public', env.KEY))}
        - extract: {next: {css: a, as: url}, echo: p}
        - log: ${page.url} ${item.echo}
        - fetch: ${item.next}
        - write: out.jsonl
"""


def signature_of(name):
    return b64encode(hmac.digest(KEY.encode(), name.encode(), "sha1")).decode()


@pytest.mark.parametrize("options", [[], ["--workers", "2"]])
def test_signed_requests_survive_stops_and_leave_nothing_behind(site, folder, options):
    basic = b64encode(f"me:{KEY}".encode()).decode()
    digest = sha256(hmac.new(b"public", KEY.encode(), "sha256").hexdigest().encode()).hexdigest()

    def answer(request):
        url = urlsplit(request.path)
        assert parse_qs(url.query)["s"] == [signature_of(url.path.rpartition("/")[2])]
        if url.path.startswith("/next"):
            return "done"
        assert request.headers["Authorization"] == f"Basic {basic}"
        assert request.headers["X-Digest"] == digest
        page = f"<a href='/next{request.path}'>next</a><p>{request.path} {basic} {digest}</p>"
        return 403 if url.path == "/denied" else 200, {}, page

    site.pages |= dict.fromkeys(["/a", "/b", "/denied", "/next/a", "/next/b"], answer)
    spec = SPEC.replace("cache: 1h, ", "") if options else SPEC
    command, env = ["run", save(spec), f"url={site.url}", *options], os.environ | {"KEY": KEY}
    signatures = [signature_of(name) for name in ("a", "b", "denied")]
    hidden = [KEY, basic, digest, *signatures, *(quote(each, safe="") for each in signatures)]
    for limit in (["--max-requests", "2"], []):
        result = cli(*command, *limit, env=env)
        left = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
        left.append((result.stdout + result.stderr).encode())
        assert not [each for each in hidden for data in left if each.encode() in data]
    assert "403" in result.stderr
    echoes = sorted(row["echo"] for row in read_jsonl("out.jsonl"))
    assert echoes == ["/a?s=*** *** ***", "/b?s=*** *** ***"]


@pytest.mark.parametrize(
    "call",
    ["sha256(env.K)", "base64(env.K)", "hmac(env.K, 'a')", "hmac('a', env.K)", "quote(env.K)"],
)
def test_the_result_is_a_secret(call):
    assert mistake_in(f"len({call})", env=["K"]).code == "secret-leak"


def test_a_loop_cannot_nest_calls_without_end(folder, monkeypatch):
    monkeypatch.setenv("K", KEY)
    outcome = run("""
        env: [K]
        graphs:
          start:
            - let: {s: "${env.K}"}
            - {label: again, let: {s: "${hmac(s, s)}"}}
            - if: ${now() > from_seconds(0)}
              then: [goto: again]
    """)
    assert [each.kind for each in outcome.failures] == ["overrun"]


def test_many_signatures_displace_no_token():
    vault = Vault({"KEY": KEY})
    vault.learn("a-login-token")
    digests = [sha256(b"%d" % n).hexdigest() for n in range(40_000)]
    for each in digests:
        vault.learn_signature(each)
    assert vault.mask(f"a-login-token s%3d{digests[-15_000]}0") == "*** s%3d***0"
