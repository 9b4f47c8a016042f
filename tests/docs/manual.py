"""The manual's pages and examples, and stand-ins for the sites and files that they name.

A block whose first line is a comment with a file's name is saved as that file, for the blocks after
it. One that follows `<!-- fragment -->` is left alone.
"""

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHOP = "http://127.0.0.1:8765/"
FENCE = re.compile(r"^(<!-- fragment -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


class Block(NamedTuple):
    language: str
    text: str
    is_fragment: bool
    place: str

    @property
    def file(self):
        named = re.match(r"# ([\w.]+\.(?:py|yaml))\n", self.text)
        return named and Path(named[1])


def blocks_of(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        line = text.count("\n", 0, found.start(3))
        yield Block(found[2], found[3], bool(found[1]), f"{page.name}:{line}")


def prose_of(page):
    return FENCE.sub("", page.read_text())


BOOK = """<h1>Sharp Objects</h1><p class=price_color>£17.82</p>
<div id=product_gallery><img src=cover.jpg></div><table><tr><th>UPC<td>e00eb4</table>"""
SITES = {
    "books.toscrape.com/": "<h3><a href=catalogue/sharp-objects_997/index.html>Sharp</a></h3>",
    "books.toscrape.com/catalogue/sharp-objects_997/index.html": BOOK,
    "example.com/": "<h1>Example</h1>",
    "example.com/api/products": '{"data": [{"id": 1, "name": "tea", "link": "/tea"}]}',
    "example.com/shops.csv": "1,Leeds\n",
    "example.com/shops.xml": '<shops><shop id="1"><name>Leeds</name><tag>new</tag></shop></shops>',
    "example.com/catalogues/autumn.pdf": "%PDF",
    "example.com/catalogues/spring.pdf": "%PDF",
    "example.com/login": "<form method=post action=/><input name=user><input name=password></form>",
    "example.com/orders": "<p class=total>12</p>",
    "example.com/prices": "<p>12</p>",
    "news.example/articles/1": "<h1>News</h1>",
    "news.example/sitemap.xml": "https://news.example/articles/1",
    "shop.example/towns": """<table id=population><tr><th rowspan=2>Town<th colspan=2>2020
        <tr><th>Men<th>Women<tr><td><a href=/alby>Alby</a><td>410<td>432</table>""",
    "shop.example/book": "<h1>Tea</h1><dl><dt>Tax<dd>£2<dt>Author<dd><a href=/ada>Ada</a></dl>",
    "shop.example/tea": """<script type="application/ld+json">
        {"@type": "Product", "name": "Tea", "offers": {"price": 3}}</script>
        <p class=size>20 x 2.5 g</p><script>stock = [{shop: 'Leeds', left: 3}]; show()</script>""",
}
FILES = {
    "more-proxies.txt": "127.0.0.1:9\n",
    "notes.txt": "nothing\n",
    "page.html": "<ul><li><b class=price>£1,051.50</b><li><b class=price>£2</b></ul>",
    "pages/found.html": "<h1>Found</h1>",
    "pages/home.html": "<h1>Home</h1>",
    "sales/march.csv": "shop,amount,note\nLeeds,4.5,\n",
    "shop.yaml": "graphs: {start: [fetch: 'https://shop.test/']}",
    "todo.txt": "TODO\n",
}


def lay_out_files():
    shutil.copy(ROOT / "specs/events/sums.yaml", ".")
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def stand_in_web(shop_pages):
    """A transport with the practice shop and `SITES`, so that no example reaches a network."""

    def answer(request):
        host, path = request.url.host, request.url.path
        text = shop_pages.get(path) if host == "127.0.0.1" else SITES.get(host + path)
        return httpx.Response(200 if text else 404, html=text or "")

    return httpx.MockTransport(answer)
