"""Saved pages, `--record`, and that a test reaches no real file, database or network."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support import require

CRAWL = """
args: {url: "http://shop.test/"}
graphs:
  start:
    - fetch: ${url}
    - follow: a
      to: product
  product:
    - fetch: ${url}
    - extract: {name: h1}
    - write: products.csv
"""


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_pages_come_from_files_and_from_the_experiment(scraper_test):
    Path("tea.html").write_text("<h1>Tea</h1>")
    experiment = """
        pages:
          http://shop.test: {text: <a href=tea></a><a href=old></a>}
          http://shop.test/tea: tea.html
          http://shop.test/old: {status: 301, headers: {Location: /thé}}
          http://shop.test/thé: [{status: 503, headers: {Retry-After: 60}}, {text: <h1>Thé</h1>}]
        expect: {0: [{name: Tea}], 1m: [{name: Thé}]}
    """
    assert scraper_test(CRAWL, experiment)[:2] == (0, "")


def test_a_page_that_is_not_saved_fails_the_test_even_if_the_spec_catches_it(scraper_test, site):
    code, out, _ = scraper_test(f"- try: [fetch: '{site.url}/a']\n  catch: [log: gone]", "")
    assert (code, site.requests) == (1, [])
    assert f"no page is saved for {site.url}/a" in out


def test_races_and_retries_end_alike_every_time(scraper_test):
    links = "".join(f"<a href={n}></a>" for n in range(30))
    pages = {"http://shop.test/": {"text": links}} | {
        f"http://shop.test/{n}": [{"status": 500}] * (n % 7 == 0) + [{"text": f"<h1>{n}</h1>"}]
        for n in range(30)
    }
    runs = {scraper_test(CRAWL, f"until: 1h\npages: {pages}")[:2] for _ in range(5)}
    ((code, out),) = runs
    assert (code, out.count("name")) == (0, 30)


def test_the_cache_ages_with_the_virtual_clock(scraper_test, folder):
    spec = "- every: 10m\n- fetch: http://a.test/\n  cache: 15m\n- log: ${page.text}"
    pages = "pages: {'http://a.test/': [text: old, text: new]}"
    assert scraper_test(spec, f"until: 20m\n{pages}\nexpect: [old, old, new]")[:2] == (0, "")
    assert len(files(folder)) == 2


def test_downloads_and_renders_stay_inside(scraper_test, folder):
    spec = """
        - download: http://a.test/
          path: files/a.html
          put: file
        - fetch: http://a.test/
          render: true
        - log: ${file.path} ${file.size} ${page.text}
    """
    experiment = "pages: {'http://a.test/': {text: abc}}\nexpect: [files/a.html 3 abc]"
    assert scraper_test(spec, experiment)[:2] == (0, "")
    assert len(list(folder.iterdir())) == 2


def test_a_program_is_not_run_and_needs_none_of_its_secrets(scraper_test, monkeypatch):
    monkeypatch.delenv("TOKEN", raising=False)
    spec = """
env: [TOKEN]
graphs:
  start:
    - exec: [touch, made]
      env: {KEY: "${env.TOKEN}"}
"""
    assert scraper_test(spec, "expect: [{argv: [touch, made], stdin: null}]")[:2] == (0, "")
    assert not Path("made").exists()


def test_sql_works_on_a_copy_that_has_the_rows_of_the_test(scraper_test, folder):
    with closing(sqlite3.connect("drinks.db")) as database:
        database.executescript(
            "CREATE TABLE drinks (n INTEGER); INSERT INTO drinks VALUES (1), (2)"
        )
    before = Path("drinks.db").read_bytes()
    spec = """
        - {write: drinks.db, from: {n: 3}}
        - {sql: DELETE FROM drinks WHERE n = 1, database: drinks.db}
        - {sql: SELECT n FROM drinks ORDER BY n, database: ./drinks.db, as: int}
        - {sql: CREATE TABLE t (n), database: new/other.db, put: none}
        - log: ${items}
    """
    assert scraper_test(spec, "expect: {drinks.db: [{n: 3}], log: ['[2,3]']}")[:2] == (0, "")
    assert (Path("drinks.db").read_bytes(), len(list(folder.iterdir()))) == (before, 3)


def test_sql_reaches_no_server_and_no_other_file(scraper_test, folder, site):
    spec = f"""
        - {{sql: CREATE TABLE t (n), database: a.db}}
        - dispatch: [{{sql: VACUUM INTO 'b.db', database: a.db}}]
        - sql: SELECT 1
          database: {site.url.replace("http", "postgresql")}/shop
    """
    code, out, _ = scraper_test(spec, "")
    assert (code, len(files(folder))) == (1, 2)
    assert "reaches no PostgreSQL server" in out
    assert "reach another file" in out


def test_a_recording_replays_without_the_site_and_holds_no_secret(
    scraper_test, site, folder, monkeypatch
):
    monkeypatch.setenv("KEY", "s3cr&t-value")
    headers = {"Content-Encoding": "gzip", "Set-Cookie": "id=cookie-value", "X-Total": "2"}
    site.pages = {
        "/": lambda request: (302, {"Location": "/home" + request.path[1:]}, ""),
        "/home": (200, headers, gzip.compress(b"<h1>Home</h1> s3cr&amp;t-value")),
        "/search": lambda request: f"<h1>{request.body.decode().partition('&')[0]}</h1>",
        "/logo": (200, {"Content-Type": "image/png"}, b"\x89PNG\xff"),
    }
    spec = f"""
        env: [KEY]
        graphs:
          start:
            - fetch: {site.url}/?key=${{env.KEY}}
            - extract: {{title: h1}}
            - log: ${{item.title}} ${{page.headers["x-total"] ?? "?"}}
            - {{download: "{site.url}/logo", path: logo.png, put: file}}
            - log: ${{file.size}} bytes
            - each: [tea, milk]
            - fetch: {site.url}/search
              form: {{q: "${{item}}", key: "${{env.KEY}}"}}
            - extract: {{title: h1}}
              put: found
            - log: ${{item}} ${{found.title}}
    """
    expect = "# Mine\nexpect: [Home 2, 5 bytes, tea q=tea, milk q=milk]\n"
    assert scraper_test(spec, expect, "--record")[:2] == (0, "")
    assert expect in Path("a.test.yaml").read_text()
    assert not Path("logo.png").exists()
    saved = b"".join(files(folder).values())
    assert (b"s3cr" in saved, b"cookie-value" in saved) == (False, False)
    monkeypatch.delenv("KEY")
    site.requests.clear()
    assert (scraper_test()[:2], site.requests) == ((0, ""), [])


def test_a_sample_of_a_crawl_can_be_recorded(scraper_test, site):
    site.pages = {f"/{n}": f"<h1>{n}</h1>" for n in range(9)}
    site.pages["/"] = "".join(f"<a href={n}></a>" for n in range(9))
    flags = "--record", "--max-requests=4", "--update"
    assert scraper_test(CRAWL, f"args: {{url: '{site.url}'}}", *flags)[0] == 0
    assert (Path("a.test.yaml").read_text().count("{name:"), len(site.paths)) == (3, 4)
    assert scraper_test()[:2] == (0, "")


def test_a_new_recording_replaces_the_last(scraper_test, site):
    for text in ("old", "new"):
        site.pages["/"] = text
        assert scraper_test(f"- fetch: {site.url}/", "", "--record")[0] == 0
    assert [file.read_text() for file in Path("a.test.pages").glob("*.html")] == ["new"]


def test_a_rendered_page_is_recorded_as_it_was_built(scraper_test, site):
    require(shutil.which("chromium"), "Chromium")
    site.pages["/"] = "<script>document.write('<h1>' + 6 * 7 + '</h1>')</script>"
    spec = f"- fetch: {site.url}/\n  render: h1\n- extract: {{n: h1}}\n- write: out.csv"
    assert scraper_test(spec, "expect: [{n: '42'}]", "--record")[:2] == (0, "")
