"""The first examples, on real sites' pages."""

import html
import re
from pathlib import Path
from urllib.parse import unquote, urljoin

import pytest

from benchmarks.nginx import NGINX, serve
from tests.support import ROOT, SHARED_DATA, cli, needs_shared_data, read_csv, read_jsonl, require

pytestmark = pytest.mark.usefixtures("folder")

MANUALS = {
    "postgresql-doc-15": Path("/usr/share/doc/postgresql-doc-15/html"),
    "python3.11-doc": Path("/usr/share/doc/python3.11/html"),
}


def text_between(before, after, markup):
    return " ".join(html.unescape(re.search(f"{before}(.*?){after}", markup, re.S)[1]).split())


def linked_pages(root):
    """What a crawl should find, worked out from the files with regexes alone."""
    titles, broken, ahead = {}, set(), {"/index.html"}
    while ahead:
        path = ahead.pop()
        file = root / unquote(path[1:])
        if not file.is_file():
            broken.add(path)
            continue
        markup = file.read_text()
        titles[path] = text_between("<title>", "</title>", markup)
        hrefs = set(re.findall(r'<a\s[^>]*?href="([^"#:]*\.html)[#"]', markup))
        ahead |= {urljoin(path, href) for href in hrefs} - titles.keys() - broken
    return titles, broken


@pytest.mark.parametrize("package", MANUALS)
def test_a_whole_manual_gives_each_title_once(package):
    require(NGINX, "nginx")
    require((MANUALS[package] / "index.html").exists(), package)
    titles, broken = linked_pages(MANUALS[package])
    Path("127.0.0.1").symlink_to(MANUALS[package])
    with serve(Path.cwd(), ["127.0.0.1"]) as (url,):
        done = cli("run", ROOT / "specs/titles.json", f"url={url}index.html")
    rows = [
        ("/" + row["url"].removeprefix(url), row["title"]) for row in read_jsonl("titles.jsonl")
    ]
    assert sorted(rows) == sorted(titles.items())
    assert len(rows) > 0.98 * len(list(MANUALS[package].rglob("*.html"))) > 400
    # Debian ships one page gzipped, so a link to it is dead.
    assert (done.returncode, f"{len(broken)} failed" in done.stderr) == (int(bool(broken)), True)


def test_the_readme_shows_the_spec_that_is_tested():
    assert (ROOT / "specs/books.yaml").read_text() in (ROOT / "README.md").read_text()


@needs_shared_data
def test_the_readme_spec_on_saved_pages(site):
    saved = SHARED_DATA / "books-toscrape"
    listing = (saved / "scrapy/listing.html").read_text()
    books = [path.read_text() for path in sorted(saved.glob("scrapy-bench/pages/*.html"))]
    # The one saved listing stands for each of ten, with its links changed to the saved books.
    for number in range(10):
        ids = iter(range(20 * number, 20 * number + 20))
        page = re.sub(r'<h3><a href="[^"]*"', lambda _: f'<h3><a href="/b/{next(ids)}/"', listing)  # noqa: B023
        following = f"/page-{number + 1}" if number < 9 else "/"
        site.pages[f"/page-{number}" if number else "/"] = page.replace(
            "catalogue/page-2.html", following
        )
    site.pages |= {f"/b/{id}/": book for id, book in enumerate(books)}

    assert cli("run", ROOT / "specs/books.yaml", f"url={site.url}/").returncode == 0
    expected = [
        (
            text_between("<h1>", "</h1>", book),
            float(text_between('price_color">£', "<", book)),
            urljoin(f"{site.url}/b/{id}/", text_between('product_gallery.*?<img src="', '"', book)),
        )
        for id, book in enumerate(books)
    ]
    rows = [(row["title"], float(row["price"]), row["cover"]) for row in read_csv("books.csv")]
    assert sorted(rows) == sorted(row for row in expected if row[1] < 20)
    assert len(rows) > 20
