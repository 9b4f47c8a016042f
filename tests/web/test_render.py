"""Rendering, in a real Chromium, of pages that build themselves."""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

import pytest
import trio

from scraper.values.failures import Failure
from scraper.web.browser import TABS_PER_HOST, loading, open_browser
from scraper.web.client import open_client
from scraper.web.settings import BudgetSpent, Skipped
from tests.support import SCRAPER, Site, cli, require, run, save
from tests.web.calls import request

BUILDS = [name for name in ("chromium-headless-shell", "chromium") if shutil.which(name)]
SHOW = """<!doctype html><body><script>
const show = text => document.body.appendChild(document.createElement("output")).append(text);
const get = (...args) => fetch(...args).then(answer => answer.text()).catch(() => "refused");
</script>"""


def scripted(script, markup=""):
    return f"{SHOW}{markup}<script type=module>{script}</script>"


def shown(page):
    return [node.text() for node in page.tree.css("output")]


def received(site, path):
    return next(each for each in site.requests if each.path == path)


@pytest.fixture(scope="module", autouse=True)
def chromium():
    return require(BUILDS, "Chromium")[0]


@pytest.fixture(scope="module")
def drive(chromium):
    """Runs `scenario(browser, client)`. One Chromium serves all, since it is slow to start."""
    ready, done, found = threading.Event(), trio.Event(), {}

    async def keep_open():
        async with open_browser(chromium) as found["browser"]:
            found["token"] = trio.lowlevel.current_trio_token()
            ready.set()
            await done.wait()

    async def with_client(scenario, settings):
        async with open_client(**settings) as client:
            return await scenario(found["browser"], client)

    thread = threading.Thread(target=trio.run, args=(keep_open,))
    thread.start()
    ready.wait()
    yield lambda scenario, **settings: trio.from_thread.run(
        with_client, scenario, settings, trio_token=found["token"]
    )
    found["token"].run_sync_soon(done.set)
    thread.join()


@pytest.fixture
def render(drive):
    def call(url, wait_for="output", settings=None, **options):
        asked = request(f"{url}/", **options)
        return drive(lambda it, client: it.render(client, asked, wait_for), **settings or {})

    return call


@pytest.fixture
def failure(render):
    def call(*args, **options):
        with pytest.raises(Failure) as caught:
            render(*args, **options)
        return caught.value

    return call


@pytest.fixture
def other():
    with Site("127.0.0.2") as running:
        yield running


def test_a_page_is_built_from_its_scripts_and_data(site, render):
    markup = "<script src=app.js></script><img src=a.png><video src=a.mp4></video><p id=x>é</p>"
    style = "<style>@font-face {font-family: f; src: url(a.woff)} p {font-family: f}</style>"
    page = scripted(
        "show(x.textContent + name + await get('moved') + navigator.userAgent);"
        "show(await get('echo', {method: 'POST', body: new Uint8Array([0, 255])}))",
        markup + style,
    )
    site.pages = {
        "/": (200, {"Content-Type": "text/html; charset=latin-1"}, page.encode("latin-1")),
        "/app.js": (200, {"Content-Type": "text/javascript"}, "name = ' app '"),
        "/moved": (302, {"Location": "/data"}, ""),
        "/data": "data ",
        "/echo": lambda sent: sent.body.hex(),
    }
    assert shown(render(site.url, None, user_agent="Bot/1")) == ["é app data Bot/1", "00ff"]
    assert sorted(site.paths) == sorted(site.pages)
    assert {each.headers["User-Agent"] for each in site.requests} == {"Bot/1"}


def test_a_script_may_go_to_another_page(site, render, failure):
    site.pages = {
        "/": scripted("location = '/moved'"),
        "/moved": (302, {"Location": "/end"}, ""),
        "/end": scripted("setTimeout(show, 100, 'arrived')"),
    }
    page = render(site.url)
    assert (page.url, shown(page)) == (f"{site.url}/end", ["arrived"])
    del site.pages["/end"]
    assert failure(site.url).cause == "HTTP 404 Not Found"


def test_workers_run_and_downloads_and_event_streams_do_not(site, render):
    script = """new EventSource('events');
        new Worker('worker.js').onmessage = ({data}) => { show(data); location = 'a.zip' }"""
    site.pages = {
        "/": scripted(script),
        "/worker.js": (200, {"Content-Type": "text/javascript"}, "postMessage('worked')"),
        "/a.zip": (200, {"Content-Type": "application/zip"}, "PK"),
    }
    page = render(site.url, None)
    assert (page.url, shown(page), site.paths) == (f"{site.url}/", ["worked"], list(site.pages))


def test_what_is_not_html_comes_as_it_is(site, render):
    site.pages["/"] = 200, {"Content-Type": "application/json"}, "[1]"
    assert render(site.url, None).text == "[1]"


def test_a_page_whose_data_was_lost_is_no_result(site, failure):
    site.pages = {"/": scripted("show(await get('data'))"), "/data": (503, {}, "")}
    assert failure(site.url, None, retries=0).cause == "HTTP 503 Service Unavailable"


def test_robots_and_max_size_hold_for_all_that_a_page_asks(site, render):
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/": scripted("show(await get('private') + await get('hop') + await get('large'))"),
        "/hop": (302, {"Location": "/private"}, ""),
        "/large": "x" * 5000,
    }
    assert shown(render(site.url, max_size=4000)) == ["refused" * 3]
    with pytest.raises(Skipped):
        render(f"{site.url}/private")
    assert site.paths == ["/", "/hop", "/large"]


def test_a_public_page_cannot_reach_a_private_address(site, other, render):
    site.pages["/"] = scripted(f"show(await get('{other.url}/', {{mode: 'no-cors'}}))")
    page = render(site.url, settings={"is_public": lambda address: address == "127.0.0.1"})
    assert (shown(page), page.public, other.requests) == (["refused"], True, [])


def test_waiting_for_a_turn_is_not_timed(site, render):
    site.pages["/"] = scripted("await get('a'); show('done')")
    started = time.monotonic()
    assert shown(render(site.url, robots=False, delay=3, timeout=2)) == ["done"]
    assert time.monotonic() - started >= 3


def test_only_the_page_itself_counts_as_a_request(site, drive):
    site.pages = {"/": scripted("show(await get('data'))"), "/data": "data"}

    async def scenario(browser, client):
        assert shown(await browser.render(client, request(f"{site.url}/"), "output")) == ["data"]
        await browser.render(client, request(f"{site.url}/"), "output")

    with pytest.raises(BudgetSpent):
        drive(scenario, max_requests=1)
    assert site.paths == ["/", "/data"]


def test_credentials_stay_home_and_other_sites_stay_unread(site, other, drive):
    other.pages = {
        "/login": (200, {"Set-Cookie": "account=1"}, ""),
        "/closed": "closed",
        "/open": (200, {"Access-Control-Allow-Origin": "*"}, "open"),
    }
    site.pages = {
        "/": scripted(f"show([await get('away'), await get('{other.url}/open')])"),
        "/away": (302, {"Location": f"{other.url}/closed"}, ""),
    }
    headers = {"Authorization": "Bearer 1", "X-Key": "2"}

    async def scenario(browser, client):
        await client.fetch(request(f"{other.url}/login"))
        asked = request(f"{site.url}/", headers=headers, secret_headers={"x-key"})
        return await browser.render(client, asked, "output")

    assert shown(drive(scenario)) == ["refused,open"]
    assert {name: received(site, "/away").headers[name] for name in headers} == headers
    assert other.paths == ["/login", "/closed", "/open"]
    assert not any(name in each.headers for each in other.requests for name in [*headers, "Cookie"])


def test_cookies_go_both_ways(site, drive):
    script = """
        await get('set');
        const before = document.cookie.split('; ').sort();
        document.cookie = 'made=ü'; document.cookie = 'old=; max-age=0';
        document.cookie = 'hidden=forged';
        await get('during');
        document.cookie = 'last=1';
        show(before)"""
    site.pages = {
        "/login": (200, {"Set-Cookie": "hidden=1; HttpOnly"}, ""),
        "/": (200, {"Set-Cookie": "old=1"}, scripted(script)),
        "/set": (200, {"Set-Cookie": "fetched=1"}, ""),
        "/after": "",
    }

    async def scenario(browser, client):
        await client.fetch(request(f"{site.url}/login"))
        page = await browser.render(client, request(f"{site.url}/"), "output")
        await client.fetch(request(f"{site.url}/after"))
        return page

    assert shown(drive(scenario)) == ["fetched=1,old=1"]
    during = "hidden=1; fetched=1; made=ü".encode().decode("latin-1")
    assert received(site, "/during").headers["Cookie"] == during
    assert received(site, "/after").headers["Cookie"] == f"{during}; last=1"


def render_in(program, url):
    async def render():
        async with open_browser(program) as browser, open_client() as client:
            return await browser.render(client, request(f"{url}/"), "output")

    return trio.run(render)


@pytest.mark.parametrize("program", BUILDS)
def test_chromium_itself_reaches_nothing(site, tmp_path, program):
    (tmp_path / "local.js").write_text("show('read a file')")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        stream, datagrams = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
        speculation = {"prefetch": [{"urls": [f"http://{stream}/b"]}]}
        markup = f"""
            <link rel=preconnect href=http://{stream}><link rel=prefetch href=http://{stream}/a>
            <script type=speculationrules>{json.dumps(speculation)}</script>
            <iframe src=http://{stream}/c></iframe><script src=file://{tmp_path}/local.js></script>"""
        script = f"""
            new WebSocket('ws://{stream}'); new WebTransport('https://{datagrams}');
            new Worker(URL.createObjectURL(new Blob(["new WebSocket('ws://{stream}')"])));
            open('http://{stream}/d');
            ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, '/worker.js');
            const call = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{datagrams}'}},
                {{urls: 'turn:{stream}?transport=tcp', username: 'a', credential: 'b'}}]}});
            call.createDataChannel('a'); await call.setLocalDescription();
            setTimeout(() => show(call.localDescription.sdp.includes('a=candidate')), 700)"""
        site.pages["/"] = scripted(script, markup)
        assert shown(render_in(program, site.url)) == ["false"]
        assert select.select([tcp, udp], [], [], 0)[0] == []
    assert site.paths == ["/"]


def test_a_selector_that_never_matches_is_missing(site, failure):
    site.pages["/"] = scripted("await get('data')")
    error = failure(site.url, "h1", timeout=2)
    assert error.kind == "missing"
    assert error.message.endswith(f"`h1` within the timeout ({site.url}/data: HTTP 404)")


@pytest.mark.parametrize(
    ("script", "options", "cause"),
    [
        ("while (true);", {"timeout": 2}, "a script was still running"),
        ("show('x'.repeat(5000))", {"max_size": 4000}, "larger than max_size"),
        ("while (true) await get('more')", {}, "requests"),
    ],
)
def test_a_page_without_bounds_is_an_overrun(site, failure, monkeypatch, script, options, cause):
    monkeypatch.setattr(loading, "MAX_REQUESTS", 5)
    site.pages["/"] = scripted(script)
    error = failure(site.url, **options)
    assert (error.kind, cause in error.cause) == ("overrun", True)


def test_stalled_pages_hold_few_tabs_and_can_be_cancelled(site, other, drive):
    site.pages["/"] = scripted("await get('opened'); while (true);")
    other.pages["/"] = scripted("show('free')")

    async def scenario(browser, client):
        async with trio.open_nursery() as nursery:
            for _ in range(TABS_PER_HOST + 1):
                nursery.start_soon(browser.render, client, request(f"{site.url}/"), "output")
            while site.paths.count("/opened") < TABS_PER_HOST:  # noqa: ASYNC110
                await trio.sleep(0.02)
            page = await browser.render(client, request(f"{other.url}/"), "output")
            nursery.cancel_scope.cancel()
        return page

    assert shown(drive(scenario)) == ["free"]
    assert site.paths.count("/opened") == TABS_PER_HOST


def in_turn(drive, *requests):
    async def scenario(browser, client):
        return [shown(await browser.render(client, each, "output")) for each in requests]

    return drive(scenario)


def script_file(source, **headers):
    return 200, {"Content-Type": "text/javascript", **headers}, source


def test_scripts_are_cached_for_as_long_as_the_site_says_and_for_one_visitor(site, drive):
    versions = iter(range(9))
    long_ago = {"Last-Modified": "Mon, 01 Jan 2001 00:00:00 GMT"}
    markup = "".join(f"<script src={name}.js></script>" for name in ("app", "data", "tagged"))
    site.pages = {
        "/": scripted("show([app, data, tagged])", markup),
        "/app.js": script_file("app = 'a'", **{"Cache-Control": "max-age=600"}),
        "/data.js": lambda _: script_file(f"data = {next(versions)}", **long_ago),
        "/tagged.js": lambda sent: (
            (304, {}, "")
            if sent.headers["If-None-Match"]
            else script_file("tagged = 't'", ETag="1")
        ),
    }
    visitors = [{}, {}, {"session": "other"}, {"headers": {"Authorization": "Bearer 1"}}]
    pages = in_turn(drive, *(request(f"{site.url}/", **each) for each in visitors))
    assert pages == [[f"a,{number},t"] for number in range(4)]
    assert site.paths.count("/app.js") == 3


def test_a_page_finds_nothing_of_the_one_that_had_its_tab(site, drive):
    leave = """
        const store = () => {
            sessionStorage.left = name = window.left = 'left';
            fetch('late');
        };
        store(); onpagehide = () => { store(); localStorage.late = document.cookie = 'late=1' };
        onbeforeunload = event => event.preventDefault(); alert('stop');
        history.pushState(0, '', '#a'); history.pushState(0, '', '#b');
        await new Promise(done => indexedDB.open('left').onsuccess = done);
        await caches.open('left');
        await navigator.storageBuckets.open('left');
        await (await navigator.storage.getDirectory()).getFileHandle('left', {create: true});
        await get('late');
        show('left')"""
    look = """show(JSON.stringify([
        {...sessionStorage}, {...localStorage}, name, window.left, document.cookie, history.length,
        document.referrer, await indexedDB.databases(), await caches.keys(),
        await navigator.storageBuckets.keys(),
        await Array.fromAsync((await navigator.storage.getDirectory()).keys())]))"""
    markup = "<script src=app.js></script>"
    site.pages = {
        "/leave": scripted(leave, markup),
        "/look": scripted(look, markup),
        "/app.js": script_file("", **{"Cache-Control": "max-age=600"}),
    }
    paths = "look", "leave", "look"
    in_new_tab, _, afterwards = in_turn(drive, *(request(f"{site.url}/{each}") for each in paths))
    assert afterwards == in_new_tab
    assert (site.paths.count("/app.js"), site.paths.count("/late")) == (1, 2)


def test_a_page_is_freed_without_the_garbage_collector(site, drive):
    site.pages["/"] = scripted("show('built')")

    async def scenario(browser, client):
        fetch, sources = client.fetch, weakref.WeakSet()

        async def noting(asked):
            sources.add(page := await fetch(asked))
            return page

        client.fetch = noting
        await browser.render(client, request(f"{site.url}/"), "output")
        return len(sources)

    gc.disable()
    try:
        assert drive(scenario) == 0
    finally:
        gc.enable()


def test_a_page_that_will_not_end_loses_its_tab(site, drive, monkeypatch):
    monkeypatch.setattr("scraper.web.browser.tab._SECONDS_TO_CLEAR", 0.3)
    site.pages["/"] = scripted("onpagehide = () => { while (true); }; show('built')")
    assert in_turn(drive, request(f"{site.url}/"), request(f"{site.url}/")) == [["built"]] * 2


def test_an_image_that_is_not_loaded_tells_its_page(site, render):
    site.pages["/"] = scripted("", "<img src=a.png onerror=show('failed')>")
    assert (shown(render(site.url)), site.paths) == (["failed"], ["/"])


def test_a_program_that_is_no_browser_says_why(site, tmp_path):
    (program := tmp_path / "broken").write_text("#!/bin/sh\necho no libnss >&2")
    program.chmod(0o755)
    site.pages["/"] = scripted("show('built')")
    with pytest.raises(Failure, match="broken did not start: no libnss"):
        render_in(str(program), site.url)


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


def command_of(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


@pytest.mark.parametrize("victim", [b"--type=renderer", b"--remote-debugging-pipe"])
def test_a_browser_that_dies_is_started_again(site, render, victim):
    def kill_once(_):
        site.pages["/data"] = "second go"
        for pid in [pid for pid in descendants(os.getpid()) if victim in command_of(pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return "first go"

    site.pages = {"/": scripted("show(await get('data'))"), "/data": kill_once}
    assert shown(render(site.url)) == ["second go"]


def test_a_run_without_chromium_is_refused_untouched(site, folder):
    (folder / "rows.jsonl").write_text("1\n")
    spec = save(
        f"""
        http: {{browser: no-such-browser}}
        graphs:
          start:
            - fetch: {site.url}/plain
            - fetch: {site.url}/
              render: true
            - write: rows.jsonl
              from: ${{page.url}}
        """
    )
    done = cli("run", spec)
    assert (done.returncode, site.requests) == (2, [])
    assert "`no-such-browser`: install it" in done.stderr
    assert (folder / "rows.jsonl").read_text() == "1\n"


def test_a_spec_renders_each_session_with_its_own_cookies(site, folder):
    script = "document.cookie = `last=${location.search}`; show(await get('/who'))"
    site.pages = {"/": scripted(script), "/who": lambda sent: sent.headers["Cookie"] or "nobody"}
    outcome = run(
        f"""
        - fetch: {site.url}/?ada
          render: true
          session: ada
        - fetch: {site.url}/?bob
          render: output::text
          session: bob
        - extract: {{rendered: output}}
        - fetch: {site.url}/who
          session: ada
        - fetch: {site.url}/who
          put: plain
        - log: ${{item.rendered}} ${{page.text}} ${{plain.text}}
        """
    )
    assert outcome.logs == ["last=?bob last=?ada nobody"]


def test_no_chromium_outlives_a_killed_run(site, folder):
    spinning = threading.Event()
    site.pages = {"/": scripted("await get('go'); while (true);"), "/go": lambda _: spinning.set()}
    spec = save(f"- fetch: {site.url}/\n  render: output\n- log: ${{page.url}}")
    with subprocess.Popen([*SCRAPER, "run", spec]) as process:
        spinning.wait(60)
        started = descendants(process.pid)
        commands = b"".join(map(command_of, started))
        process.kill()
    assert b"--type=renderer" in commands
    deadline = time.monotonic() + 45
    while any(map(command_of, started)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
