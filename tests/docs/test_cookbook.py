"""Each recipe of the cookbook gives the right rows from a site of its kind."""

import json
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from scraper import Spec
from tests.docs.manual import blocks_of
from tests.support import ROOT, read_csv, sql

RECIPES = {block.file.stem: block.text for block in blocks_of(ROOT / "docs/cookbook.md")}
NAMES = ["Tea", "Mug", "Pot", "Tray", "Spoon"]
SIZE = 2  # rows on a page, whatever is asked for


@pytest.fixture
def cook(site, folder):
    for name, text in RECIPES.items():
        Path(f"{name}.yaml").write_text(text.replace("https://shop.example", site.url))

    def run(name, is_ok=True):
        spec = Spec.load(f"{name}.yaml")
        assert not spec.diagnostics
        outcome = spec.run()
        assert outcome.ok is is_ok, outcome.failures

    return run


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def listing(request):
    number = int(query_of(request).get("page", 1))
    rows = NAMES[(number - 1) * SIZE : number * SIZE]
    products = "".join(f"<li class=product><h3>{name}</h3><b class=price>£3</b>" for name in rows)
    links = "".join(f"<a href=?page={n}>{n}</a>" for n in (1, 2, 3))
    if number < 3:
        links += f"<a class=next href=?page={number + 1}>Next</a>"
    return f"<ul>{products}</ul><nav class=pager>{links}</nav>"


def api(parameter):
    def answer(request):
        start = int(query_of(request).get(parameter, 0))
        end = start + SIZE
        body = {"data": [{"id": n, "name": name} for n, name in enumerate(NAMES)][start:end]}
        headers = {}
        if end < len(NAMES) and parameter == "cursor":
            body["next"] = str(end)
        elif end < len(NAMES) and parameter == "after":
            headers["Link"] = f'<?after={end}>; rel="next"'
        return 200, headers, json.dumps(body)

    return answer


@pytest.mark.parametrize(
    ("recipe", "pages"),
    [
        ("next_link", {"/": listing}),
        ("page_number", {"/": listing}),
        ("offset", {"/api/products": api("offset")}),
        ("cursor", {"/api/products": api("cursor")}),
        ("link_header", {"/api/products": api("after")}),
    ],
)
def test_paging(cook, site, recipe, pages):
    site.pages.update(pages)
    cook(recipe)
    assert sorted(row["name"] for row in read_csv("products.csv")) == sorted(NAMES)


def test_json_ld(cook, site):
    product = {"@type": "Product", "name": "Tea &amp; tin", "brand": {"name": "Ada"}}
    product["offers"] = [{"price": "3.50", "priceCurrency": "GBP"}]
    site.pages["/sitemap.xml"] = f"{site.url}/about\n{site.url}/products/1"
    site.pages["/products/1"] = f"<script type=application/ld+json>{json.dumps(product)}</script>"
    cook("json_ld")
    (row,) = read_csv("products.csv")
    assert list(row.values()) == ["Tea & tin", "Ada", "3.5", "GBP", f"{site.url}/products/1"]


def test_a_family_of_sites(cook, site):
    site.pages["/"] = listing
    site.pages["/outlet"] = "<div class=deal><h3>SALE: Jug</h3><b class=price>£1.50</b></div>"
    cook("corner")
    cook("outlet")
    assert sorted(row["name"] for row in read_csv("corner.csv")) == sorted(NAMES)
    assert read_csv("outlet.csv") == [{"name": "Jug", "price": "1.5"}]


def test_a_sync_takes_only_changes_and_leaves_no_gap(cook, site):
    orders = {n: ("new", f"2024-03-0{n}T00:00:00Z") for n in range(1, 6)}
    sent, broken = [], {"2"}

    def answer(request):
        query = query_of(request)
        if query.get("skip") in broken:
            return None
        since, skip = query.get("since", ""), int(query.get("skip", 0))
        rows = [{"id": n, "status": status, "updated": at} for n, (status, at) in orders.items()]
        rows = sorted((row for row in rows if row["updated"] >= since), key=lambda r: r["updated"])
        link = {"Link": f"<?since={since}&skip={skip + SIZE}>; rel=next"}
        sent.extend(row["id"] for row in rows[skip : skip + SIZE])
        return 200, link if rows[skip + SIZE :] else {}, json.dumps(rows[skip : skip + SIZE])

    site.pages["/api/orders"] = answer
    cook("sync", is_ok=False)
    broken.clear()
    cook("sync")
    orders[1] = ("paid", "2024-03-09T00:00:00Z")
    sent.clear()
    cook("sync")
    assert sent == [5, 1]
    stored = sql("shop.db", "SELECT id, status FROM orders ORDER BY id")
    assert stored == [(n, status) for n, (status, _) in orders.items()]


def test_a_table(cook, site):
    site.pages["/branches"] = """<html lang=en><table id=branches><tr><th>Staff<th>Town<th>Opened
        <tr><td>1,200<td><a href=/leeds>Leeds</a><td>3 May 2001
        <tr><td><td><a href=/york>York</a><td>June 4, 2024</table>"""
    cook("table")
    assert [list(row.values()) for row in read_csv("branches.csv")] == [
        ["Leeds", f"{site.url}/leeds", "2001-05-03", "1200"],
        ["York", f"{site.url}/york", "2024-06-04", ""],
    ]


def test_a_lookup_file(cook, site):
    site.pages["/"] = listing
    Path("aisles.csv").write_text("Product,Aisle\nPot,2\nTea,7\n")
    cook("lookup")
    assert read_csv("products.csv") == [{"name": "Tea", "aisle": "7"}, {"name": "Mug", "aisle": ""}]
