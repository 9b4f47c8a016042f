"""The pages that a run leaves for `scraper mend` and `scraper failures --page`."""

import subprocess
from pathlib import Path

import pytest

from scraper.runtime.kept_pages import read_kept
from tests.support import SCRAPER, cli, run

pytestmark = pytest.mark.usefixtures("folder")

STATE = Path(".scraper/spec")


def crawl(site, count, extra="", **options):
    urls = [f"{site.url}/{number}" for number in range(count)]
    nodes = "[{fetch: '${url}'}, {extract: {name: h1}}]"
    return run(f"{extra}graphs:\n  start:\n    - visit: {urls}\n      to: {nodes}", **options)


def bodies(kind):
    return [each.page.body for each in read_kept(STATE, kind)]


def test_a_good_sample_is_small_and_outlasts_troubled_runs(site):
    site.pages = {f"/{number}": "<h1>old</h1>" for number in range(25)}
    assert crawl(site, 25).ok
    site.pages = dict.fromkeys(site.pages, "<h2>new</h2>")
    for _ in range(2):
        assert crawl(site, 25).summary.failed == 25
    assert bodies("good") == [b"<h1>old</h1>"] * 4
    assert bodies("failed") == [b"<h2>new</h2>"] * 3
    site.pages = {"/0": "<h1>newer</h1>"}
    assert crawl(site, 1).ok
    assert (bodies("good"), bodies("seen"), bodies("failed")) == ([b"<h1>newer</h1>"], [], [])


def test_a_crawl_with_a_dead_link_has_a_sample_too(site):
    site.pages = {"/0": "<h1>one</h1>"}
    assert not crawl(site, 2).ok
    assert bodies("good") == [b"<h1>one</h1>"]


@pytest.mark.parametrize("charset", ["utf-8", "latin-1", "utf-16"])
def test_secrets_are_masked_in_any_charset(site, charset):
    headers = {"Content-Type": f"text/html; charset={charset}"}
    site.pages = {"/0": (200, headers, "<p>é: sésame-ouvre-toi</p>".encode(charset))}
    crawl(site, 1, "env: [KEY]\n", env={"KEY": "sésame-ouvre-toi"})
    pages = [each.page for kind in ("good", "failed") for each in read_kept(STATE, kind)]
    assert [page.text for page in pages] == ["<p>é: ***</p>"] * 2


def test_failures_gives_a_page_or_an_error_body_as_it_came(site):
    site.pages = {"/0": (200, {}, b"<p>\xff\r\n"), "/1": (403, {}, '{"error": "no"}')}
    crawl(site, 2)
    for path, (_, _, body) in site.pages.items():
        command = [*SCRAPER, "failures", "spec.yaml", "--page", site.url + path]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
        assert printed == (body if isinstance(body, bytes) else body.encode())
    refused = cli("failures", "spec.yaml", "--page", "elsewhere")
    assert refused.returncode == 2 and f"  {site.url}/1" in refused.stderr
