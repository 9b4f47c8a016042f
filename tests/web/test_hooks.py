"""A plugin's middleware and transport, under the client's own rules."""

import gzip
import socket
from pathlib import Path

import pytest
import trio

from tests.support import cli, read_jsonl, save
from tests.support import codes as codes_of
from tests.support import run as run_text

PLUGIN = """
import os
from pathlib import Path
import httpx, trio
from scraper.api import Failure
from scraper.api.web import middleware, transport

@middleware
async def signed(request, send, *, key: str, times: int = 1):
    request.headers["X-Signature"] = f"{key} {request.method} {request.url.path}"
    request.url = request.url.copy_add_param("times", times)
    return await send(request)

@middleware
async def shouted(request, send):
    response = await send(request)
    if request.url.path == "/robots.txt":
        return response
    text = response.text.upper()
    return httpx.Response(response.status_code, headers=response.headers, text=text)

@middleware
async def odd(request, send, *, how: str):
    if how == "twice":
        await send(request)
    elif how == "path":
        request.url = request.url.copy_with(path="/private")
    elif how == "break":
        request.headers["X"] = "a\\r\\nY: b"
    elif how == "fail":
        raise Failure("user", "no way")
    elif how == "bug":
        raise KeyError("oops")
    elif how == "hang":
        await trio.sleep_forever()
    response = await send(request)
    return None if how == "nothing" else response

@transport
def canned(*, word: str = "hello"):
    made = trio.current_time()
    def answer(request):
        if request.url.path == "/robots.txt":
            return httpx.Response(200, text="User-agent: *\\nDisallow: /private")
        if to := request.url.params.get("to"):
            return httpx.Response(302, headers={"Location": to})
        return httpx.Response(200, json=[word, trio.current_time() - made])
    return httpx.MockTransport(answer)

@transport
def shared(*, folder: str):
    # It answers slowly until a second process has been asked too.
    async def answer(request):
        Path(folder, f"{os.getpid()}.pid").touch()
        await trio.sleep(0.5 * (len(list(Path(folder).glob("*.pid"))) < 2))
        return httpx.Response(200, text=f"{request.headers['X-Signature']} {os.getpid()}")
    return httpx.MockTransport(answer)

@transport
def broken():
    raise ValueError("no certificate")
"""


@pytest.fixture(autouse=True)
def plugin(folder, monkeypatch):
    Path("hooks.py").write_text(PLUGIN)
    monkeypatch.setenv("KEY", "correct-horse")


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS. The transport in these tests opens no socket."""

    async def look_up(host, *_, **__):
        address = "10.0.0.1" if host == "inside.test" else "93.184.216.34"
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, 0))]

    monkeypatch.setattr(trio.socket, "getaddrinfo", look_up)


def spec(http, *nodes):
    start = "".join(f"\n    - {node}" for node in nodes)
    return f"plugins: [hooks.py]\nenv: [KEY]\nhttp: {{{http}}}\ngraphs:\n  start:{start}"


def run(http, *nodes):
    return run_text(spec(http, *nodes))


SIGNED = "middleware: [{signed: {key: '${env.KEY}'}}, shouted]"


def test_middleware_changes_every_request_and_response(site):
    cookies = {"Location": "/b", "Set-Cookie": "id=1"}
    site.pages |= {
        "/a": (307, cookies, ""),
        "/b": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"tea")),
    }
    outcome = run(SIGNED, f"{{fetch: '{site.url}/a', body: é}}", "log: ${page.text} ${page.url}")
    assert outcome.logs == [f"TEA {site.url}/b"]
    run(SIGNED, f"fetch: {site.url}/b")
    assert [(r.path, r.headers["X-Signature"], r.body) for r in site.requests[:3]] == [
        ("/a?times=1", "correct-horse POST /a", "é".encode()),
        ("/b?times=1", "correct-horse POST /b", "é".encode()),
        ("/robots.txt?times=1", "correct-horse GET /robots.txt", b""),
    ]
    assert site.requests[1].headers["Cookie"] == "id=1"


def test_the_cache_tells_apart_the_options_of_middleware(site):
    site.pages["/"] = lambda request: request.headers["X-Signature"][0]
    for key in "aba":
        http = f"cache: 1h, middleware: {{signed: {{key: {key}}}}}"
        assert run(http, f"fetch: {site.url}/", "log: ${page.text}").logs == [key]
    assert site.paths.count("/?times=1") == 2


def test_a_file_passes_through_middleware_unread(site):
    site.pages["/a.txt"] = 200, {"Content-Encoding": "gzip"}, gzip.compress(b"tea")
    nodes = f"read: {site.url}/a.txt", "log: ${item}"
    assert run("middleware: {signed: {key: k}}", *nodes).logs == ["tea"]
    assert not run("middleware: shouted", *nodes).ok


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("twice", "`odd` sent a request twice"),
        ("path", "more of the URL than its query"),
        ("break", "line break"),
        ("nothing", "returned no"),
        ("fail", "no way"),
        ("bug", "oops"),
        ("hang", "timeout"),
    ],
)
def test_middleware_cannot_get_round_the_rules_and_its_faults_are_loud(site, how, cause):
    site.pages["/"] = "ok"
    timeout = "0.01s" if how == "hang" else "30s"
    http = f"middleware: {{odd: {{how: {how}}}}}, retries: 0, timeout: {timeout}"
    (failure,) = run(http, f"fetch: {site.url}/").failures
    assert cause in failure.examples[0].message
    assert len(site.requests) <= 1 and not site.paths


def test_robots_and_limits_hold_over_a_transport(names):
    outcome = run(
        "transport: {canned: {word: hi}}, delay: 0.05s",
        "each: [a, private, b]",
        "fetch: http://shop.test/${item}",
        "decode: ${page.text}",
        "{write: out.jsonl, from: {got: '${item}'}}",
    )
    _, (word, seconds) = sorted(row["got"] for row in outcome.rows["out.jsonl"])
    assert word == "hi" and seconds > 0.099  # It is the third request, after robots.txt.


@pytest.mark.parametrize("host", ["inside.test", "127.0.0.1"])
def test_the_address_guard_holds_over_a_transport(names, host):
    assert run("transport: canned", f"fetch: http://{host}/").ok
    (failure,) = run("transport: canned", f"fetch: http://shop.test/?to=http://{host}/").failures
    assert "private address" in failure.cause


def test_a_transport_that_cannot_be_made_refuses_the_run():
    done = cli("run", save(spec("transport: broken", "fetch: http://127.0.0.1/")))
    assert done.returncode == 2
    assert "`broken`" in done.stderr and "no certificate" in done.stderr


def test_workers_have_both(folder):
    nodes = "each: ${range(0, 300)}", "fetch: http://127.0.0.1/${item}"
    write = "{write: out.jsonl, from: {text: '${page.text}'}}"
    http = f"transport: {{shared: {{folder: '{folder}'}}}}, {SIGNED}, robots: false, concurrency: 2"
    done = cli("run", save(spec(http, *nodes, write)), "--workers", 2)
    assert done.returncode == 0, done.stderr
    keys, _, paths, processes = zip(
        *(row["text"].split() for row in read_jsonl("out.jsonl")), strict=True
    )
    assert set(keys) == {"CORRECT-HORSE"} and len(set(paths)) == 300
    assert len(set(processes)) > 1


def test_a_recording_has_the_changed_pages_and_a_test_runs_no_hook(site):
    site.pages["/"] = "tea"
    save(
        spec(
            "middleware: [{signed: {key: k}}, shouted]", f"fetch: {site.url}/", "log: ${page.text}"
        )
    )
    Path("spec.test.yaml").write_text("spec: spec.yaml\nenv: {KEY: x}\n")
    done = cli("test", "spec.test.yaml", "--record")
    assert done.returncode == 0 and "TEA" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("http", "code"),
    [
        ("middleware: shoutd", "unknown-function"),
        ("middleware: canned", "unknown-function"),
        ("middleware: signed", "missing-option"),
        ("middleware: {signed: {kye: a}}", "unknown-option"),
        ("middleware: {signed: {key: a, times: b}}", "type-mismatch"),
        ("middleware: {signed: 1}", "bad-value"),
        ("transport: [canned, canned]", "bad-value"),
        ("transport: canned, proxies: 'http://127.0.0.1:1'", "bad-value"),
    ],
)
def test_the_checker_knows_the_hooks(http, code):
    assert codes_of(spec(http, "fetch: http://a.example/${env.KEY}")) == [code]
