import http.client
import itertools
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest

from scraper.connectors import http as server
from scraper.runtime.config import Observer
from scraper.values.failures import Refused
from tests.connectors.support import Live, doomed, served_at
from tests.support import ROOT, codes, read_jsonl, require, run, save, sql, until

pytestmark = pytest.mark.usefixtures("folder")

ECHO = """
- serve: /in
  port: 0
  as: {n: int, tags: [str], note: "str?"}
  max_size: 1KB
- write: rows.jsonl
- respond: ${item}
"""
client = httpx.Client(trust_env=False, timeout=30)


def connect(url):
    return socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=30)


def exchange(url, data):
    with connect(url) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


@pytest.fixture
def echo(folder):
    with Live(ECHO) as live:
        yield live


def test_query_form_and_json_give_one_row_that_is_on_disk_when_answered(echo):
    row = {"n": 1, "tags": ["a", "é b"], "note": None}
    as_curl_sends = {"content-type": "application/x-www-form-urlencoded"}
    ways = [
        ("GET", "?n=1&tags=a&tags=%C3%A9+b&other=x", {}),
        ("POST", "", {"data": {"n": 1, "tags": row["tags"]}}),
        ("POST", "", {"json": row}),
        ("POST", "?n=1", {"json": {"tags": row["tags"]}}),
        ("POST", "?n=1", {"content": '{"tags": ["a", "é b"]}', "headers": as_curl_sends}),
        ("POST", "", {"content": iter([b'{"n": 1,', '"tags": ["a", "é b"]}'.encode()])}),
    ]
    assert echo.url.startswith("http://127.0.0.1:")
    for count, (method, query, options) in enumerate(ways, 1):
        assert client.request(method, f"{echo.url}/in{query}", **options).json() == row
        assert read_jsonl("rows.jsonl") == [row] * count


def test_a_number_that_is_wanted_as_text_keeps_its_digits(echo):
    answer = client.post(f"{echo.url}/in", content='{"n": 1, "tags": [1.10]}')
    assert answer.json()["tags"] == ["1.10"]


def test_a_bad_request_is_told_the_cause_and_starts_no_flow(echo):
    for method, target, options, status, cause in [
        ("GET", "/in?n=x", {}, 400, "`n`: expected int, got 'x'"),
        ("GET", "/in", {}, 400, "no such field"),
        ("GET", "/in?n=1&n=2", {}, 400, "more than once"),
        ("POST", "/in?n=1", {"json": {"n": 2}}, 400, "more than once"),
        ("GET", "/in?n=1&note=%ff", {}, 400, "UTF-8"),
        ("POST", "/in", {"content": '{"n": '}, 400, "not JSON at line 1"),
        ("POST", "/in", {"content": "[" * 300 + "]" * 300}, 400, "nested"),
        ("GET", "/out", {}, 404, "nothing is served"),
        ("PUT", "/in", {"json": {}}, 405, "GET or POST"),
        ("POST", "/in", {"content": "x" * 3_000_000}, 413, "1,000 bytes"),
        ("POST", "/in", {"content": iter([b"x" * 600] * 2)}, 413, "1,000 bytes"),
        ("POST", "/in", {"files": {"n": b"1"}}, 415, "JSON"),
    ]:
        answer = client.request(method, echo.url + target, **options)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), target
    assert echo.rows == echo.failures == []


def test_pipelining_upgrade_offers_and_broken_http(echo):
    post = b"POST /in HTTP/1.1\r\nHost: localhost\r\nContent-Length: 3\r\n%s\r\n\r\nn=%d"
    form = b"Content-Type: application/x-www-form-urlencoded\r\n"
    offers = (b"Connection: Upgrade\r\nUpgrade: h2c", b"Expect: 100-continue", b"Connection: close")
    sent = b"".join(post % (form + header, n) for n, header in enumerate(offers))
    answers = exchange(echo.url, sent)
    assert (answers.count(b" 200 OK"), answers.count(b" 100 Continue")) == (3, 1)
    assert [row["n"] for row in echo.rows] == [0, 1, 2]
    assert exchange(echo.url, b"hello\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert exchange(echo.url, b"GET /" + b"x" * 200_000).startswith(b"HTTP/1.1 431")


def test_slow_clients_and_crowds_are_turned_away(echo, monkeypatch):
    monkeypatch.setattr(server, "TRANSFER_SECONDS", 0.05)
    assert exchange(echo.url, b"GET /in HTTP/1.1\r\n").startswith(b"HTTP/1.1 408")
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 2)
    with ExitStack() as crowd:
        for _ in range(2):
            crowd.enter_context(connect(echo.url))
        until(
            lambda: client.get(f"{echo.url}/", headers={"connection": "close"}).status_code == 503
        )
    until(lambda: client.get(f"{echo.url}/in?n=1").is_success)


def test_every_way_of_ending_has_an_answer():
    spec = """
    - serve: /do
      port: 0
      as: {what: str}
      timeout: 1s
    - switch: ${item.what}
      cases:
        stop: [stop: nothing to say]
        fail: [fail: the password is swordfish]
        later: [dispatch: [sleep: 10ms, respond: later]]
        twice: [respond: 1, respond: 2]
        part:
          - each: [1]
            do: [fail: one part]
          - respond: all is well
        slow: [sleep: 1h]
    """
    with Live(spec) as live:
        words = ("end", "stop", "fail", "later", "twice", "part", "slow")
        answers = [client.get(f"{live.url}/do?what={word}") for word in words]
    assert [each.status_code for each in answers] == [204, 204, 500, 200, 200, 500, 504]
    assert "swordfish" not in answers[2].text
    assert (answers[3].json(), answers[4].json()) == ("later", 1)


def test_a_request_that_finds_no_room_has_no_effect():
    spec = "- {serve: /in, port: 0, concurrency: 1, timeout: 50ms}\n- write: r.jsonl\n- sleep: 1h"
    with Live(spec) as live:
        assert [client.get(f"{live.url}/in?n={n}").status_code for n in (1, 2)] == [504, 503]
    assert read_jsonl("r.jsonl") == [{"n": "1"}]


def test_what_a_web_page_could_have_sent_is_refused(echo):
    browser = {"user-agent": "Mozilla/5.0", "accept-language": "en"}
    for headers, status in [
        ({"origin": "http://localhost:3000"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "rebound.test", "sec-fetch-site": "same-origin"}, 403),
        ({"sec-fetch-site": "none", "sec-purpose": "prefetch"}, 403),
        (browser, 403),
        (browser | {"sec-fetch-site": "none"}, 200),
    ]:
        assert client.get(f"{echo.url}/in?n=1", headers=headers).status_code == status, headers
    assert len(echo.rows) == 1
    assert "refused a request for /in: it comes from a web page" in echo.logs


def test_a_page_in_chromium_cannot_insert(echo, site, tmp_path):
    chromium = require(shutil.which("chromium"), "Chromium")
    site.pages["/"] = f"""<img src="{echo.url}/in?n=1"><iframe src="{echo.url}/in?n=2"></iframe>
        <script>fetch("{echo.url}/in?n=3", {{method: "POST", mode: "no-cors"}})</script>"""
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = ["--headless", "--no-sandbox", "--no-proxy-server", "--virtual-time-budget=2000"]
    command = [chromium, *flags, loopback_only, f"--user-data-dir={tmp_path}", "--dump-dom"]
    subprocess.run([*command, site.url], capture_output=True, timeout=60, check=True)
    assert any("web page" in line for line in echo.logs)
    assert echo.rows == []


def test_tokens_names_and_methods():
    spec = """
    env: [TOKEN]
    graphs:
      read:
        - {serve: /a, method: GET, port: 0, hosts: [hub.test]}
        - respond: read
      change:
        - {serve: /a, method: POST, port: 0, token: "${env.TOKEN}", as: str}
        - respond: ${item}
    """
    with Live(spec, env={"TOKEN": "s3cret"}) as live:
        url = f"{live.url}/a"
        assert client.get(url, headers={"host": "Hub.test:80"}).json() == "read"
        assert client.post(url, headers={"authorization": "Bearer wrong"}).status_code == 401
        right = {"authorization": "Bearer s3cret"}
        assert client.post(url, headers=right, content="a text").json() == "a text"
    with pytest.raises(Refused, match="empty"):
        run(spec, env={"TOKEN": ""})


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(Refused, match=f"127.0.0.1:{port}: the port is in use"):
            run(ECHO.replace("port: 0", f"port: {port}"))
    assert not Path("rows.jsonl").exists()


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        ("- respond: 1", "misplaced"),
        ("- serve: /a\n- window: 5\n  aggregate: {n: '${count()}'}\n- respond: 1", "misplaced"),
        ("- log: first\n- serve: /a", "misplaced"),
        ("- serve: a", "bad-value"),
        ("- serve: /a\n  port: eighty", "type-mismatch"),
        ("graphs: {a: [serve: /a], b: [{serve: /a, method: GET}]}", "bad-value"),
        ("env: [K]\ngraphs: {a: [serve: /a, respond: '${env.K}']}", "secret-leak"),
    ],
)
def test_mistakes_are_found_by_the_check(spec, code):
    assert codes(spec) == [code]


def test_a_resumed_flow_goes_on_and_a_new_path_opens():
    spec = """
    graphs:
      slow:
        - {serve: /slow, port: 0, timeout: 50ms}
        - sleep: 1h
        - respond: too late
        - write: rows.jsonl
    """
    with Live(spec) as live:
        assert client.get(f"{live.url}/slow?n=1").status_code == 504
    edited = spec.replace("1h", "1ms") + "  new: [{serve: /new, port: 0}, respond: here]"
    with Live(edited) as live:
        assert client.get(f"{live.url}/new").json() == "here"
        assert until(lambda: live.rows) == [{"n": "1"}]


def test_a_kill_under_load_keeps_each_acknowledged_row_once():
    save("- {serve: /in, port: 0, as: {n: int}}\n- write: rows.db\n- respond: ok")
    numbers, acknowledged = itertools.count(), []

    def insert(url):
        connection = http.client.HTTPConnection(url.removeprefix("http://"))
        with closing(connection), suppress(OSError, http.client.HTTPException):
            while (n := next(numbers)) < 50_000:
                connection.request("GET", f"/in?n={n}")
                assert connection.getresponse().read() == b'"ok"'
                acknowledged.append(n)

    for goal in (300, 800):
        with ThreadPoolExecutor(16) as pool, doomed("spec.yaml") as log:
            url = until(lambda: served_at(log()))
            clients = [pool.submit(insert, url) for _ in range(16)]
            until(lambda goal=goal: len(acknowledged) > goal)
        assert [each.result() for each in clients] == [None] * 16
    with doomed("spec.yaml") as log:
        client.get(until(lambda: served_at(log())) + "/in?n=-1").raise_for_status()
    stored = [n for (n,) in sql("rows.db", "SELECT n FROM rows")]
    assert len(stored) == len(set(stored))
    assert set(acknowledged) <= set(stored)


def test_the_sensor_hub():
    spec, now = (ROOT / "specs" / "sensor_hub.yaml").read_text(), int(time.time())
    with Live(spec.replace("every: 1m", "every: 50ms"), {"port": 0}) as live:
        for age, room, occupants in [
            (0, 2, 4),
            (100, 2, 3),
            (0, 1, 9),
            (400, 2, 20),
            (4000, 2, 50),
        ]:
            reading = {"timestamp": now - age, "temp": 17.4, "room": room, "occupants": occupants}
            assert client.get(f"{live.url}/insert", params=reading).json() == {"stored": True}
        assert client.get(f"{live.url}/occupants?room=2").json() == {"room": 2, "occupants": 7}
        assert client.get(f"{live.url}/occupants?room=5").json() == {"room": 5, "occupants": 0}
        kept = "SELECT occupants FROM readings ORDER BY 1"
        until(lambda: sql("sensors.db", kept) == [(3,), (4,), (9,), (20,)])
    assert live.failures == []


def test_a_trial_opens_no_port_reaches_no_broker_and_runs_no_program():
    spec = """
    graphs:
      web:
        - {serve: /in, port: PORT, as: {n: int}}
        - exec: [touch, "made-${item.n}"]
        - respond: ${item.n + 1}
      queue:
        - subscribe: zmq://127.0.0.1:PORT/in
          bind: true
        - publish: zmq://127.0.0.1:PORT/out
    """
    sent, observer = [], Observer()
    observer.sent = sent.append

    async def feed(inputs):
        events = inputs
        events.push("/in", [{"n": "1"}])
        events.push(f"{broker}/in", [5])
        events.close()

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        broker = f"zmq://127.0.0.1:{port}"
        assert run(spec.replace("PORT", str(port)), feed=feed, observer=observer, is_trial=True).ok
    assert sorted(sent) == [
        ("exec", "touch", {"argv": ["touch", "made-1"], "stdin": None}),
        ("publish", f"{broker}/out", 5),
        ("respond", "/in", 2),
    ]
    assert not Path("made-1").exists()


def test_an_answer_has_an_echoed_secret_masked(monkeypatch):
    monkeypatch.setenv("KEY", "swordfish")
    spec = "env: [KEY]\ngraphs: {start: [{serve: /in, port: 0}, respond: '${item}']}"
    with Live(spec) as live:
        assert client.get(f"{live.url}/in?next=key:swordfish").json() == {"next": "key:***"}
