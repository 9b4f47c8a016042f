import re
import shutil
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest

from benchmarks.daemon_soak import Daemon
from tests.support import require, spec_text

PATIENCE_MS = 90_000
# The page waits for seconds between its updates.
IMPATIENCE = """{
  const real = setTimeout;
  window.setTimeout = (call, ms, ...rest) => real(call, Math.min(ms, 200), ...rest);
}"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One for a module's tests, whose jobs have names of their own."""
    with Daemon(tmp_path_factory.mktemp("jobs")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    require(find_spec("playwright"), "Playwright")
    chromium = require(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture(scope="module")
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
    return expect


@pytest.fixture
def blank(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(IMPATIENCE)
        yield context.new_page()


@pytest.fixture
def page(blank, daemon):
    """Logged in. Whatever the test does, it must report no error and ask no other server."""
    complaints, asked = [], set()
    blank.on("console", lambda message: complaints.append(message.text))
    blank.on("pageerror", lambda error: complaints.append(error.stack))
    blank.context.on("request", lambda request: asked.add(urlsplit(request.url).netloc))
    blank.goto(daemon.link)
    blank.get_by_role("heading", name="Jobs", exact=True).wait_for()
    yield blank
    # Chromium logs each request that the daemon refuses, though the page shows the reason.
    assert [each for each in complaints if not re.search("status of (409|422)", each)] == []
    assert asked == {urlsplit(daemon.link).netloc}


@pytest.fixture
def show(page, daemon):
    """Submits a job and opens its page. It is removed afterwards."""
    names = []

    def call(name, text, **settings):
        daemon.client.submit(name, spec_text(text).replace("NAME", name), **settings)
        names.append(name)
        page.goto(f"{daemon.client.url}/#/jobs/{name}")

    yield call
    page.goto("about:blank")
    for name in names:
        daemon.client.remove(name)
